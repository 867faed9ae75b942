"""The distance from singularities."""

import cython

from twist_tools.control.servo.kernels.programme import (
    SINGULARITY,
    Cause,
    ProgrammePointer,
    add_row,
)
from twist_tools.control.servo.kernels.state import StatePointer, task_jacobian
from twist_tools.control.servo.kernels.svd import DecompositionPointer
from twist_tools.kinematics.kernels.arm import ColumnArray, JointArray
from twist_tools.kinematics.kernels.damped import six_dot
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.motion import six_add_scaled

SINGULAR_HALT = cython.declare(cython.double, 0.005)  # of the unitless Jacobian
SINGULAR_REACH = cython.declare(cython.double, 0.3)  # greater values are left out
LEAST_HALT = cython.declare(cython.double, 0.0033)  # for an arm that has started beyond the halt
PROBE = cython.declare(cython.double, 1e-6)  # rad, the step of the finite difference


@kernel
def is_lost(sigma: float) -> cython.bint:
    return sigma < 0.5 * SINGULAR_HALT


@cython.final
@cython.cclass
class SingularityLimit:
    """dσ/dt ≥ −(σ − σ_halt) / horizon, for each small singular value σ = uᵀ J v.

    This is a velocity damper (Faverjon and Tournassoud, 1987) on the singular values.
    As mixed derivatives commute, ∂σ/∂qᵢ = uᵀ (∂J/∂qᵢ) v is uᵀ times the derivative of J's column i
    along v. A value under half of σ_halt has no row: only an arm that started at a singularity has
    one, and it may leave by either side.

    An arm that has been nearer than σ_halt may go back there, until it has been four times as far.
    Otherwise a jog would be trapped where σ peaks along its line, with a halt on either side.
    """

    halt: cython.double
    floors: JointArray  # a value that has slipped below this is pushed back

    def __init__(self) -> None:
        self.halt = SINGULAR_HALT

    @kernel
    def add_to(
        self, programme: ProgrammePointer, state: StatePointer, svd: DecompositionPointer
    ) -> cython.void:
        n = programme.n
        moved = cython.declare(ColumnArray)
        self.note_values(n, svd)
        for k in range(n):
            sigma = svd.values[k]
            if not is_lost(sigma) and sigma < SINGULAR_REACH:
                task_jacobian(state, PROBE, svd.V + k * n, moved)
                self.floors[k] = max(self.floors[k], 0.8 * min(sigma, self.halt))
                room = max(sigma - self.halt, min(sigma - self.floors[k], 0.0))
                a = add_row(programme, Cause(SINGULARITY, k, 0), room / state.horizon)
                for i in range(n):
                    fall = six_add_scaled(state.J[i], -1.0, moved[i])
                    a[i] = six_dot(svd.images[k], fall) / (sigma * PROBE)

    @kernel
    def note_values(self, n: cython.int, svd: DecompositionPointer) -> cython.void:
        least = SINGULAR_REACH
        for k in range(n):
            if not is_lost(svd.values[k]):
                least = min(least, svd.values[k])
        self.halt = min(max(min(self.halt, least), 0.25 * least, LEAST_HALT), SINGULAR_HALT)
