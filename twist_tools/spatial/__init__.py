"""Poses, twists and wrenches.

A pose `T_a_b` is a 4×4 array that maps b's coordinates to a's. Six-vectors are linear first.
Every function takes one item or a stack of N; a single item is broadcast against a stack.

The exponential map and its Jacobians are those of Solà, Deray and Atchuthan, "A micro Lie theory
for state estimation in robotics", 2018. A rotation becomes a quaternion by Shepperd's method, 1978.
"""

from twist_tools.spatial._euler import (
    GIMBAL_LOCK,
    euler_angles,
    euler_rate_matrix,
    to_analytical,
    to_geometric,
)
from twist_tools.spatial._poses import exp6, inverse, jlog6, log6, pose, quat_xyzw
from twist_tools.spatial._twists import (
    adjoint,
    change_reference_frame,
    transform_covariance,
    transform_twist,
    transform_wrench,
)
from twist_tools.spatial.types import FloatArray, ReferenceFrame

__all__ = [
    "GIMBAL_LOCK",
    "FloatArray",
    "ReferenceFrame",
    "adjoint",
    "change_reference_frame",
    "euler_angles",
    "euler_rate_matrix",
    "exp6",
    "inverse",
    "jlog6",
    "log6",
    "pose",
    "quat_xyzw",
    "to_analytical",
    "to_geometric",
    "transform_covariance",
    "transform_twist",
    "transform_wrench",
]
