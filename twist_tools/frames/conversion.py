"""The options that choose a transformed twist's axes, reference point and body."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from twist_tools.errors import InvalidInputError
from twist_tools.frames._quantities import (
    change_parent,
    known_pose,
    map_parts,
    transform_acceleration,
    transform_command,
    transform_odometry,
    transform_twist,
    with_rates,
)
from twist_tools.frames.motion import change_of_view, relative_twist
from twist_tools.frames.types import TransformError, Transforms
from twist_tools.settings import Settings, setting
from twist_tools.spatial import FloatArray

Transform = Callable[[Any, Any, Any], tuple[FloatArray, bool]]  # one of `_quantities`

SAME_AXES = np.eye(3)
UNKNOWN_AXES = np.full((3, 3), np.nan)
SUBTRACT = (
    "Give the target frame's own twist when it moves against the source. "
    "On by default for odometry only."
)


class Rates(NamedTuple):
    """A gyro's frame, and in its axes ω followed by a 3×3 covariance."""

    frame: str
    numbers: FloatArray

    def in_axes(self, frames: Transforms, axes: str, stamp: int) -> FloatArray:
        """Return ω in another frame's axes."""
        omega = self.numbers[:3]
        return (
            omega
            if axes == self.frame
            else frames.lookup(axes, self.frame, stamp)[:3, :3].dot(omega)
        )


@dataclass(frozen=True)
class Conversion(Settings):
    """The axes always become the target's. These settings choose the point and the body."""

    mode: str = setting(
        "adjoint",
        "adjoint changes the axes and the reference point; rotate keeps the reference point.",
        choices=("adjoint", "rotate"),
    )
    input_point: str = setting(
        "", "The frame whose origin is the input's reference point. Empty: the input's own frame."
    )
    output_point: str = setting(
        "", "The frame whose origin is the output's reference point. Empty: the target frame."
    )
    source_frame: str = setting("", "The frame of input that names none.")
    subtract_frame_motion: bool = setting(False, SUBTRACT)
    linear_axes: str = setting(
        "", "The frame whose axes the linear part really has, whatever the message says."
    )
    angular_axes: str = setting("", "The same for the angular part.")
    parent_frame: str = setting(
        "", "For odometry: the frame that the pose comes out in. Empty: the input's."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.mode == "rotate" and self.output_point:
            raise InvalidInputError(
                f"mode 'rotate' keeps the reference point, but output_point moves it to "
                f"{self.output_point!r}; use mode 'adjoint', or leave output_point empty"
            )

    @property
    def moves_point(self) -> bool:
        return bool(self.mode == "rotate" or self.input_point or self.output_point)

    @property
    def is_plain(self) -> bool:
        """Whether `apply` takes T_target_source as it is, and changes no labels."""
        return not (self.moves_point or self.linear_axes or self.angular_axes)

    def check(self, transform: Transform | None) -> None:
        """Refuse options that mean nothing for a type of message."""
        if transform is transform_odometry:
            if self.moves_point:
                raise InvalidInputError(
                    "odometry's twist is by definition in its child frame, at that frame's origin; "
                    "leave out mode 'rotate', input_point and output_point"
                )
        elif self.parent_frame:
            raise InvalidInputError("parent_frame is for odometry and poses; leave it out")
        elif self.subtract_frame_motion and transform not in (transform_twist, transform_command):
            raise InvalidInputError(
                "subtract_frame_motion is for twists; leave it out for wrenches and accelerations"
            )

    def apply(
        self,
        frames: Transforms,
        transform: Transform,
        numbers: Any,
        target: str,
        source: str,
        stamp: int,
        body: str = "",
        world: str = "",
        gyro: Rates | None = None,
        motion: FloatArray | None = None,
    ) -> tuple[FloatArray, bool]:
        """Return `transform`'s result for a message's numbers, from `source` to `target`.

        `body` is as for `_resolve`, `world` is odometry's header frame, `gyro` supplies the
        angular velocity, and `motion` is an IMU's angular acceleration.
        """
        angular_axes = self.angular_axes
        if gyro and transform is transform_acceleration:
            motion = gyro.in_axes(frames, source, stamp)
        elif gyro:
            numbers, angular_axes = with_rates(gyro.numbers, numbers), gyro.frame
        if self.linear_axes or angular_axes:
            linear = _rotation(frames, source, self.linear_axes, stamp, world, numbers)
            angular = _rotation(frames, source, angular_axes, stamp, world, numbers)
            numbers = map_parts(linear, angular, numbers)
            if motion is not None and not gyro:
                motion = np.append(angular @ motion[:3], motion[3])
        T, V = self._resolve(frames, target, source, stamp, body)
        return transform(T, motion if V is None else V, numbers)

    def in_parent(
        self, frames: Transforms, odometry: FloatArray, world: str, stamp: int
    ) -> FloatArray:
        """Return odometry's numbers with the pose moved from `world` to `parent_frame`."""
        if not self.parent_frame:
            return odometry
        return change_parent(frames.lookup(self.parent_frame, world, stamp), odometry)

    def _resolve(
        self, frames: Transforms, target: str, source: str, stamp: int, body: str = ""
    ) -> tuple[FloatArray, FloatArray | None]:
        """Return (T, V) such that the output is Ad(T) · input + V. V is None where it is zero.

        V is the target's twist relative to the body that the input describes: `body` if given, or
        else the frame at the input's reference point.
        """
        before = self.input_point or source
        after = before if self.mode == "rotate" else self.output_point or target
        T = change_of_view(frames, target, source, stamp, after, before)
        if self.subtract_frame_motion and frames.latest(target, body or before):
            return T, relative_twist(frames, target, body or before, stamp, point=after)
        return T, None


def _rotation(
    frames: Transforms, source: str, axes: str, stamp: int, world: str, numbers: Any
) -> FloatArray:
    """Return R_source_axes. From odometry's world to its child, the message's own pose is used."""
    if not axes or axes == source:
        return SAME_AXES
    if world and not _is_fixed(frames, source, axes):
        with suppress(TransformError):
            R_world_axes = frames.lookup(world, axes, stamp)[:3, :3]
            turn = known_pose([0.0, 0.0, 0.0, *numbers[3:7]])
            return UNKNOWN_AXES if turn is None else turn[:3, :3].T @ R_world_axes
    return frames.lookup(source, axes, stamp)[:3, :3]


def _is_fixed(frames: Transforms, first: str, second: str) -> bool:
    try:
        return not frames.latest(first, second)
    except TransformError:
        return False
