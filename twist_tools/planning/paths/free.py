"""Free motion: straight in joint space if that is clear, and otherwise by a search."""

import math
from collections.abc import Iterator
from itertools import chain, islice, pairwise

import numpy as np

from twist_tools.kinematics import Status
from twist_tools.kinematics._solve import SolutionSampler
from twist_tools.kinematics.path._tracker import NEAR_LIMIT
from twist_tools.kinematics.solver import MAX_SOLUTIONS
from twist_tools.planning.paths._space import Trees
from twist_tools.planning.paths.polyline import arc_lengths, edge_points, even_steps, nearest_first
from twist_tools.planning.paths.problem import (
    CLEARANCE,
    FREE_STEP,
    Leg,
    Problem,
    RefusalError,
)
from twist_tools.spatial import FloatArray

MAX_SAMPLES = 1_000_000  # the default budget of a search
MAX_TRAVEL = 1000.0  # rad or m of one joint
# IK first has so many iterations to keep a redundant arm this far (rad) from its limits.
ROOMY_ITERATIONS, ROOM = 500, 1.01 * NEAR_LIMIT

# The margins (m) that are tried in turn, each with its share of the budget. The last is
# restarted, as a tree that is stuck seldom comes free (Luby, Sinclair and Zuckerman, 1993).
MARGINS = ((CLEARANCE, 0.01), (0.001, 0.03), *[(0.0, 0.16)] * 6)
STEP, DOMAIN = 0.7, 3.0  # rad: the longest edge of a tree, and the radius of a dynamic domain
SHORTCUTS, LEAST_GAIN = 24, 0.03  # how many are drawn, and the share of the length worth a proof
# A search starts toward the nearest goal. After each batch of samples it restarts IK, doubles the
# number of its goals, and looks whether the plan is cancelled.
BATCH, LATER_RESTARTS = 1024, 8
# IK's restarts before it: for a redundant arm whose descent from the start fails, and any other.
RESTARTS, FINITE_RESTARTS = 4, 32
STRAIGHT_BATCHES = 8  # of goals, in which to look for a nearer one if no search is needed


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


def goal_batches(
    problem: Problem, index: int, q_start: FloatArray, at_once: bool = False
) -> Iterator[list[FloatArray]]:
    """Yield the clear configurations at a waypoint, in batches that are each sorted nearest first.

    The first is not empty. It has them all if they are wanted `at_once`.
    """
    arm, waypoint = problem.arm(index), problem.waypoints[index]
    if waypoint.joints is not None:
        q = nearest_turns(problem, index, q_start)
        if arm.snapshot and (names := arm.snapshot.touching(q)):
            text = f"{names[0]!r} touches {names[1]!r} there"
            raise RefusalError(Status.COLLISION, text, index, q_start, is_final=True)
        yield [q]
        return
    # An arm that sags cannot be trimmed past a limit, so solutions near one are a last resort.
    solver = problem.unchecked_solver(index, ROOMY_ITERATIONS)
    inset = ROOM * arm.limits.unit if solver.is_redundant else None
    sampler = SolutionSampler(solver, arm.snapshot, waypoint.pose, q_start, MAX_SOLUTIONS, inset)
    if sampler.is_exhausted:
        solver = problem.unchecked_solver(index)
        sampler = SolutionSampler(solver, arm.snapshot, waypoint.pose, q_start, MAX_SOLUTIONS)
    if sampler.is_exhausted:
        check_solvable(problem, index, q_start)
    restarts = RESTARTS * (not sampler.is_from_seed) if solver.is_redundant else FINITE_RESTARTS
    while not sampler.is_exhausted:
        yield nearest_first(
            arm.limits, q_start, sampler.draw(-1 if at_once else restarts), NEAR_LIMIT
        )
        restarts = LATER_RESTARTS


def check_solvable(problem: Problem, index: int, q: FloatArray) -> None:
    """Refuse a pose for which IK finds no clear solution."""
    solver = problem.goal_solver(index)
    result = solver.solve_batch([problem.waypoints[index].pose], q, threads=1)[0]  # without the GIL
    if not result:
        raise RefusalError(result.status, solver.explain(result), index, q, is_final=True)


def find_path(
    problem: Problem,
    index: int,
    q_start: FloatArray,
    goals: list[FloatArray],
    later: Iterator[list[FloatArray]] | None = None,
) -> FloatArray:
    """Return the vertices of a short polyline that is proved clear, to one of some goals.

    `later` has batches of more goals, which join the search as it goes on.
    """
    arm = problem.arm(index)
    straight, goals, later = np.array([q_start, goals[0]]), list(goals), later or iter(())
    if not arm.snapshot:
        return straight
    if names := arm.snapshot.touching(q_start):
        for q in chain(goals, *later):
            if not arm.snapshot.check_path([q_start, q]):
                return np.array([q_start, q])
        text = f"{names[0]!r} touches {names[1]!r} at the start; back out on a line first"
        raise RefusalError(Status.COLLISION, text, index, q_start)
    count = 1
    for seed, (margin, share) in enumerate(MARGINS):
        space, budget = arm.space(margin, [q_start]), int(share * problem.max_samples)
        trees = Trees(space, arm.limits, q_start, 2 * budget + 1000, STEP, DOMAIN, seed + 1)
        for q in goals[:count]:
            trees.add_goal(q)
        if space.joins(q_start, goals[0]):
            found = np.array([goals[0], *chain(*islice(later, STRAIGHT_BATCHES))])
            for q in nearest_first(arm.limits, q_start, found, NEAR_LIMIT):
                space.add_end(q)
                if (q == goals[0]).all() or space.joins(q_start, q):
                    return np.array([q_start, q])
        for drawn in range(0, budget, BATCH):
            problem.check_cancelled()
            if drawn or seed:
                goals += next(later, [])
                for q in goals[count : 2 * count]:
                    trees.add_goal(q)
                count = min(2 * count, len(goals))
            if (vertices := trees.grow(min(BATCH, budget - drawn))) is not None:
                return space.shortened(vertices, SHORTCUTS, LEAST_GAIN)
    contact = arm.snapshot.check_path(straight)
    text = (
        f"no clear path was found in {problem.max_samples:,} samples, which does not prove that "
        f"there is none{f'; on the direct way, {contact}' if contact else ''}"
    )
    raise RefusalError(Status.NOT_CONVERGED, text, index, q_start)


def free_legs(problem: Problem, index: int, vertices: FloatArray) -> list[Leg]:
    """Return a leg for each edge of a polyline that leads to a waypoint."""
    lengths = arc_lengths(vertices, problem.limits.unit).tolist()
    marks = [index - 1 + length / max(lengths[-1], 1e-30) for length in lengths[:-1]] + [index]
    legs = []
    for a, b in pairwise(range(len(vertices))):
        count = math.ceil((lengths[b] - lengths[a]) / FREE_STEP) or 1
        points = edge_points(vertices[a], vertices[b], count)
        legs.append(Leg("free", points, even_steps(marks[a], marks[b], count), index))
    return legs
