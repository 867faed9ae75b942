"""Taking the arm along an accepted goal's plan."""

import math
from collections.abc import Callable
from concurrent.futures import Future

import numpy as np

from twist_tools.control.evidence import Judge
from twist_tools.control.outputs import Output
from twist_tools.control.requests.goals import GoalHandle
from twist_tools.control.settings import DriveSettings
from twist_tools.kinematics import Status
from twist_tools.planning import Limits, Outcome, Plan
from twist_tools.planning.goal import span
from twist_tools.spatial import FloatArray

TRIM_TIME = 3.0  # s for which the arm may come no closer to its goal
PROGRESS = 0.9  # the share of its error that it must get below, to count as closer
RESPONSE_TIME = 0.2  # s, beyond `arm_lag`, that the arm is given to respond before it is trimmed

Planning = Callable[[Limits, FloatArray, GoalHandle], "Future[Plan]"]


class GoalTracker:
    """Takes an output along an accepted goal's plan, trims what is left, and judges the arrival."""

    def __init__(
        self,
        handle: GoalHandle,
        output: Output,
        judge: Judge,
        plan: Planning,
        settings: DriveSettings,
    ) -> None:
        self.handle = handle
        self.is_played = False
        """Whether the whole plan has been commanded."""
        self._output, self._judge, self._plan = output, judge, plan
        self._limits = limits = output.setpoint.limits
        self._max_trim = output.holds_position * settings.max_trim * limits.unit
        self._response_time = settings.arm_lag + RESPONSE_TIME
        self._has_begun = self._is_replanned = False
        self._length = self._travelled = 0.0
        self._position = self._q_goal = output.setpoint.end
        self._waited = self._settling_for = 0.0
        self._within_since = self._closest = math.inf
        self._errors = (math.inf, math.inf)

    def step(self, dt: float) -> Outcome | None:
        """Return the outcome, once there is one."""
        output = self._output
        if not self._has_begun and output.finished and (refusal := self._begin()):
            return refusal
        if self.is_played:
            return self._settle(dt)
        if self._has_begun:
            output.play_path()
            self.is_played = output.finished and not output.setpoint.path_is_left
            self._note_progress()
        return None

    def observe(self, q: FloatArray, now: float) -> Outcome | None:
        """Take believed positions. It has arrived once they have stayed within the tolerances."""
        if not self.is_played:
            return None
        goal = self.handle.goal
        self._errors = goal.errors(q)
        is_met = goal.is_met(*self._errors) and self._output.finished
        self._within_since = min(self._within_since, now) if is_met else math.inf
        if now - self._within_since >= self._output.proof_time - 1e-9 and not self._judge.unrest():
            return Outcome(Status.SUCCESS, "arrived")
        return None

    def _begin(self) -> Outcome | None:
        """Start the plan from rest. It is planned again if the arm has come to rest elsewhere."""
        handle, setpoint = self.handle, self._output.setpoint
        assert handle.planning
        if not handle.planning.done():
            return None
        handle.plan = plan = handle.planning.result()
        if not plan.spline:
            return Outcome(plan.status, plan.message)
        if setpoint.follow(points := plan.spline.points):
            self._has_begun, self._position, self._q_goal = True, points[0], points[-1]
            self._length = np.linalg.norm(np.diff(plan.path, axis=0), axis=1).sum()
        elif self._is_replanned:
            raise AssertionError("the plan passes a limit")
        else:
            self._is_replanned = True
            handle.planning = self._plan(self._limits, setpoint.end, handle)
        return None

    def _note_progress(self) -> None:
        q = self._output.setpoint.state(self._output.knot)[0]
        self._travelled += math.dist(q.tolist(), self._position.tolist())
        self._position = q
        share = min(self._travelled / max(self._length, 1e-12), 0.999)
        self.handle.progress = 1.0 if self.is_played else share
        assert self.handle.plan
        before_last = self.handle.plan.waypoint_distances[:-1]
        passed = before_last.searchsorted(math.inf if self.is_played else self._travelled + 1e-6)
        self.handle.waypoints_passed = int(passed) + self.is_played

    def _settle(self, dt: float) -> Outcome | None:
        """Whenever the arm has come to rest off the goal, add what it lacks to the command."""
        output, goal = self._output, self.handle.goal
        if not output.finished:
            self._waited = 0.0
            return None
        self._waited += dt
        self._settling_for += dt
        miss = max(
            self._errors[0] / goal.position_tolerance, self._errors[1] / goal.orientation_tolerance
        )
        if 1.0 < miss < PROGRESS * self._closest:
            self._closest, self._settling_for = miss, 0.0
        if self._settling_for > TRIM_TIME:
            tolerances = span(goal.position_tolerance, goal.orientation_tolerance)
            return Outcome(
                Status.TRACKING_ERROR,
                f"after {TRIM_TIME:g} s of trimming the tip is {span(*self._errors)} from the "
                f"goal, and does not stay within {tolerances}",
            )
        is_off = self._within_since == math.inf and self._waited > self._response_time
        if is_off and self._max_trim.any() and not self._judge.unrest():
            gap = self._q_goal - self._judge.resting_positions()[: len(self._q_goal)]
            gap -= self._limits.chain.continuous * math.tau * np.round(gap / math.tau)
            trim = np.clip(
                output.setpoint.end + gap - self._q_goal, -self._max_trim, self._max_trim
            )
            output.setpoint.move_to(self._q_goal + trim)
            self._waited = 0.0
        return None
