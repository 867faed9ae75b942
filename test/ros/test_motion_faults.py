"""Processes die and clocks jump in mid-motion. Every request is answered; nothing moves unasked."""

import signal
import sys

import numpy as np
import pytest
from builtin_interfaces.msg import Time
from geometry_msgs.msg import TransformStamped
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from tf2_msgs.msg import TFMessage
from trajectory_msgs.msg import JointTrajectory
from twist_tools_msgs.srv import MoveToPose

from support.rig import BENT, Rig
from support.robots import ARMS
from twist_tools import Status, spatial
from twist_tools.cli.processes import Process
from twist_tools.ros.common.replies import QOS
from twist_tools.ros.messages.geometry import pose_stamped, twist_stamped

DEMO = ARMS["demo"]
SLOW = {"max_linear_speed": 0.05}

CLIENT = """
import rclpy
from twist_tools_msgs.srv import MoveToPose
rclpy.init()
node = rclpy.create_node("doomed")
client = node.create_client(MoveToPose, "/clik_server/move_to_pose")
client.wait_for_service()
request = MoveToPose.Request()
request.goal.header.frame_id = "tool0"
request.goal.pose.position.z = -0.1
client.call_async(request)
rclpy.spin(node)
"""


def under_way(rig):
    reply = rig.send(rig.shifted(0, 0, -0.4))
    rig.wait_for_travel(0.005)
    return reply


def test_it_refuses_until_it_has_every_state_a_common_clock_and_a_controller(start, probe):
    start("clik_server", DEMO.parameters | {"joint_state_timeout": 5.0, "max_clock_offset": 5.0})
    client = probe.connect(MoveToPose, "/clik_server/move_to_pose")
    publisher = probe.create_publisher(JointState, "/joint_states", 10)
    chain = DEMO.chain()
    request = MoveToPose.Request(goal=pose_stamped(chain.pose(np.add(BENT, 0.1))))

    def wait_for_refusal(status, words, joints=slice(6), stamp=None):
        def publish():
            state = JointState(name=chain.joint_names[joints], position=BENT[joints])
            state.header.stamp = stamp or probe.get_clock().now().to_msg()
            publisher.publish(state)

        timer = probe.create_timer(0.01, publish)
        reply = probe.wait_for(lambda: words in (r := probe.call(client, request)).message and r)
        assert reply.status == status
        timer.cancel()

    wait_for_refusal(Status.NO_JOINT_STATE, "has not had wrist_3", slice(5))
    wait_for_refusal(Status.NO_JOINT_STATE, "use_sim_time", stamp=Time(sec=12))
    wait_for_refusal(Status.NO_CONTROLLER, "nothing subscribes to /joint_trajectory")
    probe.collect(JointTrajectory, "/joint_trajectory")  # as an inactive controller does
    wait_for_refusal(Status.TRACKING_ERROR, "controller inactive")


@pytest.mark.parametrize(
    ("number", "command_type"), [(signal.SIGINT, "trajectory"), (signal.SIGTERM, "velocity")]
)
def test_a_signal_brakes_the_arm_and_answers_the_caller(start, probe, number, command_type):
    rig = Rig(start, probe, both={"command_type": command_type}, **SLOW)
    home, reply = rig.pose(), under_way(rig)
    rig.server.popen.send_signal(number)
    assert probe.result(reply).message == "the node is shutting down"
    assert rig.server.popen.wait(10) == 0
    rig.assert_still_and_quiet()
    assert rig.pose()[2, 3] > home[2, 3] - 0.3  # it has not finished the path


def test_an_exception_that_recurs_still_lets_it_brake(start, probe):
    broken = (
        "from twist_tools.cli.nodes import run\n"
        "from twist_tools.control.requests import tracker\n"
        "tracker.GoalTracker.observe = lambda s, *_: 1 / 0 if s.handle.progress > 0.05 else None\n"
        "from twist_tools.ros.clik_server.loop_state import LoopState\n"
        "publish = LoopState._publish\n"
        "LoopState._publish = lambda s: 1 / 0 if s._driver.state == 'stopping' else publish(s)\n"
        "run('clik_server')"
    )
    servers = []

    def start_broken(name, parameters):
        if name != "clik_server":
            return start(name, parameters)
        options = [f"{key}:={value}" for key, value in parameters.items()]
        arguments = [word for option in options for word in ("-p", option)]
        servers.append(Process([sys.executable, "-c", broken, "--ros-args", *arguments]))
        return servers[0]

    both = {"command_type": "velocity", "controller_joints": list(DEMO.chain().joint_names)}
    rig = Rig(start_broken, probe, both=both)
    with rig.server:
        assert rig.move(rig.shifted(0, 0, -0.4)).status == Status.STOPPED
        assert rig.server.popen.wait(10) == 1 and "ZeroDivisionError" in rig.server.output
        rig.assert_still_and_quiet()
        assert not any(rig.commands[-1].data)


def test_the_controller_finishes_the_path_of_a_killed_server(start, probe):
    rig = Rig(start, probe, **SLOW)
    goal = rig.shifted(0, 0, -0.1)
    rig.send(goal)
    rig.wait_for_travel(0.005)
    rig.server.stop(signal.SIGKILL)
    rig.assert_still_and_quiet()
    assert rig.oracle.confirms(rig.q(), goal, 1e-3, 1e-2)


