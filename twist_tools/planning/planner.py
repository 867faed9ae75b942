"""From a goal to a plan: its legs, and then their timing."""

import copy
import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from numbers import Integral
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from twist_tools.collision import Scene
from twist_tools.errors import InvalidInputError
from twist_tools.kinematics import Chain, Status
from twist_tools.planning.goal import Goal
from twist_tools.planning.limits import FAR_OUTSIDE, KNOT_INTERVAL, Limits, LimitSettings
from twist_tools.planning.paths.free import MAX_SAMPLES
from twist_tools.planning.paths.polyline import extremes
from twist_tools.planning.paths.problem import (
    CancelledError,
    Leg,
    Problem,
    RefusalError,
)
from twist_tools.planning.paths.route import find_legs
from twist_tools.planning.paths.straight import Straight
from twist_tools.planning.plan import Plan
from twist_tools.planning.runs.passing import passing_times
from twist_tools.planning.runs.run import Run, time_legs
from twist_tools.planning.runs.speeds import Speeds
from twist_tools.planning.spline import Spline
from twist_tools.planning.timing import check_duration
from twist_tools.planning.waypoint import Waypoint
from twist_tools.spatial import FloatArray

HINT_SHARE = 0.02  # of a search's budget, for a refusal to learn whether free motion would do


class Planner:
    """Plans timed trajectories through waypoints. Threads may share it.

    The same request in the same scene gives the same plan.

    - `settings`: the limits, as a `LimitSettings` or a `DriveSettings` has them.
    - `scene`: plans are clear in it, as it is at each call. By default it is `Scene(chain)`;
      False checks nothing.
    - `max_samples`: the budget of each search for a free motion.
    """

    def __init__(
        self,
        chain: Chain,
        settings: LimitSettings | None = None,
        *,
        scene: Scene | Literal[False] | None = None,
        max_samples: int = MAX_SAMPLES,
    ) -> None:
        if not isinstance(chain, Chain):
            raise InvalidInputError(f"chain is {chain!r:.80}; expected a Chain")
        if not (isinstance(max_samples, Integral) and 1 <= max_samples <= 10**7):
            raise InvalidInputError(f"max_samples is {max_samples!r:.80}; expected 1 to 10,000,000")
        self.chain: Chain = chain
        self.settings = LimitSettings.or_default(settings)
        self.scene: Scene | None = scene_for(chain, scene)
        self._limits: Limits = Limits(chain, self.settings)
        self._max_samples: int = int(max_samples)

    def plan(
        self,
        q_start: ArrayLike,
        waypoints: Iterable[Waypoint],
        *,
        position_tolerance: float = 1e-3,
        orientation_tolerance: float = 1e-2,
        speed_scale: float = 1.0,
        is_cancelled: Callable[[], bool] = lambda: False,
    ) -> Plan:
        """Plan from rest at `q_start` to rest at the last waypoint.

        It ends with the status `STOPPED` soon after `is_cancelled` returns true.
        """
        q = check_start(self._limits, q_start)
        goal = Goal(self.chain, waypoints, position_tolerance, orientation_tolerance, speed_scale)
        return plan_goal(self._limits, q, goal, 0.0, self.scene, is_cancelled, self._max_samples)


def check_start(limits: Limits, q_start: ArrayLike) -> FloatArray:
    """Return a configuration from which a plan may start."""
    q = limits.chain.configuration(q_start, "q_start")
    if (room := limits.room(q)).min() < -FAR_OUTSIDE:
        name, position = limits.chain.joint_names[room.argmin()], q[room.argmin()]
        raise InvalidInputError(f"q_start has {name!r} at {position:g}, far outside its limits")
    return q


def scene_for(chain: Chain, scene: Scene | Literal[False] | None) -> Scene | None:
    """Check a `scene` argument: None stands for `Scene(chain)`, and False for no checks."""
    if scene is None or scene is False:
        return Scene(chain) if scene is None else None
    if not isinstance(scene, Scene):
        raise InvalidInputError(f"scene is {scene!r:.80}; expected a Scene, or False for none")
    scene.snapshot(chain)  # refuses another arm's
    return scene


@np.errstate(over="ignore")  # absurd requests come out as infinite, and are refused as such
def plan_goal(
    limits: Limits,
    q_start: FloatArray,
    goal: Goal,
    max_trim: float,
    scene: Scene | None,
    is_cancelled: Callable[[], bool],
    max_samples: int = MAX_SAMPLES,
) -> Plan:
    """Plan a goal, or say why it is refused."""
    snapshot = scene.snapshot(limits.chain) if scene else None
    problem = Problem(limits, goal, snapshot, max_samples, is_cancelled)
    try:
        if not goal.is_list:
            return _plan_pose(problem, q_start, max_trim)
        return _timed(problem, find_legs(problem, q_start))
    except RefusalError as refusal:
        text = f"waypoint {refusal.waypoint}: {refusal.text}" if goal.is_list else refusal.text
        distance, angle = _off_line(problem, refusal.path)
        figures = (distance, angle, _travel(refusal.path))
        return Plan(refusal.status, text, refusal.path, *figures, failed_waypoint=refusal.waypoint)
    except CancelledError:
        return Plan(Status.STOPPED, "cancelled", q_start[None], 0.0, 0.0, 0.0)


