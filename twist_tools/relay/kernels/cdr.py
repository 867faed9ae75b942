"""Little-endian CDR, the encoding in which ROS 2 sends messages. No read passes the end."""

from typing import Any

import cython
from cython.cimports.cpython.unicode import PyUnicode_AsUTF8AndSize, PyUnicode_DecodeUTF8
from cython.cimports.libc.string import memcmp, memcpy, memset

from twist_tools.errors import InvalidInputError
from twist_tools.spatial.kernels.decorator import kernel

LITTLE_ENDIAN_CDR = cython.declare(bytes, b"\x00\x01\x00\x00")

# `data` starts after the four bytes that name the encoding; alignment counts from there.
Cursor: Any = cython.struct(data=cython.p_char, size=cython.Py_ssize_t, at=cython.Py_ssize_t)
CursorPointer: Any = cython.typedef(cython.pointer(Cursor))

# The texts read last, by a hash of their bytes. The same few frame ids come again and again, and
# reusing their objects saves decoding, allocating and hashing them.
RECENT_TEXTS = cython.declare(list, [""] * 1024)
MAX_RECENT_SIZE = cython.declare(cython.longlong, 256)


@cython.cfunc
def in_plain_cdr(data: bytes, type_name: Any, recode: Any) -> bytes:
    """Return a message as it is, or as `recode` translates it from another encoding."""
    if len(data) < 4:
        raise InvalidInputError(f"the message ends early, after {len(data)} bytes")
    return data if data[0] == 0 and data[1] == 1 else recode(data, type_name)


@cython.cfunc
@cython.inline
def cursor_on(data: bytes) -> Cursor:
    return Cursor(cython.cast(cython.p_char, data) + 4, len(data) - 4, 0)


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


@kernel
def cdr_hash(text: cython.p_char, length: cython.Py_ssize_t) -> cython.uint:
    """Bernstein's hash."""
    value: cython.uint = 5381
    i: cython.Py_ssize_t
    for i in range(length):
        value = 33 * value + cython.cast(cython.uchar, text[i])
    return value


@cython.cfunc
def cdr_read_text(cursor: CursorPointer) -> str:
    size = cdr_read_uint(cursor)
    text = cdr_take(cursor, size, 1)
    if size and text[size - 1]:
        raise InvalidInputError("a name in the message lacks its closing zero byte")
    length: cython.Py_ssize_t = max(size - 1, 0)
    slot = cdr_hash(text, min(length, MAX_RECENT_SIZE)) % 1024
    known_length: cython.Py_ssize_t = 0
    recent: str = RECENT_TEXTS[slot]
    known = PyUnicode_AsUTF8AndSize(recent, cython.address(known_length))
    if known_length == length and not memcmp(known, text, length):
        return recent
    try:
        recent = PyUnicode_DecodeUTF8(text, length, cython.NULL)
    except UnicodeDecodeError:
        raise InvalidInputError("a name in the message is not UTF-8") from None
    if length <= MAX_RECENT_SIZE:
        RECENT_TEXTS[slot] = recent
    return recent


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
    length: cython.Py_ssize_t = 0
    encoded = PyUnicode_AsUTF8AndSize(text, cython.address(length))
    cdr_write_uint(cursor, length + 1)
    cdr_write(cursor, cython.cast(cython.p_char, encoded), length + 1, 1)
