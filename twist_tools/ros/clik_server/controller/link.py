"""The driver's connection to one controller: commands out, and its state and its verdicts back."""

import math
import posixpath
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any

from action_msgs.msg import GoalStatus
from control_msgs.action import FollowJointTrajectory
from control_msgs.msg import JointTrajectoryControllerState
from rcl_interfaces.msg import Log
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy

from twist_tools.control import Driver, Mode, Outcome, Trajectory
from twist_tools.control.modes import GOALS, STREAMS
from twist_tools.control.outputs import Message
from twist_tools.control.outputs.base import GRACE
from twist_tools.errors import InvalidInputError
from twist_tools.kinematics import Status
from twist_tools.ros.clik_server.controller.action import TrajectoryAction
from twist_tools.ros.clik_server.controller.overhearing import listener_for
from twist_tools.ros.clik_server.controller.selection import Attachment
from twist_tools.ros.clik_server.loop_time import LoopTime
from twist_tools.ros.common.tally import Tally
from twist_tools.ros.common.workers import background_worker
from twist_tools.ros.messages.commands import (
    TOPICS,
    read_controller_state,
    trajectory_message,
    write_command,
)

NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
INLINE_POINTS = 50  # a longer goal is made into a message on another thread
HEARING_PERIOD = 0.02  # s between counts of the subscribers in a motion; DDS is slower to tell
WARNING = 30  # the level in a Log, whose constants are bytes in some distributions
TOLERANCES = (
    FollowJointTrajectory.Result.PATH_TOLERANCE_VIOLATED,
    FollowJointTrajectory.Result.GOAL_TOLERANCE_VIOLATED,
)


