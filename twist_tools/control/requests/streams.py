"""The messages of streams, checked before anything starts for them."""

from collections.abc import Callable
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from twist_tools.control.modes import Mode
from twist_tools.control.servo import Servo
from twist_tools.errors import as_flag
from twist_tools.kinematics._forward import checked_pose, checked_vector
from twist_tools.kinematics.region import AXES, check_free_axis


class StreamMessage(NamedTuple):
    """`aim` gives it to a servo. A jog of zeros `is_silence`."""

    kind: Mode
    aim: Callable[[Servo], None]
    is_silence: bool = False


def twist_message(twist: ArrayLike, in_tool_axes: Any, pivot: ArrayLike) -> StreamMessage:
    rates, point = checked_vector(twist, "twist", 6), checked_vector(pivot, "pivot", 3)
    is_pair = isinstance(in_tool_axes, tuple | list) and len(in_tool_axes) == 2
    flags = in_tool_axes if is_pair else (in_tool_axes, in_tool_axes)
    axes = as_flag(flags[0], "in_tool_axes"), as_flag(flags[1], "in_tool_axes")
    return StreamMessage(Mode.JOGGING, lambda s: s.jog(rates, *axes, point), not rates.any())


def joints_message(velocities: ArrayLike, dof: int) -> StreamMessage:
    rates = checked_vector(velocities, "velocities", dof)
    return StreamMessage(Mode.JOGGING_JOINTS, lambda s: s.jog_joints(rates), not rates.any())


def pose_message(
    T_base_target: ArrayLike, position_only: bool, free_axis: str | None, stamp: float, now: float
) -> StreamMessage:
    target = checked_pose(T_base_target, "T_base_target")
    check_free_axis(free_axis)
    rank = 3 if as_flag(position_only, "position_only") else 5 if free_axis else 6
    axis = AXES.index(free_axis or "z")
    return StreamMessage(Mode.FOLLOWING, lambda s: s.follow(target, stamp, now, rank, axis))
