"""~/twist_command, ~/joint_jog and ~/target_pose, over DDS."""

import math
import time

import numpy as np
from control_msgs.msg import JointJog
from geometry_msgs.msg import Twist, TwistStamped

from support.rig import Rig
from support.robots import ARMS
from support.twists import Broadcaster
from twist_tools import Status, spatial
from twist_tools.ros.messages.geometry import pose_stamped, twist_stamped


def test_a_twist_has_the_axes_of_any_frame_and_the_tools_point(start, probe):
    rig = Rig(start, probe)
    Broadcaster(probe).fix("base_link", "table", spatial.pose([2, 1, 0], rpy=[0, 0, math.pi / 2]))
    for frame, twist in [("", [0, 0, -1]), ("table", [0, 1, 0]), ("tool0", [0, 0, -1])]:
        before = rig.pose()
        axes = {"": np.eye(4), "table": spatial.pose(rpy=[0, 0, math.pi / 2]), "tool0": before}
        with rig.streaming(twist_stamped([*(0.05 * np.array(twist)), 0, 0, 0], frame)):
            rig.wait_for_travel(0.01)
            assert rig.move(before).status == Status.PREEMPTED
        assert rig.wait_for_state("idle").message == "the stream fell silent"
        rig.assert_still_and_quiet()
        shift = (rig.pose() - before)[:3, 3]
        expected = axes[frame][:3, :3] @ twist * np.linalg.norm(shift)
        np.testing.assert_allclose(shift, expected, atol=1e-3)
        np.testing.assert_allclose(rig.pose()[:3, :3], before[:3, :3], atol=2e-3)


def test_a_spacemouse_plugs_in(start, probe):
    mouse = {"twist_type": "twist", "command_frame": "tool0", "command_point": "nib"}
    rig = Rig(start, probe, linear_scale=0.0, angular_scale=0.002, **mouse)
    Broadcaster(probe).fix("tool0", "nib", spatial.pose([0, 0, 0.2]))
    with rig.streaming(Twist()):
        assert rig.move(rig.shifted(0, 0, -0.02)).success
    before = rig.pose()
    with rig.streaming(twist_stamped([350, 0, 0, 0, 100, 0]).twist):
        rig.wait_for_travel(0.02)
    rig.assert_still_and_quiet()
    T_before_after = spatial.inverse(before) @ rig.pose()
    np.testing.assert_allclose(T_before_after @ [0, 0, 0.2, 1], [0, 0, 0.2, 1], atol=1e-3)
    turn = spatial.log6(T_before_after)[3:]
    np.testing.assert_allclose(turn / np.linalg.norm(turn), [0, 1, 0], atol=0.02)


def test_the_parts_of_a_twist_have_axes_of_their_own(start, probe):
    rig = Rig(start, probe, linear_axes="base_link", angular_axes="tool0")
    before = rig.pose()
    with rig.streaming(twist_stamped([0, 0.05, 0, 0, 0, 0.3], "nowhere")):
        rig.wait_for_travel(0.02)
    rig.assert_still_and_quiet()
    shift, turn = (rig.pose() - before)[:3, 3], spatial.log6(spatial.inverse(before) @ rig.pose())
    np.testing.assert_allclose(
        [*shift, *turn[3:]], shift[1] * np.array([0, 1, 0, 0, 0, 6]), atol=2e-3
    )


def test_joints_are_jogged_by_name(start, probe):
    rig = Rig(start, probe)
    names, before = rig.chain.joint_names, rig.q()
    jog = JointJog(joint_names=[names[4], "finger", names[0]], velocities=[0.2, 0.0, -0.1])
    with rig.streaming(jog):
        rig.wait_for_state("jogging_joints")
        rig.wait_for_travel(0.01)
    rig.assert_still_and_quiet()
    travel = rig.q() - before
    np.testing.assert_allclose(travel, travel[4] * np.array([-0.5, 0, 0, 0, 1, 0]), atol=1e-5)
    for fields, words in [
        ({"joint_names": ["finger"], "velocities": [1.0]}, "moves 'finger'"),
        ({"joint_names": names[:2], "velocities": [1.0]}, "2 joint_names for 1 velocities"),
        ({"joint_names": names[:1] * 2, "velocities": [1.0, 1.0]}, "twice"),
        ({"joint_names": names[:1], "displacements": [1.0]}, "only velocities"),
        ({"joint_names": names[:1], "velocities": [math.inf]}, "inf"),
    ]:
        with rig.streaming(JointJog(**fields)):
            probe.wait_for(lambda w=words: w in rig.statuses[-1].message, words)
    np.testing.assert_allclose(rig.q() - before, travel, atol=1e-5)


