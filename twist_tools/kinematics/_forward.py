"""The compiled side of `Chain`."""

from typing import Any

import cython
from cython.cimports.libc.math import hypot
from numpy.typing import ArrayLike

from twist_tools.errors import InvalidInputError
from twist_tools.kinematics.kernels.arm import (
    Arm,
    ArmJoint,
    ArmSegment,
    ColumnArray,
    arm_forward,
    arm_in,
    turned_about_z,
)
from twist_tools.spatial.kernels.arrays import as_items, as_pose, as_vector, new_items, pose_array
from twist_tools.spatial.kernels.motion import six_rotate, six_store, twist_shift
from twist_tools.spatial.kernels.phasor import Phasor, phasor_multiply
from twist_tools.spatial.kernels.poses import SE3, se3_between, se3_identity, se3_store
from twist_tools.spatial.kernels.reference import as_reference, reference_pose
from twist_tools.spatial.kernels.vectors import mat_diagonal, mat_transpose, vec_scale, vec_zero
from twist_tools.spatial.types import FloatArray, ReferenceFrame


@cython.cfunc
def phasor_toward(x: float, y: float) -> Phasor:
    length = hypot(x, y)
    return Phasor(x / length, y / length) if length > 1e-100 else Phasor(1.0, 0.0)


def pack_arm(route: Any, T_last_tip: ArrayLike) -> bytes:
    """Return the bytes of the `Arm` struct for a `Route`, splitting rotations as Rz Rx Rz."""
    packed = bytes(cython.sizeof(Arm))  # written in place, before it is shared
    arm = arm_in(packed)
    arm.dof = len(route.variables)
    arm.segment_count = len(route.segments)
    arm.T_last_tip = as_pose(T_last_tip, "tool")
    for i, variable in enumerate(route.variables):
        slides = variable.joint.kind == "prismatic"
        arm.joints[i] = ArmJoint(variable.lower, variable.upper, route.is_periodic(i), slides)
    for i, part in enumerate(route.segments):
        origin = as_pose(part.origin, "origin")
        before = phasor_toward(-origin.R.z.y, origin.R.z.x)
        if i:
            arm.segments[i - 1].turn = phasor_multiply(arm.segments[i - 1].turn, before)
        else:
            arm.first_turn = before
        origin = se3_between(SE3(turned_about_z(mat_diagonal(1.0), before), vec_zero()), origin)
        tilt = Phasor(origin.R.z.z, -origin.R.z.y)
        after = Phasor(origin.R.x.x, -origin.R.y.x)
        arm.segments[i] = ArmSegment(
            origin.t, tilt, after, part.multiplier, part.offset, part.variable, part.prismatic
        )
    return packed


def tip_poses(packed: bytes, q: ArrayLike) -> FloatArray:
    arm = arm_in(packed)
    positions = as_items(q, "q", arm.dof, 0)
    out = new_items(positions.count, 4, 4)
    for i in range(out.length()):
        se3_store(arm_forward(arm, positions.at(i), se3_identity(), cython.NULL), out.at(i))
    return out.array


def tip_jacobians(packed: bytes, q: ArrayLike, frame: ReferenceFrame) -> FloatArray:
    arm = arm_in(packed)
    positions = as_items(q, "q", arm.dof, 0)
    reference = as_reference(frame, "frame")
    out = new_items(positions.count, 6, arm.dof)
    columns = cython.declare(ColumnArray)
    for i in range(out.length()):
        T_base_tip = arm_forward(arm, positions.at(i), se3_identity(), columns)
        T_base_reference = reference_pose(T_base_tip, reference)
        for j in range(arm.dof):
            column = twist_shift(vec_scale(-1.0, T_base_reference.t), columns[j])
            if not reference.world_axes:
                column = six_rotate(mat_transpose(T_base_reference.R), column)
            six_store(column, out.at(i) + j, arm.dof)
    return out.array


def checked_pose(T: ArrayLike, name: str) -> FloatArray:
    """Return a copy of the argument `name`, which must be one pose."""
    return pose_array(as_pose(T, name))


def checked_vector(values: ArrayLike, name: str, length: int) -> FloatArray:
    """Return a copy of the argument `name`, which must be one finite vector."""
    return as_vector(values, name, length).array.copy()


def checked_stack(values: ArrayLike, name: str, length: int) -> FloatArray:
    """Return a copy of the argument `name`, which must be one or more finite vectors, as rows."""
    vectors = as_items(values, name, length, 0)
    if not vectors.count:
        raise InvalidInputError(f"{name} is empty; expected at least one row")
    return vectors.array.reshape(-1, length).copy()
