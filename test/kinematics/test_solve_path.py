"""`solve_path` keeps to one branch, or says where it cannot."""

import numpy as np
import pytest

from support.jobs import READY, down, smooth_paths
from support.robots import ARMS
from twist_tools import IKSolver, InvalidInputError, Scene, Status, spatial


@pytest.mark.parametrize("name", ["ur5", "panda", "kinova", "so101", "tiago"])
def test_smooth_paths_are_finished_without_a_flip(name):
    chain, oracle = ARMS[name].chain(), ARMS[name].oracle()
    for truth in smooth_paths(chain, 15, seed=1):
        poses = chain.pose(truth)
        path = IKSolver(chain).solve_path(poses, truth[0])
        assert path.success, path.message
        assert all(map(oracle.confirms, path.q[::9], poses[::9])) and len(path.q) == len(poses)
        assert abs(np.diff(path.q, axis=0)).max() < 0.5


def test_a_seventh_joint_does_not_race_past_a_singularity():
    chain = ARMS["xarm7"].chain()
    truth = list(smooth_paths(chain, 312))[-1]
    path = IKSolver(chain).solve_path(chain.pose(truth), truth[0])
    assert path.success and abs(np.diff(path.q, axis=0)).max() <= 0.35


def test_poses_far_apart_stay_on_the_seeds_branch():
    chain = ARMS["ur5"].chain()
    truth = READY["ur5"] + np.outer(np.arange(4), [1.5, 0.1, 0, 0, 0, -1.5])
    path = IKSolver(chain).solve_path(chain.pose(truth), truth[0])
    np.testing.assert_allclose(path.q, truth, atol=1e-3)


def test_it_starts_a_turn_back_where_the_seed_would_meet_a_limit():
    chain = ARMS["ur5"].chain()
    truth = READY["ur5"] + np.outer(np.linspace(5, 11, 40), np.eye(6)[5])
    path = IKSolver(chain).solve_path(chain.pose(truth), truth[0])
    np.testing.assert_allclose(path.q, truth - 2 * np.pi * np.eye(6)[5], atol=1e-3)


def test_a_failure_names_the_pose_and_the_cause():
    chain = ARMS["ur5"].chain()
    solver = IKSolver(chain, scene=Scene(chain))
    path = solver.solve_path([down(0.45, 0, z) for z in np.arange(0.25, -0.2, -0.1)], READY["ur5"])
    assert (path.status, len(path.q), bool(path)) == (Status.COLLISION, 3, False)
    assert path.message.startswith("pose 3: ") and "'floor'" in path.message
    spins = [down(0.45, 0, 0.3) @ spatial.pose(rpy=[0, 0, a]) for a in np.arange(0, 14, 0.1)]
    path = solver.solve_path(spins, READY["ur5"])
    assert path.status == Status.JOINT_LIMIT and "'wrist_3_joint'" in path.message
    assert IKSolver(chain, free_axis="z").solve_path(spins, READY["ur5"]).success
    assert solver.solve_path([down(2, 0, 0)]).status == Status.OUT_OF_REACH


@pytest.mark.parametrize("goals", [np.empty((0, 4, 4)), np.zeros((2, 4, 4)), [1, 2]])
def test_bad_poses_are_named(goals):
    with pytest.raises(InvalidInputError, match="goals"):
        IKSolver(ARMS["demo"].chain()).solve_path(goals)
