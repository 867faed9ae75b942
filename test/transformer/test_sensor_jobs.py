"""The manual's recipes for IMUs, wrong labels and several sensors, against Pinocchio."""

import numpy as np
import pinocchio
from geometry_msgs.msg import AccelStamped, TwistStamped, TwistWithCovarianceStamped, WrenchStamped
from numpy.testing import assert_allclose
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Imu

from support.motions import T_BASE_IMU, T_BASE_LIDAR, TURN, imu_reading, turning
from support.twists import Broadcaster, make, ns, put, six_of
from twist_tools import spatial

SPIN_UP = pinocchio.Motion(np.array([0.3, 0.1, 9.8, 1.0, -2.0, 3.0]))
START = pinocchio.Motion(np.array([0.5, 0, 0, 0.3, 0.1, 2.0]))
CENTRE = pinocchio.SE3.Identity()


def gyro_of(rig):
    gyro = rig.probe.create_publisher(Imu, "gyro", 100)
    rig.probe.wait_for(gyro.get_subscription_count, "the gyro's subscription")
    return gyro


def test_an_imu_off_centre_reads_as_one_at_the_centre(rig):
    rig = rig(["base"], Imu, "imu", message_type="imu")
    rig.tf.fix("base", "imu", T_BASE_IMU.homogeneous)
    for t in 0.01 * np.arange(20):
        twist = START + SPIN_UP * t
        message = make(imu_reading(T_BASE_IMU, twist, SPIN_UP), "imu", ns(100 + t), Imu)
        put(message.orientation, spatial.quat_xyzw((turning(1) * T_BASE_IMU).homogeneous))
        message.angular_velocity_covariance[::4] = 1, 2, 3
        rig.input.publish(message)
    output = rig.output(20)
    assert output.header.frame_id == "base"
    assert_allclose(six_of(output), imu_reading(CENTRE, twist, SPIN_UP), atol=1e-6)
    q = output.orientation
    R = pinocchio.Quaternion(q.w, q.x, q.y, q.z).matrix()
    assert_allclose(R, turning(1).rotation, atol=1e-12)
    R = T_BASE_IMU.rotation
    assert_allclose(output.angular_velocity_covariance, (R @ np.diag([1, 2, 3]) @ R.T).ravel())
    assert not output.linear_acceleration_covariance.any()

    message.orientation_covariance[0] = -1.0
    output = rig.convert(message)
    assert (output.orientation, output.orientation_covariance[0]) == (message.orientation, -1)


def test_an_acceleration_takes_its_rates_from_a_gyro(rig):
    rig = rig(["base"], AccelStamped, "accel", message_type="accel_stamped", gyro_topic="gyro")
    rig.tf.fix("base", "lidar", T_BASE_LIDAR.homogeneous)
    rig.tf.fix("base", "imu", T_BASE_IMU.homogeneous)
    gyro_of(rig).publish(make(imu_reading(T_BASE_IMU, START, SPIN_UP), "imu", ns(1), Imu))
    linear = imu_reading(T_BASE_LIDAR, START, SPIN_UP)[:3]
    given = np.r_[linear, T_BASE_LIDAR.actInv(SPIN_UP).angular]
    output = rig.convert(make(given, "lidar", ns(1), AccelStamped))
    wanted = np.r_[imu_reading(CENTRE, START, SPIN_UP)[:3], SPIN_UP.angular]
    assert_allclose(six_of(output), wanted, atol=1e-12)


def test_a_velocity_in_world_axes_under_a_body_label(rig):
    rig = rig(["base"], linear_axes="odom", angular_scale=np.pi / 180, time_offset=-0.25)
    rig.tf.fix("base", "lidar", T_BASE_LIDAR.homogeneous)
    rig.tf.move("odom", "base", turning(2).homogeneous, ns(2))
    own = T_BASE_LIDAR.actInv(TURN)
    given = np.r_[(turning(2) * T_BASE_LIDAR).rotation @ own.linear, np.degrees(own.angular)]
    output = rig.convert(make(given, "lidar", ns(2.25)))
    assert_allclose(six_of(output), TURN.vector, atol=1e-12)
    assert output.header.stamp.sec == 2 and output.header.stamp.nanosec == 0


