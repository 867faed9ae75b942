"""One attempt at a goal: damped Gauss-Newton steps that stay within bounds."""

from typing import Any

import cython
from cython.cimports.libc.math import INFINITY, M_PI, ceil, floor, rint

from twist_tools.kinematics.kernels.arm import ColumnArray, Columns, JointArray, arm_forward
from twist_tools.kinematics.kernels.damped import damped_solve, six_dot
from twist_tools.kinematics.kernels.pose_error import (
    GoalAxes,
    PoseError,
    error_jacobian,
    error_rate,
    pose_error,
    rate_weighted,
)
from twist_tools.kinematics.kernels.setup import SolverSetupPointer
from twist_tools.kinematics.kernels.tolerance import excess_over, tolerates
from twist_tools.kinematics.kernels.validity import Validity
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.motion import Vec6, six_add_scaled, six_scale
from twist_tools.spatial.kernels.poses import SE3
from twist_tools.spatial.kernels.vectors import mat_scale, vec_norm, vec_scale, vec_zero

JointBounds: Any = cython.struct(lower=JointArray, upper=JointArray)
JointBoundsPointer: Any = cython.typedef(cython.pointer(JointBounds))

# A configuration, its errors, and `cost`, the sum of their weighted squares.
Candidate: Any = cython.struct(
    cost=cython.double, distance=cython.double, angle=cython.double, q=JointArray
)

# One solve. `T_goal_tip`, `error` and `columns` belong to the configuration last evaluated.
Search: Any = cython.struct(
    setup=SolverSetupPointer,
    validity=Validity,
    T_goal_base=SE3,
    T_goal_tip=SE3,
    error=PoseError,
    iterations=cython.int,
    random=cython.ulonglong,
    scattered=cython.bint,
    blocked=cython.bint,  # `closest` solves the goal, and `validity` refuses it
    seed=cython.p_double,
    seed_cost=cython.double,
    closest=Candidate,
    bounds=JointBounds,
    columns=ColumnArray,
)
SearchPointer: Any = cython.typedef(cython.pointer(Search))

# The options of an attempt. It ends once more than `patience` steps have gained little. `wraps`:
# a joint that passes a limit may take a whole turn back. `relaxed`: aim at the tolerances' edges.
Tactic: Any = cython.struct(patience=cython.int, wraps=cython.bint, relaxed=cython.bint)


@kernel
def clamp(value: float, lower: float, upper: float) -> float:
    return min(max(value, lower), upper)


@kernel
def copy_joints(source: cython.p_double, out: cython.p_double, count: cython.int) -> cython.void:
    i: cython.int
    for i in range(count):
        out[i] = source[i]


@kernel
def nearest_turn(angle: float, target: float, lower: float, upper: float) -> float:
    """Return the angle + 2πk within the bounds that is nearest `target`, or else `angle`."""
    turn: float = 2.0 * M_PI
    turns = clamp(
        rint((target - angle) / turn), ceil((lower - angle) / turn), floor((upper - angle) / turn)
    )
    turned: float = angle + turns * turn
    return turned if lower <= turned <= upper else angle


@kernel
def evaluate(search: SearchPointer, q: cython.p_double, axes: GoalAxes) -> cython.bint:
    """Find the error and the Jacobian at q, and tell whether q solves the goal."""
    setup = search.setup
    T_goal_tip = arm_forward(cython.address(setup.arm), q, search.T_goal_base, search.columns)
    error = pose_error(T_goal_tip, axes)
    search.T_goal_tip = T_goal_tip
    search.error = error
    return tolerates(setup.position, T_goal_tip.t, error.distance) and tolerates(
        setup.orientation, error.vector.angular, error.angle
    )


@kernel
def error_cost(search: SearchPointer) -> float:
    distance = search.setup.per_metre * search.error.distance
    return distance * distance + search.error.angle * search.error.angle


