"""Twists in any tf frame, and inverse kinematics for any URDF arm."""

from pathlib import Path

from twist_tools import spatial
from twist_tools.errors import GimbalLockError, InvalidInputError, TwistToolsError, URDFError
from twist_tools.frames import FrameTree, TransformError
from twist_tools.kinematics import Chain, IKResult, IKResults, IKSolver, Robot, Status
from twist_tools.spatial import ReferenceFrame

DEMO_URDF = Path(__file__).with_name("demo_arm.urdf")

__all__ = [
    "DEMO_URDF",
    "Chain",
    "FrameTree",
    "GimbalLockError",
    "IKResult",
    "IKResults",
    "IKSolver",
    "InvalidInputError",
    "ReferenceFrame",
    "Robot",
    "Status",
    "TransformError",
    "TwistToolsError",
    "URDFError",
    "spatial",
]
