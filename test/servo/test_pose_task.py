"""Following a target: without lag or overshoot, and to the nearest pose that the arm can have."""

import numpy as np
import pytest
from scipy.optimize import minimize

from support import streams
from support.driving import limits_passed, passed_by_positions, simulate
from support.robots import ARMS
from support.streams import FAST, READY, IdealArm
from twist_tools import InvalidInputError, spatial

SO101, UR5 = ARMS["so101"], ARMS["ur5"]


def errors(name, arm, target):
    return ARMS[name].oracle().errors(arm.q, target)


@pytest.mark.parametrize("name", ["ur5", "xarm7"])
@pytest.mark.parametrize(("rate", "lag"), [(10, 0.06), (30, 0.025), (100, 0.015), (500, 0.015)])
def test_a_sine_is_trailed_by_little(name, rate, lag):
    arm, _ = streams.played(name, streams.sine, rate, 3.0)
    assert streams.sine_figures(name, arm.path)[0] < lag * 0.1 * np.pi / np.sqrt(2)
    assert not passed_by_positions(arm.chain, arm.driver.settings, np.array(arm.path))


@pytest.mark.parametrize("limits", [{}, FAST], ids=["default", "fast"])
@pytest.mark.parametrize("name", ["ur5", "so101"])
def test_a_step_a_dead_stop_and_noise_are_not_fed_forward(name, limits):
    for rate in (10, 30, 500):
        assert streams.step_overshoot(name, 0.05, rate, limits) < 1e-3
        assert streams.shake(name, rate, limits) < 1
    assert max(streams.stop_overshoot(name, rate, limits) for rate in (100, 500)) < 0.01


@pytest.mark.parametrize("rate", [10, 15, 20, 30])
@pytest.mark.parametrize("name", ["ur5", "z1"])
def test_a_dead_stop_is_passed_by_under_a_centimetre_at_any_phase_of_slow_samples(name, rate):
    assert max(streams.stop_overshoot(name, rate, seed=seed) for seed in range(8)) < 0.01


def test_a_target_that_is_keyed_on_and_off_is_passed_by_as_little_each_time():
    def keyed(time):
        press, held = divmod(time, 1.03)
        way = 0.2 * min(held, 0.5)
        return streams.along_y(0.1 - way if press % 2 else way)

    way = streams.shifts("ur5", streams.played("ur5", keyed, 10, 12.0)[0].path)[:, 1]
    assert 0.1 < way.max() < 0.11 and -0.01 < way.min() < 0


@pytest.mark.parametrize("noise", [0.0, 5e-4])
def test_a_target_that_eases_is_not_trailed_as_one_that_jerks(noise):
    arm, _ = streams.played("ur5", streams.sine, 10, 6.0, noise=noise)
    assert streams.sine_figures("ur5", arm.path)[0] < 0.011


def test_stamps_take_the_jitter_out_and_their_clock_may_be_off(ready):
    def error(offset):
        arm, random = ready("ur5", **FAST), np.random.default_rng(0)
        start = arm.chain.pose(arm.q)
        for _ in range(75):
            made = arm.now - random.choice([0.0, 0.015])
            stamp = None if offset is None else made + offset
            arm.driver.follow(spatial.pose(streams.sine(made)) @ start, arm.now, stamp=stamp)
            arm.run(0.04)
        return streams.sine_figures("ur5", arm.path)

    unstamped, stamped, ahead = error(None), error(0.0), error(0.5)
    np.testing.assert_allclose(ahead, stamped, rtol=1e-3)
    assert stamped[0] < unstamped[0] and stamped[1] < 0.8 * unstamped[1]


