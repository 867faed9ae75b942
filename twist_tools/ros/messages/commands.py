"""The controllers' messages: written by clik_server, and read by sim_arm."""

from array import array
from collections.abc import Sequence
from typing import Any

import numpy as np
from builtin_interfaces.msg import Duration, Time
from rclpy.node import Node
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from twist_tools.control import ControllerState, Trajectory
from twist_tools.control.outputs import Message
from twist_tools.control.settings import ControllerSettings
from twist_tools.errors import InvalidInputError
from twist_tools.kinematics import Chain
from twist_tools.ros.messages.geometry import stamp_ns
from twist_tools.ros.messages.wire import (
    decode_controller_state,
    encode_array,
    encode_trajectory,
)
from twist_tools.spatial import FloatArray

# Each command type's message, its topic at our nodes, and its topic under a controller's name.
TOPICS = {
    "trajectory": (JointTrajectory, "joint_trajectory", "joint_trajectory"),
    "position": (Float64MultiArray, "joint_commands", "commands"),
    "velocity": (Float64MultiArray, "joint_commands", "commands"),
}
SECOND = 10**9


class NodeTime:
    """A node's ROS time in seconds since it started, which a float holds to the nanosecond."""

    def __init__(self, node: Node) -> None:
        self._clock = node.get_clock()
        self.epoch: int = self._clock.now().nanoseconds

    def now(self) -> float:
        """It asks the clock's handle, as a `Time` costs several times as much."""
        nanoseconds: int = self._clock.handle.get_now().nanoseconds
        return (nanoseconds - self.epoch) / SECOND

    def seconds(self, stamp: int) -> float:
        return (stamp - self.epoch) / SECOND

    def stamp(self, seconds: float) -> Time:
        whole, rest = divmod(self.epoch + round(seconds * SECOND), SECOND)
        return Time(sec=whole, nanosec=rest)


def require_joint_order(settings: ControllerSettings, chain: Chain) -> None:
    """Refuse to guess the order of an array: a wrong guess would move the wrong joints."""
    if settings.command_type != "trajectory" and not settings.controller_joints:
        raise InvalidInputError(
            f"command_type {settings.command_type!r} needs controller_joints: copy the "
            f"controller's own `joints`, in its order; the chain has {', '.join(chain.joint_names)}"
        )


def read_trajectory(message: JointTrajectory, names: Sequence[str], time: NodeTime) -> Trajectory:
    """Return a trajectory in the order `names`, unless the controller would refuse its form."""
    if sorted(message.joint_names) != sorted(names):
        given = ", ".join(message.joint_names)
        raise InvalidInputError(f"the joints [{given}] are not exactly [{', '.join(names)}]")
    points = message.points
    for point in points:
        optional = {len(point.velocities), len(point.accelerations)}
        if len(point.positions) != len(names) or optional - {0, len(names)} or point.effort:
            raise InvalidInputError(
                "a point needs a position for each joint, velocities and accelerations for all "
                "or none, and no effort"
            )
    stamp = stamp_ns(message.header.stamp)
    times = np.array([stamp_ns(point.time_from_start) for point in points]) / SECOND
    columns = [message.joint_names.index(name) for name in names]

    def table(field: str) -> FloatArray:
        numbers = np.frombuffer(b"".join([getattr(point, field) for point in points]))
        if not np.isfinite(numbers).all():
            raise InvalidInputError(f"the trajectory's {field} are not finite")
        return numbers.reshape(-1, len(names))[:, columns]

    velocities, accelerations = [
        table(field) if all(getattr(point, field) for point in points) else None
        for field in ("velocities", "accelerations")
    ]
    start = time.seconds(stamp) if stamp else None
    return Trajectory(times, table("positions"), velocities, accelerations, start)


def duration(seconds: float) -> Duration:
    whole, rest = divmod(round(seconds * SECOND), SECOND)
    return Duration(sec=whole, nanosec=rest)


def write_command(message: Message, names: Sequence[str], time: NodeTime) -> bytes:
    """Return the bytes of a driver's message."""
    if not isinstance(message, Trajectory):
        return encode_array(message)
    return encode_trajectory(names, *_on_clock(message, time))


def trajectory_message(trajectory: Trajectory, names: Sequence[str], time: NodeTime) -> Any:
    """Return the same as an object, which an action needs. Other threads can run meanwhile."""
    stamp, *columns = _on_clock(trajectory, time)
    message = JointTrajectory(joint_names=names)
    message.header.stamp.sec, message.header.stamp.nanosec = divmod(stamp, SECOND)
    for seconds, *rows in zip(*columns, strict=True):
        point = JointTrajectoryPoint(time_from_start=duration(seconds))
        point.positions, point.velocities, point.accelerations = (
            array("d", row.tobytes()) for row in rows
        )
        message.points.append(point)
    return message


def _on_clock(trajectory: Trajectory, time: NodeTime) -> tuple[Any, ...]:
    """Return its stamp in ns, where 0 means "on arrival", and its times and three tables.

    A simulator's clock starts at 0, so one that would start before that starts just after.
    """
    times, stamp = trajectory.times, 0
    tables: Any = trajectory.positions, trajectory.velocities, trajectory.accelerations
    if trajectory.start is not None:
        stamp = time.epoch + round(trajectory.start * SECOND)
    if trajectory.start is not None and stamp <= 0:
        early = (1 - stamp) / SECOND
        later = times > early + 1e-3
        first = trajectory.sample(early)
        tables = tuple(
            np.vstack([row, rows[later]]) for row, rows in zip(first, tables, strict=True)
        )
        times, stamp = np.append(0.0, times[later] - early), 1
    return stamp, times, *tables


def read_controller_state(data: bytes, names: Sequence[str], time: NodeTime) -> ControllerState:
    """Return a JointTrajectoryControllerState's reference, in the order `names`."""
    stamp, given, reference, elapsed, age = decode_controller_state(data)
    if given != names:
        if sorted(given) != sorted(names):
            raise InvalidInputError(f"its joints [{', '.join(given)}] are not [{', '.join(names)}]")
        reference = reference[:, [given.index(name) for name in names]]
    start = time.seconds(stamp - age) if age else None
    return ControllerState(time.seconds(stamp), reference[0], reference[1], start, elapsed / SECOND)
