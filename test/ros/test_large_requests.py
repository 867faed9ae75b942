"""A request that rclpy takes long to read holds up nothing, and keeps its place in the order."""

import itertools

import numpy as np
import pytest
from geometry_msgs.msg import Point
from rclpy.action import ActionClient
from twist_tools_msgs.action import FollowWaypoints
from twist_tools_msgs.msg import SceneChange, Waypoint
from twist_tools_msgs.srv import MoveThrough, UpdateScene

from support.meshes import obj, torus
from support.rig import Rig
from twist_tools import Status
from twist_tools.ros.messages.geometry import pose_stamped, stamp_ns


def connect(probe, kind):
    """Return a function that sends a list of waypoints, and returns one that gets the reply."""
    if kind == "service":
        client = probe.connect(MoveThrough, "/clik_server/move_through")

        def send(waypoints):
            reply = client.call_async(MoveThrough.Request(waypoints=waypoints))
            return lambda: probe.result(reply)
    else:
        client = ActionClient(probe, FollowWaypoints, "/clik_server/follow_waypoints")
        probe.wait_for(client.server_is_ready, "the action")

        def send(waypoints):
            handle = client.send_goal_async(FollowWaypoints.Goal(waypoints=waypoints))
            return lambda: probe.result(probe.result(handle).get_result_async()).result

    probe.spin_for(0.3)
    assert send([])().status == Status.INVALID_REQUEST
    return send


@pytest.mark.parametrize("name", ["move_through", "update_scene"])
@pytest.mark.alone
def test_the_node_goes_on_while_it_reads(start, probe, name):
    rig, change = Rig(start, probe), SceneChange()
    change.mesh.vertices = [Point()] * 300_000
    kind, request = {
        "move_through": (MoveThrough, MoveThrough.Request(waypoints=[Waypoint()] * 20_000)),
        "update_scene": (UpdateScene, UpdateScene.Request(changes=[change])),
    }[name]
    client = probe.connect(kind, f"/clik_server/{name}")

    def share_paused():
        """Go by the node's own stamps: a message behind a large one may be sent again late."""
        first = len(rig.statuses)
        assert probe.call(client, request).status == Status.INVALID_REQUEST
        last = len(rig.statuses)
        probe.wait_for(lambda: len(rig.statuses) > last, "a status")
        stamps = [stamp_ns(status.header.stamp) for status in rig.statuses[first - 1 :]]
        return max(b - a for a, b in itertools.pairwise(stamps)) / (stamps[-1] - stamps[0])

    assert any(share_paused() < 0.5 for _ in range(3))


@pytest.mark.parametrize("kind", ["service", "action"])
def test_a_stop_or_a_goal_overrules_the_lists_that_came_before_it(start, probe, kind):
    rig = Rig(start, probe, max_linear_speed=0.02)
    send, home = connect(probe, kind), rig.pose()
    down = Waypoint(pose=pose_stamped(rig.shifted(0, 0, -0.3)).pose)
    for overrule, status in (rig.stop, Status.STOPPED), (lambda: rig.move(home), Status.PREEMPTED):
        replies = [send([down] * 10_000), send([down])]
        probe.spin_for(0.15)  # they have come, and the first is still being read
        assert overrule().success
        assert replies[0]().status in (status, Status.PREEMPTED) and replies[1]().status == status
        rig.assert_still_and_quiet()
    assert send([Waypoint(pose=pose_stamped(rig.shifted(0, 0, 0.005)).pose)])().success


@pytest.mark.alone
def test_the_node_goes_on_while_it_loads_a_mesh_file(start, probe, tmp_path):
    rig, client = Rig(start, probe), probe.connect(UpdateScene, "/clik_server/update_scene")

    def add(data):
        (file := tmp_path / "ring.obj").write_bytes(data)
        change = SceneChange(operation="add", name="ring", mesh_file=str(file))
        return probe.call(client, UpdateScene.Request(changes=[change]))

    assert "ring.obj: it is not a readable mesh" in add(b"ring").message
    data = obj(*torus(3.0 + np.random.uniform(), 0.1, 2000, 50))  # which no cache has
    probe.spin_for(0.3)
    first = len(rig.statuses)
    assert add(data).objects == ["ring"]
    assert np.diff([stamp_ns(status.header.stamp) for status in rig.statuses[first:]]).max() < 2e8
