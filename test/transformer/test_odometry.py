"""Odometry is re-attached from its child frame to the target."""

import numpy as np
import pinocchio
import pytest
from nav_msgs.msg import Odometry
from numpy.testing import assert_allclose
from tf2_msgs.msg import TFMessage

from support.paths import T_BASE_CAMERA, base_in_odom, camera_on_arm, own_twist
from support.twists import make, ns, pose_of, put, six_of, stamp_of, transform, vectors_of
from twist_tools.ros.messages.geometry import transform_pose

NOW = 2.0037


@pytest.fixture
def odometry_rig(rig):
    return lambda **options: rig(["base"], Odometry, "odom", message_type="odometry", **options)


def camera_odometry(mount):
    def camera_in_odom(t):
        return base_in_odom(t) @ mount(t)

    twist = own_twist(camera_in_odom, NOW)
    return make(twist, "camera", ns(NOW), Odometry, T_odom_child=camera_in_odom(NOW))


def test_pose_twist_and_tf_are_the_bases(odometry_rig, probe):
    broadcast = probe.collect(TFMessage, "/tf")
    rig = odometry_rig(publish_tf=True)
    rig.tf.fix("base", "camera", T_BASE_CAMERA)
    output = rig.convert(camera_odometry(lambda _: T_BASE_CAMERA))
    ids = output.header.frame_id, output.child_frame_id
    assert (*ids, stamp_of(output)) == ("odom", "base", ns(NOW))
    assert_allclose(pose_of(output), base_in_odom(NOW), atol=1e-12)
    assert_allclose(six_of(output), own_twist(base_in_odom, NOW), atol=1e-8)
    (edge,) = probe.wait_for(lambda: broadcast)[0].transforms
    assert (edge.header, edge.child_frame_id) == (output.header, "base")
    assert_allclose(transform_pose(edge.transform), base_in_odom(NOW), atol=1e-12)


def test_an_arms_motion_is_subtracted_by_default(odometry_rig):
    rig = odometry_rig()
    times = np.arange(1, 3, 0.01)
    rig.tf.send(*(transform("base", "camera", camera_on_arm(t), ns(t)) for t in times))
    output = rig.convert(camera_odometry(camera_on_arm))
    assert_allclose(pose_of(output), base_in_odom(NOW), atol=1e-4)
    assert_allclose(six_of(output), own_twist(base_in_odom, NOW), atol=2e-4)


def test_the_covariances_are_those_of_samples(odometry_rig):
    rig = odometry_rig()
    rig.tf.fix("base", "camera", T_BASE_CAMERA)
    rng = np.random.default_rng(0)
    pose_noise, twist_noise = 1e-4 * rng.normal(size=(2, 500, 6)) @ rng.normal(size=(6, 6))
    message = camera_odometry(lambda _: T_BASE_CAMERA)
    message.pose.covariance[:] = np.cov(pose_noise.T).ravel()
    message.twist.covariance[:] = np.cov(twist_noise.T).ravel()
    output = rig.convert(message)

    T_odom_base, errors = base_in_odom(NOW), []
    for noise in pose_noise:  # along and about odom's axes, as the message defines them
        T = T_odom_base @ T_BASE_CAMERA
        T[:3, 3] += noise[:3]
        T[:3, :3] = pinocchio.exp3(noise[3:]) @ T[:3, :3]
        T = T @ np.linalg.inv(T_BASE_CAMERA)
        turn = pinocchio.log3(T[:3, :3] @ T_odom_base[:3, :3].T)
        errors.append(np.r_[T[:3, 3] - T_odom_base[:3, 3], turn])
    sampled = np.cov(np.transpose(errors)).ravel()
    assert_allclose(output.pose.covariance, sampled, atol=1e-3 * sampled.max())

    mount = pinocchio.SE3(T_BASE_CAMERA)
    twists = [mount.act(pinocchio.Motion(noise)).vector for noise in twist_noise]
    assert_allclose(output.twist.covariance, np.cov(np.transpose(twists)).ravel(), atol=1e-18)


def test_bad_odometry_is_counted_and_the_next_is_served(odometry_rig):
    rig = odometry_rig()
    rig.tf.fix("base", "camera", T_BASE_CAMERA)
    messages = [make(np.zeros(6), "camera", ns(1), Odometry) for _ in range(4)]
    messages[0].pose.pose.orientation.x = 1.0
    messages[1].pose.pose.position.x = messages[1].pose.pose.orientation.w = np.nan
    for vector in vectors_of(messages[1]):
        put(vector, [np.nan] * 3)
    messages[2].child_frame_id = ""
    messages[3].pose.pose.orientation.z = messages[3].pose.pose.orientation.w = 0.71
    messages[3].pose.covariance[0] = -1.0
    for message in messages:
        rig.input.publish(message)
    q = rig.output().pose.pose.orientation
    assert np.linalg.norm([q.x, q.y, q.z, q.w]) == pytest.approx(1, abs=1e-12)
    assert list(rig.output().pose.covariance) == [-1] + [0] * 35
    rig.wait_for_count("input", "received", 4)
    assert rig.counts("input") == {"received": 4, "malformed": 1, "NaN": 1, "empty frame": 1}
    assert "orientation is (1, 0, 0, 1)" in rig.node.output
    assert "no child_frame_id; set source_frame" in rig.node.output