class Link:
    """It passes nothing to the driver unless `is_used`. `now` and `step` are the control loop's."""

    def __init__(
        self,
        node: Node,
        to: Attachment,
        driver: Driver,
        time: LoopTime,
        now: Callable[[], float],
        step: Callable[[], None],
    ) -> None:
        self.is_used = False
        self._node, self._to, self._driver, self._time = node, to, driver, time
        self._now, self._step = now, step
        self._publisher = node.create_publisher(TOPICS[to.settings.command_type][0], to.topic, 10)
        self._action: TrajectoryAction | None = None
        self._state_topic = posixpath.join(to.controller, "controller_state")
        self._goal: object = None  # stands for the last goal, until something replaces it
        self._building: Future[Any] | None = None
        self._heard = -math.inf
        self._worker = background_worker()
        self._complaints: deque[str] = deque(maxlen=2)  # from the controller's log
        self._faults = Tally(lambda text: node.get_logger().warning(f"controller_state: {text}"))
        if to.settings.command_type == "trajectory":
            name = posixpath.join(to.controller, "follow_joint_trajectory")
            self._action = TrajectoryAction(node, name)
            kind = JointTrajectoryControllerState
            self._state_topic = node.create_subscription(
                kind, self._state_topic, self._read_state, NEWEST, raw=True
            ).topic_name
        self._listener = None if self._action else listener_for(node, to.topic)
        node.create_subscription(Log, "/rosout", self._read_log, 100)

    def refusal(self, is_stream: bool) -> Outcome | None:
        """Return why nothing can be sent now, if so."""
        feed = self._driver.judge.controller
        feed.claimed = bool(self._action and self._action.claimed)
        if not self._is_heard(by_action=not is_stream):
            return Outcome(Status.NO_CONTROLLER, f"nothing subscribes to {self._to.topic}")
        if self._action and not feed.state and self._node.count_publishers(self._state_topic):
            cause = self._faults.texts.get("ignored", "nothing has come")
            return Outcome(Status.NO_CONTROLLER, f"{self._state_topic}: {cause}")
        return None

    def send(self, message: Message, made: float) -> None:
        """A goal goes by the action. So does its stop, where the topic might not replace it."""
        action, driver = self._action, self._driver
        is_change = isinstance(message, Trajectory) and not message.is_from_rest
        if is_change and driver.judge.controller.state and self._time.now() - made > GRACE:
            return  # it would make a step; the driver sees that it is missing, and makes another
        self._building = self._goal = None
        if action and isinstance(message, Trajectory) and driver.state not in STREAMS:
            is_goal = driver.state in GOALS and message.is_from_rest
            by_topic = driver.judge.controller.state and self._publisher.get_subscription_count()
            if (is_goal or action.unanswered or not by_topic) and action.is_offered:
                build = partial(trajectory_message, message, driver.order.names, self._time.ros)
                if is_goal and len(message.times) > INLINE_POINTS:
                    self._building = self._worker.submit(build)
                else:
                    self._send_goal(action, build())
                return
        data = write_command(message, driver.order.names, self._time.ros)
        self._publisher.handle.publish_raw(data)
        if self._listener:
            self._listener.sent.append(data)

    def supervise(self, is_active: bool) -> None:
        """Call this after each step, with whether the controller is known to be active."""
        driver, action = self._driver, self._action
        if self._listener:
            self._listener.tell(driver, is_active)
        if not (execution := driver.execution):
            self._complaints.clear()
            self._building = self._goal = None
            if action:
                action.unanswered = 0
            return
        if action and self._building and self._building.done() and not execution.output.fault:
            built, self._building = self._building, None
            self._send_goal(action, built.result())
        if not (driver.fault or 0.0 <= driver.now - self._heard < HEARING_PERIOD):
            self._check_heard()
        if action and execution.output.fault and execution.output.fault.status != Status.PREEMPTED:
            action.cancel()
        fault = driver.fault
        is_its_fault = fault and (execution.output.fault or fault.status == Status.TRACKING_ERROR)
        if fault and is_its_fault and self._complaints:
            text = f"{fault.message}; it logged: {' '.join(self._complaints)}"
            driver.restate_fault(Outcome(fault.status, text))
            self._complaints.clear()

    def _check_heard(self) -> None:
        self._heard = self._driver.now
        if not self._is_heard(by_action=True):
            text = f"nothing subscribes to {self._to.topic} any more"
            self._driver.lose_controller(Outcome(Status.NO_CONTROLLER, text))

    def _is_heard(self, by_action: bool) -> bool:
        if self._publisher.handle.get_subscription_count() > bool(self._listener):
            return True
        return bool(by_action and self._action and self._action.is_offered)

    def _send_goal(self, action: TrajectoryAction, trajectory: Any) -> None:
        self._goal = goal = object()
        action.send(trajectory, partial(self._take_answer, goal), partial(self._take_result, goal))

    def _take_answer(self, goal: object, accepted: bool) -> None:
        if goal is not self._goal or not (execution := self._driver.execution):
            return
        if accepted:
            execution.output.note_accepted()
        else:
            text = f"the controller {self._to.controller} refused the trajectory"
            self._driver.lose_controller(Outcome(Status.NO_CONTROLLER, text))

    def _take_result(self, goal: object, status: int, result: Any) -> None:
        """Success is judged on the joint states, as a replaced goal is reported as reached too."""
        if goal is not self._goal or status == GoalStatus.STATUS_SUCCEEDED:
            return
        name, driver = self._to.controller, self._driver
        if status == GoalStatus.STATUS_CANCELED:
            if not driver.fault or driver.fault.status == Status.PREEMPTED:
                text = f"another client cancelled the trajectory at {name}"
                driver.lose_controller(Outcome(Status.PREEMPTED, text))
            return
        cause = Status.TRACKING_ERROR if result.error_code in TOLERANCES else Status.NO_CONTROLLER
        cause = Status.PREEMPTED if "preempt" in result.error_string else cause
        reason = result.error_string or f"error {result.error_code}"
        driver.lose_controller(Outcome(cause, f"the controller {name} gave up: {reason}"))

    def _read_state(self, data: bytes) -> None:
        if not self.is_used:
            return
        try:
            state = read_controller_state(data, self._driver.order.names, self._time.ros)
        except InvalidInputError as error:
            self._faults.add("ignored", error)
            return
        self._driver.observe_controller(state, self._now())
        if self._driver.state in STREAMS or self._driver.state is Mode.STOPPING:
            self._step()

    def _read_log(self, entry: Log) -> None:
        """A controller that refuses a trajectory says why only in its log."""
        is_its = entry.name == self._to.controller[1:].replace("/", ".")
        if is_its and entry.level >= WARNING and entry.msg not in self._complaints:
            self._complaints.append(entry.msg)
