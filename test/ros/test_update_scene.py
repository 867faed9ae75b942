"""clik_server's scene: its parameters, ~/update_scene, and IK in it."""

import numpy as np
import pytest
from geometry_msgs.msg import Point, TransformStamped
from sensor_msgs.msg import JointState
from shape_msgs.msg import Mesh, MeshTriangle, SolidPrimitive
from tf2_msgs.msg import TFMessage
from twist_tools_msgs.msg import SceneChange
from twist_tools_msgs.srv import MoveToPose, SolveIK, UpdateScene

from support.meshes import torus
from support.robots import ARMS, ROBOTS
from support.scene_changes import ball
from support.urdfs import gantry_and_lift
from twist_tools import Status, spatial
from twist_tools.ros.messages.geometry import pose_stamped


class Server:
    def __init__(self, start, probe, **parameters):
        self.probe, self.process = probe, start("clik_server", parameters)
        self.solver = probe.connect(SolveIK, "/clik_server/solve_ik")
        self.updater = probe.connect(UpdateScene, "/clik_server/update_scene")

    def solve(self, *xyz):
        request = SolveIK.Request(goal=pose_stamped(spatial.pose(xyz)), position_only=True)
        return self.probe.call(self.solver, request)

    def hits(self, *xyz):
        """Return what the gantry's head, or a part that it holds, touches there."""
        reply = self.solve(*xyz)
        assert reply.collision_checked and reply.success != bool(reply.colliding)
        return reply.colliding[1] if reply.colliding else None

    def update(self, *changes):
        return self.probe.call(self.updater, UpdateScene.Request(changes=changes))

    def keep_sending(self, topic, message, until):
        publisher = self.probe.create_publisher(type(message), topic, 10)
        self.probe.wait_for(lambda: publisher.publish(message) or until(), topic)


@pytest.fixture
def gantry(start, probe):
    description = {"robot_description": gantry_and_lift(), "tip_link": "head"}
    return lambda **parameters: Server(start, probe, **description, **parameters)


def camera_at(x):
    transform = TransformStamped(child_frame_id="camera")
    transform.header.frame_id, transform.transform.translation.x = "base", x
    transform.header.stamp.sec = 1
    return TFMessage(transforms=[transform])


def test_shapes_are_added_moved_and_removed(gantry):
    server = gantry()
    assert server.hits(0, 0, 0.04) == "floor"
    post = ball("post", 0, [2, 0, 1])
    post.primitive = SolidPrimitive(type=SolidPrimitive.CYLINDER, dimensions=[1.0, 0.1])
    ring = SceneChange(operation="add", name="ring", pose=pose_stamped(spatial.pose([3, 0, 1])))
    vertices, triangles = torus(0.3, 0.05)
    ring.mesh = Mesh(
        vertices=[Point(x=x, y=y, z=z) for x, y, z in vertices.tolist()],
        triangles=[MeshTriangle(vertex_indices=t) for t in triangles.tolist()],
    )
    assert server.update(post, ring).objects == ["post", "ring"]
    places = (2, 0, 1.5), (2.2, 0, 1), (3.3, 0, 1), (3, 0, 1)
    assert [server.hits(*xyz) for xyz in places] == ["post", None, "ring", None]

    move = SceneChange(operation="move", name="post", pose=pose_stamped(spatial.pose([2.2, 0, 1])))
    assert server.update(move, SceneChange(operation="remove", name="ring")).success
    assert [server.hits(*xyz) for xyz in places] == [None, "post", None, None]
    assert server.update(SceneChange(operation="allow", name="head", other="post")).success
    assert not server.hits(2.2, 0, 1)
    assert server.update(SceneChange(operation="clear")).objects == []


