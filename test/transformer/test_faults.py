"""Floods, a tf source that dies, and a clock that loops."""

import signal
import sys
from contextlib import suppress

import pytest
from geometry_msgs.msg import Twist, TwistStamped
from rclpy.impl.implementation_singleton import rclpy_implementation as _rclpy
from rclpy.serialization import serialize_message
from rclpy.subscription import Subscription
from rosgraph_msgs.msg import Clock

from support.twists import make, ns, stamp_of, time_message
from support.upstream import TF_BUFFERS
from twist_tools import spatial
from twist_tools.cli.processes import Process

SPIN = [0, 0, 0, 0, 0, 1]
TF_SOURCE = """
import sys, time, rclpy
from geometry_msgs.msg import TransformStamped
from tf2_msgs.msg import TFMessage
rclpy.init()
node = rclpy.create_node("tf_source")
publisher = node.create_publisher(TFMessage, "/tf", 100)
edge = TransformStamped(child_frame_id="base")
edge.header.frame_id, edge.transform.translation.x = "odom", float(sys.argv[1])
while True:
    edge.header.stamp = node.get_clock().now().to_msg()
    publisher.publish(TFMessage(transforms=[edge]))
    time.sleep(0.02)
"""
SUBSCRIBER = """
import rclpy
from geometry_msgs.msg import TwistStamped
rclpy.init()
node = rclpy.create_node("subscriber")
node.create_subscription(TwistStamped, "base/twist", lambda _: print("heard"), 10)
rclpy.spin(node)
"""


def settled(rig):
    """Tell whether each message received has been published or counted, for every target."""
    given = rig.counts("input")
    offered = given["received"] - given.get("NaN", 0)
    outputs = [rig.counts(f"output {target}") for target in rig.outputs]
    assert all(sum(counts.values()) == offered for counts in outputs)
    return not any(counts["waiting"] for counts in outputs)


def test_in_a_flood_every_message_is_published_or_counted(rig, probe):
    rig = rig(["base", "missing"], tf_timeout=0.1, queue_size=100)
    good, bad = (serialize_message(make([v] * 6, "base", ns(1))) for v in (1.0, float("nan")))
    for index in range(20_000):  # as fast as it goes: far more than ten times 500 Hz
        with suppress(_rclpy.RCLError):  # the middleware refuses a sender that is too far ahead
            rig.input.publish(good if index % 10 else bad)

    def stop_came():
        rig.input.publish(make([0] * 6, "", ns(2)))
        probe.spin_for(0.1)
        return any(stamp_of(message) == ns(2) for message in rig.outputs["missing"])

    probe.wait_for(stop_came)
    probe.wait_for(lambda: rig.counts("output missing")["published"] and settled(rig))
    assert rig.counts("output missing")["full queue"] > 0
    assert rig.counts("output base")["published"] >= 900
    assert len(rig.node.output.splitlines()) < 50


def test_an_output_that_the_middleware_refuses_is_reported(rig, probe):
    rig = rig(["base"], **{"qos_overrides./base/twist.publisher.history": "keep_all"})
    data = serialize_message(make(SPIN, "base", ns(1)))

    def send_until(condition, burst):
        def step():
            for _ in range(burst):
                rig.input.publish(data)
            return condition()

        probe.wait_for(step)

    with Process([sys.executable, "-c", SUBSCRIBER]) as subscriber:
        send_until(lambda: "heard" in subscriber.output, 1)
        subscriber.popen.send_signal(signal.SIGSTOP)
        try:
            send_until(lambda: "not sent (1 so far)" in rig.node.output, 20)
        finally:
            subscriber.popen.send_signal(signal.SIGCONT)
    assert rig.node.popen.poll() is None


@pytest.mark.parametrize("tf_buffer", TF_BUFFERS)
def test_a_dead_tf_source_silences_the_output_and_a_new_one_restores_it(rig, probe, tf_buffer):
    rig = rig(["odom"], tf_timeout=0.1, max_tf_age=0.5, tf_buffer=tf_buffer)
    outputs = rig.outputs["odom"]

    def command_until(condition):
        def step():
            rig.input.publish(make(SPIN, "base"))
            probe.spin_for(0.02)
            return condition()

        probe.wait_for(step)

    for x in (1.0, 2.0):
        with Process([sys.executable, "-c", TF_SOURCE, str(x)]) as source:
            command_until(lambda x=x: outputs and outputs[-1].twist.linear.y == -x)
            source.stop(signal.SIGKILL)
        probe.spin_for(1.0)
        count = len(outputs)
        dropped = rig.counts("output odom").get("no transform", 0)
        command_until(lambda n=dropped: rig.counts("output odom").get("no transform", 0) > n + 20)
        assert len(outputs) == count
    rig.wait_for_log("more than max_tf_age")
    probe.wait_for(lambda: settled(rig))


