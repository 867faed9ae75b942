"""The commanded joint state, with the limits that every step of it keeps."""

from typing import Any

import cython
import numpy as np
from numpy.typing import ArrayLike

from twist_tools.control.kernels.limiter import (
    Joints,
    closing_speed,
    joints_advance,
    joints_brake,
    joints_in,
    largest_ratio,
)
from twist_tools.control.settings import DriveSettings
from twist_tools.control.units import joint_units, usual_rank
from twist_tools.kinematics import Chain
from twist_tools.kinematics.kernels.arm import JointArray
from twist_tools.spatial.kernels.arrays import as_items

APPROACH_GAIN = 15.0  # 1/s


@cython.final
@cython.cclass
class Command:
    """Positions `q` and velocities `v`, and their limits. The arrays change only in place.

    - `lower`, `upper`, `speed`, `acceleration`: each joint's limits.
    - `linear_speed`, `angular_speed`: the tool's.
    - `unit`: how much of each joint's own unit counts as a radian.
    - `rank`: in how many directions the tool can move; under six joints, turns do not count.
    - `longest_step`: the largest `dt`, in seconds, that any method may be given.
    """

    __dict__: dict[str, Any]
    joints: Joints

    def __init__(self, chain: Chain, settings: DriveSettings) -> None:
        self.chain = chain
        self.q, self.v = np.zeros(chain.dof), np.zeros(chain.dof)
        self.lower, self.upper = chain.lower.copy(), chain.upper.copy()
        self.unit = joint_units(chain)
        self.speed = np.minimum(chain.velocity_limits, settings.max_joint_speed * self.unit)
        self.acceleration = np.minimum(
            chain.acceleration_limits, settings.max_joint_acceleration * self.unit
        )
        self.linear_speed = settings.max_linear_speed
        self.angular_speed = settings.max_angular_speed
        self.longest_step = 1.5 / settings.rate
        self.rank = usual_rank(chain, 6 if chain.dof >= 6 else 3)
        self.joints = joints_in(self)

    @property
    def braking_time(self) -> float:
        """The seconds that `brake` needs; 0 at rest."""
        return largest_ratio(self.joints, self.joints.v, self.joints.acceleration)

    def brake(self, dt: float) -> None:
        """Take a step of the quickest straight stop in joint space."""
        joints_brake(self.joints, dt)

    def approach(self, q: ArrayLike, dt: float) -> None:
        """Take a step straight toward a position, so as to stop there."""
        joints = self.joints
        target = as_items(q, "q", joints.dof, 0)
        v = cython.declare(JointArray)
        for i in range(joints.dof):
            v[i] = target.data[i] - joints.q[i]
        gap = largest_ratio(joints, v, joints.acceleration)
        rate = closing_speed(gap, APPROACH_GAIN, 0.8) / gap if gap > 0.0 else 0.0
        for i in range(joints.dof):
            v[i] *= rate
        joints_advance(joints, v, dt)
