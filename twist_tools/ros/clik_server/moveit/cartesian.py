"""compute_cartesian_path: a list of lines, planned as for `plan_only`."""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import accumulate
from typing import Any

import numpy as np

from twist_tools import spatial
from twist_tools.control import Driver
from twist_tools.errors import InvalidInputError
from twist_tools.kinematics import Status
from twist_tools.planning import Goal, Plan, Waypoint, plan_goal
from twist_tools.planning.paths.problem import tool_steps
from twist_tools.planning.planner import check_start
from twist_tools.planning.trajectory import Trajectory
from twist_tools.planning.waypoint import check_count
from twist_tools.ros.clik_server.goals import checked_pose
from twist_tools.ros.clik_server.moveit.group import Group, Measured
from twist_tools.ros.clik_server.moveit.refusals import (
    MoveItError,
    error_code,
    refuse_constraints,
    refusing_as,
)
from twist_tools.ros.messages.commands import NodeTime, trajectory_message
from twist_tools.ros.messages.geometry import pose_numbers
from twist_tools.spatial import FloatArray

JUMP_THRESHOLDS = ("jump_threshold", "prismatic_jump_threshold", "revolute_jump_threshold")
FARTHEST = 1e6  # m
MAX_POINTS = 100_000  # that max_step may add to a trajectory
FIRST_RETREAT = (
    0.002  # m or rad, back from where a path fails; each further try goes 4 times as far
)


class CartesianPaths:
    """It takes the driver's limits, and never moves the arm. `show` gets each plan."""

    def __init__(
        self,
        group: Group,
        driver: Driver,
        time: NodeTime,
        show: Callable[[Plan, Goal], None],
        is_cancelled: Callable[[], bool],
    ) -> None:
        self._group, self._driver, self._time = group, driver, time
        self._show, self._is_cancelled = show, is_cancelled

    def compute(self, request: Any, response: Any, measured: Measured) -> None:
        group, settings = self._group, self._driver.settings
        group.check_name(request.group_name)
        refuse_constraints(request.path_constraints)
        _check_steps(request)
        limits = self._driver.limits.scaled(
            _factor(request, "max_velocity_scaling_factor"),
            _factor(request, "max_acceleration_scaling_factor"),
        )
        state = group.state(measured, request.start_state).complete()
        with refusing_as("START_STATE_INVALID"):
            q = check_start(limits, state.q)
        link = group.link_named(request.link_name or limits.chain.tip)
        tool = group.tool_for(link, state, limits.chain)
        scene = group.scene(state) if request.avoid_collisions else None
        response.start_state = group.state_message(state)
        T_base_start = group.link_pose(link, state)
        with refusing_as("GOAL_STATE_INVALID"):
            speed = self._speed(request, link)
            poses = self._poses(request, link, T_base_start, measured)
            waypoints = [Waypoint(T, tool=tool, max_linear_speed=speed) for T in poses]
        tolerances = settings.goal_position_tolerance, settings.goal_orientation_tolerance
        goal = Goal(limits.chain, waypoints, *tolerances)

        def plan_through(part: list[Waypoint]) -> Plan:
            shorter = Goal(limits.chain, part, *tolerances)
            plan = plan_goal(limits, q, shorter, 0.0, scene, self._is_cancelled)
            if plan.status in (Status.STOPPED, Status.INVALID_REQUEST):
                code = "PREEMPTED" if plan.status == Status.STOPPED else "PLANNING_FAILED"
                raise MoveItError(code, plan.message)
            return plan

        whole = plan = plan_through(waypoints)
        counts = np.arange(len(poses) + 1)
        lengths = np.append(0.0, np.hypot(*tool_steps(np.array([T_base_start, *poses]))).cumsum())
        passed, retreat = float(len(poses)), FIRST_RETREAT
        while not plan.success:
            reached = np.interp(min(passed, _progress(plan, goal, T_base_start)), counts, lengths)
            if reached <= retreat:
                passed = 0.0
                break
            passed, retreat = float(np.interp(reached - retreat, lengths, counts)), 4 * retreat
            plan = plan_through(_up_to(passed, waypoints, T_base_start))
        trajectory = Trajectory(np.zeros(1), q[None], *np.zeros((2, 1, len(q))))
        if plan.success:
            trajectory = _subdivided(plan, goal, request.max_step)
            self._show(plan, goal)
        message = trajectory_message(trajectory, limits.chain.joint_names, self._time)
        message.header.frame_id = group.model_frame
        response.solution.joint_trajectory = message
        response.fraction = passed / len(waypoints)
        response.error_code = error_code("SUCCESS", whole.message)

    def _poses(
        self, request: Any, link: str, T_base_start: FloatArray, measured: Measured
    ) -> list[FloatArray]:
        """As in MoveIt, each pose in the link's own frame counts from the one before."""
        check_count(len(request.waypoints))
        frame = request.header.frame_id
        poses = [
            checked_pose(pose_numbers(pose), f"waypoints[{k}]")
            for k, pose in enumerate(request.waypoints)
        ]
        if abs(np.array(poses)).max() > FARTHEST:
            raise InvalidInputError(f"a waypoint is past the limit of {FARTHEST / 1000:,g} km")
        if self._group.link_named(frame) == link:
            return list(accumulate(poses, np.matmul, initial=T_base_start))[1:]
        return list(self._group.frame_pose(frame, measured) @ poses)

    def _speed(self, request: Any, link: str) -> float | None:
        speed = getattr(request, "max_cartesian_speed", 0.0)
        if speed <= 0.0:
            return None
        if self._group.link_named(request.cartesian_speed_limited_link or link) != link:
            text = f"cartesian_speed_limited_link must be empty, or the path's link {link!r}"
            raise MoveItError("INVALID_LINK_NAME", text)
        return speed


