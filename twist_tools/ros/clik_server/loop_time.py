"""The time by which the arm is driven, which must pass as the controller's does."""

import math
import time
from collections.abc import Callable

from rclpy.node import Node

from twist_tools.control.evidence.controller import CLOCK_STEP
from twist_tools.control.step_clock import TIME_JUMP
from twist_tools.ros.messages.commands import NodeTime


class LoopTime:
    """ROS time will not do: a system clock can be set, and `/clock` can be coarse or late.

    So this is the steady clock, or with `use_sim_time` the later of `/clock` and the joint states'
    stamps. `ros` is the node's ROS time, in which stamps are. Both count seconds from its start.
    `longest_stall` is how long `/clock` may stand still before a motion is ended.
    """

    def __init__(self, node: Node, longest_stall: float) -> None:
        self._started = time.monotonic()
        # This is `ros_time_is_active` at a third of its cost, as each step asks several times.
        self.is_simulated: Callable[[], bool] = (
            node.get_clock().handle.get_ros_time_override_is_enabled
        )
        self.ros = NodeTime(node)
        self._ros_ahead, self._most_ahead = 0.0, longest_stall + TIME_JUMP
        self._tick = self._stamp = -math.inf

    def now(self) -> float:
        if not self.is_simulated():
            return time.monotonic() - self._started
        if (tick := self.ros.now()) < self._tick:  # the simulator has started over
            self._stamp = -math.inf
        self._tick = tick
        return max(tick, self._stamp)

    def note_stamp(self, stamp: float) -> None:
        """Take a joint state's stamp. One that is far ahead is of another clock."""
        if self.is_simulated() and stamp <= self.ros.now() + self._most_ahead:
            has_started_over = stamp < self._stamp - CLOCK_STEP
            self._stamp = stamp if has_started_over else max(self._stamp, stamp)

    def ros_ahead(self) -> float:
        """Return by how much ROS time is ahead of `now`, which changes only when it is set."""
        if self.is_simulated():
            return 0.0
        before, ros, after = self.now(), self.ros.now(), self.now()
        self._ros_ahead = min(max(self._ros_ahead, ros - after), ros - before)
        return self._ros_ahead
