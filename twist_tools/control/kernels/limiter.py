"""The steps by which a setpoint advances. None passes a speed or an acceleration limit.

A state (q, v) stands for the last two control points: q is their mean, and v their difference
over KNOT_STEP. A stop keeps to the path that the setpoint is on, and slows along it as fast as the
acceleration limits allow: `retime` where that path is known, and `joints_brake` where it is the
straight line ahead.

A stream has a moving average of half the usual length, for half the lag. That keeps the jerk limit
as long as no acceleration differs from the one a window before by more than the limit.
"""

from typing import Any

import cython
from cython.cimports.libc.math import fabs, floor, sqrt

from twist_tools.kinematics.kernels.arm import JointArray
from twist_tools.planning.kernels.limits import (
    AT_LIMIT,
    Joints,
    largest_ratio,
    numbers_in,
    room_ahead,
    speed_ratio,
)
from twist_tools.planning.kernels.spline import KNOT_STEP, ControlPoints, control_point
from twist_tools.spatial.kernels.decorator import kernel

# A place among a path's control points, and how many of them the last step passed.
PathCursor: Any = cython.struct(place=cython.double, stride=cython.double)

# A stream's moving average: its `window`, the change of velocity that many steps before the next,
# and by what multiple of the acceleration limits the next may differ from that. `coast` is the
# longest that this can put off a stop (s).
Smoothing: Any = cython.struct(
    window=cython.int, past_change=cython.p_double, swing=cython.double, coast=cython.double
)


@cython.cfunc
def smoothing_in(setpoint: Any) -> Smoothing:
    """Return a view of a `Setpoint`, which must outlive it."""
    window: cython.int = setpoint.stream_window
    past_change = numbers_in(setpoint.past_change)
    if window == setpoint.limits.window:
        return Smoothing(window, past_change, 2.0, 0.0)
    swing: float = 1.995 * window / setpoint.limits.window  # a little is for a message's thinning
    return Smoothing(window, past_change, swing, window * KNOT_STEP)


@kernel
def largest_swing(joints: Joints, smoothing: Smoothing, i: cython.int) -> float:
    return smoothing.swing * joints.acceleration[i] * KNOT_STEP


@kernel
def stop_reach(joints: Joints, smoothing: Smoothing, v: cython.p_double) -> float:
    """Return the seconds at the velocity v that a stop's way is within."""
    return 0.5 * (largest_ratio(joints, v, joints.acceleration) + KNOT_STEP) + smoothing.coast


@kernel
def closing_speed(distance: float, gain: float, deceleration: float) -> float:
    """Return a speed that is gain · distance up close, and never needs more than a deceleration."""
    knee = deceleration / gain
    return sqrt(2.0 * deceleration * max(distance, 0.0) + knee * knee) - knee


@kernel
def path_position(path: ControlPoints, place: float, i: cython.int) -> float:
    k = cython.cast(cython.Py_ssize_t, floor(place))
    before = control_point(path, k)[i]
    return before + (place - k) * (control_point(path, k + 1)[i] - before)


@kernel
def may_stride(joints: Joints, path: ControlPoints, at: PathCursor, stride: float) -> cython.bint:
    for i in range(joints.dof):
        before = path_position(path, at.place - at.stride, i)
        after = path_position(path, at.place + stride, i)
        change = before - 2.0 * path_position(path, at.place, i) + after
        if fabs(change) > joints.acceleration[i] * KNOT_STEP * KNOT_STEP:
            return False
    return True


@kernel
def retime(joints: Joints, path: ControlPoints, at: PathCursor, scale: float) -> PathCursor:
    """Take a step along a path, as near to a share of its own speed as the limits allow.

    If the path keeps the limits, then so does any constant stride of at most 1, whose second
    differences are weighted sums of the path's with weights that add up to at most 1. So the last
    stride is always allowed, and bisection from it finds the next.
    """
    allowed = at.stride
    if allowed == scale or may_stride(joints, path, at, scale):
        return PathCursor(at.place + scale, scale)
    for _ in range(16):
        middle = 0.5 * (allowed + scale)
        if may_stride(joints, path, at, middle):
            allowed = middle
        else:
            scale = middle
    return PathCursor(at.place + allowed, allowed)


@kernel
def joints_brake(
    joints: Joints, smoothing: Smoothing, q: cython.p_double, v: cython.p_double
) -> cython.void:
    """Slow all joints in proportion."""
    kept = 0.0
    for i in range(joints.dof):
        past = smoothing.past_change[i] if v[i] > 0.0 else -smoothing.past_change[i]
        change = min(joints.acceleration[i] * KNOT_STEP, largest_swing(joints, smoothing, i) - past)
        if fabs(v[i]) * (1.0 - kept) > max(change, 0.0):
            kept = 1.0 - max(change, 0.0) / fabs(v[i])
    for i in range(joints.dof):
        q[i] += 0.5 * (1.0 + kept) * v[i] * KNOT_STEP
        v[i] *= kept


@kernel
def velocity_toward(
    joints: Joints,
    q: cython.p_double,
    v: cython.p_double,
    desired: cython.p_double,
    v_next: cython.p_double,
) -> cython.void:
    """Write the velocity of one step toward another."""
    q_next = cython.declare(JointArray)
    # A joint that is about to touch its limit slows on its own, so that the others may go on.
    horizon = largest_ratio(joints, v, joints.acceleration) * 0.5 + 2.0 * KNOT_STEP
    for i in range(joints.dof):
        q_next[i] = q[i] + v[i] * KNOT_STEP
        creep = max(0.0, room_ahead(joints, i, q_next[i], desired[i]) - AT_LIMIT) / horizon
        v_next[i] = desired[i]
        if fabs(v_next[i]) > creep:
            v_next[i] *= creep / fabs(v_next[i])
    slowdown = max(1.0, speed_ratio(joints, q_next, v_next) / 0.995)
    for i in range(joints.dof):
        v_next[i] = v_next[i] / slowdown - v[i]
    share = 1.0 / max(1.0, largest_ratio(joints, v_next, joints.acceleration) / KNOT_STEP)
    for i in range(joints.dof):
        v_next[i] = v[i] + share * v_next[i]


@kernel
def joints_advance(
    joints: Joints,
    smoothing: Smoothing,
    q: cython.p_double,
    v: cython.p_double,
    v_next: cython.p_double,
) -> cython.bint:
    """Step at a velocity if that keeps every limit, also in the stop after it. Tell whether so."""
    q_next = cython.declare(JointArray)
    reach = stop_reach(joints, smoothing, v_next)
    for i in range(joints.dof):
        change = v_next[i] - v[i]
        q_next[i] = q[i] + 0.5 * (v[i] + v_next[i]) * KNOT_STEP
        if not (
            fabs(change) <= joints.acceleration[i] * KNOT_STEP + 1e-12
            and fabs(change - smoothing.past_change[i])
            <= largest_swing(joints, smoothing, i) + 1e-9
            and fabs(v_next[i]) * reach <= room_ahead(joints, i, q_next[i], v_next[i]) + 1e-9
        ):
            return False
    if not speed_ratio(joints, q_next, v_next) <= 1.0:
        return False
    for i in range(joints.dof):
        q[i], v[i] = q_next[i], v_next[i]
    return True
