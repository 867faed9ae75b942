"""Trajectory controllers, which keep the time themselves.

A motion from rest is handed over whole and without a stamp, so that no delay or clock matters.
A change to a motion under way is a trajectory that repeats the one in force up to a knot that the
controller has yet to reach. It is timed to arrive just where the reference then is. Under a speed
scaling s, one that is late by Δt is ahead by (1 − s) Δt if it has a stamp, as the controller counts
its age unscaled, and behind by s Δt if it has none. The lesser is taken.
The stop for a clock that has started over has none, as the controller may be in either epoch.

The controller's state shows which trajectory is in force. A stream sends its next window only once
the last is. If a change is overdue, the setpoint is put back to what is in force, and sent again.
"""

import math
from collections import deque
from statistics import median
from typing import Any

from twist_tools.control.evidence import ControllerState, Judge, Start
from twist_tools.control.joint_order import JointOrder
from twist_tools.control.outputs.base import GRACE, Message, Output
from twist_tools.control.outputs.handover import Handover
from twist_tools.kinematics import Status
from twist_tools.planning import Limits, Outcome, Trajectory
from twist_tools.planning.limits import KNOT_INTERVAL
from twist_tools.planning.timing import MAX_DURATION
from twist_tools.spatial import FloatArray

HISTORY = 0.1  # s of a stamped trajectory that lie in the past, for a clock that is behind
TAKE_TIMEOUT = 2.0  # s within which the controller must take a trajectory
SCALING_TIME = 0.02  # s over which the controller's speed scaling is averaged
WINDOW_TRAVEL = 0.004  # rad between a stream's windows: the most that a late one is off by
MAX_LOOKAHEAD = 0.5  # s
BEHIND_TIME = 0.05  # s for which the arm must be `max_lead` behind for a goal to wait
WRITE_AHEAD = 0.002  # s by which a controller writes ahead of its reference, at most a cycle
SHORT = 100  # points up to which a trajectory's delay is typical

TAKEN_OVER = Outcome(
    Status.PREEMPTED,
    "the controller has left the trajectory: it restarted or gave up, or another client took it",
)
NOT_TAKEN = Outcome(
    Status.NO_CONTROLLER, f"the controller has not taken the trajectory in {TAKE_TIMEOUT:g} s"
)


