"""The legs through a whole list of waypoints."""

from collections.abc import Iterator
from itertools import groupby, pairwise

import numpy as np

from twist_tools.kinematics import Status
from twist_tools.kinematics.path.following import other_turns
from twist_tools.planning.paths.curve import curve_leg, inside_curve, repeats
from twist_tools.planning.paths.free import (
    check_solvable,
    find_path,
    free_legs,
    goal_batches,
)
from twist_tools.planning.paths.problem import Leg, Problem, RefusalError
from twist_tools.planning.paths.straight import Straight
from twist_tools.spatial import FloatArray


def find_legs(problem: Problem, q_start: FloatArray) -> list[Leg]:
    """Return the legs in order, or raise a refusal whose path begins at the start."""
    waypoints = problem.waypoints
    frees = [k for k, waypoint in enumerate(waypoints) if waypoint.path == "free"]
    legs: list[Leg] = []
    try:
        for first, end in pairwise(sorted({0, *frees, len(waypoints)})):
            q = legs[-1].points[-1] if legs else q_start
            if waypoints[first].path == "free":
                legs += _free_then_lines(problem, first, end, q)
            else:
                legs += _lines(problem, first, end, q)
    except RefusalError as refusal:
        _put_after(legs, refusal)
        raise
    return legs


def _put_after(legs: list[Leg], refusal: RefusalError) -> None:
    refusal.path = np.vstack([*(leg.points for leg in legs), refusal.path])


def _free_then_lines(problem: Problem, first: int, end: int, q_start: FloatArray) -> list[Leg]:
    """Go freely to a waypoint, on a branch from which the lines up to `end` can be finished."""
    if end == first + 1:
        batches = goal_batches(problem, first, q_start)
        return free_legs(problem, first, find_path(problem, first, q_start, next(batches), batches))
    goals = {q.tobytes(): q for q in next(goal_batches(problem, first, q_start, at_once=True))}
    tails: dict[bytes, list[Leg]] = {}
    tried: set[bytes] = set()
    refusals: list[RefusalError] = []

    def can_finish(key: bytes) -> bool:
        if key not in tails:
            tried.add(key)
            try:
                tails[key] = _lines(problem, first + 1, end, goals[key])
            except RefusalError as refusal:
                refusals.append(refusal)
                q = goals.pop(key)
                if refusal.is_final:
                    goals.clear()
                elif problem.waypoints[first].joints is None:
                    for turned in other_turns(problem.limits.chain, q, refusal.path[-1]):
                        if turned.round(9).tobytes() not in tried:
                            goals[turned.round(9).tobytes()] = turned.round(9)
        return key in tails

    while goals:
        if can_finish(next(iter(goals))):
            vertices = find_path(problem, first, q_start, list(goals.values()))
            if can_finish(key := vertices[-1].tobytes()):
                return free_legs(problem, first, vertices) + tails[key]
    farthest = max(refusals, key=lambda refusal: refusal.waypoint)
    if len(refusals) > 1:
        farthest.text += f"; none of {len(refusals)} IK solutions of waypoint {first} does better"
    farthest.path = np.vstack([q_start, farthest.path])
    raise farthest


def _lines(problem: Problem, first: int, end: int, q: FloatArray) -> list[Leg]:
    """Return the lines and curves through the waypoints from `first` up to `end`."""
    waypoints = problem.waypoints
    legs: list[Leg] = []
    try:
        for _, alike in groupby(
            range(first, end), lambda k: waypoints[k].kind if waypoints[k].joints is None else k
        ):
            for indices in _stretches(problem, list(alike), q):
                problem.check_cancelled()
                is_curve = len(indices) > 1
                legs.append(
                    curve_leg(problem, indices, q) if is_curve else _line(problem, indices[0], q)
                )
                q = legs[-1].points[-1]
    except RefusalError as refusal:
        _put_after(legs, refusal)
        raise
    return legs


def _line(problem: Problem, index: int, q: FloatArray) -> Leg:
    try:
        return Straight(problem, index, q).leg()
    except RefusalError as refusal:
        if problem.waypoints[index].joints is None and problem.goal.is_list:
            try:
                check_solvable(problem, index, q)
            except RefusalError as unsolved:
                refusal.is_final = True
                if unsolved.status == Status.OUT_OF_REACH or refusal.status == Status.SINGULAR:
                    refusal.status, refusal.text = unsolved.status, unsolved.text
        raise


def _stretches(problem: Problem, indices: list[int], q: FloatArray) -> Iterator[list[int]]:
    """Part waypoints of one kind into curves, and single ones that a line leads to."""
    if len(indices) == 1:
        yield indices
        return
    kind = problem.waypoints[indices[0]]
    poses = np.array([problem.waypoints[k].pose for k in indices])
    blends = [problem.waypoints[k].blend for k in indices]
    is_new = ~repeats(kind, poses) | (np.diff(blends, prepend=0.0) < 0)
    kept = np.array(indices)[is_new]
    poses = np.concatenate([[problem.arm(indices[0]).chain.pose(q)], poses[is_new]])
    ends = np.flatnonzero(~inside_curve(kind, poses))
    for a, b in pairwise(ends.tolist()):
        yield kept[a:b].tolist()
