"""One trajectory that was sent, and whether a controller's state shows it to be in force."""

import math
from dataclasses import dataclass

import numpy as np

from twist_tools.control.evidence import ControllerState
from twist_tools.control.setpoint import Setpoint
from twist_tools.planning import Trajectory
from twist_tools.planning.limits import KNOT_INTERVAL

ON_TRAJECTORY = 1e-3  # rad or m from a trajectory within which a reference is on it
SAME_STAMP = 1e-6  # s
SEARCH_POINTS = 9


@dataclass(eq=False)
class Handover:
    """Times are on the controller's clock."""

    trajectory: Trajectory
    setpoint: Setpoint
    """A copy of the setpoint as it was sent."""
    first_knot: int
    """The knot of the trajectory's time 0."""
    sent: float
    due: float
    """When it must be in force, for the arm to have kept to what it says."""

    def locate(self, state: ControllerState, earliest: float, expected: float) -> float | None:
        """Return the knot that the reference is at, or None if it is not on this trajectory.

        A controller that does not tell its trajectory's time is sought from the knot `earliest` on,
        and where the trajectory stands still it is taken to be at `expected`.
        """
        trajectory = self.trajectory
        end = self.first_knot + trajectory.times[-1] / KNOT_INTERVAL
        if (state.time if state.start is None else state.start) < self.sent and (
            state.start is None or trajectory.start is None
        ):
            return None
        # A controller that has finished may replace the trajectory with a hold of its last point.
        if 2 * earliest >= self.first_knot + end and self._miss(state, math.inf) < 1e-9:
            return end
        if state.start is None:
            time = self._search(state, earliest, expected)
        elif trajectory.start is None or abs(state.start - trajectory.start) < SAME_STAMP:
            time = state.elapsed
        else:
            return None
        if self._miss(state, time) > ON_TRAJECTORY:
            return None
        return min(end, self.first_knot + time / KNOT_INTERVAL)

    def _miss(self, state: ControllerState, time: float) -> float:
        return float(abs(self.trajectory.sample(time)[0] - state.positions).max())

    def _search(self, state: ControllerState, earliest: float, expected: float) -> float:
        """Return the time of the nearest point: the best of a grid, then Gauss-Newton steps."""
        low, guess = ((knot - self.first_knot) * KNOT_INTERVAL for knot in (earliest, expected))
        if self._miss(state, guess) < 1e-9:
            return guess
        high = max(guess, state.time - self.sent if low <= 0.0 else guess) + 0.05
        time = min(np.linspace(low, high, SEARCH_POINTS), key=lambda t: self._miss(state, t))
        reach = (high - low) / (SEARCH_POINTS - 1)
        for _ in range(4):
            q, v, _ = self.trajectory.sample(time)
            time += min(max((state.positions - q) @ v / max(v @ v, 1e-30), -reach), reach)
        return float(time)
