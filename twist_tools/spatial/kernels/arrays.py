"""Validation of array arguments, and allocation of array results."""

import cython
import numpy as np
from cython.cimports import numpy as cnp
from cython.cimports.libc.math import fabs

from twist_tools.errors import InvalidInputError
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.poses import SE3, se3_load, se3_store
from twist_tools.spatial.kernels.rotations import quat_direction, quat_to_rotation
from twist_tools.spatial.kernels.vectors import (
    Mat3,
    vec_cross,
    vec_dot,
    vec_load,
    vec_sub,
)

cnp.import_array()

SINGLE = cython.declare(cython.Py_ssize_t, -1)


@cython.final
@cython.internal
@cython.no_gc
@cython.freelist(8)
@cython.auto_pickle(False)
@cython.cclass
class Items:
    """One float64 vector or matrix, or a stack of them, in C order."""

    array: cnp.ndarray
    name: str
    data: cython.p_double
    count: cython.Py_ssize_t  # the stack's length, or SINGLE
    step: cython.Py_ssize_t  # between items; 0 for a single item, which is broadcast

    @kernel
    def at(self, index: cython.Py_ssize_t) -> cython.p_double:
        return self.data + index * self.step

    @kernel
    def length(self) -> cython.Py_ssize_t:
        return 1 if self.count == SINGLE else self.count


@cython.cfunc
@cython.inline
def wrap_items(array: cnp.ndarray, count: cython.Py_ssize_t, size: cython.Py_ssize_t) -> Items:
    items: Items = Items.__new__(Items)
    items.array = array
    items.data = cython.cast(cython.p_double, cnp.PyArray_DATA(array))
    items.count = count
    items.step = 0 if count == SINGLE else size
    return items


@cython.cfunc
@cython.inline
def data_of(array: cnp.ndarray) -> cython.p_void:
    """Return the memory of an array in C order, which must outlive the pointer."""
    return cnp.PyArray_DATA(array)


@cython.cfunc
def new_items(
    count: cython.Py_ssize_t, rows: cython.Py_ssize_t, columns: cython.Py_ssize_t
) -> Items:
    """Allocate `count` (or SINGLE) matrices, or vectors of length `rows` if `columns` is 0."""
    shape = cython.declare(cnp.npy_intp[3], [count, rows, columns])
    first: cython.int = count == SINGLE
    end: cython.int = 3 if columns else 2
    array = cnp.PyArray_EMPTY(end - first, cython.address(shape[first]), cnp.NPY_DOUBLE, 0)
    return wrap_items(array, count, rows * max(columns, 1))


@cython.cfunc
def as_doubles(value: object, name: str) -> cnp.ndarray:
    """Return `value` itself if it is a float64 array in C order, or else a copy that is."""
    array: cnp.ndarray
    if cnp.PyArray_CheckExact(value):
        array = cython.cast(cnp.ndarray, value)
    else:
        try:
            array = np.asarray(value)
        except (TypeError, ValueError) as error:
            raise InvalidInputError(f"{name} is not an array of numbers: {error}") from None
    if cnp.PyArray_TYPE(array) == cnp.NPY_DOUBLE and cnp.PyArray_ISCARRAY_RO(array):
        return array
    if not (cnp.PyArray_ISFLOAT(array) or cnp.PyArray_ISINTEGER(array)):
        raise InvalidInputError(f"{name} is {value!r:.80}; expected real numbers")
    return np.array(array, dtype=np.float64, order="C")


@kernel
def all_finite(data: cython.p_double, count: cython.Py_ssize_t) -> cython.bint:
    """Tell whether no number is NaN or infinite. Unlike a loop over isfinite, this vectorises.

    Those have an exponent of all ones, the only one that overflows into the sign bit on adding 1.
    """
    bits = cython.cast(cython.p_ulonglong, data)
    unit: cython.ulonglong = 0x0010000000000000
    carries: cython.ulonglong = 0
    i: cython.Py_ssize_t
    for i in range(count):
        carries |= (bits[i] & (2047 * unit)) + unit
    return carries >> 63 == 0


@cython.cfunc
def shape_error(
    array: cnp.ndarray, name: str, rows: int, columns: int, may_stack: cython.bint
) -> Exception:
    item = f"{rows}, {columns}" if columns else f"{rows}"
    stack = f", or (N, {item}) for a stack" if may_stack else ""
    return InvalidInputError(
        f"{name} has shape {np.shape(array)}; expected ({item}{'' if columns else ','}){stack}"
    )


