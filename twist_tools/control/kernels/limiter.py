"""The steps by which a setpoint advances. None passes a speed or an acceleration limit.

A state (q, v) stands for the last two control points: q is their mean, and v their difference
over KNOT_STEP. A stop keeps to the path that the setpoint is on, and slows along it as fast as the
acceleration limits allow: `retime` where that path is known, and `joints_brake` where it is the
straight line ahead.
"""

from typing import Any

import cython
from cython.cimports.libc.math import fabs, floor, sqrt

from twist_tools.kinematics.kernels.arm import JointArray
from twist_tools.planning.kernels.limits import (
    AT_LIMIT,
    Joints,
    largest_ratio,
    room_ahead,
    speed_ratio,
)
from twist_tools.planning.kernels.spline import KNOT_STEP, ControlPoints, control_point
from twist_tools.spatial.kernels.decorator import kernel

# A place among a path's control points, and how many of them the last step passed.
PathCursor: Any = cython.struct(place=cython.double, stride=cython.double)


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
def joints_brake(joints: Joints, q: cython.p_double, v: cython.p_double) -> cython.void:
    """Slow all joints in proportion."""
    time = largest_ratio(joints, v, joints.acceleration)
    kept = 1.0 - KNOT_STEP / time if time > KNOT_STEP else 0.0
    for i in range(joints.dof):
        q[i] += 0.5 * (1.0 + kept) * v[i] * KNOT_STEP
        v[i] *= kept


@kernel
def joints_advance(
    joints: Joints, q: cython.p_double, v: cython.p_double, desired: cython.p_double
) -> cython.void:
    """Step toward a velocity. Brake instead if the result would be unsafe, or is NaN."""
    q_next = cython.declare(JointArray)
    v_next = cython.declare(JointArray)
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
        q_next[i] = q[i] + 0.5 * (v[i] + v_next[i]) * KNOT_STEP
    if not is_safe(joints, q_next, v_next):
        joints_brake(joints, q, v)
        return
    for i in range(joints.dof):
        q[i], v[i] = q_next[i], v_next[i]


@kernel
def is_safe(joints: Joints, q: cython.p_double, v: cython.p_double) -> cython.bint:
    """Tell whether a state is within the speed limits, and can brake short of the joints' ends."""
    time = largest_ratio(joints, v, joints.acceleration) + KNOT_STEP
    for i in range(joints.dof):
        if not 0.5 * fabs(v[i]) * time <= room_ahead(joints, i, q[i], v[i]) + 1e-12:
            return False
    return speed_ratio(joints, q, v) <= 1.0
