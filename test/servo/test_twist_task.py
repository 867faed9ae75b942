"""A jog keeps its direction."""

import numpy as np
import pytest

from support import streams
from support.driving import passed_by_positions
from support.random_streams import LIMITS, RandomStream, chatters, singular
from support.robots import ARMS
from support.streams import FAST, IdealArm
from twist_tools import InvalidInputError


@pytest.mark.parametrize("axes", [(False, True), (True, False)])
def test_the_two_parts_may_have_different_axes(ready, axes):
    arm, oracle = ready("ur5"), ARMS["ur5"].oracle()
    twist = np.array([0.03, -0.02, 0.04, 0.2, 0.1, -0.3])
    arm.jog(twist, 1.0, in_tool_axes=axes)
    v = (arm.path[-1] - arm.path[-3]) / (2 * arm.period)
    frames = ["LOCAL" if in_tool else "LOCAL_WORLD_ALIGNED" for in_tool in axes]
    linear, angular = (oracle.jacobian(arm.path[-2], frame) @ v for frame in frames)
    np.testing.assert_allclose([*linear[:3], *angular[3:]], twist, atol=1e-3)


@pytest.mark.parametrize("limits", [{}, FAST], ids=["default", "fast"])
@pytest.mark.parametrize("name", ["ur5", "demo", "panda", "xarm7", "so101", "tiago"])
def test_from_a_singular_start_it_keeps_its_line_or_stays(name, limits):
    chain, travels = ARMS[name].chain(), []
    for twist in np.vstack([np.eye(6), -np.eye(6)]):
        arm = IdealArm(chain, np.clip(np.zeros(chain.dof), chain.lower, chain.upper), **limits)
        arm.jog(twist, 3.0)
        shifts, path = streams.shifts(name, arm.path), np.array(arm.path)
        assert abs(shifts * (twist[:3] == 0)).max() < 1e-3
        assert not chatters(path, arm.period)
        assert not passed_by_positions(chain, arm.driver.settings, path)
        assert arm.driver.held_back_by or abs(path[-1] - path[-2]).max() > 1e-4, twist
        travels.append(shifts[-1] @ twist[:3])
    assert max(travels) > 0.1


def test_a_change_of_direction_turns_the_tool_no_more_than_either_does(ready):
    arm = ready("ur5", **FAST)
    for way in ([0.4, 0, 0], [0, 0.5, 0], [-0.5, -0.5, 0], [0, 0, 0]):
        arm.jog([*way, 0, 0, 0], 0.4)
    poses = arm.chain.pose(np.array(arm.path))
    assert abs(poses - poses[0])[:, :3, :3].max() < 1e-3 and np.ptp(poses[:, 2, 3]) < 3e-4
    assert np.ptp(poses[:, :2, 3], axis=0).min() > 0.05


def test_bad_twists_are_named_and_move_nothing(ready):
    driver = ready("ur5").driver
    for twist, options, words in [
        (np.ones((2, 6)), {}, "twist"),
        (np.ones(6), {"pivot": []}, "pivot"),
        (np.ones(6), {"in_tool_axes": (True, True, True)}, "in_tool_axes"),
    ]:
        with pytest.raises(InvalidInputError, match=words):
            driver.jog(twist, 0.0, **options)
    assert driver.state == "idle"


@pytest.mark.parametrize("seed", [10516, 10564])
def test_a_fast_jog_sees_a_body_on_its_line_that_a_straight_stop_would_miss(seed):
    stream = RandomStream("ur5", seed)
    assert "near 'floor'" in stream.held_back_by and stream.off_line() < 1e-3


@pytest.mark.parametrize(("name", "seed"), [("z1", 10516), ("panda", 10102)])
def test_it_does_not_crawl_beside_a_singularity(name, seed):
    stream = RandomStream(name, seed)
    assert stream.backs_out and stream.travel() > 0.01


@pytest.mark.parametrize("name", ["ur5", "panda", "so101"])
def test_a_singularity_is_named_once_it_slows_a_jog_and_not_before(ready, name):
    arm, causes = ready(name), []
    for _ in range(80):
        arm.jog([0.05, 0, 0, 0, 0, 0], 0.2)
        speed = streams.shifts(name, arm.path[-2:])[-1, 0] / arm.period
        causes.append(arm.driver.held_back_by)
        assert bool(causes[-1]) == (speed < 0.045) or 0.04 < speed < 0.049, speed
    assert causes[0] == "" and "a singularity" in causes


@pytest.mark.parametrize(
    ("name", "seed"),
    [("xarm7", 517), ("xarm7", 1773), ("xarm7", 2891), ("xarm7", 3723), ("panda", 2429)],
)
def test_a_redundant_arm_slows_for_a_curve_toward_a_limit_or_past_a_singularity(name, seed):
    chain, random = ARMS[name].chain(), np.random.default_rng(seed)
    q = chain.random_configurations(60, seed)[0]
    if seed % 3 == 0 and len(near := singular(chain, chain.random_configurations(60, seed)[:12])):
        q = np.clip(near[0] + random.uniform(-0.15, 0.15, chain.dof), chain.lower, chain.upper)
    way = random.normal(size=3)
    way /= np.linalg.norm(way)
    arm = IdealArm(chain, q, **list(LIMITS.values())[seed % 4])
    arm.jog([*5 * way, 0, 0, 0], 2.0)
    shifts = streams.shifts(name, arm.path)
    assert np.linalg.norm(np.cross(shifts, way), axis=1).max() < 3e-4 and shifts[-1] @ way > 0.02


def test_an_arm_in_a_singularity_stays_calm_under_a_noisy_twist():
    arm = IdealArm(ARMS["ur5"].chain(), [0.0, -1.57, 0.0, -1.57, 0.0, 0.0])
    for noise in np.random.default_rng(0).normal(0, 0.001, (150, 6)):
        arm.jog([0.1, 0, 0, 0, 0, 0] + noise * [1, 1, 1, 4, 4, 4], 0.02)
    assert abs(np.diff(arm.path, axis=0)).max() / arm.period < 0.07
    assert arm.driver.held_back_by == "a singularity"
