"""~/move_through, ~/follow_waypoints, plan_only and `ros2 param set`, on the nodes as processes."""

import numpy as np
import pytest
from rcl_interfaces.srv import SetParameters
from rclpy.action import ActionClient
from rclpy.parameter import Parameter
from twist_tools_msgs.action import FollowWaypoints
from twist_tools_msgs.msg import Waypoint
from twist_tools_msgs.srv import MoveThrough, SolveIK

from support.jobs import down
from support.rig import BENT, Rig
from twist_tools import Status, spatial
from twist_tools.ros.messages.geometry import pose_stamped, stamp_ns


def at(T, **fields):
    return Waypoint(pose=pose_stamped(T).pose, **fields)


def positions(reply):
    return np.array([point.positions for point in reply.trajectory.points])


def duration(reply):
    return stamp_ns(reply.trajectory.points[-1].time_from_start) / 1e9


@pytest.fixture
def rig(start, probe):
    rig = Rig(start, probe)
    client = probe.connect(MoveThrough, "/clik_server/move_through")
    rig.through = lambda *waypoints, **fields: probe.call(
        client, MoveThrough.Request(waypoints=waypoints, **fields)
    )
    return rig


def test_a_list_is_refused_whole_or_planned_or_driven(rig):
    T = rig.pose()
    lower = at(spatial.pose([0, 0, -0.1]) @ T, blend=0.03)
    for waypoints, status, words in [
        ([], Status.INVALID_REQUEST, "no waypoints"),
        ([lower] * 10_001, Status.INVALID_REQUEST, "10,000"),
        ([lower, Waypoint()], Status.INVALID_REQUEST, "waypoint 1: the goal has nothing filled in"),
        ([lower, at(T, speed_scale=2.0)], Status.INVALID_REQUEST, "waypoint 1: speed_scale"),
        ([lower, Waypoint(joints=[0.0])], Status.INVALID_REQUEST, "waypoint 1 has 1 joints"),
        ([lower, at(T, frame_id="nowhere")], Status.NO_TRANSFORM, "nowhere"),
        ([lower, at(down(2, 0, 0))], Status.OUT_OF_REACH, "waypoint 1: the goal is out of reach"),
    ]:
        reply = rig.through(*waypoints)
        assert (reply.status, words in reply.message) == (status, True), reply.message
    assert reply.failed_waypoint == 1

    sideways = at(spatial.pose([0, 0.1, 0]), frame_id="tool0")
    rehearsed = rig.through(lower, sideways, plan_only=True)
    assert rehearsed.success and rehearsed.failed_waypoint == -1 and not rig.commands
    assert rehearsed.trajectory.joint_names == list(rig.chain.joint_names)
    reply = rig.through(lower, sideways)
    assert reply.success and reply.waypoints_passed == 2
    assert reply.waypoint_times[-1] == pytest.approx(duration(reply))
    np.testing.assert_allclose(positions(reply)[-1], positions(rehearsed)[-1], atol=1e-4)
    assert rig.oracle.confirms(rig.q(), T @ spatial.pose([0, 0.1, 0]), 1e-3, 1e-2)


def test_ten_thousand_points_are_driven_and_a_slowdown_is_told(rig):
    T = rig.pose()
    shares = np.linspace(0, 1, 10_001)[1:]
    dense = [at(spatial.pose([0, 0, -0.05 * u]) @ T @ spatial.pose(rpy=[0, 0, u])) for u in shares]
    reply = rig.through(*dense)
    assert reply.success, reply.message
    (slowdown,) = reply.slowdowns
    assert (slowdown.cause, slowdown.last) == ("max_angular_speed", 9999)
    assert slowdown.speed == pytest.approx(0.05, rel=0.02) and "slows the tool" in reply.message


def test_the_action_tells_the_waypoints_and_can_be_cancelled(rig, probe):
    client, told = ActionClient(probe, FollowWaypoints, "/clik_server/follow_waypoints"), []
    probe.wait_for(client.server_is_ready, "the action")
    stops = [at(rig.shifted(0, y, z)) for y, z in ((0, -0.1), (0.1, -0.1))]
    slow_home = Waypoint(joints=BENT, speed_scale=0.02)
    goal = FollowWaypoints.Goal(waypoints=[*stops, slow_home])
    sent = client.send_goal_async(
        goal, lambda message: told.append(message.feedback.waypoints_passed)
    )
    handle = probe.result(sent)
    probe.wait_for(lambda: 2 in told, "the second waypoint")
    probe.result(handle.cancel_goal_async())
    result = probe.result(handle.get_result_async()).result
    assert told == sorted(told) and (result.status, result.waypoints_passed) == (Status.STOPPED, 2)
    assert rig.through(Waypoint(joints=BENT)).success
    np.testing.assert_allclose(rig.q(), BENT, atol=5e-3)


def test_limits_tool_and_padding_are_set_while_it_runs(rig, probe):
    client = probe.connect(SetParameters, "/clik_server/set_parameters")

    def set_parameter(name, value):
        request = SetParameters.Request(
            parameters=[Parameter(name, value=value).to_parameter_msg()]
        )
        return probe.call(client, request).results[0]

    def rehearse(T, **fields):
        return rig.move(T, plan_only=True, **fields)

    goal, low, tool = rig.shifted(0, 0, -0.1), down(0.4, 0.1, 0.02), spatial.pose([0, 0, 0.05])
    assert duration(rehearse(goal)) < 1.0
    assert duration(rehearse(goal, speed_scale=0.2)) == pytest.approx(2.0, abs=0.15)
    assert set_parameter("max_linear_speed", 1).successful
    assert set_parameter("max_linear_speed", 0.1).successful
    for name, bad in ("max_linear_speed", 9), ("tool_xyz", [0.1]), ("padding", "x"), ("rate", 50.0):
        assert not set_parameter(name, bad).successful
    assert duration(rehearse(goal)) == pytest.approx(1.0, abs=0.2)

    assert rehearse(low, allow_reconfigure=True).success
    assert set_parameter("padding", 0.03).successful
    assert rehearse(low, allow_reconfigure=True).status == Status.COLLISION

    by_request = rehearse(goal, tool=pose_stamped(tool).pose)
    assert set_parameter("tool_xyz", [0.0, 0.0, 0.05]).successful
    assert rig.move(goal).success
    solver = probe.connect(SolveIK, "/clik_server/solve_ik")
    solution = probe.call(solver, SolveIK.Request(goal=pose_stamped(goal))).solution.position
    for q in rig.q(), positions(by_request)[-1], np.array(solution):
        assert rig.oracle.confirms(q, goal @ spatial.inverse(tool), 1e-3, 1e-2)
