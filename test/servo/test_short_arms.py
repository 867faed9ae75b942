"""Jogs of an arm that lacks joints: the position is exact, and no turn is made to go on."""

import numpy as np
import pytest

from support import streams
from support.random_streams import LIMITS, RandomStream, chatters, singular
from support.robots import ARMS
from support.streams import FAST, IdealArm
from twist_tools import Chain, Scene

STRAIGHT_ELBOW = -1.2888  # of the SO-101


@pytest.mark.parametrize("limits", LIMITS.values(), ids=LIMITS)
def test_from_a_straight_elbow_it_unfolds_or_stays_and_does_not_tilt(limits):
    chain, random, travels = ARMS["so101"].chain(), np.random.default_rng(0), []
    for q in chain.random_configurations(30, 0):
        q[2] = STRAIGHT_ELBOW + random.uniform(-0.025, 0.025) * random.integers(2)
        way = random.normal(size=3)
        way /= np.linalg.norm(way)
        arm = IdealArm(chain, q, **limits)
        arm.jog([*5 * way, 0, 0, 0], 2.0)
        shifts, path = streams.shifts("so101", arm.path), np.array(arm.path)
        assert np.linalg.norm(np.cross(shifts, way), axis=1).max() < 1e-3
        assert np.ptp(path[:, 1:4].sum(axis=1)) < 0.03, "the three parallel joints give the pitch"
        assert not chatters(path, arm.period)
        travels.append(shifts[-1] @ way)
    assert np.sum(np.greater(travels, 0.005)) >= 5


def test_a_jog_inward_unfolds_a_straight_elbow_within_three_seconds():
    arm = IdealArm(ARMS["so101"].chain(), [0.0, 0.0, STRAIGHT_ELBOW, 0.5, 0.0])
    arm.jog([0, 0, -0.05, 0, 0, 0], 3.0)
    assert streams.shifts("so101", arm.path)[-1, 2] < -0.005


def test_a_twist_that_a_singular_arm_nearly_has_does_not_creep_off_its_line():
    chain, way = ARMS["so101"].chain(), np.random.default_rng(52).normal(size=3)
    way /= np.linalg.norm(way)
    q = singular(chain, chain.random_configurations(20, 52))[0]
    arm = IdealArm(chain, q, **LIMITS["fastest"])
    arm.jog([*5 * way, 0, 0, 0], 30.0)
    off = np.linalg.norm(np.cross(streams.shifts("so101", arm.path), way), axis=1)
    assert 5e-4 < off.max() < 1e-3 and arm.driver.held_back_by


@pytest.mark.parametrize("seed", [92716, 202054])
def test_a_start_in_a_singularity_leads_into_no_trap(seed):
    stream = RandomStream("so101", seed)
    assert stream.faults() == [] and stream.backs_out
    assert np.ptp(stream.out[:, 1:4].sum(axis=1)) < 0.03, "it has tilted the tool"


def test_a_turn_that_a_singularity_prevents_names_it():
    arm = IdealArm(ARMS["so101"].chain(), [0.76, -0.65, -1.28, -0.59, 2.46])
    arm.jog([0, 0, 0, -0.054, 0.043, -0.008], 2.0)
    assert abs(arm.path[-1] - arm.path[-2]).max() < 1e-4
    assert arm.driver.held_back_by == "a singularity"


@pytest.mark.parametrize("seed", [42, 186])
def test_it_halts_where_the_position_alone_is_singular(seed):
    chain = Chain.from_urdf(ARMS["panda"].urdf, "panda_link0", "panda_link5")
    way, turn = np.random.default_rng(seed).normal(size=(2, 3))
    arm = IdealArm(chain, chain.random_configurations(1, seed)[0], **LIMITS["fastest"])
    arm.jog([*way / np.linalg.norm(way), *turn], 3.0)
    assert not chatters(np.array(arm.path), arm.period)
    assert arm.driver.held_back_by == "a singularity"
    J = chain.jacobian(arm.q) / np.repeat([chain.reach.size, 1], 3)[:, None]
    assert 0.004 < np.linalg.svd(J[:3])[1][-1] < 0.006 < np.linalg.svd(J)[1][-1]


