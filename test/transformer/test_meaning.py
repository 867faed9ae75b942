"""The outputs are the velocities of points on a body that moves along a known path."""

import numpy as np
import pytest
from geometry_msgs.msg import Twist, TwistWithCovarianceStamped, VelocityStamped, WrenchStamped
from numpy.testing import assert_allclose

from support.paths import (
    T_BASE_CAMERA,
    T_BASE_TOOL,
    base_in_odom,
    camera_on_arm,
    differenced_twist,
    own_twist,
)
from support.twists import make, ns, six_of, stamp_of, transform
from support.upstream import TF_BUFFERS
from twist_tools import spatial

NOW = 2.0037  # between two samples of tf
POSES = {
    "odom": np.eye(4),
    "base": base_in_odom(NOW),
    "camera": base_in_odom(NOW) @ T_BASE_CAMERA,
    "tool": base_in_odom(NOW) @ T_BASE_TOOL,
}


def body_twist(axes, point):
    return differenced_twist(base_in_odom, NOW, POSES[axes], POSES[point][:3, 3])


def send_robot(tf):
    tf.fix("base", "camera", T_BASE_CAMERA)
    tf.fix("base", "tool", T_BASE_TOOL)
    tf.send(*(transform("odom", "base", base_in_odom(t), ns(t)) for t in np.arange(1, 3, 0.01)))


@pytest.mark.parametrize("tf_buffer", TF_BUFFERS)
def test_each_target_gets_the_adjoint_at_the_stamp(rig, tf_buffer):
    rig = rig(list(POSES), tf_buffer=tf_buffer)
    send_robot(rig.tf)
    rig.input.publish(make(body_twist("camera", "camera"), "camera", ns(NOW)))
    for target in POSES:
        output = rig.output(target=target)
        assert (output.header.frame_id, stamp_of(output)) == (target, ns(NOW))
        assert_allclose(six_of(output), body_twist(target, target), atol=1e-4)


@pytest.mark.parametrize(
    ("options", "given", "expected"),
    [
        pytest.param({"mode": "rotate"}, ("camera", "camera"), ("odom", "camera"), id="rotate"),
        pytest.param({"input_point": "base"}, ("odom", "base"), ("tool", "tool"), id="world axes"),
        pytest.param(
            {"input_point": "tool", "output_point": "base"},
            ("camera", "tool"),
            ("odom", "base"),
            id="both points",
        ),
    ],
)
def test_axes_and_point_are_separate_choices(rig, options, given, expected):
    rig = rig([expected[0]], **options)
    send_robot(rig.tf)
    output = rig.convert(make(body_twist(*given), given[0], ns(NOW)))
    assert_allclose(six_of(output), body_twist(*expected), atol=1e-4)


def test_a_bare_twist_is_in_the_source_frame(rig):
    rig = rig(["tool"], Twist, message_type="twist", source_frame="camera")
    assert rig.convert(Twist()) == Twist()
    send_robot(rig.tf)
    output = rig.convert(make(body_twist("camera", "camera"), kind=Twist))
    assert_allclose(six_of(output), body_twist("tool", "tool"), atol=1e-8)


def test_a_frame_in_the_message_wins_and_a_static_lookup_keeps_the_stamp(rig):
    rig = rig(["base"], source_frame="camera")
    send_robot(rig.tf)
    for named, meant in ("", "camera"), ("tool", "tool"), ("/tool", "tool"):
        output = rig.convert(make(body_twist(meant, meant), named, ns(77)))
        assert_allclose(six_of(output), body_twist("base", "base"), atol=1e-8)
        assert stamp_of(output) == ns(77)


def test_a_sensors_offset_is_not_added_to_a_velocity_and_its_covariance_gets_the_lever_arm(rig):
    kind = TwistWithCovarianceStamped
    rig = rig(["base"], kind, message_type="twist_with_covariance_stamped")
    rig.tf.fix("base", "sensor", spatial.pose([0.3, 0, 0]))
    message = make([1, 0, 0, 0, 0, 0], "sensor", ns(1), kind)
    message.twist.covariance[:] = np.diag([0.01] * 5 + [0.04]).ravel()
    output = rig.convert(message)
    covariance = output.twist.covariance.reshape(6, 6)
    assert_allclose(six_of(output), [1, 0, 0, 0, 0, 0])
    assert_allclose([covariance[1, 1], covariance[1, 5]], [0.01 + 0.09 * 0.04, -0.3 * 0.04])

    message.twist.covariance[:] = [-1.0, np.nan, *range(33), 1e6]
    np.testing.assert_array_equal(rig.convert(message).twist.covariance, message.twist.covariance)
    assert "swamps" not in rig.node.output

    message.twist.covariance[:] = np.diag([0.01] * 5 + [1e6]).ravel()
    for _ in range(3):
        assert rig.convert(message).twist.covariance[7] == pytest.approx(90_000.01)
    assert rig.node.output.count("swamps") == 1


def test_a_wrench_is_the_same_force_on_the_same_line(rig):
    rig = rig(["base"], WrenchStamped, "wrench", message_type="wrench_stamped")
    send_robot(rig.tf)
    force, torque = np.array([1.0, -2.0, 3.0]), np.array([0.1, 0.2, 0.3])
    output = rig.convert(make([*force, *torque], "tool", ns(NOW), WrenchStamped))
    R, t = T_BASE_TOOL[:3, :3], T_BASE_TOOL[:3, 3]
    assert_allclose(six_of(output), np.r_[R @ force, R @ torque + np.cross(t, R @ force)])


def test_a_velocity_keeps_its_body_and_reference(rig):
    rig = rig(["tool"], VelocityStamped, message_type="velocity_stamped")
    send_robot(rig.tf)
    message = make(body_twist("camera", "camera"), "camera", ns(NOW), VelocityStamped)
    message.body_frame_id, message.reference_frame_id = "base", "odom"
    output = rig.convert(message)
    ids = output.header.frame_id, output.body_frame_id, output.reference_frame_id
    assert ids == ("tool", "base", "odom")
    assert_allclose(six_of(output), body_twist("tool", "tool"), atol=1e-8)


@pytest.mark.parametrize("tf_buffer", TF_BUFFERS)
def test_a_camera_on_a_moving_arm_gives_the_bases_own_twist(rig, tf_buffer):
    rig = rig(["base"], subtract_frame_motion=True, tf_buffer=tf_buffer)
    times = np.arange(1, 3, 0.01)
    rig.tf.send(*(transform("base", "camera", camera_on_arm(t), ns(t)) for t in times))
    measured = own_twist(lambda t: base_in_odom(t) @ camera_on_arm(t), NOW)
    output = rig.convert(make(measured, "camera", ns(NOW)))
    assert_allclose(six_of(output), own_twist(base_in_odom, NOW), atol=2e-4)

    # A camera that stands still is a measurement, not a stop: the base moves under it.
    output = rig.convert(make(np.zeros(6), "camera", ns(NOW)))
    under_camera = own_twist(lambda t: np.linalg.inv(camera_on_arm(t)), NOW)
    assert_allclose(six_of(output), under_camera, atol=2e-4)
