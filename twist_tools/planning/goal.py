"""What is asked of a motion, and how it ended."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple

from twist_tools import spatial
from twist_tools.errors import InvalidInputError, as_flag
from twist_tools.kinematics import Status
from twist_tools.kinematics._forward import checked_pose
from twist_tools.spatial import FloatArray


@dataclass(frozen=True, eq=False)
class Goal:
    """A pose for the tip, and tolerances in metres and radians."""

    T_base_goal: FloatArray
    position_tolerance: float
    orientation_tolerance: float
    position_only: bool
    allow_reconfigure: bool

    def __post_init__(self) -> None:
        for name in ("position_tolerance", "orientation_tolerance"):
            value = getattr(self, name)
            if not (isinstance(value, Real) and 0 < float(value) < math.inf):
                raise InvalidInputError(f"{name} is {value!r}; expected a positive, finite number")
        for name in ("position_only", "allow_reconfigure"):
            as_flag(getattr(self, name), name)
        object.__setattr__(self, "T_base_goal", checked_pose(self.T_base_goal, "T_base_goal"))

    def errors(self, T_base_tip: FloatArray) -> tuple[float, float]:
        """Return a pose's distance and angle from the goal; 0 for an angle that is free."""
        T_tip_goal = spatial.inverse(T_base_tip) @ self.T_base_goal
        angle = 0.0 if self.position_only else math.hypot(*spatial.log6(T_tip_goal)[3:])
        return math.hypot(*T_tip_goal[:3, 3]), angle

    def is_met(self, distance: float, angle: float) -> bool:
        return distance <= self.position_tolerance and angle <= self.orientation_tolerance


class Outcome(NamedTuple):
    """How a goal or a stream ended, or why it was refused."""

    status: Status
    message: str

    @property
    def success(self) -> bool:
        return self.status == Status.SUCCESS


def span(distance: float, angle: float) -> str:
    """Return a distance and an angle as people read them."""
    return f"{1e3 * distance:.2f} mm and {math.degrees(angle):.2f}°"
