"""Who connects to the node, and under what names."""

import signal

import pytest
from geometry_msgs.msg import Twist, TwistStamped
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy, qos_profile_sensor_data

from support.twists import LATCHED, Broadcaster, make, ns, stamp_of
from twist_tools import spatial

SPIN = [0, 0, 0, 0, 0, 1]


def repeat_until(probe, publisher, message, condition):
    """Publish until it shows: best effort may lose what is sent while a connection is made."""

    def step():
        publisher.publish(message)
        probe.spin_for(0.02)
        return condition()

    probe.wait_for(step)


def test_both_kinds_of_publisher_and_of_subscriber_connect(rig, probe):
    rig = rig(["base"])
    casual = probe.collect(TwistStamped, "base/twist", qos_profile_sensor_data)
    rig.convert(make(SPIN, "base", ns(1)))
    sensor = probe.create_publisher(TwistStamped, "twist", qos_profile_sensor_data)

    def all_have(stamp):
        return lambda: all(stamp in map(stamp_of, got) for got in (casual, rig.outputs["base"]))

    repeat_until(probe, sensor, make(SPIN, "base", ns(2)), all_have(ns(2)))
    repeat_until(probe, rig.input, make(SPIN, "base", ns(3)), all_have(ns(3)))
    assert "QoS" not in rig.node.output


def test_a_best_effort_publisher_that_was_there_first_connects(start, probe):
    sensor = probe.create_publisher(TwistStamped, "twist", qos_profile_sensor_data)
    outputs = probe.collect(TwistStamped, "base/twist")
    start("twist_transformer", {"target_frames": ["base"]})
    repeat_until(probe, sensor, make(SPIN, "base"), lambda: outputs)
    assert outputs[0] == make(SPIN, "base")


def test_qos_overrides_hold(rig, probe):
    overrides = {
        "qos_overrides./twist.subscription.reliability": "reliable",
        "qos_overrides./base/twist.publisher.durability": "transient_local",
    }
    rig = rig(["base"], **overrides)
    output = rig.convert(make(SPIN, "base", ns(1)))
    late = probe.collect(TwistStamped, "base/twist", LATCHED)
    assert probe.wait_for(lambda: late) == [output]
    (publisher,) = probe.get_publishers_info_by_topic("/base/twist")
    assert publisher.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL

    probe.create_publisher(TwistStamped, "twist", qos_profile_sensor_data)
    rig.wait_for_log("offers less reliability than qos_overrides asks for")
    (subscription,) = probe.get_subscriptions_info_by_topic("/twist")
    assert subscription.qos_profile.reliability == ReliabilityPolicy.RELIABLE


def test_a_publisher_of_the_wrong_type_is_reported(start, probe):
    probe.create_publisher(Twist, "twist", 10)
    node = start("twist_transformer", {"target_frames": ["base"]})
    probe.wait_for(lambda: "set message_type to 'twist'" in node.output)
    assert "publishes geometry_msgs/msg/Twist on /twist" in node.output


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_namespace_remapping_derived_names_and_a_clean_end(start, probe, number):
    rules = ["__ns:=/robot", "/tf:=tf", "/tf_static:=tf_static", "twist:=cmd_vel"]
    arguments = [word for rule in rules for word in ("-r", rule)]
    parameters = {"target_frames": ["/arm-1/3d cámara"], "tf_timeout": 30.0}
    node = start("twist_transformer", parameters, *arguments)
    tf = Broadcaster(probe, "/robot")
    tf.fix("arm-1/3d cámara", "base", spatial.pose([1, 0, 0]))
    tf.move("base", "tool", spatial.pose([1, 0, 0]), ns(1))
    outputs = probe.collect(TwistStamped, "/robot/arm_1/frame_3d_c_mara/twist")
    publisher = probe.create_publisher(TwistStamped, "/robot/cmd_vel", 10)
    repeat_until(probe, publisher, make(SPIN, "tool", ns(1)), lambda: outputs)
    assert outputs[0] == make([0, -2, 0, 0, 0, 1], "arm-1/3d cámara", ns(1))
    assert node.stop(number) == 0
    assert "Traceback" not in node.output