@kernel
def keep(search: SearchPointer, q: cython.p_double) -> cython.void:
    """Store q, which was evaluated last, as the best configuration so far."""
    search.closest.cost = error_cost(search)
    search.closest.distance = search.error.distance
    search.closest.angle = search.error.angle
    copy_joints(q, search.closest.q, search.setup.arm.dof)


@kernel
def linearise(search: SearchPointer, axes: GoalAxes, relaxed: cython.bint) -> Vec6:
    """Turn `columns` into the weighted error's Jacobian, and return the change wanted of it."""
    setup = search.setup
    rate = error_rate(search.T_goal_tip, search.error, axes)
    error = search.error.vector
    if relaxed:
        linear = excess_over(setup.position, error.linear)
        angular = excess_over(setup.orientation, error.angular)
        rate = rate_weighted(linear.weights, angular.weights, rate)
        error = Vec6(linear.vector, angular.vector)
    rate.linear = mat_scale(setup.per_metre, rate.linear)
    rate.corner = mat_scale(setup.per_metre, rate.corner)
    error_jacobian(rate, search.columns, setup.arm.dof)
    return six_scale(-1.0, Vec6(vec_scale(setup.per_metre, error.linear), error.angular))


@kernel
def bounded_step(
    search: SearchPointer,
    q: cython.p_double,
    wanted: Vec6,
    damping: float,
    bounds: JointBoundsPointer,
    wraps: cython.bint,
) -> cython.void:
    """Step q. A joint that would pass a bound is pinned there, and the step is solved again.

    A prismatic joint's column is scaled up with the error: it is linear, and needs less damping.
    """
    arm = cython.address(search.setup.arm)
    columns: Columns = cython.address(search.columns[0])
    step = cython.declare(JointArray)
    i: cython.int
    pinned: cython.bint = True
    search.iterations += 1
    stride = max(2.0, vec_norm(wanted.linear)) / search.setup.per_metre
    for i in range(arm.dof):
        if arm.joints[i].prismatic:
            columns[i] = six_scale(stride, columns[i])
    while pinned:
        pinned = False
        damped_solve(columns, arm.dof, wanted, damping, step)
        for i in range(arm.dof):
            lower, upper = bounds.lower[i], bounds.upper[i]
            unit: float = stride if arm.joints[i].prismatic else 1.0
            moved: float = q[i] + unit * step[i]
            if wraps and arm.joints[i].periodic and not lower <= moved <= upper:
                moved = nearest_turn(moved, moved, lower, upper)
            if moved < lower or moved > upper:
                moved = clamp(moved, lower, upper)
                wanted = six_add_scaled(wanted, (q[i] - moved) / unit, columns[i])
                columns[i] = Vec6(vec_zero(), vec_zero())
                q[i] = moved
                pinned = True
            step[i] = moved
    copy_joints(step, q, arm.dof)


@kernel
def descend(
    search: SearchPointer, q: cython.p_double, bounds: JointBoundsPointer, tactic: Tactic
) -> cython.bint:
    """Step q until it solves the goal or stops gaining, with damping in proportion to ‖e‖²."""
    axes = search.setup.axes
    axes.partial |= tactic.relaxed
    least: float = INFINITY
    while not evaluate(search, q, axes):
        if search.iterations == 0:
            search.seed_cost = error_cost(search)
        if error_cost(search) < search.closest.cost:
            keep(search, q)
        wanted = linearise(search, axes, tactic.relaxed)
        square = six_dot(wanted, wanted)
        tactic.patience -= not square < 0.75 * least
        if tactic.patience < 0 or search.iterations >= search.setup.max_iterations:
            return False
        least = min(least, square)
        bounded_step(search, q, wanted, 0.025 * square + 1e-12, bounds, tactic.wraps)
    return True


@kernel
def attempt(
    search: SearchPointer, q: cython.p_double, bounds: JointBoundsPointer, tactic: Tactic
) -> cython.bint:
    """Aim at the goal itself and, failing that, at anywhere within its tolerances."""
    if descend(search, q, bounds, tactic):
        return True
    tactic.relaxed = True
    tactic.patience += 2
    return search.setup.roomy and descend(search, q, bounds, tactic)
