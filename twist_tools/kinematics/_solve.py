"""The compiled side of `IKSolver`."""

from typing import Any

import cython
import numpy as np
from numpy.typing import ArrayLike

from twist_tools.kinematics.kernels.arm import arm_in
from twist_tools.kinematics.kernels.descent import (
    Search,
    SearchPointer,
    clamp,
    copy_joints,
    evaluate,
    keep,
)
from twist_tools.kinematics.kernels.pose_error import goal_axes
from twist_tools.kinematics.kernels.search import out_of_reach, run_search
from twist_tools.kinematics.kernels.setup import BoundingSphere, SolverSetup, SolverSetupPointer
from twist_tools.kinematics.kernels.solutions import (
    Solutions,
    add_first_solution,
    add_solutions,
    is_complete,
)
from twist_tools.kinematics.kernels.tolerance import Tolerance
from twist_tools.kinematics.kernels.validity import Validity, validity_in
from twist_tools.kinematics.status import Status
from twist_tools.spatial.kernels.arrays import (
    SINGLE,
    Items,
    as_items,
    as_pose,
    as_vector,
    common_count,
    data_of,
    new_items,
    pose_at,
)
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.motion import Vec6
from twist_tools.spatial.kernels.poses import SE3, se3_inverse
from twist_tools.spatial.kernels.vectors import Vec3

STATUSES = cython.declare(tuple, tuple(Status))
SUCCESS = cython.declare(cython.int, Status.SUCCESS)
NOT_CONVERGED = cython.declare(cython.int, Status.NOT_CONVERGED)
OUT_OF_REACH = cython.declare(cython.int, Status.OUT_OF_REACH)
JOINT_LIMIT = cython.declare(cython.int, Status.JOINT_LIMIT)
COLLISION = cython.declare(cython.int, Status.COLLISION)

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
    With the status `COLLISION`, `q` solves the goal, and `colliding` names two bodies that touch.
    """

    success = cython.declare(cython.bint, visibility="readonly")
    status = cython.declare(object, visibility="readonly")
    q = cython.declare(object, visibility="readonly")
    position_error = cython.declare(cython.double, visibility="readonly")
    orientation_error = cython.declare(cython.double, visibility="readonly")
    iterations = cython.declare(cython.int, visibility="readonly")
    colliding = cython.declare(object, visibility="readonly")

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
    packed = bytes(cython.sizeof(SolverSetup))  # written in place, before it is shared
    setup = setup_in(packed)
    setup.arm = arm_in(solver.chain.packed)[0]
    setup.axes = goal_axes(Vec6(vec_from(solver.position.held), vec_from(solver.orientation.held)))
    setup.position = tolerance_from(solver.position)
    setup.orientation = tolerance_from(solver.orientation)
    setup.roomy = solver.position.roomy or solver.orientation.roomy
    setup.redundant = setup.arm.dof > sum(solver.position.held + solver.orientation.held)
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
def start_search(
    search: SearchPointer, T_base_goal: SE3, seed: cython.p_double, q: cython.p_double
) -> cython.int:
    """Search with `setup` and `validity` set, and return the status. q holds the clamped seed."""
    setup = search.setup
    search.T_goal_base = se3_inverse(T_base_goal)
    search.seed = q
    search.iterations = 0
    stranded: cython.bint = False
    i: cython.int
    for i in range(setup.arm.dof):
        joint = setup.arm.joints[i]
        q[i] = clamp(seed[i], joint.lower, joint.upper)
        search.bounds.lower[i] = max(joint.lower, seed[i] - setup.max_change[i])
        search.bounds.upper[i] = min(joint.upper, seed[i] + setup.max_change[i])
        stranded |= search.bounds.lower[i] > search.bounds.upper[i]
    if stranded:
        evaluate(search, q, setup.axes)
        keep(search, q)
        return JOINT_LIMIT
    hopeless = out_of_reach(setup, T_base_goal)
    if run_search(search, hopeless):
        return SUCCESS
    return COLLISION if search.blocked else OUT_OF_REACH if hopeless else NOT_CONVERGED


@kernel
def solve_goal(
    setup: SolverSetupPointer,
    validity: Validity,
    T_base_goal: SE3,
    seed: cython.p_double,
    q: cython.p_double,
) -> SolveSummary:
    search = cython.declare(Search)
    search.setup, search.validity = setup, validity
    status = start_search(cython.address(search), T_base_goal, seed, q)
    copy_joints(search.closest.q, q, setup.arm.dof)
    return SolveSummary(search.closest.distance, search.closest.angle, search.iterations, status)


@cython.cclass
class SingleSolver:
    """The base of `IKSolver`, with the one method in which a Python frame's time would show."""

    _setup = cython.declare(bytes, visibility="public")
    chain = cython.declare(object, visibility="public")
    scene = cython.declare(object, visibility="public")

    def solve(self, T_base_goal: ArrayLike, seed: ArrayLike | None = None) -> IKResult:
        """Return joint positions that put the tip at the goal, near `seed` or else mid-range."""
        setup = setup_in(self._setup)
        goal = as_pose(T_base_goal, "goal")
        start: cython.p_double = cython.address(setup.mid_range[0])
        if seed is not None:
            seeds = as_vector(seed, "seed", setup.arm.dof)
            start = seeds.data
        q = new_items(SINGLE, setup.arm.dof, 0)
        snapshot = None if self.scene is None else self.scene.snapshot(self.chain)
        outcome = solve_goal(setup, validity_in(snapshot), goal, start, q.data)
        return result_of(outcome, q.array, snapshot)


