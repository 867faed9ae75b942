"""A place to pass, and the way there."""

import math
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from itertools import islice
from numbers import Real
from typing import Any

import numpy as np

from twist_tools.errors import InvalidInputError, as_flag
from twist_tools.kinematics._forward import checked_pose
from twist_tools.kinematics.region import AXES

MAX_WAYPOINTS = 10_000
MAX_TOOL = 1000  # m
PATHS = ("line", "free")


@dataclass(frozen=True, eq=False)
class Waypoint:
    """A `pose` in the base link, or positions of the `joints`. The options apply on the way.

    - `path`: "line", the default for a pose, or "free" for any way that is clear.
    - `blend`: within this distance of it (m), the tool may leave its path and need not stop.
    - `max_linear_speed` (m/s), `max_angular_speed` (rad/s): the tool's, if below the settings'.
    - `speed_scale`: a factor, up to 1, on every speed.
    - `tool`: a pose in the chain's tip, which is brought to `pose` in the tip's place.
    - `position_only` frees the orientation, and `free_axis` the spin about "x", "y" or "z".
    """

    pose: Any = None
    _: KW_ONLY
    joints: Any = None
    path: str | None = None
    blend: float = 0.0
    max_linear_speed: float | None = None
    max_angular_speed: float | None = None
    speed_scale: float = 1.0
    tool: Any = None
    position_only: bool = False
    free_axis: str | None = None

    def __post_init__(self) -> None:
        if (self.pose is None) == (self.joints is None):
            raise InvalidInputError("a waypoint takes either a pose or joints")
        checked: dict[str, object] = {"position_only": as_flag(self.position_only, "position_only")}
        for name in "pose", "tool":
            if getattr(self, name) is not None:
                checked[name] = checked_pose(getattr(self, name), name)
        if self.tool is not None and abs(np.asarray(self.tool)).max() > MAX_TOOL:
            raise InvalidInputError(f"tool is farther from the tip than the limit of {MAX_TOOL} m")
        if self.joints is not None:
            checked["joints"] = _as_joints(self.joints)
            if self.position_only or self.free_axis is not None:
                raise InvalidInputError(
                    "position_only and free_axis are for a pose, not for joints"
                )
        if self.path is None:
            checked["path"] = "line" if self.joints is None else "free"
        for name, choices in ("path", PATHS), ("free_axis", AXES):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, str) and value in choices):
                raise InvalidInputError(f"{name} is {value!r:.80}; expected {' or '.join(choices)}")
        if not (_is_number(self.blend) and 0 <= self.blend < math.inf):
            raise InvalidInputError(f"blend is {self.blend!r:.80}; expected 0 or more metres")
        check_speed_scale(self.speed_scale)
        for name in "max_linear_speed", "max_angular_speed":
            if getattr(self, name) is not None:
                check_positive(getattr(self, name), name)
        self.__dict__.update(checked)

    @property
    def kind(self) -> tuple[bytes, bool, str | None]:
        """What it holds to its pose. Waypoints of one kind can lie on one curve."""
        tool = b"" if self.tool is None else self.tool.tobytes()
        return tool, self.position_only, None if self.position_only else self.free_axis


def check_positive(value: Any, name: str) -> None:
    if not (_is_number(value) and 0 < value < math.inf):
        raise InvalidInputError(f"{name} is {value!r:.80}; expected a positive, finite number")


def check_speed_scale(value: Any) -> None:
    if not (_is_number(value) and 0 < value <= 1):
        raise InvalidInputError(f"speed_scale is {value!r:.80}; expected above 0 and at most 1")


def check_count(count: int) -> None:
    if not count:
        raise InvalidInputError("there are no waypoints")
    if count > MAX_WAYPOINTS:
        raise InvalidInputError(f"there are more waypoints than the limit of {MAX_WAYPOINTS:,}")


def as_waypoints(given: Iterable[Waypoint]) -> tuple[Waypoint, ...]:
    if not isinstance(given, Iterable):
        raise InvalidInputError(f"waypoints is a {type(given).__name__}; expected a list of them")
    waypoints = tuple(islice(given, MAX_WAYPOINTS + 1))
    check_count(len(waypoints))
    for k, waypoint in enumerate(waypoints):
        if not isinstance(waypoint, Waypoint):
            kind = type(waypoint).__name__
            raise InvalidInputError(f"waypoint {k} is a {kind}; expected a Waypoint")
    return waypoints


def _is_number(value: object) -> bool:
    return type(value) is float or (isinstance(value, Real) and not isinstance(value, bool))


def _as_joints(value: Any) -> Any:
    try:
        joints = np.array(value)
        if joints.ndim == 1 and joints.dtype.kind in "fiu" and np.isfinite(joints).all():
            return joints.astype(float)
    except ValueError:
        pass
    raise InvalidInputError(f"joints is {value!r:.80}; expected a finite number for each joint")
