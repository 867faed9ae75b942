"""Jogging the joints."""

import cython

from twist_tools.control.servo.kernels.programme import (
    ProgrammePointer,
    add_cost,
    rates_norm,
    rates_scale,
)
from twist_tools.control.servo.kernels.state import StatePointer
from twist_tools.control.servo.kernels.tasks.twist import ACROSS, SLOWEST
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
        speed = max(rates_norm(n, x), 1e-150)
        weight = 1.0 / (speed + SLOWEST)
        for i in range(n):
            programme.H[i * n + i] += weight * (1.0 + ACROSS)
            programme.g[i] += weight * x[i]
        rates_scale(n, 1.0 / speed, x, x)
        add_cost(programme, -weight * ACROSS, x, 0.0)
