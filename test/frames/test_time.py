"""Where the frame tree does better than tf2."""

import tracemalloc

import numpy as np
import pytest

from twist_tools import FrameTree, TransformError, spatial


def ns(seconds):
    return round(seconds * 1e9)


class World:
    """A tree whose frames slide along x, with a clock that the test sets."""

    def __init__(self):
        self.now = 0.0
        self.reports = []
        self.tree = FrameTree(max_age=2, clock=lambda: self.now, report=self.report)
        self.tree.insert_static("base", "tool", spatial.pose([0, 1, 0]))

    def report(self, kind, text):
        self.reports.append((kind, text))

    def move(self, times, offset=0.0, parent="odom", child="base"):
        for t in times:
            self.tree.insert(parent, child, spatial.pose([offset + t, 0, 0]), ns(t))

    def x(self, t=0, target="odom"):
        T = self.tree.lookup(target, "tool", ns(t))
        assert T[1, 3] == 1
        return pytest.approx(T[0, 3])


@pytest.fixture
def world():
    return World()


@pytest.mark.parametrize("length", [0.7, 3, 60])
def test_a_jump_back_is_followed_at_once(world, length):
    world.move(np.arange(100, 100 + length, 0.01))
    world.move([100.005], offset=50)
    assert world.x() == 150.005
    with pytest.raises(TransformError, match="ends"):
        world.x(100.3)  # the run before had an answer
    world.move([100.4], offset=50)
    assert world.x(100.3) == 150.3
    assert [kind for kind, _ in world.reports] == ["time jump"]


def test_a_short_jump_back_is_told_from_late_samples_by_its_length(world):
    world.move(np.arange(1, 1.3, 0.01))
    world.move(np.arange(1.005, 1.1, 0.01), offset=50)
    assert world.x() == 51.095
    assert world.x(1.07) == 51.07


def test_after_a_jump_back_a_slow_frame_does_not_answer_from_the_run_before(world):
    world.move([1, 2, 3, 4], parent="map", child="odom")
    world.move(np.arange(1, 4, 0.01))
    world.move([1.0, 1.01])
    with pytest.raises(TransformError, match="'map' → 'odom' has not come since time jumped back"):
        world.x(1.0, "map")
    world.move([1], offset=50, parent="map", child="odom")
    assert world.x(1.0, "map") == 52


def test_a_frame_on_a_clock_of_its_own_keeps_its_history_through_anothers_jump(world):
    world.move([1000, 1001], child="camera")
    world.move([5, 6, 7, 1, 2])
    world.move([1002], child="camera")
    assert world.tree.lookup("odom", "camera", ns(1000.5))[0, 3] == pytest.approx(1000.5)


def test_one_straggler_costs_no_history(world):
    world.move([1, 2, 3])
    world.move([4], offset=7)
    world.move([1.5, 5])
    assert world.x(4) == 11


@pytest.mark.parametrize("future", [8.0, 1e9])
def test_one_stamp_in_the_future_locks_nothing_out(world, future):
    world.move([1, 2])
    world.move([future], offset=123)
    assert world.x(1.5) == 1.5
    world.move([3])
    assert (world.x(), world.x(1.5), world.x(2.5)) == (3, 1.5, 2.5)


def test_a_gap_longer_than_the_history_is_not_bridged(world):
    world.move([1, 20])
    with pytest.raises(TransformError):
        world.x(2)


def test_the_latest_is_never_stale(world):
    world.move([1, 2])
    world.now = 1.9
    assert world.x() == 2
    world.now = 2.1
    with pytest.raises(TransformError, match=r"'odom' → 'base' came 2\.1 s ago"):
        world.x()
    assert (world.x(2), world.x(0, "base")) == (2, 0)


def test_a_frozen_stamp_does_not_pin_the_latest_to_another_frames_past(world):
    for t in (1, 2, 3, 4):
        world.now = t
        world.move([1], parent="map", child="odom")
        world.move([t])
    with pytest.raises(TransformError, match="came 3 s ago"):
        world.x(0, "map")


