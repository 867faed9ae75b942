"""The joints' accelerations."""

import cython

from twist_tools.control.servo.kernels.limits.speed import INSIDE
from twist_tools.control.servo.kernels.programme import ACCELERATION, ProgrammePointer, add_range
from twist_tools.control.servo.kernels.state import StatePointer
from twist_tools.planning.kernels.spline import KNOT_STEP
from twist_tools.spatial.kernels.decorator import kernel


@cython.final
@cython.cclass
class AccelerationLimit:
    """|q̇ − q̇_last| ≤ q̈_max Δt."""

    @kernel
    def add_to(self, programme: ProgrammePointer, state: StatePointer) -> cython.void:
        for i in range(programme.n):
            change = INSIDE * state.joints.acceleration[i] * KNOT_STEP / state.joints.unit[i]
            add_range(programme, ACCELERATION, i, state.x[i] - change, state.x[i] + change)
