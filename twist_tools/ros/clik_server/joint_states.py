"""The latest state of each of a robot's joints, by name."""

import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState

from twist_tools.errors import InvalidInputError, suggest
from twist_tools.kinematics import Chain, Robot
from twist_tools.ros.common.tally import Tally
from twist_tools.ros.messages.recoding import recode
from twist_tools.ros.messages.trajectory_wire import decode_joint_state

QOS = QoSProfile(depth=20, reliability=ReliabilityPolicy.BEST_EFFORT)  # suits every publisher


class Reading(NamedTuple):
    """One joint's position as it came, which may be NaN or outside the limits."""

    position: float
    stamp: int  # ns, by the publisher's clock
    received: float  # s, by the clock given to `JointStates`


class JointStates:
    """Merges `joint_states` from any publishers. `readings` has every URDF joint heard of."""

    def __init__(
        self, node: Node, chain: Chain, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.readings: dict[str, Reading] = {}
        self.listeners: list[Callable[[], None]] = []  # called after each message
        self.faults = Tally(lambda text: node.get_logger().warning(f"joint_states: {text}"))
        self._known = chain.robot.joints
        self._clock = clock
        self.subscription = node.create_subscription(
            JointState, "joint_states", self._read, QOS, raw=True
        )

    def _read(self, data: bytes) -> None:
        try:
            data = data if data[1] == 1 else recode(data, "sensor_msgs/msg/JointState")
            stamp, names, positions = decode_joint_state(data)
        except InvalidInputError as error:
            self.faults.add("ignored", error)
            return
        if len(names) != len(positions):
            if positions:  # without any, it reports only velocities or efforts
                self.faults.add("ignored", f"{len(names)} names for {len(positions)} positions")
            return
        received = self._clock()
        for name, position in zip(names, positions, strict=True):
            if name in self._known:
                self.readings[name] = Reading(position, stamp, received)
        for listener in self.listeners:
            listener()

    def position(self, name: str) -> float | None:
        """Return a joint's last position, however old, if it is a number."""
        reading = self.readings.get(name)
        return reading.position if reading and math.isfinite(reading.position) else None


def read_positions(message: JointState, field: str, joints: list[str], robot: Robot) -> list[Any]:
    """Return the position that a request's `field` gives each of some joints, or else None."""
    names, positions = message.name, message.position
    if not names and not positions:
        return [None] * len(joints)
    if len(positions) != len(names or joints):
        wanted = f"{len(names)} names" if names else f"the joints {', '.join(joints)}"
        raise InvalidInputError(f"{field} has {len(positions)} positions for {wanted}")
    by_name = dict(zip(names or joints, positions, strict=True))
    found = list(map(by_name.get, joints))
    if len(by_name) < len(positions):
        raise InvalidInputError(f"{field} names a joint twice")
    if None in found and (unknown := by_name.keys() - robot.joints.keys()):
        near = suggest(min(unknown), joints)
        raise InvalidInputError(f"{field} names the unknown joint {min(unknown)!r}; {near}")
    for name, position in zip(joints, found, strict=True):
        if position is not None and not math.isfinite(position):
            raise InvalidInputError(f"{field} has {name!r} at {position}; expected a number")
    return found