@pytest.mark.parametrize(
    ("period", "stride", "count"), [(0.13, 0.01, 3), (0.1, 0.02, 5), (0.03, 0.005, 15)]
)
def test_a_stream_that_falls_silent_in_mid_motion_ends_at_its_last_target(
    ready, period, stride, count
):
    arm = ready("ur5")
    start = arm.chain.pose(arm.q)
    for k in range(1, count + 1):
        arm.driver.follow(spatial.pose([0, stride * k, 0]) @ start, arm.now)
        arm.run(period)
    arm.run(1.5)
    assert arm.driver.state == "idle"
    assert streams.shifts("ur5", arm.path)[-1, 1] == pytest.approx(stride * count, abs=1e-3)


def test_silence_stops_an_arm_that_is_still_on_its_way(ready):
    arm = ready("ur5")
    start = arm.chain.pose(arm.q)
    arm.follow(lambda now: spatial.pose([-0.1 * now, 0.4, 0]) @ start, 0.3)
    arm.run(0.27)
    assert arm.driver.state == "stopping"


def test_targets_that_come_seldom_are_steps(ready):
    arm = ready("ur5", stream_timeout=2.0)
    start = arm.chain.pose(arm.q)
    for k in range(1, 5):
        arm.driver.follow(spatial.pose([0, 0.02 * k, 0]) @ start, arm.now)
        arm.run(0.5)
    arm.run(1.0)
    assert streams.shifts("ur5", arm.path)[:, 1].max() == pytest.approx(0.08, abs=1e-4)


@pytest.mark.parametrize("limits", [{}, FAST], ids=["default", "fast"])
@pytest.mark.parametrize("lag", [0.0, 0.01, 0.03])
@pytest.mark.parametrize("every", [1, 3, 10])
def test_a_target_at_the_measured_pose_brings_the_arm_to_rest(limits, lag, every):
    chain = UR5.chain()
    simulation = simulate(chain, READY["ur5"], drive=limits, lag=lag, delay=0.0)

    def follow():
        if len(simulation.samples) % every == 0:
            ahead = spatial.pose([0, 0.01 * (simulation.now < 1.0), 0])
            simulation.driver.follow(ahead @ chain.pose(simulation.arm.q), simulation.now)

    simulation.run(3.0, follow)
    way = streams.shifts("ur5", [sample.q for sample in simulation.samples])[:, 1]
    assert way[100] > 0.05 and np.ptp(way[-50:]) < 1e-4
    assert not limits_passed(simulation)


@pytest.mark.parametrize("name", ["ur5", "panda", "so101"])
def test_beyond_reach_it_slides_to_the_nearest_point_and_comes_back(ready, name):
    arm, oracle = ready(name), ARMS[name].oracle()
    start = arm.chain.pose(arm.q)
    for y in (0.0, 0.3):
        target = spatial.pose([0.8, y, 0]) @ start
        arm.follow(target, 5.0)
        bounds = list(zip(oracle.lower, oracle.upper, strict=True))
        nearest = minimize(lambda q, T=target: oracle.errors(q, T)[0], arm.q, bounds=bounds)
        # A full arm gives up no more orientation than gains it 7 % of its size a radian.
        assert errors(name, arm, target)[0] < nearest.fun + (0.002 if name == "so101" else 0.04)
        assert arm.driver.held_back_by == "a singularity"
    arm.follow(start, 6.0)
    assert max(errors(name, arm, start)) < 1e-4 and arm.driver.held_back_by == ""


def test_five_joints_give_up_the_orientation_at_a_limit():
    chain = SO101.chain()
    arm = IdealArm(chain, [0, 0, 0.2, 1.4, 0])
    for shift in ([0, 0, 0.1], [0, 0.1, 0]):
        target = spatial.pose(shift) @ chain.pose(arm.q)
        arm.follow(target, 2.0)
        assert errors("so101", arm, target)[0] < 1e-4


def test_five_joints_swing_round_beside_a_limit():
    chain = SO101.chain()
    arm, target = IdealArm(chain, [-0.6, -0.2, 0.1, 1.64, 0]), chain.pose([0.6, -0.2, 0.1, 1.64, 0])
    arm.follow(target, 3.0)
    assert max(errors("so101", arm, target)) < 1e-4


