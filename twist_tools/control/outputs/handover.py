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
SLACK = 0.05  # s by which a late trajectory may put the reference ahead


@dataclass(eq=False)
class Handover:
    """Times are on the controller's clock."""

    trajectory: Trajectory
    setpoint: Setpoint
    """A copy of the setpoint as it was sent."""
    zero_knot: float
    """The knot of the trajectory's time 0."""
    after: float
    """The last cycle that the controller was known to have run without it."""
    sent: float
    due: float
    """When it must be in force, for the arm to have kept to what it says."""

    def locate(self, state: ControllerState, knots: tuple[float, float, float]) -> float | None:
        """Return the knot that the reference is at, or None if it is not on this trajectory.

        `knots` are the earliest that it can be at, the expected and the latest. They serve for a
        controller that does not tell its trajectory's time.
        """
        trajectory = self.trajectory
        end = self.zero_knot + trajectory.times[-1] / KNOT_INTERVAL
        if state.time <= self.after:
            return None
        # A controller that has finished may replace the trajectory with a hold of its last point.
        is_newer = state.start is None or state.start > self.after
        if is_newer and 2 * knots[0] >= self.zero_knot + end and self._miss(state, math.inf) < 1e-9:
            return end
        if state.start is None:
            time = self._search(state, knots)
        elif self._is_started_at(state.start):
            time = state.elapsed
        else:
            return None
        if self._miss(state, time) > ON_TRAJECTORY:
            return None
        return min(end, self.zero_knot + time / KNOT_INTERVAL)

    def _is_started_at(self, start: float) -> bool:
        stamp = self.trajectory.start
        return start > self.after if stamp is None else abs(start - stamp) < SAME_STAMP

    def _miss(self, state: ControllerState, time: float) -> float:
        return float(abs(self.trajectory.sample(time)[0] - state.positions).max())

    def _search(self, state: ControllerState, knots: tuple[float, float, float]) -> float:
        """Return the time of the nearest point.

        Gauss-Newton steps from the expected one find it, except where the trajectory nearly stands
        still. There a grid is refined around its best point.
        """
        first = 0.0 if self.trajectory.start is None else -math.inf  # unstamped, it begins at 0
        low, time, high = (max(first, (knot - self.zero_knot) * KNOT_INTERVAL) for knot in knots)
        for _ in range(4):
            q, v, _ = self.trajectory.sample(time)
            if abs(state.positions - q).max() < 1e-9:
                return time
            time = min(max(time + (state.positions - q) @ v / max(v @ v, 1e-30), low), high + SLACK)
        high += SLACK
        for _ in range(4):
            reach = (high - low) / (SEARCH_POINTS - 1)
            time = min(np.linspace(low, high, SEARCH_POINTS), key=lambda t: self._miss(state, t))
            low, high = max(low, time - reach), time + reach
        return float(time)
