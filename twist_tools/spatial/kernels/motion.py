"""Twists, wrenches and their covariances, and how a change of frame acts on them."""

from typing import Any

import cython

from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.poses import SE3
from twist_tools.spatial.kernels.vectors import (
    Mat3,
    Vec3,
    mat_apply,
    vec_add,
    vec_add_scaled,
    vec_cross,
    vec_load,
    vec_norm,
    vec_scale,
    vec_store,
)

Vec6: Any = cython.struct(linear=Vec3, angular=Vec3)


@kernel
def six_scale(factor: float, a: Vec6) -> Vec6:
    return Vec6(vec_scale(factor, a.linear), vec_scale(factor, a.angular))


@kernel
def six_weigh(linear: float, angular: float, a: Vec6) -> Vec6:
    return Vec6(vec_scale(linear, a.linear), vec_scale(angular, a.angular))


@kernel
def six_at_most(a: Vec6, linear: float, angular: float) -> Vec6:
    """Shorten each part to a length, if it is longer."""
    linear = min(1.0, linear / max(vec_norm(a.linear), 1e-150))
    return six_weigh(linear, min(1.0, angular / max(vec_norm(a.angular), 1e-150)), a)


@kernel
def six_add_scaled(a: Vec6, factor: float, b: Vec6) -> Vec6:
    """Return a + factor · b."""
    return Vec6(
        vec_add_scaled(a.linear, factor, b.linear), vec_add_scaled(a.angular, factor, b.angular)
    )


@kernel
def six_load(data: cython.p_double, step: cython.Py_ssize_t) -> Vec6:
    """Read six numbers that lie `step` apart."""
    return Vec6(vec_load(data, step), vec_load(data + 3 * step, step))


@kernel
def six_store(a: Vec6, data: cython.p_double, step: cython.Py_ssize_t) -> cython.void:
    vec_store(a.linear, data, step)
    vec_store(a.angular, data + 3 * step, step)


@kernel
def six_rotate(R_b_a: Mat3, a: Vec6) -> Vec6:
    return Vec6(mat_apply(R_b_a, a.linear), mat_apply(R_b_a, a.angular))


@kernel
def twist_shift(t: Vec3, twist: Vec6) -> Vec6:
    """Change the reference point: v + t × ω, for t from the new point to the old one."""
    return Vec6(vec_add(twist.linear, vec_cross(t, twist.angular)), twist.angular)


@kernel
def twist_transform(T_b_a: SE3, twist_a: Vec6) -> Vec6:
    """Apply the adjoint: ω_b = R ω_a, v_b = R v_a + t × ω_b."""
    return twist_shift(T_b_a.t, six_rotate(T_b_a.R, twist_a))


@kernel
def wrench_transform(T_b_a: SE3, wrench_a: Vec6) -> Vec6:
    """Return f_b = R f_a, τ_b = R τ_a + t × f_b: the adjoint, with the halves exchanged."""
    swapped = twist_transform(T_b_a, Vec6(wrench_a.angular, wrench_a.linear))
    return Vec6(swapped.angular, swapped.linear)


@kernel
def covariance_transform(T_b_a: SE3, source: cython.p_double, out: cython.p_double) -> cython.void:
    """Write Ad Σ Adᵀ for a row-major 6×6 Σ. `out` may be `source`."""
    i: cython.Py_ssize_t
    for i in range(6):
        six_store(twist_transform(T_b_a, six_load(source + i, 6)), out + i, 6)
    for i in range(6):
        six_store(twist_transform(T_b_a, six_load(out + 6 * i, 1)), out + 6 * i, 1)
