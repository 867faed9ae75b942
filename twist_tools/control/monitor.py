"""Watching the arm follow the command, and holding the command back when it does not."""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import M_PI, exp, fabs, remainder
from numpy.typing import ArrayLike

from twist_tools.control.command import Command
from twist_tools.control.kernels.limiter import (
    Joints,
    closing_speed,
    joints_advance,
    joints_in,
    largest_ratio,
    numbers_in,
)
from twist_tools.kinematics.kernels.arm import JointArray, JointIntegers
from twist_tools.spatial.kernels.arrays import as_items

RECOVERY = cython.declare(cython.double, 0.7)  # 1/s at which the pace may rise; it falls at once
HEADWAY = cython.declare(cython.double, 0.003)  # rad that count as movement
CORRECTION_GAIN = cython.declare(cython.double, 10.0)  # 1/s


@cython.final
@cython.cclass
class Monitor:
    """Compares the joint states with the command as a healthy arm would show it, `lag` s late.

    - `measured`: the last positions, with each continuous joint on the command's turn.
    - `worst`, `worst_joint`: the largest tracking error, in rad, and where it is.
    - `pace`: the share of its speed at which the command may go on; 0 at an error of `max_lead`.
    - `stalled_for`: the seconds for which the command has waited and the arm has not come closer.
    """

    __dict__: dict[str, Any]
    worst = cython.declare(cython.double, visibility="readonly")
    worst_joint = cython.declare(cython.int, visibility="readonly")
    pace = cython.declare(cython.double, visibility="readonly")
    stalled_for = cython.declare(cython.double, visibility="readonly")
    joints: Joints
    sent: object
    sent_joints: Joints
    lag: cython.double
    max_lead: cython.double
    stall_error: cython.double
    stall_travel: cython.double
    positions: cython.p_double
    gaps = cython.declare(JointArray)  # where each joint should be, less where it is
    expected = cython.declare(JointArray)
    sound = cython.declare(JointArray)  # the last positions that were near the command
    wraps = cython.declare(JointIntegers)

    def __init__(self, command: Command, lag: float, max_lead: float) -> None:
        """Start with the arm at rest where the command is."""
        self.command, self.joints = command, joints_in(command)
        self.lag, self.max_lead = max(lag, 1e-3), max_lead
        self.measured = command.q.copy()
        self.positions = numbers_in(self.measured)
        self.pace = 1.0
        for i in range(self.joints.dof):
            self.expected[i] = self.sound[i] = self.joints.q[i]
            self.wraps[i] = command.chain.continuous[i]

    def observe(self, q: ArrayLike, since_step: float) -> None:
        """Take positions that came in `since_step` seconds after the last step."""
        joints = self.joints
        seen = as_items(q, "q", joints.dof, 0)
        caught_up = 1.0 - exp(-since_step / self.lag)
        self.worst = 0.0
        for i in range(joints.dof):
            ahead = joints.q[i] + 0.5 * joints.v[i] * min(since_step, joints.longest_step)
            expected = self.expected[i] + caught_up * (ahead - self.expected[i])
            error = expected - seen.data[i]
            self.gaps[i] = remainder(error, 2.0 * M_PI) if self.wraps[i] else error
            self.positions[i] = expected - self.gaps[i]
            if fabs(self.gaps[i]) < self.max_lead * joints.unit[i]:
                self.sound[i] = self.positions[i]
            if fabs(self.gaps[i]) > self.worst * joints.unit[i]:
                self.worst, self.worst_joint = fabs(self.gaps[i]) / joints.unit[i], i

    def step(self, dt: float) -> None:
        """Follow a step of the command."""
        joints = self.joints
        caught_up = 1.0 - exp(-dt / self.lag)
        speed = 0.0
        for i in range(joints.dof):
            middle = joints.q[i] - 0.5 * joints.v[i] * dt
            self.expected[i] += caught_up * (middle - self.expected[i])
            speed = max(speed, fabs(joints.v[i]) / joints.unit[i])
        slack = 1.0 - self.worst / self.max_lead
        self.pace = max(0.0, min(1.0, 1.5 * slack, self.pace + RECOVERY * dt))
        self.stalled_for += dt
        self.stall_travel += speed * dt
        self.stall_error = max(self.stall_error, self.worst)
        if slack > 0.2 or max(self.stall_travel, self.stall_error - self.worst) > HEADWAY:
            self.stalled_for, self.stall_travel, self.stall_error = 0.0, 0.0, self.worst

    def stuck_positions(self) -> np.ndarray:
        """Return the measured positions of the joints that stand where the command left them.

        Any other keeps its command: to go after a state that has leapt would be to move unasked.
        """
        joints = self.joints
        q = self.command.q.copy()
        for i in range(joints.dof):
            if fabs(self.positions[i] - self.sound[i]) < self.max_lead * joints.unit[i]:
                q[i] = min(
                    max(self.positions[i], min(q[i], joints.lower[i])), max(q[i], joints.upper[i])
                )
        return q

    def correct(self, sent: Command, dt: float) -> None:
        """Step a second command, at the first's velocity plus what closes the tracking error.

        The error counts as closed by that much until the next joint state tells otherwise.
        """
        joints = self.joints
        if sent is not self.sent:
            self.sent, self.sent_joints = sent, joints_in(sent)
        v = cython.declare(JointArray)
        gap = max(largest_ratio(joints, self.gaps, joints.acceleration), 1e-12)
        gain = closing_speed(gap, min(CORRECTION_GAIN, 0.3 / self.lag), 0.5) / gap
        for i in range(joints.dof):
            self.sent_joints.q[i] = joints.q[i] - joints.v[i] * dt - self.gaps[i]
            v[i] = joints.v[i] + gain * self.gaps[i]
            self.gaps[i] *= 1.0 - gain * dt
        joints_advance(self.sent_joints, v, dt)
