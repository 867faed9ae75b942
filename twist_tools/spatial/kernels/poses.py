"""Rigid transforms."""

from typing import Any

import cython

from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.vectors import (
    Mat3,
    Vec3,
    mat_apply,
    mat_apply_transposed,
    mat_diagonal,
    mat_load,
    mat_multiply,
    mat_store,
    mat_transpose,
    vec_add,
    vec_load,
    vec_scale,
    vec_store,
    vec_sub,
    vec_zero,
)

SE3: Any = cython.struct(R=Mat3, t=Vec3)


@kernel
def se3_translation(t: Vec3) -> SE3:
    return SE3(mat_diagonal(1.0), t)


@kernel
def se3_identity() -> SE3:
    return se3_translation(vec_zero())


@kernel
def se3_apply(T_a_b: SE3, point_b: Vec3) -> Vec3:
    """Return the point in a's coordinates."""
    return vec_add(mat_apply(T_a_b.R, point_b), T_a_b.t)


@kernel
def se3_compose(T_a_b: SE3, T_b_c: SE3) -> SE3:
    """Return T_a_c."""
    return SE3(mat_multiply(T_a_b.R, T_b_c.R), se3_apply(T_a_b, T_b_c.t))


@kernel
def se3_inverse(T_a_b: SE3) -> SE3:
    """Return T_b_a."""
    return SE3(mat_transpose(T_a_b.R), vec_scale(-1.0, mat_apply_transposed(T_a_b.R, T_a_b.t)))


@kernel
def se3_between(T_c_a: SE3, T_c_b: SE3) -> SE3:
    """Return T_a_b = T_c_a⁻¹ T_c_b."""
    R_a_c = mat_transpose(T_c_a.R)
    return SE3(mat_multiply(R_a_c, T_c_b.R), mat_apply(R_a_c, vec_sub(T_c_b.t, T_c_a.t)))


@kernel
def se3_load(data: cython.p_double) -> SE3:
    """Read a row-major 4×4 matrix, unchecked."""
    return SE3(mat_load(data, 4), vec_load(data + 3, 4))


@kernel
def se3_store(T: SE3, data: cython.p_double) -> cython.void:
    mat_store(T.R, data, 4)
    vec_store(T.t, data + 3, 4)
    vec_store(vec_zero(), data + 12, 1)
    data[15] = 1.0
