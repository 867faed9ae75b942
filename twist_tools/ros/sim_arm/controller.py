"""sim_arm's side of ros2_control: a controller under the node's name, and its manager."""

from array import array
from typing import Any

import numpy as np
import rclpy.task
from control_msgs.action import FollowJointTrajectory
from control_msgs.msg import JointTrajectoryControllerState
from controller_manager_msgs import msg
from controller_manager_msgs.srv import ListControllers, SwitchController
from lifecycle_msgs.msg import State
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.node import Node
from trajectory_msgs.msg import JointTrajectory

from twist_tools.control import SimulatedArm
from twist_tools.errors import InvalidInputError
from twist_tools.ros.common.description import LATCHED
from twist_tools.ros.common.tally import Tally
from twist_tools.ros.messages.commands import TOPICS, NodeTime, duration, read_trajectory

Result = FollowJointTrajectory.Result
PLUGINS = {
    "trajectory": "joint_trajectory_controller/JointTrajectoryController",
    "position": "position_controllers/JointGroupPositionController",
    "velocity": "velocity_controllers/JointGroupVelocityController",
}
RESULT_TIMEOUT = 60  # s


class Controller:
    """Takes commands on the plain topic and on its own, and trajectories by its action too."""

    def __init__(self, node: Node, arm: SimulatedArm, time: NodeTime, tolerance: float) -> None:
        self._arm, self._time, self._tolerance = arm, time, tolerance
        self._refusals = Tally(lambda text: node.get_logger().error(text))
        self._results: dict[bytes, rclpy.task.Future] = {}
        self._goal: bytes | None = None
        described = ParameterDescriptor(description="The controller's joints.", read_only=True)
        node.declare_parameter("joints", list(arm.order.names), described, ignore_override=True)
        kind, plain, own = TOPICS[arm.settings.command_type]
        for topic in {node.resolve_topic_name(name) for name in (plain, f"~/{own}")}:
            node.create_subscription(kind, topic, self._take, 1)
        if not arm.controller:
            return
        self._state = JointTrajectoryControllerState(joint_names=arm.order.names)
        self._states = node.create_publisher(type(self._state), "~/controller_state", 1)
        self._server = ActionServer(
            node,
            FollowJointTrajectory,
            "~/follow_joint_trajectory",
            self._execute,
            goal_callback=self._judge_goal,
            handle_accepted_callback=self._accept,
            cancel_callback=self._cancel,
            result_timeout=RESULT_TIMEOUT,
        )

    def step(self) -> None:
        """Report the cycle that the arm has just ended."""
        arm = self._arm
        if not (arm.controller and (state := arm.controller_state())):
            return
        measured = arm.q[arm.order.from_state]
        if self._states.get_subscription_count():
            assert state.start is not None
            message = self._state
            message.header.stamp = self._time.stamp(state.time)
            message.reference.positions = array("d", state.positions.tobytes())
            message.reference.velocities = array("d", state.velocities.tobytes())
            message.reference.time_from_start = duration(state.elapsed)
            message.feedback.positions = array("d", measured.tobytes())
            message.feedback.time_from_start = duration(state.time - state.start)
            self._states.publish(message)
        if arm.controller.is_finished:
            self.end_goal(Result.SUCCESSFUL, "the goal is reached")
        elif 0.0 < self._tolerance < abs(state.positions - measured).max():
            self._hold()
            self._refusals.add("holding", "the path tolerance is violated")
            self.end_goal(Result.PATH_TOLERANCE_VIOLATED, "the path tolerance is violated")

    def end_goal(self, code: int, text: str) -> None:
        if self._goal and self._goal in self._results:
            self._results[self._goal].set_result(Result(error_code=code, error_string=text))
        self._goal = None

    def _take(self, message: Any) -> bool:
        """Like the real one, it replaces an action's goal without ending it."""
        now = self._time.now()
        try:
            if isinstance(message, JointTrajectory):
                self._arm.send(read_trajectory(message, self._arm.order.names, self._time), now)
            else:
                self._arm.send(np.array(message.data), now)
        except InvalidInputError as error:
            self._refusals.add("refused a command", error)
            return False
        return True

    def _hold(self) -> None:
        assert self._arm.controller
        self._arm.controller.hold(self._arm.q[self._arm.order.from_state], self._time.now())

    def _judge_goal(self, goal: Any) -> GoalResponse:
        if not self._arm.active:
            self._refusals.add("refused a goal", "the controller is inactive")
        if not (self._arm.active and self._take(goal.trajectory)):
            return GoalResponse.REJECT
        self.end_goal(Result.INVALID_GOAL, "preempted by a new goal")
        return GoalResponse.ACCEPT

    def _accept(self, handle: Any) -> None:
        self.end_goal(Result.INVALID_GOAL, "preempted by a new goal")
        self._goal = bytes(handle.goal_id.uuid)
        self._results[self._goal] = rclpy.task.Future()
        handle.execute()

    async def _execute(self, handle: Any) -> Any:
        key = bytes(handle.goal_id.uuid)
        result = await self._results[key]
        del self._results[key]
        if handle.is_cancel_requested:
            handle.canceled()
        elif result.error_code:
            handle.abort()
        else:
            handle.succeed()
        return result

    def _cancel(self, handle: Any) -> CancelResponse:
        if self._goal == bytes(handle.goal_id.uuid):
            self._hold()
            self.end_goal(Result.SUCCESSFUL, "")
        return CancelResponse.ACCEPT


class Manager:
    """Its services are under the node's name too, where they cannot be taken for a real robot's."""

    def __init__(self, node: Node, arm: SimulatedArm, controller: Controller, rate: float) -> None:
        self._name, self._arm, self._controller, self._rate = node.get_name(), arm, controller, rate
        node.create_service(ListControllers, "~/list_controllers", self._list)
        node.create_service(SwitchController, "~/switch_controller", self._switch)
        activity = getattr(msg, "ControllerManagerActivity", None)  # from Jazzy on
        self._activity = activity and node.create_publisher(activity, "~/activity", LATCHED)

    def _list(self, _: Any, response: Any) -> Any:
        arm, command_type = self._arm, self._arm.settings.command_type
        interface = "velocity" if command_type == "velocity" else "position"
        interfaces = [f"{name}/{interface}" for name in arm.order.names]
        state = msg.ControllerState(
            name=self._name,
            state="active" if arm.active else "inactive",
            type=PLUGINS[command_type],
            claimed_interfaces=interfaces if arm.active else [],
            required_command_interfaces=interfaces,
        )
        if hasattr(state, "update_rate"):  # from Jazzy on
            state.update_rate = round(self._rate)
        response.controller = [state]
        return response

    def _switch(self, request: Any, response: Any) -> Any:
        response.ok = {*request.activate_controllers, *request.deactivate_controllers} <= {
            self._name
        }
        if response.ok and request.deactivate_controllers:
            self._arm.deactivate()
            self._controller.end_goal(Result.INVALID_GOAL, "the controller was deactivated")
        if response.ok and request.activate_controllers and not self._arm.active:
            self._arm.activate()
        if self._activity:
            active = self._arm.active
            state = State(id=State.PRIMARY_STATE_ACTIVE if active else State.PRIMARY_STATE_INACTIVE)
            entry = msg.NamedLifecycleState(name=self._name, state=state)
            self._activity.publish(msg.ControllerManagerActivity(controllers=[entry]))
        return response
