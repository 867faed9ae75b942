"""MoveIt's collision objects from their bytes. As rclpy's objects, a large mesh takes seconds."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from twist_tools.errors import InvalidInputError
from twist_tools.ros.messages.recoding import recode

Numbers = tuple[float, ...]


class ObjectMessage(NamedTuple):
    """A CollisionObject, with the `link` and the `touch_links` of an attached one.

    A pose is as from `pose_numbers`, a primitive is its type and its dimensions, and a mesh its
    vertices and its triangles.
    """

    link: str | None
    frame: str
    pose: Numbers
    id: str
    primitives: list[tuple[int, Numbers]]
    primitive_poses: list[Numbers]
    meshes: list[tuple[Any, Any]]
    mesh_poses: list[Numbers]
    planes: list[Numbers]
    plane_poses: list[Numbers]
    subframe_names: list[str]
    subframe_poses: list[Numbers]
    operation: bytes
    touch_links: list[str]

    @property
    def has_shapes(self) -> bool:
        return bool(self.primitives or self.meshes or self.planes)


class Reader:
    """Little-endian CDR, whose alignment counts from the end of the first four bytes."""

    def __init__(self, data: bytes) -> None:
        self._data, self._at = memoryview(data)[4:], 0

    def take(self, size: int, alignment: int = 1) -> memoryview:
        start = self._at + (-self._at % alignment if size else 0)
        self._at = start + size
        if self._at > len(self._data):
            raise InvalidInputError("the message ends early")
        return self._data[start : self._at]

    def count(self) -> int:
        return int.from_bytes(self.take(4, 4), "little")

    def text(self) -> str:
        return str(self.take(self.count())[:-1], "utf-8", "replace")

    def table(self, dtype: str, width: int, rows: int | None = None) -> Any:
        """Read so many rows of numbers, or else a sequence of them."""
        size, rows = np.dtype(dtype).itemsize, self.count() if rows is None else rows
        return np.frombuffer(self.take(rows * width * size, size), dtype).reshape(rows, width)

    def doubles(self, width: int, rows: int | None = None) -> list[Numbers]:
        return list(map(tuple, self.table("<f8", width, rows).tolist()))

    def sequence(self, read: Callable[[], Any]) -> list[Any]:
        return [read() for _ in range(self.count())]


def decode_object(data: bytes, is_attached: bool) -> ObjectMessage:
    """Read a CollisionObject, or an AttachedCollisionObject."""
    if data[:2] != b"\0\1":
        data = recode(data, f"moveit_msgs/msg/{'Attached' * is_attached}CollisionObject")
    read = Reader(data)

    def primitive() -> tuple[int, Numbers]:
        kind, dimensions = read.take(1)[0], read.doubles(read.count(), 1)[0]
        read.table("<f4", 3)  # a prism's polygon
        return kind, dimensions

    def mesh() -> tuple[Any, Any]:
        triangles = read.table("<u4", 3)
        return read.table("<f8", 3), triangles

    link = read.text() if is_attached else None
    read.take(8, 4)  # the stamp
    frame, pose, name = read.text(), read.doubles(7, 1)[0], read.text()
    read.text(), read.text()  # its type in a database
    return ObjectMessage(
        link,
        frame,
        pose,
        name,
        primitives=read.sequence(primitive),
        primitive_poses=read.doubles(7),
        meshes=read.sequence(mesh),
        mesh_poses=read.doubles(7),
        planes=read.doubles(4),
        plane_poses=read.doubles(7),
        subframe_names=read.sequence(read.text),
        subframe_poses=read.doubles(7),
        operation=bytes(read.take(1)),
        touch_links=read.sequence(read.text) if is_attached else [],
    )
