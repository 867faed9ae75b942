"""A UR5 behind a controller: sim_arm's, or ros2_control's on its mock hardware at 500 Hz."""

import os
import tempfile
from pathlib import Path

import control_msgs.msg
import numpy as np
import yaml
from controller_manager_msgs import srv
from rclpy.node import Node
from std_msgs.msg import Float64, Float64MultiArray, String

from support.robots import ARMS, ROBOTS
from twist_tools.cli.processes import Process, start_node
from twist_tools.ros.common.description import LATCHED
from twist_tools.ros.messages.geometry import stamp_ns

UR5 = ARMS["ur5"]
JOINTS = list(UR5.chain().joint_names)
HOME = [0.2, -1.3, 1.6, -1.9, -1.5, 0.3]
STEP = 0.005  # rad: the most that a reference may step
SLIDER = "speed_scaling/speed_scaling_factor"
PLUGINS = {
    "ros2_control": "joint_trajectory_controller/JointTrajectoryController",
    "ur": "ur_controllers/ScaledJointTrajectoryController",
    "position": "position_controllers/JointGroupPositionController",
    "velocity": "velocity_controllers/JointGroupVelocityController",
}


def prefix_of(package):
    prefixes = map(Path, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))
    index = "share/ament_index/resource_index/packages"
    return next((prefix for prefix in prefixes if (prefix / index / package).exists()), None)


REAL = [
    backend
    for backend, package in (("ros2_control", "controller_manager"), ("ur", "ur_controllers"))
    if prefix_of(package)
]
FORWARD_BACKENDS = ["sim", *REAL[:1]]
BACKENDS = ["sim", *REAL]
# Upstream's own controller has had a speed slider since Jazzy.
SLIDER_BACKENDS = [
    b for b in BACKENDS if b != "ros2_control" or hasattr(control_msgs.msg, "SpeedScalingFactor")
]


class Recorder:
    """Leaves a topic's messages in the middleware's queue, so that recording delays nothing."""

    def __init__(self, probe, kind, topic):
        self._node = Node("recorder", context=probe.context, start_parameter_services=False)
        self._subscription = self._node.create_subscription(kind, topic, lambda _: None, 5000)

    def take(self):
        return [message for message, _ in self._drain()]

    def sending_times(self):
        """Take the messages too, and return when each was sent (ns)."""
        return [info["source_timestamp"] for _, info in self._drain()]

    def _drain(self):
        handle, kind = self._subscription.handle, self._subscription.msg_type
        with handle:
            return list(iter(lambda: handle.take_message(kind, False), None))


class Plant:
    """The controller is `/arm`. Forward ones have their joints in reverse."""

    manager = "/controller_manager"

    def switch(self, on=(), off=()):
        request = srv.SwitchController.Request(
            activate_controllers=on, deactivate_controllers=off, strictness=2
        )
        assert self.call(srv.SwitchController, "switch_controller", request).ok

    def call(self, kind, name, request):
        if name not in self.clients:
            self.clients[name] = self.probe.connect(kind, f"{self.manager}/{name}")
            self.probe.spin_for(0.3)  # a reply is lost if the server has not found the client yet
        return self.probe.call(self.clients[name], request)

    def record(self):
        """Start to record the controller's reference."""
        kind = control_msgs.msg.JointTrajectoryControllerState
        self._recorder = Recorder(self.probe, kind, "/arm/controller_state")
        self._last = self.probe.wait_for(self._recorder.take, "the controller's state")[-1:]

    def reference(self):
        """Return the times, positions and velocities recorded since the last call.

        The times count from `recorded_from`, on the controller's clock.
        """
        states = self._last + self._recorder.take()
        self._last = states[-1:]
        times = np.array([stamp_ns(state.header.stamp) for state in states])
        positions = np.array([state.reference.positions for state in states])
        velocities = np.array([state.reference.velocities or np.zeros(6) for state in states])
        self.recorded_from = times[0] / 1e9
        return (times - times[0]) / 1e9, positions, velocities


class SimPlant(Plant):
    manager = "/arm"
    rate = 200

    def __init__(self, keep, probe, command_type, tolerance):
        self.probe, self.clients = probe, {}
        parameters = UR5.parameters | {
            "command_type": command_type,
            "controller_joints": JOINTS if command_type == "trajectory" else JOINTS[::-1],
            "initial_positions": HOME,
            "rate": float(self.rate),
            "path_tolerance": tolerance,
        }
        self.process = keep("arm", start_node("sim_arm", parameters, "-r", "__node:=arm"))
        self._slider = probe.create_publisher(Float64, "/arm/speed_scaling", 1)

    def set_slider(self, value):
        self.probe.wait_for(self._slider.get_subscription_count)
        self._slider.publish(Float64(data=value))
        self.probe.spin_for(0.1)


