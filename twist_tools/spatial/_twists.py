"""Twists, wrenches and covariances in other frames."""

from numpy.typing import ArrayLike

from twist_tools.spatial.kernels.arrays import as_items, common_count, new_items, pose_at
from twist_tools.spatial.kernels.lie import Triangular, triangular_store
from twist_tools.spatial.kernels.motion import (
    covariance_transform,
    six_load,
    six_store,
    twist_transform,
    wrench_transform,
)
from twist_tools.spatial.kernels.poses import se3_between
from twist_tools.spatial.kernels.reference import as_reference, reference_pose
from twist_tools.spatial.kernels.vectors import mat_multiply, mat_skew
from twist_tools.spatial.types import FloatArray, ReferenceFrame


def adjoint(T_b_a: ArrayLike) -> FloatArray:
    """Return Ad = [[R, [t]×R], [0, R]], which maps twists in a to twists in b."""
    poses = as_items(T_b_a, "T_b_a", 4, 4)
    out = new_items(poses.count, 6, 6)
    for i in range(out.length()):
        T = pose_at(poses, i)
        triangular_store(Triangular(T.R, mat_multiply(mat_skew(T.t), T.R)), out.at(i))
    return out.array


def transform_twist(T_b_a: ArrayLike, twist_a: ArrayLike) -> FloatArray:
    """Return the twist in b's axes, at b's origin: ω_b = R ω_a, v_b = R v_a + t × ω_b."""
    poses = as_items(T_b_a, "T_b_a", 4, 4)
    twists = as_items(twist_a, "twist_a", 6, 0)
    out = new_items(common_count(poses, twists), 6, 0)
    for i in range(out.length()):
        six_store(twist_transform(pose_at(poses, i), six_load(twists.at(i), 1)), out.at(i), 1)
    return out.array


def transform_wrench(T_b_a: ArrayLike, wrench_a: ArrayLike) -> FloatArray:
    """Return the wrench in b's axes, about b's origin: f_b = R f_a, τ_b = R τ_a + t × f_b."""
    poses = as_items(T_b_a, "T_b_a", 4, 4)
    wrenches = as_items(wrench_a, "wrench_a", 6, 0)
    out = new_items(common_count(poses, wrenches), 6, 0)
    for i in range(out.length()):
        six_store(wrench_transform(pose_at(poses, i), six_load(wrenches.at(i), 1)), out.at(i), 1)
    return out.array


def transform_covariance(T_b_a: ArrayLike, covariance_a: ArrayLike) -> FloatArray:
    """Return Ad Σ Adᵀ: a twist's 6×6 covariance after `transform_twist`."""
    poses = as_items(T_b_a, "T_b_a", 4, 4)
    covariances = as_items(covariance_a, "covariance_a", 6, 6)
    out = new_items(common_count(poses, covariances), 6, 6)
    for i in range(out.length()):
        covariance_transform(pose_at(poses, i), covariances.at(i), out.at(i))
    return out.array


def change_reference_frame(
    T_world_body: ArrayLike, twist: ArrayLike, source: ReferenceFrame, target: ReferenceFrame
) -> FloatArray:
    """Return a body's twist, given in `source`'s axes and at its point, in those of `target`."""
    poses = as_items(T_world_body, "T_world_body", 4, 4)
    twists = as_items(twist, "twist", 6, 0)
    before = as_reference(source, "source")
    after = as_reference(target, "target")
    out = new_items(common_count(poses, twists), 6, 0)
    for i in range(out.length()):
        T = pose_at(poses, i)
        T_target_source = se3_between(reference_pose(T, after), reference_pose(T, before))
        six_store(twist_transform(T_target_source, six_load(twists.at(i), 1)), out.at(i), 1)
    return out.array
