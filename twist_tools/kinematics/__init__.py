"""URDF arms: their poses, Jacobians and inverse kinematics."""

from twist_tools.kinematics._solve import IKResult
from twist_tools.kinematics.batch import IKResults
from twist_tools.kinematics.chain import Chain
from twist_tools.kinematics.path.following import IKPath
from twist_tools.kinematics.singularity import SingularityReport
from twist_tools.kinematics.solver import IKSolver
from twist_tools.kinematics.status import Status
from twist_tools.urdf.joint import Joint
from twist_tools.urdf.robot import Robot

__all__ = [
    "Chain",
    "IKPath",
    "IKResult",
    "IKResults",
    "IKSolver",
    "Joint",
    "Robot",
    "SingularityReport",
    "Status",
]
