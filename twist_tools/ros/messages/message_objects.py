"""Twists and wrenches as rclpy's message objects, transformed into another frame."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import numpy as np
from geometry_msgs.msg import (
    Twist,
    TwistStamped,
    TwistWithCovariance,
    TwistWithCovarianceStamped,
    VelocityStamped,
    WrenchStamped,
)

from twist_tools.errors import InvalidInputError
from twist_tools.ros.messages.payloads import (
    transform_twist,
    transform_twist_with_covariance,
    transform_wrench,
)
from twist_tools.spatial import FloatArray


@dataclass(frozen=True, slots=True)
class Shape:
    """Where a type of message keeps its two vectors, and the part that has its covariance."""

    vectors: Callable[[Any], tuple[Any, Any]]
    uncertain: Callable[[Any], Any] | None = None
    stamped: bool = True
    is_wrench: bool = False


def _twist_at(path: str) -> Callable[[Any], tuple[Any, Any]]:
    return attrgetter(f"{path}linear", f"{path}angular")


SHAPES = {
    Twist: Shape(_twist_at(""), stamped=False),
    TwistStamped: Shape(_twist_at("twist.")),
    TwistWithCovariance: Shape(_twist_at("twist."), lambda message: message, stamped=False),
    TwistWithCovarianceStamped: Shape(_twist_at("twist.twist."), attrgetter("twist")),
    VelocityStamped: Shape(_twist_at("velocity.")),
    WrenchStamped: Shape(attrgetter("wrench.force", "wrench.torque"), is_wrench=True),
}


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


BLANKS = {kind: _copier(kind()) for kind in SHAPES}


def shape_of(message: object) -> Shape:
    try:
        return SHAPES[type(message)]
    except KeyError:
        names = ", ".join(kind.__name__ for kind in SHAPES)
        raise InvalidInputError(
            f"the message is a {type(message).__name__}; expected one of {names}"
        ) from None


def transform(
    message: Any, shape: Shape, T: FloatArray, V: FloatArray | None, frame: str, stamp: int
) -> Any:
    """Return a new message, for T and V as from `Conversion.resolve`."""
    a, b = shape.vectors(message)
    six = a.x, a.y, a.z, b.x, b.y, b.z
    result = BLANKS[type(message)]()
    if shape.uncertain:
        given = np.concatenate((six, shape.uncertain(message).covariance), axis=None)
        numbers, _ = transform_twist_with_covariance(T, V, given)
        shape.uncertain(result).covariance[:] = numbers[6:]
    else:
        numbers, _ = (transform_wrench if shape.is_wrench else transform_twist)(T, V, six)
    a, b = shape.vectors(result)
    a.x, a.y, a.z, b.x, b.y, b.z = numbers[:6].tolist()
    if shape.stamped:
        header = result.header
        header.frame_id = frame
        header.stamp.sec, header.stamp.nanosec = divmod(stamp, 1_000_000_000)
    if isinstance(message, VelocityStamped):
        result.body_frame_id = message.body_frame_id
        result.reference_frame_id = message.reference_frame_id
    return result
