"""Goals that an arm can meet only by using the freedom that their tolerances give."""

import math

import numpy as np
import pinocchio as pin
import pytest

from support.robots import ARMS, Oracle, near, random_configurations
from twist_tools import Chain, IKSolver, spatial

COUNT = 300
ARM = ARMS["so101"]


def misses(chain, results, goals):
    """Return T_goal_tip for each result, by Pinocchio."""
    assert results.success.all()
    oracle = Oracle(ARM.urdf, chain)
    return spatial.inverse(goals) @ np.array([oracle.pose(q) for q in results.q])


def displaced(chain, xyz=(0, 0, 0), rotation=(0, 0, 0)):
    """Return goals that some reachable pose misses by up to these amounts along each axis."""
    offsets = np.random.default_rng(1).uniform(-1, 1, (COUNT, 6)) * [*xyz, *rotation]
    T_goal_tip = spatial.pose(offsets[:, :3]) @ spatial.exp6(offsets * [0, 0, 0, 1, 1, 1])
    return chain.pose(random_configurations(chain, COUNT)) @ spatial.inverse(T_goal_tip)


@pytest.mark.parametrize("tip", ["wrist_link", "gripper_link", ARM.tip])
def test_position_only_on_short_arms(tip):
    chain = Chain.from_urdf(ARM.urdf, ARM.base, tip)
    goals = displaced(chain, rotation=(3, 3, 3))
    results = IKSolver(chain, position_only=True).solve_batch(goals)
    assert np.linalg.norm(misses(chain, results, goals)[:, :3, 3], axis=1).max() <= 1e-5
    assert not results.orientation_error.any()
    assert (IKSolver(chain, 1e-5, math.inf).solve_batch(goals).q == results.q).all()


@pytest.mark.parametrize("axis", range(3))
def test_a_free_spin(axis):
    chain = ARM.chain()
    goals = displaced(chain, rotation=np.pi * np.eye(3)[axis])
    results = IKSolver(chain, free_axis="xyz"[axis]).solve_batch(goals)
    T_goal_tip = misses(chain, results, goals)
    tilts = np.linalg.norm(T_goal_tip[:, :3, axis] - np.eye(3)[axis], axis=1)
    assert np.linalg.norm(T_goal_tip[:, :3, 3], axis=1).max() <= 1e-5 and tilts.max() <= 1e-5
    assert results.orientation_error == pytest.approx(tilts, abs=1e-12)


def test_a_free_axis_that_starts_upside_down():
    chain = ARMS["demo"].chain()
    goal = spatial.pose([0.4, 0, 0.3]) @ np.diag([1, -1, -1, 1])
    result = IKSolver(chain, free_axis="z").solve(goal, np.zeros(6))
    assert chain.pose(result.q)[:3, 2:] == pytest.approx(goal[:3, 2:], abs=1e-5)


@pytest.mark.parametrize(
    ("xyz", "rotation"),
    [
        ((1e-5, 1e-5, 1e-5), (0.5, 1e-5, 1e-5)),
        ((1e-5, 0.02, 1e-5), (1e-5, 1e-5, 1e-5)),
        ((0.01, 0.002, 0.005), (0.05, 0.1, 0.02)),
        ((1e-5, 1e-5, math.inf), (1e-5, 0.2, 1e-5)),
    ],
)
def test_a_tolerance_for_each_axis(xyz, rotation):
    chain = ARM.chain()
    goals = displaced(chain, 0.9 * np.minimum(xyz, 1) - 9e-6, 0.9 * np.array(rotation) - 9e-6)
    T_goal_tip = misses(chain, IKSolver(chain, xyz, rotation).solve_batch(goals), goals)
    assert (np.abs(T_goal_tip[:, :3, 3]) <= xyz).all()
    assert (np.abs([pin.log3(T[:3, :3]) for T in T_goal_tip]) <= rotation).all()


def test_a_loose_orientation_does_not_spoil_a_tight_position():
    chain, oracle = ARM.chain(), ARM.oracle()
    goals = displaced(chain, rotation=(0.1, 0.1, 0.1))
    assert IKSolver(chain, max_iterations=200).solve_batch(goals).success.mean() < 0.1
    results = IKSolver(chain, 1e-5, 0.18).solve_batch(goals)
    assert all(oracle.confirms(q, T, 1e-5, 0.18) for q, T in zip(results.q, goals, strict=True))


@pytest.mark.parametrize("options", [{"position_only": True}, {"free_axis": "z"}])
def test_partial_goals_do_not_jump(options):
    chain = ARMS["ur5"].chain()
    q = random_configurations(chain, 5000)
    seeds = near(chain, q, 0.05)
    results = IKSolver(chain, **options).solve_batch(chain.pose(q), seeds)
    assert results.success.all() and np.abs(results.q - seeds).max() < 0.5


@pytest.mark.parametrize("options", [{"position_only": True}, {"free_axis": "z"}])
def test_a_joint_that_the_goal_does_not_need_stays_at_its_seed(options):
    chain = ARMS["demo"].chain()
    seeds = random_configurations(chain, 1000, seed=1)
    goals = chain.pose(random_configurations(chain, 1000))
    results = IKSolver(chain, **options).solve_batch(goals, seeds)
    assert results.success.all() and np.abs(results.q - seeds)[:, 5].max() < 1e-2
