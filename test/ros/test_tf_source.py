"""One contract for both values of `tf_buffer`, over DDS."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from rclpy.parameter import Parameter
from rosgraph_msgs.msg import Clock

from support.twists import Broadcaster, ns, time_message, transform
from support.upstream import TF_BUFFERS
from twist_tools import TransformError, spatial
from twist_tools.ros.common.tf_source import TfSettings, open_tf_source


class Bench:
    def __init__(self, probe, **settings):
        self.probe, self.heard = probe, []
        self.source = open_tf_source(probe, TfSettings(**settings))
        self.source.listeners.append(lambda: self.heard.append(None))
        self.tf = Broadcaster(probe)
        self.deliver(self.tf.fix, "base", "tool", spatial.pose([0, 1, 0]))

    def deliver(self, send, *arguments):
        self.heard.clear()
        send(*arguments)
        self.probe.wait_for(lambda: self.heard, "the listener")

    def move(self, times, offset=0.0, parent="odom"):
        poses = {t: spatial.pose([offset + t, 0, 0]) for t in times}
        self.deliver(self.tf.send, *(transform(parent, "base", T, ns(t)) for t, T in poses.items()))

    def x(self, t=0):
        T = self.source.lookup("odom", "tool", ns(t))
        assert T[1, 3] == pytest.approx(1)
        return pytest.approx(T[0, 3])


@pytest.fixture(params=TF_BUFFERS)
def make_bench(request, probe):
    return lambda max_tf_age=60: Bench(probe, tf_buffer=request.param, max_tf_age=max_tf_age)


def test_lookups(make_bench):
    bench = make_bench()
    bench.move([1, 2])
    assert (bench.x(1.25), bench.x()) == (1.25, 2)
    assert (bench.source.latest("odom", "tool"), bench.source.latest("base", "tool")) == (ns(2), 0)
    assert_allclose(bench.source.lookup("/tool", "base", ns(99)), spatial.pose([0, -1, 0]))
    for stamp in (0, 5):
        assert_allclose(bench.source.lookup("unheard of", "unheard of", stamp), np.eye(4))
    for frame, stamp in ("tool", ns(2.1)), ("tool", ns(0.9)), ("tool", -5), ("tol", 0), ("tol", 5):
        with pytest.raises(TransformError, match=f"from '{frame}' to 'odom'"):
            bench.source.lookup("odom", frame, stamp)


def test_the_latest_goes_stale_and_a_stamped_or_static_lookup_does_not(make_bench, probe):
    bench = make_bench(max_tf_age=0.05)
    bench.move([1, 2])
    probe.spin_for(0.1)
    with pytest.raises(TransformError, match="max_tf_age"):
        bench.x()
    assert bench.x(2) == 2
    assert bench.source.lookup("base", "tool")[1, 3] == 1


@pytest.mark.parametrize("before", [[100, 103], [100, 130], [100, 2e9]])
def test_stamps_that_go_back_are_followed(make_bench, before):
    bench = make_bench()
    bench.move(before)
    bench.move([100.5], offset=50)
    assert bench.x() == 150.5
    bench.move([101.5], offset=50)
    assert bench.x(101) == 151
    assert bench.source.faults.counts == {"time jump": 1}


def test_a_clock_that_goes_back_drops_the_moving_transforms(make_bench, probe):
    probe.set_parameters([Parameter("use_sim_time", value=True)])
    bench, clock = make_bench(), probe.create_publisher(Clock, "/clock", 10)

    def set_clock(t):
        clock.publish(Clock(clock=time_message(ns(t))))
        return probe.get_clock().now().nanoseconds == ns(t)

    probe.wait_for(lambda: set_clock(3))
    bench.move([1, 3])
    probe.wait_for(lambda: set_clock(1))
    with pytest.raises(TransformError):
        bench.x(2)
    bench.move([1], offset=50)
    assert bench.x() == 51


def test_bad_transforms_and_changing_parents_are_reported(make_bench):
    bench = make_bench()
    edges = [transform("odom", child, np.eye(4), ns(1)) for child in ("a", "b", "odom", "", "base")]
    edges[0].transform.translation.x = float("nan")
    edges[1].transform.rotation.x = 1.0
    edges[4].transform.rotation.z = edges[4].transform.rotation.w = 0.71
    bench.deliver(bench.tf.send, *edges)
    assert bench.source.faults.counts == {"bad transform": 4}
    assert_allclose(bench.source.lookup("odom", "tool")[:3, 3], [-1, 0, 0], atol=1e-12)
    for t, parent in enumerate(["map", "odom", "map"], 2):
        bench.move([t], parent=parent)
    assert bench.source.faults.counts["changing parent"] == 1
