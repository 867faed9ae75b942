"""The compiled side of `IKSolver`."""

from typing import Any

import cython
import numpy as np
from numpy.typing import ArrayLike

from twist_tools.kinematics.kernels.arm import arm_in
from twist_tools.kinematics.kernels.descent import Search, SearchPointer, clamp, copy_joints
from twist_tools.kinematics.kernels.pose_error import goal_axes
from twist_tools.kinematics.kernels.search import out_of_reach, run_search
from twist_tools.kinematics.kernels.setup import BoundingSphere, SolverSetup, SolverSetupPointer
from twist_tools.kinematics.kernels.tolerance import Tolerance
from twist_tools.kinematics.status import Status
from twist_tools.spatial.kernels.arrays import (
    SINGLE,
    Items,
    as_items,
    as_pose,
    as_vector,
    common_count,
    new_items,
    pose_at,
    wrap_items,
)
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.motion import Vec6
from twist_tools.spatial.kernels.poses import SE3, se3_inverse
from twist_tools.spatial.kernels.vectors import Vec3

STATUSES = cython.declare(tuple, tuple(Status))
SUCCESS = cython.declare(cython.int, Status.SUCCESS)
NOT_CONVERGED = cython.declare(cython.int, Status.NOT_CONVERGED)
OUT_OF_REACH = cython.declare(cython.int, Status.OUT_OF_REACH)

SolveSummary: Any = cython.struct(
    distance=cython.double, angle=cython.double, iterations=cython.int, status=cython.int
)
SolveSummaryPointer: Any = cython.typedef(cython.pointer(SolveSummary))
OUTCOME = np.dtype([("distance", "f8"), ("angle", "f8"), ("iterations", "i4"), ("status", "i4")])


@cython.final
@cython.no_gc
@cython.freelist(8)
@cython.cclass
class IKResult:
    """A solution or, if `success` is false, the closest configuration that was found.

    `q` is always within the limits. The errors, in metres and radians, leave out free axes.
    """

    success = cython.declare(cython.bint, visibility="readonly")
    status = cython.declare(object, visibility="readonly")
    q = cython.declare(object, visibility="readonly")
    position_error = cython.declare(cython.double, visibility="readonly")
    orientation_error = cython.declare(cython.double, visibility="readonly")
    iterations = cython.declare(cython.int, visibility="readonly")

    def __bool__(self) -> bool:
        return self.success

    def __repr__(self) -> str:
        return (
            f"IKResult({self.status.name}, q={self.q}, position_error={self.position_error:.3g}, "
            f"orientation_error={self.orientation_error:.3g}, iterations={self.iterations})"
        )


@cython.cfunc
@cython.inline
def setup_in(packed: bytes) -> SolverSetupPointer:
    return cython.cast(SolverSetupPointer, cython.cast(cython.p_char, packed))


@cython.cfunc
def vec_from(values: Any) -> Vec3:
    return Vec3(values[0], values[1], values[2])


@cython.cfunc
def tolerance_from(region: Any) -> Tolerance:
    return Tolerance(region.radius, vec_from(region.sides), region.margin)


def pack_setup(solver: Any, spheres: Any, per_metre: float) -> bytes:
    """Return the bytes of the `SolverSetup` struct for an `IKSolver`."""
    packed = bytes(cython.sizeof(SolverSetup))  # filled in before anything else can see it
    setup = setup_in(packed)
    setup.arm = arm_in(solver.chain.packed)[0]
    setup.axes = goal_axes(Vec6(vec_from(solver.position.held), vec_from(solver.orientation.held)))
    setup.position = tolerance_from(solver.position)
    setup.orientation = tolerance_from(solver.orientation)
    setup.roomy = solver.position.roomy or solver.orientation.roomy
    setup.per_metre = per_metre
    setup.max_iterations = solver.max_iterations
    setup.nearest = solver.nearest
    setup.rests = solver.rest_posture is not None
    for i, sphere in enumerate(spheres):
        setup.spheres[i] = BoundingSphere(
            vec_from(sphere.point), vec_from(sphere.centre), sphere.radius
        )
    for i in range(setup.arm.dof):
        setup.max_change[i] = solver.max_joint_change[i]
        setup.mid_range[i] = solver.chain.mid_range[i]
        setup.rest[i] = solver.rest_posture[i] if setup.rests else 0.0
    return packed


