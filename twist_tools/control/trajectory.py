"""A joint trajectory, and the rules by which `joint_trajectory_controller` takes and samples it."""

from typing import NamedTuple

import numpy as np

from twist_tools.errors import InvalidInputError
from twist_tools.spatial import FloatArray

AT_REST = float(np.finfo(np.float32).eps)  # the controller's own threshold


class Trajectory(NamedTuple):
    """Points in time, one a row. Between them it is cubic, or linear without velocities."""

    times: FloatArray
    """s, on the clock that is passed as `now`."""
    positions: FloatArray
    velocities: FloatArray | None

    def check(self, now: float) -> None:
        """Refuse what the strictest of the controllers, from Humble on, refuses."""
        if not len(self.times):
            raise InvalidInputError("the trajectory has no points")
        if self.times[-1] < now:
            raise InvalidInputError(f"the trajectory ended {now - self.times[-1]:.3f} s ago")
        if not (self.times[1:] > self.times[:-1]).all():
            raise InvalidInputError("the trajectory's times do not strictly increase")
        if self.velocities is not None and abs(self.velocities[-1]).max() > AT_REST:
            raise InvalidInputError("the velocity of the trajectory's last point is not zero")

    def starting_from(self, now: float, q: FloatArray, v: FloatArray) -> "Trajectory":
        """Lead up to a first point that lies in the future from the measured state."""
        if self.times[0] <= now:
            return self
        velocities = None if self.velocities is None else np.vstack([v, self.velocities])
        return Trajectory(np.append(now, self.times), np.vstack([q, self.positions]), velocities)

    def sample(self, time: float) -> FloatArray:
        """Return the positions at a time from the first point's on."""
        after = int(self.times.searchsorted(time, "right"))
        if after == len(self.times):
            return self.positions[-1]
        span = slice(after - 1, after + 1)
        start, end = self.times[span].tolist()
        x = (time - start) / (end - start)
        if self.velocities is None:
            return np.dot((1 - x, x), self.positions[span])
        blend, bulge = x * x * (3 - 2 * x), x * (1 - x) * (end - start)
        through = np.dot((1 - blend, blend), self.positions[span])
        return through + np.dot(((1 - x) * bulge, -x * bulge), self.velocities[span])
