"""A goal's handle, and the queue in which it waits for its plan."""

import math
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future

from twist_tools.kinematics import Chain, Status
from twist_tools.planning import Goal, Outcome, Plan
from twist_tools.spatial import FloatArray

MAX_QUEUED = 50


class GoalHandle:
    """What `Driver.move_to` and `move_through` return. It is over once `outcome` is set.

    `plan` is set once it has been planned. `q`, `position_error` and `orientation_error` are as
    measured at the end, or None and NaN without joint states. `progress` is the share of the
    plan's length that has been commanded, and `waypoints_passed` how many lie within that.
    """

    def __init__(self, goal: Goal, requested: float) -> None:
        self.goal, self.requested = goal, requested
        self.planning: Future[Plan] | None = None
        self.plan: Plan | None = None
        self.outcome: Outcome | None = None
        self.q: FloatArray | None = None
        self.position_error = self.orientation_error = math.nan
        self.progress, self.waypoints_passed = 0.0, 0
        self.is_plan_only = False

    def take_plan(self) -> Outcome:
        """Set `plan` from its finished planning, and return how that ended."""
        assert self.planning
        if error := self.planning.exception():
            return Outcome(Status.STOPPED, f"internal error: {error!r}")
        self.plan = plan = self.planning.result()
        return Outcome(plan.status, plan.message)

    def end_with_plan(self) -> None:
        """Make its finished planning its outcome, unless it was cancelled."""
        self.outcome = self.outcome or self.take_plan()

    def conclude(self, outcome: Outcome, positions: FloatArray | None) -> None:
        """End it, with the measured positions, of which the chain's come first."""
        if positions is not None:
            self.q = positions[: self.goal.chain.dof]
            self.position_error, self.orientation_error = self.goal.errors(self.q)
        self.outcome = outcome


class GoalQueue:
    """Goals in the order of their coming. Each leaves by `pop`, or is passed to `refused`."""

    def __init__(self, refused: Callable[[GoalHandle, Outcome], None]) -> None:
        self.waiting: deque[GoalHandle] = deque()
        self._refused = refused

    def add(self, handle: GoalHandle) -> None:
        self.waiting.append(handle)
        if len(self.waiting) > MAX_QUEUED:  # the first is being planned
            self.refuse(self.waiting[1], Outcome(Status.PREEMPTED, "newer goals crowded it out"))

    def first(self) -> GoalHandle | None:
        """Return the first goal, unless it is being planned. Failed plans are refused."""
        while self.waiting and (planning := self.waiting[0].planning):
            if not planning.done():
                return None
            if (outcome := self.waiting[0].take_plan()).success:
                break
            self.refuse(self.waiting[0], outcome)
        return self.waiting[0] if self.waiting else None

    def pop(self) -> GoalHandle:
        return self.waiting.popleft()

    def refuse(self, handle: GoalHandle, refusal: Outcome) -> None:
        self.waiting.remove(handle)
        self._refused(handle, refusal)

    def refuse_all(self, refusal: Outcome) -> None:
        while self.waiting:
            self.refuse(self.waiting[0], refusal)

    def plan_anew(self, chain: Chain) -> None:
        for handle in self.waiting:
            handle.plan = handle.planning = None
            handle.goal.chain = chain
