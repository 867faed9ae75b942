"""Free motion, judged by coal on the full meshes."""

from itertools import count, product

import numpy as np
import pytest

from support.collisions import CoalScene, scene_with
from support.jobs import READY, down, joints_at, limits_passed
from support.robots import ARMS
from twist_tools import IKSolver, Planner, Scene, Status, Waypoint, spatial
from twist_tools.planning import LimitSettings
from twist_tools.planning.paths._space import FreeSpace

UR5 = ARMS["ur5"].chain()
WALL = [("box", [0.5, 0.002, 0.4], spatial.pose([0.55, 0, 0.2]))]
LEFT, RIGHT = joints_at("ur5", down(0.45, -0.3, 0.1)), down(0.45, 0.3, 0.1)


def driven(plan, step=0.01):
    return plan.positions_at(np.arange(0, plan.duration + step, step))


@pytest.mark.parametrize("name", ["ur5", "panda", "so101", "kinova", "tiago"])
def test_paths_through_clutter_are_clear_and_within_the_limits(name):
    scene, oracle = CoalScene.cluttered(name)
    chain, settings = scene.chain, LimitSettings(max_linear_speed=2, max_angular_speed=5)
    drawn = chain.random_configurations(300, seed=5)
    pairs = drawn[~scene.collides(drawn)][:40].reshape(20, 2, -1)
    blocked = pairs[scene.collides_between(pairs[:, 0], pairs[:, 1])][:3]
    assert len(blocked) == 3
    for q_start, q_goal in blocked:
        goal = chain.pose(q_goal)
        plan = Planner(chain, settings, scene=scene).plan(q_start, [Waypoint(goal, path="free")])
        assert plan.success, plan.message
        assert not any(map(oracle.collides, driven(plan, 0.02)))
        assert not limits_passed(chain, settings, plan)
        assert oracle.oracle.confirms(driven(plan)[-1], goal, 1e-3, 1e-2)


def test_it_goes_straight_if_it_can_and_else_round_a_thin_wall_with_room_to_spare():
    waypoints = [Waypoint(RIGHT, path="free")]
    straight = driven(Planner(UR5).plan(LEFT, waypoints)) - LEFT
    assert np.linalg.svd(straight, compute_uv=False)[1] < 1e-9
    scene = scene_with(UR5, WALL)
    plans = [Planner(UR5, scene=scene).plan(LEFT, waypoints) for _ in range(2)]
    np.testing.assert_array_equal(*map(driven, plans))
    assert scene.collides(straight + LEFT).any()
    oracle = CoalScene(ARMS["ur5"].urdf, scene, WALL)
    assert not any(oracle.is_within(q, 0.002) for q in driven(plans[0]))
    rates = np.linalg.norm(np.diff(driven(plans[0]), axis=0), axis=1) / 0.01
    assert rates[20:-20].min() > 0.1  # it does not stop at the corners


