"""Free motion: straight in joint space if that is clear, and otherwise by a search."""

import math
from itertools import pairwise

import numpy as np

from twist_tools.kinematics import Status
from twist_tools.kinematics.path._tracker import NEAR_LIMIT
from twist_tools.planning.paths._space import FreeSpace, Trees
from twist_tools.planning.paths.problem import (
    CLEARANCE,
    DENSE_STEP,
    Arm,
    Leg,
    Problem,
    RefusalError,
    arc_lengths,
)
from twist_tools.spatial import FloatArray

MAX_SAMPLES = 1_000_000  # the default budget of a search
MAX_TRAVEL = 1000.0  # rad or m of one joint
EASING = (0.1, 0.3, 0.8)  # rad around a solution at a limit, in which to look for one that is not

# The margins (m) that are tried in turn, each with its share of the budget. The last is
# restarted, as a tree that is stuck seldom comes free (Luby, Sinclair and Zuckerman, 1993).
MARGINS = ((CLEARANCE, 0.01), (0.001, 0.03), *[(0.0, 0.16)] * 6)
STEP, DOMAIN = 0.7, 3.0  # rad: the longest edge of a tree, and the radius of a dynamic domain
SHORTCUTS, LEAST_GAIN = 24, 0.03  # how many are drawn, and the share of the length worth a proof
BATCH = 128  # samples between two looks at whether the plan is cancelled


def nearest_turns(problem: Problem, index: int, q_start: FloatArray) -> FloatArray:
    """Return a waypoint's joints, with each continuous one at its turn nearest a start."""
    limits, q = problem.limits, problem.waypoints[index].joints
    chain = limits.chain
    if (outside := (q < chain.lower) | (q > chain.upper)).any():
        i = outside.argmax()
        text = (
            f"joint {chain.joint_names[i]!r} is at {q[i]:g}, "
            f"outside its limits of {chain.lower[i]:g} to {chain.upper[i]:g}"
        )
        raise RefusalError(Status.JOINT_LIMIT, text, index, q_start, is_final=True)
    q = np.where(chain.continuous, q_start + (q - q_start + math.pi) % math.tau - math.pi, q)
    if abs(q - q_start).max() > MAX_TRAVEL:
        text = f"a joint would move by more than the limit of {MAX_TRAVEL:g}"
        raise RefusalError(Status.INVALID_REQUEST, text, index, q_start, is_final=True)
    return np.clip(q, limits.lower, limits.upper)


def goal_configurations(problem: Problem, index: int, q_start: FloatArray) -> list[FloatArray]:
    """Return the clear configurations at a waypoint, nearest a start first."""
    arm, waypoint = problem.arm(index), problem.waypoints[index]
    if waypoint.joints is not None:
        q = nearest_turns(problem, index, q_start)
        if arm.snapshot and (names := arm.snapshot.touching(q)):
            text = f"{names[0]!r} touches {names[1]!r} there"
            raise RefusalError(Status.COLLISION, text, index, q_start, is_final=True)
        return [q]
    solver = problem.goal_solver(index)
    solutions = solver.solve_all(waypoint.pose, q_start).q
    if not len(solutions):
        check_solvable(problem, index, q_start)
    is_roomy = arm.limits.room(solutions).min(axis=1) >= NEAR_LIMIT
    if is_roomy.any() and solver.is_redundant:
        solutions = solutions[is_roomy]
    elif solver.is_redundant:
        solutions[0] = _off_limits(problem, index, solutions[0])
    else:  # an arm that sags cannot be trimmed past a limit
        solutions = solutions[np.argsort(~is_roomy, kind="stable")]
    return list(np.clip(solutions, arm.limits.lower, arm.limits.upper))


def check_solvable(problem: Problem, index: int, q: FloatArray) -> None:
    """Refuse a pose for which IK finds no clear solution."""
    solver = problem.goal_solver(index)
    result = solver.solve_batch([problem.waypoints[index].pose], q, threads=1)[0]  # without the GIL
    if not result:
        raise RefusalError(result.status, solver.explain(result), index, q, is_final=True)


