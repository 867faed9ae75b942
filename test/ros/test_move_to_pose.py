"""~/move_to_pose and ~/reach_pose drive sim_arm, with Pinocchio checking where it ends."""

import math

import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import PoseStamped, TransformStamped, TwistStamped
from rclpy.action import ActionClient
from std_msgs.msg import Float64MultiArray
from tf2_msgs.msg import TFMessage
from twist_tools_msgs.action import ReachPose
from twist_tools_msgs.srv import MoveToPose, SolveIK

from support.rig import Rig
from support.robots import ARMS, ROBOTS
from support.upstream import TF_BUFFERS
from twist_tools import Status, spatial
from twist_tools.ros.common.tf_source import TF_STATIC_QOS
from twist_tools.ros.messages.geometry import pose_stamped


@pytest.mark.parametrize(
    ("name", "command_type"),
    [("ur5", "trajectory"), ("panda", "trajectory"), ("ur5", "velocity"), ("panda", "position")],
)
def test_a_real_arm_is_driven_to_its_goal(start, probe, name, command_type):
    rig = Rig(start, probe, name, both={"command_type": command_type}, arm={"lag": 0.03})
    assert not rig.commands
    goal = rig.shifted(0.05, -0.05, 0.07) @ spatial.pose(rpy=[0.2, 0.1, -0.2])
    before = rig.q()
    reply = rig.move(goal)
    assert (reply.success, reply.status) == (True, Status.SUCCESS), reply.message
    assert rig.oracle.confirms(rig.q(), goal, 1e-3, 1e-2)
    assert tuple(reply.solution.name) == rig.chain.joint_names
    errors = rig.oracle.errors(reply.solution.position, goal)
    assert (reply.position_error, reply.orientation_error) == pytest.approx(errors, abs=1e-7)
    assert reply.position_deviation < 1e-3 and not reply.reconfigured
    assert reply.joint_travel >= abs(rig.q() - before).max() - 0.01
    rig.assert_still_and_quiet()
    assert rig.commands  # so their absence elsewhere means something
    assert "refused" not in rig.arm.output


@pytest.mark.parametrize("tf_buffer", TF_BUFFERS)
def test_a_goal_may_be_in_any_frame(start, probe, tf_buffer):
    rig = Rig(start, probe, tf_buffer=tf_buffer, tf_timeout=10.0)
    T_base_goal = rig.pose() @ spatial.pose([0, 0, -0.03])
    assert rig.move(spatial.pose([0, 0, -0.03]), "tool0").success  # from sim_arm's own tf
    assert rig.oracle.confirms(rig.q(), T_base_goal, 1e-3, 1e-2)

    T_base_goal = rig.shifted(0, 0.04, 0)
    table = TransformStamped(child_frame_id="table")
    table.header.frame_id = "base_link"
    table.transform.translation.x = 0.5
    table.transform.rotation.z, table.transform.rotation.w = math.sin(0.4), math.cos(0.4)
    T_base_table = spatial.pose([0.5, 0, 0], rpy=[0, 0, 0.8])
    reply = rig.send(spatial.inverse(T_base_table) @ T_base_goal, "table")
    probe.create_publisher(TFMessage, "/tf_static", TF_STATIC_QOS).publish(
        TFMessage(transforms=[table])
    )
    assert probe.result(reply).success
    assert rig.oracle.confirms(rig.q(), T_base_goal, 1e-3, 1e-2)


def test_a_refusal_names_its_cause_and_moves_nothing(start, probe):
    rig = Rig(start, probe)
    before, good = rig.q(), rig.shifted(0, 0, -0.03)
    not_a_number, no_rotation = pose_stamped(good), pose_stamped(good)
    not_a_number.pose.position.y = math.nan
    no_rotation.pose.orientation.w = 3.0
    behind = rig.chain.pose([-3.0, 0.5, 1.0, -0.4, 0.8, 0.2])
    for fields, status, words in [
        ({}, Status.INVALID_REQUEST, "nothing filled in"),
        ({"goal": not_a_number}, Status.INVALID_REQUEST, "position.y is nan"),
        ({"goal": no_rotation}, Status.INVALID_REQUEST, "unit quaternion"),
        ({"goal": pose_stamped(good, "nowhere")}, Status.NO_TRANSFORM, "nowhere"),
        ({"goal": pose_stamped(good), "position_tolerance": -1.0}, Status.INVALID_REQUEST, "-1"),
        ({"goal": pose_stamped(spatial.pose([1e300, 0, 0]))}, Status.OUT_OF_REACH, "out of reach"),
        ({"goal": pose_stamped(behind)}, Status.JOINT_LIMIT, "allow_reconfigure would get there"),
    ]:
        reply = probe.call(rig.mover, MoveToPose.Request(**fields))
        assert (reply.success, reply.status) == (False, status), reply.message
        assert words in reply.message
    assert not rig.commands and (rig.q() == before).all()
    assert rig.move(good).success


def test_a_new_goal_takes_over_and_the_other_services_answer_meanwhile(start, probe):
    rig = Rig(start, probe, max_linear_speed=0.05)
    solver = probe.connect(SolveIK, "/clik_server/solve_ik")
    home = rig.pose()
    first = rig.send(rig.shifted(0, 0, -0.4))
    rig.wait_for_travel(0.005)
    assert probe.call(solver, SolveIK.Request(goal=pose_stamped(home))).success
    assert rig.move(spatial.pose([5, 0, 0])).status == Status.OUT_OF_REACH
    assert not first.done()
    assert rig.move(home).success
    assert first.result().status == Status.PREEMPTED
    assert rig.oracle.confirms(rig.q(), home, 1e-3, 1e-2)

    third = rig.send(rig.shifted(0, 0, -0.4))
    rig.wait_for_travel(0.005)
    assert rig.stop().success
    assert probe.result(third).status == Status.STOPPED
    rig.assert_still_and_quiet()