@kernel
def solve_goal(
    setup: SolverSetupPointer, T_base_goal: SE3, seed: cython.p_double, q: cython.p_double
) -> SolveSummary:
    state = cython.declare(Search)
    search: SearchPointer = cython.address(state)
    search.setup = setup
    search.T_goal_base = se3_inverse(T_base_goal)
    search.seed = q
    i: cython.int
    for i in range(setup.arm.dof):
        joint = setup.arm.joints[i]
        q[i] = clamp(seed[i], joint.lower, joint.upper)
        search.bounds.lower[i] = max(joint.lower, q[i] - setup.max_change[i])
        search.bounds.upper[i] = min(joint.upper, q[i] + setup.max_change[i])
    hopeless = out_of_reach(setup, T_base_goal)
    status = OUT_OF_REACH if hopeless else NOT_CONVERGED
    if run_search(search, hopeless):
        status = SUCCESS
    copy_joints(search.closest.q, q, setup.arm.dof)
    return SolveSummary(search.closest.distance, search.closest.angle, search.iterations, status)


def solve_one(packed: bytes, T_base_goal: ArrayLike, seed: ArrayLike | None) -> IKResult:
    setup = setup_in(packed)
    goal = as_pose(T_base_goal, "goal")
    start: cython.p_double = cython.address(setup.mid_range[0])
    if seed is not None:
        seeds = as_vector(seed, "seed", setup.arm.dof)
        start = seeds.data
    q = new_items(SINGLE, setup.arm.dof, 0)
    outcome = solve_goal(setup, goal, start, q.data)
    return result_of(outcome, q.array)


@cython.cfunc
def result_of(outcome: SolveSummary, q: object) -> IKResult:
    result: IKResult = IKResult.__new__(IKResult)
    result.success = outcome.status == SUCCESS
    result.status = STATUSES[outcome.status]
    result.q = q
    result.position_error = outcome.distance
    result.orientation_error = outcome.angle
    result.iterations = outcome.iterations
    return result


def make_result(status: Any, q: Any, distance: Any, angle: Any, iterations: Any) -> IKResult:
    return result_of(SolveSummary(distance, angle, iterations, status), q)


@cython.final
@cython.cclass
class Batch:
    """Checked goals and seeds, and the arrays `q` and `outcomes` that `solve` fills in."""

    q = cython.declare(object, visibility="readonly")
    outcomes = cython.declare(object, visibility="readonly")
    packed: bytes
    goals: Items
    seeds: Items

    def __init__(self, packed: bytes, goals: ArrayLike, seeds: ArrayLike) -> None:
        self.packed = packed
        self.goals = as_items(goals, "goals", 4, 4)
        self.seeds = as_items(seeds, "seeds", setup_in(packed).arm.dof, 0)
        count = abs(common_count(self.goals, self.seeds))
        self.q = np.empty((count, setup_in(packed).arm.dof))
        self.outcomes = np.empty(count, OUTCOME)

    def solve(self, start: cython.Py_ssize_t, stop: cython.Py_ssize_t) -> None:
        """Solve at most 256 of the goals, without the GIL."""
        setup = setup_in(self.packed)
        q = wrap_items(self.q, len(self.q), setup.arm.dof)
        records = wrap_items(self.outcomes, SINGLE, 0)
        outcomes = cython.cast(SolveSummaryPointer, records.data)
        goals = cython.declare(SE3[256])
        i: cython.Py_ssize_t
        for i in range(start, stop):
            goals[i - start] = pose_at(self.goals, i)
        with cython.nogil:
            for i in range(start, stop):
                outcomes[i] = solve_goal(setup, goals[i - start], self.seeds.at(i), q.at(i))
