"""Frames in time: the tree of their poses, their motion, and sensors' readings moved between them.

Stamps are whole nanoseconds, and the stamp 0 means "the latest".
"""

from twist_tools.frames._fits import RateFit, VelocityFit
from twist_tools.frames._tree import FrameTree
from twist_tools.frames.motion import relative_twist
from twist_tools.frames.sensors import Imu, Odometry, transform_imu, transform_odometry
from twist_tools.frames.types import TransformError, Transforms

__all__ = [
    "FrameTree",
    "Imu",
    "Odometry",
    "RateFit",
    "TransformError",
    "Transforms",
    "VelocityFit",
    "relative_twist",
    "transform_imu",
    "transform_odometry",
]
