"""A message's stamp and numbers: checks, and the steps that several types share."""

from operator import index
from typing import Any

import cython
from cython.cimports import numpy as cnp
from cython.cimports.libc.math import isfinite
from cython.cimports.libc.string import memcpy

from twist_tools.errors import InvalidInputError
from twist_tools.spatial.kernels.arrays import SINGLE, Items, as_doubles, new_items
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.rotations import (
    Quat,
    quat_dot,
    quat_from_rotation,
    quat_is_near_unit,
    quat_scale,
)
from twist_tools.spatial.kernels.vectors import Mat3, vec_load, vec_store


@cython.cfunc
def as_stamp(stamp: Any) -> cython.longlong:
    try:
        value: cython.longlong = stamp if type(stamp) is int else index(stamp)
        if -(1 << 62) < value < 1 << 62:
            return value
    except (TypeError, OverflowError):
        pass
    raise InvalidInputError(f"stamp is {stamp!r}; expected whole nanoseconds, as from time_ns()")


@cython.cfunc
def copy_numbers(numbers: object, count: cython.Py_ssize_t) -> Items:
    """Return a flat copy of `count` numbers, finite or not."""
    array = as_doubles(numbers, "an argument")
    if cnp.PyArray_SIZE(array) != count:
        raise InvalidInputError(f"got {cnp.PyArray_SIZE(array)} numbers; expected {count}")
    out = new_items(SINGLE, count, 0)
    memcpy(out.data, array.data, count * cython.sizeof(cython.double))
    return out


@kernel
def quat_load(data: cython.p_double) -> Quat:
    return Quat(vec_load(data, 1), data[3])


@cython.cfunc
def has_orientation(data: cython.p_double) -> cython.bint:
    """Check a quaternion. All zeros or NaN stand for an unknown orientation."""
    q = quat_load(data)
    if quat_is_near_unit(q):
        return True
    if quat_dot(q, q) != 0.0 and isfinite(quat_dot(q, q)):
        raise InvalidInputError(
            f"the orientation is ({q.xyz.x:g}, {q.xyz.y:g}, {q.xyz.z:g}, {q.w:g}); "
            "expected a unit quaternion, to within 0.02"
        )
    return False


@kernel
def orientation_replace(R: Mat3, data: cython.p_double) -> cython.void:
    """Overwrite a quaternion by R's, with the sign that is nearer to it."""
    q = quat_from_rotation(R)
    if quat_dot(q, quat_load(data)) < 0.0:
        q = quat_scale(-1.0, q)
    vec_store(q.xyz, data, 1)
    data[3] = q.w
