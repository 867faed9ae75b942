"""One branch along a path of poses, and the use of spare freedom to stay on it.

Where continuation fails, a random motion in the null space is added ahead of that place, and kept
if the arm then gets farther: a greedy form of Oriolo, Ottavi and Vendittelli, "Probabilistic motion
planning for redundant robots along given end-effector paths", 2002. Each such motion starts and
ends at zero speed, so the joint path stays smooth.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from twist_tools.errors import InvalidInputError
from twist_tools.kinematics.chain import Chain
from twist_tools.kinematics.path._tracker import NEAR_LIMIT, Tracker
from twist_tools.kinematics.status import Status
from twist_tools.spatial import FloatArray

if TYPE_CHECKING:
    from twist_tools.kinematics.solver import IKSolver

PATIENCE = 60  # null-space motions in a row that gain nothing, which end an attempt
MAX_WORK = 200  # poses that an attempt may solve again, for each that it has reached
SPANS = (0.2, 3.0)  # rad of the path over which a null-space motion is spread
SIZES = (0.1, 1.5)  # rad, its standard deviation in each joint


@dataclass(frozen=True, eq=False)
class IKPath:
    """Joint positions for each pose of a path or, if `success` is false, up to where it fails.

    `len(q)` is then the index of the pose that is not reached.
    """

    status: Status
    message: str
    q: FloatArray

    @property
    def success(self) -> bool:
        return self.status == Status.SUCCESS

    def __bool__(self) -> bool:
        return self.success


class Schedule(NamedTuple):
    """The time from each pose to the next, and what each joint may use to keep those times."""

    times: FloatArray
    speed: FloatArray
    acceleration: FloatArray


class Follower:
    """Follows some poses from given starts.

    Spare freedom is used to pass the strictest of the validity tests in `hooks` that it can, and
    to keep a `schedule`.
    """

    def __init__(
        self,
        solver: "IKSolver",
        goals: ArrayLike,
        hooks: Sequence[Any],
        schedule: Schedule | None = None,
        check_cancelled: Callable[[], None] = lambda: None,
    ) -> None:
        self._solver, self._hooks, self._check_cancelled = solver, hooks, check_cancelled
        self._schedules = [schedule, None] if schedule else [None]
        self._tracker = Tracker(solver._setup, goals, solver.chain.reach.size)
        self.goals = np.asarray(goals, float).reshape(-1, 4, 4)
        if not len(self.goals):
            raise InvalidInputError("goals is empty; expected at least one pose")
        self.is_hopeless = False
        """Whether the pose at which it last failed has no solution on any branch."""

    def follow(self, q_start: FloatArray, with_room: bool = True) -> IKPath:
        """Start at a solution of the first pose. The message of a failure names only its cause.

        Unless `with_room`, it asks only for some way past the last of the hooks.
        """
        tracker, count = self._tracker, len(self.goals)
        tracker.q[0] = q_start
        is_redundant = self._solver.is_redundant
        careful = product(self._schedules, self._hooks, [True] * (is_redundant and with_room))
        for schedule, hook, is_careful in [*careful, (None, self._hooks[-1], False)]:
            tracker.drift[:] = 0.0
            tracker.set_schedule(schedule)
            reached = tracker.track(1, hook, is_careful)
            if reached < count:
                alone = self._solver.solve(self.goals[reached], tracker.q[reached - 1])
                self.is_hopeless = not alone.success
                if self.is_hopeless:
                    return IKPath(alone.status, self._solver.explain(alone), self._upto(reached))
                if is_redundant:
                    reached = self._detour(reached, hook, is_careful)
            if reached == count:
                return IKPath(Status.SUCCESS, "solved", self._upto(count))
        tracker.track(reached, hook, False)
        return IKPath(*self._why_stuck(tracker.stuck), self._upto(reached))

    def _upto(self, count: int) -> FloatArray:
        return np.array(self._tracker.q[:count])

    def _detour(self, reached: int, hook: Any, is_careful: bool) -> int:
        """Add null-space motions for as long as they help, and return how far the arm then gets."""
        tracker, chain = self._tracker, self._solver.chain
        along = np.append(0.0, self._extents().cumsum())
        random = np.random.default_rng(0)
        unit = np.where(chain.prismatic, 0.5 * chain.reach.size, 1.0)
        fruitless = work = 0
        while reached < len(along) and fruitless < PATIENCE and work < MAX_WORK * (reached + 500):
            self._check_cancelled()
            span, size = (low * (high / low) ** random.random() for low, high in (SPANS, SIZES))
            motion = unit * random.normal(0, size, chain.dof)
            farther, solved = tracker.try_motion(motion, along, span, reached, hook, is_careful)
            work += solved
            reached, fruitless = (farther, 0) if farther > reached else (reached, fruitless + 1)
        return reached

    def _extents(self) -> FloatArray:
        """Return about how many radians lie between each pose and the next."""
        steps = np.diff(self.goals[:, :3], axis=0)
        held = np.array(self._solver.orientation.held)
        axes = ~held if held.sum() == 2 else held  # those whose direction counts
        turns = np.linalg.norm(steps[:, :, :3] * axes, axis=1).max(axis=1)
        shifts = np.linalg.norm(steps[:, :, 3], axis=1) / (0.5 * self._solver.chain.reach.size)
        return np.asarray(turns + shifts + 1e-9)

    def _why_stuck(self, q: FloatArray) -> tuple[Status, str]:
        chain, scene = self._solver.chain, self._solver.scene
        if (at_limit := np.minimum(q - chain.lower, chain.upper - q) <= 0.0).any():
            i = at_limit.argmax()
            limit = f"joint {chain.joint_names[i]!r} meets its limit of {q[i]:.3f}"
            return Status.JOINT_LIMIT, limit
        if scene and self._hooks[-1] and (names := scene.snapshot(chain).touching(q)):
            return Status.COLLISION, f"{names[0]!r} touches {names[1]!r}"
        return Status.SINGULAR, "the arm meets a singularity, where it would have to flip"


def other_turns(chain: Chain, q_start: FloatArray, q_stuck: FloatArray) -> Iterator[FloatArray]:
    """Yield a start with a joint wound back by a turn, if its path ends at that joint's limit."""
    for i in range(chain.dof):
        for limit, turn in (chain.lower[i], math.tau), (chain.upper[i], -math.tau):
            is_stuck = abs(q_stuck[i] - limit) < 10 * NEAR_LIMIT and chain.route.is_periodic(i)
            if is_stuck and chain.lower[i] <= q_start[i] + turn <= chain.upper[i]:
                yield q_start + turn * np.eye(chain.dof)[i]


def solve_path(solver: "IKSolver", goals: ArrayLike, seed: ArrayLike | None) -> IKPath:
    chain = solver.chain
    follower = Follower(solver, goals, [solver.scene and solver.scene.snapshot(chain)])
    start = solver.solve(follower.goals[0], seed)
    if not start:
        return IKPath(start.status, f"pose 0: {solver.explain(start)}", np.empty((0, chain.dof)))
    best = follower.follow(start.q)
    if not (best or follower.is_hopeless):
        others = solver.solve_all(follower.goals[0], seed).q
        starts = [(q, True) for q in others if abs(q - start.q).max() > 1e-3]
        starts[:0] = [(q, False) for q in other_turns(chain, start.q, best.q[-1])]
        while starts and not (best or follower.is_hopeless):
            q, may_turn = starts.pop(0)
            path = follower.follow(q)
            best = max(best, path, key=lambda result: len(result.q))
            if may_turn:
                starts[:0] = [(turned, False) for turned in other_turns(chain, q, path.q[-1])]
    return best if best else IKPath(best.status, f"pose {len(best.q)}: {best.message}", best.q)
