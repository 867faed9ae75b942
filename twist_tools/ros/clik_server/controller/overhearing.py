"""What other clients send to a forward position controller."""

from contextlib import suppress
from functools import cache

from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from std_msgs.msg import Float64MultiArray

from twist_tools.control import Driver
from twist_tools.errors import InvalidInputError
from twist_tools.ros.messages.wire import decode_array

NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)


class CommandListener:
    """Its subscription belongs to no executor, which each of the node's own commands would wake."""

    def __init__(self, node: Node, topic: str) -> None:
        self._subscription = rclpy_implementation.Subscription(
            node.handle, Float64MultiArray, topic, NEWEST.get_c_qos_profile()
        )

    def tell(self, driver: Driver, own: bytes, now: float) -> None:
        """Pass on the newest command, unless that is `own` or does not fit the controller."""
        taken = self._subscription.take_message(Float64MultiArray, True)
        if taken and taken[0] != own:
            with suppress(InvalidInputError):
                driver.observe_command(decode_array(taken[0]), now)


@cache
def listener_for(node: Node, topic: str) -> CommandListener:
    """Return the only one for a topic, so that its other subscribers can be counted."""
    return CommandListener(node, topic)
