"""Trying a goal on the model before anything moves, to find its path or why to refuse it."""

import math
from typing import Any, NamedTuple

import numpy as np

from twist_tools.control.command import Command
from twist_tools.control.goal import Goal, Outcome
from twist_tools.control.line import Bounds, Line, Trace
from twist_tools.control.units import clearance
from twist_tools.kinematics import IKResult, IKSolver, Status
from twist_tools.spatial import FloatArray

# m and rad off the line: normally, and from a start at a singularity or a limit.
ON_LINE = (0.0009, math.radians(1))  # leaves 0.1 mm for following the path
NEAR_LINE = (0.0245, math.radians(9.8))

SINGULAR_VALUE = 0.02  # of the unitless Jacobian, below which a start counts as singular
NEAR_LIMIT = 0.02  # rad
EASING = (0.1, 0.3, 0.8)  # rad around a solution at a limit, in which to look for one that is not

# No joint may swing farther than this many radians, plus this many for each radian of the goal.
FREE_SWING, SWING_RATIO = 0.35, 4.0

# The laws to try, each a damping, an avoidance and a margin as in kernels/clik.py. The first keeps
# room for the trim; the detours cut the corner at a singularity rather than swing through it.
CAREFUL, PLAIN = (1e-4, 1.0, NEAR_LIMIT), (1e-4, 0.0, 0.0)
DETOURS = ((1e-3, 1.0, 0.0), (1e-2, 1.0, 0.0))


class Plan(NamedTuple):
    """A rehearsed joint path. If the goal is refused, it is the line up to where that failed."""

    points: FloatArray
    position_deviation: float
    """m, the largest distance from the line."""
    orientation_deviation: float
    """rad, the largest angle from the shortest turn."""
    joint_travel: float
    """rad or m, the farthest that a joint gets from its start."""
    reconfigured: bool
    refusal: Outcome | None


def rehearse(command: Command, q_start: FloatArray, goal: Goal, max_trim: float) -> Plan:
    """Plan the straight line to a goal, or else a move in joint space if the goal allows one."""
    line = Line(command, q_start, goal.T_base_goal, goal.position_only)
    awkward = _is_awkward(command, q_start, goal.position_only)
    bounds = _bounds(command, line, goal, awkward)
    traces = []
    for law in (CAREFUL, PLAIN, *(DETOURS if awkward else ())):
        traces.append(line.trace(bounds, *law))
        if traces[-1].arrived:
            points = traces[-1].points
            cramped = None if goal.allow_reconfigure else _cramped(command, points, 0.5 * max_trim)
            return _plan(line, points, refusal=cramped)

    status, reason = _why_not(command, line, bounds, traces[1])
    solution = _solve(command, goal, q_start, nearest=goal.allow_reconfigure)
    if solution.status == Status.OUT_OF_REACH:
        status = Status.OUT_OF_REACH
        reason = "the goal is out of reach, with or without allow_reconfigure"
    elif not solution.success:
        status = status if status == Status.JOINT_LIMIT else Status.NOT_CONVERGED
        reason += "; allow_reconfigure would not get there either, as no IK solution was found"
    elif goal.allow_reconfigure:
        q_goal = np.clip(_off_limits(command, goal, solution.q), command.lower, command.upper)
        return _plan(line, np.linspace(q_start, q_goal, 100), reconfigured=True)
    else:
        reason += "; allow_reconfigure would get there in joint space"
    return _plan(line, traces[1].points, refusal=Outcome(status, reason))


def _plan(
    line: Line, points: FloatArray, reconfigured: bool = False, refusal: Outcome | None = None
) -> Plan:
    distance, angle = line.deviations(points).max(axis=0).tolist()
    travel = float(abs(points - points[0]).max())
    return Plan(points.copy(), distance, angle, travel, reconfigured, refusal)


def _is_awkward(command: Command, q: FloatArray, position_only: bool) -> bool:
    """Tell whether a start is at a singularity or a limit."""
    weakest = clearance(command.chain, q, 3 if position_only else 6)
    room = _room(command, q) / command.unit
    return bool(weakest < SINGULAR_VALUE or room.min() < NEAR_LIMIT)


def _bounds(command: Command, line: Line, goal: Goal, awkward: bool) -> Bounds:
    distance, angle = NEAR_LINE if awkward else ON_LINE
    if command.chain.dof < 6:  # it cannot choose its orientation on the way
        angle = NEAR_LINE[1]
    extent = line.angle + line.length / (0.5 * command.chain.reach.size)
    swing = FREE_SWING + SWING_RATIO * extent
    return Bounds(distance, angle, swing, goal.position_tolerance, goal.orientation_tolerance)


def _solve(command: Command, goal: Goal, seed: FloatArray, **options: Any) -> IKResult:
    """Solve so as to leave most of the tolerances to the real arm."""
    share = 0.1 if command.chain.dof >= 6 else 0.5  # with fewer joints, few goals are met exactly
    return IKSolver(
        command.chain,
        share * goal.position_tolerance,
        share * goal.orientation_tolerance,
        position_only=goal.position_only,
        **options,
    ).solve(goal.T_base_goal, seed)


def _off_limits(command: Command, goal: Goal, q: FloatArray) -> FloatArray:
    """Return a solution beside q that is off the limits, if the arm has the freedom."""
    margin = NEAR_LIMIT * command.unit
    half_range = (command.upper - command.lower) / 2
    if (_room(command, q) >= margin).all() or (half_range <= margin).any():
        return q
    for distance in EASING:
        inset = np.minimum(distance * command.unit, half_range)
        seed = np.clip(q, command.lower + inset, command.upper - inset)
        if eased := _solve(
            command, goal, seed, max_joint_change=inset - margin, max_iterations=200
        ):
            return eased.q
    return q


def _room(command: Command, q: FloatArray) -> FloatArray:
    return np.minimum(q - command.lower, command.upper - q)


def _cramped(command: Command, points: FloatArray, margin: float) -> Outcome | None:
    """Refuse to go so near a limit that a joint which sags could not be trimmed."""
    before, after = (_room(command, q) / command.unit for q in (points[0], points[-1]))
    if not (cramped := (after < margin) & (after < before - 0.1 * margin)).any():
        return None
    name = command.chain.joint_names[cramped.argmax()]
    return Outcome(
        Status.JOINT_LIMIT,
        f"joint {name!r} would end at its limit, with no room to make up for sag; "
        "allow_reconfigure would get there, on the straight line",
    )


def _why_not(command: Command, line: Line, bounds: Bounds, trace: Trace) -> Outcome:
    names, q = command.chain.joint_names, trace.points[-1]
    where = f"{100 * trace.progress:.0f} % of the way along the straight line"
    swings = abs(q - trace.points[0]) / command.unit
    if trace.pinned >= 0:
        limit = f"its limit of {q[trace.pinned]:.3f}"
        return Outcome(Status.JOINT_LIMIT, f"joint {names[trace.pinned]!r} meets {limit}, {where}")
    if swings.max() > bounds.swing:
        swing = f"joint {names[swings.argmax()]!r} would swing by over {swings.max():.2f} rad"
        return Outcome(Status.SINGULAR, f"{swing} near a singularity, {where}")
    if len(names) < 6 and line.deviations(q)[0] <= ON_LINE[0]:
        lack = f"{len(names)} joints cannot give the orientation {where} (try position_only)"
        return Outcome(Status.SINGULAR, lack)
    return Outcome(Status.SINGULAR, f"the arm meets a singularity or the end of its reach, {where}")
