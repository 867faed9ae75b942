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
        self._awake = False
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._timer = node.create_timer(POLL_PERIOD, self._poll, clock=steady)
        self._timer.cancel()
        tf.listeners.append(self.retry)

    def wake(self) -> None:
        if not self._awake:
            self._awake = True
            self._timer.reset()

    def retry(self) -> None:
        if self._awake:
            self._retry()

    def _poll(self) -> None:
        if not self._retry():
            self._awake = False
            self._timer.cancel()
