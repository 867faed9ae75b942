"""No stream collides, and only motion toward a body is slowed."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from support import streams
from support.collisions import CoalScene, scene_with
from support.driving import COMMAND_TYPES, commands, limits_passed, simulate
from support.random_streams import LIMITS, RandomStream, chatters, cluttered
from support.robots import ARMS
from support.streams import FAST, READY, IdealArm
from twist_tools import Scene, spatial
from twist_tools.control import Driver

UR5 = ARMS["ur5"].chain()
START = UR5.pose(READY["ur5"])
DOWN = np.array([0, 0, -1.0, 0, 0, 0])


def below_tool(gap, size=(0.4, 1.0, 0.02), start=START):
    """Return a table whose top is a gap below the tool's point."""
    return "box", size, spatial.pose(start[:3, 3] - [0, 0, gap + size[2] / 2])


def height(arm):
    return streams.shifts("ur5", [arm.path[0], arm.q])[-1, 2]


@pytest.mark.parametrize("command_type", COMMAND_TYPES)
def test_a_sheet_of_a_millimetre_stops_the_fastest_jog(command_type):
    scene = scene_with(UR5, objects := [below_tool(0.2, (0.4, 1.0, 0.001))])
    simulation = simulate(UR5, READY["ur5"], command_type, FAST, scene)
    simulation.run(2.0, lambda: simulation.driver.jog(5 * DOWN, simulation.now))
    assert "near 'object 0'" in simulation.driver.held_back_by
    coal = CoalScene(ARMS["ur5"].urdf, scene, objects)
    assert not any(map(coal.collides, [*commands(simulation), *(s.q for s in simulation.samples)]))
    assert coal.is_within(simulation.arm.q, 0.015) and not limits_passed(simulation)


def test_backing_away_and_going_along_are_at_full_speed(ready):
    for twist in (-DOWN, np.eye(6)[1]):
        arm = ready("ur5", scene_with(UR5, [below_tool(0.05)]))
        arm.jog(DOWN, 2.0)
        assert "near 'object 0'" in arm.driver.held_back_by
        arm.run(1.0)
        free, sent = IdealArm(UR5, arm.q), len(arm.path)
        arm.jog(twist, 0.5)
        free.jog(twist, 0.5)
        np.testing.assert_allclose(arm.path[sent:], free.path[1:], atol=1e-3)
        assert arm.driver.held_back_by == ""
        assert streams.shifts("ur5", free.path)[-1] @ twist[:3] > 0.05


def test_links_that_are_always_close_slow_nothing():
    chain = ARMS["panda"].chain()
    scene = Scene(chain)
    assert scene.snapshot().model.close_pairs
    arms = [IdealArm(chain, READY["panda"], checked, **FAST) for checked in (scene, False)]
    for arm in arms:
        arm.run(0.8, lambda now, a=arm: a.driver.jog_joints([1, 0, 0, 0, 0, 0, -3], now))
    np.testing.assert_allclose(arms[0].path, arms[1].path, atol=1e-9)
    assert abs(arms[0].q - READY["panda"]).max() > 0.5


@pytest.mark.parametrize("name", ["ur5", "panda"])
def test_a_target_under_a_table_slides_the_tool_over_it_without_rocking(ready, name):
    chain = ARMS[name].chain()
    start = chain.pose(READY[name])
    arm = ready(name, scene_with(chain, [below_tool(0.05, start=start)]))
    for y in (0.0, 0.2):
        arm.follow(target := spatial.pose([0, y, -0.12]) @ start, 2.5)
        assert abs(chain.pose(arm.q) - target)[:2].max() < 1e-3
        assert 0.004 < arm.driver.scene.closest(arm.q).distance < 0.006
    assert not chatters(np.array(arm.path), arm.period)
    assert abs(np.diff(arm.path[-20:], axis=0)).max() < 1e-5


@pytest.mark.parametrize("limits", LIMITS.values(), ids=LIMITS)
def test_a_step_along_a_table_ends_without_overshoot(ready, limits):
    arm = ready("ur5", scene_with(UR5, [below_tool(0.04)]), **limits)
    arm.follow(lambda now: spatial.pose([0, 0.15 * (now > 1.5), -0.08]) @ START, 3.5)
    assert streams.shifts("ur5", arm.path)[:, 1].max() == pytest.approx(0.15, abs=3e-4)