def test_a_target_under_the_floor_is_approached_by_its_position_alone(start, probe):
    rig = Rig(start, probe, position_only=True)
    target = spatial.pose([0.35, 0.1, -0.1])
    with rig.streaming(pose_stamped(target)):
        probe.wait_for(lambda: abs(rig.pose() - target)[:2, 3].max() < 1e-3, "the nearest point")
        probe.wait_for(lambda: rig.pose()[2, 3] < 0.05, "the floor")
        probe.wait_for(lambda: "near 'floor'" in rig.statuses[-1].held_back_by)
    assert rig.pose()[2, 3] > 0.004 and rig.pose()[2, 2] < 0


def test_a_target_takes_over_from_a_goal_and_is_reached(start, probe):
    rig = Rig(start, probe, max_linear_speed=0.05)
    target = rig.shifted(0, 0.03, 0)
    goal = rig.send(rig.shifted(0, 0, -0.4))
    rig.wait_for_travel(0.005)
    with rig.streaming(pose_stamped(target)):
        assert probe.result(goal).status == Status.PREEMPTED
        probe.wait_for(lambda: rig.oracle.confirms(rig.q(), target, 1e-4, 1e-3))
    rig.assert_still_and_quiet()


def test_after_a_stop_a_stream_moves_nothing_until_it_has_paused(start, probe):
    rig = Rig(start, probe)
    down = twist_stamped([0, 0, -0.03, 0, 0, 0])
    with rig.streaming(down):
        rig.wait_for_travel(0.003)
        rig.stop()
        assert rig.wait_for_state("idle").message == "stopped on request"
        rig.assert_still_and_quiet()
    probe.spin_for(1.0)
    with rig.streaming(down):
        rig.wait_for_travel(0.003)


def test_a_bad_message_stops_its_stream_and_is_told_of(start, probe):
    rig = Rig(start, probe, max_linear_speed=0.03)
    twist, target = twist_stamped([0, 0, -1, 0, 0, 0]), pose_stamped(rig.shifted(0, 0, -0.3))
    for good, bad, status, words in [
        (twist, twist_stamped([0, math.nan, 0, 0, 0, 0]), Status.INVALID_REQUEST, "nan"),
        (target, pose_stamped(np.eye(4), "nowhere"), Status.NO_TRANSFORM, "nowhere"),
    ]:
        probe.spin_for(1.0)  # the silence that is owed after a stop
        with rig.streaming(good):
            rig.wait_for_travel(0.003)
            with rig.streaming(bad):
                ended = rig.wait_for_state("idle")
        assert ended.status == status and words in ended.message
        assert words in rig.server.output


def test_a_twist_of_the_other_type_is_told_of(start, probe):
    server = start("clik_server", ARMS["demo"].parameters)
    probe.create_publisher(Twist, "/clik_server/twist_command", 1)
    probe.wait_for(lambda: "publishes Twist on /clik_server/twist_command" in server.output)


def test_a_flood_leaves_no_backlog_and_starves_nothing(start, probe):
    rig = Rig(start, probe, stream_timeout=0.25)
    publisher = probe.create_publisher(TwistStamped, "/clik_server/twist_command", 1000)
    probe.wait_for(publisher.get_subscription_count)
    before, message = rig.pose(), twist_stamped([0, 0, -0.02, 0, 0, 0])
    began = time.monotonic()
    for _ in range(30_000):
        publisher.publish(message)
    seconds = time.monotonic() - began
    # The statuses from before the flood are still unread, and idle too.
    probe.wait_for(lambda: rig.statuses[-1].status == Status.STOPPED, "the stream's end")
    rig.assert_still_and_quiet()
    assert 0 < (before - rig.pose())[2, 3] < 0.02 * (seconds + 2.0)
    assert rig.move(before).success
