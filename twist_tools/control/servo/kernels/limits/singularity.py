"""The distance from singularities."""

import cython
from cython.cimports.libc.math import sqrt

from twist_tools.control.servo.kernels.programme import (
    SINGULARITY,
    Cause,
    ProgrammePointer,
    add_row,
    add_twist_cost,
    rates_add_scaled,
    rates_scale,
)
from twist_tools.control.servo.kernels.state import StatePointer, task_jacobian
from twist_tools.control.servo.kernels.svd import DecompositionPointer, left_vector
from twist_tools.kinematics.kernels.arm import ColumnArray, Columns, JointArray
from twist_tools.kinematics.kernels.damped import six_dot
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.motion import Vec6, six_add_scaled, six_scale
from twist_tools.spatial.kernels.vectors import vec_zero

SINGULAR_HALT = cython.declare(cython.double, 0.005)  # of the unitless Jacobian
SINGULAR_REACH = cython.declare(cython.double, 0.3)  # greater values are left out
PAIR_REACH = cython.declare(cython.double, 0.02)  # two values under this may cross
LEAST_HALT = cython.declare(cython.double, 0.0033)  # for an arm that has started beyond the halt
CURVATURE_GAIN = cython.declare(cython.double, 4.0)  # a row's multiplier over the force on the tool
PROBE = cython.declare(cython.double, 1e-6)  # rad, the step of the finite difference


@kernel
def is_lost(sigma: float) -> cython.bint:
    return sigma < 0.5 * SINGULAR_HALT


@kernel
def least_kept(n: cython.int, svd: DecompositionPointer) -> float:
    least = SINGULAR_REACH
    for k in range(n):
        if not is_lost(svd.values[k]):
            least = min(least, svd.values[k])
    return least


@kernel
def image_slopes(state: StatePointer, v: cython.p_double, slopes: Columns) -> cython.void:
    """Write PROBE times ∂(J v)/∂qᵢ for each joint."""
    task_jacobian(state, PROBE, v, slopes)
    for i in range(state.joints.dof):
        slopes[i] = six_add_scaled(slopes[i], -1.0, state.J[i])


@kernel
def add_curvature_cost(
    programme: ProgrammePointer, state: StatePointer, svd: DecompositionPointer, damping: float
) -> cython.void:
    """Add ½ w |P ∂(J v)/∂q x|² / σ for each small σ. P keeps the other weak or missing twists.

    That bounds the part of σ's Hessian which grows near a singularity, and which its linear row
    leaves out. An arm that lacks joints, and is pressed against that row, would swing to and fro.
    """
    n = programme.n
    slopes = cython.declare(ColumnArray)
    for k in range(n):
        sigma = svd.values[k]
        if is_lost(sigma) or sigma >= PAIR_REACH:
            continue
        image_slopes(state, svd.V + k * n, slopes)
        root = sqrt(CURVATURE_GAIN * damping * (1.0 / sigma - 1.0 / PAIR_REACH))
        for j in range(n):
            if j == k or svd.values[j] >= 2.0 * PAIR_REACH:
                u = left_vector(svd, j)
                for i in range(n):
                    slopes[i] = six_add_scaled(slopes[i], -six_dot(u, slopes[i]), u)
        for i in range(n):
            slopes[i] = six_scale(root / PROBE, slopes[i])
        add_twist_cost(programme, slopes, slopes, Vec6(vec_zero(), vec_zero()))


@kernel
def add_fall(
    programme: ProgrammePointer, state: StatePointer, u: Vec6, v: cython.p_double, room: float
) -> cython.void:
    """Add the row that lets uᵀ J v fall by `room` within the horizon."""
    slopes = cython.declare(ColumnArray)
    image_slopes(state, v, slopes)
    a = add_row(programme, Cause(SINGULARITY, 0, 0), room / state.horizon)
    for i in range(programme.n):
        a[i] = -six_dot(u, slopes[i]) / PROBE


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
        self,
        programme: ProgrammePointer,
        state: StatePointer,
        svd: DecompositionPointer,
        shifts: DecompositionPointer,
    ) -> cython.void:
        """`shifts` decomposes the Jacobian's linear rows alone, or is null."""
        n = programme.n
        least = least_kept(n, svd)
        if shifts:
            least = min(least, least_kept(n, shifts))
        self.halt = min(max(min(self.halt, least), 0.25 * least, LEAST_HALT), SINGULAR_HALT)
        self.add_values(programme, state, svd, self.floors)
        if shifts:
            self.add_values(programme, state, shifts, self.floors + n)

    @kernel
    def add_values(
        self,
        programme: ProgrammePointer,
        state: StatePointer,
        svd: DecompositionPointer,
        floors: cython.p_double,
    ) -> cython.void:
        n = programme.n
        small: cython.int = -1
        for k in range(n):
            sigma = svd.values[k]
            if is_lost(sigma) or sigma >= SINGULAR_REACH:
                continue
            floors[k] = max(floors[k], 0.8 * min(sigma, self.halt))
            room = max(sigma - self.halt, min(sigma - floors[k], 0.0))
            add_fall(programme, state, left_vector(svd, k), svd.V + k * n, room)
            if sigma < PAIR_REACH:
                if small >= 0:
                    self.add_pair(programme, state, svd, small, k)
                small = k

    @kernel
    def add_pair(
        self,
        programme: ProgrammePointer,
        state: StatePointer,
        svd: DecompositionPointer,
        j: cython.int,
        k: cython.int,
    ) -> cython.void:
        """Add the rows for the vectors half way between those of two values.

        Where two values meet, the lesser has no derivative (Overton, 1988): a motion that couples
        them keeps both rows, and still parts them. Its room grows without bound toward PAIR_REACH.
        """
        n = programme.n
        v = cython.declare(JointArray)
        room = max(0.0, 0.5 * (svd.values[j] + svd.values[k]) - self.halt)
        room /= 1.0 - max(svd.values[j], svd.values[k]) / PAIR_REACH
        for sign in range(-1, 2, 2):
            rates_scale(n, 1.0, svd.V + j * n, v)
            rates_add_scaled(n, v, sign, svd.V + k * n)
            u = six_add_scaled(left_vector(svd, j), sign, left_vector(svd, k))
            add_fall(programme, state, six_scale(0.5, u), v, room)
