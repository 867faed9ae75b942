"""A solve: descent from the seed, then from points near it, then from random restarts."""

import cython
from cython.cimports.libc.math import INFINITY, M_PI, fabs

from twist_tools.kinematics.kernels.arm import JointArray
from twist_tools.kinematics.kernels.descent import (
    JointBounds,
    JointBoundsPointer,
    SearchPointer,
    Tactic,
    attempt,
    bounded_step,
    clamp,
    copy_joints,
    error_cost,
    evaluate,
    keep,
    linearise,
    nearest_turn,
)
from twist_tools.kinematics.kernels.random import next_uniform
from twist_tools.kinematics.kernels.setup import SolverSetupPointer
from twist_tools.kinematics.kernels.validity import is_allowed
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.motion import Vec6, six_add_scaled
from twist_tools.spatial.kernels.poses import SE3, se3_apply
from twist_tools.spatial.kernels.vectors import vec_norm, vec_sub, vec_zero

NEAR = cython.declare(cython.double, 0.3)  # a solution this close in every joint ends the search
SETTLING_STEPS = cython.declare(cython.int, 40)
CLOSE_COST = cython.declare(
    cython.double, 1.0
)  # a seed whose error costs less is close to the goal


@kernel
def out_of_reach(setup: SolverSetupPointer, T_base_goal: SE3) -> cython.bint:
    i: cython.int
    for i in range(2):
        sphere = setup.spheres[i]
        if vec_norm(vec_sub(se3_apply(T_base_goal, sphere.point), sphere.centre)) > sphere.radius:
            return True
    return False


@kernel
def scatter(search: SearchPointer, bounds: JointBoundsPointer, q: cython.p_double) -> cython.void:
    """Draw q from the bounds, or from one turn of them around the seed where they are wider."""
    search.scattered = True
    i: cython.int
    for i in range(search.setup.arm.dof):
        lower, upper = bounds.lower[i], bounds.upper[i]
        if search.setup.arm.joints[i].periodic or upper - lower > 1e3:
            lower = max(lower, min(search.seed[i] - M_PI, upper - 2.0 * M_PI))
            upper = min(upper, lower + 2.0 * M_PI)
        q[i] = lower + next_uniform(cython.address(search.random)) * (upper - lower)


@kernel
def unwind(search: SearchPointer, q: cython.p_double) -> float:
    """Take needless whole turns out of q, and return its largest difference from the seed."""
    largest: float = 0.0
    i: cython.int
    for i in range(search.setup.arm.dof):
        seed = search.seed[i]
        if fabs(q[i] - seed) > M_PI and search.setup.arm.joints[i].periodic:
            q[i] = nearest_turn(q[i], seed, search.bounds.lower[i], search.bounds.upper[i])
        largest = max(largest, fabs(q[i] - seed))
    return largest


@kernel
def squared_gap(a: cython.p_double, b: cython.p_double, count: cython.int) -> float:
    total: float = 0.0
    i: cython.int
    for i in range(count):
        total += (a[i] - b[i]) * (a[i] - b[i])
    return total


@kernel
def accept(search: SearchPointer, q: cython.p_double) -> cython.void:
    """Keep the solution q, so that no later miss replaces it."""
    keep(search, q)
    search.closest.cost = -1.0
    search.blocked = False


@kernel
def box_around_joints(
    search: SearchPointer, centre: cython.p_double, radius: float, box: JointBoundsPointer
) -> cython.void:
    i: cython.int
    for i in range(search.setup.arm.dof):
        box.lower[i] = max(search.bounds.lower[i], centre[i] - radius)
        box.upper[i] = min(search.bounds.upper[i], centre[i] + radius)


@kernel
def search_around_seed(search: SearchPointer, q: cython.p_double) -> cython.bint:
    """Look only near the seed. Close to a singularity, unbounded steps can miss a solution."""
    near = cython.declare(JointBounds)
    box_around_joints(search, search.seed, NEAR, cython.address(near))
    for _ in range(8):
        scatter(search, cython.address(near), q)
        if attempt(search, q, cython.address(near), Tactic(4, False, False)):
            return True
    return False


@kernel
def search_from_seed(search: SearchPointer, q: cython.p_double) -> cython.bint:
    setup = search.setup
    copy_joints(search.seed, q, setup.arm.dof)
    solved = attempt(search, q, cython.address(search.bounds), Tactic(2, False, False))
    if solved:
        moved = unwind(search, q)
        accept(search, q)
        if moved <= NEAR:
            return True
    if search.seed_cost < CLOSE_COST and search_around_seed(search, q):
        accept(search, q)
        return True
    return solved


@kernel
def restart(search: SearchPointer, q: cython.p_double) -> cython.bint:
    scatter(search, cython.address(search.bounds), q)
    return attempt(search, q, cython.address(search.bounds), Tactic(1, True, False))


@kernel
def settle(search: SearchPointer, q: cython.p_double) -> cython.bint:
    """Improve the closest miss by Levenberg-Marquardt steps."""
    setup = search.setup
    axes = setup.axes
    axes.partial = True  # the error whose square is the cost
    damping: float = 0.1 * search.closest.cost
    for _ in range(min(SETTLING_STEPS, setup.max_iterations - search.iterations)):
        copy_joints(search.closest.q, q, setup.arm.dof)
        evaluate(search, q, axes)
        wanted = linearise(search, axes, False)
        bounded_step(search, q, wanted, damping, cython.address(search.bounds), False)
        if evaluate(search, q, axes):
            accept(search, q)
            return True
        if error_cost(search) < search.closest.cost:
            keep(search, q)
            damping *= 0.3
        else:
            damping *= 5.0
    return False


