"""How well the arm follows its command."""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import INFINITY, M_PI, exp, fabs, remainder

from twist_tools.control.kernels.limiter import closing_speed
from twist_tools.kinematics.kernels.arm import JointArray, JointIntegers
from twist_tools.planning import Limits
from twist_tools.planning.kernels.limits import Joints, joints_in, largest_ratio, numbers_in
from twist_tools.spatial.types import FloatArray

RECOVERY = cython.declare(cython.double, 0.7)  # 1/s at which the speed scale may rise
HEADWAY = cython.declare(cython.double, 0.003)  # rad that count as movement
RESPONSE = cython.declare(cython.double, 0.002)  # rad that count as a response to a velocity
FEEDBACK_GAIN = cython.declare(cython.double, 10.0)  # 1/s
NOISE_SPAN = cython.declare(cython.double, 8.0)  # standard deviations between two samples, at most
EARLY = cython.declare(cython.double, -0.25)  # share of the lag by which the arm may seem ahead


@cython.final
@cython.cclass
class Tracking:
    """Compares the joint states with the command, which a healthy arm trails by up to `lag` s.

    - `measured`: the last positions, with each continuous joint on the command's turn.
    - `errors`: where each joint should be, less where it is.
    - `worst`, `worst_joint`: the largest of those, in rad, and where it is.
    - `speed_scale`: the share of its speed at which the command may go on; 0 at `max_lead`.
    - `behind_for`, `lost_for`: the seconds for which `worst` has been over `max_lead`, and over
      `max_error`, from the first sample that showed it to the last.
    - `stalled_for`: the seconds for which the command has waited and the arm has not come closer.
    - `deaf_joint`: one that has been sent velocities for `max_lead` and has not moved, or −1.
    """

    __dict__: dict[str, Any]
    worst = cython.declare(cython.double, visibility="readonly")
    worst_joint = cython.declare(cython.int, visibility="readonly")
    speed_scale = cython.declare(cython.double, visibility="readonly")
    behind_for = cython.declare(cython.double, visibility="readonly")
    lost_for = cython.declare(cython.double, visibility="readonly")
    stalled_for = cython.declare(cython.double, visibility="readonly")
    deaf_joint = cython.declare(cython.int, visibility="readonly")
    joints: Joints
    lag: cython.double
    max_lead: cython.double
    max_error: cython.double
    scatter: cython.double
    behind_since: cython.double
    lost_since: cython.double
    stall_error: cython.double
    stall_travel: cython.double
    positions: cython.p_double
    gaps: cython.p_double
    command: JointArray
    rate: JointArray  # the command's
    lagged: JointArray  # the command behind a first-order lag
    trusted: JointArray  # the last positions that were near the command
    anchor: JointArray  # where each joint last responded
    unanswered: JointArray  # the integral of the velocities that it has been sent since
    wraps: JointIntegers

    def __init__(
        self,
        limits: Limits,
        q: FloatArray,
        lag: float,
        max_lead: float,
        max_error: float,
        noise: float,
    ) -> None:
        """Start with the arm at rest at q. `noise` is its states' standard deviation (rad)."""
        self.limits, self.joints = limits, joints_in(limits)
        self.lag, self.max_lead, self.max_error = max(lag, 1e-3), max_lead, max_error
        self.measured, self.errors = q.copy(), np.zeros(len(q))
        self.positions, self.gaps = numbers_in(self.measured), numbers_in(self.errors)
        self.scatter = NOISE_SPAN * noise
        self.speed_scale, self.deaf_joint = 1.0, -1
        self.behind_since = self.lost_since = INFINITY
        for i in range(self.joints.dof):
            self.command[i] = self.lagged[i] = self.trusted[i] = self.anchor[i] = q[i]
            self.wraps[i] = limits.chain.continuous[i]

    @property
    def is_behind(self) -> bool:
        """Whether the error is so near to `max_lead` that the command all but waits."""
        return self.worst > 0.8 * self.max_lead

    def observe(self, positions: FloatArray, now: float, since_step: float) -> None:
        """Take positions that came `since_step` seconds after the last step.

        One delay is fitted for all joints, so an arm that is off its path still shows an error.
        """
        joints, seen = self.joints, numbers_in(positions)
        trail = cython.declare(JointArray)
        since_step = min(max(since_step, 0.0), 0.02)
        caught_up = 1.0 - exp(-since_step / self.lag)
        along, square = 0.0, 1e-30
        for i in range(joints.dof):
            command = self.command[i] + self.rate[i] * since_step
            trail[i] = (1.0 - caught_up) * (command - self.lagged[i])
            gap = command - seen[i]
            self.gaps[i] = remainder(gap, 2.0 * M_PI) if self.wraps[i] else gap
            self.positions[i] = command - self.gaps[i]
            along += self.gaps[i] * trail[i] / (joints.unit[i] * joints.unit[i])
            square += trail[i] * trail[i] / (joints.unit[i] * joints.unit[i])
        share = min(max(along / square, EARLY), 1.0)
        self.worst = 0.0
        for i in range(joints.dof):
            self.gaps[i] -= share * trail[i]
            error = fabs(self.gaps[i]) / joints.unit[i]
            if error < self.max_lead:
                self.trusted[i] = self.positions[i]
            if error > self.worst:
                self.worst, self.worst_joint = error, i
            in_transit = 0.5 * joints.acceleration[i] * self.lag * self.lag
            if (
                fabs(self.positions[i] - self.anchor[i])
                > (RESPONSE + self.scatter) * joints.unit[i]
            ):
                self.anchor[i], self.unanswered[i] = self.positions[i], 0.0
            elif fabs(self.unanswered[i]) > self.max_lead * joints.unit[i] + in_transit:
                self.deaf_joint = i
        self.behind_since = min(self.behind_since, now) if self.worst > self.max_lead else INFINITY
        self.lost_since = min(self.lost_since, now) if self.worst > self.max_error else INFINITY
        self.behind_for = max(0.0, now - self.behind_since)
        self.lost_for = max(0.0, now - self.lost_since)

    def step(self, state: FloatArray, dt: float) -> None:
        """Take the command's state, `dt` seconds after the last."""
        joints, q = self.joints, numbers_in(state)
        caught_up = 1.0 - exp(-dt / self.lag)
        travel = 0.0
        for i in range(joints.dof):
            self.rate[i] = (q[i] - self.command[i]) / dt
            trail = (self.command[i] - self.lagged[i]) * (1.0 - caught_up)
            self.lagged[i] = q[i] - trail - self.rate[i] * self.lag * caught_up
            travel = max(travel, fabs(q[i] - self.command[i]) / joints.unit[i])
            self.command[i] = q[i]
        slack = 1.0 - self.worst / self.max_lead
        self.speed_scale = max(0.0, min(1.0, 1.5 * slack, self.speed_scale + RECOVERY * dt))
        self.stalled_for += dt
        self.stall_travel += travel
        closer = self.stall_error - self.worst - self.scatter
        if not self.is_behind or max(self.stall_travel, closer) > HEADWAY:
            self.stalled_for, self.stall_travel, self.stall_error = 0.0, 0.0, self.worst

    def note_velocities(self, velocities: FloatArray, dt: float) -> None:
        """Take the velocities that have been sent for `dt` seconds."""
        v = numbers_in(velocities)
        for i in range(self.joints.dof):
            self.unanswered[i] += v[i] * dt

    def feedback(self, dt: float) -> FloatArray:
        """Return the velocities that close the errors, which count as closed by as much."""
        gap = max(largest_ratio(self.joints, self.gaps, self.joints.acceleration), 1e-12)
        gain = closing_speed(gap, min(FEEDBACK_GAIN, 0.3 / self.lag), 0.5) / gap
        velocities = gain * self.errors
        self.errors *= 1.0 - gain * dt
        return velocities

    def stuck_positions(self) -> FloatArray:
        """Return the measured positions of the joints that stand where the command left them.

        Any other keeps its command: to go after a state that has leapt would be to move unasked.
        """
        q = self.measured.copy()
        for i in range(self.joints.dof):
            if fabs(self.positions[i] - self.trusted[i]) >= self.max_lead * self.joints.unit[i]:
                q[i] = self.command[i]
        return q
