"""Where clik_server finds its arm, and how it starts and ends."""

import signal

import pytest
from std_msgs.msg import String
from twist_tools_msgs.srv import SolveIK

from support.robots import ARMS
from twist_tools import DEMO_URDF, spatial
from twist_tools.ros.common.description import LATCHED

DEMO = ARMS["demo"]


def solve_for_position(probe):
    request = SolveIK.Request(position_only=True)
    request.goal.pose.position.x = request.goal.pose.position.z = 0.4
    reply = probe.call(probe.connect(SolveIK, "/clik_server/solve_ik"), request)
    assert reply.success, reply.message
    return reply.solution


def test_from_the_latched_topic(start, probe):
    publisher = probe.create_publisher(String, "robot_description", LATCHED)
    publisher.publish(String(data=DEMO_URDF.read_text()))
    node = start("clik_server", {})
    assert len(solve_for_position(probe).name) == 6
    assert node.stop(signal.SIGTERM) == 0


def test_from_text_with_a_tool_and_a_locked_joint(start, probe):
    text = DEMO_URDF.read_text()
    options = {"tool_xyz": [0.0, 0.1, 0.2], "locked_joints": ["wrist_1:=0.5"]}
    node = start("clik_server", {"robot_description": text, **options})
    solution = solve_for_position(probe)
    assert "wrist_1" not in solution.name
    q = [*solution.position[:3], 0.5, *solution.position[3:]]
    T_base_tool = DEMO.oracle().pose(q) @ spatial.pose([0, 0.1, 0.2])
    assert T_base_tool[:3, 3] == pytest.approx([0.4, 0, 0.4], abs=1e-5)
    assert node.stop(signal.SIGINT) == 0
    assert "Traceback" not in node.output


def test_it_says_what_it_waits_for_and_can_be_stopped_meanwhile(start, probe):
    node = start("clik_server", {})
    probe.wait_for(lambda: "waiting for a URDF on /robot_description" in node.output)
    assert node.stop(signal.SIGTERM) == 0
    assert "Traceback" not in node.output


@pytest.mark.parametrize(
    ("parameters", "text"),
    [
        ({"urdf": "/no/such.urdf"}, "/no/such.urdf: cannot read the file"),
        ({"robot_description": "<robot><link></robot>"}, "line 1 is not valid XML"),
        (DEMO.parameters | {"tip_link": "tool"}, "did you mean 'tool0'"),
        (DEMO.parameters | {"tool_xyz": [0.1]}, "tool_xyz is [0.1]"),
        (DEMO.parameters | {"ik_position_tolerance": -1.0}, "ik_position_tolerance is -1.0"),
    ],
)
def test_a_bad_start_is_one_line(start, parameters, text):
    node = start("clik_server", parameters)
    assert node.popen.wait(60) != 0
    [line] = node.output.splitlines()
    assert text in line
