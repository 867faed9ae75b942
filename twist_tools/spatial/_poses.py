"""Making poses, and the exponential map."""

import cython
import numpy as np
from numpy.typing import ArrayLike

from twist_tools.errors import InvalidInputError
from twist_tools.spatial.kernels.arrays import (
    Items,
    as_items,
    common_count,
    item_label,
    new_items,
    pose_at,
)
from twist_tools.spatial.kernels.lie import (
    se3_exp,
    se3_jlog_from,
    se3_log,
    so3_log,
    triangular_store,
)
from twist_tools.spatial.kernels.motion import six_load, six_store
from twist_tools.spatial.kernels.poses import SE3, se3_inverse, se3_store
from twist_tools.spatial.kernels.rotations import (
    Quat,
    quat_from_rotation,
    quat_is_near_unit,
    quat_norm,
    quat_to_rotation,
    rotation_from_rpy,
)
from twist_tools.spatial.kernels.vectors import Mat3, vec_load, vec_store
from twist_tools.spatial.types import FloatArray

ZEROS = np.zeros(3)


def pose(
    xyz: ArrayLike = ZEROS, *, rpy: ArrayLike | None = None, quat_xyzw: ArrayLike | None = None
) -> FloatArray:
    """Return the 4×4 pose with a position in metres and, optionally, an orientation.

    `rpy` is fixed-axis roll, pitch and yaw in radians: R = Rz(yaw) Ry(pitch) Rx(roll).
    `quat_xyzw` is normalised if its length is within 0.02 of 1, and refused otherwise.
    """
    if rpy is not None and quat_xyzw is not None:
        raise InvalidInputError("both rpy and quat_xyzw are given; expected at most one")
    positions = as_items(xyz, "xyz", 3, 0)
    if quat_xyzw is None:
        turns = as_items(ZEROS if rpy is None else rpy, "rpy", 3, 0)
    else:
        turns = as_items(quat_xyzw, "quat_xyzw", 4, 0)
    out = new_items(common_count(positions, turns), 4, 4)
    for i in range(out.length()):
        if quat_xyzw is None:
            R = rotation_from_rpy(vec_load(turns.at(i), 1))
        else:
            R = rotation_at(turns, i)
        se3_store(SE3(R, vec_load(positions.at(i), 1)), out.at(i))
    return out.array


@cython.cfunc
def rotation_at(quaternions: Items, index: cython.Py_ssize_t) -> Mat3:
    data = quaternions.at(index)
    q = Quat(vec_load(data, 1), data[3])
    if not quat_is_near_unit(q):
        raise InvalidInputError(
            f"{item_label(quaternions, index)} = ({q.xyz.x:g}, {q.xyz.y:g}, {q.xyz.z:g}, {q.w:g}) "
            f"has length {quat_norm(q):.4g}; expected a unit quaternion, to within 0.02"
        )
    return quat_to_rotation(q)


def quat_xyzw(T: ArrayLike) -> FloatArray:
    """Return a pose's orientation as a unit quaternion in ROS's order, with w ≥ 0."""
    poses = as_items(T, "T", 4, 4)
    out = new_items(poses.count, 4, 0)
    for i in range(out.length()):
        q = quat_from_rotation(pose_at(poses, i).R)
        vec_store(q.xyz, out.at(i), 1)
        out.at(i)[3] = q.w
    return out.array


def inverse(T_a_b: ArrayLike) -> FloatArray:
    """Return T_b_a."""
    poses = as_items(T_a_b, "T_a_b", 4, 4)
    out = new_items(poses.count, 4, 4)
    for i in range(out.length()):
        se3_store(se3_inverse(pose_at(poses, i)), out.at(i))
    return out.array


def exp6(twist: ArrayLike) -> FloatArray:
    """Return the pose reached from the identity by following the twist (v, ω) for one second."""
    twists = as_items(twist, "twist", 6, 0)
    out = new_items(twists.count, 4, 4)
    for i in range(out.length()):
        se3_store(se3_exp(six_load(twists.at(i), 1)), out.at(i))
    return out.array


def log6(T: ArrayLike) -> FloatArray:
    """Return the twist (v, ω) with |ω| ≤ π whose `exp6` is T."""
    poses = as_items(T, "T", 4, 4)
    out = new_items(poses.count, 6, 0)
    for i in range(out.length()):
        six_store(se3_log(pose_at(poses, i)), out.at(i), 1)
    return out.array


def jlog6(T: ArrayLike) -> FloatArray:
    """Return the 6×6 derivative of log6(T exp6(δ)) with respect to δ, at δ = 0."""
    poses = as_items(T, "T", 4, 4)
    out = new_items(poses.count, 6, 6)
    for i in range(out.length()):
        item = pose_at(poses, i)
        triangular_store(se3_jlog_from(so3_log(item.R), item.t), out.at(i))
    return out.array
