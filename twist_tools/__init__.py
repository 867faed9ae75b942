"""Twists in any tf frame, and inverse kinematics for any URDF arm."""

from pathlib import Path

from twist_tools import spatial
from twist_tools.collision import Scene
from twist_tools.errors import (
    GeometryError,
    GimbalLockError,
    InvalidInputError,
    TwistToolsError,
    URDFError,
)
from twist_tools.frames import FrameTree, TransformError
from twist_tools.kinematics import Chain, IKResult, IKResults, IKSolver, Robot, Status
from twist_tools.planning import Planner, Waypoint
from twist_tools.spatial import ReferenceFrame

DEMO_URDF = Path(__file__).with_name("demo_arm.urdf")

__all__ = [
    "DEMO_URDF",
    "Chain",
    "FrameTree",
    "GeometryError",
    "GimbalLockError",
    "IKResult",
    "IKResults",
    "IKSolver",
    "InvalidInputError",
    "Planner",
    "ReferenceFrame",
    "Robot",
    "Scene",
    "Status",
    "TransformError",
    "TwistToolsError",
    "URDFError",
    "Waypoint",
    "spatial",
]
