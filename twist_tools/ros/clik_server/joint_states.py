"""The latest state of each of a robot's joints, by name."""

import math
import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import JointState

from twist_tools.errors import InvalidInputError, suggest
from twist_tools.kinematics import Chain, Robot
from twist_tools.ros.common.polling import PolledSubscription
from twist_tools.ros.common.tally import Tally
from twist_tools.ros.messages.wire import decode_joint_state

DEPTH = 30  # under half of CLOCK_SAMPLES, so that a backlog cannot sway the controller's clock


class JointStates:
    """Merges `joint_states` from any publishers, for every URDF joint that is heard of.

    - `positions`: as they came, so they may be NaN or outside the limits.
    - `times`: when each was received, in s on the steady clock, and its stamp in ns.
    """

    def __init__(self, node: Node, chain: Chain) -> None:
        self.positions: dict[str, float] = {}
        self.times: dict[str, tuple[float, int]] = {}
        self.listeners: list[Callable[[], None]] = []  # called after each message
        self.faults = Tally(lambda text: node.get_logger().warning(f"joint_states: {text}"))
        self.subscription = PolledSubscription(node, JointState, "joint_states", DEPTH)
        self._known = chain.robot.joints
        self._received = -math.inf

    def update(self) -> None:
        """Read what has come. Where the middleware does not say when it came, that is now."""
        for _ in range(DEPTH):
            if not (taken := self.subscription.take()):
                return
            came = taken[1].get("received_timestamp")
            age = max(0.0, time.time() - 1e-9 * came) if came else 0.0
            self._received = max(time.monotonic() - age, self._received + 1e-6)
            self._read(taken[0])

    def _read(self, data: bytes) -> None:
        try:
            stamp, names, positions = decode_joint_state(data)
        except InvalidInputError as error:
            self.faults.add("ignored", error)
            return
        if len(names) != len(positions):
            if positions:  # without any, it reports only velocities or efforts
                self.faults.add("ignored", f"{len(names)} names for {len(positions)} positions")
            return
        times = self._received, stamp
        for name, position in zip(names, positions, strict=True):
            if name in self._known:
                self.positions[name], self.times[name] = position, times
        for listener in self.listeners:
            listener()

    def position(self, name: str) -> float | None:
        """Return a joint's last position, however old, if it is a number."""
        position = self.positions.get(name, math.nan)
        return position if math.isfinite(position) else None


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
