"""~/tool_pose, ~/tool_twist and ~/status."""

from dataclasses import dataclass

import numpy as np
from geometry_msgs.msg import PoseStamped, TwistStamped
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from std_msgs.msg import Header
from twist_tools_msgs.msg import LoopStatus

from twist_tools import spatial
from twist_tools.ros.clik_server.control_loop import ControlLoop
from twist_tools.ros.messages.geometry import pose_stamped, twist_stamped
from twist_tools.settings import Settings, setting
from twist_tools.spatial import FloatArray


@dataclass(frozen=True)
class StateSettings(Settings):
    state_rate: float = setting(
        25.0, "Rate of ~/tool_pose, ~/tool_twist and ~/status (Hz).", limits=(0.1, 1000.0)
    )


class LoopState:
    """The pose and the twist are measured. The twist is at the tool's point, in the base's axes."""

    def __init__(
        self, node: Node, settings: StateSettings, loop: ControlLoop, base_frame: str
    ) -> None:
        self._loop, self._driver, self._base_frame = loop, loop.driver, base_frame
        self._poses = node.create_publisher(PoseStamped, "~/tool_pose", 10)
        self._twists = node.create_publisher(TwistStamped, "~/tool_twist", 10)
        self._statuses = node.create_publisher(LoopStatus, "~/status", 10)
        self._before: tuple[float, FloatArray] | None = (
            None  # a time, and the joints' positions then
        )
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        node.create_timer(1.0 / settings.state_rate, self._publish, clock=steady)

    def _header(self, time: float) -> Header:
        return Header(stamp=self._loop.time.ros.stamp(time), frame_id=self._base_frame)

    def _publish(self) -> None:
        driver, now = self._driver, self._loop.now()
        if self._statuses.get_subscription_count():
            self._statuses.publish(
                LoopStatus(
                    header=self._header(self._loop.time.ros.now()),
                    state=driver.state.value,
                    held_back_by=driver.held_back_by,
                    tracking_error=driver.execution.tracking.worst if driver.execution else 0.0,
                    status=int(driver.last.status),
                    message=driver.last.message,
                )
            )
        positions, time = driver.judge.positions, self._loop.measured_at
        if positions is None or driver.judge.state_fault(now):
            self._before = None
        elif not self._before or time != self._before[0]:
            T_base_tool = driver.chain.pose(q := positions[: driver.chain.dof].copy())
            if self._poses.get_subscription_count():
                self._publish_pose(time, T_base_tool)
            if self._twists.get_subscription_count() and self._before and time > self._before[0]:
                then, T_base_then = self._before[0], driver.chain.pose(self._before[1])
                self._publish_twist(then, T_base_then, time, T_base_tool)
            self._before = (time, q)

    def _publish_pose(self, time: float, T_base_tool: FloatArray) -> None:
        message = pose_stamped(T_base_tool)
        message.header = self._header(time)
        self._poses.publish(message)

    def _publish_twist(
        self, then: float, T_base_then: FloatArray, time: float, T_base_tool: FloatArray
    ) -> None:
        """Difference two poses, as many drivers report no velocities."""
        shift = (T_base_tool - T_base_then)[:3, 3]
        turn = spatial.log6(T_base_tool @ spatial.inverse(T_base_then))[3:]
        message = twist_stamped(np.concatenate([shift, turn]) / (time - then))
        message.header = self._header(time)
        self._twists.publish(message)
