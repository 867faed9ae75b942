"""Messages to and from their bytes, where rclpy's objects would cost many control steps."""

from collections.abc import Callable, Sequence
from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import llround
from cython.cimports.libc.string import memset
from numpy.typing import ArrayLike

from twist_tools.errors import InvalidInputError
from twist_tools.relay.kernels.cdr import (
    LITTLE_ENDIAN_CDR,
    Cursor,
    CursorPointer,
    cdr_read_doubles,
    cdr_read_stamp,
    cdr_read_text,
    cdr_read_uint,
    cdr_take,
    cdr_write,
    cdr_write_stamp,
    cdr_write_text,
    cdr_write_uint,
    cursor_on,
    in_plain_cdr,
)
from twist_tools.ros.messages.recoding import recode
from twist_tools.spatial.kernels.arrays import Items, all_finite, as_items, new_items

EMPTY_LAYOUT = bytes(8)


@cython.final
@cython.auto_pickle(False)
@cython.cclass
class Reader:
    """Reads a message's fields in turn, and raises `InvalidInputError` past its end."""

    data: bytes
    cursor: Cursor

    def __init__(self, data: bytes, type_name: str) -> None:
        self.data = in_plain_cdr(data, type_name, recode)
        self.cursor = cursor_on(self.data)

    @cython.ccall
    def count(self) -> cython.longlong:
        return cdr_read_uint(cython.address(self.cursor))

    @cython.ccall
    def text(self) -> str:
        return cdr_read_text(cython.address(self.cursor))

    @cython.ccall
    def header(self) -> tuple:
        """Return a stamp in ns, and a frame."""
        stamp = cdr_read_stamp(cython.address(self.cursor))
        return stamp, self.text()

    def table(self, dtype: str, width: int, rows: int | None = None) -> Any:
        """Read so many rows of numbers, or else a sequence of them."""
        size, rows = np.dtype(dtype).itemsize, self.count() if rows is None else rows
        length = rows * width * size
        start = cdr_take(cython.address(self.cursor), length, size if length else 1)
        offset = 4 + (start - self.cursor.data)
        return np.frombuffer(self.data, dtype, rows * width, offset).reshape(rows, width)

    def doubles(self, width: int, rows: int | None = None) -> list[tuple[float, ...]]:
        return list(map(tuple, self.table("<f8", width, rows).tolist()))

    def sequence(self, read: Callable[[], Any]) -> list[Any]:
        return [read() for _ in range(self.count())]


@cython.final
@cython.auto_pickle(False)
@cython.cclass
class Writer:
    """Writes a message's fields in turn."""

    buffer: bytearray
    cursor: Cursor

    def __init__(self) -> None:
        self.buffer = bytearray(256)

    @cython.cfunc
    def room_for(self, size: cython.Py_ssize_t) -> CursorPointer:
        """Return the cursor, with room for so many bytes and their alignment."""
        if self.cursor.at + size + 8 > len(self.buffer):
            self.buffer.extend(bytes(len(self.buffer) + size))
        self.cursor.data = cython.cast(cython.p_char, self.buffer)
        return cython.address(self.cursor)

    @cython.ccall
    def add(self, alignment: cython.Py_ssize_t, data: bytes) -> None:
        cdr_write(self.room_for(len(data)), cython.cast(cython.p_char, data), len(data), alignment)

    @cython.ccall
    def count(self, value: cython.uint) -> None:
        cdr_write_uint(self.room_for(4), value)

    @cython.ccall
    def text(self, value: str) -> None:
        cdr_write_text(self.room_for(4 * len(value) + 5), value)

    @cython.ccall
    def header(self, frame: str, stamp: cython.longlong = 0) -> None:
        cdr_write_stamp(self.room_for(8), stamp)
        self.text(frame)

    @cython.ccall
    def message(self) -> bytes:
        return LITTLE_ENDIAN_CDR + self.room_for(0).data[: self.cursor.at]


def encode_trajectory(
    names: Sequence[str],
    stamp: cython.longlong,
    times: ArrayLike,
    positions: ArrayLike,
    velocities: ArrayLike,
    accelerations: ArrayLike,
) -> bytes:
    """Return a JointTrajectory of points at `times` seconds after a stamp in ns."""
    tables = [
        as_items(rows, "points", len(names), 0) for rows in (positions, velocities, accelerations)
    ]
    seconds = as_items(times, "times", min([cython.cast(Items, rows).count for rows in tables]), 0)
    out = Writer()
    out.header("", stamp)
    out.count(len(names))
    for name in names:
        out.text(name)
    out.count(len(seconds.array))
    table: Items
    for k in range(len(seconds.array)):
        for table in tables:
            out.count(table.step)
            cdr_write(out.room_for(8 * table.step), table.at(k), 8 * table.step, 8)
        out.count(0)  # effort
        cdr_write_stamp(out.room_for(8), llround(1e9 * seconds.data[k]))
    return out.message()


def encode_array(values: Any) -> bytes:
    """Return a Float64MultiArray without a layout, of a float64 array."""
    out = Writer()
    out.add(4, EMPTY_LAYOUT)
    out.count(len(values))
    out.add(8, values.tobytes())
    return out.message()


def decode_array(data: bytes) -> Any:
    """Return the numbers of a Float64MultiArray."""
    read = Reader(data, "std_msgs/msg/Float64MultiArray")
    for _ in range(read.count()):
        read.text(), read.count(), read.count()
    read.count()
    return read.table("<f8", 1)[:, 0]


def decode_joint_state(data: bytes) -> tuple[int, list[str], list[float]]:
    """Return a JointState's stamp in ns, its names and its positions."""
    read = Reader(data, "sensor_msgs/msg/JointState")
    stamp = read.header()[0]
    names = [read.text() for _ in range(read.count())]
    position: float = 0.0
    positions = []
    for _ in range(read.count()):
        cdr_read_doubles(cython.address(read.cursor), cython.address(position), 1)
        positions.append(position)
    return stamp, names, positions


def decode_controller_state(data: bytes) -> tuple[int, tuple[str, ...], Any, int, int]:
    """Read the fields that a JointTrajectoryControllerState begins with in every distribution.

    Return its stamp, its joints, the reference's positions and velocities as two rows, and the
    `time_from_start` of the reference and of the feedback. Times are in ns.
    """
    read = Reader(data, "control_msgs/msg/JointTrajectoryControllerState")
    cursor, stamp = cython.address(read.cursor), read.header()[0]
    names = tuple([read.text() for _ in range(read.count())])
    count: cython.Py_ssize_t = len(names)
    reference = new_items(2, count, 0)
    memset(reference.data, 0, 16 * count)
    times = []
    for point in range(2):
        for field in range(4):
            length = read.count()
            if point == 0 and field < 2 and length == count:
                cdr_read_doubles(cursor, reference.at(field), count)
            elif point == field == 0:
                raise InvalidInputError(f"its reference has {length} positions for {count} joints")
            elif length:
                cdr_take(cursor, 8 * length, 8)
        times.append(cdr_read_stamp(cursor))
    if not all_finite(reference.data, 2 * count):
        raise InvalidInputError("its reference is not finite")
    return stamp, names, reference.array, times[0], times[1]
