"""Whole goals: solved, near the seed, the same every time, and honest in failure."""

import math
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from support.robots import ARMS, near, random_configurations, with_two_at_limits
from support.urdfs import joint, random_arm, robot
from twist_tools import DEMO_URDF, Chain, IKSolver, InvalidInputError, Status, spatial

DEMO = ARMS["demo"].chain()
UR5 = ARMS["ur5"].chain()
PANDA = ARMS["panda"].chain()


@pytest.mark.parametrize("name", ARMS)
def test_reachable_goals_are_solved(name):
    chain, oracle = ARMS[name].chain(), ARMS[name].oracle()
    q = random_configurations(chain, 1000)
    goals = chain.pose(np.vstack([q, with_two_at_limits(chain, q)]))
    results = IKSolver(chain).solve_batch(goals)
    assert results.success.all()
    assert all(map(oracle.confirms, results.q, goals))


@pytest.mark.parametrize("name", ARMS)
def test_a_warm_solve_does_not_jump(name):
    chain = ARMS[name].chain()
    q = random_configurations(chain, 10_000)
    seeds = near(chain, q, 0.05)
    results = IKSolver(chain).solve_batch(chain.pose(q), seeds)
    assert results.success.all()
    assert np.abs(results.q - seeds).max() < 0.5


@pytest.mark.parametrize("size", [0.002, 1.0, 300.0])
def test_the_size_of_the_arm_does_not_matter(size):
    for seed in range(5):
        chain = Chain.from_urdf(random_arm(6, seed, size))
        goals = chain.pose(random_configurations(chain, 200))
        assert IKSolver(chain, 1e-5 * size).solve_batch(goals).success.mean() > 0.99


@pytest.mark.parametrize("length", [50, 1e16])
def test_an_arm_on_a_long_rail(length):
    limit = f'<limit lower="{-length}" upper="{length}"/>'
    rail = joint("rail", "floor", "base_link", "prismatic", inner=limit) + '<link name="floor"/>'
    chain = Chain.from_urdf(DEMO_URDF.read_text().replace("</robot>", rail + "</robot>"))
    q = np.column_stack([np.linspace(-50, 50, 500), random_configurations(DEMO, 500)])
    results = IKSolver(chain).solve_batch(chain.pose(q))
    assert results.success.all() and results.iterations.mean() < 30


def test_tolerances_near_rounding_are_met():
    goals = UR5.pose(random_configurations(UR5, 500))
    assert IKSolver(UR5, 1e-12, 1e-12).solve_batch(goals).success.all()


def test_goals_at_singularities_are_solved():
    q = random_configurations(UR5, 600)
    q[:400, 4] = q[200:, 2] = 0.0
    assert IKSolver(UR5).solve_batch(UR5.pose(q)).success.all()


@pytest.mark.parametrize(
    ("millimetres", "degrees", "success"), [(1, 3, False), (3, 0.5, False), (1, 0.5, True)]
)
def test_the_two_tolerances_are_separate(millimetres, degrees, success):
    slide = Chain.from_urdf(robot(joint("j", "a", "b", "prismatic", xyz="0 0 0", axis="0 0 1")))
    goal = spatial.pose([1e-3 * millimetres, 0, 1], rpy=[0, 0, math.radians(degrees)])
    assert IKSolver(slide, 2e-3, math.radians(1)).solve(goal).success == success


@pytest.mark.parametrize("name", ["ur5", "kinova"])
def test_no_needless_whole_turn(name):
    chain = ARMS[name].chain()
    seeds = np.clip(5 * random_configurations(chain, 500, seed=1), chain.lower, chain.upper)
    results = IKSolver(chain).solve_batch(chain.pose(random_configurations(chain, 500)), seeds)
    assert results.success.all()
    q = results.q
    turned = q - 2 * np.pi * np.sign(q - seeds)
    allowed = (chain.lower <= turned) & (turned <= chain.upper)
    assert not (allowed & (np.abs(turned - seeds) < np.abs(q - seeds) - 1e-9)).any()


