"""The manual's recipes for odometry and poses, against Pinocchio."""

import numpy as np
import pinocchio
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry
from numpy.testing import assert_allclose
from tf2_msgs.msg import TFMessage

from support.motions import T_BASE_LIDAR, TURN, turning
from support.twists import LATCHED, make, ns, pose_of, six_of, stamp_of, transform
from twist_tools.ros.messages.geometry import pose_stamped, transform_pose

LIDAR_JOB = {
    "message_type": "odometry",
    "parent_frame": "odom",
    "origin": "start",
    "twist_from_pose": True,
    "publish_tf": True,
}
TIMES = 0.1 * np.arange(12)


def odometry(T, t, world="camera_init", child="body", twist=(0,) * 6):
    message = make(twist, child, ns(100 + t), Odometry, T_odom_child=T.homogeneous)
    message.header.frame_id = world
    return message


def drive(rig, T_world_odom, driver_tf=False):
    """Send the lidar's odometry, which has no twist."""
    for t in TIMES:
        T = T_world_odom * turning(t) * T_BASE_LIDAR
        if driver_tf:
            rig.tf.move("camera_init", "body", T.homogeneous, ns(100 + t))
        message = odometry(T, t)
        message.pose.covariance[:] = np.diag([1e-4] * 3 + [1e-5] * 3).ravel()
        rig.input.publish(message)


def check_track(outputs):
    assert [stamp_of(message) for message in outputs] == [ns(100 + t) for t in TIMES]
    for t, message in zip(TIMES, outputs, strict=True):
        assert (message.header.frame_id, message.child_frame_id) == ("odom", "base_link")
        assert_allclose(pose_of(message), turning(t).homogeneous, atol=1e-9)
        assert_allclose(six_of(message), TURN.vector, atol=1e-7)


def test_a_tilted_lidar_gives_level_odometry_though_its_driver_publishes_tf(rig, probe):
    moving, fixed = probe.collect(TFMessage, "/tf"), probe.collect(TFMessage, "/tf_static", LATCHED)
    rig = rig(["base_link"], Odometry, "odom", child_frame="lidar", **LIDAR_JOB)
    rig.tf.fix("base_link", "lidar", T_BASE_LIDAR.homogeneous)
    drive(rig, T_BASE_LIDAR.inverse(), driver_tf=True)
    last = rig.output(len(TIMES))
    check_track(rig.outputs["base_link"])

    # The slope of a line through three poses 0.1 s apart has 1 / 0.02 times their variance.
    noise = np.diag([1e-4] * 3 + [1e-5] * 3)
    mount = T_BASE_LIDAR.action
    assert_allclose(last.twist.covariance, (mount @ noise @ mount.T / 0.02).ravel(), atol=1e-9)
    lever = pinocchio.SE3(np.eye(3), turning(TIMES[-1]).rotation @ T_BASE_LIDAR.translation).action
    assert_allclose(last.pose.covariance, (lever @ noise @ lever.T).ravel(), atol=1e-12)

    def edges(messages, child):
        return [e for message in messages for e in message.transforms if e.child_frame_id == child]

    probe.wait_for(lambda: len(edges(moving, "base_link")) == len(TIMES))
    assert edges(moving, "base_link")[-1].header == last.header
    (joint,) = probe.wait_for(lambda: edges(fixed, "camera_init"))
    assert joint.header.frame_id == "odom"
    assert_allclose(transform_pose(joint.transform), T_BASE_LIDAR.homogeneous, atol=1e-9)
    rig.wait_for_count("input", "delay_us", 100_000)


def test_start_level_keeps_the_slope_that_the_robot_starts_on(rig):
    options = {"message_type": "odometry", "parent_frame": "odom", "origin": "start_level"}
    rig = rig(["base_link"], Odometry, "odom", **options)
    rig.tf.fix("base_link", "body", T_BASE_LIDAR.homogeneous)
    slope = pinocchio.SE3(pinocchio.rpy.rpyToMatrix(0.1, -0.2, 0), np.zeros(3))
    start = pinocchio.SE3(pinocchio.rpy.rpyToMatrix(0, 0, 2.0), np.array([5.0, -3, 1]))
    drive(rig, start * slope)
    assert_allclose(pose_of(rig.output(12)), (slope * turning(TIMES[-1])).homogeneous, atol=1e-9)


def test_a_sensor_frame_with_two_parents_is_named(rig, probe):
    rig = rig(["base_link"], Odometry, "odom", tf_timeout=0.05, **LIDAR_JOB)
    rig.tf.fix("base_link", "body", T_BASE_LIDAR.homogeneous)

    def warns():
        drive(rig, T_BASE_LIDAR.inverse(), driver_tf=True)
        probe.spin_for(0.2)
        texts = [rig.status(part).message for part in ("tf", "output base_link")]
        return all("'body' has two parents, 'base_link' on" in text for text in texts)

    probe.wait_for(warns)
    assert rig.status("tf").level == DiagnosticStatus.WARN


