"""The bytes of a controller's messages, which as objects cost many control steps."""

import struct
from collections.abc import Sequence
from typing import Any

import cython
from cython.cimports.libc.math import llround
from cython.cimports.libc.string import memset
from numpy.typing import ArrayLike

from twist_tools.errors import InvalidInputError
from twist_tools.relay.kernels.cdr import (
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
)
from twist_tools.spatial.kernels.arrays import Items, all_finite, as_items, new_items

ARRAY_HEAD = struct.Struct("<xB2x8xI4x")  # the encoding, an empty layout, the length, and padding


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
    cursor = Cursor(cython.NULL, 0, 0)
    write_trajectory(cython.address(cursor), stamp, names, seconds, tables)
    data = bytearray(4 + cursor.at)
    data[1] = 1  # little-endian CDR
    cursor = Cursor(cython.cast(cython.p_char, data) + 4, cursor.at, 0)
    write_trajectory(cython.address(cursor), stamp, names, seconds, tables)
    return bytes(data)


@cython.cfunc
def write_trajectory(
    cursor: CursorPointer, stamp: cython.longlong, names: Any, times: Items, tables: list[Any]
) -> cython.void:
    cdr_write_stamp(cursor, stamp)
    cdr_write_text(cursor, "")
    cdr_write_uint(cursor, len(names))
    for name in names:
        cdr_write_text(cursor, name)
    cdr_write_uint(cursor, len(times.array))
    table: Items
    for k in range(len(times.array)):
        for table in tables:
            cdr_write_uint(cursor, table.step)
            cdr_write(cursor, table.at(k), 8 * table.step, 8)
        cdr_write_uint(cursor, 0)  # effort
        cdr_write_stamp(cursor, llround(1e9 * times.data[k]))


def encode_array(values: Any) -> bytes:
    """Return a Float64MultiArray without a layout, of a float64 array."""
    return ARRAY_HEAD.pack(1, len(values)) + values.tobytes()


def decode_joint_state(data: bytes) -> tuple[int, list[str], list[float]]:
    """Return a JointState's stamp in ns, its names and its positions."""
    place = little_endian(data)
    cursor = cython.address(place)
    stamp = cdr_read_stamp(cursor)
    cdr_read_text(cursor)
    names = [cdr_read_text(cursor) for _ in range(cdr_read_uint(cursor))]
    position: float = 0.0
    positions = []
    for _ in range(cdr_read_uint(cursor)):
        cdr_read_doubles(cursor, cython.address(position), 1)
        positions.append(position)
    return stamp, names, positions


@cython.cfunc
def little_endian(data: bytes) -> Cursor:
    if len(data) < 4 or data[1] != 1:
        raise InvalidInputError("the message is not in little-endian CDR")
    return Cursor(cython.cast(cython.p_char, data) + 4, len(data) - 4, 0)


def decode_controller_state(data: bytes) -> tuple[int, tuple[str, ...], Any, int, int]:
    """Read the fields that a JointTrajectoryControllerState begins with in every distribution.

    Return its stamp, its joints, the reference's positions and velocities as two rows, and the
    `time_from_start` of the reference and of the feedback. Times are in ns.
    """
    place = little_endian(data)
    cursor = cython.address(place)
    stamp = cdr_read_stamp(cursor)
    cdr_read_text(cursor)
    names = tuple([cdr_read_text(cursor) for _ in range(cdr_read_uint(cursor))])
    count: cython.Py_ssize_t = len(names)
    reference = new_items(2, count, 0)
    memset(reference.data, 0, 16 * count)
    times = []
    for point in range(2):
        for field in range(4):
            length = cdr_read_uint(cursor)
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
