"""compute_ik, compute_fk and compute_cartesian_path, against Pinocchio."""

import math

import numpy as np
import pytest

pytest.importorskip("moveit_msgs", reason="needs moveit_msgs; runs under colcon test")

from moveit_msgs.msg import AttachedCollisionObject, Constraints, JointConstraint
from nav_msgs.msg import Path
from sensor_msgs.msg import MultiDOFJointState

from support.moveit import Client, code, robot_state
from support.rig import BENT, Rig
from support.robots import ARMS, Arm
from support.twists import Broadcaster
from twist_tools import spatial
from twist_tools.ros.common.description import LATCHED
from twist_tools.ros.messages.geometry import pose_numbers, pose_stamped, stamp_ns

PANDA, DEMO = ARMS["panda"], ARMS["demo"]
READY = [0.1, -0.5, 0.2, -2.2, 0.1, 1.8, 0.7]
CONSTRAINED = Constraints(joint_constraints=[JointConstraint(joint_name="panda_joint1")])
START = dict(zip(DEMO.chain().joint_names, BENT, strict=True))
HERE = DEMO.chain().pose(BENT)


@pytest.fixture
def serve(start, probe):
    def serve(arm, **parameters):
        start("clik_server", arm.parameters | {"moveit_group": "arm"} | parameters)
        return Client(probe)

    return serve


def panda_state(q=READY):
    return dict(zip(PANDA.chain().joint_names, q, strict=False))


def matrix(message):
    numbers = pose_numbers(message.pose)
    return spatial.pose(numbers[:3], quat_xyzw=numbers[3:])


def table(reply, field="positions"):
    return np.array([getattr(point, field) for point in reply.solution.joint_trajectory.points])


def tool_poses(reply):
    oracle = DEMO.oracle()
    return np.array([oracle.pose(q) for q in table(reply)])


def seconds(reply):
    return stamp_ns(reply.solution.joint_trajectory.points[-1].time_from_start) / 1e9


def test_ik_is_for_the_named_link_and_answers_with_every_joint(serve, probe):
    client = serve(PANDA, tool_xyz=[0.0, 0.0, 0.2])  # which is no link, so it does not count
    seed = robot_state(panda_state(np.add(READY, 0.05)) | {"panda_finger_joint1": 0.03})
    T_base_camera = spatial.pose([1, 0, 0.5], rpy=[0.3, 0, 2])
    Broadcaster(probe).fix("panda_link0", "camera", T_base_camera)
    probe.wait_for(lambda: code(client.fk(["panda_link1"], panda_state(), "camera")) == "SUCCESS")
    for link in "", "panda_link7", "panda_hand":
        oracle = Arm(PANDA.urdf, PANDA.base, link or PANDA.tip).oracle()
        goal = oracle.pose(np.array(READY))
        in_camera = pose_stamped(spatial.inverse(T_base_camera) @ goal, "camera")
        in_camera.header.stamp.sec = 1
        for reply in (
            client.ik(goal, ik_link_name=link, robot_state=seed, avoid_collisions=True),
            client.ik(
                HERE, pose_stamped_vector=[in_camera], ik_link_names=[link], robot_state=seed
            ),
        ):
            joints = reply.solution.joint_state
            assert code(reply) == "SUCCESS"
            assert oracle.confirms(joints.position[:7], goal)
            np.testing.assert_allclose(joints.position[:7], READY, atol=0.2)
            assert joints.name[7:] == ["panda_finger_joint1", "panda_finger_joint2"]
            assert list(joints.position[7:]) == [0.03, 0.03]


def test_ik_refuses_with_moveits_codes(serve):
    client = serve(PANDA, locked_joints=["panda_finger_joint1:=0.02"])
    goal, below = PANDA.chain().pose(READY), spatial.pose([0.5, 0, -0.1], rpy=[np.pi, 0, 0])
    scaled = pose_stamped(goal)
    scaled.pose.orientation.w = 2.0
    floating = MultiDOFJointState(joint_names=["virtual"])
    states = [
        robot_state({"elbow": 0.0}),
        robot_state({"panda_joint1": math.nan}),
        robot_state({"panda_finger_joint1": 0.04}),
        robot_state({}, multi_dof_joint_state=floating),
        robot_state({}, attached_collision_objects=[AttachedCollisionObject()]),
    ]
    for expected, reply in [
        ("SUCCESS", client.ik(below)),
        ("NO_IK_SOLUTION", client.ik(below, avoid_collisions=True)),
        ("NO_IK_SOLUTION", client.ik(spatial.pose([3, 0, 0]))),
        ("INVALID_GROUP_NAME", client.ik(goal, group_name="hand")),
        ("INVALID_GOAL_CONSTRAINTS", client.ik(goal, constraints=CONSTRAINED)),
        ("INVALID_LINK_NAME", client.ik(goal, ik_link_name="panda_link5")),
        ("INVALID_LINK_NAME", client.ik(goal, ik_link_name="claw")),
        ("INVALID_LINK_NAME", client.ik(goal, ik_link_names=["panda_hand"])),
        ("INVALID_LINK_NAME", client.ik(goal, pose_stamped_vector=[pose_stamped(goal)] * 2)),
        ("FRAME_TRANSFORM_FAILURE", client.ik(goal, "camera")),
        ("FRAME_TRANSFORM_FAILURE", client.ik(goal, "panda_link3")),  # no joint states, and no tf
        ("GOAL_STATE_INVALID", client.ik(goal, pose_stamped=scaled)),
        *(("INVALID_ROBOT_STATE", client.ik(goal, robot_state=state)) for state in states),
    ]:
        assert code(reply) == expected, reply.error_code
        assert bool(reply.solution.joint_state.name) == (expected == "SUCCESS")


