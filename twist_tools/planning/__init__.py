"""From goals to timed trajectories. Pure functions: no clock, and no state between calls."""

from twist_tools.planning.goal import Goal, Outcome
from twist_tools.planning.limits import Limits, LimitSettings
from twist_tools.planning.plan import Plan
from twist_tools.planning.single_goal import plan_goal
from twist_tools.planning.trajectory import Trajectory

__all__ = ["Goal", "LimitSettings", "Limits", "Outcome", "Plan", "Trajectory", "plan_goal"]