class TrajectoryOutput(Output):
    """Without a controller's state, each trajectory counts as in force at once, at full speed."""

    needs_every_step = False

    def __init__(
        self, limits: Limits, start: Start, order: JointOrder, judge: Judge, *arguments: Any
    ) -> None:
        super().__init__(limits, start, order, judge, *arguments)
        self.scaling = 1.0
        """The controller's speed scaling, as its reference shows it."""
        self._feed = judge.controller
        self._in_force = Handover(
            self._trajectory(0, 0, None), self.setpoint.copy(), 0, *[-math.inf] * 3
        )
        self._recent = deque([self._in_force], 64)
        self._version = self.setpoint.version
        self._fix: ControllerState | None = None  # the last state that `_in_force` explains
        self._fix_knot, self._fixes = 0.0, 2  # its knot, and how many states have shown it
        self._passed = self._waited = 0.0  # trajectory time and clock time, both fading
        self._now, self._clock, self._sent_at = -math.inf, 0.0, 0.0
        self._has_started_over = False
        self._waiting_since = math.inf
        self._intervals = deque([self._period], 5)  # between a stream's windows
        self._margin = GRACE  # s from the next message's arrival to where it changes anything
        self._is_braking = False
        self._scale, self._rested = 1.0, 0.0

    @property
    def finished(self) -> bool:
        is_sent = self._version == self.setpoint.version and self._in_force is self._recent[-1]
        return is_sent and super().finished

    @property
    def is_held_back(self) -> bool:
        return self.scaling < 1.0 or super().is_held_back

    def observe_controller(self, state: ControllerState) -> None:
        if self.fault:
            return
        fix = self._fix
        if fix and state.time < fix.time:  # its clock has been set back
            for handover in (*self._recent, self._in_force):
                handover.after = -math.inf
        dt = max(0.0, state.time - fix.time) if fix else 0.0
        here, most = self._fix_knot, dt / KNOT_INTERVAL
        for handover in (*reversed(self._recent), self._in_force):
            if (
                knot := handover.locate(state, (here, here + self.scaling * most, here + most))
            ) is not None:
                break
        else:
            self.fault = TAKEN_OVER
            return
        if handover is not self._in_force:
            self._in_force, self._fixes = handover, 0
            trajectory = handover.trajectory
            if handover.sent > -math.inf and not (
                trajectory.is_from_rest and len(trajectory.times) > SHORT
            ):
                began = None if trajectory.start is not None else state.start
                self._feed.note_delay((began or state.time) - handover.sent)
        elif dt and knot < handover.setpoint.rest_knot - 1e-6:
            self._note_scaling((knot - self._fix_knot) * KNOT_INTERVAL, dt)
        self._fix, self._fix_knot = state, knot
        self._fixes += 1
        latest = self._recent[-1]
        if handover is latest:
            self._waiting_since = math.inf
            return
        self._waiting_since = min(self._waiting_since, self._now)
        stands = latest.trajectory.is_from_rest and knot >= handover.setpoint.rest_knot - 1e-6
        if state.time > latest.due and not stands:
            latest.due = math.inf
            self.setpoint.restore(handover.setpoint)

    def advance(self, now: float, dt: float) -> None:
        self._has_started_over |= now < self._now
        self._now, self._clock = now, self._feed.clock(now)
        if self._fix:
            self.knot, dt = self._fix_knot, max(0.0, self._clock - self._fix.time)
        elif self._is_blind_and_behind() and self._in_force.trajectory.is_from_rest:
            dt = 0.0  # it may have come late, or be played slowly: only the arm can tell
        self.knot += self.scaling * dt / KNOT_INTERVAL
        self.knot = min(self.knot + 1e-6, self._in_force.setpoint.rest_knot)
        if now - self._waiting_since > TAKE_TIMEOUT:
            self.fault = self.fault or NOT_TAKEN

    def fixed_knot(self) -> int:
        return self._knot_after(max(GRACE, 2.0 * self._feed.delay))

    def stream_span(self) -> tuple[int, int] | None:
        if self._in_force is not self._recent[-1] or (self._fix and self._fixes < 2):
            return None  # two states in a row show the speed scaling
        if self._is_braking and self._version != self.setpoint.version:
            return None  # the stop of what it takes over from must be in force first
        speed = abs(self.setpoint.v / self.setpoint.limits.unit).max()
        interval = min(self._period, WINDOW_TRAVEL / max(speed, 1e-9)) / max(self.scaling, 1e-3)
        waited = self._now - self._sent_at
        # Sent just after a state has come, each window has the same delay.
        in_phase = not self._fix or self._now - self._feed.received < 1e-3 or waited > 2 * interval
        if not self._is_at_rest() and (waited < 0.75 * interval or not in_phase):
            return None
        self._is_braking = False
        if not self._is_at_rest():
            self._intervals.append(self.scaling * waited)
        self._margin = max(2 * KNOT_INTERVAL, self._feed.delay if self._fix else 0.0)
        lookahead = max(GRACE, 1.5 * median(self._intervals) + self._margin)
        if self._is_at_rest():  # the first window starts on arrival, and must last until the next
            lookahead += 2.0 * (self._feed.delay + self._feed.cycle)
        start = self._knot_after(self._margin)
        end = self._knot_after(0.0) + math.ceil(min(lookahead, MAX_LOOKAHEAD) / KNOT_INTERVAL)
        self._margin += max(0, self.setpoint.steered - start) * KNOT_INTERVAL
        return start, end

    def play_path(self) -> None:
        """Hand over the whole path. If the arm falls behind: wait, and go on at half the speed."""
        setpoint, tracking = self.setpoint, self.tracking
        self._is_braking = False
        if not self.finished:
            self._rested = self._now
            if self._fix and tracking.behind_for > BEHIND_TIME and not setpoint.path_is_left:
                left = (setpoint.last - self.knot) * KNOT_INTERVAL
                self._scale = 0.5 if 2 * left < MAX_DURATION else 1.0
                self._margin = GRACE
                setpoint.brake(self.fixed_knot())
        elif setpoint.path_is_left:
            near = 0.8 if self._now - self._rested > 0.5 or self._scale == 1.0 else 0.33
            if tracking.worst < near * self._settings.max_lead:
                setpoint.advance(self._scale, math.inf)
                self._scale = 1.0

    def note_stop(self) -> None:
        super().note_stop()
        self._is_braking, self._margin = True, GRACE

    def retreat(self, q: FloatArray) -> None:
        """An unknown reference cannot be led back, so the arm's own place replaces it."""
        if self._feed.state:
            super().retreat(q)
        elif (q == self.tracking.measured).all():  # or else the arm has gone on, and is not pushed
            self.setpoint.stand_at(q, int(self.knot))
            self._in_force.setpoint.restore(self.setpoint)

    @property
    def can_retreat(self) -> bool:
        return self.finished or not self._feed.state

    def note_accepted(self) -> None:
        if not self._feed.state and self._in_force.trajectory.is_from_rest:
            self.knot = self._in_force.zero_knot

    def last_word(self) -> Message | None:
        return self.message()

    def message(self) -> Message | None:
        setpoint = self.setpoint
        is_changed = self._version != setpoint.version
        if self.fault or not (is_changed or self._in_force is self._recent[-1]):
            return None
        if self._is_braking and self.scaling == 0.0 and not self._is_at_rest():
            # A paused controller would brake only when it is resumed.
            setpoint.restore(self._in_force.setpoint)
            setpoint.halt(self.knot + min(self._feed.cycle, WRITE_AHEAD) / KNOT_INTERVAL)
            setpoint.leave_path()
            return self._hand_over(setpoint.rest_knot, setpoint.rest_knot, None)
        if not is_changed:
            return None
        if self._is_braking and self._recent[-1].due == math.inf:
            self.brake()
        if self._is_at_rest():
            return self._hand_over(int(self.knot), int(self.knot), None)
        delay = self._feed.delay
        arrival = self.knot + self.scaling * delay / KNOT_INTERVAL
        first = int(arrival - (delay + (GRACE if self._fix else HISTORY)) / KNOT_INTERVAL)
        setpoint.forget(int(self.knot - 2 * MAX_LOOKAHEAD / KNOT_INTERVAL))
        if self.scaling < 0.5 or self._has_started_over:
            return self._hand_over(min(first, int(arrival) - 1), arrival, None)
        return self._hand_over(
            first, first, self._clock + delay - (arrival - first) * KNOT_INTERVAL
        )

    def _hand_over(self, first: int, zero: float, start: float | None) -> Trajectory:
        """Send the setpoint from the knot `first` on, with the time 0 at the knot `zero`."""
        trajectory = self._trajectory(first, zero, start)
        due = self._clock + self._feed.delay + self._margin / max(self.scaling, 0.1)
        before = self._feed.state.time if self._feed.state else self._clock
        handover = Handover(trajectory, self.setpoint.copy(), zero, before, self._clock, due)
        self._recent.append(handover)
        self._version, self._sent_at = self.setpoint.version, self._now
        if self._feed.state:
            self._waiting_since = min(self._waiting_since, self._now)
        else:
            self._in_force = handover
        return trajectory

    def _trajectory(self, first: int, zero: float, start: float | None) -> Trajectory:
        chain = self.setpoint.trajectory(first)
        return Trajectory(
            chain.times - chain.times[0] - (zero - first) * KNOT_INTERVAL,
            self._for_controller(chain.positions, positions=True),
            self._for_controller(chain.velocities),
            self._for_controller(chain.accelerations),
            start,
        )

    def _is_blind_and_behind(self) -> bool:
        return not self._feed.state and self.tracking.worst > self._settings.max_lead

    def _is_at_rest(self) -> bool:
        return self.knot >= self._in_force.setpoint.rest_knot

    def _knot_after(self, margin: float) -> int:
        """Return the knot that is `margin` s after the next message's arrival."""
        if self._is_at_rest():
            return int(self.knot)
        return math.ceil(self.knot + (self.scaling * self._feed.delay + margin) / KNOT_INTERVAL)

    def _note_scaling(self, passed: float, dt: float) -> None:
        kept = math.exp(-dt / SCALING_TIME) if passed > 1e-9 else 0.0
        self._passed, self._waited = kept * self._passed + passed, kept * self._waited + dt
        scaling = max(0.0, self._passed / self._waited)
        self.scaling = 1.0 if scaling > 0.9 else scaling if scaling > 1e-6 else 0.0