def test_a_wrench_in_the_bases_axes_under_the_tools_label(rig):
    options = {"message_type": "wrench_stamped", "linear_axes": "base", "angular_axes": "base"}
    rig = rig(["tool"], WrenchStamped, "wrench", **options)
    rig.tf.fix("base", "tool", T_BASE_IMU.homogeneous)
    wrench = pinocchio.Force(np.array([1.0, -2, 3, 0.1, 0.2, 0.3]))
    given = pinocchio.SE3(T_BASE_IMU.rotation, np.zeros(3)).act(wrench).vector
    output = rig.convert(make(given, "tool", ns(1), WrenchStamped))
    assert_allclose(six_of(output), wrench.vector, atol=1e-12)


def test_a_gyro_completes_a_sensor_that_measures_only_v(rig):
    kind = TwistWithCovarianceStamped
    rig = rig(["base"], kind, message_type="twist_with_covariance_stamped", gyro_topic="gyro")
    aft = pinocchio.SE3(np.eye(3), np.array([-0.5, 0, 0]))
    rig.tf.fix("base", "dvl", aft.homogeneous)
    rig.tf.fix("base", "imu", T_BASE_IMU.homogeneous)
    message = make([*aft.actInv(TURN).linear, 0, 0, 0], "dvl", ns(1.025), kind)
    message.twist.covariance[::7] = [0.01] * 3 + [-1] * 3
    assert message.twist.twist.linear.y == -0.25
    rig.input.publish(message)  # ahead of the gyro
    gyro = gyro_of(rig)
    for t, yaw_rate in (1.0, 0.4), (1.1, 0.8):
        rates = make([0, 0, 0, *T_BASE_IMU.rotation.T @ [0, 0, yaw_rate]], "imu", ns(t), Imu)
        rates.angular_velocity_covariance[::4] = 0.04
        gyro.publish(rates)
    assert_allclose(six_of(rig.output()), TURN.vector, atol=1e-12)
    assert_allclose(rig.output().twist.covariance[::7], [0.01, 0.02, 0.02, 0.04, 0.04, 0.04])


def test_a_measurement_with_nan_rates_comes_out(rig):
    rig = rig(["base"], measured=True)
    rig.tf.fix("base", "sensor", spatial.pose([0.3, 0, 0]))
    output = rig.convert(make([1, 2, 3, np.nan, 0, np.nan], "sensor", ns(1)))
    assert_allclose(six_of(output), [1, np.nan, 3, np.nan, 0, np.nan])


def test_several_inputs_share_one_tf_listener(start, probe):
    parameters = {
        "inputs": ["wheels", "imu"],
        "target_frames": ["base"],
        "tf_timeout": 30.0,
        "imu.message_type": "imu",
        "imu.input_topic": "imu/data",
        "imu.output_topics": ["imu/centred"],
    }
    node = start("twist_transformer", parameters)
    Broadcaster(probe).fix("base", "imu", T_BASE_IMU.homogeneous)
    twists, readings = (
        probe.collect(TwistStamped, "wheels/base/twist"),
        probe.collect(Imu, "imu/centred"),
    )
    wheels = probe.create_publisher(TwistStamped, "wheels/twist", 10)
    imu = probe.create_publisher(Imu, "imu/data", qos_profile_sensor_data)
    steady = pinocchio.Motion.Zero()

    def both_answer():
        wheels.publish(make(T_BASE_IMU.actInv(START).vector, "imu", ns(1)))
        imu.publish(make(imu_reading(T_BASE_IMU, START, steady), "imu", ns(1), Imu))
        probe.spin_for(0.05)
        return twists and readings

    probe.wait_for(both_answer)
    assert_allclose(six_of(twists[0]), START.vector, atol=1e-12)
    assert_allclose(six_of(readings[0]), imu_reading(CENTRE, START, steady), atol=1e-12)
    assert probe.count_subscribers("/tf") == 1
    assert "WARN" not in node.output


def test_two_nodes_that_put_different_types_on_one_topic_say_so(start, probe):
    other = "twist_with_covariance_stamped"
    first = start("twist_transformer", {"target_frames": ["base"]})
    parameters = {"target_frames": ["base"], "message_type": other, "input_topic": "dvl"}
    second = start("twist_transformer", parameters, "-r", "__node:=second")
    text = "publishes geometry_msgs/msg/{} on /base/twist"
    probe.wait_for(lambda: "second " + text.format("TwistWithCovarianceStamped") in first.output)
    probe.wait_for(lambda: text.format("TwistStamped") in second.output)
