"""A serial arm, its forward kinematics and its geometric Jacobian.

A Jacobian is a `ColumnArray`: the twist of the tip for each joint's unit rate.
"""

from typing import Any

import cython

from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.motion import Vec6, six_add_scaled
from twist_tools.spatial.kernels.phasor import Phasor, phasor_multiply, phasor_of
from twist_tools.spatial.kernels.poses import SE3, se3_apply, se3_compose
from twist_tools.spatial.kernels.vectors import (
    Mat3,
    Vec3,
    vec_add_scaled,
    vec_cross,
    vec_scale,
    vec_zero,
)

# A `shift`, a `tilt` about x, a motion about or along z by multiplier · q[variable] + offset, and
# a `turn` about z. Each turn makes x normal to the next joint's axis, so one tilt aligns z with it.
ArmSegment: Any = cython.struct(
    shift=Vec3,
    tilt=Phasor,
    turn=Phasor,
    multiplier=cython.double,
    offset=cython.double,
    variable=cython.int,
    prismatic=cython.bint,
)

# An independent joint. `periodic`: a whole turn of it leaves the tip where it is.
ArmJoint: Any = cython.struct(
    lower=cython.double, upper=cython.double, periodic=cython.bint, prismatic=cython.bint
)

Arm: Any = cython.struct(
    dof=cython.int,
    segment_count=cython.int,
    first_turn=Phasor,
    T_last_tip=SE3,
    joints=ArmJoint[64],
    segments=ArmSegment[128],
)
ArmPointer: Any = cython.typedef(cython.pointer(Arm))
SegmentPointer: Any = cython.typedef(cython.pointer(ArmSegment))

# One entry a joint, for up to `route.MAX_JOINTS` joints.
JointArray: Any = cython.typedef(cython.double[64])
JointIntegers: Any = cython.typedef(cython.int[64])
ColumnArray: Any = cython.typedef(Vec6[64])
Columns: Any = cython.typedef(cython.pointer(Vec6))


@cython.cfunc
@cython.inline
def arm_in(packed: bytes) -> ArmPointer:
    """Return the arm in a `Chain.packed`, which must outlive the pointer."""
    return cython.cast(ArmPointer, cython.cast(cython.p_char, packed))


@kernel
def turned_about_z(R: Mat3, turn: Phasor) -> Mat3:
    """Return R Rz."""
    x = vec_add_scaled(vec_scale(turn.cosine, R.x), turn.sine, R.y)
    y = vec_add_scaled(vec_scale(turn.cosine, R.y), -turn.sine, R.x)
    return Mat3(x, y, R.z)


@kernel
def turned_about_x(R: Mat3, turn: Phasor) -> Mat3:
    """Return R Rx."""
    cycled = turned_about_z(Mat3(R.y, R.z, R.x), turn)
    return Mat3(R.x, cycled.x, cycled.y)


@kernel
def segment_position(segment: SegmentPointer, q: cython.p_double) -> float:
    return segment.multiplier * q[segment.variable] + segment.offset


@kernel
def arm_forward(arm: ArmPointer, q: cython.p_double, T_a_base: SE3, columns: Columns) -> SE3:
    """Return T_a_tip, for any frame a that is fixed to the base.

    Unless `columns` is NULL, also write the Jacobian in a's axes and at a's origin.
    """
    i: cython.int
    if columns:
        for i in range(arm.dof):
            columns[i] = Vec6(vec_zero(), vec_zero())
    turns = cython.declare(Phasor[128])  # computed first, as they are independent and pipeline well
    for i in range(arm.segment_count):
        segment = cython.address(arm.segments[i])
        angle = 0.0 if segment.prismatic else segment_position(segment, q)
        turns[i] = phasor_multiply(segment.turn, phasor_of(angle))
    T = SE3(turned_about_z(T_a_base.R, arm.first_turn), T_a_base.t)
    for i in range(arm.segment_count):
        segment = cython.address(arm.segments[i])
        T.t = se3_apply(T, segment.shift)
        T.R = turned_about_z(turned_about_x(T.R, segment.tilt), turns[i])
        if segment.prismatic:
            twist = Vec6(T.R.z, vec_zero())
            T.t = vec_add_scaled(T.t, segment_position(segment, q), T.R.z)
        else:
            twist = Vec6(vec_cross(T.t, T.R.z), T.R.z)
        if columns:
            column = columns + segment.variable
            column[0] = six_add_scaled(column[0], segment.multiplier, twist)
    return se3_compose(T, arm.T_last_tip)