def test_without_a_scene_only_what_needs_none_is_answered(serve):
    client = serve(DEMO, collision_checking=False)
    assert code(client.ik(HERE)) == code(client.fk(["tool0"], START)) == "SUCCESS"
    assert client.path(START, [spatial.pose([0, 0, 0.1]) @ HERE], avoid_collisions=False).fraction
    for reply in client.ik(HERE, avoid_collisions=True), client.path(START, [HERE]):
        assert code(reply) == "COLLISION_CHECKING_UNAVAILABLE"
    assert not client.check(START).valid


def test_fk_places_any_link_and_an_empty_frame_is_the_urdfs_root(serve):
    links = ["panda_link0", "panda_link4", "panda_hand_tcp", "panda_rightfinger"]
    raised = Arm(PANDA.urdf, "panda_link1", PANDA.tip)
    client = serve(raised, collision_checking=False)
    state = panda_state() | {"panda_finger_joint1": 0.03}
    assert code(client.fk(links, state)) == "FRAME_TRANSFORM_FAILURE"  # panda_joint1 is unmeasured
    reply = client.fk(links, state, "/panda_link1")
    assert (code(reply), reply.fk_link_names) == ("SUCCESS", links)
    for link, pose in zip(links, reply.pose_stamped, strict=True):
        arm = Arm(PANDA.urdf, "panda_link1", link)
        q = np.array([state[name] for name in arm.chain().joint_names])
        np.testing.assert_allclose(matrix(pose), arm.oracle().pose(q), atol=1e-12)
        assert pose.header.frame_id == "/panda_link1"


def test_fk_takes_what_a_request_leaves_out_from_the_arm(start, probe):
    rig, client = Rig(start, probe, moveit_group="arm"), Client(probe)
    turned = {rig.chain.joint_names[0]: -1.0}
    reply = client.fk(["claw", "tool0"], turned)
    assert (code(reply), reply.fk_link_names) == ("INVALID_LINK_NAME", ["tool0"])
    assert reply.pose_stamped[0].header.frame_id == "base_link"
    there = rig.oracle.pose(np.array([-1.0, *BENT[1:]]))
    np.testing.assert_allclose(matrix(reply.pose_stamped[0]), there, atol=1e-6)
    from_here = client.fk(["tool0"], turned, "tool0").pose_stamped[0]  # the frame is as measured
    np.testing.assert_allclose(HERE @ matrix(from_here), there, atol=1e-6)
    assert code(client.fk([], {})) == "INVALID_LINK_NAME"
    assert client.path({}, [rig.shifted(0, 0, 0.1)]).fraction == 1.0
    rig.assert_still_and_quiet()
    assert not rig.commands


def test_a_path_keeps_to_its_lines_its_step_and_its_speeds(serve, probe):
    client = serve(DEMO)
    corners = [spatial.pose(xyz) @ HERE for xyz in ([0, 0, 0.1], [0, -0.15, 0.1])]
    reply = client.path(START, corners, max_step=0.0005)
    assert (code(reply), reply.fraction) == ("SUCCESS", 1.0)
    assert reply.solution.joint_trajectory.joint_names == list(START)
    assert list(reply.start_state.joint_state.position) == list(BENT)
    poses = tool_poses(reply)
    np.testing.assert_allclose(poses[[0, -1]], [HERE, corners[1]], atol=1e-3)
    x, y, z = (poses - HERE)[:, :3, 3].T
    assert np.hypot(x, np.minimum(abs(y), abs(z - 0.1))).max() < 1e-3
    assert np.linalg.norm(np.diff([x, y, z]), axis=0).max() <= 0.0005
    paths = probe.collect(Path, "/clik_server/path", LATCHED)
    drawn = probe.wait_for(lambda: paths)[0].poses[-1]
    np.testing.assert_allclose(matrix(drawn), corners[1], atol=1e-3)

    if hasattr(client.planner.srv_type.Request, "max_cartesian_speed"):  # after Humble
        slow = client.path(START, corners, max_velocity_scaling_factor=0.1)
        assert abs(table(slow, "velocities")).max() <= 0.15 < abs(table(reply, "velocities")).max()
        gentle = client.path(START, corners, max_acceleration_scaling_factor=0.1)
        peak, usual = (abs(table(each, "accelerations")).max() for each in (gentle, reply))
        assert peak <= 0.4 < usual
        assert 5.0 < seconds(client.path(START, corners, max_cartesian_speed=0.05)) < 5.5
        other = {"max_cartesian_speed": 0.05, "cartesian_speed_limited_link": "base_link"}
        assert code(client.path(START, corners, **other)) == "INVALID_LINK_NAME"