def test_a_stop_refuses_a_goal_that_waits_for_its_transform(start, probe):
    rig = Rig(start, probe, tf_timeout=60.0)
    waiting = rig.send(rig.pose(), "late")
    probe.wait_for(lambda: rig.stop() and waiting.done())
    assert waiting.result().status == Status.STOPPED


def test_the_action_gives_feedback_and_can_be_cancelled(start, probe):
    rig = Rig(start, probe, max_linear_speed=0.05)
    client = ActionClient(probe, ReachPose, "/clik_server/reach_pose")
    probe.wait_for(client.server_is_ready)
    feedback = []

    def send(T):
        goal = ReachPose.Goal(goal=pose_stamped(T))
        return probe.result(client.send_goal_async(goal, lambda m: feedback.append(m.feedback)))

    goal = rig.shifted(0, 0.04, 0)
    ended = probe.result(send(goal).get_result_async())
    assert ended.status == GoalStatus.STATUS_SUCCEEDED and ended.result.success
    assert rig.oracle.confirms(rig.q(), goal, 1e-3, 1e-2)
    progress = [entry.progress for entry in feedback]
    assert progress == sorted(progress) and progress[0] < progress[-1] == 1.0
    assert feedback[0].position_error > feedback[-1].position_error

    handle = send(rig.shifted(0, 0, -0.4))
    rig.wait_for_travel(0.005)
    assert probe.result(handle.cancel_goal_async()).goals_canceling
    ended = probe.result(handle.get_result_async())
    assert (ended.status, ended.result.status) == (GoalStatus.STATUS_CANCELED, Status.STOPPED)
    assert ended.result.position_error > 0.1
    rig.assert_still_and_quiet()

    ended = probe.result(send(spatial.pose([5, 0, 0])).get_result_async())
    assert (ended.status, ended.result.status) == (GoalStatus.STATUS_ABORTED, Status.OUT_OF_REACH)
    client.destroy()


def test_the_tools_pose_and_twist_are_published(start, probe):
    rig = Rig(start, probe, max_linear_speed=0.05)
    poses = probe.collect(PoseStamped, "/clik_server/tool_pose")
    twists = probe.collect(TwistStamped, "/clik_server/tool_twist")
    probe.wait_for(lambda: poses and twists)
    goal = rig.shifted(0, 0.1, 0)
    assert rig.move(goal).success
    assert {"moving", "idle"} <= {status.state for status in rig.statuses}
    assert rig.wait_for_state("idle").message == "arrived"
    position = poses[-1].pose.position
    assert poses[-1].header.frame_id == twists[-1].header.frame_id == "base_link"
    assert [position.x, position.y, position.z] == pytest.approx(goal[:3, 3], abs=1e-3)
    speeds = [message.twist.linear.y for message in twists if message.twist.linear.y > 0.01]
    assert np.median(speeds) == pytest.approx(0.05, rel=0.2)


@pytest.mark.parametrize("command_type", ["trajectory", "position"])
def test_a_controllers_joints_off_the_chain_hold_their_place(start, probe, tmp_path, command_type):
    text = ARMS["panda"].urdf.read_text().replace("package://", f"file://{ROBOTS.parents[1]}/")
    ajar = text.replace('lower="0.0" upper="0.04"', 'lower="0.01" upper="0.04"')
    joints = ["panda_finger_joint1", *ARMS["panda"].chain().joint_names[::-1]]
    both = {"command_type": command_type, "controller_joints": joints}
    (tmp_path / "panda.urdf").write_text(ajar)
    rig = Rig(start, probe, "panda", both=both | {"urdf": str(tmp_path / "panda.urdf")})
    goal = rig.shifted(0, 0, 0.03)
    assert rig.move(goal).success
    assert rig.oracle.confirms(rig.q(), goal, 1e-3, 1e-2)
    assert {state.position[7] for state in rig.states} == {0.01}


def test_another_clients_grip_on_a_forward_controller_is_kept(start, probe):
    """The finger is commanded past the end of its travel, as it is past a part."""
    joints = ["panda_finger_joint1", *ARMS["panda"].chain().joint_names]
    rig = Rig(start, probe, "panda", both={"command_type": "position", "controller_joints": joints})
    other = probe.create_publisher(Float64MultiArray, "/joint_commands", 1)
    probe.wait_for(lambda: other.get_subscription_count() == 3)
    grip = Float64MultiArray(data=[0.06, *rig.q()])
    probe.wait_for(lambda: other.publish(grip) or rig.states[-1].position[7] > 0.04 - 1e-6)
    for height in (0.02, -0.02):
        assert rig.move(rig.shifted(0, 0, height)).success
    assert {command.data[0] for command in rig.commands} == {0.06}


@pytest.mark.parametrize(
    ("node", "parameters", "words"),
    [
        ("clik_server", {"command_type": "velocity"}, "needs controller_joints"),
        ("clik_server", {"controller_joints": ["elbow"]}, "lacks the chain's shoulder_pan"),
        ("sim_arm", {"controller_joints": ["elbo"]}, "did you mean 'elbow'"),
    ],
)
def test_a_joint_order_is_never_guessed(start, node, parameters, words):
    process = start(node, ARMS["demo"].parameters | parameters)
    assert process.popen.wait(30) == 1
    assert words in process.output.splitlines()[-1]
