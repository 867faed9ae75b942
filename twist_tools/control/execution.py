"""One spell of commanding the arm: from where it stands, through goals and streams, to rest."""

from twist_tools.control.evidence import Judge
from twist_tools.control.evidence.judge import VIBRATION
from twist_tools.control.outputs import Message, Output
from twist_tools.control.requests.tracker import GoalTracker
from twist_tools.control.servo import Servo
from twist_tools.planning import Outcome

FINAL_HOLD = 0.05  # s for which a forward controller's last command is repeated, in case of loss
REASON_TIME = 0.15  # s that a controller which has left the trajectory is given to say why
STRICT_TIME = 1.5  # s for which an arm must stand wholly still to count as stopped
REST_TIMEOUT = 3.0  # s after the command's end at which the driver lets go of an arm that moves on


class Execution:
    """Steps an output under a goal's `tracker`, under a `servo`, or under neither, to rest."""

    def __init__(self, output: Output, judge: Judge, arm_lag: float, now: float) -> None:
        self.output, self.tracking = output, output.tracking
        self.tracker: GoalTracker | None = None
        self.servo: Servo | None = None
        self.stepped = now
        self._judge, self._arm_lag = judge, arm_lag
        self._may_retreat = True
        self._quiet_for = 0.0  # since the output finished, or the controller left it
        output.advance(now, 0.0)

    def take_over(self, tracker: GoalTracker | None = None, servo: Servo | None = None) -> None:
        self.tracker, self.servo = tracker, servo
        self.output.feedback, self._quiet_for = True, 0.0
        self._may_retreat = True

    def step(self, now: float, dt: float) -> Outcome | None:
        """Bring the setpoint up to `now`. Return a goal's outcome, if it has come to one."""
        output, outcome = self.output, None
        output.advance(now, dt)
        self.stepped = now
        if self.tracker:
            outcome = self.tracker.step(dt)
        elif self.servo and (knots := output.stream_span()):
            if knots[1] > output.setpoint.steerable_from(knots[0]):
                self.servo.steer(*knots, output.knot, now, self.tracking.speed_scale)
        elif not self.servo:
            output.feedback &= not output.finished
            if self._is_pushing(now) and output.can_retreat and not self._judge.unrest():
                output.retreat(self.tracking.stuck_positions())
                self._may_retreat = False
        self._quiet_for = self._quiet_for + dt if output.finished or output.fault else 0.0
        return outcome

    def message(self, dt: float) -> Message | None:
        message = self.output.last_word() if self.output.fault else self.output.message()
        self.tracking.step(self.output.commanded(), dt)
        return message

    def slow_down(self) -> None:
        """End a stream as a twist of zero would, which keeps the tool's direction."""
        assert self.servo
        self.servo.slow_down(self.output.fixed_knot())
        self.output.note_stop()
        self.servo = None

    def brake(self) -> None:
        self.tracker = self.servo = None
        self.output.brake()

    def distrust(self) -> None:
        """Let the joint states correct the commands no more."""
        self.output.feedback = False

    def is_over(self, now: float) -> bool:
        """Tell whether the command has ended, and the arm has come to rest as far as is known."""
        wait = REASON_TIME if self.output.fault else max(FINAL_HOLD, self._arm_lag)
        if self._quiet_for < wait - 1e-9 or not (self.output.finished or self.output.fault):
            return False
        if self._is_pushing(now) and self._quiet_for <= REST_TIMEOUT:
            return False
        if self._judge.state_fault(now) or (self.output.fault and self._judge.other_client(now)):
            return True
        vibration = 0.0 if self._quiet_for < STRICT_TIME else VIBRATION
        still = self.output.fault or not self.output.feedback
        return bool(still) and (self._quiet_for > REST_TIMEOUT or not self._judge.unrest(vibration))

    def _is_pushing(self, now: float) -> bool:
        """Tell whether the command is far from the arm, which would leap to it if it were freed."""
        output = self.output
        can_act = self._may_retreat and output.holds_position and not output.fault
        return can_act and self.tracking.is_behind and not self._judge.state_fault(now)
