"""Twists in any tf frame, and inverse kinematics for any URDF arm."""

from twist_tools import spatial
from twist_tools.errors import InvalidInputError, TwistToolsError
from twist_tools.frames import FrameTree, TransformError
from twist_tools.spatial import ReferenceFrame

__all__ = [
    "FrameTree",
    "InvalidInputError",
    "ReferenceFrame",
    "TransformError",
    "TwistToolsError",
    "spatial",
]
