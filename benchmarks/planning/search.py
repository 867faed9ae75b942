"""Free motion against mplib, VAMP's published lengths and toppra, with coal as the judge."""

import copy
import json
import os
import subprocess
import sys
import time
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.planning.problems import ROBOTS, empty_scene, read_problems
from benchmarks.tables import progress, table, verdict
from support.collisions import CoalScene, add_objects
from support.jobs import limits_passed
from twist_tools import Planner, Waypoint
from twist_tools.planning import Goal, Limits, LimitSettings
from twist_tools.planning.paths.free import MAX_SAMPLES, find_path
from twist_tools.planning.paths.polyline import arc_lengths, points_at
from twist_tools.planning.paths.problem import Problem, RefusalError

MPLIB_PYTHON = Path(sys.prefix, "numpy1/bin/python")
SETTINGS = LimitSettings(max_linear_speed=5, max_angular_speed=10)  # toppra has no tool limits
SOLVED = {"panda": 1.0, "ur5": 1.0, "fetch": 0.98}
SPACING = 0.01  # rad between the points that coal checks, and that toppra is given


class Result(NamedTuple):
    problem: tuple
    search_time: float
    length: float
    pose_time: float
    duration: float
    path: np.ndarray
    collides: bool
    passes_limit: bool


def evenly(points):
    lengths = arc_lengths(points)
    stations = np.linspace(0, lengths[-1], int(lengths[-1] / SPACING) + 2)
    return points_at(points, np.interp(stations, lengths, np.arange(len(points))))


@cache
def robot_alone(robot):
    """Return its empty scene, its URDF, and coal's scene."""
    empty, urdf = empty_scene(robot)
    return empty, urdf, CoalScene(urdf, empty)


def is_valid(robot, problem):
    """Tell whether Pinocchio and coal have both ends within the limits, and 0.5 mm clear."""
    coal = robot_alone(robot)[2].with_objects(problem.objects)
    return all(
        np.all((coal.oracle.lower <= q) & (q <= coal.oracle.upper)) and not coal.is_within(q, 5e-4)
        for q in (problem.start, problem.goal)
    )


def solve(robot, problem):
    """Search to the problem's joints, and plan to their pose.

    Return None if the problem is not valid, and False if either fails.
    """
    empty, _, oracle = robot_alone(robot)
    chain, limits = empty.chain, Limits(empty.chain, SETTINGS)
    scene = add_objects(copy.copy(empty), problem.objects)
    ends = np.array([problem.start, problem.goal])
    if scene.collides(ends).any() or limits.room(ends).min() < 0:
        return None
    goal = Goal(chain, [Waypoint(joints=problem.goal)], 1e-3, 1e-2)
    request = Problem(limits, goal, scene.snapshot(), MAX_SAMPLES, lambda: False)
    planner = Planner(chain, SETTINGS, scene=scene)
    to_pose = [Waypoint(chain.pose(problem.goal), path="free")]
    began = time.process_time()
    try:
        vertices = find_path(request, 0, problem.start, [problem.goal])
    except RefusalError:
        return False
    searched = time.process_time()
    plans = [planner.plan(problem.start, to_pose)]
    planned = time.process_time()
    plans.append(planner.plan(problem.start, goal.waypoints))
    if not all(plan.success for plan in plans):
        return False
    at_pose, at_joints = (plan.positions_at(plan.duration) for plan in plans)
    judge = oracle.oracle
    assert judge.confirms(at_pose, judge.pose(problem.goal), 1e-3, 1e-2), problem.name
    assert np.allclose([vertices[-1], at_joints], problem.goal), problem.name
    oracle = oracle.with_objects(problem.objects)
    driven = [evenly(plan.positions_at(np.arange(0, plan.duration, 0.002))) for plan in plans]
    return Result(
        problem,
        searched - began,
        arc_lengths(vertices)[-1],
        planned - searched,
        plans[1].duration,
        evenly(plans[1].path),
        any(map(oracle.collides, np.vstack(driven))),
        any(limits_passed(chain, SETTINGS, plan) for plan in plans),
    )


