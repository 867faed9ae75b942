"""IK with a scene, and `solve_all`."""

import numpy as np
import pytest

from support.collisions import CoalScene
from support.robots import ARMS, near
from support.urdfs import gantry
from twist_tools import Chain, IKSolver, InvalidInputError, Scene, Status, spatial

UR5, PANDA = ARMS["ur5"].chain(), ARMS["panda"].chain()
DOWN = spatial.pose([0.45, 0.1, 0.2], rpy=[np.pi, 0, 0])


@pytest.mark.parametrize("name", ["ur5", "panda", "tiago", "xarm7"])
def test_goals_that_have_a_clear_solution_get_one(name):
    scene, coal = CoalScene.cluttered(name)
    chain = scene.chain
    q = chain.random_configurations(600, seed=5)
    q = q[~scene.collides(q)][:120]
    goals, solver = chain.pose(q), IKSolver(chain, scene=scene)
    assert scene.collides(IKSolver(chain).solve_batch(goals).q).sum() > 3
    results = solver.solve_batch(goals)
    assert results
    for goal, answer in zip(goals, results.q, strict=True):
        assert coal.oracle.confirms(answer, goal) and not coal.collides(answer)
        assert (solver.solve(goal).q == answer).all()
    warm = solver.solve_batch(goals, near(chain, q, 0.02))
    assert warm and np.abs(warm.q - q).max() < 0.5


def test_a_goal_that_only_collides_names_the_bodies():
    scene = Scene(UR5)
    solver = IKSolver(UR5, scene=scene)
    assert solver.solve(DOWN).colliding is None
    scene.add_sphere("ball", 0.03, DOWN)
    for result in solver.solve(DOWN), solver.solve_batch([DOWN, DOWN])[1:][0]:
        assert result.status == Status.COLLISION and not result and result.position_error < 1e-5
        assert result.colliding == scene.snapshot().touching(result.q)
        assert f"{result.colliding[0]!r} touches {result.colliding[1]!r}" in solver.explain(result)
    assert len(solver.solve_all(DOWN)) == 0 and not solver.solve_all(DOWN)
    assert solver.solve(spatial.pose([3, 0, 0])).status == Status.OUT_OF_REACH


@pytest.mark.parametrize("options", [{}, {"nearest": True}, {"rest_posture": np.zeros(7)}])
def test_a_seventh_joint_swings_the_elbow_just_clear(options):
    scene = Scene(PANDA)
    seed = np.array([0, -0.3, 0, -2.2, 0, 2.0, 0.8])
    scene.add_sphere(
        "ball", 0.03, spatial.pose([0, 0.08, 0]) @ scene.link_pose("panda_link4", seed)
    )
    assert scene.collides(seed)
    result = IKSolver(PANDA, scene=scene, **options).solve(PANDA.pose(seed), seed)
    starts = seed + np.linspace(-2, 2, 400)[:, None] * [1, 0, -1, 0, 0, 0, 0]
    swing = IKSolver(PANDA).solve_batch(PANDA.pose(seed), starts).q
    least = np.linalg.norm(swing[~scene.collides(swing)] - seed, axis=1).min()
    assert result and not scene.collides(result.q)
    assert np.linalg.norm(result.q - seed) < 1.2 * least


def test_a_free_spin_turns_a_held_part_clear():
    scene = Scene(UR5)
    seed = IKSolver(UR5, scene=scene).solve(DOWN).q
    scene.add_box("bar", [0.3, 0.01, 0.01], spatial.pose([0.15, 0, 0.02]), link="tool0")
    scene.add_sphere("ball", 0.02, DOWN @ spatial.pose([0.25, 0, 0.02]))
    assert IKSolver(UR5, scene=scene).solve(DOWN, seed).status == Status.COLLISION
    result = IKSolver(UR5, scene=scene, free_axis="z").solve(DOWN, seed)
    assert result and not scene.collides(result.q) and np.abs(result.q - seed).max() < 0.4


def test_a_wide_tolerance_is_used_to_get_clear():
    chain = Chain.from_urdf(gantry())
    goal = spatial.pose([0, 0, 0.04])
    result = IKSolver(chain, 0.03, scene=Scene(chain)).solve(goal)
    assert result and 0.05 < result.q[2] <= 0.07
    assert IKSolver(chain, 0.005, scene=Scene(chain)).solve(goal).status == Status.COLLISION


def test_six_joints_take_the_nearest_clear_branch():
    scene = Scene(UR5)
    solver, q = IKSolver(UR5, scene=scene), UR5.random_configurations(300)
    nearest = []
    for seed in q[scene.collides(q)]:
        if every := solver.solve_all(UR5.pose(seed), seed):
            nearest.append(np.allclose(solver.solve(UR5.pose(seed), seed).q, every.q[0], atol=0.01))
    assert len(nearest) > 30 and np.mean(nearest) > 0.85


def test_the_solvers_own_tool_is_kept_off_the_floor():
    scene, long_tool = Scene(UR5), UR5.with_tool(spatial.pose([0, 0, 0.3]))
    below = spatial.pose([0, 0, -0.25]) @ DOWN
    assert IKSolver(long_tool, scene=scene).solve(DOWN)
    assert IKSolver(long_tool, scene=scene).solve(below).colliding == ("tool point", "floor")
    with pytest.raises(InvalidInputError, match="the scene is for"):
        IKSolver(PANDA, scene=scene)


def test_solve_all_finds_the_eight_branches_of_a_spherical_wrist():
    chain = ARMS["demo"].chain()
    seed = np.array([0.3, 0.5, 1, -0.4, 0.8, 0.2])
    pan, lift, elbow, roll, bend, spin = seed
    found = IKSolver(chain).solve_all(chain.pose(seed), seed)
    assert len(found) == 8 and found.q[0] == pytest.approx(seed)
    assert np.abs(chain.pose(found.q) - chain.pose(seed)).max() < 1e-9
    assert (np.diff(np.linalg.norm(found.q - seed, axis=1)) > 0).all()
    flipped = [pan, lift, elbow, roll + np.pi, -bend, spin - np.pi]
    assert np.abs(np.sin((found.q - flipped) / 2)).max(axis=1).min() < 1e-6
    assert IKSolver(chain).solve_all(chain.pose(seed), seed, max_solutions=2).q == pytest.approx(
        found.q[:2]
    )


def test_solve_all_has_each_configuration_that_made_the_goal():
    solver, q = IKSolver(UR5), UR5.random_configurations(100, seed=6)
    q[:30, 2] = 0.002  # the elbow's two solutions almost coincide
    for wanted in q:
        found = solver.solve_all(UR5.pose(wanted)).q
        assert len(found) in (2, 4, 6, 8)
        assert np.abs(np.sin((found - wanted) / 2)).max(axis=1).min() < 1e-5


def test_solve_all_keeps_the_clear_ones_and_samples_a_continuum():
    scene = Scene(UR5)
    every, clear = (IKSolver(UR5, scene=s).solve_all(DOWN).q for s in (None, scene))
    assert 0 < len(clear) < len(every) == 8
    assert clear == pytest.approx(every[~scene.collides(every)])
    samples = IKSolver(PANDA).solve_all(DOWN).q
    apart = np.abs(samples[:, None] - samples).max(axis=2) + np.eye(len(samples))
    assert len(samples) > 8 and apart.min() > 0.3
