"""The speeds that waypoints ask for, and where the arm cannot keep them."""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from twist_tools.planning.paths.problem import Leg, Problem, tool_steps
from twist_tools.planning.plan import Slowdown
from twist_tools.spatial import FloatArray

KEPT = 0.98  # the share of its speed below which the tool counts as slowed


class Speeds:
    def __init__(self, problem: Problem) -> None:
        self._problem, waypoints = problem, problem.waypoints
        self._linear, self._angular = problem.linear_speeds, problem.angular_speeds
        self._scale = problem.speed_scales
        self._is_own = [
            bool(scale < 1 or w.max_linear_speed or w.max_angular_speed or w.tool is not None)
            for scale, w in zip(self._scale.tolist(), waypoints, strict=True)
        ]
        firsts: dict[bytes, int] = {}
        self._tools = np.array([firsts.setdefault(w.kind[0], k) for k, w in enumerate(waypoints)])

    def least_times(self, path: FloatArray, marks: FloatArray) -> FloatArray | None:
        """Return the least time for each step of a path, or None if the limits say it all."""
        if not any(self._is_own[math.floor(marks[0]) + 1 : math.ceil(marks[-1]) + 1]):
            return None
        owners = self._problem.owners(marks)
        joint_times = (abs(np.diff(path, axis=0)) / self._problem.limits.speed).max(axis=1)
        times = joint_times / self._scale[owners]
        tools = self._tools[owners]
        ends = [0, *(np.flatnonzero(np.diff(tools)) + 1).tolist(), len(tools)]
        for first, end in pairwise(ends):
            poses = self._problem.arm(tools[first]).chain.pose(path[first : end + 1])
            distances, angles = tool_steps(poses)
            own = owners[first:end]
            tool_times = np.maximum(distances / self._linear[own], angles / self._angular[own])
            np.maximum(times[first:end], tool_times, out=times[first:end])
        return np.asarray(times)

    def slowdowns(self, leg: Leg) -> Iterator[Slowdown]:
        """Yield where no timing could pass a leg at its speed, apart from its ramps."""
        problem = self._problem
        has_speed = problem.waypoints[leg.waypoint].max_linear_speed is not None
        if not (leg.kind == "curve" or (leg.line and leg.line.length > 1e-3 and has_speed)):
            return
        owners = problem.owners(leg.marks)
        limits, scale = problem.limits, self._scale[owners]
        distances, angles = tool_steps(problem.arm(leg.waypoint).chain.pose(leg.points))
        is_step = distances > 0.01 * distances.mean()  # not where a trace settles at its end
        distances = np.maximum(distances, 1e-12)
        slopes = np.diff(leg.points, axis=0) / distances[:, None]
        slownesses = abs(slopes) / limits.speed / scale[:, None]  # s/m
        if leg.kind == "curve":
            bends = 2 * np.diff(slopes, axis=0) / (distances[1:] + distances[:-1])[:, None]
            slownesses[1:] = np.maximum(slownesses[1:], np.sqrt(abs(bends) / limits.acceleration))
        slownesses = np.column_stack([slownesses, angles / distances / self._angular[owners]])
        causes = (*limits.chain.joint_names, "max_angular_speed")
        worst = slownesses.max(axis=1)
        slow = np.flatnonzero(is_step & (worst * KEPT * self._linear[owners] > 1.0))
        for steps in np.split(slow, np.flatnonzero(np.diff(owners[slow]) > 1) + 1):
            if len(steps):
                k = steps[worst[steps].argmax()]
                first, last = owners[steps[[0, -1]]].tolist()
                yield Slowdown(first, last, float(1 / worst[k]), causes[slownesses[k].argmax()])