def ask_peers(robot, results):
    """Return mplib's time, and toppra's duration on our path, for each result."""
    empty, urdf, _ = robot_alone(robot)
    chain = empty.chain
    unit = np.where(chain.prismatic, 0.25, 1.0)
    job = {
        "urdf": str(urdf.with_name("for_mplib.urdf")),
        "srdf": str(urdf.with_name(f"{robot}.srdf")),
        "tip": chain.tip,
        "speeds": np.minimum(chain.velocity_limits, SETTINGS.max_joint_speed * unit),
        "accelerations": SETTINGS.max_joint_acceleration * unit,
        "problems": [result.problem._asdict() | {"path": result.path} for result in results],
    }
    run = subprocess.run(
        [MPLIB_PYTHON, Path(__file__).with_name("mplib_process.py")],
        input=json.dumps(job, default=np.ndarray.tolist),
        env={"PATH": os.environ["PATH"]},
        capture_output=True,
        text=True,
    )
    if run.returncode:
        raise RuntimeError(f"mplib: {run.stderr[-1000:]}")
    return np.array(json.loads(run.stdout.splitlines()[-1]))


def measure(robot, every, peer_problems):
    """Each core takes a share of the problems, and then of the peers'."""
    problems = list(read_problems(robot, robot_alone(robot)[0].chain, every))
    with get_context("fork").Pool() as pool:
        outcomes = list(pool.imap(partial(solve, robot), problems))
        answers = [a for a in outcomes if a is not None]
        results = list(filter(None, answers))
        progress(f"{robot}: solved {len(results)} of {len(answers)}; asking mplib")
        shared = [results[i] for i in np.linspace(0, len(results) - 1, peer_problems).astype(int)]
        batches = [shared[i : i + 4] for i in range(0, len(shared), 4)]
        mplib_times, durations = np.hstack(list(pool.imap(partial(ask_peers, robot), batches)))
    dropped = sum(is_valid(robot, p) for p, a in zip(problems, outcomes, strict=True) if a is None)
    factor = np.median(mplib_times) / np.median([result.search_time for result in shared])
    slower = np.array([result.duration for result in shared]) / durations
    _, searches, lengths, poses, _, _, collisions, passes = zip(*results, strict=True)
    longer, in_all = np.mean(lengths) / ROBOTS[robot][2], np.median(poses) / np.median(searches)
    return {
        "valid problems": f"{len(answers)} of {len(problems)}",
        "left out, though valid by coal": verdict(dropped, not dropped),
        "solved": verdict(len(results), len(results) >= SOLVED[robot] * len(answers)),
        "colliding, by coal": verdict(sum(collisions), not any(collisions)),
        "past a limit": verdict(sum(passes), not any(passes)),
        "median time to a shortened path": f"{1e3 * np.median(searches):.2f} ms",
        "mplib's": f"{1e3 * np.median(mplib_times):.0f} ms",
        "mplib's ÷ ours, on its problems; 150 or more": verdict(f"{factor:.0f}", factor >= 150),
        "mean length": f"{np.mean(lengths):.2f} rad",
        "÷ VAMP's; 1.1 or less": verdict(f"{longer:.2f}", longer <= 1.1),
        "median time from a pose to a trajectory": f"{1e3 * np.median(poses):.1f} ms",
        "÷ the search's; 2 or less": verdict(f"{in_all:.2f}", in_all <= 2),
        "duration ÷ toppra's, median and worst; 1.1 or less": verdict(
            f"{np.median(slower):.2f} and {slower.max():.2f}", slower.max() <= 1.1
        ),
    }


def report(quick):
    columns = []
    for robot in ROBOTS:
        columns.append(measure(robot, 7, 28) if quick else measure(robot, 1, 56))
        progress(columns[-1])
    rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
    table("Free motion", ["", *ROBOTS], rows)
