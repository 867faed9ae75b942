"""Transforms exchanged live with tf2_ros's broadcasters and listener."""

import numpy as np
import pytest
from nav_msgs.msg import Odometry
from rclpy.time import Time

from support.rig import BENT
from support.robots import ARMS
from support.twists import Rig, make, ns, six_of, transform
from support.upstream import TF_BUFFERS, needs_tf2_ros
from twist_tools import spatial
from twist_tools.ros.messages.geometry import transform_pose

pytestmark = needs_tf2_ros


def heard(probe, target, source):
    """Return T_target_source, as a stock listener gets it."""
    from tf2_ros import Buffer, TransformListener

    buffer = Buffer()
    listener = TransformListener(buffer, probe)
    probe.wait_for(lambda: buffer.can_transform(target, source, Time()), "the transform")
    listener.unregister()
    return transform_pose(buffer.lookup_transform(target, source, Time()).transform)


@pytest.mark.parametrize("tf_buffer", TF_BUFFERS)
def test_the_transformer_reads_the_stock_broadcasters(start, probe, tf_buffer):
    from tf2_ros import StaticTransformBroadcaster, TransformBroadcaster

    fixed, moving = StaticTransformBroadcaster(probe), TransformBroadcaster(probe)
    fixed.sendTransform(transform("base", "camera", spatial.pose([0.3, 0, 0])))
    rig = Rig(start, probe, ["odom"], tf_buffer=tf_buffer)
    probe.wait_for(moving.pub_tf.get_subscription_count)
    for t in 1, 2:
        moving.sendTransform(transform("odom", "base", spatial.pose([t, 0, 0]), ns(t)))
    output = rig.convert(make([0, 0, 0, 0, 0, 1], "camera", ns(1.5)))
    np.testing.assert_allclose(six_of(output), [0, -1.8, 0, 0, 0, 1], atol=1e-12)


def test_the_stock_listener_reads_the_odometrys_transform(start, probe):
    rig = Rig(start, probe, ["base"], Odometry, "odom", message_type="odometry", publish_tf=True)
    rig.tf.fix("base", "camera", spatial.pose([0.3, 0, 0]))
    T_odom_camera = spatial.pose([1, 2, 0], rpy=[0, 0, np.pi / 2])
    message = make(np.zeros(6), "camera", ns(1), Odometry, T_odom_child=T_odom_camera)
    probe.create_timer(0.1, lambda: rig.input.publish(message))
    expected = spatial.pose([1, 1.7, 0], rpy=[0, 0, np.pi / 2])
    np.testing.assert_allclose(heard(probe, "odom", "base"), expected, atol=1e-12)


def test_the_stock_listener_reads_the_simulated_arm(start, probe):
    arm = ARMS["demo"]
    start("sim_arm", arm.parameters | {"initial_positions": BENT})
    np.testing.assert_allclose(heard(probe, arm.base, arm.tip), arm.oracle().pose(BENT), atol=1e-9)
