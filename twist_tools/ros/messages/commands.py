"""The controllers' messages: written by clik_server, and read by sim_arm."""

from array import array
from collections.abc import Sequence
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from rclpy.node import Node
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

from twist_tools.control import Trajectory
from twist_tools.control.outputs import Message
from twist_tools.control.settings import ControllerSettings
from twist_tools.errors import InvalidInputError
from twist_tools.kinematics import Chain
from twist_tools.ros.messages.geometry import stamp_ns
from twist_tools.ros.messages.trajectory_wire import encode_trajectory
from twist_tools.spatial import FloatArray

TOPICS = {
    "trajectory": (JointTrajectory, "joint_trajectory"),
    "position": (Float64MultiArray, "joint_commands"),
    "velocity": (Float64MultiArray, "joint_commands"),
}
SECOND = 10**9


class NodeTime:
    """A node's ROS time in seconds since it started, which a float holds to the nanosecond."""

    def __init__(self, node: Node) -> None:
        self._clock = node.get_clock()
        self.epoch: int = self._clock.now().nanoseconds

    def now(self) -> float:
        return self.seconds(self._clock.now().nanoseconds)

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


def read_trajectory(
    message: JointTrajectory, names: Sequence[str], time: NodeTime, now: float
) -> Trajectory:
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

    velocities = table("velocities") if all(point.velocities for point in points) else None
    return Trajectory(
        times + (time.seconds(stamp) if stamp else now), table("positions"), velocities
    )


def write_command(message: Message, names: Sequence[str], time: NodeTime) -> Any:
    """Return what a publisher takes for a driver's message."""
    if isinstance(message, Trajectory):
        return encode_trajectory(time.epoch, names, *message)
    return Float64MultiArray(data=array("d", message.tobytes()))