def test_an_arm_that_is_killed_and_restarted_does_not_move_until_asked(start, probe):
    rig = Rig(start, probe, both={"command_type": "position"}, **SLOW)
    reply = under_way(rig)
    rig.arm.stop(signal.SIGKILL)
    elsewhere = [-0.5, *BENT[1:]]
    result = probe.result(reply)
    noticed = result.status in (Status.NO_JOINT_STATE, Status.TRACKING_ERROR, Status.NO_CONTROLLER)
    # A process that dies with a lock of Fast DDS's shared memory holds up its peers for seconds.
    assert noticed or (result.status == Status.STOPPED and "time jumped by +" in result.message)
    start("sim_arm", rig.arm_parameters | {"initial_positions": elsewhere})
    rig.wait_until_ready()
    rig.assert_still_and_quiet()
    np.testing.assert_array_equal(rig.q(), elsewhere)
    goal = rig.shifted(0, 0, -0.02)
    assert rig.move(goal).success and rig.oracle.confirms(rig.q(), goal, 1e-3, 1e-2)
    assert max(state.position[0] for state in rig.states[-30:]) < -0.49


def test_a_killed_client_stops_nothing_and_breaks_nothing(start, probe):
    rig = Rig(start, probe, tf_timeout=10.0, **SLOW)
    home = rig.pose()
    with Process([sys.executable, "-c", CLIENT]) as client:
        rig.wait_for_travel(0.005)
        client.stop(signal.SIGKILL)
    assert rig.wait_for_state("idle").message == "arrived"
    assert rig.oracle.confirms(rig.q(), home @ spatial.pose([0, 0, -0.1]), 1e-3, 1e-2)
    assert rig.move(rig.shifted(0, 0, 0.01)).success


def test_a_lost_tf_source_stops_a_stream_but_not_a_goal(start, probe):
    rig = Rig(start, probe, max_tf_age=0.5, tf_timeout=10.0, **SLOW)
    publisher = probe.create_publisher(TFMessage, "/tf", 10)
    belt = TransformStamped(child_frame_id="belt")
    belt.header.frame_id = "base_link"

    def broadcast():
        belt.header.stamp = probe.get_clock().now().to_msg()
        publisher.publish(TFMessage(transforms=[belt]))

    source = probe.create_timer(0.02, broadcast)
    goal = rig.shifted(0, 0, -0.06)
    reply = rig.send(goal, "belt")
    rig.wait_for_travel(0.003)
    source.cancel()
    assert probe.result(reply).success and rig.oracle.confirms(rig.q(), goal, 1e-3, 1e-2)

    source.reset()
    with rig.streaming(twist_stamped([0, 0, 0.01, 0, 0, 0], "belt")):
        rig.wait_for_travel(0.003)
        source.cancel()
        assert rig.wait_for_state("idle").status == Status.NO_TRANSFORM
        source.reset()  # the stream is still running, and must pause before it counts again
        rig.assert_still_and_quiet()


@pytest.mark.parametrize("command_type", ["trajectory", "velocity"])
def test_a_clock_that_loops_or_stands_still_stops_the_motion(start, probe, command_type):
    publisher = probe.create_publisher(Clock, "/clock", 10)
    clock = {"ns": 0, "step": 10**7}

    def tick():
        clock["ns"] += clock["step"]
        seconds, nanoseconds = divmod(clock["ns"], 10**9)
        publisher.publish(Clock(clock=Time(sec=seconds, nanosec=nanoseconds)))

    probe.create_timer(0.01, tick)
    rig = Rig(start, probe, both={"use_sim_time": True, "command_type": command_type}, **SLOW)
    for change, words in ({"ns": 0}, "time jumped"), ({"step": 0}, "stands still"):
        reply = under_way(rig)
        clock.update(change)
        assert words in probe.result(reply).message
        clock["step"] = 10**7
        rig.assert_still_and_quiet()
        goal = rig.shifted(0, 0, 0.02)
        assert rig.move(goal).success and rig.oracle.confirms(rig.q(), goal, 1e-3, 1e-2)


def test_twenty_clients_are_all_answered_and_refusals_do_not_disturb_a_motion(start, probe):
    rig = Rig(start, probe, **SLOW)
    # DDS hands every client each reply, so clients that share a thread need room for them all.
    name = "/clik_server/move_to_pose"
    clients = [probe.create_client(MoveToPose, name, qos_profile=QOS) for _ in range(20)]
    probe.wait_for(lambda: all(client.service_is_ready() for client in clients))
    goal = rig.shifted(0, 0, -0.1)
    motion = rig.send(goal)
    rig.wait_for_travel(0.002)
    behind = MoveToPose.Request(goal=pose_stamped(rig.chain.pose([-3.0, *BENT[1:]])))
    replies = [client.call_async(behind) for client in clients for _ in range(5)]
    assert not any(probe.result(reply).success for reply in replies)
    assert probe.result(motion).success and rig.oracle.confirms(rig.q(), goal, 1e-3, 1e-2)

    goals = [spatial.pose([0, 0.001 * i, 0]) @ goal for i in range(20)]
    requests = [MoveToPose.Request(goal=pose_stamped(T)) for T in goals]
    replies = [c.call_async(request) for c, request in zip(clients, requests, strict=True)]
    assert {probe.result(reply).status for reply in replies} == {Status.PREEMPTED, Status.SUCCESS}
    rig.assert_still_and_quiet()
