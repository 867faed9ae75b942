"""Little-endian CDR, the encoding in which ROS 2 sends messages. No read passes the end."""

from typing import Any

import cython
from cython.cimports.cpython.unicode import PyUnicode_DecodeUTF8
from cython.cimports.libc.string import memcpy, memset

from twist_tools.errors import InvalidInputError
from twist_tools.spatial.kernels.decorator import kernel

# `data` starts after the four bytes that name the encoding; alignment counts from there.
Cursor: Any = cython.struct(data=cython.p_char, size=cython.Py_ssize_t, at=cython.Py_ssize_t)
CursorPointer: Any = cython.typedef(cython.pointer(Cursor))


@kernel
def cdr_aligned(at: cython.Py_ssize_t, alignment: cython.Py_ssize_t) -> cython.Py_ssize_t:
    return (at + alignment - 1) & -alignment


@cython.cfunc
@cython.inline
def cdr_take(
    cursor: CursorPointer, size: cython.longlong, alignment: cython.Py_ssize_t
) -> cython.p_char:
    """Step over the next `size` bytes, and return where they start."""
    start = cdr_aligned(cursor.at, alignment)
    if size > cursor.size - start:
        raise InvalidInputError(f"the message ends early, after {cursor.size + 4} bytes")
    cursor.at = start + size
    return cursor.data + start


@cython.cfunc
@cython.inline
def cdr_read_uint(cursor: CursorPointer) -> cython.longlong:
    value: cython.uint = 0
    memcpy(cython.address(value), cdr_take(cursor, 4, 4), 4)
    return value


@cython.cfunc
@cython.inline
def cdr_read_stamp(cursor: CursorPointer) -> cython.longlong:
    """Return a builtin_interfaces/Time in nanoseconds."""
    seconds: cython.longlong = cython.cast(cython.int, cdr_read_uint(cursor))
    return seconds * 1_000_000_000 + cdr_read_uint(cursor)


@cython.cfunc
def cdr_read_text(cursor: CursorPointer) -> str:
    size = cdr_read_uint(cursor)
    text = cdr_take(cursor, size, 1)
    if size and text[size - 1]:
        raise InvalidInputError("a frame id in the message lacks its closing zero byte")
    try:
        return PyUnicode_DecodeUTF8(text, max(size - 1, 0), cython.NULL)
    except UnicodeDecodeError:
        raise InvalidInputError("a frame id in the message is not UTF-8") from None


@cython.cfunc
@cython.inline
def cdr_read_doubles(
    cursor: CursorPointer, out: cython.p_double, count: cython.Py_ssize_t
) -> cython.void:
    memcpy(out, cdr_take(cursor, 8 * count, 8), 8 * count)


@kernel
def cdr_write(
    cursor: CursorPointer,
    source: cython.p_void,
    size: cython.Py_ssize_t,
    alignment: cython.Py_ssize_t,
) -> cython.void:
    """Append bytes, or only count them if the cursor has no data."""
    start = cdr_aligned(cursor.at, alignment)
    if cursor.data:
        memset(cursor.data + cursor.at, 0, start - cursor.at)
        memcpy(cursor.data + start, source, size)
    cursor.at = start + size


@kernel
def cdr_write_uint(cursor: CursorPointer, value: cython.uint) -> cython.void:
    cdr_write(cursor, cython.address(value), 4, 4)


@kernel
def cdr_write_stamp(cursor: CursorPointer, stamp: cython.longlong) -> cython.void:
    nanoseconds: cython.longlong = (stamp % 1_000_000_000 + 1_000_000_000) % 1_000_000_000
    cdr_write_uint(cursor, cython.cast(cython.uint, (stamp - nanoseconds) // 1_000_000_000))
    cdr_write_uint(cursor, cython.cast(cython.uint, nanoseconds))


@cython.cfunc
def cdr_write_text(cursor: CursorPointer, text: str) -> cython.void:
    encoded: bytes = text.encode()
    cdr_write_uint(cursor, len(encoded) + 1)
    cdr_write(cursor, cython.cast(cython.p_char, encoded), len(encoded) + 1, 1)
