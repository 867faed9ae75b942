"""One spell of commanding the arm: from where it stands, through any laws, to a final hold."""

from typing import Protocol

from twist_tools.control.command import Command
from twist_tools.control.monitor import Monitor
from twist_tools.control.outputs import Message, Output
from twist_tools.control.settings import DriveSettings
from twist_tools.spatial import FloatArray

FINAL_HOLD = 0.05  # s for which the last command is repeated, in case a message is lost


class Law(Protocol):
    """What steers a command."""

    def step(self, dt: float, pace: float) -> None:
        """Advance the command at a share of the wanted speed. A pace of 0 brings it to rest."""


class StraightStop:
    """The quickest stop. It needs no model and no path, so it serves when all else has failed."""

    def __init__(self, command: Command) -> None:
        self._command = command

    def step(self, dt: float, pace: float) -> None:
        self._command.brake(dt)

    def rest_position(self) -> FloatArray:
        """Return where it ends."""
        return self._command.q + 0.5 * self._command.braking_time * self._command.v


class Movement:
    """Steps a command in time with a clock, and makes its messages.

    At each step the first of these that there is steers: `braking`, until the command is at rest;
    `law`; a retreat to where the arm is; the final hold.
    """

    def __init__(
        self, command: Command, output: Output, settings: DriveSettings, now: float
    ) -> None:
        self.command, self.output = command, output
        self.monitor = Monitor(command, settings.arm_lag + output.lookahead, settings.max_lead)
        self.braking: Law | None = None
        self.law: Law | None = None
        self.trusts_states = True
        self.retreats = False
        """Whether the command is to go back to the arm, so that it does not go on pushing."""
        self._retreat_to: FloatArray | None = None
        self._held_for = 0.0
        self._period, self._longest_step = 1.0 / settings.rate, command.longest_step
        self.set_clock(now)

    @property
    def is_over(self) -> bool:
        return self.law is None and self._held_for >= FINAL_HOLD

    def set_clock(self, now: float) -> None:
        """Go on as if the last step had been at `now`."""
        self._time = now + self.output.lookahead
        self.output.start(self._time)

    def observe(self, q: FloatArray, now: float) -> None:
        self.monitor.observe(q, max(0.0, now + self.output.lookahead - self._time))

    def step(self, now: float) -> Message | None:
        """Bring the command up to `now`. Return its message, unless hardly any time has passed."""
        output = self.output
        end = now + output.lookahead
        if end - self._time < 0.25 * self._period:
            return None
        if end - self._time > output.grace:
            self._coast(end - max(output.lookahead, self._period))
        steps = 1 + int((end - self._time) / self._longest_step)
        dt = (end - self._time) / steps
        for _ in range(steps):
            self._steer(dt)
            self._time += dt
            self.monitor.step(dt)
            steered = self.trusts_states and (self.law or self.braking)
            output.record(self._time, dt, self.monitor if steered else None)
        return output.message()

    def _coast(self, until: float) -> None:
        """Catch up with what the controller has done while this step was late."""
        gap = until - self._time
        self.output.coast(gap)
        self.monitor.step(gap)
        self._time = until

    def _steer(self, dt: float) -> None:
        command = self.command
        held_for, self._held_for = self._held_for, 0.0
        if self.braking:
            self.braking.step(dt, 0.0)
            if command.braking_time == 0.0:
                self.braking = None
        elif self.law:
            self.law.step(dt, self.monitor.pace)
        elif self.retreats:
            if self._retreat_to is None:
                self._retreat_to = self.monitor.stuck_positions()
            command.approach(self._retreat_to, dt)
            self.retreats = abs(self._retreat_to - command.q).max() > 1e-4
        else:
            command.brake(dt)
            if command.braking_time == 0.0 and self.output.quiet:
                self._held_for = held_for + dt
