"""The launch files, through the real `ros2 launch`."""

import shutil

import numpy as np
import pytest
from nav_msgs.msg import Odometry
from twist_tools_msgs.srv import MoveToPose, SolveIK

from support.graph import parameters_of
from support.robots import ARMS
from support.twists import Broadcaster
from support.upstream import needs_ros2_command
from twist_tools import DEMO_URDF, Status, spatial
from twist_tools.ros.messages.geometry import pose_stamped, twist_numbers, twist_stamped

pytestmark = needs_ros2_command

GOAL = spatial.pose([0.4, 0.1, 0.3], rpy=[np.pi, 0, 0])
TRANSFORMER = "launch", "twist_tools", "twist_transformer.launch.py"
UR5 = ARMS["ur5"]
CLIK_ON_UR5 = ["launch", "twist_tools", "clik.launch.py"]
CLIK_ON_UR5 += [f"{name}:={value}" for name, value in UR5.parameters.items()]


def topics_outside(probe, namespace):
    own = namespace, "/clik_server/", "/sim_arm/", "/diagnostics", "/parameter_events", "/rosout"
    return [name for name, _ in probe.get_topic_names_and_types() if not name.startswith(own)]


def move(probe, T_base_goal):
    """Return the first reply that comes after the server has found its arm."""
    client = probe.connect(MoveToPose, "/clik_server/move_to_pose")
    request = MoveToPose.Request(goal=pose_stamped(T_base_goal), allow_reconfigure=True)

    def attempt():
        reply = probe.call(client, request)
        return reply.status not in (Status.NO_JOINT_STATE, Status.NO_CONTROLLER) and reply

    return probe.wait_for(attempt, "the arm")


def relay(probe, message, topic, output):
    outputs = probe.collect(type(message), output)
    publisher = probe.create_publisher(type(message), topic, 10)
    probe.create_timer(0.1, lambda: publisher.publish(message))
    return probe.wait_for(lambda: outputs, output)[0]


@pytest.mark.parametrize("name", ["twist_transformer", "clik", "demo"])
def test_every_argument_is_described(ros2, name):
    process = ros2("launch", "twist_tools", f"{name}.launch.py", "--show-args")
    assert process.popen.wait(60) == 0
    assert "'params_file'" in process.output
    assert "'use_sim_time'" in process.output
    assert "no description given" not in process.output


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["twist_transformer.launch.py"], "target_frames is []"),
        (["twist_transformer.launch.py", "target_frames:=a", "mode:=spin"], "mode is 'spin'"),
        (["clik.launch.py"], "waiting for a URDF on /robot_description"),
        (["clik.launch.py", "urdf:=nowhere.urdf"], "nowhere.urdf"),
        (["clik.launch.py", "max_linear_speed:=0.1"], "max_linear_speed is no launch argument"),
        (["clik.launch.py", "sim:=maybe"], "sim is 'maybe'"),
        (["demo.launch.py", "params_file:=nowhere.yaml"], "'nowhere.yaml' does not exist"),
    ],
)
def test_what_is_missing_is_named(ros2, probe, arguments, complaint):
    process = ros2("launch", "twist_tools", *arguments)
    probe.wait_for(lambda: complaint in process.output, complaint)
    assert "Traceback" not in process.output


@pytest.mark.parametrize("frames", ["base,on", "[base, 'on']", "base on"])
def test_the_transformer_takes_its_arguments(ros2, probe, frames):
    ros2(*TRANSFORMER, "input_topic:=/cmd", f"target_frames:={frames}")
    Broadcaster(probe).fix("on", "camera", spatial.pose([2, 0, 0]))
    output = relay(probe, twist_stamped([0, 0, 0, 0, 0, 1], "camera"), "/cmd", "/on/twist")
    assert twist_numbers(output.twist) == (0, -2, 0, 0, 0, 1)


def test_the_input_topic_follows_the_message_type(ros2, probe):
    ros2(*TRANSFORMER, "input_topic:=vio", "target_frames:=7", "message_type:=odometry")
    Broadcaster(probe).fix("7", "camera", spatial.pose([2, 0, 0]))
    output = relay(probe, Odometry(child_frame_id="camera"), "/vio", "/frame_7/odom")
    assert output.pose.pose.position.x == -2


