"""What other clients send to a forward position controller."""

from contextlib import suppress
from functools import cache

from rclpy.node import Node
from std_msgs.msg import Float64MultiArray

from twist_tools.control import Driver
from twist_tools.errors import InvalidInputError
from twist_tools.ros.common.polling import PolledSubscription
from twist_tools.ros.messages.wire import decode_array


@cache
def listener_for(node: Node, topic: str) -> PolledSubscription:
    """Return the only one for a topic, so that its other subscribers can be counted."""
    return PolledSubscription(node, Float64MultiArray, topic, 1)


def overhear(listener: PolledSubscription, own: bytes, driver: Driver) -> None:
    """Pass on the newest command, unless that is `own` or does not fit the controller."""
    if (taken := listener.take()) and taken[0] != own:
        with suppress(InvalidInputError):
            driver.observe_command(decode_array(taken[0]), driver.now)
