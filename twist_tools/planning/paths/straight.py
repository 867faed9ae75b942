"""The straight line to a waypoint, or why the arm cannot follow it."""

import math

import numpy as np

from twist_tools import spatial
from twist_tools.kinematics import Status
from twist_tools.kinematics.path._tracker import FREE_SWING, NEAR_LIMIT, SWING_RATIO
from twist_tools.planning.goal import Goal, needed_turn
from twist_tools.planning.limits import PRISMATIC_UNIT, Limits
from twist_tools.planning.paths.curve import POSE_STEP, follow_poses
from twist_tools.planning.paths.free import nearest_turns
from twist_tools.planning.paths.line import Corridor, Line, Trace
from twist_tools.planning.paths.polyline import even_steps
from twist_tools.planning.paths.problem import Leg, Problem, RefusalError
from twist_tools.spatial import FloatArray

# m and rad off the line: normally, and from a start at a singularity or a limit.
ON_LINE = (0.0009, math.radians(1))
NEAR_LINE = (0.0245, math.radians(9.8))
SMOOTHING_ERROR = 5e-5  # m that timing may add to those

SINGULAR_VALUE = 0.02  # of the unitless Jacobian, below which a start counts as singular
SCREEN_STEP = 0.05  # rad between the poses of a first, coarse search
MAX_POSES = 100_000  # of a line that is followed pose by pose

# The CLIK options to try, each a damping, an avoidance and a margin. The first keeps room for the
# trim; the detours cut the corner at a singularity rather than swing through it.
CAREFUL, PLAIN = (1e-4, 1.0, NEAR_LIMIT), (1e-4, 0.0, 0.0)
DETOURS = ((1e-3, 1.0, 0.0), (1e-2, 1.0, 0.0))


