"""What planning returns."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from twist_tools.collision import Snapshot
from twist_tools.errors import InvalidInputError
from twist_tools.kinematics import Status
from twist_tools.planning.spline import Spline
from twist_tools.planning.trajectory import Trajectory
from twist_tools.spatial import FloatArray


class Slowdown(NamedTuple):
    """On the way to the waypoints `first` to `last`, a limit holds the tool to a `speed` (m/s)."""

    first: int
    last: int
    speed: float
    cause: str
    """A joint's name, or "max_angular_speed"."""

    def __str__(self) -> str:
        many = f"waypoints {self.first} to {self.last}"
        where = many if self.last > self.first else f"waypoint {self.first}"
        return f"{self.cause} slows the tool to {1e3 * self.speed:.1f} mm/s at {where}"


@dataclass(frozen=True, eq=False)
class Plan:
    """A timed trajectory from rest to rest, or why there is none."""

    status: Status
    message: str
    path: FloatArray
    """The joint path without time. After a refusal, it ends where planning failed."""
    position_deviation: float
    """m, the largest distance from a line or a curve, outside the blends."""
    orientation_deviation: float
    """rad, the largest angle from their orientations."""
    joint_travel: float
    """rad or m, the farthest that a joint gets from its start."""
    spline: Spline | None = None
    reconfigured: bool = False
    """Whether some of the path is free motion."""
    scene: Snapshot | None = None
    """What the trajectory was proved clear in."""
    failed_waypoint: int | None = None
    """The index of the waypoint that a refusal is about."""
    waypoint_times: FloatArray = field(default_factory=lambda: np.empty(0))
    """When each waypoint is passed, in seconds from the start."""
    waypoint_distances: FloatArray = field(default_factory=lambda: np.empty(0))
    """How far along the joint path each of them lies."""
    slowdowns: tuple[Slowdown, ...] = ()
    """Where the tool cannot keep the speed of a curve, or of a line with a speed of its own."""

    @property
    def success(self) -> bool:
        return self.status == Status.SUCCESS

    @property
    def duration(self) -> float:
        """In seconds; 0 after a refusal."""
        return self.spline.duration if self.spline else 0.0

    @property
    def remark(self) -> str:
        """The first few slowdowns, as clauses to end a message with."""
        more = [f"and at {len(self.slowdowns) - 3} more places"] * (len(self.slowdowns) > 3)
        return "".join(f"; {clause}" for clause in [*self.slowdowns[:3], *more])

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
