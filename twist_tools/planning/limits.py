"""The limits that every motion of an arm keeps."""

import copy
import math
from dataclasses import dataclass

import numpy as np

from twist_tools.kinematics import Chain
from twist_tools.settings import Settings, setting
from twist_tools.spatial import FloatArray

KNOT_INTERVAL = 0.004  # s between the control points of every trajectory
PRISMATIC_UNIT = 0.25  # m that count as a radian, wherever one figure is given for all joints
USABLE = 0.999  # of each limit; the rest is for rounding, and for thinning out a message's points
MAX_SMOOTHING = 0.25  # s; a longer moving average would cut the corners of a path
FAR_OUTSIDE = 0.1  # rad past a limit, from which no motion starts


@dataclass(frozen=True)
class LimitSettings(Settings):
    """For a prismatic joint, each figure in radians counts as a quarter as many metres."""

    max_linear_speed: float = setting(0.25, "The tool's top speed (m/s).", limits=(0.001, 5))
    max_angular_speed: float = setting(1.0, "The tool's top rate (rad/s).", limits=(0.01, 10))
    max_joint_speed: float = setting(
        1.5, "Any joint's top speed, unless the URDF gives less (rad/s).", limits=(0.01, 10)
    )
    max_joint_acceleration: float = setting(
        4.0, "Any joint's acceleration, unless the URDF gives less (rad/s²).", limits=(0.5, 50)
    )
    max_joint_jerk: float = setting(
        500.0, "Any joint's jerk, unless the URDF gives less (rad/s³).", limits=(5, 1e5)
    )


def joint_units(chain: Chain) -> FloatArray:
    """Return what counts as a radian for each joint."""
    return np.where(chain.prismatic, PRISMATIC_UNIT, 1.0)


class Limits:
    """A chain's limits under some settings. It never changes, so threads may share it.

    - `lower`, `upper`, `speed`, `acceleration`: one entry a joint.
    - `linear_speed`, `angular_speed`: the tool's.
    - `unit`: what counts as a radian for each joint.
    - `window`: over how many control points the moving average runs that keeps the jerk limit.
    """

    def __init__(self, chain: Chain, settings: LimitSettings) -> None:
        self.chain = chain
        self.lower, self.upper = chain.lower, chain.upper
        self.unit = joint_units(chain)
        scale = self.unit.copy()  # a setting also holds for each mimic on the chain
        for segment in chain.route.segments:
            own = (PRISMATIC_UNIT if segment.prismatic else 1.0) / abs(segment.multiplier)
            scale[segment.variable] = min(scale[segment.variable], own)
        jerk = np.minimum(chain.jerk_limits, settings.max_joint_jerk * scale)
        acceleration = np.minimum(
            np.minimum(chain.acceleration_limits, settings.max_joint_acceleration * scale),
            0.5 * MAX_SMOOTHING * jerk,
        )
        self.window = max(1, math.ceil(2 * (acceleration / jerk).max() / KNOT_INTERVAL - 1e-9))
        self.acceleration = USABLE * acceleration
        self.speed = USABLE * np.minimum(chain.velocity_limits, settings.max_joint_speed * scale)
        self.linear_speed = USABLE * settings.max_linear_speed
        self.angular_speed = USABLE * settings.max_angular_speed

    def room(self, q: FloatArray) -> FloatArray:
        """Return how far each joint is from its nearer limit, in radians or their equivalent."""
        return np.asarray(np.minimum(q - self.lower, self.upper - q) / self.unit)

    def range_from(self, q: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the ends of the joints' ranges, widened to hold a start that is past them."""
        return np.minimum(self.lower, q), np.maximum(self.upper, q)

    def within(self, lower: FloatArray, upper: FloatArray) -> "Limits":
        """Return these limits with other ends to the joints' ranges."""
        limits = copy.copy(self)
        limits.lower, limits.upper = lower, upper
        return limits

    def with_tool(self, T_tip_tool: FloatArray) -> "Limits":
        """Return these limits for the chain with its tip moved on."""
        limits = copy.copy(self)
        limits.chain = self.chain.with_tool(T_tip_tool)
        return limits

    def scaled(self, speed: float, acceleration: float = 1.0) -> "Limits":
        """Return these limits with every speed, and every acceleration, times a factor."""
        limits = copy.copy(self)
        limits.speed, limits.acceleration = speed * self.speed, acceleration * self.acceleration
        limits.linear_speed = speed * self.linear_speed
        limits.angular_speed = speed * self.angular_speed
        return limits
