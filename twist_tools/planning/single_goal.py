"""Planning one goal: its path and timing, or why it is refused."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from twist_tools.collision import Scene, Snapshot
from twist_tools.errors import InvalidInputError
from twist_tools.kinematics import IKResult, IKSolver, Status
from twist_tools.planning.goal import Goal, Outcome
from twist_tools.planning.limits import PRISMATIC_UNIT, Limits
from twist_tools.planning.line import Corridor, Line, Trace
from twist_tools.planning.plan import Plan
from twist_tools.planning.timing import time_path
from twist_tools.spatial import FloatArray

# m and rad off the line: normally, and from a start at a singularity or a limit.
ON_LINE = (0.0009, math.radians(1))
NEAR_LINE = (0.0245, math.radians(9.8))
SMOOTHING_ERROR = 5e-5  # m that timing may add to those

SINGULAR_VALUE = 0.02  # of the unitless Jacobian, below which a start counts as singular
NEAR_LIMIT = 0.02  # rad
EASING = (0.1, 0.3, 0.8)  # rad around a solution at a limit, in which to look for one that is not

# No joint may swing farther than this many radians, plus this many for each radian of the goal.
FREE_SWING, SWING_RATIO = 0.35, 4.0

# The CLIK options to try, each a damping, an avoidance and a margin. The first keeps room for the
# trim; the detours cut the corner at a singularity rather than swing through it.
CAREFUL, PLAIN = (1e-4, 1.0, NEAR_LIMIT), (1e-4, 0.0, 0.0)
DETOURS = ((1e-3, 1.0, 0.0), (1e-2, 1.0, 0.0))


def plan_goal(
    limits: Limits,
    q_start: FloatArray,
    goal: Goal,
    max_trim: float,
    scene: Scene | Snapshot | None = None,
) -> Plan:
    """Plan the straight line to a goal, or else a move in joint space if the goal allows one."""
    snapshot = scene.snapshot(limits.chain) if scene else None
    line = Line(limits, q_start, goal.T_base_goal, goal.position_only)
    awkward = _is_awkward(limits, q_start, goal.position_only)
    corridor = _corridor(limits, line, goal, awkward)
    traces = []
    for options in (CAREFUL, PLAIN, *(DETOURS if awkward else ())):
        traces.append(line.trace(corridor, *options))
        if traces[-1].arrived:
            path = traces[-1].points
            if not goal.allow_reconfigure and (cramped := _cramped(limits, path, 0.5 * max_trim)):
                return _refused(line, path, cramped)
            plan = _timed(limits, line, path, corridor.distance + SMOOTHING_ERROR)
            plan = _proved(limits, line, plan, snapshot)
            if plan.status == Status.COLLISION and goal.allow_reconfigure:
                other = _in_joint_space(limits, line, goal, q_start, snapshot)
                return other if other and other.success else plan
            return plan

    status, reason = _why_not(limits, line, corridor, traces[1])
    solution = _solve(limits, goal, q_start, scene=snapshot)
    if solution.status == Status.OUT_OF_REACH:
        status = Status.OUT_OF_REACH
        reason = "the goal is out of reach, with or without allow_reconfigure"
    elif solution.status == Status.COLLISION:
        status, (a, b) = Status.COLLISION, solution.colliding
        reason = f"at the goal, every IK solution found collides: {a!r} touches {b!r}"
    elif not solution.success:
        status = status if status == Status.JOINT_LIMIT else Status.NOT_CONVERGED
        reason += "; allow_reconfigure would not get there either, as no IK solution was found"
    elif not goal.allow_reconfigure:
        reason += "; allow_reconfigure would get there in joint space"
        reason += ", if that way is clear" if snapshot else ""
    elif other := _in_joint_space(limits, line, goal, q_start, snapshot):
        return other
    return _refused(line, traces[1].points, Outcome(status, reason))


def _in_joint_space(
    limits: Limits, line: Line, goal: Goal, q_start: FloatArray, snapshot: Snapshot | None
) -> Plan | None:
    """Plan the straight move in joint space to the nearest clear solution, if there is one."""
    if not (solution := _solve(limits, goal, q_start, nearest=True, scene=snapshot)):
        return None
    q_goal = np.clip(_off_limits(limits, goal, solution.q), limits.lower, limits.upper)
    plan = _timed(limits, line, np.array([q_start, q_goal]), math.inf)
    return _proved(limits, line, plan, snapshot)


def _proved(limits: Limits, line: Line, plan: Plan, snapshot: Snapshot | None) -> Plan:
    """Return a plan whose timed path is clear, or else a refusal that says where it is not."""
    if not (snapshot and plan.spline):
        return plan
    knots = plan.spline.knot_positions()
    if not (contact := snapshot.check_path(knots)):
        return replace(plan, scene=snapshot)
    passed = np.vstack([knots[: int(contact.along) + 1], contact.q])
    done, whole = (np.linalg.norm(np.diff(q, axis=0), axis=1).sum() for q in (passed, knots))
    way = "the move in joint space" if plan.reconfigured else "the straight line"
    tool = ", ".join(f"{round(x, 3) + 0.0:g}" for x in limits.chain.pose(contact.q)[:3, 3])
    where = f"{100 * done / max(whole, 1e-12):.0f} % of the way along {way}"
    text = f"{where}, with the tool at ({tool}), {contact}"
    return _refused(line, passed, Outcome(Status.COLLISION, text))


def _timed(limits: Limits, line: Line, path: FloatArray, max_distance: float) -> Plan:
    """Time a path, slowly enough that smoothing leaves the tip within a distance of the line."""
    for speed in (1.0, 0.7, 0.5, 0.25, 0.1):
        try:
            spline = time_path(limits.scaled(speed), path)
        except InvalidInputError as error:
            return _refused(line, path, Outcome(Status.INVALID_REQUEST, str(error)))
        figures = _figures(line, spline.knot_positions())
        if figures[0] <= max_distance:
            break
    return Plan(Status.SUCCESS, "planned", path.copy(), *figures, spline, max_distance == math.inf)


def _refused(line: Line, path: FloatArray, refusal: Outcome) -> Plan:
    return Plan(*refusal, path.copy(), *_figures(line, path))


def _figures(line: Line, positions: FloatArray) -> tuple[float, float, float]:
    distance, angle = line.deviations(positions).max(axis=0).tolist()
    return distance, angle, float(abs(positions - positions[0]).max())


def _is_awkward(limits: Limits, q: FloatArray, position_only: bool) -> bool:
    """Tell whether a start is at a singularity or a limit."""
    weakest = limits.chain.unitless_singular_values(q, 3 if position_only else 6)[-1]
    room = _room(limits, q) / limits.unit
    return bool(weakest < SINGULAR_VALUE or room.min() < NEAR_LIMIT)


def _corridor(limits: Limits, line: Line, goal: Goal, awkward: bool) -> Corridor:
    distance, angle = NEAR_LINE if awkward else ON_LINE
    if limits.chain.dof < 6:  # it cannot choose its orientation on the way
        angle = NEAR_LINE[1]
    extent = line.angle + line.length / (0.5 * limits.chain.reach.size)
    swing = FREE_SWING + SWING_RATIO * extent
    if limits.chain.prismatic.any():
        swing += line.length / PRISMATIC_UNIT
    return Corridor(distance, angle, swing, goal.position_tolerance, goal.orientation_tolerance)


def _solve(limits: Limits, goal: Goal, seed: FloatArray, **options: Any) -> IKResult:
    """Solve so as to leave most of the tolerances to the real arm."""
    share = 0.1 if limits.chain.dof >= 6 else 0.5  # with fewer joints, few goals are met exactly
    solver = IKSolver(
        limits.chain,
        share * goal.position_tolerance,
        share * goal.orientation_tolerance,
        position_only=goal.position_only,
        **options,
    )
    return solver.solve_batch([goal.T_base_goal], seed, threads=1)[0]  # releases the GIL


def _off_limits(limits: Limits, goal: Goal, q: FloatArray) -> FloatArray:
    """Return a solution beside q that is off the limits, if the arm has the freedom."""
    margin = NEAR_LIMIT * limits.unit
    half_range = (limits.upper - limits.lower) / 2
    if (_room(limits, q) >= margin).all() or (half_range <= margin).any():
        return q
    for distance in EASING:
        inset = np.minimum(distance * limits.unit, half_range)
        seed = np.clip(q, limits.lower + inset, limits.upper - inset)
        if eased := _solve(limits, goal, seed, max_joint_change=inset - margin, max_iterations=200):
            return eased.q
    return q


def _room(limits: Limits, q: FloatArray) -> FloatArray:
    return np.minimum(q - limits.lower, limits.upper - q)


def _cramped(limits: Limits, points: FloatArray, margin: float) -> Outcome | None:
    """Refuse to go so near a limit that a joint which sags could not be trimmed."""
    before, after = (_room(limits, q) / limits.unit for q in (points[0], points[-1]))
    if not (cramped := (after < margin) & (after < before - 0.1 * margin)).any():
        return None
    name = limits.chain.joint_names[cramped.argmax()]
    return Outcome(
        Status.JOINT_LIMIT,
        f"joint {name!r} would end at its limit, with no room to make up for sag; "
        "allow_reconfigure would get there, on the straight line",
    )


def _why_not(limits: Limits, line: Line, corridor: Corridor, trace: Trace) -> Outcome:
    names, q = limits.chain.joint_names, trace.points[-1]
    where = f"{100 * trace.progress:.0f} % of the way along the straight line"
    swings = abs(q - trace.points[0]) / limits.unit
    if trace.pinned >= 0:
        limit = f"its limit of {q[trace.pinned]:.3f}"
        return Outcome(Status.JOINT_LIMIT, f"joint {names[trace.pinned]!r} meets {limit}, {where}")
    if swings.max() > corridor.swing:
        swing = f"joint {names[swings.argmax()]!r} would swing by over {swings.max():.2f} rad"
        return Outcome(Status.SINGULAR, f"{swing} near a singularity, {where}")
    if len(names) < 6 and line.deviations(q)[0] <= ON_LINE[0]:
        lack = f"{len(names)} joints cannot give the orientation {where} (try position_only)"
        return Outcome(Status.SINGULAR, lack)
    return Outcome(Status.SINGULAR, f"the arm meets a singularity or the end of its reach, {where}")
