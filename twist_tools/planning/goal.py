"""What is asked of a motion, and how it ended."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from twist_tools import spatial
from twist_tools.errors import InvalidInputError, as_flag
from twist_tools.kinematics import Chain, Status
from twist_tools.kinematics.region import AXES
from twist_tools.planning.waypoint import (
    Waypoint,
    as_waypoints,
    check_positive,
    check_speed_scale,
)
from twist_tools.spatial import FloatArray


class Goal:
    """Waypoints for a chain, and the tolerances at the last, in metres and radians.

    `allow_reconfigure` is a flag for a request of a single pose, and None for a list.
    """

    def __init__(
        self,
        chain: Chain,
        waypoints: Iterable[Waypoint],
        position_tolerance: float,
        orientation_tolerance: float,
        speed_scale: float = 1.0,
        allow_reconfigure: bool | None = None,
    ) -> None:
        check_positive(position_tolerance, "position_tolerance")
        check_positive(orientation_tolerance, "orientation_tolerance")
        check_speed_scale(speed_scale)
        self.position_tolerance, self.speed_scale = position_tolerance, speed_scale
        self.orientation_tolerance = orientation_tolerance
        self.is_list = allow_reconfigure is None
        self.allow_reconfigure = not self.is_list and as_flag(
            allow_reconfigure, "allow_reconfigure"
        )
        self.waypoints = as_waypoints(waypoints)
        for k, waypoint in enumerate(self.waypoints):
            if waypoint.joints is not None and len(waypoint.joints) != chain.dof:
                count = len(waypoint.joints)
                raise InvalidInputError(f"waypoint {k} has {count} joints; expected {chain.dof}")
        self.chain, self._last = chain, self.waypoints[-1]

    @property
    def T_base_goal(self) -> FloatArray:
        """Where the last waypoint's tool ends."""
        last = self._last
        return last.pose if last.joints is None else self.tool_pose(last.joints)  # type: ignore[no-any-return]

    def tool_pose(self, q: FloatArray) -> FloatArray:
        """Return the pose of the last waypoint's tool, at q or at each of a stack."""
        T_base_tip = self.chain.pose(q)
        return T_base_tip if self._last.tool is None else T_base_tip @ self._last.tool

    def errors(self, q: FloatArray) -> tuple[float, float]:
        """Return the tool's distance and angle from the end. What is free does not count."""
        T_base_tool, T_base_goal = self.tool_pose(q), self.T_base_goal
        turn = needed_turn(self._last, T_base_tool, T_base_goal)
        return math.dist(T_base_tool[:3, 3], T_base_goal[:3, 3]), math.hypot(*turn)

    def is_met(self, distance: float, angle: float) -> bool:
        return distance <= self.position_tolerance and angle <= self.orientation_tolerance


class Outcome(NamedTuple):
    """How a goal or a stream ended, or why it was refused."""

    status: Status
    message: str

    @property
    def success(self) -> bool:
        return self.status == Status.SUCCESS


def needed_turn(waypoint: Waypoint, T_base_tool: FloatArray, T_base_goal: FloatArray) -> FloatArray:
    """Return the least rotation vector, in the tool's axes, that meets a waypoint's orientation."""
    if waypoint.position_only:
        return np.zeros(3)
    T_tool_goal = np.eye(4)
    T_tool_goal[:3, :3] = T_base_tool[:3, :3].T @ T_base_goal[:3, :3]
    if not waypoint.free_axis:
        return spatial.log6(T_tool_goal)[3:]
    i = AXES.index(waypoint.free_axis)
    normal = np.cross(np.eye(3)[i], T_tool_goal[:3, i])
    sine = math.hypot(*normal)
    direction = normal / sine if sine > 1e-12 else np.eye(3)[i - 1]
    return np.asarray(math.atan2(sine, T_tool_goal[i, i]) * direction)


def span(distance: float, angle: float) -> str:
    """Return a distance and an angle as people read them."""
    return f"{1e3 * distance:.2f} mm and {math.degrees(angle):.2f}°"
