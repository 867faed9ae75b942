"""The commanded state, and the only two functions that advance it: no law can pass a limit.

A step changes the velocity linearly, so q advances by the mean of the old and the new velocity.
After every step, braking straight to rest in joint space would still end within the limits.
"""

from typing import Any

import cython
from cython.cimports import numpy as cnp
from cython.cimports.libc.math import fabs, sqrt

from twist_tools.kinematics.kernels.arm import (
    ArmPointer,
    ColumnArray,
    Columns,
    JointArray,
    arm_forward,
    arm_in,
)
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.motion import Vec6, six_add_scaled, twist_transform
from twist_tools.spatial.kernels.poses import se3_identity, se3_inverse
from twist_tools.spatial.kernels.vectors import vec_norm, vec_zero

# Points into a `Command`, whose docstring explains the fields.
Joints: Any = cython.struct(
    arm=ArmPointer,
    dof=cython.int,
    q=cython.p_double,
    v=cython.p_double,
    lower=cython.p_double,
    upper=cython.p_double,
    speed=cython.p_double,
    acceleration=cython.p_double,
    unit=cython.p_double,
    linear_speed=cython.double,
    angular_speed=cython.double,
    size=cython.double,
    longest_step=cython.double,
)

AT_LIMIT = cython.declare(cython.double, 1e-7)  # rad or m; far above rounding, far below encoders


@cython.cfunc
def numbers_in(array: cnp.ndarray) -> cython.p_double:
    """Return the data of a float64 array in C order, which must outlive the pointer."""
    return cython.cast(cython.p_double, cnp.PyArray_DATA(array))


@cython.cfunc
def joints_in(command: Any) -> Joints:
    return Joints(
        arm_in(command.chain.packed),
        command.chain.dof,
        numbers_in(command.q),
        numbers_in(command.v),
        numbers_in(command.lower),
        numbers_in(command.upper),
        numbers_in(command.speed),
        numbers_in(command.acceleration),
        numbers_in(command.unit),
        command.linear_speed,
        command.angular_speed,
        command.chain.reach.size,
        command.longest_step,
    )


@kernel
def largest_ratio(joints: Joints, x: cython.p_double, limits: cython.p_double) -> float:
    """Return the largest |x| / limit. With the acceleration limits, that is the time to reach x."""
    ratio = 0.0
    for i in range(joints.dof):
        ratio = max(ratio, fabs(x[i]) / limits[i])
    return ratio


@kernel
def joint_length(joints: Joints, x: cython.p_double) -> float:
    """Return the length of a joint-space vector, in radians or their equivalent."""
    square = 0.0
    for i in range(joints.dof):
        square += (x[i] / joints.unit[i]) * (x[i] / joints.unit[i])
    return sqrt(square)


@kernel
def room_ahead(joints: Joints, i: cython.int, position: float, direction: float) -> float:
    """Return how far a joint may go on in a direction: 0 at its limit, or past it."""
    room = joints.upper[i] - position if direction > 0.0 else position - joints.lower[i]
    return max(0.0, room - AT_LIMIT)


@kernel
def closing_speed(distance: float, gain: float, deceleration: float) -> float:
    """Return a speed that is gain · distance up close, and never needs more than a deceleration."""
    knee = deceleration / gain
    return sqrt(2.0 * deceleration * max(distance, 0.0) + knee * knee) - knee


@kernel
def columns_apply(columns: Columns, count: cython.int, x: cython.p_double) -> Vec6:
    """Return J x."""
    total = Vec6(vec_zero(), vec_zero())
    for i in range(count):
        total = six_add_scaled(total, x[i], columns[i])
    return total


@kernel
def tool_twist(joints: Joints, q: cython.p_double, v: cython.p_double) -> Vec6:
    """Return the tool's LOCAL twist."""
    columns = cython.declare(ColumnArray)
    T_base_tip = arm_forward(joints.arm, q, se3_identity(), columns)
    return twist_transform(se3_inverse(T_base_tip), columns_apply(columns, joints.dof, v))


@kernel
def twist_ratio(joints: Joints, twist: Vec6) -> float:
    """Return the larger share that a twist uses of the tool's two speed limits."""
    linear = vec_norm(twist.linear) / joints.linear_speed
    return max(linear, vec_norm(twist.angular) / joints.angular_speed)


@kernel
def speed_ratio(joints: Joints, q: cython.p_double, v: cython.p_double) -> float:
    """Return the largest share that v uses of any joint's or the tool's speed limit."""
    return max(
        largest_ratio(joints, v, joints.speed), twist_ratio(joints, tool_twist(joints, q, v))
    )


@kernel
def joints_brake(joints: Joints, dt: float) -> cython.void:
    """Slow all joints in proportion, as fast as the acceleration limits allow."""
    time = largest_ratio(joints, joints.v, joints.acceleration)
    kept = 1.0 - dt / time if time > dt else 0.0
    for i in range(joints.dof):
        joints.q[i] += 0.5 * (1.0 + kept) * joints.v[i] * dt
        joints.v[i] *= kept


@kernel
def joints_advance(joints: Joints, wanted: cython.p_double, dt: float) -> cython.void:
    """Step toward a wanted velocity. Brake instead if the result would be unsafe, or is NaN."""
    q = cython.declare(JointArray)
    v = cython.declare(JointArray)
    # A joint that is about to touch its limit slows on its own, so that the others may go on.
    horizon = largest_ratio(joints, joints.v, joints.acceleration) * 0.5 + 2.0 * joints.longest_step
    for i in range(joints.dof):
        q[i] = joints.q[i] + joints.v[i] * dt
        creep = max(0.0, room_ahead(joints, i, q[i], wanted[i]) - AT_LIMIT) / horizon
        v[i] = wanted[i]
        if fabs(v[i]) > creep:
            v[i] *= creep / fabs(v[i])
    slowdown = max(1.0, speed_ratio(joints, q, v) / 0.995)
    for i in range(joints.dof):
        v[i] = v[i] / slowdown - joints.v[i]
    share = 1.0 / max(1.0, largest_ratio(joints, v, joints.acceleration) / dt)
    for i in range(joints.dof):
        v[i] = joints.v[i] + share * v[i]
        q[i] = joints.q[i] + 0.5 * (joints.v[i] + v[i]) * dt
    if not is_safe(joints, q, v):
        joints_brake(joints, dt)
        return
    for i in range(joints.dof):
        joints.q[i] = q[i]
        joints.v[i] = v[i]


@kernel
def is_safe(joints: Joints, q: cython.p_double, v: cython.p_double) -> cython.bint:
    """Tell whether a state is within the speed limits, and can brake short of the joints' ends."""
    time = largest_ratio(joints, v, joints.acceleration) + joints.longest_step
    for i in range(joints.dof):
        if not 0.5 * fabs(v[i]) * time <= room_ahead(joints, i, q[i], v[i]) + 1e-12:
            return False
    return speed_ratio(joints, q, v) <= 1.0
