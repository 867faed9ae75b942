"""One goal, from its rehearsal to its outcome: along the path, then settling on the goal."""

import math

import numpy as np

from twist_tools.control.command import Command
from twist_tools.control.goal import Goal, Outcome, span
from twist_tools.control.path import PathFollower
from twist_tools.control.rehearsal import Plan
from twist_tools.kinematics import Status
from twist_tools.spatial import FloatArray

TRIM_GAIN = 3.0  # 1/s
TRIM_TIME = 3.0  # s
STUCK_TIME = 3.0  # s; so that every goal ends, whatever holds it back

# The trim begins once the arm has closed less than this share of its gap in this many seconds.
CATCH_UP_SHARE, CATCH_UP_TIME = 0.03, 0.2


class Motion:
    """What `Driver.move_to` returns. It is over once `outcome` is set.

    `plan` is the rehearsal, if it came to one. `q`, `position_error` and `orientation_error` are
    as measured at the end, or None and NaN without joint states.
    """

    def __init__(self, goal: Goal) -> None:
        self.goal = goal
        self.plan: Plan | None = None
        self.outcome: Outcome | None = None
        self.q: FloatArray | None = None
        self.position_error = self.orientation_error = math.nan
        self.progress = 0.0


class Pursuit:
    """Drives a command for an accepted motion, and judges the arrival on the joint states.

    It has arrived once they have met both tolerances for `hold` seconds.
    """

    def __init__(
        self, command: Command, motion: Motion, plan: Plan, max_trim: float, hold: float
    ) -> None:
        self.motion = motion
        self.path = PathFollower(command, plan.points)
        self._command = command
        self._q_goal = plan.points[-1]
        self._max_trim = max_trim * command.unit
        self._trim = np.zeros_like(self._q_goal)
        self._gap = np.zeros_like(self._q_goal)  # from the measured positions to the goal's
        self._closest = (math.inf, 0.0)  # the gap's length and the time, when it last shrank
        self._stuck_for = 0.0
        self._hold = hold
        self._trimming_since = self._within_since = math.inf

    @property
    def settling(self) -> bool:
        return self.motion.progress == 1.0

    def step(self, dt: float, pace: float) -> None:
        if not self.settling:
            self.path.step(dt, pace)
            progress = max(self.motion.progress, self.path.progress)
            self._stuck_for = self._stuck_for + dt if progress == self.motion.progress else 0.0
            self.motion.progress = progress
            return
        if self._trimming_since < math.inf:
            trim = self._trim + TRIM_GAIN * dt * self._gap
            self._trim = np.minimum(np.maximum(trim, -self._max_trim), self._max_trim)
        self._command.approach(self._q_goal + self._trim, dt)

    def judge(self, q: FloatArray, now: float) -> Outcome | None:
        """Take the measured positions. Return the outcome once there is one."""
        if self._stuck_for > STUCK_TIME:
            return Outcome(Status.TRACKING_ERROR, "the command makes no headway along its path")
        if not self.settling:
            return None
        goal = self.motion.goal
        errors = goal.errors(self._command.chain.pose(q))
        self._within_since = min(self._within_since, now) if goal.is_met(*errors) else math.inf
        if now - self._within_since >= self._hold:
            return Outcome(Status.SUCCESS, "arrived")
        self._gap = self._q_goal - q
        gap = math.hypot(*(self._gap / self._command.unit))
        if gap < (1.0 - CATCH_UP_SHARE) * self._closest[0]:
            self._closest = (gap, now)
        elif now - self._closest[1] > CATCH_UP_TIME:
            self._trimming_since = min(self._trimming_since, now)
        if now - self._trimming_since < TRIM_TIME:
            return None
        tolerances = span(goal.position_tolerance, goal.orientation_tolerance)
        return Outcome(
            Status.TRACKING_ERROR,
            f"after {TRIM_TIME:g} s of trimming the tip is {span(*errors)} from the goal, "
            f"and does not stay within {tolerances}",
        )
