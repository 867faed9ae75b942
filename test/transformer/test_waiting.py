"""Messages wait for their transforms, in order; stops do not; and every loss is counted."""

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from numpy.testing import assert_allclose

from support.twists import make, ns, six_of, stamp_of
from support.upstream import TF_BUFFERS
from twist_tools import spatial

SPIN = [0, 0, 0, 0, 0, 1]
STOP = [0, -0.0, 0, 0, 0, 0]


def at_x(x):
    return spatial.pose([x, 0, 0])


@pytest.mark.parametrize("tf_buffer", TF_BUFFERS)
def test_messages_go_out_in_order_when_their_transform_comes(rig, tf_buffer):
    rig = rig(["missing", "odom", "base"], tf_buffer=tf_buffer)
    rig.tf.move("odom", "base", at_x(1), ns(1))
    stamps = [1.5, 2.5, 1.0]  # the last could go at once, but for the order
    for t in stamps:
        rig.input.publish(make(SPIN, "base", ns(t)))
    rig.output(3, "base")
    rig.wait_for_count("output odom", "waiting", 3)
    rig.tf.move("odom", "base", at_x(2), ns(2))
    rig.output(1, "odom")
    rig.tf.move("odom", "base", at_x(3), ns(3))
    rig.output(3, "odom")
    assert [stamp_of(m) for m in rig.outputs["odom"]] == [ns(t) for t in stamps]
    assert_allclose([-m.twist.linear.y for m in rig.outputs["odom"]], stamps)
    assert not rig.outputs["missing"]


def test_a_stop_needs_no_tf_and_nothing_older_follows_it(rig):
    rig = rig(["base"])
    for t in (1, 2):
        rig.input.publish(make(SPIN, "tool", ns(t)))
    stop = rig.convert(make(STOP))
    assert (stop.header.frame_id, stamp_of(stop), six_of(stop).any()) == ("base", 0, False)
    rig.tf.fix("base", "tool", at_x(1))
    assert stamp_of(rig.convert(make(SPIN, "tool", ns(3)))) == ns(3)
    rig.wait_for_count("output base", "published", 2)
    assert rig.counts("output base") == {"published": 2, "waiting": 0, "superseded": 2}


def test_a_full_queue_drops_its_oldest(rig):
    rig = rig(["base"], queue_size=3)
    for t in range(1, 6):
        rig.input.publish(make(SPIN, "tool", ns(t)))
    rig.wait_for_count("output base", "full queue", 2)
    rig.tf.fix("base", "tool", at_x(1))
    rig.output(3)
    assert [stamp_of(m) for m in rig.outputs["base"]] == [ns(3), ns(4), ns(5)]


def test_each_reason_is_counted_and_logged_with_its_cure(rig):
    rig = rig(["base"], tf_timeout=0.1, use_sim_time=True)  # and no /clock, which must not matter
    for _ in range(20):
        rig.input.publish(make(SPIN, "nowhere", ns(1)))
        rig.input.publish(make([np.nan] * 6, "base", ns(1)))
        rig.input.publish(make(SPIN, "", ns(1)))
    assert stamp_of(rig.convert(make(SPIN, "base", ns(2)))) == ns(2)
    rig.wait_for_count("output base", "published", 1)
    assert rig.counts("input") == {"received": 61, "NaN": 20, "empty frame": 20}
    assert rig.counts("output base") == {"published": 1, "waiting": 0, "no transform": 20}
    status = rig.status("output base")
    assert status.level == DiagnosticStatus.WARN
    assert "'nowhere' to 'base'" in status.message
    for text in ("publish it on /tf or /tf_static", "holds NaN", "set source_frame"):
        assert 1 <= rig.node.output.count(text) <= 3
    rig.probe.wait_for(lambda: rig.status("output base").level == DiagnosticStatus.OK)


def test_the_output_ceases_when_the_input_does_or_its_clock_is_wrong(rig):
    rig = rig(["odom"], tf_timeout=2.0)
    rig.tf.move("odom", "base", at_x(1), ns(1))
    rig.convert(make(SPIN, "base", ns(1)))
    rig.input.publish(make(SPIN, "base", ns(1.8e9)))
    rig.wait_for_count("output odom", "no transform", 1)
    assert "use_sim_time" in rig.node.output
    assert not six_of(rig.convert(make(STOP, "base", ns(1.8e9)))).any()
    rig.wait_for_count("output odom", "published", 2)
    assert len(rig.outputs["odom"]) == 2
