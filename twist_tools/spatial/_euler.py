"""Euler angles in transforms3d's 24 conventions, and their rates: ω = E(φ) φ̇."""

from itertools import product
from typing import Any

import cython
import numpy as np
from cython.cimports import numpy as cnp
from cython.cimports.libc.math import cos, fabs, sin
from numpy.typing import ArrayLike

from twist_tools.errors import GimbalLockError, InvalidInputError
from twist_tools.spatial.kernels.arrays import (
    SINGLE,
    Items,
    as_doubles,
    as_items,
    common_count,
    new_items,
    pose_at,
)
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.vectors import (
    Mat3,
    Vec3,
    mat_apply,
    mat_scale,
    mat_store,
    mat_transpose,
    vec_add_scaled,
    vec_cross,
    vec_dot,
    vec_load,
    vec_scale,
    vec_store,
)
from twist_tools.spatial.types import FloatArray

GIMBAL_LOCK = 1e-3
"""Angles count as locked where |det E| is below this, so no rate is over 1000 times |ω|."""

CONVENTIONS = frozenset(
    "".join(letters)
    for letters in product("sr", "xyz", "xyz", "xyz")
    if letters[1] != letters[2] != letters[3]
)

# `extrinsic`: each rotation is about an axis of the world, rather than of the rotating frame.
Convention: Any = cython.struct(first=Vec3, second=Vec3, third=Vec3, extrinsic=cython.bint)


@cython.cfunc
def unit_axis(letter: str) -> Vec3:
    return Vec3(letter == "x", letter == "y", letter == "z")


@cython.cfunc
def as_convention(axes: Any) -> Convention:
    if not isinstance(axes, str) or axes not in CONVENTIONS:
        raise InvalidInputError(
            f"axes is {axes!r}; expected 's' (static) or 'r' (rotating) and then three axes, "
            "as in 'sxyz' or 'rzyz'"
        )
    return Convention(unit_axis(axes[1]), unit_axis(axes[2]), unit_axis(axes[3]), axes[0] == "s")


@kernel
def rotated(vector: Vec3, axis: Vec3, angle: float) -> Vec3:
    across = vec_add_scaled(vec_scale(cos(angle), vector), sin(angle), vec_cross(axis, vector))
    return vec_add_scaled(across, (1.0 - cos(angle)) * vec_dot(axis, vector), axis)


@kernel
def carried_axes(outer: Vec3, middle: Vec3, inner: Vec3, by_outer: float, by_middle: float) -> Mat3:
    """Return three successive rotation axes in the world's axes, after the earlier rotations."""
    inner = rotated(inner, middle, by_middle)
    return Mat3(outer, rotated(middle, outer, by_outer), rotated(inner, outer, by_outer))


@kernel
def rate_matrix(axes: Convention, angles: cython.p_double) -> Mat3:
    if not axes.extrinsic:
        return carried_axes(axes.first, axes.second, axes.third, angles[0], angles[1])
    backward = carried_axes(axes.third, axes.second, axes.first, angles[2], angles[1])
    return Mat3(backward.z, backward.y, backward.x)


@cython.cfunc
def inverse_rate_matrix(E: Mat3, angles: Items, index: cython.Py_ssize_t, axes: Any) -> Mat3:
    """Solve by Cramer's rule, which is accurate for unit columns that are clear of gimbal lock."""
    cofactors = Mat3(vec_cross(E.y, E.z), vec_cross(E.z, E.x), vec_cross(E.x, E.y))
    determinant = vec_dot(E.x, cofactors.x)
    if fabs(determinant) < GIMBAL_LOCK:
        where = "" if angles.count == SINGLE else f" at index {index}"
        raise GimbalLockError(
            f"the representation is singular{where}: the {axes!r} angles are at gimbal lock, with "
            f"a middle angle of {angles.at(index)[1]:.4g} rad; choose other axes",
            index,
        )
    return mat_scale(1.0 / determinant, mat_transpose(cofactors))


def euler_angles(T: ArrayLike, axes: Any = "sxyz") -> FloatArray:
    """Return a pose's orientation as transforms3d's `mat2euler` does; "sxyz" is roll-pitch-yaw."""
    from transforms3d.euler import mat2euler

    as_convention(axes)
    poses = as_items(T, "T", 4, 4)
    out = new_items(poses.count, 3, 0)
    R = new_items(SINGLE, 3, 3)
    for i in range(out.length()):
        mat_store(pose_at(poses, i).R, R.data, 3)
        first, second, third = mat2euler(R.array, axes)
        vec_store(Vec3(first, second, third), out.at(i), 1)
    return out.array


def euler_rate_matrix(angles: ArrayLike, axes: Any = "sxyz") -> FloatArray:
    """Return E, for which ω = E φ̇ in the world's axes. Column i is the i-th rotation's axis."""
    convention = as_convention(axes)
    triples = as_items(angles, "angles", 3, 0)
    out = new_items(triples.count, 3, 3)
    for i in range(out.length()):
        mat_store(rate_matrix(convention, triples.at(i)), out.at(i), 3)
    return out.array


@cython.cfunc
def map_angular_rows(jacobian: Any, angles: Any, axes: Any, inverse: cython.bint) -> cnp.ndarray:
    convention = as_convention(axes)
    array = as_doubles(jacobian, "jacobian")
    shape = np.shape(array)
    width: cython.Py_ssize_t = max(shape[-1], 1) if shape else 1
    source = as_items(array, "jacobian", 6, width)
    triples = as_items(angles, "angles", 3, 0)
    out = new_items(common_count(source, triples), 6, width)
    j: cython.Py_ssize_t
    for i in range(out.length()):
        E = rate_matrix(convention, triples.at(i))
        if inverse:
            E = inverse_rate_matrix(E, triples, i, axes)
        for j in range(width):
            vec_store(vec_load(source.at(i) + j, width), out.at(i) + j, width)
            angular = vec_load(source.at(i) + 3 * width + j, width)
            vec_store(mat_apply(E, angular), out.at(i) + 3 * width + j, width)
    return out.array


def to_analytical(jacobian: ArrayLike, angles: ArrayLike, axes: Any = "sxyz") -> FloatArray:
    """Return diag(I, E⁻¹) J for a `LOCAL_WORLD_ALIGNED` Jacobian, or raise `GimbalLockError`."""
    return map_angular_rows(jacobian, angles, axes, True)


def to_geometric(jacobian: ArrayLike, angles: ArrayLike, axes: Any = "sxyz") -> FloatArray:
    """Return diag(I, E) J for an analytical Jacobian. This is never singular."""
    return map_angular_rows(jacobian, angles, axes, False)