def _check_steps(request: Any) -> None:
    if not request.max_step > 0.0:
        raise MoveItError("FAILURE", f"max_step is {request.max_step}; expected a positive number")
    for field in JUMP_THRESHOLDS:
        if not getattr(request, field) <= 0.0:
            raise MoveItError("FAILURE", f"{field} is not supported: set it to 0, as no path jumps")


def _factor(request: Any, field: str) -> float:
    """One that is outside (0, 1], or that this moveit_msgs lacks, counts as 1."""
    factor = getattr(request, field, 1.0)
    return factor if 0.0 < factor <= 1.0 else 1.0


def _progress(refused: Plan, goal: Goal, T_base_start: FloatArray) -> float:
    """Return how many lines a refused plan has followed, with a share of the one that failed."""
    k = refused.failed_waypoint or 0
    T_base_begin = goal.waypoints[k - 1].pose if k else T_base_start
    whole = _offset(T_base_begin, goal.waypoints[k].pose)
    part = _offset(T_base_begin, goal.tool_pose(refused.path[-1]))
    return k + float(np.clip(part @ whole / (whole @ whole + 1e-18), 0.0, 1.0))


def _offset(T_base_a: FloatArray, T_base_b: FloatArray) -> FloatArray:
    """Return the translation and the rotation vector from a to b, in a's axes."""
    T_a_b = spatial.inverse(T_base_a) @ T_base_b
    return np.append(T_a_b[:3, 3], spatial.log6(T_a_b)[3:])


def _up_to(passed: float, waypoints: list[Waypoint], T_base_start: FloatArray) -> list[Waypoint]:
    """Return the waypoints of so many lines, of which the last is cut short."""
    k = math.ceil(passed) - 1
    T_base_begin = waypoints[k - 1].pose if k else T_base_start
    part = (passed - k) * _offset(T_base_begin, waypoints[k].pose)
    T_begin_end = spatial.pose(part[:3]) @ spatial.exp6([0.0, 0.0, 0.0, *part[3:]])
    return [*waypoints[:k], replace(waypoints[k], pose=T_base_begin @ T_begin_end)]


def _subdivided(plan: Plan, goal: Goal, max_step: float) -> Trajectory:
    """Return a plan's trajectory, with more points where the link goes further than `max_step`."""
    assert plan.spline
    times = plan.trajectory.times
    most = len(times) + MAX_POINTS
    while True:
        steps, _ = tool_steps(goal.tool_pose(plan.positions_at(times)))
        if steps.max() <= max_step:
            return plan.spline.trajectory_at(times)
        if steps.sum() > max_step * MAX_POINTS or len(times) > most:
            raise InvalidInputError(f"max_step {max_step:g} needs over {MAX_POINTS:,} more points")
        counts = np.append(0.0, np.maximum(np.ceil(steps / max_step), 1.0).cumsum())
        times = np.interp(np.arange(counts[-1] + 1), counts, times)
