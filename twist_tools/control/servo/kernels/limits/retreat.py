"""A jog's speed against its command."""

import cython

from twist_tools.control.servo.kernels.programme import (
    NOTHING,
    Cause,
    ProgrammePointer,
    add_row,
    rates_dot,
    rates_scale,
)
from twist_tools.control.servo.kernels.state import StatePointer
from twist_tools.spatial.kernels.decorator import kernel

LEAST_RETREAT = cython.declare(cython.double, 1e-4)  # 1/s; it leaves room for rounding


@cython.final
@cython.cclass
class RetreatLimit:
    """−dᵀ x ≤ max(0, −dᵀ x_last), where dᵀ x is the progress along the command.

    To reverse along the line costs little, and can satisfy another row better than to brake.
    """

    @kernel
    def add_to(
        self, programme: ProgrammePointer, state: StatePointer, d: cython.p_double
    ) -> cython.void:
        most = max(LEAST_RETREAT, -rates_dot(programme.n, d, state.x))
        rates_scale(programme.n, -1.0, d, add_row(programme, Cause(NOTHING, 0, 0), most))
