"""From waypoints to timed trajectories. Pure functions: no clock, and no state between calls."""

from twist_tools.planning.goal import Goal, Outcome
from twist_tools.planning.limits import Limits, LimitSettings
from twist_tools.planning.plan import Plan, Slowdown
from twist_tools.planning.planner import Planner, plan_goal
from twist_tools.planning.trajectory import Trajectory
from twist_tools.planning.waypoint import Waypoint
from twist_tools.planning.waypoint_file import read_waypoints

__all__ = [
    "Goal",
    "LimitSettings",
    "Limits",
    "Outcome",
    "Plan",
    "Planner",
    "Slowdown",
    "Trajectory",
    "Waypoint",
    "plan_goal",
    "read_waypoints",
]