@cython.final
@cython.auto_pickle(False)
@cython.cclass
class SolutionSampler:
    """Finds up to `most` distinct solutions of a goal, as they are asked for.

    They are clear in a `snapshot`, and keep an `inset` from the limits of each joint that can.
    """

    snapshot: object
    setup: SolverSetup
    seed: Items
    rows: Items
    search: Search
    found: Solutions
    drawn: cython.int

    def __init__(
        self,
        solver: Any,
        snapshot: Any,
        T_base_goal: ArrayLike,
        seed: ArrayLike,
        most: int,
        inset: Any = None,
    ) -> None:
        self.setup, self.snapshot = setup_in(solver._setup)[0], snapshot
        search, setup = cython.address(self.search), cython.address(self.setup)
        if inset is not None:
            insets = as_vector(inset, "inset", setup.arm.dof)
            for i in range(setup.arm.dof):
                joint = cython.address(setup.arm.joints[i])
                if joint.upper - joint.lower > 2.0 * insets.data[i]:
                    joint.lower += insets.data[i]
                    joint.upper -= insets.data[i]
        search.setup, search.validity = setup, validity_in(snapshot)
        goal, seeds = as_pose(T_base_goal, "goal"), as_vector(seed, "seed", setup.arm.dof)
        self.seed = new_items(SINGLE, setup.arm.dof, 0)
        self.rows = new_items(most, setup.arm.dof, 0)
        self.found = Solutions(self.rows.data, 0, most, 0)
        with cython.nogil:
            if start_search(search, goal, seeds.data, self.seed.data) == SUCCESS:
                add_first_solution(search, cython.address(self.found))

    @property
    def is_exhausted(self) -> bool:
        return self.drawn == self.found.count and is_complete(cython.address(self.found))

    @property
    def is_from_seed(self) -> bool:
        """Whether descent from the seed alone has found all that there are so far."""
        return not self.search.scattered

    def draw(self, restarts: cython.int = -1) -> Any:
        """Restart so many times, or else to the end, and return the solutions not yet drawn."""
        with cython.nogil:
            add_solutions(cython.address(self.search), cython.address(self.found), restarts)
        first, self.drawn = self.drawn, self.found.count
        return self.rows.array[first : self.drawn]

    def outcomes(self) -> Any:
        """Return an array of `OUTCOME` for the solutions so far."""
        search, records = cython.address(self.search), np.empty(self.found.count, OUTCOME)
        outcomes = cython.cast(SolveSummaryPointer, data_of(records))
        i: cython.int
        for i in range(self.found.count):
            evaluate(search, self.rows.at(i), search.setup.axes)
            outcomes[i] = SolveSummary(search.error.distance, search.error.angle, 0, SUCCESS)
        return records


@cython.cfunc
def result_of(outcome: SolveSummary, q: object, snapshot: Any) -> IKResult:
    result: IKResult = IKResult.__new__(IKResult)
    result.success = outcome.status == SUCCESS
    result.status = STATUSES[outcome.status]
    result.q = q
    result.position_error = outcome.distance
    result.orientation_error = outcome.angle
    result.iterations = outcome.iterations
    if outcome.status == COLLISION:
        result.colliding = snapshot.touching(q)
    return result


def make_result(
    status: Any, q: Any, distance: Any, angle: Any, iterations: Any, snapshot: Any
) -> IKResult:
    return result_of(SolveSummary(distance, angle, iterations, status), q, snapshot)


@cython.final
@cython.cclass
class Batch:
    """Checked goals and seeds, and the arrays `q` and `outcomes` that `solve` fills in."""

    q = cython.declare(object, visibility="readonly")
    outcomes = cython.declare(object, visibility="readonly")
    packed: bytes
    snapshot: object
    goals: Items
    seeds: Items

    def __init__(self, packed: bytes, goals: ArrayLike, seeds: ArrayLike, snapshot: Any) -> None:
        self.packed, self.snapshot = packed, snapshot
        self.goals = as_items(goals, "goals", 4, 4)
        self.seeds = as_items(seeds, "seeds", setup_in(packed).arm.dof, 0)
        count = abs(common_count(self.goals, self.seeds))
        self.q = np.empty((count, setup_in(packed).arm.dof))
        self.outcomes = np.empty(count, OUTCOME)

    def solve(self, start: cython.Py_ssize_t, stop: cython.Py_ssize_t) -> None:
        """Solve at most 256 of the goals, without the GIL."""
        setup, validity = setup_in(self.packed), validity_in(self.snapshot)
        q = cython.cast(cython.p_double, data_of(self.q))
        outcomes = cython.cast(SolveSummaryPointer, data_of(self.outcomes))
        goals = cython.declare(SE3[256])
        i: cython.Py_ssize_t
        for i in range(start, stop):
            goals[i - start] = pose_at(self.goals, i)
        with cython.nogil:
            for i in range(start, stop):
                seed, out = self.seeds.at(i), q + i * setup.arm.dof
                outcomes[i] = solve_goal(setup, validity, goals[i - start], seed, out)
