"""Odometry and IMU readings as plain arrays, moved to another frame of the same rigid body."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from twist_tools import spatial
from twist_tools.errors import InvalidInputError
from twist_tools.frames import _quantities
from twist_tools.spatial import FloatArray


@dataclass(frozen=True)
class Odometry:
    """`pose` is T_odom_child, with its covariance in odom's axes. The twist is in the child's."""

    pose: ArrayLike
    twist: ArrayLike = (0.0,) * 6
    pose_covariance: ArrayLike = field(default_factory=lambda: np.zeros((6, 6)))
    twist_covariance: ArrayLike = field(default_factory=lambda: np.zeros((6, 6)))


@dataclass(frozen=True)
class Imu:
    """The fields of a sensor_msgs/Imu. A quaternion of zeros is an unknown orientation."""

    angular_velocity: ArrayLike
    linear_acceleration: ArrayLike
    quat_xyzw: ArrayLike = (0.0,) * 4
    angular_velocity_covariance: ArrayLike = field(default_factory=lambda: np.zeros((3, 3)))
    linear_acceleration_covariance: ArrayLike = field(default_factory=lambda: np.zeros((3, 3)))
    orientation_covariance: ArrayLike = field(default_factory=lambda: np.zeros((3, 3)))


Shapes = dict[str, tuple[int, ...]]  # of the fields, in the order of the message's numbers

_ODOMETRY_TAIL: Shapes = {"pose_covariance": (6, 6), "twist": (6,), "twist_covariance": (6, 6)}
_IMU_FIELDS: Shapes = {
    "quat_xyzw": (4,),
    "orientation_covariance": (3, 3),
    "angular_velocity": (3,),
    "angular_velocity_covariance": (3, 3),
    "linear_acceleration": (3,),
    "linear_acceleration_covariance": (3, 3),
}


def transform_odometry(T_target_child: ArrayLike, odometry: Odometry) -> Odometry:
    """Return the odometry of the target frame, which is fixed to the child frame."""
    tail = _flatten(odometry, _ODOMETRY_TAIL)
    turn = spatial.quat_xyzw(odometry.pose)
    if turn.ndim > 1:
        raise InvalidInputError(f"pose is a stack of {len(turn)} poses; expected one")
    given = np.concatenate((np.asarray(odometry.pose)[:3, 3], turn, tail))
    numbers, _ = _quantities.transform_odometry(T_target_child, None, given)
    pose = spatial.pose(numbers[:3], quat_xyzw=numbers[3:7])
    return Odometry(pose, **_split(numbers[7:], _ODOMETRY_TAIL))


def transform_imu(
    T_target_imu: ArrayLike, imu: Imu, angular_acceleration: ArrayLike = (0.0, 0.0, 0.0)
) -> Imu:
    """Return what an IMU at the target would measure. α is in the given IMU's axes."""
    V = imu_motion(angular_acceleration)
    numbers, _ = _quantities.transform_imu(T_target_imu, V, _flatten(imu, _IMU_FIELDS))
    return Imu(**_split(numbers, _IMU_FIELDS))


def imu_motion(angular_acceleration: ArrayLike) -> FloatArray:
    """Return `_quantities.transform_imu`'s V for an angular acceleration that has no noise."""
    return np.append(_numbers(angular_acceleration, "angular_acceleration", (3,)), 0.0)


def _numbers(value: object, name: str, shape: tuple[int, ...]) -> FloatArray:
    try:
        return np.asarray(value, dtype=float).reshape(shape).ravel()
    except (TypeError, ValueError):
        raise InvalidInputError(
            f"{name} is {value!r:.80}; expected numbers of shape {shape}"
        ) from None


def _flatten(reading: object, shapes: Shapes) -> FloatArray:
    parts = [_numbers(getattr(reading, name, None), name, shape) for name, shape in shapes.items()]
    return np.concatenate(parts)


def _split(numbers: FloatArray, shapes: Shapes) -> dict[str, FloatArray]:
    parts = np.split(numbers, np.cumsum([np.prod(shape) for shape in shapes.values()]))
    return {name: part.reshape(shapes[name]) for name, part in zip(shapes, parts, strict=False)}
