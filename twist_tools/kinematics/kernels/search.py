"""The whole of a solve: from the seed, then around it, then from anywhere."""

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
from twist_tools.kinematics.kernels.setup import SolverSetupPointer
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.motion import Vec6, six_add_scaled
from twist_tools.spatial.kernels.poses import SE3, se3_apply
from twist_tools.spatial.kernels.vectors import vec_norm, vec_sub, vec_zero

NEAR = cython.declare(cython.double, 0.3)  # a solution this close in every joint ends the search
SETTLING_STEPS = cython.declare(cython.int, 40)


@kernel
def out_of_reach(setup: SolverSetupPointer, T_base_goal: SE3) -> cython.bint:
    i: cython.int
    for i in range(2):
        sphere = setup.spheres[i]
        if vec_norm(vec_sub(se3_apply(T_base_goal, sphere.point), sphere.centre)) > sphere.radius:
            return True
    return False


@kernel
def uniform(search: SearchPointer) -> float:
    """Return the next number in [0, 1) of a sequence that is the same for every solve."""
    multiplier: cython.ulonglong = 6364136223846793005  # Knuth's, for 64 bits
    search.random = search.random * multiplier + 1
    return cython.cast(cython.double, search.random >> 11) / 9007199254740992.0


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
        q[i] = lower + uniform(search) * (upper - lower)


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


@kernel
def search_around_seed(search: SearchPointer, q: cython.p_double) -> cython.bint:
    """Look only near the seed. Close to a singularity, free steps can slide past a solution."""
    near = cython.declare(JointBounds)
    i: cython.int
    for i in range(search.setup.arm.dof):
        near.lower[i] = max(search.bounds.lower[i], search.seed[i] - NEAR)
        near.upper[i] = min(search.bounds.upper[i], search.seed[i] + NEAR)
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
    if search.seed_cost < 1.0 and search_around_seed(search, q):
        accept(search, q)
        return True
    return solved


@kernel
def restart(search: SearchPointer, q: cython.p_double) -> cython.bint:
    scatter(search, cython.address(search.bounds), q)
    return attempt(search, q, cython.address(search.bounds), Tactic(1, True, False))


@kernel
def settle(search: SearchPointer, q: cython.p_double) -> cython.bint:
    """Improve the closest miss by steps that must each gain, as Levenberg and Marquardt do."""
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
    """Slide the solution toward `target` by the motions that leave the goal met."""
    setup = search.setup
    dof = setup.arm.dof
    bounds = cython.address(search.bounds)
    answer: cython.p_double = cython.address(search.closest.q[0])
    share: float = 1.0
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
        if solved and squared_gap(q, target, dof) < squared_gap(answer, target, dof):
            accept(search, q)
            share = min(1.5 * share, 1.0)
        else:
            share *= 0.5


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
def search_for_nearer(search: SearchPointer, q: cython.p_double) -> cython.void:
    """Spend half of the budget on other solutions, and keep the one nearest the seed."""
    dof = search.setup.arm.dof
    for _ in range(200):
        if 2 * search.iterations >= search.setup.max_iterations:
            break
        if restart(search, q):
            unwind(search, q)
            if squared_gap(q, search.seed, dof) < squared_gap(search.closest.q, search.seed, dof):
                accept(search, q)


@kernel
def run_search(search: SearchPointer, hopeless: cython.bint) -> cython.bint:
    """Leave a solution, or else the closest miss, in `search.closest`."""
    setup = search.setup
    q = cython.declare(JointArray)
    search.iterations = 0
    search.random = 1
    search.scattered = False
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
    if solved and setup.nearest:
        search_for_nearer(search, q)
    # A restart scatters even the joints that a partial goal does not need.
    if solved and (setup.nearest or (setup.axes.partial and search.scattered)):
        draw_toward(search, search.seed, q)
    if solved and setup.rests:
        draw_toward_rest(search, q)
    return solved
