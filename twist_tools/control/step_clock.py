"""The times at which the driver is called: jumps of the clock, and steps that come too seldom."""

import math

from twist_tools.control.outputs.base import GRACE
from twist_tools.control.settings import DriveSettings
from twist_tools.kinematics import Status
from twist_tools.planning import Outcome

TIME_JUMP = 0.5  # s; a longer way forward between two calls is a jump, as is any way back
LATE_STEPS = 5  # in a row, after which a forward controller cannot be driven


class StepClock:
    """`now` is the last time that it was told."""

    def __init__(self, settings: DriveSettings, needs_every_step: bool) -> None:
        self.now = -math.inf
        self.jumps_pass = not needs_every_step
        """Whether the controller plays on through a jump forward."""
        self._settings, self._period = settings, 1.0 / settings.rate
        self._longest_gap = max(TIME_JUMP, settings.joint_state_timeout)
        self._longest_step = max(GRACE, 2.5 * self._period) if needs_every_step else math.inf
        self._stepped: float | None = None
        self._late_steps, self._last_step = 0, 0.0

    def tell(self, now: float) -> float:
        """Return by how many seconds the clock has jumped, or 0."""
        change, self.now = now - self.now, now
        if change == math.inf or 0.0 <= change <= self._longest_gap:
            return 0.0
        self._stepped = None
        return change

    def step(self, now: float) -> float:
        """Return the seconds since the last step, or 0 if no time has passed."""
        dt = self._period if self._stepped is None else now - self._stepped
        if dt < 1e-6:
            return 0.0
        self._stepped, self._last_step = now, dt
        self._late_steps = self._late_steps + 1 if dt > self._longest_step else 0
        return dt

    def fault(self) -> Outcome | None:
        if self._late_steps < LATE_STEPS:
            return None
        return Outcome(
            Status.STOPPED,
            f"the control steps are {1e3 * self._last_step:.0f} ms apart, too far for "
            f"{self._settings.command_type} commands, which need {self._settings.rate:g} a second: "
            "is the machine overloaded, or does the simulator's clock tick too seldom?",
        )
