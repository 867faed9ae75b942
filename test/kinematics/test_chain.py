"""Mimics, locks, tools, long chains, and the forms that a configuration may take."""

import copy
import pickle

import numpy as np
import pytest

from support.robots import ARMS, Oracle, random_configurations
from support.urdfs import joint, random_arm, robot
from twist_tools import Chain, IKSolver, InvalidInputError, ReferenceFrame, URDFError, spatial

DEMO = ARMS["demo"]
CHAIN = DEMO.chain()


def follower(name, parent, child, leader, multiplier, offset, lower=-9, upper=9):
    limit = f'<limit lower="{lower}" upper="{upper}" velocity="1" effort="1"/>'
    mimic = f'<mimic joint="{leader}" multiplier="{multiplier}" offset="{offset}"/>'
    return joint(name, parent, child, axis="1 0 1", inner=limit + mimic)


MIMICS = robot(
    joint("first", "a", "b"),
    follower("second", "b", "c", "first", -2, 0.5, lower=-1.5, upper=1.5),
    follower("third", "c", "d", "relay", 0.5, 0.1),
    follower("relay", "a", "x", "motor", 3, -0.2),
    joint("motor", "a", "y"),
)


@pytest.mark.parametrize("count", [1, 2, 13, 64])
def test_from_one_joint_to_64(count, tmp_path):
    path = tmp_path / "arm.urdf"
    path.write_text(random_arm(count, seed=count))
    chain = Chain.from_urdf(path)
    oracle, solver = Oracle(path, chain), IKSolver(chain)
    for q in random_configurations(chain, 20):
        assert np.abs(chain.jacobian(q) - oracle.jacobian(q)).max() < 1e-9
        assert oracle.confirms(solver.solve(oracle.pose(q)).q, oracle.pose(q))


def test_mimics_are_folded_into_their_leaders():
    chain = Chain.from_urdf(MIMICS, "a", "d")
    unfolded = Chain.from_urdf(MIMICS.replace("<mimic", "<unused"), "a", "d")
    assert chain.joint_names == ("first", "motor")
    gearing = np.array([[1, 0], [-2, 0], [0, 1.5]])
    for q in random_configurations(chain, 5):
        every = gearing @ q + [0, 0.5, 0.5 * -0.2 + 0.1]
        assert chain.pose(q) == pytest.approx(unfolded.pose(every))
        assert chain.jacobian(q) == pytest.approx(unfolded.jacobian(every) @ gearing)


def test_a_followers_limits_narrow_its_leaders():
    chain = Chain.from_urdf(MIMICS, "a", "d")
    assert (chain.lower[0], chain.upper[0]) == (-0.5, 1.0)
    assert chain.velocity_limits == pytest.approx([1 / 2, 1 / 1.5])
    assert "narrowed" in chain.warnings[0]


def test_a_follower_off_the_chain_only_warns():
    mimic = '<mimic joint="shoulder" multiplier="-0.25"/>'
    balancer = f'<limit lower="-0.284" upper="0.371" velocity="0.1" effort="1"/>{mimic}'
    limit = '<limit lower="-1.13" upper="1.48" velocity="2" effort="1"/>'
    urdf = robot(joint("shoulder", "a", "b", inner=limit), joint("rod", "a", "c", inner=balancer))
    chain = Chain.from_urdf(urdf, "a", "b")
    assert (chain.lower, chain.upper, chain.velocity_limits) == (-1.13, 1.48, 2.0)
    assert "off the chain, joint 'rod'" in chain.warnings[0]


def test_a_follower_off_the_chain_cannot_lock_its_leader():
    chain = Chain.from_urdf(ARMS["pr2"].urdf, "r_gripper_palm_link", "r_gripper_l_finger_link")
    assert (chain.lower, chain.upper) == (0.0, 0.548)
    assert "which it mimics; they are ignored" in chain.warnings[0]


def test_a_geared_leader_is_not_turned_back_by_a_whole_turn():
    urdf = robot(joint("j", "a", "b", "continuous"), follower("k", "b", "c", "j", 0.5, 0))
    chain = Chain.from_urdf(urdf)
    assert not chain.continuous.any()
    goals = chain.pose(random_configurations(chain, 50))
    assert chain.pose(IKSolver(chain).solve_batch(goals).q) == pytest.approx(goals, abs=1e-5)


def test_a_locked_joint_leaves_the_chain():
    chain = DEMO.chain(locked={"elbow": 0.7})
    assert chain.dof == 5 and "elbow" not in chain.joint_names
    assert chain.pose([1, 2, 3, 2, 1]) == pytest.approx(CHAIN.pose([1, 2, 0.7, 3, 2, 1]))
    for locked, text in ({"elbo": 0}, "did you mean 'elbow'"), ({"elbow": 3}, "-2.7 to 2.7"):
        with pytest.raises(URDFError, match=text):
            DEMO.chain(locked=locked)


def test_a_tool_moves_the_tip():
    tool = spatial.pose([0.1, 0, 0.2], rpy=[0.3, 0.2, 0.1])
    q = random_configurations(CHAIN, 1)[0]
    local = CHAIN.jacobian(q, ReferenceFrame.LOCAL)
    for chain in DEMO.chain(tool=tool), CHAIN.with_tool(tool):
        assert chain.pose(q) == pytest.approx(CHAIN.pose(q) @ tool)
        expected = spatial.adjoint(spatial.inverse(tool)) @ local
        assert chain.jacobian(q, ReferenceFrame.LOCAL) == pytest.approx(expected)
    assert chain.with_tool(spatial.inverse(tool)).pose(q) == pytest.approx(CHAIN.pose(q))


def test_any_array_of_numbers_will_do():
    q = np.array([1.0, 0, 2, -1, 1, 3])
    for form in q.tolist(), q.astype(np.float32), q.astype(int), np.repeat(q, 2)[::2]:
        assert (CHAIN.pose(form) == CHAIN.pose(q)).all()
    assert CHAIN.jacobian(np.empty((0, 6))).shape == (0, 6, 6)


def test_large_angles_keep_their_accuracy():
    oracle = DEMO.oracle()
    for scale in 1e2, 1e5, 1e9, 1e15, 1e300:
        q = scale * random_configurations(CHAIN, 1)[0]
        assert np.abs(CHAIN.pose(q) - oracle.pose(q)).max() < 1e-12


@pytest.mark.parametrize(
    ("q", "text"), [([0] * 5, r"shape \(5,\)"), ([np.nan] * 6, "nan"), ("abc", "real numbers")]
)
def test_a_bad_configuration_is_named(q, text):
    with pytest.raises(InvalidInputError, match=text):
        CHAIN.pose(q)


def test_limits_cannot_be_changed_behind_the_solvers_back():
    with pytest.raises(ValueError, match="read-only"):
        CHAIN.lower[0] = 0.0


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda chain: pickle.loads(pickle.dumps(chain))])
def test_nor_can_a_copys(clone):
    for name in "lower", "upper", "velocity_limits", "mid_range", "tool":
        with pytest.raises(ValueError, match="read-only"):
            getattr(clone(CHAIN), name)[0] = 0.0


def test_chains_solvers_and_results_can_go_to_another_process():
    goal = CHAIN.pose(np.ones(6))
    solver = IKSolver(CHAIN)
    result = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(solver)).solve(goal)))
    assert result.success and (result.q == solver.solve(goal).q).all()
