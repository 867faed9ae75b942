"""Jogging the joints."""

import cython

from twist_tools.control.servo.kernels.direction import ACROSS, SLOWEST
from twist_tools.control.servo.kernels.programme import (
    ProgrammePointer,
    add_swerving_cost,
    rates_norm,
)
from twist_tools.control.servo.kernels.state import StatePointer
from twist_tools.kinematics.kernels.arm import JointArray
from twist_tools.planning.kernels.limits import speed_ratio
from twist_tools.spatial.kernels.decorator import kernel


@cython.final
@cython.cclass
class JointTask:
    """The cost ½ |x − x_command|²_W, which keeps its direction as a `TwistTask` does."""

    command: JointArray  # rad/s or m/s

    @kernel
    def add_to(self, programme: ProgrammePointer, state: StatePointer) -> cython.void:
        n = programme.n
        x = cython.declare(JointArray)
        excess = max(1.0, speed_ratio(state.joints, state.q, self.command))
        for i in range(n):
            x[i] = self.command[i] / (excess * state.joints.unit[i])
        weight = 1.0 / (rates_norm(n, x) + SLOWEST)
        for i in range(n):
            programme.H[i * n + i] += weight
            programme.g[i] += weight * x[i]
        add_swerving_cost(programme, weight * ACROSS, x)
