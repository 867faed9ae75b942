"""The region around a goal that counts as reached."""

from typing import Any

import cython
from cython.cimports.libc.math import copysign, fabs, isfinite

from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.vectors import (
    Mat3,
    Vec3,
    mat_add,
    mat_diagonal,
    mat_outer,
    vec_norm,
    vec_scale,
    vec_zero,
)

# For a position or a rotation vector: a ball of `radius`, or else a box of half-widths `sides`.
# The other is infinite. A solver that cannot reach the centre aims `margin` inside the edge.
Tolerance: Any = cython.struct(radius=cython.double, sides=Vec3, margin=cython.double)

# The part of an error that lies past a tolerance, and the weights for the rows of its Jacobian.
Excess: Any = cython.struct(vector=Vec3, weights=Mat3)

# The weight of a direction whose error is within its tolerance. It is not 0, so that steps do not
# oscillate between the edges, and is small, so that it does not slow the other directions.
SLACK_WEIGHT = cython.declare(cython.double, 0.002)


@kernel
def tolerates(tolerance: Tolerance, error: Vec3, length: float) -> cython.bint:
    sides = tolerance.sides
    return (
        length <= tolerance.radius
        and fabs(error.x) <= sides.x
        and fabs(error.y) <= sides.y
        and fabs(error.z) <= sides.z
    )


@kernel
def beyond(error: float, edge: float) -> float:
    return copysign(max(fabs(error) - edge, 0.0), error)


@kernel
def row_weight(error: float, edge: float) -> float:
    return SLACK_WEIGHT if fabs(error) < edge else 1.0


@kernel
def excess_over_ball(error: Vec3, radius: float) -> Excess:
    length = vec_norm(error)
    if radius == 0.0:
        return Excess(error, mat_diagonal(1.0))
    if length <= radius:
        return Excess(vec_zero(), mat_diagonal(SLACK_WEIGHT))
    outward = vec_scale(1.0 / length, error)
    across = max(1.0 - radius / length, SLACK_WEIGHT)
    weights = mat_add(mat_diagonal(across), mat_outer(vec_scale(1.0 - across, outward), outward))
    return Excess(vec_scale(length - radius, outward), weights)


@kernel
def excess_over(tolerance: Tolerance, error: Vec3) -> Excess:
    if isfinite(tolerance.radius):
        return excess_over_ball(error, tolerance.radius - tolerance.margin)
    x = tolerance.sides.x - tolerance.margin
    y = tolerance.sides.y - tolerance.margin
    z = tolerance.sides.z - tolerance.margin
    weights = Mat3(
        Vec3(row_weight(error.x, x), 0.0, 0.0),
        Vec3(0.0, row_weight(error.y, y), 0.0),
        Vec3(0.0, 0.0, row_weight(error.z, z)),
    )
    return Excess(Vec3(beyond(error.x, x), beyond(error.y, y), beyond(error.z, z)), weights)