def test_max_joint_change_bounds_successes_and_failures():
    q = random_configurations(PANDA, 200)
    seeds = near(PANDA, q, 0.6)
    assert IKSolver(PANDA, max_joint_change=0.6).solve_batch(PANDA.pose(q), seeds).success.all()
    bounds = [0.5, 0.5, 0.4, 0.4, 0.3, 0.3, 0.2]
    results = IKSolver(PANDA, max_joint_change=bounds).solve_batch(PANDA.pose(q), seeds)
    assert 0 < results.success.sum() < 200
    assert (np.abs(results.q - seeds) <= np.add(bounds, 1e-12)).all()


def test_max_joint_change_counts_from_a_seed_outside_the_limits():
    solver, at_limit = IKSolver(DEMO, max_joint_change=0.1), np.array([3.1, 0.5, 1, 0, 0.8, 0])
    turn = np.eye(6)[0]
    assert solver.solve(DEMO.pose(at_limit - 0.04 * turn), at_limit + 0.05 * turn)
    assert not solver.solve(DEMO.pose(at_limit - 0.08 * turn), at_limit + 0.05 * turn)
    stranded = solver.solve(DEMO.pose(at_limit), at_limit + 0.2 * turn)
    assert stranded.status == Status.JOINT_LIMIT and (stranded.q == at_limit).all()


def test_a_batch_is_true_if_all_succeeded_and_can_be_sliced():
    far, reachable = spatial.pose([9, 0, 0]), DEMO.pose(np.full(6, 0.5))
    results = IKSolver(DEMO).solve_batch([far, far, reachable])
    assert not results and not results[:2] and not results[:0] and results[2:]
    assert (results[results.success].q == results.q[2:]).all()
    assert [result.success for result in results] == [False, False, True]


def test_nearest_is_as_near_as_any_known_solution():
    q, seeds = random_configurations(UR5, 100), random_configurations(UR5, 100, seed=1)
    batches = [IKSolver(UR5, nearest=on).solve_batch(UR5.pose(q), seeds) for on in (False, True)]
    assert all(batch.success.all() for batch in batches)
    first, nearest = (np.linalg.norm(batch.q - seeds, axis=1) for batch in batches)
    assert (nearest <= np.minimum(first, np.linalg.norm(q - seeds, axis=1)) + 1e-2).all()
    assert (nearest < first - 0.1).any()


def test_a_redundant_arm_comes_as_near_its_rest_posture_as_the_goal_allows():
    rest, oracle = PANDA.mid_range, ARMS["panda"].oracle()
    for seed in near(PANDA, np.tile(rest, (50, 1)), 0.8):
        q = IKSolver(PANDA, rest_posture=rest).solve(PANDA.pose(seed), seed).q
        assert oracle.confirms(q, PANDA.pose(seed))
        assert np.linalg.norm(q - rest) <= np.linalg.norm(seed - rest)
        self_motion = np.linalg.svd(oracle.jacobian(q))[2][-1]
        assert abs(self_motion @ (q - rest)) < 1e-2


def test_a_rest_posture_does_not_unwind_a_continuous_joint():
    chain = ARMS["pr2"].chain()
    seed = chain.mid_range + 6 * np.pi * chain.continuous
    result = IKSolver(chain, rest_posture=chain.mid_range).solve(chain.pose(seed), seed)
    assert result.success and result.q == pytest.approx(seed)


def test_a_solver_refuses_a_change_that_would_have_no_effect():
    with pytest.raises(AttributeError, match="make another"):
        IKSolver(DEMO).max_iterations = 10


def test_the_same_answer_in_any_order_from_any_thread_and_in_a_batch():
    solver = IKSolver(PANDA)
    goals = PANDA.pose(random_configurations(PANDA, 1000))
    goals[::100, :3, 3] *= 1.3
    expected = [solver.solve(goal) for goal in goals]
    assert not all(expected)
    with ThreadPoolExecutor(4) as pool:
        backward = list(pool.map(solver.solve, goals[::-1]))[::-1]
    for results in backward, solver.solve_batch(goals), solver.solve_batch(goals, threads=5):
        for a, b in zip(expected, results, strict=True):
            assert (a.q == b.q).all() and repr(a) == repr(b)


