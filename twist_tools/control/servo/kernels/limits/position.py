"""The ends of the joints' ranges."""

import cython

from twist_tools.control.servo.kernels.programme import POSITION, ProgrammePointer, add_range
from twist_tools.control.servo.kernels.state import StatePointer
from twist_tools.planning.kernels.limits import room_ahead
from twist_tools.spatial.kernels.decorator import kernel

LIMIT_MARGIN = cython.declare(cython.double, 0.005)  # rad


@cython.final
@cython.cclass
class PositionLimit:
    """−(q − q_lower) / horizon ≤ q̇ ≤ (q_upper − q) / horizon, less a margin.

    This is a velocity damper (Faverjon and Tournassoud, 1987). The horizon holds the time that the
    arm needs to brake, so it keeps twice the braking distance. A joint past its limit may stay.
    """

    @kernel
    def add_to(self, programme: ProgrammePointer, state: StatePointer) -> cython.void:
        for i in range(programme.n):
            add_range(programme, POSITION, i, -self.rate(state, i, -1.0), self.rate(state, i, 1.0))

    @kernel
    def rate(self, state: StatePointer, i: cython.int, direction: float) -> float:
        room = room_ahead(state.joints, i, state.q[i], direction) / state.joints.unit[i]
        return max(0.0, room - LIMIT_MARGIN) / state.horizon
