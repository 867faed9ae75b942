"""The node that stands where ros2_control and robot_state_publisher would."""

from array import array
from dataclasses import dataclass

from rclpy.clock import Clock, ClockType
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64

from twist_tools.control import ArmSettings, SimulatedArm
from twist_tools.ros.common.description import DescriptionSettings, load_chain
from twist_tools.ros.common.parameters import declare
from twist_tools.ros.common.runner import ToolNode
from twist_tools.ros.common.tally import Tally
from twist_tools.ros.messages.commands import NodeTime, require_joint_order
from twist_tools.ros.sim_arm.controller import Controller, Manager
from twist_tools.ros.sim_arm.transforms import ArmTransforms
from twist_tools.settings import Settings, setting


@dataclass(frozen=True)
class CycleSettings(Settings):
    rate: float = setting(
        100.0, "Rate of the controller and of joint_states (Hz).", limits=(1.0, 1000.0)
    )
    tf_rate: float = setting(25.0, "Rate of the arm's transforms (Hz).", limits=(0.1, 1000.0))
    path_tolerance: float = setting(
        0.0,
        "How far a joint may be from a trajectory before that is aborted; 0: any (rad).",
        limits=(0.0, 10.0),
    )


class SimArm(ToolNode):
    def __init__(self) -> None:
        super().__init__("sim_arm")
        description = declare(self, DescriptionSettings)
        settings = declare(self, ArmSettings)
        rates = declare(self, CycleSettings)
        chain = load_chain(self, description)
        require_joint_order(settings, chain)
        self._time = NodeTime(self)
        self._arm = SimulatedArm(chain, settings, self._time.now())
        self._refusals = Tally(lambda text: self.get_logger().error(text))
        self._state = JointState(name=self._arm.order.state_names)
        self._states = self.create_publisher(JointState, "joint_states", 10)
        self._tf = ArmTransforms(self, chain, self._arm.order.state_names, description.frame_prefix)
        self._controller = Controller(self, self._arm, self._time, rates.path_tolerance)
        Manager(self, self._arm, self._controller, rates.rate)
        self.create_subscription(Float64, "~/speed_scaling", self._set_speed_scaling, 10)
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(1.0 / rates.rate, self._step, clock=steady)
        self.create_timer(1.0 / rates.tf_rate, lambda: self._tf.publish(self._state), clock=steady)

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
        self._controller.step()
