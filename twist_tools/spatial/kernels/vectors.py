"""Three-vectors and 3×3 matrices."""

from typing import Any

import cython
from cython.cimports.libc.math import sqrt

from twist_tools.spatial.kernels.decorator import kernel

if not cython.compiled:
    raise ImportError(
        "this copy of twist_tools is not compiled: run `make` in the checkout, or leave the "
        "checkout's folder so that Python finds the installed package"
    )

Vec3: Any = cython.struct(x=cython.double, y=cython.double, z=cython.double)

# Stored by columns: those of a rotation R_a_b are b's axes, seen from a.
Mat3: Any = cython.struct(x=Vec3, y=Vec3, z=Vec3)


@kernel
def vec_zero() -> Vec3:
    return Vec3(0.0, 0.0, 0.0)


@kernel
def vec_add(a: Vec3, b: Vec3) -> Vec3:
    return Vec3(a.x + b.x, a.y + b.y, a.z + b.z)


@kernel
def vec_sub(a: Vec3, b: Vec3) -> Vec3:
    return Vec3(a.x - b.x, a.y - b.y, a.z - b.z)


@kernel
def vec_scale(factor: float, a: Vec3) -> Vec3:
    return Vec3(factor * a.x, factor * a.y, factor * a.z)


@kernel
def vec_add_scaled(a: Vec3, factor: float, b: Vec3) -> Vec3:
    """Return a + factor · b."""
    return vec_add(a, vec_scale(factor, b))


@kernel
def vec_dot(a: Vec3, b: Vec3) -> float:
    return a.x * b.x + a.y * b.y + a.z * b.z


@kernel
def vec_cross(a: Vec3, b: Vec3) -> Vec3:
    return Vec3(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x)


@kernel
def vec_norm(a: Vec3) -> float:
    return sqrt(vec_dot(a, a))


@kernel
def mat_diagonal(value: float) -> Mat3:
    """Return value · I."""
    return Mat3(Vec3(value, 0.0, 0.0), Vec3(0.0, value, 0.0), Vec3(0.0, 0.0, value))


@kernel
def mat_skew(a: Vec3) -> Mat3:
    """Return [a]×, the matrix of b ↦ a × b."""
    return Mat3(Vec3(0.0, a.z, -a.y), Vec3(-a.z, 0.0, a.x), Vec3(a.y, -a.x, 0.0))


@kernel
def mat_outer(a: Vec3, b: Vec3) -> Mat3:
    """Return a bᵀ."""
    return Mat3(vec_scale(b.x, a), vec_scale(b.y, a), vec_scale(b.z, a))


@kernel
def mat_scale(factor: float, A: Mat3) -> Mat3:
    return Mat3(vec_scale(factor, A.x), vec_scale(factor, A.y), vec_scale(factor, A.z))


@kernel
def mat_add(A: Mat3, B: Mat3) -> Mat3:
    return Mat3(vec_add(A.x, B.x), vec_add(A.y, B.y), vec_add(A.z, B.z))


@kernel
def mat_transpose(A: Mat3) -> Mat3:
    return Mat3(Vec3(A.x.x, A.y.x, A.z.x), Vec3(A.x.y, A.y.y, A.z.y), Vec3(A.x.z, A.y.z, A.z.z))


@kernel
def mat_apply(A: Mat3, b: Vec3) -> Vec3:
    """Return A b."""
    return vec_add_scaled(vec_add_scaled(vec_scale(b.x, A.x), b.y, A.y), b.z, A.z)


@kernel
def mat_apply_transposed(A: Mat3, b: Vec3) -> Vec3:
    """Return Aᵀ b."""
    return Vec3(vec_dot(A.x, b), vec_dot(A.y, b), vec_dot(A.z, b))


@kernel
def mat_multiply(A: Mat3, B: Mat3) -> Mat3:
    return Mat3(mat_apply(A, B.x), mat_apply(A, B.y), mat_apply(A, B.z))


@kernel
def vec_weigh(weights: Vec3, a: Vec3) -> Vec3:
    return Vec3(weights.x * a.x, weights.y * a.y, weights.z * a.z)


@kernel
def mat_weigh(weights: Vec3, A: Mat3) -> Mat3:
    """Return diag(weights) A."""
    return Mat3(vec_weigh(weights, A.x), vec_weigh(weights, A.y), vec_weigh(weights, A.z))


@kernel
def vec_load(data: cython.p_double, step: cython.Py_ssize_t) -> Vec3:
    """Read three numbers that lie `step` apart."""
    return Vec3(data[0], data[step], data[2 * step])


@kernel
def vec_store(a: Vec3, data: cython.p_double, step: cython.Py_ssize_t) -> cython.void:
    data[0] = a.x
    data[step] = a.y
    data[2 * step] = a.z


@kernel
def mat_load(data: cython.p_double, width: cython.Py_ssize_t) -> Mat3:
    """Read a 3×3 block of a row-major matrix that has `width` columns."""
    return Mat3(vec_load(data, width), vec_load(data + 1, width), vec_load(data + 2, width))


@kernel
def mat_store(A: Mat3, data: cython.p_double, width: cython.Py_ssize_t) -> cython.void:
    vec_store(A.x, data, width)
    vec_store(A.y, data + 1, width)
    vec_store(A.z, data + 2, width)