@pytest.mark.parametrize("tf_buffer", TF_BUFFERS)
@pytest.mark.parametrize("use_sim_time", [True, False])
def test_a_looping_clock_keeps_the_static_transforms(rig, probe, use_sim_time, tf_buffer):
    rig = rig(["odom"], use_sim_time=use_sim_time, tf_buffer=tf_buffer)
    clock = probe.create_publisher(Clock, "/clock", 10)
    rig.tf.fix("base", "tool", spatial.pose([0.5, 0, 0]))
    for lap in range(2):
        for t in (100, 102, 104):
            clock.publish(Clock(clock=time_message(ns(t))))
            count = len(rig.outputs["odom"])
            rig.input.publish(make(SPIN, "tool", ns(t)))  # ahead of its transform
            if t == 100:
                rig.wait_for_count("output odom", "waiting", 1)
            rig.tf.move("odom", "base", spatial.pose([lap + t, 0, 0]), ns(t))
            assert rig.output(count + 1).twist.linear.y == pytest.approx(-(lap + t + 0.5))
        rig.wait_for_count("output odom", "published", 3 * lap + 3)


def test_a_twist_from_a_looped_bag_is_answered_by_tf_that_has_already_looped(rig):
    rig = rig(["odom"])
    for t in 100, 102, 104:
        rig.tf.move("odom", "base", spatial.pose([1, 0, 0]), ns(t))
    rig.convert(make(SPIN, "base", ns(104)))
    for t in 100, 100.25, 100.5, 100.75:
        rig.tf.move("odom", "base", spatial.pose([2, 0, 0]), ns(t))
    rig.wait_for_count("tf", "time jump", 1)
    assert rig.convert(make(SPIN, "base", ns(100))).twist.linear.y == pytest.approx(-2)


def test_one_late_twist_does_not_hold_up_the_next(rig):
    rig = rig(["odom"], tf_timeout=2.0)
    for t in 100, 104:
        rig.tf.move("odom", "base", spatial.pose([1, 0, 0]), ns(t))
    rig.convert(make(SPIN, "base", ns(103)))
    for t in 102, 103.1:
        rig.input.publish(make(SPIN, "base", ns(t)))
    assert stamp_of(rig.output(3)) == ns(103.1)


@pytest.mark.parametrize("kind", [TwistStamped, Twist])
@pytest.mark.alone
def test_messages_that_are_lost_while_the_node_is_paused_are_shown(rig, probe, kind):
    name = "twist" if kind is Twist else "twist_stamped"
    rig = rig(["base"], kind, message_type=name, source_frame="base")
    probe.destroy_publisher(rig.input)
    shallow = probe.create_publisher(kind, "twist", 10)
    probe.wait_for(shallow.get_subscription_count)
    messages = [serialize_message(make(SPIN, "base", ns(1 + i / 1e3), kind)) for i in range(3005)]
    for count, data in enumerate(messages[:5], 1):
        shallow.publish(data)
        rig.output(count)
    rig.node.popen.send_signal(signal.SIGSTOP)
    try:
        for data in messages[5:]:
            shallow.publish(data)
        probe.spin_for(0.6)
    finally:
        rig.node.popen.send_signal(signal.SIGCONT)

    def accounted():
        counts = rig.counts("input")
        return counts["received"] + counts.get("lost in transit", 0) == len(messages)

    if hasattr(Subscription, "CallbackType"):  # Humble passes on no sequence numbers
        probe.wait_for(accounted, "every message to be counted")
        assert rig.counts("input")["lost in transit"] > 0
    # Without sequence numbers these remain: the pause itself, and the skip in the stamps.
    probe.wait_for(lambda: rig.counts("input").get("gap", 0) >= (1 if kind is Twist else 2))