@pytest.mark.parametrize("section", ["/**", "twist_transformer"])
def test_arguments_override_the_file_and_the_file_the_defaults(ros2, probe, tmp_path, section):
    file = tmp_path / "my params.yaml"
    file.write_text(
        f"{section}:\n  ros__parameters:\n    target_frames: [a]\n    mode: rotate\n"
        "    use_sim_time: true\n    tf_timeout: 1\n"
    )
    ros2(*TRANSFORMER, f"params_file:={file}", "target_frames:=b")
    values = {name: value for name, (value, _) in parameters_of(probe, "twist_transformer").items()}
    wanted = {"target_frames": ["b"], "mode": "rotate", "use_sim_time": True, "tf_timeout": 1.0}
    assert {name: values[name] for name in wanted} == wanted


def test_the_input_topic_overrides_the_files_and_leaves_the_gyros_alone(ros2, probe, tmp_path):
    file = tmp_path / "dvl.yaml"
    file.write_text("/**:\n  ros__parameters:\n    input_topic: /old\n    gyro_topic: imu\n")
    ros2(*TRANSFORMER, f"params_file:={file}", "target_frames:=a", "input_topic:=/dvl")
    probe.wait_for(lambda: probe.count_subscribers("/imu"), "the gyro's subscription")
    probe.wait_for(lambda: probe.count_subscribers("/dvl"), "the input's subscription")
    assert not probe.count_subscribers("/old")


def test_clik_has_no_simulated_arm_unless_asked(ros2, probe, tmp_path):
    urdf = shutil.copy(DEMO_URDF, tmp_path / "bras #1: été.urdf")
    ros2("launch", "twist_tools", "clik.launch.py", f"urdf:={urdf}", "use_sim_time:=true")
    client = probe.connect(SolveIK, "/clik_server/solve_ik")
    reply = probe.call(client, SolveIK.Request(goal=pose_stamped(GOAL)))
    assert ARMS["demo"].oracle().confirms(reply.solution.position, GOAL)
    assert parameters_of(probe, "clik_server")["use_sim_time"][0] is True
    assert "sim_arm" not in probe.get_node_names()


def test_clik_takes_the_scenes_arguments(ros2, probe, tmp_path):
    (tmp_path / "cell.yaml").write_text(
        "objects: {ball: {sphere: {radius: 0.01}, xyz: [0.4, 0.1, 0.26]}}"
    )
    scene = f"scene:={tmp_path}/cell.yaml", "padding:=0.05", "floor:=false"
    ros2("launch", "twist_tools", "clik.launch.py", f"urdf:={DEMO_URDF}", *scene)
    client = probe.connect(SolveIK, "/clik_server/solve_ik")
    assert probe.call(client, SolveIK.Request(goal=pose_stamped(GOAL))).colliding[1] == "ball"
    assert parameters_of(probe, "clik_server")["floor"][0] is False


def test_clik_drives_a_named_controller(ros2, start, probe):
    start("sim_arm", UR5.parameters, "-r", "joint_trajectory:=/arm/joint_trajectory")
    ros2(*CLIK_ON_UR5, "controller:=arm")
    reply = move(probe, GOAL)
    assert UR5.oracle().confirms(reply.solution.position, GOAL, 1e-3, 1e-2), reply


def test_with_sim_it_keeps_off_a_real_robots_topics(ros2, probe):
    ros2(*CLIK_ON_UR5, "controller:=arm", "sim:=true")
    reply = move(probe, GOAL)
    assert UR5.oracle().confirms(reply.solution.position, GOAL, 1e-3, 1e-2), reply
    assert not topics_outside(probe, "/sim/")


def test_a_file_for_another_node_is_refused(ros2, probe, tmp_path):
    (tmp_path / "slow.yaml").write_text("clik:\n  ros__parameters:\n    max_linear_speed: 0.01\n")
    process = ros2(*CLIK_ON_UR5, f"params_file:={tmp_path / 'slow.yaml'}")
    assert process.popen.wait(60) == 1
    assert "has no section '/**' or 'clik_server'" in process.output


def test_the_demo_works_and_keeps_off_a_real_robots_topics(ros2, probe):
    process = ros2("launch", "twist_tools", "demo.launch.py")
    assert move(probe, GOAL).success
    message = twist_stamped([1, 0, 0, 0, 0, 0], "tool0")
    output = relay(probe, message, "/demo/twist", "/demo/base_link/twist")
    np.testing.assert_allclose(twist_numbers(output.twist), [1, 0, 0, 0, 0, 0], atol=0.02)

    assert not topics_outside(probe, "/demo/")
    assert process.stop() == 0
    assert process.output.count("process has finished cleanly") == 3