@pytest.mark.parametrize(
    ("edge", "static", "text"),
    [
        (("footprint", "base"), True, "already has the parent 'footprint'; target 'footprint'"),
        (("odom", "base"), False, "already has the parent 'odom' from another publisher"),
        (("base", "odom"), True, "would close a loop"),
    ],
)
def test_tf_that_would_corrupt_the_tree_is_not_broadcast(rig, probe, edge, static, text):
    rig = rig(["base"], Odometry, "odom", message_type="odometry", publish_tf=True)
    if static:
        rig.tf.fix(*edge, np.eye(4))
        rig.tf.fix("base", "camera", np.eye(4))
    else:
        edges = (edge, 99), (("base", "camera"), 99), (("base", "camera"), 101)
        rig.tf.send(*(transform(*frames, np.eye(4), ns(t)) for frames, t in edges))
    rig.convert(odometry(turning(1), 0, "odom", "camera"))
    rig.wait_for_count("publish_tf", "not broadcast", 1)
    assert rig.counts("publish_tf")["published"] == 0
    assert text in rig.node.output


def test_an_autopilots_ned_and_frd_become_enu_and_flu(rig):
    options = {"message_type": "odometry", "parent_frame": "odom", "linear_axes": "odom_ned"}
    rig = rig(["base_link"], Odometry, "odom", **options)
    ned = pinocchio.SE3(np.array([[0.0, 1, 0], [1, 0, 0], [0, 0, -1]]), np.zeros(3))
    frd = pinocchio.SE3(np.diag([1.0, -1, -1]), np.zeros(3))
    rig.tf.fix("odom", "odom_ned", ned.homogeneous)
    rig.tf.fix("base_link", "base_link_frd", frd.homogeneous)
    twist = pinocchio.Motion(np.array([1.0, -0.4, 0.3, 0.2, -0.6, 0.5]))
    T_odom_base = turning(1.3, twist)
    R_ned_base = ned.rotation.T @ T_odom_base.rotation
    given = np.r_[R_ned_base @ twist.linear, frd.actInv(twist).angular]
    message = odometry(ned.inverse() * T_odom_base * frd, 0, "odom_ned", "base_link_frd", given)
    message.pose.covariance[:] = message.twist.covariance[:] = np.diag([1.0, 2, 3, 4, 5, 6]).ravel()
    output = rig.convert(message)
    assert (output.header.frame_id, output.child_frame_id) == ("odom", "base_link")
    assert_allclose(pose_of(output), T_odom_base.homogeneous, atol=1e-12)
    assert_allclose(six_of(output), twist.vector, atol=1e-12)
    assert_allclose(output.pose.covariance[::7], [2, 1, 3, 5, 4, 6])
    linear = output.twist.covariance.reshape(6, 6)[:3, :3]
    assert_allclose(linear, R_ned_base.T @ np.diag([1, 2, 3]) @ R_ned_base, atol=1e-12)


def test_poses_give_a_twist_without_a_spike_at_a_jump_or_a_gap(rig):
    options = {"message_type": "pose_stamped", "child_frame": "lidar"}
    rig = rig(["base"], PoseStamped, "pose", (Odometry, "odom"), **options)
    rig.tf.fix("base", "lidar", T_BASE_LIDAR.homogeneous)
    times = [*0.02 * np.arange(30), *(5 + 0.02 * np.arange(10))]
    for index, t in enumerate(times):
        relocalised = turning(7 * (index >= 15) + 3 * (index >= 30))
        message = pose_stamped((relocalised * turning(t) * T_BASE_LIDAR).homogeneous, "map")
        message.header.stamp = make([0] * 6, "", ns(100 + t)).header.stamp
        rig.input.publish(message)
    last = rig.output(len(times))
    assert (last.header.frame_id, last.child_frame_id, last.pose.covariance[0]) == (
        "map",
        "base",
        -1,
    )
    assert_allclose([six_of(m) for m in rig.outputs["base"]], [TURN.vector] * 40, atol=1e-7)
    rig.wait_for_count("input", "pose jump", 1)


def test_tf_alone_gives_each_frames_odometry(rig):
    options = {"message_type": "tf", "parent_frame": "odom"}
    rig = rig(["base_link", "lidar"], TFMessage, "/tf", (Odometry, "odom"), **options)
    rig.wait_for_log("the frame 'lidar' is unknown")
    rig.tf.fix("base_link", "lidar", T_BASE_LIDAR.homogeneous)
    for t in TIMES:
        rig.tf.move("odom", "base_link", turning(t).homogeneous, ns(100 + t))
    rig.output(len(TIMES))
    check_track(rig.outputs["base_link"])
    later = iter(TIMES[-1] + 0.1 * np.arange(1, 10_000))

    def lidar_answers():  # its static transform may have come after those
        t = next(later)
        rig.tf.move("odom", "base_link", turning(t).homogeneous, ns(100 + t))
        return rig.outputs["lidar"]

    lidar = rig.probe.wait_for(lidar_answers)[0]
    assert_allclose(six_of(lidar), T_BASE_LIDAR.actInv(TURN).vector, atol=1e-7)


def test_odometry_without_an_orientation_gives_its_twist(rig):
    rig = rig(["base"], Odometry, "odom", message_type="odometry", publish_tf=True)
    rig.tf.fix("base", "body", T_BASE_LIDAR.homogeneous)
    message = make(T_BASE_LIDAR.actInv(TURN).vector, "body", ns(1), Odometry)
    message.pose.pose.orientation.w = 0.0
    output = rig.convert(message)
    assert_allclose(six_of(output), TURN.vector, atol=1e-12)
    assert (output.pose.pose, output.pose.covariance[0]) == (message.pose.pose, -1)
    rig.wait_for_count("publish_tf", "not broadcast", 1)
