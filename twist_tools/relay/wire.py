"""Messages to and from their bytes, without building message objects.

Every message here is a stamp, some frame ids and some float64 numbers, in that order.
Bytes that are not such a message raise `InvalidInputError`. `recode(data, type_name)` translates
any encoding but little-endian CDR.
"""

from typing import Any

import cython
from cython.cimports.cpython.bytes import PyBytes_FromStringAndSize
from cython.cimports.libc.string import memcpy

from twist_tools.errors import InvalidInputError
from twist_tools.relay.kernels.cdr import (
    LITTLE_ENDIAN_CDR,
    Cursor,
    CursorPointer,
    cdr_read_doubles,
    cdr_read_stamp,
    cdr_read_text,
    cdr_read_uint,
    cdr_write,
    cdr_write_stamp,
    cdr_write_text,
    cursor_on,
    in_plain_cdr,
)
from twist_tools.relay.kinds import TF
from twist_tools.spatial.kernels.arrays import SINGLE, as_doubles, new_items, wrap_items
from twist_tools.spatial.types import FloatArray

MIN_TRANSFORM_SIZE = cython.declare(cython.longlong, 8 + 4 + 4 + 56)


def decode(data: bytes, kind: Any, recode: Any) -> tuple[int, list[str], FloatArray]:
    """Return a message's stamp in ns, its frame ids and its numbers. No ids means no header."""
    id_count: cython.int = kind.id_count
    number_count: cython.int = kind.number_count
    data = in_plain_cdr(data, kind.type_name, recode)
    cursor = cursor_on(data)
    stamp = cdr_read_stamp(cython.address(cursor)) if id_count else 0
    ids = [cdr_read_text(cython.address(cursor)) for _ in range(id_count)]
    numbers = new_items(SINGLE, number_count, 0)
    cdr_read_doubles(cython.address(cursor), numbers.data, number_count)
    return stamp, ids, numbers.array


def decode_transforms(
    data: bytes, recode: Any
) -> tuple[list[str], list[str], list[int], FloatArray]:
    """Return a TFMessage's parents, children, stamps and rows of (x, y, z, qx, qy, qz, qw)."""
    data = in_plain_cdr(data, TF.type_name, recode)
    cursor = cursor_on(data)
    count = cdr_read_uint(cython.address(cursor))
    if count * MIN_TRANSFORM_SIZE > cursor.size:
        raise InvalidInputError(f"the message claims {count} transforms in {len(data)} bytes")
    parents: list = [""] * count
    children: list = [""] * count
    stamps: list = [0] * count
    last: cython.longlong = 0
    rows = new_items(count, 7, 0)
    for i in range(count):
        stamp = cdr_read_stamp(cython.address(cursor))
        stamps[i] = stamps[i - 1] if i and stamp == last else cython.cast(object, stamp)
        last = stamp
        parents[i] = cdr_read_text(cython.address(cursor))
        children[i] = cdr_read_text(cython.address(cursor))
        cdr_read_doubles(cython.address(cursor), rows.at(i), 7)
    return parents, children, stamps, rows.array


@cython.cfunc
def write_fields(
    cursor: CursorPointer, stamp: cython.longlong, ids: list, numbers: object
) -> cython.void:
    if ids:
        cdr_write_stamp(cursor, stamp)
    for text in ids:
        cdr_write_text(cursor, text)
    array = as_doubles(numbers, "numbers")
    cdr_write(cursor, wrap_items(array, SINGLE, 0).data, 8 * len(array), 8)


@cython.cfunc
def encode_after(start: bytes, stamp: cython.longlong, ids: list, numbers: object) -> bytes:
    cursor = Cursor(cython.NULL, 0, len(start) - 4)
    write_fields(cython.address(cursor), stamp, ids, numbers)
    data: bytes = PyBytes_FromStringAndSize(cython.NULL, 4 + cursor.at)
    memcpy(cython.cast(cython.p_char, data), cython.cast(cython.p_char, start), len(start))
    cursor = cursor_on(data)
    cursor.at = len(start) - 4
    write_fields(cython.address(cursor), stamp, ids, numbers)
    return data


def encode(stamp: cython.longlong, ids: list[str], numbers: FloatArray) -> bytes:
    """Return the bytes that `decode` reads."""
    return encode_after(LITTLE_ENDIAN_CDR, stamp, ids, numbers)


def encode_transform(
    stamp: cython.longlong, parent: str, child: str, xyz_xyzw: FloatArray
) -> bytes:
    """Return a TFMessage of one transform."""
    return encode_after(LITTLE_ENDIAN_CDR + b"\x01\x00\x00\x00", stamp, [parent, child], xyz_xyzw)
