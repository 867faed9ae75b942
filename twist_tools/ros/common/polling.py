"""A subscription that wakes no executor, which costs several times as much as to take a message."""

from functools import partial
from typing import Any

from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.type_support import check_for_type_support


class PolledSubscription:
    """`take()` returns the oldest of the last `depth` messages as bytes with its info, or None.

    It is best-effort, which suits every publisher.
    """

    def __init__(self, node: Node, message_type: Any, topic: str, depth: int) -> None:
        check_for_type_support(message_type)
        qos = QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT).get_c_qos_profile()
        self._handle = rclpy_implementation.Subscription(node.handle, message_type, topic, qos)
        self.topic: str = self._handle.get_topic_name()
        self.take = partial(self._handle.take_message, message_type, True)
        node.context.on_shutdown(self._close)

    def _close(self) -> None:
        self._handle.destroy_when_not_in_use()
