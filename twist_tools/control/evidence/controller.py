"""What a trajectory controller tells of itself: its reference, its clock and its delay."""

import math
from collections import deque
from statistics import median
from typing import NamedTuple

from twist_tools.spatial import FloatArray

CLOCK_SAMPLES = 63
USUAL_DELAY = 0.01  # s at most, until it has been measured
CLOCK_STEP = 0.05  # s by which stamps must leap for their clock to have been set


class ControllerState(NamedTuple):
    """One cycle of a trajectory controller. Its joints are in the order `Driver.order.names`."""

    time: float
    """s, on the controller's clock."""
    positions: FloatArray
    """The reference."""
    velocities: FloatArray
    start: float | None = None
    """When the trajectory in force started, on that clock, if the controller says."""
    elapsed: float = 0.0
    """With `start`: the trajectory's own time, which a speed slider slows."""


class ControllerFeed:
    """`state` came last, at the time `received`. `claimed`: it has another client's goal."""

    def __init__(self) -> None:
        self.state: ControllerState | None = None
        self.received = self.moved = -math.inf
        self.claimed = False
        self._offsets: deque[float] = deque([0.0], CLOCK_SAMPLES)
        self._last_stamp = self._last_now = math.inf
        self._cycles: deque[float] = deque(maxlen=9)
        self._delays: deque[float] = deque(maxlen=5)

    def observe(self, state: ControllerState, now: float) -> None:
        if before := self.state:
            if state.time > before.time:
                self._cycles.append(state.time - before.time)
            if state.velocities.any() or (state.positions != before.positions).any():
                self.moved = now
        else:
            self.forget_clock()
        self.state, self.received = state, now
        self._note_clock(state.time, now)

    def note_stamp(self, stamp: float, now: float) -> None:
        """Take a joint state's stamp, which stands for the clock of a controller that is silent."""
        if not self.state:
            ahead = stamp - now - CLOCK_STEP  # the last offset usually spares the search
            if ahead > self._offsets[-1] and ahead > max(self._offsets):  # no delay explains that
                self.forget_clock()
            self._note_clock(stamp, now)

    def forget_clock(self) -> None:
        """Let the next stamp replace all that came before."""
        self._last_stamp = math.inf

    def clock(self, now: float) -> float:
        """Return the controller's time, less its stamps' usual delay.

        The median is not swayed by states that are read late, or by a `now` that is.
        """
        time = now + sorted(self._offsets)[len(self._offsets) // 2]
        return max(time, self.state.time) if self.state and now >= self.received else time

    @property
    def cycle(self) -> float:
        """The period of the controller's states (s), as far as it is known."""
        return min(self._cycles, default=0.0)

    @property
    def delay(self) -> float:
        """The usual time (s) from sending a trajectory to the cycle that first samples it."""
        return median(self._delays) if self._delays else min(self.cycle, USUAL_DELAY)

    def note_delay(self, seconds: float) -> None:
        self._delays.append(max(0.0, seconds))

    def _note_clock(self, stamp: float, now: float) -> None:
        """While `now` stands still, as until /clock is heard, later stamps tell nothing."""
        if stamp < self._last_stamp - CLOCK_STEP:
            self._offsets.clear()
        if now != self._last_now or not self._offsets:
            self._offsets.append(stamp - now)
        self._last_stamp, self._last_now = stamp, now