class Straight:
    """The line from a start to the waypoint at an index."""

    def __init__(self, problem: Problem, index: int, q_start: FloatArray) -> None:
        self._problem, self._index, self._q_start = problem, index, q_start
        self._waypoint = waypoint = problem.waypoints[index]
        self._arm = arm = problem.arm(index)
        T_base_goal = waypoint.pose if waypoint.joints is None else arm.chain.pose(waypoint.joints)
        if waypoint.free_axis:
            T_base_start = arm.chain.pose(q_start)
            turn = spatial.exp6([0.0, 0.0, 0.0, *needed_turn(waypoint, T_base_start, T_base_goal)])
            T_base_goal = T_base_goal.copy()
            T_base_goal[:3, :3] = T_base_start[:3, :3] @ turn[:3, :3]
        self.line = Line(arm.limits, q_start, T_base_goal, waypoint.position_only)
        self._is_awkward = _is_awkward(arm.limits, q_start, waypoint.position_only)
        self._corridor = _corridor(arm.limits, self.line, problem.goal, self._is_awkward)

    def leg(self) -> Leg:
        """Trace it by CLIK. An arm with spare freedom may also search for a use of that."""
        spins = self._waypoint.free_axis and not self._waypoint.position_only
        points = self._search() if spins else None
        if points is None:
            try:
                points = self._trace()
            except RefusalError:
                if spins or (points := self._search()) is None:
                    raise
        marks = even_steps(self._index - 1, self._index, len(points) - 1)
        max_distance = self._corridor.distance + SMOOTHING_ERROR
        return Leg("line", points, marks, self._index, self.line, max_distance)

    def _trace(self) -> FloatArray:
        traces = []
        for options in (CAREFUL, PLAIN, *(DETOURS if self._is_awkward else ())):
            traces.append(self.line.trace(self._corridor, *options))
            if traces[-1].arrived:
                return self._checked(traces[-1].points)
        raise RefusalError(*self._why_not(traces[1]), self._index, traces[1].points)

    def _checked(self, points: FloatArray) -> FloatArray:
        if self._waypoint.joints is not None:
            q_goal = nearest_turns(self._problem, self._index, points[-1])
            points = points + np.linspace(0, q_goal - points[-1], len(points))
            points = np.clip(points, *self._arm.limits.range_from(self._q_start))
            if (self.line.deviations(points) > self._corridor[:2]).any():
                text = "the straight line to their pose ends in other joint positions"
                raise RefusalError(Status.SINGULAR, text, self._index, self._q_start)
        if contact := self._arm.contact(points):
            passed = np.vstack([points[: int(contact.along) + 1], contact.q])
            start, there = self._arm.chain.pose(passed[[0, -1]])[:, :3, 3]
            share = math.dist(start, there) / self.line.length if self.line.length > 1e-3 else None
            tool = ", ".join(f"{round(x, 3) + 0.0:g}" for x in there)
            where = _where(contact.along / len(points) if share is None else share)
            text = f"{where}, with the tool at ({tool}), {contact}"
            raise RefusalError(Status.COLLISION, text, self._index, passed)
        return points

    def _search(self) -> FloatArray | None:
        solver = self._problem.goal_solver(self._index)
        count = _extent(self._arm.limits, self.line) / POSE_STEP
        if self._waypoint.joints is not None or not solver.is_redundant or count > MAX_POSES:
            return None
        if not solver.solve(self._waypoint.pose, self._q_start):
            return None
        if self._problem.goal.allow_reconfigure:  # free motion is at hand, so it may give up early
            coarse = self._follow(count * POSE_STEP / SCREEN_STEP, with_room=False)
            if coarse is None:
                return None
        points = self._follow(count, with_room=True)
        return None if points is None or self._arm.contact(points) else points

    def _follow(self, intervals: float, with_room: bool) -> FloatArray | None:
        poses = self.line.poses(math.ceil(intervals) + 1)
        path, _ = follow_poses(self._problem, self._index, poses, self._q_start, None, with_room)
        swing = (abs(path.q - self._q_start) / self._arm.limits.unit).max()
        return path.q if path.success and swing <= self._corridor.swing else None

    def _why_not(self, trace: Trace) -> tuple[Status, str]:
        limits = self._arm.limits
        names, q, where = limits.chain.joint_names, trace.points[-1], _where(trace.progress)
        swings = abs(q - trace.points[0]) / limits.unit
        if trace.pinned >= 0:
            limit = f"its limit of {q[trace.pinned]:.3f}"
            return Status.JOINT_LIMIT, f"joint {names[trace.pinned]!r} meets {limit}, {where}"
        if swings.max() > self._corridor.swing:
            swing = f"joint {names[swings.argmax()]!r} would swing by over {swings.max():.2f} rad"
            return Status.SINGULAR, f"{swing} near a singularity, {where}"
        if len(names) < 6 and self.line.deviations(q)[0] <= ON_LINE[0]:
            lack = f"{len(names)} joints cannot give the orientation {where} (try position_only)"
            return Status.SINGULAR, lack
        return Status.SINGULAR, f"the arm meets a singularity or the end of its reach, {where}"


def _where(share: float) -> str:
    return f"{100 * share:.0f} % of the way along the straight line"


def _is_awkward(limits: Limits, q: FloatArray, position_only: bool) -> bool:
    """Tell whether a start is at a singularity or a limit."""
    weakest = limits.chain.unitless_singular_values(q, 3 if position_only else 6)[-1]
    return bool(weakest < SINGULAR_VALUE or limits.room(q).min() < NEAR_LIMIT)


def _extent(limits: Limits, line: Line) -> float:
    return line.angle + line.length / (0.5 * limits.chain.reach.size)


def _corridor(limits: Limits, line: Line, goal: Goal, awkward: bool) -> Corridor:
    distance, angle = NEAR_LINE if awkward else ON_LINE
    if limits.chain.dof < 6:  # it cannot choose its orientation on the way
        angle = NEAR_LINE[1]
    swing = FREE_SWING + SWING_RATIO * _extent(limits, line)
    if limits.chain.prismatic.any():
        swing += line.length / PRISMATIC_UNIT
    return Corridor(distance, angle, swing, goal.position_tolerance, goal.orientation_tolerance)