def test_a_batch_pairs_one_goal_or_seed_with_all_of_the_others():
    solver, q = IKSolver(UR5), random_configurations(UR5, 3)
    assert solver.solve_batch(UR5.pose(q[1]), q).iterations[1] == 0
    assert solver.solve_batch(UR5.pose(q), q[2]).iterations[2] == 0
    assert solver.solve_batch(np.empty((0, 4, 4))).q.shape == (0, 6)


def test_a_seed_outside_the_limits_is_brought_inside_and_not_changed():
    seed = DEMO.upper + 0.5
    result = IKSolver(DEMO).solve(DEMO.pose(DEMO.upper), seed)
    assert result.success and (result.q == DEMO.upper).all() and (seed > DEMO.upper).all()


def test_out_of_reach_is_said_at_once_with_the_closest_pose():
    result = IKSolver(DEMO).solve(spatial.pose([2, 0, 0.25], rpy=[0, np.pi / 2, 0]))
    assert not result and result.status is Status.OUT_OF_REACH and result.iterations < 150
    assert result.position_error == pytest.approx(2 - 0.85, abs=1e-3)


@pytest.mark.parametrize("name", ARMS)
def test_failures_report_their_true_errors(name):
    chain, oracle = ARMS[name].chain(), ARMS[name].oracle()
    goals = chain.pose(random_configurations(chain, 50))
    goals[:, :3, 3] *= 1.6
    solver = IKSolver(chain)
    results = solver.solve_batch(goals)
    assert not results.success.all() and results.iterations.max() <= solver.max_iterations
    for result, goal in zip(results, goals, strict=True):
        errors = result.position_error, result.orientation_error
        assert errors == pytest.approx(oracle.errors(result.q, goal), abs=1e-7)
        assert oracle.confirms(result.q, goal, np.inf, np.inf)


@pytest.mark.parametrize("seed", range(30))
def test_a_reachable_goal_is_never_called_out_of_reach(seed):
    chain = Chain.from_urdf(random_arm(1 + seed % 7, seed), tool=spatial.pose([0.1, 0, 0.2]))
    errors = np.random.default_rng(seed).uniform(-1, 1, (2000, 6)) * 0.05
    goals = chain.pose(random_configurations(chain, 2000)) @ spatial.exp6(errors)
    solver = IKSolver(chain, 0.1, 0.1, max_iterations=1)
    assert Status.OUT_OF_REACH not in solver.solve_batch(goals).status


def test_running_out_of_iterations_does_not_say_out_of_reach():
    result = IKSolver(DEMO, max_iterations=1).solve(DEMO.pose(np.ones(6)))
    assert result.status is Status.NOT_CONVERGED and result.iterations == 1


@pytest.mark.parametrize(
    ("call", "text"),
    [
        (lambda: IKSolver("arm.urdf"), "expected a Chain"),
        (lambda: IKSolver(DEMO, 0), "position_tolerance is 0"),
        (lambda: IKSolver(DEMO, 1e-3, [1, 2]), "orientation_tolerance is [1, 2]"),
        (lambda: IKSolver(DEMO, max_joint_change=math.nan), "max_joint_change is nan"),
        (lambda: IKSolver(DEMO, rest_posture=[0]), "rest_posture has shape (1,)"),
        (lambda: IKSolver(DEMO, position_only="false"), "position_only is 'false'"),
        (lambda: ARMS["demo"].chain(locked=["elbow"]), "locked is ['elbow']"),
        (lambda: IKSolver(DEMO, max_iterations=0.5), "max_iterations is 0.5"),
        (lambda: IKSolver(DEMO).solve(np.ones((4, 4))), "goal has the last row"),
        (lambda: IKSolver(DEMO).solve(np.eye(4), [0] * 7), "seed has shape (7,)"),
        (
            lambda: IKSolver(DEMO).solve(np.eye(4), [[0] * 6]),
            "seed has shape (1, 6); expected (6,)",
        ),
        (lambda: IKSolver(DEMO).solve_batch([np.eye(4)] * 2, [[0] * 6] * 3), "the same length"),
        (lambda: IKSolver(DEMO).solve_batch([np.eye(4)] * 700 + [np.ones((4, 4))]), "goals[700]"),
    ],
)
def test_bad_input_is_named(call, text):
    with pytest.raises(InvalidInputError, match=re.escape(text)):
        call()
