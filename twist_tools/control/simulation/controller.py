"""The rules by which ros2_control's `joint_trajectory_controller` takes and plays trajectories."""

import numpy as np

from twist_tools.control.evidence import ControllerState
from twist_tools.errors import InvalidInputError
from twist_tools.planning import Trajectory
from twist_tools.spatial import FloatArray

AT_REST = float(np.finfo(np.float32).eps)  # the controller's own threshold


class TrajectoryController:
    """A new trajectory is first sampled in the next cycle, at its unscaled age."""

    def __init__(self, q: FloatArray, now: float) -> None:
        self._next: Trajectory | None = None
        self.hold(q, now)

    @property
    def is_finished(self) -> bool:
        return not self._next and self._elapsed >= self._trajectory.times[-1]

    def hold(self, q: FloatArray, now: float) -> None:
        self._trajectory, self._next = Trajectory(np.zeros(1), np.array([q])), None
        self._start, self._elapsed = now, 0.0

    def accept(self, trajectory: Trajectory, now: float) -> None:
        """Refuse what the strictest of the controllers, from Humble on, refuses."""
        times, velocities = trajectory.times, trajectory.velocities
        if not len(times):
            raise InvalidInputError("the trajectory has no points")
        if trajectory.start is not None and (age := now - trajectory.start - times[-1]) > 0.0:
            raise InvalidInputError(f"the trajectory ended {age:.3f} s ago")
        if not (times[1:] > times[:-1]).all():
            raise InvalidInputError("the trajectory's times do not strictly increase")
        if velocities is not None and abs(velocities[-1]).max() > AT_REST:
            raise InvalidInputError("the velocity of the trajectory's last point is not zero")
        self._next = trajectory

    def play(self, seconds: float) -> FloatArray:
        """Let trajectory time pass, and return the positions in the middle of it."""
        self._elapsed += seconds
        return self._trajectory.sample(self._elapsed - 0.5 * seconds)[0]

    def switch(self, now: float, q: FloatArray, v: FloatArray) -> None:
        """Start the new trajectory, if any. It leads from the measured state to a later point."""
        if not (new := self._next):
            return
        self._next, self._start = None, now if new.start is None else new.start
        self._trajectory, self._elapsed = new, now - self._start
        if self._elapsed < new.times[0]:
            pairs = (q, new.positions), (v, new.velocities), (0 * v, new.accelerations)
            tables = [None if rows is None else np.vstack([row, rows]) for row, rows in pairs]
            self._trajectory = Trajectory(np.append(self._elapsed, new.times), *tables)

    def state(self, now: float) -> ControllerState:
        q, v, _ = self._trajectory.sample(self._elapsed)
        return ControllerState(now, q, v, self._start, self._elapsed)
