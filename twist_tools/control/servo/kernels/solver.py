"""A dual active-set solver for small, strictly convex programmes.

The method is that of Goldfarb and Idnani (1983). It starts at the unconstrained minimum, and takes
in the most violated row while it lets go of any whose multiplier would turn negative. With
H = L Lᵀ, the active rows' L⁻¹ a are kept as Q R, by Gram-Schmidt with reorthogonalisation.
"""

from typing import Any

import cython
from cython.cimports.libc.math import INFINITY, sqrt

from twist_tools.control.servo.kernels.programme import (
    ProgrammePointer,
    SquareArray,
    rates_add_scaled,
    rates_dot,
    rates_norm,
    rates_scale,
    row_coefficients,
    row_value,
)
from twist_tools.kinematics.kernels.arm import Columns, JointArray, JointIntegers
from twist_tools.kinematics.kernels.damped import six_dot
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.motion import Vec6

VIOLATION = cython.declare(cython.double, 1e-9)  # by which a row may be passed
DEPENDENT = cython.declare(cython.double, 1e-10)  # sine of a row's angle to the active ones' span

# L has the reciprocals on its diagonal. Q and R are stored by columns.
Solver: Any = cython.struct(
    n=cython.int,
    active_count=cython.int,
    active=JointIntegers,
    multipliers=JointArray,
    L=SquareArray,
    Q=SquareArray,
    R=SquareArray,
)
SolverPointer: Any = cython.typedef(cython.pointer(Solver))


@kernel
def factorise(solver: SolverPointer, programme: ProgrammePointer) -> cython.void:
    """Find Cholesky's factor of H."""
    n = solver.n = programme.n
    L = cython.address(solver.L[0])
    for i in range(n):
        for j in range(i + 1):
            rest = programme.H[i * n + j] - rates_dot(j, L + i * n, L + j * n)
            L[i * n + j] = rest * L[j * n + j] if j < i else 1.0 / sqrt(rest)


@kernel
def solve_lower(solver: SolverPointer, x: cython.p_double) -> cython.void:
    n = solver.n
    for i in range(n):
        x[i] = (x[i] - rates_dot(i, solver.L + i * n, x)) * solver.L[i * n + i]


@kernel
def solve_upper(solver: SolverPointer, x: cython.p_double) -> cython.void:
    n = solver.n
    i: cython.int
    for i in range(n - 1, -1, -1):
        x[i] *= solver.L[i * n + i]
        rates_add_scaled(i, x, -x[i], solver.L + i * n)


@kernel
def solve_free(solver: SolverPointer, g: cython.p_double, x: cython.p_double) -> cython.void:
    """Write H⁻¹ g."""
    rates_scale(solver.n, 1.0, g, x)
    solve_lower(solver, x)
    solve_upper(solver, x)


@kernel
def solve_twist(solver: SolverPointer, WJ: Columns, V: Vec6, x: cython.p_double) -> cython.void:
    """Write H⁻¹ (W J)ᵀ V: the rates that give a twist if no limit is in the way."""
    for i in range(solver.n):
        x[i] = six_dot(WJ[i], V)
    solve_free(solver, x, x)


@kernel
def orthogonalise(
    solver: SolverPointer,
    programme: ProgrammePointer,
    row: cython.int,
    z: cython.p_double,
    r: cython.p_double,
) -> float:
    """Split a row's L⁻¹ a into Q r + z. Return |z|, or 0 if the active rows span it."""
    n = solver.n
    row_coefficients(n, programme.rows + row, z)
    solve_lower(solver, z)
    whole = rates_norm(n, z)
    for repeat in range(2):
        for j in range(solver.active_count):
            along = rates_dot(n, solver.Q + j * n, z)
            rates_add_scaled(n, z, -along, solver.Q + j * n)
            r[j] = r[j] + along if repeat else along
    length = rates_norm(n, z)
    return length if length > DEPENDENT * whole and solver.active_count < n else 0.0


@kernel
def activate(
    solver: SolverPointer, programme: ProgrammePointer, row: cython.int, multiplier: float
) -> cython.void:
    n, k = solver.n, solver.active_count
    q, r = cython.address(solver.Q[k * n]), cython.address(solver.R[k * n])
    r[k] = orthogonalise(solver, programme, row, q, r)
    rates_scale(n, 1.0 / r[k], q, q)
    solver.active[k], solver.multipliers[k], solver.active_count = row, multiplier, k + 1


@kernel
def deactivate(solver: SolverPointer, programme: ProgrammePointer, k: cython.int) -> cython.void:
    count, solver.active_count = solver.active_count, k
    for j in range(k + 1, count):
        activate(solver, programme, solver.active[j], solver.multipliers[j])


@kernel
def take_in(
    solver: SolverPointer, programme: ProgrammePointer, row: cython.int, x: cython.p_double
) -> cython.bint:
    """Move x onto a violated row. Tell whether that is possible."""
    n = solver.n
    z = cython.declare(JointArray)
    r = cython.declare(JointArray)
    multiplier = 0.0
    j: cython.int
    while True:
        length = orthogonalise(solver, programme, row, z, r)
        excess = row_value(n, programme.rows + row, x) - programme.rows[row].b
        step = excess / (length * length) if length else INFINITY
        blocking: cython.int = -1
        for j in range(solver.active_count - 1, -1, -1):  # r becomes R⁻¹ r
            r[j] /= solver.R[j * n + j]
            rates_add_scaled(j, r, -r[j], solver.R + j * n)
            if r[j] > 0.0 and solver.multipliers[j] < step * r[j]:
                step, blocking = solver.multipliers[j] / r[j], j
        if not step < INFINITY:
            return False
        solve_upper(solver, z)
        rates_add_scaled(n, x, -step if length else 0.0, z)
        rates_add_scaled(solver.active_count, solver.multipliers, -step, r)
        multiplier += step
        if blocking < 0:
            activate(solver, programme, row, multiplier)
            return True
        deactivate(solver, programme, blocking)


@kernel
def project(solver: SolverPointer, programme: ProgrammePointer, x: cython.p_double) -> cython.bint:
    """Move x to the nearest point, in H's metric, that keeps every row. Tell whether there is one.

    From x = H⁻¹ g, that solves the programme.
    """
    solver.active_count = 0
    for _ in range(8 * solver.n + 16):
        worst: cython.int = -1
        most = VIOLATION
        for k in range(programme.count):
            excess = row_value(solver.n, programme.rows + k, x) - programme.rows[k].b
            if excess > most and not is_active(solver, k):
                worst, most = k, excess
        if worst < 0:
            return rates_norm(solver.n, x) < INFINITY
        if not take_in(solver, programme, worst, x):
            return False
    return False


@kernel
def is_active(solver: SolverPointer, row: cython.int) -> cython.bint:
    for j in range(solver.active_count):  # noqa: SIM110
        if solver.active[j] == row:
            return True
    return False
