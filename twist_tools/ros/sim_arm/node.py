"""The node that stands where ros2_control and robot_state_publisher would."""

from array import array
from dataclasses import dataclass
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import TransformStamped
from rclpy.clock import Clock, ClockType
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64
from tf2_msgs.msg import TFMessage
from trajectory_msgs.msg import JointTrajectory

from twist_tools.control import ArmSettings, SimulatedArm
from twist_tools.errors import InvalidInputError, URDFError
from twist_tools.kinematics import Chain, Joint
from twist_tools.ros.common.description import DescriptionSettings, load_chain
from twist_tools.ros.common.parameters import declare
from twist_tools.ros.common.runner import ToolNode
from twist_tools.ros.common.tally import Tally
from twist_tools.ros.common.tf_source import TF_QOS, TF_STATIC_QOS
from twist_tools.ros.messages.commands import TOPICS, NodeTime, read_trajectory, require_joint_order
from twist_tools.ros.messages.geometry import fill_pose
from twist_tools.settings import Settings, setting
from twist_tools.spatial import FloatArray
from twist_tools.urdf.robot import Drive


@dataclass(frozen=True)
class RateSettings(Settings):
    rate: float = setting(100.0, "Rate of joint_states (Hz).", limits=(1.0, 1000.0))
    tf_rate: float = setting(25.0, "Rate of the arm's transforms (Hz).", limits=(0.1, 1000.0))


class SimArm(ToolNode):
    def __init__(self) -> None:
        super().__init__("sim_arm")
        description = declare(self, DescriptionSettings)
        settings = declare(self, ArmSettings)
        rates = declare(self, RateSettings)
        chain = load_chain(self, description)
        require_joint_order(settings, chain)
        self._time = NodeTime(self)
        self._arm = SimulatedArm(chain, settings, self._time.now())
        self._refusals = Tally(lambda text: self.get_logger().error(text))
        self._state = JointState(name=self._arm.order.state_names)
        self._states = self.create_publisher(JointState, "joint_states", 10)
        self._tf = ArmTransforms(self, chain, description.frame_prefix)
        self.create_subscription(*TOPICS[settings.command_type], self._command, 1)
        self.create_subscription(Float64, "~/speed_scaling", self._set_speed_scaling, 10)
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(1.0 / rates.rate, self._step, clock=steady)
        self.create_timer(1.0 / rates.tf_rate, lambda: self._tf.publish(self._state), clock=steady)

    def _command(self, message: Any) -> None:
        now = self._time.now()
        try:
            if isinstance(message, JointTrajectory):
                self._arm.send(
                    read_trajectory(message, self._arm.order.names, self._time, now), now
                )
            else:
                self._arm.send(np.array(message.data), now)
        except InvalidInputError as error:
            self._refusals.add("refused a command", error)

    def _set_speed_scaling(self, message: Float64) -> None:
        if 0.0 <= message.data <= 1.0:
            self._arm.speed_scaling = message.data
        else:
            self._refusals.add("refused a speed scaling", f"it is {message.data}; expected 0 to 1")

    def _step(self) -> None:
        now = self._time.now()
        self._arm.step(now)
        self._state.header.stamp = self._time.stamp(now)
        self._state.position = array("d", self._arm.measure().tobytes())
        self._state.velocity = array("d", self._arm.v.tobytes())
        self._states.publish(self._state)


class ArmTransforms:
    """The whole robot's tf. A joint that has no state stays where it is locked, or else at 0."""

    def __init__(self, node: ToolNode, chain: Chain, prefix: str) -> None:
        self._locked = chain.route.locked
        self._moving: list[tuple[Joint, Drive, TransformStamped]] = []
        fixed = []
        for joint in chain.robot.joints.values():
            try:
                drive = chain.robot.drive(joint)
            except URDFError:  # off the chain, and warned of already
                continue
            transform = TransformStamped(child_frame_id=prefix + joint.child)
            transform.header.frame_id = prefix + joint.parent
            if joint.moves:
                self._moving.append((joint, drive, transform))
            elif joint.kind == "fixed":
                fixed.append(_filled(transform, joint.origin, Time()))
        self._publisher = node.create_publisher(TFMessage, "/tf", TF_QOS)
        static = node.create_publisher(TFMessage, "/tf_static", TF_STATIC_QOS)
        static.publish(TFMessage(transforms=fixed))

    def publish(self, state: JointState) -> None:
        if not state.position:
            return
        positions = self._locked | dict(zip(state.name, state.position, strict=True))
        transforms = []
        for joint, (leader, multiplier, offset), transform in self._moving:
            T_parent_child = joint.transform(multiplier * positions.get(leader.name, 0.0) + offset)
            transforms.append(_filled(transform, T_parent_child, state.header.stamp))
        self._publisher.publish(TFMessage(transforms=transforms))


def _filled(message: TransformStamped, T_parent_child: FloatArray, stamp: Time) -> TransformStamped:
    fill_pose(message.transform.translation, message.transform.rotation, T_parent_child)
    message.header.stamp = stamp
    return message
