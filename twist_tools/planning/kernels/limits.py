"""An arm's limits at C level, and how much of them a motion uses."""

from typing import Any

import cython
from cython.cimports import numpy as cnp
from cython.cimports.libc.math import fabs, sqrt

from twist_tools.kinematics.kernels.arm import ArmPointer, ColumnArray, Columns, arm_forward, arm_in
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.motion import Vec6, six_add_scaled, twist_transform
from twist_tools.spatial.kernels.poses import SE3, se3_identity, se3_inverse
from twist_tools.spatial.kernels.vectors import vec_norm, vec_zero

# Points into a `Limits`, whose docstring explains the fields.
Joints: Any = cython.struct(
    arm=ArmPointer,
    dof=cython.int,
    lower=cython.p_double,
    upper=cython.p_double,
    speed=cython.p_double,
    acceleration=cython.p_double,
    unit=cython.p_double,
    linear_speed=cython.double,
    angular_speed=cython.double,
    size=cython.double,
)

AT_LIMIT = cython.declare(cython.double, 1e-7)  # rad or m; far above rounding, far below encoders


@cython.cfunc
def numbers_in(array: cnp.ndarray) -> cython.p_double:
    """Return the data of a float64 array in C order, which must outlive the pointer."""
    return cython.cast(cython.p_double, cnp.PyArray_DATA(array))


@cython.cfunc
def joints_in(limits: Any) -> Joints:
    """Return a view of a `Limits`, which must outlive it."""
    return Joints(
        arm_in(limits.chain.packed),
        limits.chain.dof,
        numbers_in(limits.lower),
        numbers_in(limits.upper),
        numbers_in(limits.speed),
        numbers_in(limits.acceleration),
        numbers_in(limits.unit),
        limits.linear_speed,
        limits.angular_speed,
        limits.chain.reach.size,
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
def columns_apply(columns: Columns, count: cython.int, x: cython.p_double) -> Vec6:
    """Return J x."""
    total = Vec6(vec_zero(), vec_zero())
    for i in range(count):
        total = six_add_scaled(total, x[i], columns[i])
    return total


@kernel
def tool_pose(joints: Joints, q: cython.p_double) -> SE3:
    return arm_forward(joints.arm, q, se3_identity(), cython.NULL)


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
