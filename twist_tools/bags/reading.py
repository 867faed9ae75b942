"""The messages of an MCAP, SQLite or ROS 1 bag, one at a time and in CDR."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore
from tqdm import tqdm

from twist_tools.errors import InvalidInputError
from twist_tools.frames import FrameTree
from twist_tools.relay.kinds import TF_TYPE
from twist_tools.relay.wire import decode_transforms

OLD_TF_TYPE = "tf/msg/tfMessage"  # ROS 1's first, with the same fields


@cache
def typestore() -> Any:
    return get_typestore(Stores.LATEST)


def recode(data: bytes, type_name: str) -> bytes:
    """Return a message in little-endian CDR."""
    try:
        message = typestore().deserialize_cdr(data, type_name)
        return bytes(typestore().serialize_cdr(message, type_name, little_endian=True))
    except Exception as error:  # rosbags passes on those of struct and of its own asserts
        raise InvalidInputError(f"cannot read encoding {data[:2].hex()}: {error}") from None


def absolute(topic: str) -> str:
    return f"/{topic.lstrip('/')}"


class Recording:
    """An open bag. `types` has the name of each topic's type."""

    def __init__(self, path: Path, reader: Any) -> None:
        self.path = path
        self.is_ros1 = isinstance(reader, rosbag1.Reader)
        self.connections = list(reader.connections)
        self.types = {absolute(c.topic): self.type_of(c) for c in self.connections}
        self._reader = reader

    @staticmethod
    def type_of(connection: Any) -> str:
        return TF_TYPE if connection.msgtype == OLD_TF_TYPE else str(connection.msgtype)

    def connections_on(self, topics: Collection[str]) -> list[Any]:
        return [c for c in self.connections if absolute(c.topic) in topics]

    def messages(self, connections: list[Any], progress: bool) -> Iterator[tuple[Any, int, bytes]]:
        """Yield each message's connection, its time in ns and its bytes as stored, by time.

        The progress bar shows only on a terminal.
        """
        if not connections:
            return
        total = sum(connection.msgcount for connection in connections)
        with (
            _explaining(self.path),
            tqdm(
                self._reader.messages(connections),
                self.path.name,
                total,
                leave=False,
                unit=" messages",
                disable=None if progress else True,
            ) as bar,
        ):
            yield from bar

    def in_cdr(self, connection: Any, data: bytes) -> bytes:
        """Return stored bytes in CDR. A damaged ROS 1 message gives none, which decoders refuse."""
        if not self.is_ros1:
            return bytes(data)
        try:
            return bytes(typestore().ros1_to_cdr(data, self.type_of(connection)))
        except Exception:  # as in `recode`
            return b""

    def load_static(self, topic: str, tree: FrameTree) -> None:
        """Give each static frame its first pose, as a recorder may get /tf_static late."""
        seen: set[str] = set()
        for connection, _, data in self.messages(self.connections_on([topic]), False):
            try:
                edges = decode_transforms(self.in_cdr(connection, data), recode)
            except InvalidInputError:  # reported when its turn comes
                continue
            for parent, child, stamp, row in zip(*edges, strict=True):
                if child not in seen:
                    seen.add(child)
                    tree.extend([parent], [child], [stamp], [row], True)

    def tf_topics(self, prefix: str) -> tuple[str, str]:
        """Return the topics of the moving and of the static transforms, under a namespace."""
        moving = absolute(f"{prefix.strip('/')}/tf")
        if prefix and not {moving, f"{moving}_static"} & self.types.keys():
            raise InvalidInputError(f"{self.path} has neither {moving} nor {moving}_static")
        return moving, f"{moving}_static"


@contextmanager
def _explaining(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # those of rosbags, SQLite, the decompressors and the system
        raise InvalidInputError(
            f"cannot read {path}: {str(error).rstrip('.') or type(error).__name__}; expected a "
            "bag's folder, or a whole .mcap, .db3 or .bag file"
        ) from None


@contextmanager
def open_recording(path: Path) -> Iterator[Recording]:
    """Open a ROS 2 bag's folder, or a .mcap, .db3 or .bag file."""
    with _explaining(path):
        is_ros1 = path.suffix == ".bag" and not path.is_dir()
        reader: Any = rosbag1.Reader(path) if is_ros1 else rosbag2.Reader(path)
        reader.open()
    try:
        yield Recording(path, reader)
    finally:
        reader.close()
