"""Runs a node's `WaitQueue`s: after each tf message, and on a timer while anything waits."""

from collections.abc import Callable

from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from twist_tools.ros.common.tf_source import TfSource

POLL_PERIOD = 0.01  # s


class TfWaiter:
    """From `wake` on, calls `retry` until that returns False to say that nothing waits."""

    def __init__(self, node: Node, tf: TfSource, retry: Callable[[], bool]) -> None:
        self._retry = retry
        self._listeners = tf.listeners
        self._awake = False
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._timer = node.create_timer(POLL_PERIOD, self._poll, clock=steady)
        self._timer.cancel()

    def wake(self) -> None:
        if not self._awake:
            self._awake = True
            self._listeners.insert(0, self._retry)
            self._timer.reset()

    def _poll(self) -> None:
        if self._awake and not self._retry():
            self._awake = False
            self._listeners.remove(self._retry)
            self._timer.cancel()
