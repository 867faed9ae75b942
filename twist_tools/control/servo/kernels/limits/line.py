"""A jog's distance from its line."""

import cython

from twist_tools.control.servo.kernels.programme import (
    SINGULARITY,
    Cause,
    ProgrammePointer,
    add_row,
)
from twist_tools.control.servo.kernels.state import StatePointer
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.vectors import Vec3, vec_dot, vec_norm

FARTHEST = cython.declare(cython.double, 7e-4)  # m


@cython.final
@cython.cclass
class LineLimit:
    """d|e|/dt ≤ (e_max − |e|) / horizon, for the tool's offset e across its line.

    This is a velocity damper too. A twist's direction is held by a finite weight, so an arm in a
    singularity creeps along a twist that it nearly has, and cannot return. There it halts.
    """

    @kernel
    def add_to(self, programme: ProgrammePointer, state: StatePointer, e: Vec3) -> cython.void:
        distance = vec_norm(e)
        room = max(0.0, FARTHEST / state.joints.size - distance)
        if room < distance:
            a = add_row(programme, Cause(SINGULARITY, 0, 0), room / state.horizon)
            for i in range(programme.n):
                a[i] = vec_dot(e, state.J[i].linear) / distance
