"""A `Driver` on ROS: joint states in, commands out, and the faults that only ROS can show."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from twist_tools.control import Driver, Outcome
from twist_tools.control.outputs import Message
from twist_tools.control.step_clock import TIME_JUMP
from twist_tools.errors import InvalidInputError
from twist_tools.kinematics import Chain, Status
from twist_tools.planning import LimitSettings
from twist_tools.ros.clik_server.controller.link import Link
from twist_tools.ros.clik_server.controller.selection import POLL_PERIOD, Attachment, Selection
from twist_tools.ros.clik_server.joint_states import JointStates
from twist_tools.ros.clik_server.live_scene import LiveScene
from twist_tools.ros.clik_server.loop_time import LoopTime
from twist_tools.ros.common.runner import WIND_DOWN_TIMEOUT
from twist_tools.ros.common.workers import background_worker
from twist_tools.ros.messages.commands import require_joint_order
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
    """Steps the driver on the steady clock, in `time`. `listeners` are called after each step."""

    def __init__(
        self,
        node: Node,
        selection: Selection,
        clock_settings: ClockSettings,
        chain: Chain,
        joint_states: JointStates,
        live: LiveScene,
    ) -> None:
        settings = selection.attachment.settings
        if not selection.chooses:
            require_joint_order(settings, chain)
        self.driver = Driver(
            chain, settings, planner=background_worker(), scene=live.scene or False
        )
        self._live = live
        self.driver.veto = self._veto
        self.time = LoopTime(node, settings.joint_state_timeout)
        self.listeners: list[Callable[[], None]] = []
        self.measured_at = 0.0  # the ROS time of the driver's joint states, by their stamp if any
        self._node, self._selection, self._joint_states = node, selection, joint_states
        self._max_clock_offset = clock_settings.max_clock_offset
        self._observed = -math.inf  # the steady time since which every joint was heard of
        self._clock_seen = (math.nan, 0.0)  # the ROS time, and the steady time when it was new
        self._exit_by = math.inf
        self._logged: Outcome | None = None
        self._attached: Attachment | None = None
        self._links: dict[tuple[str, str, str], Link] = {}  # each that has been used
        self._link: Link | None = None
        self._steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._timer: Any = None
        self._attach()
        joint_states.listeners.append(self._observe)
        selection.directory.listeners.append(self._note_inactive)
        node.create_timer(POLL_PERIOD, self._poll, clock=self._steady)

    def now(self) -> float:
        """Return the time for a call to the driver, which first gets the joint states so far."""
        self._joint_states.update()
        return self.time.now()

    def wind_down(self) -> bool:
        """Stop for good, and return whether the arm is at rest."""
        if self._exit_by == math.inf:
            self._exit_by = time.monotonic() + WIND_DOWN_TIMEOUT - 0.5
            self.driver.stop(SHUTDOWN)
        if time.monotonic() > self._exit_by:
            self._send(self.driver.abandon(SHUTDOWN), self.time.now())
        return not self.driver.execution

    def _veto(self, is_stream: bool) -> Outcome | None:
        """Return why nothing may start now, as far as the driver cannot know."""
        if self._exit_by < math.inf:
            return SHUTDOWN
        self._live.refresh()
        if self._live.fault:
            return Outcome(*self._live.fault)
        times = self._joint_states.times
        names = self.driver.order.state_names
        if missing := [name for name in names if name not in times]:
            topic = self._joint_states.subscription.topic
            return Outcome(Status.NO_JOINT_STATE, f"{topic} has not had {', '.join(missing)}")
        received, stamp = times[names[0]]
        age = time.monotonic() - received
        offset = self.time.ros.seconds(stamp) + age - self.time.ros.now()
        fresh = age <= self.driver.settings.joint_state_timeout
        if stamp and fresh and abs(offset) > self._max_clock_offset:
            return Outcome(
                Status.NO_JOINT_STATE,
                f"the joint states' stamps are {offset:+.3f} s from this node's clock: give both "
                "the same use_sim_time, and synchronise the machines",
            )
        if not self.driver.execution:
            self._select()
        if self._selection.problem or not self._link:
            return Outcome(Status.NO_CONTROLLER, self._selection.problem)
        return self._link.refusal(is_stream)

    def _poll(self) -> None:
        self._selection.poll(is_idle=not self.driver.execution)
        self._select()

    def _select(self) -> None:
        driver, selection = self.driver, self._selection
        selection.update(driver.chain.joint_names, is_idle=not driver.execution)
        if selection.attachment != self._attached:
            try:
                self._attach()
            except InvalidInputError as error:  # the controller has a joint that the URDF lacks
                selection.problem = f"{selection.attachment.controller} does not fit: {error}"
        elif selection.is_lost and driver.execution and not driver.execution.output.fault:
            self._note_inactive(selection.attachment.controller)

    def _attach(self) -> None:
        """Have the driver, the link and the timer suit the selected controller."""
        to, node = self._selection.attachment, self._node
        if self._attached:
            limits = {f.name: getattr(self.driver.settings, f.name) for f in fields(LimitSettings)}
            self.driver.configure(replace(to.settings, **limits))
        if not self._attached or to.settings.rate != self._attached.settings.rate:
            if self._timer:
                self._timer.cancel()
            self._timer = node.create_timer(1.0 / to.settings.rate, self._step, clock=self._steady)
        self._attached = to
        if self._link:
            self._link.is_used = False
        if not to.topic:
            return
        key = (to.topic, to.controller, to.settings.command_type)
        if key not in self._links:
            self._links[key] = Link(node, to, self.driver, self.time, self.now, self._step)
        self._link = self._links[key]
        self._link.is_used = True
        node.get_logger().info(
            f"{to.settings.command_type} commands go to {to.topic} at {to.settings.rate:g} Hz, "
            f"for at most {to.settings.max_linear_speed:g} m/s "
            f"and {to.settings.max_angular_speed:g} rad/s"
        )

    def _note_inactive(self, controller: str) -> None:
        execution = self.driver.execution
        if execution and self._attached and controller == self._attached.controller:
            text = f"the controller {controller} was deactivated"
            self.driver.lose_controller(Outcome(Status.NO_CONTROLLER, text))

    def _observe(self) -> None:
        """Pass the joint states on, each time that all of them have been renewed."""
        states, driver = self._joint_states, self.driver
        names = driver.order.state_names
        try:
            oldest = min(map(states.times.__getitem__, names))[0]
        except KeyError:
            return
        age = time.monotonic() - oldest
        if oldest > self._observed and age < driver.settings.joint_state_timeout:
            self._observed, nanoseconds = oldest, states.times[names[0]][1]
            stamp = self.time.ros.seconds(nanoseconds) if nanoseconds else None
            if stamp is not None:
                self.time.note_stamp(stamp)
            now = self.time.now()
            is_jump = not 0.0 <= now - driver.now <= TIME_JUMP  # the driver must see it whole
            came = now if is_jump else max(now - max(age, 0.0), driver.now)
            self.measured_at = came + self.time.ros_ahead() if stamp is None else stamp
            driver.observe([states.positions[name] for name in names], came, stamp)

    def _step(self) -> None:
        driver, now = self.driver, self.now()
        if self.time.is_simulated() and self._is_clock_still():
            self._send(driver.abandon(STILL_CLOCK), now)
        if self._live.lacking and (fault := self._live.fault):
            driver.fail(Outcome(*fault))
        self._send(driver.step(now), now)
        if self._link:
            self._link.supervise(is_active=not self._selection.problem)
        if driver.fault and driver.fault is not self._logged:
            self._node.get_logger().error(f"stopping: {driver.fault.message}")
        self._logged = driver.fault
        for listener in self.listeners:
            listener()

    def _is_clock_still(self) -> bool:
        if (ros_now := self.time.ros.now()) != self._clock_seen[0]:
            self._clock_seen = (ros_now, time.monotonic())
        return time.monotonic() - self._clock_seen[1] > self.driver.settings.joint_state_timeout

    def _send(self, message: Message | None, made: float) -> None:
        if message is not None and self._link:
            self._link.send(message, made)
