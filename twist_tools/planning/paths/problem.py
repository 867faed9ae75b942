"""What the parts of path planning share: the request, the legs that they make, and a refusal."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twist_tools.collision import Contact, Snapshot
from twist_tools.kinematics import Chain, IKSolver, Status
from twist_tools.planning.goal import Goal
from twist_tools.planning.limits import Limits
from twist_tools.planning.paths._space import FreeSpace
from twist_tools.planning.paths.line import Line
from twist_tools.planning.waypoint import Waypoint
from twist_tools.spatial import FloatArray

CLEARANCE = 0.004  # m that a path keeps from obstacles, beyond the padding, where there is room
DENSE_STEP = 0.004  # rad between the points of a leg, about
FREE_STEP = 0.008  # the same for free motion, where it is straight or bends gently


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


class ArmWithTool:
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

    def solver(self, waypoint: Waypoint, metres: float, radians: float) -> IKSolver:
        return _solver(self.chain, metres, radians, *waypoint.kind[1:], None, self.snapshot)


def _solver(
    chain: Chain,
    metres: float,
    radians: float,
    position_only: bool,
    free_axis: str | None,
    max_iterations: int | None,
    scene: Snapshot | None = None,
) -> IKSolver:
    free: Any = {"position_only": position_only, "free_axis": free_axis}
    return IKSolver(chain, metres, radians, max_iterations=max_iterations, scene=scene, **free)


_shared_solver = lru_cache(maxsize=8)(_solver)  # making one takes as long as twenty solves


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
        self.bare = ArmWithTool(limits, snapshot)
        self._arms = {b"": self.bare}
        self.speed_scales, self.linear_speeds, self.angular_speeds = np.array(
            [
                (
                    scale := goal.speed_scale * w.speed_scale,
                    scale * min(w.max_linear_speed or np.inf, limits.linear_speed),
                    scale * min(w.max_angular_speed or np.inf, limits.angular_speed),
                )
                for w in goal.waypoints
            ],
            float,
        ).T

    def owners(self, marks: FloatArray) -> NDArray[np.int_]:
        """Return the waypoint that each step between some marks leads to."""
        owners = np.ceil(0.5 * (marks[1:] + marks[:-1])).astype(int)
        return np.asarray(np.clip(owners, 0, len(self.waypoints) - 1))

    def arm(self, index: int) -> ArmWithTool:
        """Return the arm with a waypoint's tool."""
        waypoint = self.waypoints[index]
        if (key := waypoint.kind[0]) not in self._arms:
            self._arms[key] = ArmWithTool(self.limits.with_tool(waypoint.tool), self.bare.snapshot)
        return self._arms[key]

    def goal_solver(self, index: int) -> IKSolver:
        return self.arm(index).solver(self.waypoints[index], *self._tolerances())

    def unchecked_solver(self, index: int, max_iterations: int | None = None) -> IKSolver:
        """Return `goal_solver` without its scene."""
        chain, (_, *free) = self.arm(index).chain, self.waypoints[index].kind
        return _shared_solver(chain, *self._tolerances(), *free, max_iterations)

    def _tolerances(self) -> tuple[float, float]:
        """Return IK's, which leave most of the goal's to the real arm."""
        share = 0.1 if self.limits.chain.dof >= 6 else 0.5  # with fewer, few goals are met exactly
        return share * self.goal.position_tolerance, share * self.goal.orientation_tolerance

    def check_cancelled(self) -> None:
        if self._is_cancelled():
            raise CancelledError


class CancelledError(Exception):
    """The plan is no longer wanted."""


def tool_steps(poses: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the distance and the angle from each of a stack of poses to the next."""
    steps = np.diff(poses[:, :3], axis=0) ** 2
    half_chords = np.sqrt(steps[:, :, :3].sum(axis=(1, 2)) / 8)
    return np.sqrt(steps[:, :, 3].sum(axis=1)), 2 * np.arcsin(np.minimum(half_chords, 1.0))
