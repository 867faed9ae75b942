"""A `Driver` on ROS: joint states in, commands out, and the faults that only ROS can show."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from twist_tools.control import Driver, DriveSettings, Outcome
from twist_tools.control.outputs import Message
from twist_tools.kinematics import Chain, Status
from twist_tools.ros.clik_server.joint_states import JointStates
from twist_tools.ros.common.runner import WIND_DOWN_TIMEOUT
from twist_tools.ros.messages.commands import TOPICS, NodeTime, require_joint_order, write_command
from twist_tools.settings import Settings, setting

SHUTDOWN = Outcome(Status.STOPPED, "the node is shutting down")
STILL_CLOCK = Outcome(
    Status.STOPPED, "the ROS clock stands still: with use_sim_time, /clock must be running"
)


@dataclass(frozen=True)
class ClockSettings(Settings):
    max_clock_offset: float = setting(
        0.2,
        "How far the joint states' stamps may be from this node's clock, for it to move (s).",
        limits=(0.001, 1e10),
    )


class ControlLoop:
    """Steps the driver on the steady clock, in ROS time. `listeners` are called after each step."""

    def __init__(
        self,
        node: Node,
        settings: DriveSettings,
        clock_settings: ClockSettings,
        chain: Chain,
        joint_states: JointStates,
    ) -> None:
        require_joint_order(settings, chain)
        self.driver = Driver(chain, settings)
        self.time = NodeTime(node)
        self.listeners: list[Callable[[], None]] = []
        self.measured_at = 0.0  # the time of the driver's joint states, by their stamp if any
        self._max_clock_offset = clock_settings.max_clock_offset
        self._joint_states = joint_states
        self._observed = -math.inf  # the steady time since which every joint was heard of
        self._clock_seen = (math.nan, 0.0)  # the ROS time, and the steady time when it was new
        self._exit_by = math.inf
        self._log = node.get_logger()
        self._logged: Outcome | None = None
        self._publisher = node.create_publisher(*TOPICS[settings.command_type], 10)
        joint_states.listeners.append(self._observe)
        node.get_logger().info(
            f"commands go to {self._publisher.topic_name}, for at most "
            f"{settings.max_linear_speed:g} m/s and {settings.max_angular_speed:g} rad/s"
        )
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        node.create_timer(1.0 / settings.rate, self._step, clock=steady)

    def obstacle(self) -> Outcome | None:
        """Return why nothing may start now, as far as the driver cannot know."""
        if self._exit_by < math.inf:
            return SHUTDOWN
        readings = self._joint_states.readings
        names = self.driver.order.state_names
        if missing := [name for name in names if name not in readings]:
            topic = self._joint_states.subscription.topic_name
            return Outcome(Status.NO_JOINT_STATE, f"{topic} has not had {', '.join(missing)}")
        reading = readings[names[0]]
        age = time.monotonic() - reading.received
        offset = self.time.seconds(reading.stamp) + age - self.time.now()
        fresh = age <= self.driver.settings.joint_state_timeout
        if reading.stamp and fresh and abs(offset) > self._max_clock_offset:
            return Outcome(
                Status.NO_JOINT_STATE,
                f"the joint states' stamps are {offset:+.3f} s from this node's clock: give both "
                "the same use_sim_time, and synchronise the machines",
            )
        return self._no_controller()

    def wind_down(self) -> bool:
        """Stop for good, and return whether the arm is at rest."""
        if self._exit_by == math.inf:
            self._exit_by = time.monotonic() + WIND_DOWN_TIMEOUT - 0.5
            self.driver.stop(SHUTDOWN)
        if time.monotonic() > self._exit_by:
            self._publish(self.driver.abandon(SHUTDOWN))
        return not self.driver.movement

    def _no_controller(self) -> Outcome | None:
        if self._publisher.get_subscription_count():
            return None
        topic = self._publisher.topic_name
        return Outcome(
            Status.NO_CONTROLLER,
            f"nothing subscribes to {topic}; remap it to the controller's topic",
        )

    def _observe(self) -> None:
        """Pass the joint states on, each time that all of them have been renewed."""
        try:
            readings = [self._joint_states.readings[n] for n in self.driver.order.state_names]
        except KeyError:
            return
        oldest = min(reading.received for reading in readings)
        if oldest > max(
            self._observed, time.monotonic() - self.driver.settings.joint_state_timeout
        ):
            self._observed = oldest
            now, stamp = self.time.now(), readings[0].stamp
            self.measured_at = self.time.seconds(stamp) if stamp else now
            self.driver.observe([reading.position for reading in readings], now)

    def _step(self) -> None:
        driver, now = self.driver, self.time.now()
        if now != self._clock_seen[0]:
            self._clock_seen = (now, time.monotonic())
        elif time.monotonic() - self._clock_seen[1] > driver.settings.joint_state_timeout:
            self._publish(driver.abandon(STILL_CLOCK))
        if driver.movement and (fault := self._no_controller()):
            driver.fail(fault)
        self._publish(driver.step(now))
        if driver.fault and driver.fault is not self._logged:
            self._log.error(f"stopping: {driver.fault.message}")
        self._logged = driver.fault
        for listener in self.listeners:
            listener()

    def _publish(self, message: Message | None) -> None:
        if message is not None:
            self._publisher.publish(write_command(message, self.driver.order.names, self.time))