def test_a_joint_that_only_turns_the_tool_runs_evenly():
    chain = Chain.from_urdf(ARMS["ur5"].urdf, "base_link", "forearm_link")
    arm = IdealArm(chain, [-1.4, 1.2, 0.3])
    arm.jog([0.011, -0.048, -0.007, -0.07, -0.008, 0.051], 5.0)
    speeds = np.diff(arm.path, axis=0)[50:, 2] / arm.period
    assert abs(speeds).min() > 0.05 and np.ptp(speeds) < 1e-3


def test_five_joints_do_not_spin_the_tool_to_gain_a_little(ready):
    arm = ready("so101")
    arm.jog([0.2, 0, 0, 0, 0, 0], 8.0)
    assert abs(arm.q[4]) < 0.02 and abs(arm.path[-1] - arm.path[-2]).max() < 1e-4
    assert streams.shifts("so101", arm.path)[-1, 0] > 0.01


@pytest.mark.parametrize("turn", [0.0, 0.5])
def test_five_joints_keep_the_linear_speed_whatever_turn_that_costs(ready, turn):
    arm = ready("so101")
    arm.jog([0, 0.05, 0, turn, 0, 0], 1.0)
    velocity = np.diff(streams.shifts("so101", arm.path[-2:]), axis=0)[0] / arm.period
    np.testing.assert_allclose(velocity, [0, 0.05, 0], atol=5e-4)


def test_five_joints_halt_at_a_limit_and_do_not_tilt_to_go_on():
    arm = IdealArm(ARMS["so101"].chain(), [0.0, 0.0, -0.6, 1.55, 0.0])
    arm.jog([0, 0, 0.1, 0, 0, 0], 3.0)
    poses = arm.chain.pose(np.array(arm.path))
    assert "wrist_flex" in arm.driver.held_back_by and poses[-1, 2, 3] - poses[0, 2, 3] > 0.005
    assert abs(poses - poses[0])[:, :3, :3].max() < 2e-3


@pytest.mark.parametrize("limits", [{}, FAST], ids=["default", "fast"])
def test_five_joints_halt_at_a_stretched_elbow_and_do_not_tilt_to_go_on(limits):
    arm = IdealArm(ARMS["so101"].chain(), [0.0, 0.0, 0.0, 0.6, 0.0], **limits)
    arm.jog([1, 0, 0, 0, 0, 0], 3.0)
    poses = arm.chain.pose(np.array(arm.path))
    assert arm.driver.held_back_by == "a singularity" and poses[-1, 0, 3] - poses[0, 0, 3] > 0.02
    assert abs(poses - poses[0])[:, :3, :3].max() < 2e-3


def test_a_push_onto_the_floor_leaves_room_to_go_along_it():
    chain = ARMS["so101"].chain()
    arm = IdealArm(chain, [0.0, 0.0, 0.2, 0.8, 0.5], Scene(chain))
    arm.jog([0, 0, -0.2, 0, 0, 0], 2.5)
    assert "floor" in arm.driver.held_back_by
    arm.jog([0, 0.1, 0, 0, 0, 0], 2.0)
    assert streams.shifts("so101", arm.path)[-1, 1] > 0.19


def test_a_little_noise_in_a_direction_that_it_lacks_holds_nothing_back():
    chain = Chain.from_urdf(ARMS["ur5"].urdf, "base_link", "shoulder_link")
    arm = IdealArm(chain, [0.0])
    for noise in np.random.default_rng(0).normal(0, 0.002, (100, 3)):
        arm.jog([*noise, 0, 0, 0.4], 0.01)
        assert arm.now < 0.2 or arm.driver.held_back_by == ""
    assert arm.q[0] > 0.3
