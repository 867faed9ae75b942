"""A joint trajectory, as a trajectory controller takes and samples it."""

from dataclasses import dataclass
from typing import Any

import cython
import numpy as np

from twist_tools.planning.kernels.spline import quintic_state
from twist_tools.spatial.kernels.arrays import as_items, new_items
from twist_tools.spatial.types import FloatArray


@dataclass(frozen=True, eq=False)
class Trajectory:
    """Points in time, one a row.

    Between them it is quintic; cubic without accelerations, and linear without velocities.
    """

    times: Any
    """s after `start`."""
    positions: Any
    velocities: Any = None
    accelerations: Any = None
    start: Any = None
    """A time on the controller's clock, or None for the moment at which the controller gets it."""

    @property
    def is_from_rest(self) -> bool:
        """Whether it begins at its first point whenever it comes, as no motion under way could."""
        return self.start is None and bool(self.times[0] == 0.0)

    def sample(self, time: float) -> FloatArray:
        """Return the positions, velocities and accelerations, as three rows, at one of its times.

        It stands at its first point before that, and at its last point after that.
        """
        after = int(self.times.searchsorted(time, "right"))
        n = self.positions.shape[1]
        ends = np.zeros((2, 3, n))
        if not 0 < after < len(self.times):
            ends[0, 0] = self.positions[max(after - 1, 0)]
            return ends[0]
        pair = slice(after - 1, after + 1)
        begin, end = self.times[pair].tolist()
        span = end - begin
        ends[:, 0] = self.positions[pair]
        slope = (ends[1, 0] - ends[0, 0]) / span
        ends[:, 1] = slope if self.velocities is None else self.velocities[pair]
        if self.accelerations is not None and self.velocities is not None:
            ends[:, 2] = self.accelerations[pair]
        else:  # the accelerations with which the quintic is a cubic
            ends[:, 2] = np.dot([[-4, -2], [2, 4]], ends[:, 1] - slope) / span
        states, state = as_items(ends, "the trajectory", 3, n), new_items(1, 3, n)
        share: cython.double = (time - begin) / span
        quintic_state(states.at(0), states.at(1), n, span, share, state.data)
        return state.array[0]