def test_a_step_round_a_ball_ends_with_little_overshoot(ready):
    start = ARMS["xarm7"].chain().pose(READY["xarm7"])
    ball = "sphere", [0.06], spatial.pose(start[:3, 3] - [0, 0, 0.13])
    arm = ready("xarm7", scene_with(ARMS["xarm7"].chain(), [ball]), **FAST)
    arm.follow(spatial.pose([-0.046, 0.088, -0.14]) @ start, 3.0)
    aside = np.linalg.norm(streams.shifts("xarm7", arm.path)[:, :2], axis=1)
    assert aside[-1] > 0.09 and aside.max() - aside[-1] < 0.005


def test_the_floor_is_kept_clear_by_default(ready):
    arm = ready("ur5", None)
    arm.jog(DOWN, 3.0)
    assert 0.004 < UR5.pose(arm.q)[2, 3] < 0.007 and "'floor'" in arm.driver.held_back_by


@pytest.mark.parametrize("command_type", COMMAND_TYPES)
def test_short_jogs_against_the_floor_do_not_creep_under_noise(command_type):
    simulation = simulate(UR5, READY["ur5"], command_type, {}, Scene(UR5), noise=1e-3)
    for seconds in [4.0] + [0.2] * 60:
        simulation.run(seconds, lambda: simulation.driver.jog(DOWN, simulation.now))
        simulation.run(0.8)
    assert 0.0045 < UR5.pose(np.array([s.q for s in simulation.samples]))[:, 2, 3].min() < 0.006


@pytest.mark.parametrize("gap", [0.001, 0.003, 0.0046, 0.02])
def test_glancing_jogs_go_along_a_body_that_is_close_and_do_not_wear_the_distance_down(ready, gap):
    scene = scene_with(UR5, [below_tool(gap)])
    arm = ready("ur5", scene)
    arm.jog(DOWN, 1.0)
    arm.run(0.8)
    first, sent = scene.closest(arm.q).distance, len(arm.path)
    for k in range(40):
        scene.add_sphere(f"ball {k}", 0.01, spatial.pose([2, 0, 1 + k]))
        arm.jog([0, 0.1 * (-1) ** k, -1e-3 if k else -1e-5, 0, 0, 0], 0.2)
        arm.run(0.8)
    assert np.ptp(streams.shifts("ur5", arm.path[sent : sent + 100])[:, 1]) > 0.035
    assert 0.85 * first < scene.closest(np.array(arm.path[sent:])).distance.min() < first


def rub(arm, count, before_each=lambda k: None):
    """Send short streams to either side and under the table. Return how far the tool sinks."""
    for k in range(count):
        before_each(k)
        arm.follow(spatial.pose([0, 0.02 * (k % 2), -0.04]) @ START, 0.4)
        arm.run(2.0, until_idle=True)
        arm.run(0.2)
    assert np.ptp(streams.shifts("ur5", arm.path[-300:])[:, 1]) > 0.015, "it no longer goes along"
    return -height(arm)


@pytest.mark.parametrize(("gap", "padding", "most"), [(0.003, 0.0, 4e-4), (0.005, 0.01, 3e-5)])
def test_many_short_streams_along_a_close_body_do_not_sink(ready, gap, padding, most):
    assert rub(ready("ur5", scene_with(UR5, [below_tool(gap)], padding=padding)), 100) < most


def test_a_body_that_is_seen_anew_before_each_stream_gives_no_more_room(ready):
    scene, random = scene_with(UR5, [below_tool(0.003)]), np.random.default_rng(0)

    def see(k):
        scene.remove(f"object {k}")
        scene.add_box(f"object {k + 1}", *below_tool(0.003 + random.uniform(-5e-4, 5e-4))[1:])

    assert rub(ready("ur5", scene), 60, see) < 8e-4


def test_padding_adds_to_the_distance(ready):
    arm = ready("ur5", scene_with(UR5, [below_tool(0.1)], padding=0.03))
    arm.jog(DOWN, 2.0)
    assert -height(arm) == pytest.approx(0.1 - 0.035, abs=2e-3)


@pytest.mark.parametrize("depth", [0.0, 0.003])
def test_a_part_that_is_picked_off_a_table_lifts_and_does_not_sink(ready, depth):
    scene = scene_with(UR5, [below_tool(0.06 - depth)])
    scene.add_box("part", [0.05, 0.05, 0.05], spatial.pose(START[:3, 3] - [0, 0, 0.035]))
    scene.attach("part", "tool0", READY["ur5"])
    arm = ready("ur5", scene)
    for _ in range(5):
        arm.jog(DOWN, 0.3)
        assert arm.driver.held_back_by == "'part' near 'object 0'"
        arm.run(0.8)
    assert height(arm) > -1e-4
    arm.jog(-DOWN, 0.5)
    assert height(arm) > 0.09
    arm.jog(DOWN, 2.0)
    assert 0.004 < scene.closest(arm.q).distance < 0.006