def test_a_bad_update_changes_nothing(gantry):
    server = gantry()
    cone, far = ball("b", 0.1, [0, 0, 1]), ball("b", 0.1, [0, 0, 1], frame="nowhere")
    cone.primitive.type = SolidPrimitive.CONE
    for change, status, cause in (
        (SceneChange(operation="remov", name="a"), Status.INVALID_REQUEST, "did you mean 'remove'"),
        (SceneChange(operation="remove", name="z"), Status.INVALID_REQUEST, "'z' is unknown"),
        (SceneChange(operation="add", name="b"), Status.INVALID_REQUEST, "exactly one of"),
        (
            SceneChange(operation="add", name="b", mesh_file="/a.stl"),
            Status.INVALID_REQUEST,
            "/a.stl",
        ),
        (ball("b", np.nan, [0, 0, 1]), Status.INVALID_REQUEST, "the sphere's size"),
        (cone, Status.INVALID_REQUEST, "primitive.type is 4"),
        (far, Status.NO_TRANSFORM, "nowhere"),
        (SceneChange(operation="attach", name="a"), Status.NO_JOINT_STATE, "the state of 'x'"),
    ):
        reply = server.update(ball("a", 0.1, [0, 0, 1]), change)
        assert (reply.success, reply.status, reply.objects) == (False, status, [])
        assert cause in reply.message
    assert not server.hits(0, 0, 1)


def test_a_part_is_carried_and_the_other_joints_follow_their_states(gantry, probe):
    server = gantry()
    assert server.hits(1, 0, 0.2) == "other"
    probe.wait_for(lambda: "assume lift = 0.2" in server.process.output, "the assumption")
    state = JointState(name=["x", "y", "z", "lift"], position=[0.0, 0.0, 1.0, 2.0])
    server.keep_sending("/joint_states", state, lambda: server.hits(1, 0, 2))
    assert not server.hits(1, 0, 0.2)

    attach = SceneChange(operation="attach", name="part")
    assert server.update(ball("part", 0.1, [0, 0, 0.9]), attach).success
    assert server.solve(3, 0, 0.19).colliding == ["part", "floor"]
    state.position[0], state.position[3] = 3.0, 1.0  # the lift shows when this state has come
    assert not server.hits(1, 0, 1)
    server.keep_sending("/joint_states", state, lambda: server.hits(1, 0, 1))
    assert server.update(SceneChange(operation="detach", name="part")).success
    assert not server.hits(3, 0, 0.19)


def test_poses_in_tf_frames_from_the_file_and_the_service(gantry, tmp_path):
    (tmp_path / "cell.yaml").write_text(
        "objects: {seen: {sphere: {radius: 0.1}, frame: camera, xyz: [0, 0, 1]}}"
    )
    server = gantry(scene=tmp_path / "cell.yaml", padding=0.1, max_tf_age=1000.0)
    early = server.solve(2, 0, 1)
    assert early.success and not early.collision_checked and "waits for tf" in early.message
    server.keep_sending("/tf", camera_at(2.0), lambda: server.solve(2, 0, 1).collision_checked)
    assert server.hits(2.2, 0, 1) == "seen" and not server.hits(2.3, 0, 1)
    assert server.update(ball("told", 0.1, [0, 0, 3], frame="camera")).success
    assert server.hits(2, 0, 3) == "told"


def test_the_floor_and_all_checking_can_be_turned_off(gantry):
    server = gantry(floor=False)
    assert not server.hits(0, 0, -1)
    server.process.stop()
    server = gantry(collision_checking=False)
    reply = server.solve(1, 0, 0.2)
    assert reply.success and not reply.collision_checked
    assert "collision_checking is false" in server.update(ball("a", 0.1, [0, 0, 1])).message


def test_without_its_meshes_ik_is_unchecked_and_package_paths_cures_that(start, probe):
    arm = {"robot_description": ARMS["ur5"].urdf.read_text(), "tip_link": "tool0"}
    server = Server(start, probe, **arm)
    reply = server.solve(0.4, 0, -0.2)
    assert reply.success and not reply.collision_checked
    assert "unchecked" in reply.message and "base.stl" in reply.message
    mover = probe.connect(MoveToPose, "/clik_server/move_to_pose")
    reply = probe.call(mover, MoveToPose.Request(goal=pose_stamped(spatial.pose([0.4, 0, 0.3]))))
    assert reply.status == Status.COLLISION
    assert all(
        word in reply.message for word in ("base.stl", "package_paths", "collision_checking")
    )
    server.process.stop()
    server = Server(start, probe, **arm, package_paths=[str(ROBOTS.parent)])
    assert server.solve(0.4, 0, -0.2).status == Status.COLLISION