def _off_limits(problem: Problem, index: int, q: FloatArray) -> FloatArray:
    """Return a solution beside q that is off the limits, if there is one."""
    limits, pose = problem.limits, problem.waypoints[index].pose
    margin, half_range = NEAR_LIMIT * limits.unit, (limits.upper - limits.lower) / 2
    for distance in EASING if (half_range > margin).all() else ():
        inset = np.minimum(distance * limits.unit, half_range)
        solver = problem.goal_solver(index, max_joint_change=inset - margin, max_iterations=200)
        if eased := solver.solve(pose, np.clip(q, limits.lower + inset, limits.upper - inset)):
            return np.asarray(eased.q)
    return q


def find_path(
    problem: Problem, index: int, q_start: FloatArray, goals: list[FloatArray]
) -> FloatArray:
    """Return the vertices of a short polyline that is proved clear, to one of some goals."""
    arm = problem.arm(index)
    straight = np.array([q_start, goals[0]])
    if not arm.snapshot:
        return straight
    if names := arm.snapshot.touching(q_start):
        for q in goals:
            if not arm.snapshot.check_path([q_start, q]):
                return np.array([q_start, q])
        text = f"{names[0]!r} touches {names[1]!r} at the start; back out on a line first"
        raise RefusalError(Status.COLLISION, text, index, q_start)
    random = None
    for margin, share in MARGINS:
        if arm.space(margin, straight).joins(*straight):
            return straight
        random = random or np.random.default_rng(0)
        roots = np.array([q_start, *goals])
        space, budget = arm.space(margin, roots), int(share * problem.max_samples)
        if (vertices := _search(problem, arm, space, roots, budget, random)) is not None:
            space = arm.space(margin, vertices[[0, -1]])
            return space.shortened(vertices, random.random((SHORTCUTS, 2)), LEAST_GAIN)
    contact = arm.snapshot.check_path(straight)
    text = (
        f"no clear path was found in {problem.max_samples:,} samples, which does not prove that "
        f"there is none{f'; on the direct way, {contact}' if contact else ''}"
    )
    raise RefusalError(Status.NOT_CONVERGED, text, index, q_start)


def _search(
    problem: Problem,
    arm: Arm,
    space: FreeSpace,
    roots: FloatArray,
    budget: int,
    random: np.random.Generator,
) -> FloatArray | None:
    """Sample within the limits, and at most half a turn beyond the roots."""
    limits = arm.limits
    beyond = np.where(arm.chain.prismatic, arm.chain.reach.size, math.pi)
    lower = np.maximum(limits.lower, roots.min(axis=0) - beyond)
    upper = np.minimum(limits.upper, roots.max(axis=0) + beyond)
    trees = Trees(space, roots, 2 * budget + 1000, STEP, DOMAIN)
    for drawn in range(0, budget, BATCH):
        problem.check_cancelled()
        shares = random.random((min(BATCH, budget - drawn), len(lower)))
        if (vertices := trees.grow(lower + shares * (upper - lower))) is not None:
            return vertices
    return None


def free_legs(problem: Problem, index: int, vertices: FloatArray) -> list[Leg]:
    """Return a leg for each edge of a polyline that leads to a waypoint."""
    lengths = arc_lengths(vertices, problem.limits.unit)
    marks = index - 1 + lengths / max(lengths[-1], 1e-30)
    marks[-1] = index
    legs = []
    for a, b in pairwise(range(len(vertices))):
        count = math.ceil((lengths[b] - lengths[a]) / DENSE_STEP) or 1
        shares = np.arange(count + 1) / count
        points = vertices[a] + shares[:, None] * (vertices[b] - vertices[a])
        points[-1] = vertices[b]
        legs.append(Leg("free", points, marks[a] + shares * (marks[b] - marks[a]), index))
    return legs
