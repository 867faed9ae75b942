"""What the parts of path planning share: the request, the legs that they make, and a refusal."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twist_tools.collision import Contact, Snapshot
from twist_tools.kinematics import IKSolver, Status
from twist_tools.planning.goal import Goal
from twist_tools.planning.limits import Limits
from twist_tools.planning.paths._space import FreeSpace
from twist_tools.planning.paths.line import Line
from twist_tools.planning.waypoint import Waypoint
from twist_tools.spatial import FloatArray

CLEARANCE = 0.004  # m that a path keeps from obstacles, beyond the padding, where there is room
DENSE_STEP = 0.004  # rad between the points of a leg, about


class RefusalError(Exception):
    """Why a waypoint is not reached, with the joint `path` up to there.

    It `is_final` if no other way of getting to the waypoint before could help.
    """

    def __init__(
        self, status: Status, text: str, waypoint: int, path: FloatArray, is_final: bool = False
    ) -> None:
        super().__init__(text)
        self.status, self.text, self.waypoint = status, text, waypoint
        self.path, self.is_final = np.atleast_2d(path), is_final


@dataclass(eq=False)
class Leg:
    """A smooth joint path: a line, a curve, or a straight piece of a free motion.

    `marks` has a number for each of the `points`, which grows to k on the way to waypoint k.
    """

    kind: str
    points: FloatArray
    marks: FloatArray
    waypoint: int
    """The one that it leads to."""
    line: Line | None = None
    max_distance: float = np.inf
    """m by which the tool may be off it."""


class Arm:
    """The limits and the scene for one tool."""

    def __init__(self, limits: Limits, snapshot: Snapshot | None) -> None:
        self.limits, self.chain = limits, limits.chain
        self.snapshot = snapshot and snapshot.snapshot(limits.chain)

    def space(self, margin: float, ends: Any = ()) -> FreeSpace:
        return FreeSpace(self.snapshot, self.limits.unit, margin, ends)

    def contact(self, points: FloatArray) -> Contact | None:
        """Return the first contact on a polyline. It may back out of one that it starts in."""
        if not self.snapshot or self.space(0.0).proves(points):
            return None
        return self.snapshot.check_path(points)

    def solver(self, waypoint: Waypoint, metres: float, radians: float, **options: Any) -> IKSolver:
        free = {"position_only": waypoint.position_only, "free_axis": waypoint.free_axis}
        return IKSolver(self.chain, metres, radians, **{"scene": self.snapshot, **free, **options})


class Problem:
    """One request. A search for free motion draws at most `max_samples`.

    `linear_speeds`, `angular_speeds` and `speed_scales` have an entry for each waypoint: the tool's
    top speeds on the way there, and the factor on the joints'.
    """

    def __init__(
        self,
        limits: Limits,
        goal: Goal,
        snapshot: Snapshot | None,
        max_samples: int,
        is_cancelled: Callable[[], bool],
    ) -> None:
        self.limits, self.goal, self.waypoints = limits, goal, goal.waypoints
        self.max_samples, self._is_cancelled = max_samples, is_cancelled
        self.bare = Arm(limits, snapshot)
        self._arms = {b"": self.bare}
        scales = goal.speed_scale * np.array([w.speed_scale for w in goal.waypoints])
        own = [
            (w.max_linear_speed or np.inf, w.max_angular_speed or np.inf) for w in goal.waypoints
        ]
        tops = np.minimum(own, (limits.linear_speed, limits.angular_speed)).T * scales
        self.speed_scales, (self.linear_speeds, self.angular_speeds) = scales, tops

    def owners(self, marks: FloatArray) -> NDArray[np.int_]:
        """Return the waypoint that each step between some marks leads to."""
        owners = np.ceil(0.5 * (marks[1:] + marks[:-1])).astype(int)
        return np.asarray(np.clip(owners, 0, len(self.waypoints) - 1))

    def arm(self, index: int) -> Arm:
        """Return the arm with a waypoint's tool."""
        waypoint = self.waypoints[index]
        if (key := waypoint.kind[0]) not in self._arms:
            self._arms[key] = Arm(self.limits.with_tool(waypoint.tool), self.bare.snapshot)
        return self._arms[key]

    def goal_solver(self, index: int, **options: Any) -> IKSolver:
        """Return a solver that leaves most of the tolerances to the real arm."""
        share = 0.1 if self.limits.chain.dof >= 6 else 0.5  # with fewer, few goals are met exactly
        metres, radians = self.goal.position_tolerance, self.goal.orientation_tolerance
        return self.arm(index).solver(
            self.waypoints[index], share * metres, share * radians, **options
        )

    def check_cancelled(self) -> None:
        if self._is_cancelled():
            raise CancelledError


class CancelledError(Exception):
    """The plan is no longer wanted."""


def arc_lengths(points: FloatArray, unit: Any = 1.0) -> FloatArray:
    """Return the length of a polyline up to each of its points."""
    steps = np.diff(points, axis=0) / unit
    return np.append(0.0, np.sqrt(np.einsum("ij,ij->i", steps, steps)).cumsum())


def points_at(points: FloatArray, places: FloatArray) -> FloatArray:
    """Return the points of a polyline at some fractional indices."""
    before = np.clip(places.astype(int), 0, max(len(points) - 2, 0))
    start = points[before]
    steps = points[np.minimum(before + 1, len(points) - 1)] - start
    return np.asarray(start + (places - before)[:, None] * steps)


def tool_steps(poses: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the distance and the angle from each of a stack of poses to the next."""
    steps = np.diff(poses[:, :3], axis=0) ** 2
    half_chords = np.sqrt(steps[:, :, :3].sum(axis=(1, 2)) / 8)
    return np.sqrt(steps[:, :, 3].sum(axis=1)), 2 * np.arcsin(np.minimum(half_chords, 1.0))
