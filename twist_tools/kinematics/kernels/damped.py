"""Damped least squares: x = Jᵀ (J Jᵀ + λI)⁻¹ b."""

from typing import Any

import cython

from twist_tools.kinematics.kernels.arm import Columns
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.motion import Vec6
from twist_tools.spatial.kernels.vectors import (
    Mat3,
    Vec3,
    mat_add,
    mat_apply,
    mat_diagonal,
    mat_multiply,
    mat_outer,
    mat_scale,
    mat_transpose,
    mat_weigh,
    vec_dot,
    vec_sub,
    vec_weigh,
)

# The symmetric 6×6 matrix [[linear, corner], [cornerᵀ, angular]].
Gram: Any = cython.struct(linear=Mat3, corner=Mat3, angular=Mat3)

# The factors L D Lᵀ of a symmetric 3×3 matrix: L's entries below its diagonal of ones, and 1/D.
Factors: Any = cython.struct(yx=cython.double, zx=cython.double, zy=cython.double, scales=Vec3)

# Those of a Gram's linear block and of its Schur complement, with W = L⁻¹ corner and (D⁻¹ W)ᵀ.
GramFactors: Any = cython.struct(top=Factors, W=Mat3, multipliers=Mat3, bottom=Factors)


@kernel
def six_dot(a: Vec6, b: Vec6) -> float:
    return vec_dot(a.linear, b.linear) + vec_dot(a.angular, b.angular)


@kernel
def reciprocal(pivot: float) -> float:
    """Return 1/pivot, or 0 if rounding made the pivot zero or negative, which drops its row."""
    return 1.0 / pivot if pivot > 0.0 else 0.0


@kernel
def factors_of(A: Mat3) -> Factors:
    first = reciprocal(A.x.x)
    yx, zx = A.x.y * first, A.x.z * first
    second = reciprocal(A.y.y - yx * A.x.y)
    below = A.y.z - zx * A.x.y
    zy = below * second
    return Factors(yx, zx, zy, Vec3(first, second, reciprocal(A.z.z - zx * A.x.z - zy * below)))


@kernel
def substitute_down(factors: Factors, b: Vec3) -> Vec3:
    """Return L⁻¹ b."""
    y = b.y - factors.yx * b.x
    return Vec3(b.x, y, b.z - factors.zx * b.x - factors.zy * y)


@kernel
def substitute_up(factors: Factors, b: Vec3) -> Vec3:
    """Return (D Lᵀ)⁻¹ b."""
    scaled = vec_weigh(factors.scales, b)
    y = scaled.y - factors.zy * scaled.z
    return Vec3(scaled.x - factors.zx * scaled.z - factors.yx * y, y, scaled.z)


@kernel
def gram_of(columns: Columns, count: cython.int, damping: float) -> Gram:
    """Return J Jᵀ + λI."""
    gram = Gram(mat_diagonal(damping), mat_diagonal(0.0), mat_diagonal(damping))
    i: cython.int
    for i in range(count):
        column = columns[i]
        gram.linear = mat_add(gram.linear, mat_outer(column.linear, column.linear))
        gram.corner = mat_add(gram.corner, mat_outer(column.linear, column.angular))
        gram.angular = mat_add(gram.angular, mat_outer(column.angular, column.angular))
    return gram


@kernel
def gram_factors(gram: Gram) -> GramFactors:
    top = factors_of(gram.linear)
    B = gram.corner
    W = Mat3(substitute_down(top, B.x), substitute_down(top, B.y), substitute_down(top, B.z))
    multipliers = mat_transpose(mat_weigh(top.scales, W))
    bottom = factors_of(mat_add(gram.angular, mat_scale(-1.0, mat_multiply(multipliers, W))))
    return GramFactors(top, W, multipliers, bottom)


@kernel
def gram_solve(factors: GramFactors, b: Vec6) -> Vec6:
    """Return gram⁻¹ b."""
    top, bottom = factors.top, factors.bottom
    linear = substitute_down(top, b.linear)
    remainder = vec_sub(b.angular, mat_apply(factors.multipliers, linear))
    angular = substitute_up(bottom, substitute_down(bottom, remainder))
    return Vec6(substitute_up(top, vec_sub(linear, mat_apply(factors.W, angular))), angular)


@kernel
def factored_solve(
    columns: Columns, count: cython.int, b: Vec6, factors: GramFactors, x: cython.p_double
) -> cython.void:
    """Write x = Jᵀ gram⁻¹ b."""
    y = gram_solve(factors, b)
    i: cython.int
    for i in range(count):
        x[i] = six_dot(columns[i], y)


@kernel
def damped_solve(
    columns: Columns, count: cython.int, b: Vec6, damping: float, x: cython.p_double
) -> cython.void:
    """Write the x that minimises ‖J x − b‖² + λ ‖x‖², for λ > 0. A zero column gets x = 0."""
    factored_solve(columns, count, b, gram_factors(gram_of(columns, count, damping)), x)