@cython.cfunc
@cython.inline
def checked_items(
    value: object,
    name: str,
    rows: cython.Py_ssize_t,
    columns: cython.Py_ssize_t,
    may_stack: cython.bint,
) -> Items:
    array = as_doubles(value, name)
    shape = cnp.PyArray_DIMS(array)
    first: cython.int = cnp.PyArray_NDIM(array) - (2 if columns else 1)
    fits: cython.bint = first == 0 or (first == 1 and may_stack)
    if not fits or shape[first] != rows or (columns and shape[first + 1] != columns):
        raise shape_error(array, name, rows, columns, may_stack)
    size: cython.Py_ssize_t = rows * max(columns, 1)
    items = wrap_items(array, shape[0] if first else SINGLE, size)
    items.name = name
    if not all_finite(items.data, items.length() * size):
        i: cython.Py_ssize_t = np.argmin(np.isfinite(array))
        label = item_label(items, i // size)
        raise InvalidInputError(f"{label} contains {items.data[i]}; expected finite numbers")
    return items


@cython.cfunc
def as_items(
    value: object, name: str, rows: cython.Py_ssize_t, columns: cython.Py_ssize_t
) -> Items:
    """Check that the argument `name` is finite and holds one item or a stack, as in `new_items`."""
    return checked_items(value, name, rows, columns, True)


@cython.cfunc
def as_vector(value: object, name: str, length: cython.Py_ssize_t) -> Items:
    """Check that the argument `name` is one finite vector."""
    return checked_items(value, name, length, 0, False)


@cython.cfunc
def item_label(items: Items, index: cython.Py_ssize_t) -> str:
    return items.name if items.count == SINGLE else f"{items.name}[{index}]"


@cython.cfunc
def common_count(a: Items, b: Items) -> cython.Py_ssize_t:
    """Return the count of a result that pairs a's items with b's."""
    if a.count != b.count and a.count != SINGLE and b.count != SINGLE:
        raise InvalidInputError(
            f"{a.name} is a stack of {a.count} and {b.name} of {b.count}; expected the same length"
        )
    return max(a.count, b.count)


@kernel
def rotation_defect(R: Mat3) -> float:
    """Return the squared distance from the conditions that make R a rotation."""
    skew = vec_dot(R.x, R.y)
    x_excess = vec_dot(R.x, R.x) - 1.0
    y_excess = vec_dot(R.y, R.y) - 1.0
    z_error = vec_sub(vec_cross(R.x, R.y), R.z)
    return skew * skew + x_excess * x_excess + y_excess * y_excess + vec_dot(z_error, z_error)


@kernel
def ends_like_a_pose(data: cython.p_double) -> cython.bint:
    bottom = vec_load(data + 12, 1)
    return vec_dot(bottom, bottom) <= 1e-12 and fabs(data[15] - 1.0) <= 1e-6


@cython.cfunc
def mended_rotation(poses: Items, index: cython.Py_ssize_t) -> Mat3:
    """Orthonormalise a rotation that was rounded to three digits, or raise if it is no pose."""
    data = poses.at(index)
    if not ends_like_a_pose(data):
        raise InvalidInputError(
            f"{item_label(poses, index)} has the last row "
            f"{[data[12], data[13], data[14], data[15]]}; expected [0, 0, 0, 1] (is it transposed?)"
        )
    R = se3_load(data).R
    if not rotation_defect(R) <= 2.5e-5:
        raise InvalidInputError(
            f"{item_label(poses, index)} has an upper left 3×3 block that is not a rotation; "
            "expected orthonormal, right-handed columns"
        )
    return quat_to_rotation(quat_direction(R))


@cython.cfunc
@cython.inline
def pose_at(poses: Items, index: cython.Py_ssize_t) -> SE3:
    """Read and validate a pose, orthonormalising its rotation if needed."""
    T = se3_load(poses.at(index))
    if not (ends_like_a_pose(poses.at(index)) and rotation_defect(T.R) <= 1e-24):
        T.R = mended_rotation(poses, index)
    return T


@cython.cfunc
def as_pose(value: object, name: str) -> SE3:
    """Check that the argument `name` is one pose."""
    return pose_at(checked_items(value, name, 4, 4, False), 0)


@cython.cfunc
def pose_array(T: SE3) -> cnp.ndarray:
    out = new_items(SINGLE, 4, 4)
    se3_store(T, out.data)
    return out.array