def _plan_pose(problem: Problem, q_start: FloatArray, max_trim: float) -> Plan:
    """Plan the line to a single pose, or else free motion if the goal allows that."""
    goal = problem.goal
    try:
        legs = find_legs(problem, q_start)
    except RefusalError as error:
        refusal = error
    else:
        if not goal.allow_reconfigure:
            _check_room(problem.limits, legs[0].points, 0.5 * max_trim)
        return _timed(problem, legs)
    freely = copy.copy(problem)
    freely.waypoints = (replace(goal.waypoints[0], path="free"),)
    if not goal.allow_reconfigure:
        freely.max_samples = math.ceil(HINT_SHARE * problem.max_samples)
    try:
        legs = find_legs(freely, q_start)
    except RefusalError as error:
        if error.status == Status.OUT_OF_REACH:
            refusal.status = error.status
            refusal.text = "the goal is out of reach, with or without allow_reconfigure"
        elif error.status == Status.COLLISION != refusal.status and error.is_final:
            refusal.status, refusal.text = error.status, error.text
        elif error.status == Status.NOT_CONVERGED and not (
            error.is_final or goal.allow_reconfigure
        ):
            refusal.text += (
                "; a short search found no other way, and allow_reconfigure looks longer"
            )
        else:
            is_unsolved = error.is_final and error.status == Status.NOT_CONVERGED
            cause = "no IK solution was found" if is_unsolved else error.text
            refusal.text += f"; allow_reconfigure would not get there either, as {cause}"
            if refusal.status == Status.SINGULAR:
                refusal.status = error.status
        raise refusal from None
    if not goal.allow_reconfigure:
        refusal.text += "; allow_reconfigure would get there in joint space"
        raise refusal
    plan = _timed(freely, legs)
    distance, angle = _off_line(problem, plan.path)
    return replace(plan, position_deviation=distance, orientation_deviation=angle)


def _check_room(limits: Limits, points: FloatArray, margin: float) -> None:
    """Refuse to go so near a limit that a joint which sags could not be trimmed."""
    before, after = limits.room(points[[0, -1]])
    if (cramped := (after < margin) & (after < before - 0.1 * margin)).any():
        text = (
            f"joint {limits.chain.joint_names[cramped.argmax()]!r} would end at its limit, with no "
            "room to make up for sag; allow_reconfigure would get there, on the straight line"
        )
        raise RefusalError(Status.JOINT_LIMIT, text, 0, points)


def _timed(problem: Problem, legs: list[Leg]) -> Plan:
    limits, speeds = problem.limits, Speeds(problem)
    runs: list[Run] = []
    points, marks, count = [], [], 0
    for run in time_legs(problem, speeds, legs):
        rest = limits.window if runs else 0  # the moving average comes to the stop before it
        points += [run.points[:1]] * rest + [run.points]
        marks += [run.marks[:1]] * rest + [run.marks]
        runs.append(run)
        count += rest + len(run.points)
        try:
            check_duration(count * KNOT_INTERVAL)
        except InvalidInputError as error:
            last = int(run.marks[-1])
            raise RefusalError(Status.INVALID_REQUEST, str(error), last, run.path) from None
    spline = Spline(limits, _joined(points))
    times, distances = passing_times(
        spline.points, _joined(marks), len(problem.waypoints), limits.window
    )
    path = _joined([run.path for run in runs])
    distance, angle = map(max, zip(*(run.deviation for run in runs), strict=True))
    plan = Plan(
        Status.SUCCESS,
        "planned",
        path,
        distance,
        angle,
        _travel(spline.points),
        spline,
        reconfigured=any(leg.kind == "free" for leg in legs),
        scene=problem.bare.snapshot,
        waypoint_times=times,
        waypoint_distances=distances,
        slowdowns=tuple(slowdown for leg in legs for slowdown in speeds.slowdowns(leg)),
    )
    return replace(plan, message=plan.message + plan.remark) if plan.slowdowns else plan


def _joined(arrays: list[FloatArray]) -> FloatArray:
    return np.concatenate(arrays) if len(arrays) > 1 else arrays[0]


def _travel(positions: FloatArray) -> float:
    ranges = zip(positions[0].tolist(), extremes(positions), strict=True)
    return float(max(max(high - start, start - low) for start, (low, high) in ranges))


def _off_line(problem: Problem, path: FloatArray) -> list[float]:
    """Return how far a path gets from the line to a single pose, in m and rad."""
    if problem.goal.is_list:
        return [0.0, 0.0]
    line = Straight(problem, 0, path[0]).line
    return list(line.deviations(path).max(axis=0).tolist())
