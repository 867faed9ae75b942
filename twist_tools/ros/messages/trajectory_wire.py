"""A JointTrajectory's bytes. As message objects, its points would cost many control steps."""

from collections.abc import Sequence
from typing import Any

import cython
from cython.cimports.libc.math import llround
from numpy.typing import ArrayLike

from twist_tools.relay.kernels.cdr import (
    Cursor,
    CursorPointer,
    cdr_write,
    cdr_write_stamp,
    cdr_write_text,
    cdr_write_uint,
)
from twist_tools.spatial.kernels.arrays import Items, as_items


def encode_trajectory(
    epoch: cython.longlong,
    names: Sequence[str],
    times: ArrayLike,
    positions: ArrayLike,
    velocities: ArrayLike | None,
) -> bytes:
    """Return the message for points at `times` seconds after the stamp `epoch`, in ns."""
    q = as_items(positions, "positions", len(names), 0)
    v = as_items(velocities, "velocities", len(names), 0)
    seconds = as_items(times, "times", min(q.count, v.count), 0)
    cursor = Cursor(cython.NULL, 0, 0)
    write_trajectory(cython.address(cursor), epoch, names, seconds, q, v)
    data = bytearray(4 + cursor.at)
    data[1] = 1  # little-endian CDR
    cursor = Cursor(cython.cast(cython.p_char, data) + 4, cursor.at, 0)
    write_trajectory(cython.address(cursor), epoch, names, seconds, q, v)
    return bytes(data)


@cython.cfunc
def write_trajectory(
    cursor: CursorPointer, epoch: cython.longlong, names: Any, times: Items, q: Items, v: Items
) -> cython.void:
    # A simulator's clock starts at 0. Stamps cannot lie before that, and 0 itself means "now".
    first: cython.Py_ssize_t = 0
    while first < q.count - 1 and epoch + llround(1e9 * times.data[first]) <= 0:
        first += 1
    start = llround(1e9 * times.data[first])
    cdr_write_stamp(cursor, epoch + start)
    cdr_write_text(cursor, "")
    cdr_write_uint(cursor, q.step)
    for name in names:
        cdr_write_text(cursor, name)
    cdr_write_uint(cursor, q.count - first)
    for k in range(first, q.count):
        cdr_write_uint(cursor, q.step)
        cdr_write(cursor, q.at(k), 8 * q.step, 8)
        cdr_write_uint(cursor, v.step)
        cdr_write(cursor, v.at(k), 8 * v.step, 8)
        cdr_write_uint(cursor, 0)  # accelerations
        cdr_write_uint(cursor, 0)  # effort
        cdr_write_stamp(cursor, llround(1e9 * times.data[k]) - start)