@kernel
def draw_toward(search: SearchPointer, target: cython.p_double, q: cython.p_double) -> cython.void:
    """Move the solution toward `target` in the null space of the goal, while it stays valid."""
    setup = search.setup
    dof = setup.arm.dof
    bounds = cython.address(search.bounds)
    answer: cython.p_double = cython.address(search.closest.q[0])
    share: float = 1.0
    refusals: cython.int = 0
    i: cython.int
    for _ in range(40):
        evaluate(search, answer, setup.axes)
        linearise(search, setup.axes, False)
        wanted = Vec6(vec_zero(), vec_zero())
        for i in range(dof):
            pulled = answer[i] + share * (target[i] - answer[i])
            q[i] = clamp(pulled, bounds.lower[i], bounds.upper[i])
            wanted = six_add_scaled(wanted, answer[i] - q[i], search.columns[i])
        if search.iterations >= setup.max_iterations:
            break
        bounded_step(search, q, wanted, 1e-9, bounds, False)
        if squared_gap(q, answer, dof) < 1e-8:
            break
        solved = attempt(search, q, bounds, Tactic(1, False, False))
        nearer: cython.bint = solved and squared_gap(q, target, dof) < squared_gap(
            answer, target, dof
        )
        if nearer and is_allowed(search.validity, q):
            accept(search, q)
            share = min(1.5 * share, 1.0)
        else:
            share *= 0.5
            refusals += nearer
            if refusals == 4:  # more would only creep up to the obstacle
                break


@kernel
def draw_toward_rest(search: SearchPointer, q: cython.p_double) -> cython.void:
    """A continuous joint rests at whichever turn of its rest position is nearest."""
    rest = cython.declare(JointArray)
    i: cython.int
    for i in range(search.setup.arm.dof):
        joint = search.setup.arm.joints[i]
        rest[i] = search.setup.rest[i]
        if joint.periodic and joint.upper - joint.lower == INFINITY:
            rest[i] = nearest_turn(rest[i], search.closest.q[i], joint.lower, joint.upper)
    draw_toward(search, rest, q)


@kernel
def accept_if_better(search: SearchPointer, q: cython.p_double) -> cython.void:
    """Keep the solution q if it is valid, and the present one is blocked or less near the seed."""
    dof = search.setup.arm.dof
    unwind(search, q)
    nearer: cython.bint = squared_gap(q, search.seed, dof) < squared_gap(
        search.closest.q, search.seed, dof
    )
    if (nearer or search.blocked) and is_allowed(search.validity, q):
        accept(search, q)


@kernel
def search_for_nearer(search: SearchPointer, q: cython.p_double, tries: cython.int) -> cython.void:
    """Restart within half of the budget, and keep the solution nearest the seed."""
    for _ in range(tries):
        if 2 * search.iterations >= search.setup.max_iterations:
            break
        if restart(search, q):
            accept_if_better(search, q)


@kernel
def search_for_valid(search: SearchPointer, q: cython.p_double) -> cython.void:
    """Replace a blocked solution: from ever further around it, then by restarts.

    Only a redundant arm or a wide tolerance has other solutions close by. Every second attempt
    aims at the edges of a wide tolerance. If the seed is close to the goal, the search goes on
    for a valid solution that is nearer to it.
    """
    setup = search.setup
    bounds = cython.address(search.bounds)
    around = cython.declare(JointBounds)
    radius: float = 0.1 if setup.redundant or setup.roomy else INFINITY
    relaxed: cython.bint = False
    close: cython.bint = search.seed_cost < CLOSE_COST
    while search.blocked and search.iterations < setup.max_iterations:
        box_around_joints(search, search.closest.q, radius, cython.address(around))
        scatter(search, cython.address(around), q)
        before = search.iterations
        relaxed = setup.roomy and not relaxed
        if attempt(search, q, bounds, Tactic(1, radius > M_PI, relaxed)):
            accept_if_better(search, q)
        search.iterations = max(search.iterations, before + 1)
        radius *= 1.5
    if close and not search.blocked:
        if radius > M_PI:
            search_for_nearer(search, q, 30)
        if setup.redundant:
            draw_toward(search, search.seed, q)


@kernel
def run_search(search: SearchPointer, hopeless: cython.bint) -> cython.bint:
    """Leave a valid solution in `search.closest`, or else a blocked one or the closest miss."""
    setup = search.setup
    q = cython.declare(JointArray)
    search.iterations = 0
    search.random = 1
    search.seed_cost = 0.0
    search.scattered = search.blocked = False
    search.closest.cost = search.closest.distance = search.closest.angle = INFINITY
    copy_joints(search.seed, search.closest.q, setup.arm.dof)
    solved = search_from_seed(search, q)
    attempts: cython.int = 4 if hopeless else setup.max_iterations
    while not solved and attempts and search.iterations < setup.max_iterations - SETTLING_STEPS:
        attempts -= 1
        solved = restart(search, q)
        if solved:
            accept(search, q)
    solved = solved or settle(search, q)
    unwind(search, search.closest.q)
    if not solved:
        return False
    search.blocked = not is_allowed(search.validity, search.closest.q)
    if search.blocked:
        search_for_valid(search, q)
        if search.blocked:
            return False
    if setup.nearest:
        search_for_nearer(search, q, 200)
    # A restart scatters even the joints that a partial goal does not need.
    if setup.nearest or (setup.axes.partial and search.scattered):
        draw_toward(search, search.seed, q)
    if setup.rests:
        draw_toward_rest(search, q)
    return True
