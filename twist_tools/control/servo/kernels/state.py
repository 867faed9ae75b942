"""What the tasks and the limits know of the arm in one step."""

from typing import Any

import cython
from cython.cimports.libc.math import fabs, sqrt

from twist_tools.control.kernels.limiter import Smoothing, closing_speed
from twist_tools.control.servo.kernels.programme import rates_scale
from twist_tools.kinematics.kernels.arm import ColumnArray, Columns, JointArray, arm_forward
from twist_tools.kinematics.kernels.damped import six_dot
from twist_tools.planning.kernels.clik import unitless_column
from twist_tools.planning.kernels.limits import Joints, speed_ratio, tool_twist, twist_ratio
from twist_tools.planning.kernels.spline import KNOT_STEP
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.motion import Vec6, twist_shift
from twist_tools.spatial.kernels.poses import SE3, se3_apply, se3_identity
from twist_tools.spatial.kernels.vectors import (
    Vec3,
    mat_apply,
    vec_add_scaled,
    vec_dot,
    vec_scale,
    vec_zero,
)

APPROACH_TIME = cython.declare(cython.double, 0.04)  # s; the time constant of nearing a limit
URGENT = cython.declare(cython.double, 0.7)  # of the braking time; a stop itself needs half
CRUISE = cython.declare(cython.double, 0.99)  # of the speed limits

# The point of the tool that a task moves, and the axis about which the tool may spin (or zero),
# both in the tool's frame. `rank` counts the directions that the task holds: 3, 5 or 6.
TaskSpace: Any = cython.struct(point=Vec3, spin_axis=Vec3, rank=cython.int)

# - `q`: the positions half way to the next control point. `x`: the present rates, unitless.
# - `J`: the unitless Jacobian of `space` at q, in the base's axes.
# - `start`: the last control point. `braking`: the seconds that a stop from x takes.
# - `horizon`: the time (s) in which no distance to a limit may be used up at the present rate.
ServoState: Any = cython.struct(
    joints=Joints,
    smoothing=Smoothing,
    start=JointArray,
    q=JointArray,
    x=JointArray,
    space=TaskSpace,
    T_base_tip=SE3,
    J=ColumnArray,
    braking=cython.double,
    horizon=cython.double,
)
StatePointer: Any = cython.typedef(cython.pointer(ServoState))


@kernel
def six_norm(twist: Vec6) -> float:
    return sqrt(six_dot(twist, twist))


@kernel
def horizon_for(state: StatePointer, braking: float) -> float:
    """Return the horizon that brakes at half the acceleration limits."""
    return braking + state.smoothing.coast + APPROACH_TIME


@kernel
def urgent_horizon(state: StatePointer, braking: float) -> float:
    """Return a horizon with less in reserve, which still holds the stop."""
    return URGENT * braking + state.smoothing.coast + 0.5 * APPROACH_TIME


@kernel
def share_within(free: float, delay: float, braking: float) -> float:
    """Return the share of some rates whose horizon ends within the seconds for which they are free.

    The horizon is a delay and a braking time, of which the share shortens the second.
    """
    return closing_speed(free, 1.0 / delay, 0.5 / max(braking, 1e-9))


@kernel
def point_ahead(
    state: StatePointer, seconds: float, x: cython.p_double, q: cython.p_double
) -> cython.void:
    """Write where some seconds at the rates x lead from the last control point."""
    for i in range(state.joints.dof):
        q[i] = state.start[i] + seconds * x[i] * state.joints.unit[i]


@kernel
def tool_ratio_ahead(state: StatePointer, seconds: float, x: cython.p_double) -> float:
    """Return the share of the tool's speed limits that some rates use, some seconds ahead."""
    q = cython.declare(JointArray)
    v = cython.declare(JointArray)
    point_ahead(state, seconds, x, q)
    for i in range(state.joints.dof):
        v[i] = x[i] * state.joints.unit[i]
    return twist_ratio(state.joints, tool_twist(state.joints, q, v))


@kernel
def stop_speed_ratio(state: StatePointer, x: cython.p_double) -> float:
    """Return the greatest share of the tool's speed limits in a step at some rates and its stop.

    A stop goes straight on in the joints. Where their motions at the tool nearly cancel, the tool
    can gain more speed from the change of the Jacobian than it loses by braking. With the share k
    of the rates left, 1 − k² of the way is gone. For a gain that is linear in the way, the speed is
    k (first + rise (1 − k²)), which peaks between k = 1 and k² = 1/3.
    """
    delay = 0.5 * KNOT_STEP + state.smoothing.coast
    first = tool_ratio_ahead(state, delay, x)
    rise = 1.5 * (tool_ratio_ahead(state, delay + braking_time(state, x) / 3.0, x) - first)
    if 2.0 * rise <= first:
        return first
    return 2.0 / 3.0 * (first + rise) * sqrt((first + rise) / (3.0 * rise))


@kernel
def speed_share(state: StatePointer, x: cython.p_double) -> float:
    """Return the share of some rates that the speed limits allow, also in a stop from them."""
    v = cython.declare(JointArray)
    for i in range(state.joints.dof):
        v[i] = x[i] * state.joints.unit[i]
    share = 1.0 / max(1.0, speed_ratio(state.joints, state.q, v) / CRUISE)
    rates_scale(state.joints.dof, share, x, v)
    return share / max(1.0, stop_speed_ratio(state, v) / CRUISE)


@kernel
def reachable_share(state: StatePointer, x: cython.p_double) -> float:
    """Return the share of some rates up to which the arm can speed up in about a tenth of a second.

    This is the dynamic window of Fox, Burgard and Thrun (1997). The way ahead at a greater speed
    is long, and need not be searched for bodies yet.
    """
    return (state.horizon + APPROACH_TIME) / max(braking_time(state, x), 1e-150)


@kernel
def held_part(space: TaskSpace, T_base_tip: SE3, twist: Vec6) -> Vec6:
    """Return a twist in the base's axes, less the turns that are free."""
    if space.rank == 3:
        twist.angular = vec_zero()
    elif space.rank == 5:
        axis = mat_apply(T_base_tip.R, space.spin_axis)
        twist.angular = vec_add_scaled(twist.angular, -vec_dot(axis, twist.angular), axis)
    return twist


@kernel
def task_jacobian(state: StatePointer, seconds: float, x: cython.p_double, J: Columns) -> SE3:
    """Write the Jacobian as it is after some seconds at the rates x. Return the pose there."""
    joints = state.joints
    q = cython.declare(JointArray)
    for i in range(joints.dof):
        q[i] = state.q[i] + seconds * x[i] * joints.unit[i]
    T_base_tip = arm_forward(joints.arm, q, se3_identity(), J)
    to_origin = vec_scale(-1.0, se3_apply(T_base_tip, state.space.point))
    for i in range(joints.dof):
        column = held_part(state.space, T_base_tip, twist_shift(to_origin, J[i]))
        J[i] = unitless_column(joints, i, column)
    return T_base_tip


@kernel
def braking_time(state: StatePointer, x: cython.p_double) -> float:
    """Return the seconds that the acceleration limits need for a change of the rates by x."""
    time = 0.0
    for i in range(state.joints.dof):
        time = max(time, fabs(x[i]) * state.joints.unit[i] / state.joints.acceleration[i])
    return time
