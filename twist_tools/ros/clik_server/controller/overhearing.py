"""What other clients send to a forward controller."""

import math
from collections import deque
from contextlib import suppress
from functools import cache

from rclpy.node import Node
from std_msgs.msg import Float64MultiArray

from twist_tools.control import Driver
from twist_tools.errors import InvalidInputError
from twist_tools.ros.common.polling import PolledSubscription
from twist_tools.ros.messages.wire import decode_array

DEPTH = 64
PERIOD = 0.02  # s between readings during a motion, when nearly all commands are the node's own


class CommandListener:
    """The node's own commands go into `sent`, by which they are told from the others."""

    def __init__(self, node: Node, topic: str) -> None:
        self.sent: deque[bytes] = deque(maxlen=2 * DEPTH)
        self._subscription = PolledSubscription(node, Float64MultiArray, topic, DEPTH)
        self._read = -math.inf

    def tell(self, driver: Driver, is_active: bool) -> None:
        """Pass on the others' commands that the controller takes."""
        if driver.execution and 0.0 <= driver.now - self._read < PERIOD:
            return
        self._read = driver.now
        for _ in range(DEPTH):
            if not (taken := self._subscription.take()):
                break
            if taken[0] in self.sent:
                while self.sent.popleft() != taken[0]:
                    pass
            elif is_active:
                with suppress(InvalidInputError):  # the controller refuses it too
                    driver.observe_command(decode_array(taken[0]), driver.now)
        if not is_active:
            driver.judge.last_command.doubt()


@cache
def listener_for(node: Node, topic: str) -> CommandListener:
    """Return the only one for a topic, so that its other subscribers can be counted."""
    return CommandListener(node, topic)