@pytest.mark.parametrize("threaded", [False, True])
def test_an_object_that_appears_is_halted_at_and_one_that_goes_lets_go(ready, threaded):
    scene = Scene(UR5)
    arm = ready("ur5", scene)
    if threaded:
        arm.driver = Driver(UR5, arm.driver.settings, ThreadPoolExecutor(1), scene=scene)
        arm.run(0.2)

    def step():
        """Simulated time outruns the clock, so each step waits for the scene's thread."""
        arm.jog(0.1 * DOWN, 0.01)
        if layout := arm.driver._guard._next:
            layout.result()

    arm.jog(0.1 * DOWN, 0.2)
    scene.add_box("table", *below_tool(0.1)[1:])
    for k in range(150):  # and the scene changes at every step
        scene.add_sphere(f"ball {k % 3}", 0.01, spatial.pose([2, 0, 1 + k]))
        step()
    assert -height(arm) == pytest.approx(0.095, abs=1e-3)
    scene.remove("table")
    for _ in range(100):
        step()
    assert -height(arm) > 0.15


def test_an_object_that_closes_in_does_not_push_the_arm(ready):
    scene = scene_with(UR5, [table := below_tool(0.02)])
    arm, target = ready("ur5", scene), spatial.pose([0, 0, -0.05]) @ START
    arm.follow(target, 1.5)
    held = arm.q
    for rise in np.linspace(0, 0.01, 50):
        scene.move("object 0", spatial.pose([0, 0, rise]) @ table[2])
        arm.follow(target, 0.02)
    assert abs(UR5.pose(arm.q) - UR5.pose(held)).max() < 1e-3
    arm.follow(spatial.pose([0, 0, 0.05]) @ START, 1.5)
    assert not scene.collides(arm.q) and height(arm) > 0.049


@pytest.mark.parametrize("noise", [0.0, 5e-4])
def test_a_scene_that_keeps_changing_does_not_wear_the_distance_down(ready, noise):
    scene = scene_with(UR5, [table := below_tool(0.02)])
    arm, random = ready("ur5", scene), np.random.default_rng(0)

    def target(now):
        turn = 0.3 * np.sin([2 * now, 3 * now, 0])
        return spatial.pose([0, 0.1 * np.sin(2 * now), -0.06]) @ START @ spatial.pose(rpy=turn)

    for _ in range(500):
        scene.move("object 0", spatial.pose([0, 0, random.uniform(-noise, noise)]) @ table[2])
        arm.follow(target, 0.02)
    scene.move("object 0", table[2])
    assert 0.002 < scene.closest(np.array(arm.path[-300:])).distance.min() < 0.006


def test_a_slow_arm_does_not_search_the_way_that_it_would_go_at_full_speed():
    scene = cluttered("so101")[0]
    start, end = RandomStream("so101", 200061).out[[0, -1]]
    arm = IdealArm(scene.chain, start, scene, **LIMITS["fast, with weak brakes"])
    arm.follow(scene.chain.pose(end), 0.01)
    steps = arm.driver.execution.servo.optimiser.record = []
    arm.follow(scene.chain.pose(end), 0.15)
    assert abs(arm.q - start).max() > 0.01
    assert max(step.limits.count("collision") for step in steps) < 5


@pytest.mark.parametrize("limits", [{}, FAST], ids=["default", "fast"])
@pytest.mark.parametrize(
    "way", [lambda t: 0.05 * np.sin(4.4 * t), lambda t: 0.05 * (t > 0)], ids=["a sine", "a step"]
)
def test_a_target_under_a_table_is_followed_along_it_with_little_more_lag(limits, way):
    start = UR5.pose(READY["ur5"])

    def error(scene):
        arm = IdealArm(UR5, READY["ur5"], scene, **limits)
        arm.follow(lambda t: spatial.pose([0, way(max(t - 1.5, 0)), -0.05]) @ start, 4.0)
        wanted = [way(max(t - 1.5, 0)) for t in arm.times]
        assert ("near" in arm.driver.held_back_by) == bool(scene)
        return np.abs(streams.shifts("ur5", arm.path)[:, 1] - wanted).mean()

    assert error(scene_with(UR5, [below_tool(0.04, (0.3, 1.0, 0.02))])) < 1.3 * error(False)
