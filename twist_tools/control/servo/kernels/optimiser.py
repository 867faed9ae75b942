"""A programme together with its solver, and what can be read off a solution."""

from typing import NamedTuple

import cython
import numpy as np

from twist_tools.control.servo.kernels.programme import (
    NOTHING,
    Cause,
    Programme,
    Row,
    rates_add_scaled,
    rates_norm,
    row_coefficients,
    row_value,
)
from twist_tools.control.servo.kernels.solver import Solver, project
from twist_tools.kinematics.kernels.arm import JointArray
from twist_tools.planning.kernels.limits import numbers_in
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.types import FloatArray

LIMIT_NAMES = (
    "",
    "position",
    "speed",
    "acceleration",
    "jerk",
    "tool speed",
    "singularity",
    "collision",
)


class Solved(NamedTuple):
    """A programme as it was solved: minimise |x − centre|²_H subject to A x ≤ b."""

    H: FloatArray
    centre: FloatArray
    A: FloatArray
    b: FloatArray
    limits: list[str]
    """What each row stands for."""
    solution: FloatArray | None


@cython.cfunc
def array_of(x: cython.p_double, count: cython.int) -> object:
    return np.array([x[i] for i in range(count)])


@cython.final
@cython.cclass
class Optimiser:
    """If `record` is a list, each programme is appended to it as a `Solved`."""

    programme: Programme
    rows: Row[800]  # eight a joint, and all the contacts
    solver: Solver
    record = cython.declare(list, visibility="public")

    def __init__(self, n: int) -> None:
        self.programme.n, self.programme.rows = n, self.rows

    @cython.cfunc
    def solve(self, x: cython.p_double) -> cython.bint:
        """Do as `project`."""
        programme, n = cython.address(self.programme), self.programme.n
        if self.record is None:
            return project(cython.address(self.solver), programme, x)
        centre, H = array_of(x, n), np.tril(np.reshape(array_of(programme.H, n * n), (n, n)))
        A, b, limits = np.empty((programme.count, n)), np.empty(programme.count), []
        for k in range(programme.count):
            row_coefficients(n, programme.rows + k, numbers_in(A) + k * n)
            b[k] = programme.rows[k].b
            limits.append(LIMIT_NAMES[programme.rows[k].cause.limit])
        is_solved = project(cython.address(self.solver), programme, x)
        solution = array_of(x, n) if is_solved else None
        self.record.append(Solved(H + np.tril(H, -1).T, centre, A, b, limits, solution))
        return is_solved

    @kernel
    def active_cause(self, j: cython.int) -> Cause:
        return self.programme.rows[self.solver.active[j]].cause

    @kernel
    def costliest(self, free: cython.p_double, least: float) -> Cause:
        """Return the active row that adds most to the cost, if that is over `least`."""
        cause = Cause(NOTHING, 0, 0)
        for j in range(self.solver.active_count):
            row = cython.address(self.programme.rows[self.solver.active[j]])
            loss = self.solver.multipliers[j] * (row_value(self.programme.n, row, free) - row.b)
            if loss > least:
                cause, least = row.cause, loss
        return cause

    @kernel
    def reaction(self) -> float:
        """Return the length of the force with which the active rows hold the solution back."""
        n = self.programme.n
        force = cython.declare(JointArray)
        a = cython.declare(JointArray)
        for i in range(n):
            force[i] = 0.0
        for j in range(self.solver.active_count):
            row_coefficients(n, cython.address(self.programme.rows[self.solver.active[j]]), a)
            rates_add_scaled(n, force, self.solver.multipliers[j], a)
        return rates_norm(n, force)
