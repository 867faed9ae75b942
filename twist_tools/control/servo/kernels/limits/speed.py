"""The joints' top speeds."""

import cython

from twist_tools.control.servo.kernels.programme import SPEED, ProgrammePointer, add_range
from twist_tools.control.servo.kernels.state import StatePointer
from twist_tools.spatial.kernels.decorator import kernel

INSIDE = cython.declare(cython.double, 0.995)  # of a limit; the rest is for rounding


@cython.final
@cython.cclass
class SpeedLimit:
    """|q̇| ≤ q̇_max."""

    @kernel
    def add_to(self, programme: ProgrammePointer, state: StatePointer) -> cython.void:
        for i in range(programme.n):
            top = INSIDE * state.joints.speed[i] / state.joints.unit[i]
            add_range(programme, SPEED, i, -top, top)
