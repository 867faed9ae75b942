"""A solver's arm and options, as a C struct."""

from typing import Any

import cython

from twist_tools.kinematics.kernels.arm import Arm, JointArray
from twist_tools.kinematics.kernels.pose_error import GoalAxes
from twist_tools.kinematics.kernels.tolerance import Tolerance
from twist_tools.spatial.kernels.vectors import Vec3

# A point of the tip frame that no goal within tolerance puts over `radius` from `centre`.
BoundingSphere: Any = cython.struct(point=Vec3, centre=Vec3, radius=cython.double)

SolverSetup: Any = cython.struct(
    axes=GoalAxes,
    position=Tolerance,
    orientation=Tolerance,
    roomy=cython.bint,  # some tolerance is wide enough to use when the exact goal fails
    redundant=cython.bint,  # the arm has more joints than the goal has constrained axes
    per_metre=cython.double,  # the radians of error that one metre counts as
    max_iterations=cython.int,
    nearest=cython.bint,
    rests=cython.bint,
    spheres=BoundingSphere[2],
    max_change=JointArray,
    mid_range=JointArray,
    rest=JointArray,
    arm=Arm,
)
SolverSetupPointer: Any = cython.typedef(cython.pointer(SolverSetup))
