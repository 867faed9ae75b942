"""The points of the trajectory messages: the command's recent steps, and a stop after the last."""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.string import memcpy, memmove

from twist_tools.control.command import Command
from twist_tools.control.kernels.limiter import Joints, joints_in, largest_ratio, numbers_in
from twist_tools.control.trajectory import Trajectory
from twist_tools.kinematics.kernels.arm import JointArray, JointIntegers
from twist_tools.spatial.kernels.arrays import Items, new_items
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.types import FloatArray

CAPACITY = cython.declare(cython.int, 1024)  # more points than the highest rate puts in a window
LINGER = cython.declare(cython.double, 0.2)  # s at rest, lest a clock that is ahead see it as over
INSTANT = cython.declare(cython.double, 1e-5)  # s; no two points are closer


@cython.final
@cython.cclass
class Window:
    """Holds `duration` s of points, each a row: the time, the positions and the velocities.

    The command's joints go in the given `columns`, with an `offset`; the rest stay as in `held`.
    """

    command: object
    joints: Joints
    duration: cython.double
    width: cython.int  # the controller's joints
    count: cython.int
    rows: Items
    resting: object
    columns = cython.declare(JointIntegers)
    offset = cython.declare(JointArray)

    def __init__(
        self, command: Command, held: FloatArray, columns: Any, offset: FloatArray, duration: float
    ) -> None:
        self.command, self.joints, self.duration = command, joints_in(command), duration
        self.width = len(held)
        self.resting = np.concatenate([[0.0], held, np.zeros(self.width)])
        self.rows = new_items(CAPACITY, 1 + 2 * self.width, 0)
        for i in range(self.joints.dof):
            self.columns[i], self.offset[i] = columns[i], offset[i]
        self.add(-duration)
        self.add(0.0)

    @cython.cfunc
    def write(self, row: cython.p_double, time: float, ahead: float, kept: float) -> cython.void:
        """Write the point q + ahead · v, with the velocity kept · v."""
        joints = self.joints
        memcpy(row, numbers_in(self.resting), 8 * self.rows.step)
        row[0] = time
        for i in range(joints.dof):
            row[1 + self.columns[i]] = joints.q[i] + ahead * joints.v[i] + self.offset[i]
            row[1 + self.width + self.columns[i]] = kept * joints.v[i]

    @kernel
    def stop_time(self) -> float:
        """Return the length of the stop. The limiter has kept room for one this long."""
        joints = self.joints
        return largest_ratio(joints, joints.v, joints.acceleration) + 0.5 * joints.longest_step

    def add(self, time: float) -> None:
        """Append the command's present state, and drop what has grown too old."""
        rows = self.rows
        while self.count == CAPACITY or (self.count > 1 and rows.at(1)[0] <= time - self.duration):
            self.count -= 1
            memmove(rows.at(0), rows.at(1), 8 * rows.step * self.count)
        self.write(rows.at(self.count), time, 0.0, 1.0)
        self.count += 1

    def move_to(self, time: float) -> None:
        """Shift every point in time, so that the last is at `time`."""
        self.rows.array[: self.count, 0] += time - self.rows.at(self.count - 1)[0]

    def follow_stop(self, gap: float) -> None:
        """Advance the command by `gap` s along the stop that the last trajectory ended with."""
        joints = self.joints
        time, length = self.rows.at(self.count - 1)[0], self.stop_time()
        braked = min(gap, length)
        for i in range(joints.dof):
            joints.q[i] += joints.v[i] * braked * (1.0 - 0.5 * braked / length)
            joints.v[i] *= 1.0 - braked / length
        if gap > braked + INSTANT:
            self.add(time + braked)
        if gap > INSTANT:
            self.add(time + gap)

    def trajectory(self) -> Trajectory:
        out = new_items(self.count + 2, self.rows.step, 0)
        memcpy(out.data, self.rows.data, 8 * self.rows.step * self.count)
        time, length = self.rows.at(self.count - 1)[0], self.stop_time()
        self.write(out.at(self.count), time + length, 0.5 * length, 0.0)
        self.write(out.at(self.count + 1), time + length + LINGER, 0.5 * length, 0.0)
        table, end = out.array, 1 + self.width
        return Trajectory(table[:, 0], table[:, 1:end], table[:, end:])
