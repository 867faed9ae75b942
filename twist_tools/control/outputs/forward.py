"""Forward controllers, which pass each command on as it is. The driver keeps the time."""

from typing import Any

import numpy as np

from twist_tools.control.evidence import Start
from twist_tools.control.outputs.base import GRACE, Message, Output
from twist_tools.control.setpoint import Setpoint
from twist_tools.planning import Limits
from twist_tools.planning.limits import KNOT_INTERVAL
from twist_tools.spatial import FloatArray

MAX_CATCH_UP = 0.003  # rad that a late position may be ahead of where a timely one would be
LIMIT_GAP = 2e-5  # rad or m short of its limit at which a joint under velocity control ends
DOUBT = 0.0015  # rad short of its limit at which it stays while the command moves
DOUBT_FADE = 3.0  # 1/s at which that is given up afterward


class ForwardOutput(Output):
    """The setpoint is made just in time, so its speed can be scaled at every step."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._grace = max(GRACE, 2.5 * self._period)
        self._sent_knot = 0.0

    def fixed_knot(self) -> int:
        return int(self._sent_knot) + 1

    def stream_span(self) -> tuple[int, int] | None:
        """At rest time stands still, so a period shorter than a knot would never ask for one."""
        fixed, is_at_rest = self.fixed_knot(), self._sent_knot >= self.setpoint.rest_knot
        return fixed, max(int(self.knot) + 1, fixed + is_at_rest)

    def play_path(self) -> None:
        self.setpoint.advance(self.tracking.speed_scale, int(self.knot) + 1)

    def commanded(self) -> FloatArray:
        """A command that is held for a period is half a period late on average."""
        late = 0.0 if self.knot >= self.setpoint.rest_knot else 0.5 * self._period / KNOT_INTERVAL
        return self.setpoint.state(self.knot - late)

    def _play(self) -> FloatArray:
        """Return the state at `knot`. Time stands still once there is nothing more to play."""
        self.knot = self._sent_knot = min(self.knot, self.setpoint.rest_knot)
        self.setpoint.forget(int(self.knot))
        return self.setpoint.state(self.knot)


class PositionOutput(ForwardOutput):
    """For a forward position controller, which stands still whenever a command is late."""

    def advance(self, now: float, dt: float) -> None:
        if dt > self._grace:
            self.setpoint.halt(self.knot)
            dt = self._period
        elif dt > 1.01 * self._period:
            speed = self.setpoint.speed(self.knot)
            dt = min(dt, self._period + MAX_CATCH_UP / max(speed, 1e-9))
        self.knot += dt / KNOT_INTERVAL

    def message(self) -> Message:
        return self._for_controller(self._play()[0], positions=True)


class VelocityOutput(ForwardOutput):
    """For a forward velocity controller. Feedback is added, and the sum is limited once more."""

    holds_position = False
    proof_time = 0.3  # under the feedback it may swing through the goal
    stream_smoothing = 1.0  # the sum is smoothed as a whole

    def __init__(self, limits: Limits, *arguments: Any) -> None:
        super().__init__(limits, *arguments)
        # The tool's speed depends on where the arm will be, which is not known exactly.
        cautious = limits.scaled(0.98).within(limits.lower + LIMIT_GAP, limits.upper - LIMIT_GAP)
        self._sum = Setpoint(cautious, self.setpoint.end)
        self._sum.steer_from(0)
        self._ends = cautious.lower.copy(), cautious.upper.copy()
        self._sum_knot = self._doubt = 0.0
        self._velocities = np.zeros(limits.chain.dof)

    @classmethod
    def limits_from(cls, limits: Limits, start: Start) -> Limits:
        """Leave a share of the speeds and accelerations to the feedback."""
        return limits.scaled(0.95, 0.85)

    @property
    def hold(self) -> FloatArray | None:
        return None

    @property
    def finished(self) -> bool:
        return super().finished and (self.feedback or not self._velocities.any())

    def advance(self, now: float, dt: float) -> None:
        self.tracking.note_velocities(self._velocities, min(dt, 2.5 * self._period))
        self.knot += dt / KNOT_INTERVAL
        self._sum_knot += (dt if dt <= self._grace else self._period) / KNOT_INTERVAL

    def message(self) -> Message:
        total, setpoint = self._sum, self.setpoint
        ahead = int(self.knot) - int(self._sum_knot)
        # In motion, where the velocities already sent will take a joint is known only roughly.
        fade = 1.0 - DOUBT_FADE * self._period
        self._doubt = DOUBT if self.knot < setpoint.rest_knot else fade * self._doubt
        doubt = self._doubt * total.limits.unit
        total.limits.lower[:], total.limits.upper[:] = self._ends[0] + doubt, self._ends[1] - doubt
        while total.last <= self._sum_knot:
            if not self.feedback:
                total.steer(None)
                continue
            before, here, after = (setpoint.point(total.last + ahead + k) for k in (-1, 0, 1))
            total.shift(0.5 * (before + here) - self.tracking.errors - total.q)
            total.steer((after - here) / KNOT_INTERVAL + self.tracking.feedback(KNOT_INTERVAL))
        self._play()
        total.forget(int(self._sum_knot))
        self._velocities = total.state(self._sum_knot)[1]
        self._velocities[abs(self._velocities) < 1e-11] = 0.0
        return self._for_controller(self._velocities)

    def last_word(self) -> Message | None:
        return np.zeros(len(self._hold))