class RealPlant(Plant):
    """The slider is a state of the hardware, as on a UR, which a forward controller writes."""

    rate = 500

    def __init__(self, keep, probe, backend, command_type, tolerance):
        self.probe, self.clients = probe, {}
        plugin = PLUGINS[backend if command_type == "trajectory" else command_type]
        self._folder = tempfile.TemporaryDirectory()
        file = Path(self._folder.name, "controllers.yaml")
        urdf = mock_urdf()
        file.write_text(yaml.safe_dump(self._parameters(plugin, command_type, tolerance, urdf)))
        node = prefix_of("controller_manager") / "lib/controller_manager/ros2_control_node"
        command = [str(node), "--ros-args", "--params-file", str(file)]
        self.process = keep("ros2_control", Process(command))
        probe.create_publisher(String, "/robot_description", LATCHED).publish(String(data=urdf))
        for name in ("states", "slider", "arm"):
            load = srv.LoadController.Request(name=name)
            probe.wait_for(lambda r=load: self.call(srv.LoadController, "load_controller", r).ok)
            configure = srv.ConfigureController.Request(name=name)
            assert self.call(srv.ConfigureController, "configure_controller", configure).ok
        self.switch(on=["states", "slider", "arm"])
        self._slider = probe.create_publisher(Float64MultiArray, "/slider/commands", 1)

    def _parameters(self, plugin, command_type, tolerance, urdf):
        arm = {"joints": JOINTS[::-1]}
        if command_type == "trajectory":
            arm = {
                "joints": JOINTS,
                "command_interfaces": ["position"],
                "state_interfaces": ["position", "velocity"],
                "constraints": {name: {"trajectory": tolerance} for name in JOINTS},
                "speed_scaling_interface_name": SLIDER,
                "speed_scaling": {"state_interface": "" if "ur_" in plugin else SLIDER},
            }
        manager = {
            "update_rate": self.rate,
            "robot_description": urdf,  # for Humble
            "arm": {"type": plugin},
            "states": {"type": "joint_state_broadcaster/JointStateBroadcaster"},
            "slider": {"type": "forward_command_controller/ForwardCommandController"},
        }
        slider = {"joints": ["speed_scaling"], "interface_name": "speed_scaling_factor"}
        nodes = {"controller_manager": manager, "arm": arm, "slider": slider}
        return {name: {"ros__parameters": values} for name, values in nodes.items()}

    def set_slider(self, value):
        self.probe.wait_for(self._slider.get_subscription_count)
        self._slider.publish(Float64MultiArray(data=[value]))
        self.probe.spin_for(0.1)


def mock_urdf():
    def state(name, value):
        initial = f'<param name="initial_value">{value}</param>'
        return f'<state_interface name="{name}">{initial}</state_interface>'

    joints = "".join(
        f'<joint name="{name}"><command_interface name="position"/>'
        f'<command_interface name="velocity"/>'
        f"{state('position', q)}{state('velocity', 0.0)}</joint>"
        for name, q in zip(JOINTS, HOME, strict=True)
    )
    hardware = (
        '<ros2_control name="ur5" type="system"><hardware>'
        "<plugin>mock_components/GenericSystem</plugin>"
        '<param name="calculate_dynamics">true</param>'
        f'</hardware>{joints}<gpio name="speed_scaling">'
        f'<command_interface name="speed_scaling_factor"/>{state("speed_scaling_factor", 1.0)}'
        "</gpio></ros2_control></robot>"
    )
    # The text travels by topic, and this package of meshes is in no ament index.
    text = UR5.urdf.read_text().replace("package://", f"file://{ROBOTS.parents[1]}/")
    return text.replace("</robot>", hardware)


def start_plant(keep, probe, backend, command_type="trajectory", tolerance=0.0):
    if backend == "sim":
        return SimPlant(keep, probe, command_type, tolerance)
    return RealPlant(keep, probe, backend, command_type, tolerance)


def under_way(rig, y=0.4):
    reply = rig.send(rig.shifted(0, y, 0))
    start = rig.q()
    rig.probe.wait_for(lambda: reply.done() or abs(rig.q() - start).max() > 0.02, "motion")
    assert not reply.done(), reply.result().message
    return reply


def largest_step(reference, slider=1.0):
    """Return by how much the reference ever moves otherwise than its own velocity allows (rad)."""
    times, positions, velocities = reference
    ends = np.stack([0 * velocities[1:], velocities[1:], velocities[:-1]])
    allowed = 1.1 * slider * ends * np.diff(times)[:, None]
    moved = np.diff(positions, axis=0)
    return np.maximum(moved - allowed.max(axis=0), allowed.min(axis=0) - moved).max()


def moving_time(reference):
    times, positions, _ = reference
    moves = np.flatnonzero(abs(np.diff(positions, axis=0)).max(axis=1) > 1e-9)
    return times[moves[-1] + 1] - times[moves[0]]
