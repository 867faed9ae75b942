"""All the distinct solutions of a goal, by restarts until no new one turns up."""

from typing import Any

import cython
from cython.cimports.libc.math import M_PI, fabs, remainder

from twist_tools.kinematics.kernels.arm import JointArray
from twist_tools.kinematics.kernels.descent import (
    SearchPointer,
    bounded_step,
    copy_joints,
    error_cost,
    evaluate,
    linearise,
)
from twist_tools.kinematics.kernels.search import NEAR, restart, unwind
from twist_tools.kinematics.kernels.validity import is_allowed
from twist_tools.spatial.kernels.decorator import kernel

FRUITLESS_RESTARTS = cython.declare(cython.int, 300)  # in a row, which end the search

# `count` configurations, one after the other in `q`, which has room for `most`. The last
# `fruitless` restarts found no other.
Solutions: Any = cython.struct(
    q=cython.p_double, count=cython.int, most=cython.int, fruitless=cython.int
)
SolutionsPointer: Any = cython.typedef(cython.pointer(Solutions))


@kernel
def polish(search: SearchPointer, q: cython.p_double) -> cython.void:
    """Refine a solution by Newton steps, so that two close to a singularity can be told apart."""
    setup = search.setup
    trial = cython.declare(JointArray)
    copy_joints(q, trial, setup.arm.dof)
    evaluate(search, trial, setup.axes)
    least = error_cost(search)
    for _ in range(25):
        if least < 1e-26:
            break
        wanted = linearise(search, setup.axes, False)
        bounded_step(search, trial, wanted, 1e-15, cython.address(search.bounds), False)
        if evaluate(search, trial, setup.axes) and error_cost(search) < least:
            least = error_cost(search)
            copy_joints(trial, q, setup.arm.dof)
        elif setup.redundant:  # its solutions are told apart by their distance alone
            break


@kernel
def is_same_solution(search: SearchPointer, a: cython.p_double, b: cython.p_double) -> cython.bint:
    """Tell whether two are one point, or neighbours in a continuum. Whole turns do not count."""
    setup = search.setup
    middle = cython.declare(JointArray)
    largest: float = 0.0
    i: cython.int
    for i in range(setup.arm.dof):
        change: float = b[i] - a[i]
        if fabs(change) > M_PI and setup.arm.joints[i].periodic:
            change = remainder(change, 2.0 * M_PI)
        largest = max(largest, fabs(change))
        if largest > NEAR:
            return False
        middle[i] = a[i] + 0.5 * change
    if setup.redundant or largest < 1e-4:
        return True
    evaluate(search, a, setup.axes)
    cost = error_cost(search)
    evaluate(search, b, setup.axes)
    cost = max(cost, error_cost(search))
    evaluate(search, middle, setup.axes)
    return error_cost(search) <= cost + 1e-20


@kernel
def is_known(search: SearchPointer, found: SolutionsPointer, q: cython.p_double) -> cython.bint:
    i: cython.int
    for i in range(found.count):
        if is_same_solution(search, found.q + i * search.setup.arm.dof, q):
            return True
    return False


@kernel
def add_if_new(search: SearchPointer, found: SolutionsPointer, q: cython.p_double) -> cython.bint:
    dof = search.setup.arm.dof
    if search.setup.redundant and is_known(search, found, q):
        return False
    polish(search, q)
    unwind(search, q)
    if is_known(search, found, q) or not is_allowed(search.validity, q):
        return False
    copy_joints(q, found.q + found.count * dof, dof)
    found.count += 1
    return True


@kernel
def add_first_solution(search: SearchPointer, found: SolutionsPointer) -> cython.void:
    """Add the valid solution in `search.closest`."""
    dof = search.setup.arm.dof
    q = cython.declare(JointArray)
    copy_joints(search.closest.q, q, dof)
    if not add_if_new(search, found, q):  # it is valid only off the centre of its tolerances
        copy_joints(search.closest.q, found.q, dof)
        found.count = 1


@kernel
def is_complete(found: SolutionsPointer) -> cython.bint:
    return not 0 < found.count < found.most or found.fruitless >= FRUITLESS_RESTARTS


@kernel
def add_solutions(
    search: SearchPointer, found: SolutionsPointer, restarts: cython.int
) -> cython.void:
    q = cython.declare(JointArray)
    while restarts and not is_complete(found):
        restarts -= 1
        search.iterations = 1  # each restart has the whole budget
        is_new: cython.bint = restart(search, q) and add_if_new(search, found, q)
        found.fruitless = 0 if is_new else found.fruitless + 1
