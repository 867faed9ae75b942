"""What odometry gains from its earlier poses: a twist, and an origin."""

import math
from typing import Any

import cython
import numpy as np

from twist_tools import spatial
from twist_tools.frames import VelocityFit
from twist_tools.frames._quantities import change_parent, known_pose
from twist_tools.relay.kinds import (
    ODOMETRY,
    ODOMETRY_TWIST,
    ODOMETRY_TWIST_COVARIANCE,
    POSE,
    POSE_COVARIANCE,
)
from twist_tools.relay.types import NO_VELOCITY, POSE_JUMP, Faults, Reading
from twist_tools.spatial import FloatArray


def as_odometry(pose: FloatArray) -> FloatArray:
    """Return odometry's numbers for those of a pose. A missing covariance is marked unknown."""
    numbers = np.zeros(ODOMETRY.number_count)
    numbers[POSE_COVARIANCE.start] = -1.0
    numbers[: len(pose)] = pose
    return numbers


@cython.final
@cython.auto_pickle(False)
@cython.cclass
class Differentiator:
    """Fills in odometry's twist from its poses.

    The first readings, and those after a gap, are held until the fit has enough poses.
    """

    fit = cython.declare(object, visibility="readonly")
    held = cython.declare(list, visibility="readonly")
    _window: float
    _faults: Any
    _frames: list

    def __init__(self, window: float, faults: Faults) -> None:
        self.fit = VelocityFit(window)
        self.held = []
        self._window = window
        self._faults = faults
        self._frames = []

    def add(self, reading: Reading) -> list[Reading]:
        """Return the readings that now have their twist, in order."""
        stamp, frames, numbers, _, _ = reading
        if (T := known_pose(numbers)) is None:
            self._faults.add(NO_VELOCITY, "dropped a message whose pose is NaN or all zeros")
            return []
        if frames != self._frames:
            self._frames, self.fit = frames, VelocityFit(self._window)
        fit, held = self.fit, self.held
        twist = fit.add(stamp, T)
        held.append(reading)
        while len(held) > fit.count:
            del held[0]
            self._faults.add(
                NO_VELOCITY,
                "dropped a pose without neighbours in time; a twist needs three rising stamps "
                "with no gap or change of frame between them",
            )
        if fit.jumped:
            self._faults.add(POSE_JUMP, f"left a sudden step of {frames[1]!r} out of its twist")
        if twist is None:
            return []
        covariance = fit.covariance(numbers[POSE_COVARIANCE]).ravel()
        self.held = []
        for entry in held:
            entry[2][ODOMETRY_TWIST], entry[2][ODOMETRY_TWIST_COVARIANCE] = twist, covariance
        return held


class Origin:
    """The frame at a target's first pose or, if `level`, at its first position and heading."""

    def __init__(self, target: Any, level: Any) -> None:
        self.target = target
        self.T_origin_odom: FloatArray | None = None
        self._level = level

    def place(self, odometry: FloatArray) -> None:
        """Put the origin at the target's pose, if that is known."""
        if (T := known_pose(odometry)) is not None:
            if self._level:
                T = spatial.pose(T[:3, 3], rpy=[0.0, 0.0, math.atan2(T[1, 0], T[0, 0])])
            self.T_origin_odom = spatial.inverse(T)

    def apply(self, odometry: FloatArray) -> FloatArray:
        """Return odometry as seen from the origin. Until that is placed, the pose is unknown."""
        if self.T_origin_odom is not None:
            return change_parent(self.T_origin_odom, odometry)
        odometry[POSE], odometry[POSE_COVARIANCE.start] = 0.0, -1.0
        return odometry


def pose_numbers(T: FloatArray) -> FloatArray:
    """Return a pose as (x, y, z, qx, qy, qz, qw)."""
    return np.concatenate((T[:3, 3], spatial.quat_xyzw(T)))
