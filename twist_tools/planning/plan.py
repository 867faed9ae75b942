"""What planning returns."""

from dataclasses import dataclass
from functools import cached_property

from numpy.typing import ArrayLike

from twist_tools.collision import Snapshot
from twist_tools.errors import InvalidInputError
from twist_tools.kinematics import Status
from twist_tools.planning.spline import Spline
from twist_tools.planning.trajectory import Trajectory
from twist_tools.spatial import FloatArray


@dataclass(frozen=True, eq=False)
class Plan:
    """A timed trajectory from rest to rest, or why there is none."""

    status: Status
    message: str
    path: FloatArray
    """The joint path without time. After a refusal, it ends where planning failed."""
    position_deviation: float
    """m, the largest distance from the line."""
    orientation_deviation: float
    """rad, the largest angle from the shortest turn."""
    joint_travel: float
    """rad or m, the farthest that a joint gets from its start."""
    spline: Spline | None = None
    reconfigured: bool = False
    """Whether the path is in joint space."""
    scene: Snapshot | None = None
    """What the trajectory was proved clear in."""

    @property
    def success(self) -> bool:
        return self.status == Status.SUCCESS

    @property
    def duration(self) -> float:
        """In seconds; 0 after a refusal."""
        return self.spline.duration if self.spline else 0.0

    @cached_property
    def trajectory(self) -> Trajectory:
        """Its positions, velocities and accelerations, from time 0."""
        return self._timed().trajectory()

    def positions_at(self, times: ArrayLike) -> FloatArray:
        """Return the joints' positions at one time or several, in seconds from the start."""
        return self._timed().positions_at(times)

    def _timed(self) -> Spline:
        if not self.spline:
            raise InvalidInputError(f"the plan has no trajectory: {self.message}")
        return self.spline