def test_an_end_that_is_nearer_to_an_obstacle_than_the_margin_is_reached():
    scene = scene_with(UR5, WALL)
    plan = Planner(UR5, scene=scene).plan(LEFT, [Waypoint(down(0.45, 0.3, 0.001), path="free")])
    assert plan.success and not scene.collides(driven(plan, 0.002)).any()
    distances = scene.closest(driven(plan)).distance
    assert distances[-1] < 0.002 < distances[: len(distances) * 3 // 4].min()


def test_the_end_of_the_budget_proves_nothing_and_a_search_can_be_cancelled():
    scene = scene_with(UR5, WALL)
    waypoints = [Waypoint(joints=joints_at("ur5", RIGHT))]
    plan = Planner(UR5, scene=scene, max_samples=1).plan(LEFT, waypoints)
    assert plan.status == Status.NOT_CONVERGED and "does not prove" in plan.message
    assert Planner(UR5, scene=scene).plan(LEFT, waypoints).success

    looks = count()
    for side in -1, 1:  # a slot that the upper arm cannot leave
        scene.add_box(f"side {side}", [0.01, 4, 4], spatial.pose([0.3 * side, 0, 0]))
    scene.add_box("object 0", [1, 0.01, 4], spatial.pose([0, 0.5, 0]))
    upright = np.array([0, -np.pi / 2, 0, -np.pi / 2, 0, 0])
    scene.add_cylinder("post", 0.01, 4, spatial.pose([-0.13, 0, 0]))
    scene.add_cylinder("other post", 0.01, 4, spatial.pose([0.13, 0, 0]))
    plan = Planner(UR5, scene=scene).plan(
        upright,
        [Waypoint(joints=upright + np.eye(6)[0] * np.pi)],
        is_cancelled=lambda: next(looks) >= 3,
    )
    assert (plan.status, next(looks)) == (Status.STOPPED, 4), plan.message


def test_a_search_takes_in_other_solutions_when_the_nearest_is_shut_off():
    chain = ARMS["demo"].chain()
    q, goal = np.array([0.0, 0.5, 1.0, 0.0, 1.0, 0.0]), down(0.1, 0.4, 0.3)
    scene = Scene(chain)
    scene.add_box("peg", [0.3, 0.004, 0.004], spatial.pose([0.15, 0, 0.0]), link="shoulder_link")
    stop = scene.snapshot().link_pose("shoulder_link", [0.8, 0, 0, 0, 0, 0])
    scene.add_sphere("stop", 0.01, stop @ spatial.pose([0.28, 0, 0]))  # of the first joint
    for link, name in product(scene.links, ["peg", "stop"]):
        scene.allow(link, name)
    solutions = IKSolver(chain, scene=scene).solve_all(goal, q).q
    assert solutions[0, 0] > 0.8 > solutions[:, 0].min()
    plan = Planner(chain, scene=scene).plan(q, [Waypoint(goal, path="free")])
    assert plan.success and driven(plan)[:, 0].max() < 0.8
    assert ARMS["demo"].oracle().confirms(driven(plan)[-1], goal, 1e-3, 1e-2)


@pytest.mark.parametrize("share", np.linspace(0.3, 0.5, 5))
def test_a_rounded_corner_keeps_clear_of_a_speck_between_its_samples(share):
    scene = scene_with(UR5, WALL)
    scene.add_sphere("tip", 0.001, spatial.pose([0, 0, 0.03]), link="tool0")
    waypoints = [Waypoint(joints=joints_at("ur5", down(0.45, 0.3, 0.1)))]
    before = Planner(UR5, scene=scene).plan(LEFT, waypoints)
    q = before.positions_at(share * before.duration)
    scene.add_sphere("speck", 0.001, UR5.pose(q) @ spatial.pose([0, 0, 0.03]))
    plan = Planner(UR5, scene=scene).plan(LEFT, waypoints)
    assert scene.collides(q) and plan.success
    assert scene.closest(driven(plan, 0.001)).distance.min() > 0.001


@pytest.mark.parametrize("name", ["ur5", "tiago"])
@pytest.mark.parametrize("count", [3, 40, 700])
def test_the_proof_of_a_polyline_agrees_with_that_of_each_segment(name, count):
    scene = CoalScene.cluttered(name)[0]
    chain, snapshot, random = scene.chain, scene.snapshot(), np.random.default_rng(count)
    unit, t = np.where(chain.prismatic, 0.25, 1.0), np.linspace(0, 1, count)[:, None]
    space, proofs = FreeSpace(snapshot, unit, 0.0), []
    drawn = chain.random_configurations(400, seed=1)
    for q in drawn[~scene.collides(drawn)][:60]:
        points = q + unit * 0.3 * np.sin(random.normal(0, 3, chain.dof) * t)
        points[random.integers(1, count - 1)] += unit * random.normal(0, 0.2, chain.dof)  # a spike
        proofs.append(space.proves(points))
        if proofs[-1] == bool(snapshot.check_path(points)):  # either may refuse a graze
            nearest = scene.closest(snapshot.check_path(points).q).distance if proofs[-1] else None
            assert nearest > 1e-4 if proofs[-1] else scene.closest(points).distance.min() < 1e-3
    assert 5 < sum(proofs) < len(proofs) - 5


def test_free_motion_keeps_a_speed_of_its_own():
    waypoints = [Waypoint(RIGHT, path="free", max_linear_speed=0.1)]
    tips = UR5.pose(driven(Planner(UR5, scene=scene_with(UR5, WALL)).plan(LEFT, waypoints)))
    speeds = np.linalg.norm(np.diff(tips[:, :3, 3], axis=0), axis=1) / 0.01
    assert speeds.max() == pytest.approx(0.1, rel=0.02)


def test_a_continuous_joint_goes_the_short_way():
    chain = ARMS["kinova"].chain()
    q = np.array([3.0, 3.9, 1.6, 0.2, 2.2, -3.0])
    step = np.array([0.3, 0, 0, 0, 0, -0.3])
    for waypoint in (
        Waypoint(joints=q + step * (1 - 2 * np.pi / 0.3)),
        Waypoint(chain.pose(q + step), path="free"),
    ):
        plan = Planner(chain, scene=False).plan(q, [waypoint])
        np.testing.assert_allclose(driven(plan)[-1], q + step, atol=1e-3)


def test_free_motion_takes_the_branch_on_which_the_next_line_can_be_finished():
    chain, scene = ARMS["demo"].chain(), Scene(ARMS["demo"].chain())
    above, beyond = down(-0.4, 0.15, 0.3), down(-0.4, -0.15, 0.3)  # across the base joint's limit
    q = IKSolver(chain, scene=scene).solve(above, [2.8, 0.3, 1.8, 0, 1.1, 0]).q
    planner = Planner(chain, scene=scene)
    assert planner.plan(q, [Waypoint(above), Waypoint(beyond)]).status == Status.JOINT_LIMIT
    plan = planner.plan(q, [Waypoint(above, path="free"), Waypoint(beyond)])
    assert plan.success and plan.position_deviation < 1e-3
    assert ARMS["demo"].oracle().confirms(driven(plan)[-1], beyond, 1e-3, 1e-2)


def test_free_motion_winds_a_joint_back_for_the_next_line():
    q = np.array([*READY["ur5"][:5], UR5.upper[5] - 0.1])
    turned = UR5.pose(q) @ spatial.pose(rpy=[0, 0, 1.0])
    plan = Planner(UR5).plan(q, [Waypoint(UR5.pose(q), path="free"), Waypoint(turned)])
    assert plan.success and ARMS["ur5"].oracle().confirms(driven(plan)[-1], turned, 1e-3, 1e-2)