@pytest.mark.parametrize(("ahead", "speed"), [(2.5, 1.0), (1.0, 0.4)])
def test_a_transform_that_is_dated_ahead_is_not_stale(world, ahead, speed):
    for world.now in np.arange(1, 9, 0.05):
        t = speed * world.now
        world.move([t + ahead], parent="map", child="odom")
        world.move([t])
    assert world.x(0, "map") == 2 * t
    world.now += 2.1
    world.move([t + ahead + 1], parent="map", child="odom")
    with pytest.raises(TransformError, match=r"'odom' → 'base' came 2\.1 s ago"):
        world.x(0, "map")


@pytest.mark.parametrize("count", [2, 20])
def test_late_samples_affect_only_their_own_edge(world, count):
    world.move(np.arange(1, 4.001, 0.01))
    world.move(np.arange(1, 4.001, 0.01), child="camera")
    world.move(3 + 0.01 * np.arange(count), child="camera")
    assert (world.x(), world.x(3.5)) == (4, 3.5)


@pytest.mark.parametrize("by_clock", [False, True])
def test_a_frame_that_has_already_jumped_back_is_not_put_in_doubt(world, by_clock):
    world.move(np.arange(1, 4, 0.01))
    revision = world.tree.revision
    if by_clock:
        world.tree.forget_motion()
    world.move(np.arange(1, 1.75, 0.01), offset=50)
    world.tree.expect_jump_to(ns(1), revision)
    assert world.x(1) == 51
    world.move([1, 2, 3], offset=50)
    world.tree.expect_jump_to(ns(1), world.tree.revision)
    with pytest.raises(TransformError, match="has not come since time jumped back"):
        world.x(1)


def test_a_slow_frames_jump_does_not_hide_one_that_is_ahead_in_the_new_run(world):
    world.move([1, 2, 3, 4], parent="map", child="odom")
    world.move(np.arange(1, 4, 0.01))
    world.move(np.arange(1, 1.9, 0.01), offset=50)
    world.move([1], parent="map", child="odom")
    assert world.x(1, "map") == 52


@pytest.mark.parametrize("static_first", [True, False])
def test_a_static_and_a_moving_parent_are_named(world, static_first):
    if not static_first:
        world.move([1], parent="base", child="tool")
        world.move([1], parent="start", child="tool")
        world.tree.insert_static("base", "tool", spatial.pose())
    world.move([2, 3], parent="start", child="tool")
    text = "'tool' has two parents, 'base' on /tf_static and 'start' on /tf"
    assert [(kind, said[: len(text)]) for kind, said in world.reports] == [
        ("two parents", text)
    ] * 2
    with pytest.raises(TransformError, match=text):
        world.x(2, "base")
    assert world.tree.parent("tool")[:2] == ("base", True)


def test_a_parent_that_keeps_changing_is_reported_and_a_hand_over_is_not(world):
    for t, parent in enumerate(["table", "hand"] * 3, 1):
        world.now = 10 * t
        world.move([t], parent=parent, child="cup")
    assert not world.reports
    for t, parent in enumerate(["table", "hand"], 7):
        world.move([t], parent=parent, child="cup")
    ((kind, text),) = world.reports
    assert kind == "changing parent"
    assert "'cup' keeps changing between 'table' and 'hand'" in text


def test_switching_between_static_and_moving_drops_the_history(world):
    world.move([1, 2])
    world.tree.insert_static("odom", "base", spatial.pose([9, 0, 0]))
    assert world.x(1.5) == 9
    world.move([3])
    with pytest.raises(TransformError):
        world.x(1.5)


@pytest.mark.parametrize("step", [10**7, 1])
def test_memory_is_flat_once_the_history_is_full(step):
    tree, count = FrameTree(), 150_000
    rows, sizes = np.tile([0.0, 0, 0, 0, 0, 0, 1], (count, 1)), []
    tracemalloc.start()
    for lap in range(3):
        stamps = range(1 + lap * count * step, (lap + 1) * count * step + 1, step)
        tree.extend(["a"] * count, ["b"] * count, stamps, rows)
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert 50_000 < sizes[2] < sizes[0] + 2000