def test_poses_in_the_links_own_frame_count_from_the_one_before(serve):
    step = spatial.pose([0.03, 0, 0], rpy=[0, 0, 0.5])
    reply = serve(DEMO).path(START, [step, step], "tool0")
    np.testing.assert_allclose(tool_poses(reply)[-1], HERE @ step @ step, atol=1e-3)


def test_a_blocked_path_ends_just_short_and_gives_its_fraction(serve):
    client = serve(DEMO)
    first = spatial.pose([0.4, 0.1, 0.3], rpy=[np.pi, 0, 0])
    for xyz, least in ([0, 0, -0.4], 0.7), ([2, 0, 0], 0.1):  # into the floor, and out of reach
        reply = client.path(START, [first, spatial.pose(xyz) @ first, first])
        share = 3 * reply.fraction - 1
        assert code(reply) == "SUCCESS" and least < share < 0.75
        end = spatial.pose(share * np.array(xyz)) @ first
        np.testing.assert_allclose(tool_poses(reply)[-1], end, atol=1e-3)
        assert not table(reply, "velocities")[-1].any()
        assert client.check(dict(zip(START, table(reply)[-1], strict=True))).valid
    down = [first, spatial.pose([0, 0, -0.4]) @ first]
    assert client.path(START, down, avoid_collisions=False).fraction == 1.0
    low = client.ik(
        spatial.pose([0, 0, -0.299]) @ first, avoid_collisions=True
    ).solution.joint_state
    reply = client.path(dict(zip(low.name, low.position, strict=True)), down[1:])
    assert (reply.fraction, table(reply).tolist()) == (0.0, [list(low.position)])


def test_a_path_refuses_with_moveits_codes(serve):
    client, up = serve(DEMO), [spatial.pose([0, 0, 0.1]) @ HERE]
    for expected, reply in [
        ("INVALID_GROUP_NAME", client.path(START, up, group_name="")),
        ("INVALID_GOAL_CONSTRAINTS", client.path(START, up, path_constraints=CONSTRAINED)),
        ("INVALID_LINK_NAME", client.path(START, up, link_name="base_link")),
        ("INVALID_ROBOT_STATE", client.path({}, up)),
        ("START_STATE_INVALID", client.path(START | {"elbow": 30.0}, up)),
        ("GOAL_STATE_INVALID", client.path(START, [])),
        ("FRAME_TRANSFORM_FAILURE", client.path(START, up, "camera")),
        ("FAILURE", client.path(START, up, max_step=0.0)),
        ("FAILURE", client.path(START, up, max_step=1e-12)),
        ("FAILURE", client.path(START, up, jump_threshold=5.0)),
        ("FAILURE", client.path(START, up, revolute_jump_threshold=0.5)),
        ("FAILURE", client.path(START, up, prismatic_jump_threshold=0.5)),
    ]:
        assert code(reply) == expected, reply.error_code
        assert not (reply.fraction or reply.solution.joint_trajectory.points)


def test_extreme_paths_are_answered(serve):
    client, up = serve(DEMO), [spatial.pose([0, 0, 0.1]) @ HERE]
    assert client.path(START, [HERE, HERE]).fraction == 1.0
    assert client.path(START, [HERE, *up, *up], max_step=math.inf).fraction == 1.0
    assert 0.5 < client.path(START, [*up, spatial.pose([1e5, 0, 0])]).fraction < 0.501
    assert code(client.path(START, [*up, spatial.pose([1e300, 0, 0])])) == "GOAL_STATE_INVALID"
    if hasattr(client.planner.srv_type.Request, "max_cartesian_speed"):  # after Humble
        for field in "max_velocity_scaling_factor", "max_acceleration_scaling_factor":
            assert code(client.path(START, up, **{field: 1e-300})) == "PLANNING_FAILED", field
        assert code(client.path(START, up, max_cartesian_speed=1e-300)) == "PLANNING_FAILED"
        assert code(client.path(START, up, max_cartesian_speed=math.nan)) == "GOAL_STATE_INVALID"