@pytest.mark.parametrize("turn", [*np.eye(3), *-np.eye(3), [1.7, 0, 0], [0.8, -0.9, 1.0]])
def test_five_joints_follow_a_targets_position_whatever_its_orientation(ready, turn):
    arm = ready("so101")
    turned = arm.chain.pose(arm.q) @ spatial.exp6([0, 0, 0, *np.multiply(turn, np.pi / 2)])
    arm.follow(target := spatial.pose([-0.05, 0.08, 0.03]) @ turned, 2.0)
    assert errors("so101", arm, target)[0] < 1e-3


def test_a_full_arm_keeps_the_position_where_it_cannot_have_the_orientation(ready):
    arm = ready("z1")
    target = arm.chain.pose(arm.q) @ spatial.pose(rpy=[0, 0, 2.6])
    arm.follow(target, 6.0)
    distance, angle = errors("z1", arm, target)
    assert distance < 1e-3 and 0.1 < angle < 1.5 and "limit" in arm.driver.held_back_by


@pytest.mark.parametrize("axis", "xyz")
def test_a_free_axis_is_aimed_and_not_spun(ready, axis):
    arm, i = ready("ur5"), "xyz".index(axis)
    start = arm.chain.pose(arm.q)
    tilted = start @ spatial.exp6([0.05, 0, 0, *0.2 * np.roll(np.eye(3)[i], 1)])
    arm.follow(tilted @ spatial.exp6([0, 0, 0, *2.0 * np.eye(3)[i]]), 2.0, free_axis=axis)
    end = UR5.oracle().pose(arm.q)
    np.testing.assert_allclose(end[:3, [i, 3]], tilted[:3, [i, 3]], atol=1e-4)
    assert UR5.oracle().errors(arm.q, tilted)[1] < 0.3


def test_position_only_leaves_the_orientation_alone(ready):
    arm = ready("ur5")
    shifted = spatial.pose([0, 0, 0.05]) @ arm.chain.pose(arm.q)
    arm.follow(shifted @ spatial.pose(rpy=[2, 0, 0]), 2.0, position_only=True)
    distance, angle = errors("ur5", arm, shifted)
    assert distance < 1e-4 and angle < 0.3


@pytest.mark.parametrize("name", READY)
def test_nothing_holds_back_an_arm_that_is_at_its_target(ready, name):
    arm, random = ready(name), np.random.default_rng(1)
    for _ in range(6):
        target = arm.chain.pose(READY[name] + random.uniform(-0.3, 0.3, arm.chain.dof))
        arm.follow(target, 3.0)
        assert max(errors(name, arm, target)) < 1e-3 and arm.driver.held_back_by == ""


def test_bad_targets_are_named_and_move_nothing(ready):
    driver = ready("ur5").driver
    for target, options, words in [
        (np.eye(3), {}, r"T_base_target has shape \(3, 3\); expected \(4, 4\)$"),
        (np.array([np.eye(4)] * 2), {}, "T_base_target"),
        (np.eye(4), {"free_axis": "w"}, "free_axis"),
        (np.eye(4), {"position_only": "no"}, "position_only"),
    ]:
        with pytest.raises(InvalidInputError, match=words):
            driver.follow(target, 0.0, **options)
    assert driver.state == "idle"


@pytest.mark.parametrize("rate", [100.0, 300.0, 500.0, 1000.0])
@pytest.mark.parametrize("still", [0.0, 0.5])
def test_a_stream_moves_off_from_rest_when_a_period_is_shorter_than_a_knot(ready, rate, still):
    arm = ready("ur5", rate=rate)
    start = arm.chain.pose(arm.q)
    arm.follow(start, still)
    arm.follow(target := spatial.pose([0, 0.05, 0]) @ start, 1.5)
    assert abs(arm.chain.pose(arm.q) - target).max() < 1e-4
