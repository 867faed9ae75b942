"""A new bag or CSV file, which appears only once it is complete."""

import csv
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Final, Protocol, TextIO

from rosbags import interfaces, rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from twist_tools.bags.reading import Recording, absolute, recode, typestore
from twist_tools.errors import InvalidInputError
from twist_tools.relay.kinds import KINDS, NAMES_BY_TYPE, TF_TYPE
from twist_tools.relay.wire import decode

Write = Callable[[int, bytes], object]  # takes the time in ns and a message

STORAGE = {".db3": rosbag2.StoragePlugin.SQLITE3, ".mcap": rosbag2.StoragePlugin.MCAP}
METADATA_VERSION: Final = 8  # the older of the two that rosbags writes
_NEVER = interfaces.QosTime(0, 0)
LATCHED = interfaces.Qos(
    interfaces.QosHistory.KEEP_LAST,
    100,
    interfaces.QosReliability.RELIABLE,
    interfaces.QosDurability.TRANSIENT_LOCAL,
    _NEVER,
    _NEVER,
    interfaces.QosLiveliness.AUTOMATIC,
    _NEVER,
    False,
)


class Sink(Protocol):
    def advertise(self, topic: str, type_name: str) -> Write:
        """Return what writes messages, given in CDR, on a topic."""

    def copy(self, recording: Recording, connection: Any) -> Write:
        """Return what writes a connection's messages as they are stored."""


def _cannot_keep(formats: str) -> InvalidInputError:
    return InvalidInputError(f"--keep copies messages as they are, so it needs {formats}")


class Ros2Sink:
    def __init__(self, writer: Any) -> None:
        self._writer = writer
        self._topics: dict[tuple[str, str], Write] = {}

    def advertise(self, topic: str, type_name: str) -> Write:
        qos = [LATCHED] if topic.endswith("/tf_static") else []
        return self._add(topic, type_name, typestore=typestore(), offered_qos_profiles=qos)

    def copy(self, recording: Recording, connection: Any) -> Write:
        if recording.is_ros1:
            raise _cannot_keep("a .bag as the output of a .bag")
        definition: dict[str, Any] = {"msgdef": connection.msgdef.data, "rihs01": connection.digest}
        if not all(definition.values()):  # recorded before Iron
            definition = {"typestore": self._types_of(connection)}
        qos = connection.ext.offered_qos_profiles
        return self._add(
            connection.topic, connection.msgtype, offered_qos_profiles=qos, **definition
        )

    def _types_of(self, connection: Any) -> Any:
        if connection.msgdef.format == interfaces.MessageDefinitionFormat.MSG:
            types = get_typestore(Stores.EMPTY)
            types.register(get_types_from_msg(connection.msgdef.data, connection.msgtype))
            return types
        if connection.msgtype not in typestore().fielddefs:
            raise _cannot_keep(f"the definition of {connection.msgtype}, which the bag lacks")
        return typestore()

    def _add(self, topic: str, type_name: str, **options: Any) -> Write:
        key = absolute(topic), type_name
        if key not in self._topics:
            connection = self._writer.add_connection(*key, **options)
            self._topics[key] = partial(self._writer.write, connection)
        return self._topics[key]


class Ros1Sink:
    def __init__(self, writer: Any) -> None:
        self._writer = writer
        self._types = get_typestore(Stores.ROS1_NOETIC)
        missing = {TF_TYPE, *NAMES_BY_TYPE} - self._types.fielddefs.keys()
        self._types.register({name: typestore().fielddefs[name] for name in missing})

    def advertise(self, topic: str, type_name: str) -> Write:
        connection = self._add(
            topic, type_name, typestore=self._types, latching=int(topic.endswith("/tf_static"))
        )
        convert = typestore().cdr_to_ros1
        return lambda time, data: self._writer.write(connection, time, convert(data, type_name))

    def copy(self, recording: Recording, connection: Any) -> Write:
        if not recording.is_ros1:
            raise _cannot_keep("a ROS 2 bag as the output of one")
        definition = {"msgdef": connection.msgdef.data, "md5sum": connection.digest}
        options = definition | {"latching": connection.ext.latching}
        return partial(
            self._writer.write, self._add(connection.topic, connection.msgtype, **options)
        )

    def _add(self, topic: str, type_name: str, **options: Any) -> Any:
        caller = f"/twist_tools_{len(self._writer.connections)}"  # equal connections are refused
        return self._writer.add_connection(topic, type_name, callerid=caller, **options)


class CsvSink:
    """A row for each message, with a column for each field of any output. It leaves out tf."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._columns = dict.fromkeys(["time", "topic"])
        self._rows: Any = None  # made at the first row, when all columns are known

    def advertise(self, topic: str, type_name: str) -> Write:
        if type_name == TF_TYPE:
            return lambda *_: None
        kind, names = KINDS[NAMES_BY_TYPE[type_name]], list(_columns(type_name))
        self._columns.update(dict.fromkeys(names))

        def write(time: int, data: bytes) -> None:
            if self._rows is None:
                self._rows = csv.DictWriter(self._file, list(self._columns))
                self._rows.writeheader()
            stamp, ids, numbers = decode(data, kind, recode)
            values = [*([_seconds(stamp)] if ids else []), *ids, *numbers.tolist()]
            self._rows.writerow(
                dict(zip(names, values, strict=True), time=_seconds(time), topic=topic)
            )

        return write

    def copy(self, recording: Recording, connection: Any) -> Write:
        raise _cannot_keep("a bag as the output")


def _seconds(time: int) -> str:
    return "-" * (time < 0) + "{}.{:09d}".format(*divmod(abs(time), 1_000_000_000))


def _columns(type_name: str, prefix: str = "") -> Iterator[str]:
    """Yield the paths of a type's fields, such as twist.linear.x and twist.covariance.7."""
    for name, (node, details) in typestore().fielddefs[type_name][1]:
        if node == interfaces.Nodetype.ARRAY:
            yield from (f"{prefix}{name}.{i}" for i in range(details[1]))
        elif node == interfaces.Nodetype.NAME and name != "stamp":
            yield from _columns(details, f"{prefix}{name}.")
        else:
            yield prefix + name


@contextmanager
def create(path: Path) -> Iterator[Sink]:
    """Write a .csv, .bag, .mcap or .db3 file or, for any other name, a ROS 2 bag's folder."""
    if path.exists() or path.is_symlink():
        raise InvalidInputError(f"{path} exists already; name a new file, or remove that one")
    try:
        with TemporaryDirectory(prefix=".unfinished-", dir=path.parent) as folder:
            with ExitStack() as stack:
                sink, finished = _open(Path(folder, path.name), stack)
                yield sink
            finished.rename(path)
    except OSError as error:
        raise InvalidInputError(f"cannot write {path}: {error.strerror or error}") from None


def _open(path: Path, stack: ExitStack) -> tuple[Sink, Path]:
    """Return a sink, and the file or folder that it fills."""
    suffix = path.suffix.lower()
    if suffix == ".csv":
        return CsvSink(stack.enter_context(path.open("w", encoding="utf-8", newline=""))), path
    if suffix == ".bag":
        return Ros1Sink(stack.enter_context(rosbag1.Writer(path))), path
    storage = STORAGE.get(suffix, STORAGE[".mcap"])
    writer = rosbag2.Writer(path, version=METADATA_VERSION, storage_plugin=storage)
    sink = Ros2Sink(stack.enter_context(writer))
    return sink, path / f"{path.name}{suffix}" if suffix in STORAGE else path
