"""The error between a tip and its goal, and the error's Jacobian, for whole and partial goals.

A whole goal has e = log6(T_goal_tip), and de/dq = Jlog6(T_tip_goal) J for the Jacobian J in the
goal's axes and at its origin. A partial goal frees some of the goal's six axes. As log6 mixes
rotation into its linear part, the error is then the tip's position and rotation vector in the
goal frame, less the free components. Either way Δq = −(de/dq)⁺ e moves the tip to the goal.
"""

from typing import Any

import cython

from twist_tools.kinematics.kernels.arm import Columns
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.lie import (
    RotationLog,
    se3_jlog_from,
    se3_log_from,
    so3_jlog,
    so3_log,
)
from twist_tools.spatial.kernels.motion import Vec6
from twist_tools.spatial.kernels.poses import SE3, se3_inverse
from twist_tools.spatial.kernels.rotations import Quat, quat_dot, quat_to_rotation
from twist_tools.spatial.kernels.vectors import (
    Mat3,
    Vec3,
    mat_add,
    mat_apply,
    mat_apply_transposed,
    mat_diagonal,
    mat_multiply,
    mat_outer,
    mat_skew,
    mat_weigh,
    vec_add,
    vec_cross,
    vec_dot,
    vec_norm,
    vec_scale,
    vec_sub,
    vec_weigh,
)

# `held` is 1 for each of the goal's axes that counts, and 0 for each that is free.
# `spins`: exactly one rotation is free, so the orientation error is the tilt of that axis.
GoalAxes: Any = cython.struct(held=Vec6, partial=cython.bint, spins=cython.bint)

# `distance` (m) and `angle` (rad) are what tolerances apply to; free axes do not count.
PoseError: Any = cython.struct(
    vector=Vec6, distance=cython.double, angle=cython.double, rotation=RotationLog
)

# The 6×6 matrix [[linear, corner], [0, angular]], from the tip's twist to the error's rate.
ErrorRate: Any = cython.struct(linear=Mat3, corner=Mat3, angular=Mat3)


@kernel
def goal_axes(held: Vec6) -> GoalAxes:
    rotations = vec_dot(held.angular, held.angular)
    return GoalAxes(held, vec_dot(held.linear, held.linear) + rotations < 6.0, rotations == 2.0)


@kernel
def free_axis(held: Vec3) -> Vec3:
    return vec_sub(Vec3(1.0, 1.0, 1.0), held)


@kernel
def without_spin(jlog: Mat3, R: Mat3, axis: Vec3) -> Mat3:
    """Return the rate of the swing's logarithm, from which any spin about R · axis is taken out."""
    by_spin = mat_apply(jlog, mat_apply(R, axis))
    gain = max(vec_dot(axis, by_spin), 1e-3)  # it vanishes where the axis is upside down
    return mat_add(
        jlog, mat_outer(vec_scale(-1.0 / gain, by_spin), mat_apply_transposed(jlog, axis))
    )


@kernel
def swing_of(R: Mat3, axis: Vec3) -> Mat3:
    """Return the shortest rotation that takes `axis` where R takes it."""
    tilted = mat_apply(R, axis)
    swing = Quat(vec_cross(axis, tilted), 1.0 + vec_dot(axis, tilted))
    if quat_dot(swing, swing) < 1e-16:  # upside down: any half turn across the axis will do
        swing = Quat(Vec3(axis.z, axis.x, axis.y), 0.0)
    return quat_to_rotation(swing)


@kernel
def pose_error(T_goal_tip: SE3, axes: GoalAxes) -> PoseError:
    R = T_goal_tip.R
    rotation = so3_log(swing_of(R, free_axis(axes.held.angular)) if axes.spins else R)
    if not axes.partial:
        vector = se3_log_from(rotation, T_goal_tip.t)
        return PoseError(vector, vec_norm(T_goal_tip.t), rotation.angle, rotation)
    linear = vec_weigh(axes.held.linear, T_goal_tip.t)
    angular = vec_weigh(axes.held.angular, rotation.omega)
    return PoseError(Vec6(linear, angular), vec_norm(linear), vec_norm(angular), rotation)


@kernel
def error_rate(T_goal_tip: SE3, error: PoseError, axes: GoalAxes) -> ErrorRate:
    """Return the error's derivative by the tip's twist in the goal's axes and at its origin."""
    inverse = error.rotation
    inverse.omega = vec_scale(-1.0, inverse.omega)
    if not axes.partial:
        jlog = se3_jlog_from(inverse, se3_inverse(T_goal_tip).t)
        return ErrorRate(jlog.diagonal, jlog.corner, jlog.diagonal)
    angular = so3_jlog(inverse)
    if axes.spins:
        angular = without_spin(angular, T_goal_tip.R, free_axis(axes.held.angular))
    return ErrorRate(
        mat_weigh(axes.held.linear, mat_diagonal(1.0)),
        mat_weigh(axes.held.linear, mat_skew(vec_scale(-1.0, T_goal_tip.t))),
        mat_weigh(axes.held.angular, angular),
    )


@kernel
def rate_weighted(linear: Mat3, angular: Mat3, rate: ErrorRate) -> ErrorRate:
    """Return diag(linear, angular) · rate."""
    return ErrorRate(
        mat_multiply(linear, rate.linear),
        mat_multiply(linear, rate.corner),
        mat_multiply(angular, rate.angular),
    )


@kernel
def rate_apply(rate: ErrorRate, twist: Vec6) -> Vec6:
    linear = vec_add(mat_apply(rate.linear, twist.linear), mat_apply(rate.corner, twist.angular))
    return Vec6(linear, mat_apply(rate.angular, twist.angular))


@kernel
def error_jacobian(rate: ErrorRate, columns: Columns, count: cython.int) -> cython.void:
    """Turn the Jacobian in the goal's axes and at its origin into de/dq, in place."""
    i: cython.int
    for i in range(count):
        columns[i] = rate_apply(rate, columns[i])
