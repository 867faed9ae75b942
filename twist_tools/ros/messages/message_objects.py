"""rclpy's message objects as flat numbers, in the order of their fields, and back."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import numpy as np
from geometry_msgs.msg import (
    AccelStamped,
    Twist,
    TwistStamped,
    TwistWithCovariance,
    TwistWithCovarianceStamped,
    VelocityStamped,
    WrenchStamped,
)
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Imu

from twist_tools.errors import InvalidInputError
from twist_tools.frames import _quantities
from twist_tools.frames.conversion import Transform
from twist_tools.spatial import FloatArray


@dataclass(frozen=True, slots=True)
class MessageLayout:
    """A type's vectors, quaternions and covariances in the order of its fields, and their maths."""

    parts: Callable[[Any], tuple[Any, ...]]
    sizes: tuple[int, ...]
    transform: Transform
    blank: Callable[[], Any]
    stamped: bool

    def numbers(self, message: Any) -> Any:
        parts = self.parts(message)
        if len(parts) == 2:  # the common case, in a third of the time
            a, b = parts
            return a.x, a.y, a.z, b.x, b.y, b.z
        pairs = zip(parts, self.sizes, strict=True)
        return np.concatenate([_GETTERS[n](part) if n <= 4 else part for part, n in pairs], None)

    def build(self, numbers: FloatArray, frame: str, stamp: int) -> Any:
        """Return a new message. Frame ids other than the header's are left empty."""
        message = self.blank()
        parts = self.parts(message)
        if len(parts) == 2:
            a, b = parts
            a.x, a.y, a.z, b.x, b.y, b.z = numbers.tolist()
        else:
            at = 0
            for part, size in zip(parts, self.sizes, strict=True):
                if size <= 4:
                    for name, value in zip("xyzw", numbers[at : at + size].tolist(), strict=False):
                        setattr(part, name, value)
                else:
                    part[:] = numbers[at : at + size]
                at += size
        if self.stamped:
            header = message.header
            header.frame_id = frame
            header.stamp.sec, header.stamp.nanosec = divmod(stamp, 1_000_000_000)
        return message


_GETTERS = {3: attrgetter(*"xyz"), 4: attrgetter(*"xyzw")}


def _copier(blank: Any) -> Callable[[], Any]:
    """Return a function that deep-copies a message, several times faster than rclpy makes one."""
    if isinstance(blank, np.ndarray):
        return blank.copy
    kind = type(blank)
    slots = {name: getattr(blank, name) for name in kind.__slots__}
    plain = [(name, part) for name, part in slots.items() if isinstance(part, int | float | str)]
    nested = [(name, _copier(slots[name])) for name in slots.keys() - dict(plain).keys()]

    def copy() -> Any:
        message = object.__new__(kind)
        for name, part in plain:
            setattr(message, name, part)
        for name, copy_part in nested:
            setattr(message, name, copy_part())
        return message

    return copy


def _layout(kind: type, transform: Transform, *paths: str) -> tuple[type, MessageLayout]:
    blank, parts = kind(), attrgetter(*paths)
    sizes = tuple(
        len(part) if isinstance(part, np.ndarray) else 3 + hasattr(part, "w")
        for part in parts(blank)
    )
    return kind, MessageLayout(parts, sizes, transform, _copier(blank), hasattr(blank, "header"))


def _twist_at(path: str) -> tuple[str, str]:
    return f"{path}linear", f"{path}angular"


_UNCERTAIN_TWIST = *_twist_at("twist.twist."), "twist.covariance"
_UNCERTAIN_POSE = "pose.pose.position", "pose.pose.orientation", "pose.covariance"
_IMU = [
    f"{name}{suffix}"
    for name in ("orientation", "angular_velocity", "linear_acceleration")
    for suffix in ("", "_covariance")
]
LAYOUTS = dict(
    [
        _layout(Twist, _quantities.transform_command, *_twist_at("")),
        _layout(TwistStamped, _quantities.transform_command, *_twist_at("twist.")),
        _layout(
            TwistWithCovariance, _quantities.transform_twist, *_twist_at("twist."), "covariance"
        ),
        _layout(TwistWithCovarianceStamped, _quantities.transform_twist, *_UNCERTAIN_TWIST),
        _layout(VelocityStamped, _quantities.transform_twist, *_twist_at("velocity.")),
        _layout(WrenchStamped, _quantities.transform_wrench, "wrench.force", "wrench.torque"),
        _layout(AccelStamped, _quantities.transform_acceleration, *_twist_at("accel.")),
        _layout(Odometry, _quantities.transform_odometry, *_UNCERTAIN_POSE, *_UNCERTAIN_TWIST),
        _layout(Imu, _quantities.transform_imu, *_IMU),
    ]
)


def layout_of(message: object) -> MessageLayout:
    try:
        return LAYOUTS[type(message)]
    except KeyError:
        names = ", ".join(kind.__name__ for kind in LAYOUTS)
        raise InvalidInputError(
            f"the message is a {type(message).__name__}; expected one of {names}"
        ) from None
