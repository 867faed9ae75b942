"""Any list of valid waypoints is refused by name, or gets a clear plan that passes them all."""

import numpy as np
import pytest

from support.collisions import clutter, scene_with
from support.jobs import held_axes, limits_passed
from support.robots import ARMS
from twist_tools import Planner, Waypoint, spatial
from twist_tools.planning import LimitSettings

TOOL = spatial.pose([0.02, 0, 0.05], rpy=[0, 0.3, 0])
KINDS = [{}, {}, {"free_axis": "z"}, {"free_axis": "x"}, {"position_only": True}, {"tool": TOOL}]


def random_list(chain, q, random):
    """Return single steps and dense stretches of a walk in joint space, with random options."""
    waypoints = []
    for _ in range(random.integers(1, 5)):
        kind = KINDS[random.integers(len(KINDS))]
        step = random.normal(size=chain.dof) * random.choice([0.0, 1e-5, 0.01, 0.15])
        for _ in range(random.choice([1, 1, 6]) if abs(step).max() < 0.05 else 1):
            q = np.clip(q + step, chain.lower, chain.upper)
            options = {
                "path": random.choice(["line"] * 4 + ["free"]),
                "blend": random.choice([0.0, 1e-4, 0.03, 5.0]),
                "max_linear_speed": random.choice([None, 0.1, 9.0]),
                "speed_scale": random.choice([1.0, 0.5]),
            }
            pose = chain.pose(q) @ kind.get("tool", np.eye(4))
            where = {"joints": q} if random.random() < 0.1 else {"pose": pose, **kind}
            waypoints.append(Waypoint(**where, **options))
    return waypoints


@pytest.mark.parametrize("name", ["ur5", "panda", "z1", "kinova", "tiago"])
def test_a_random_list_is_passed_within_the_limits_or_refused(name, count=15):
    chain, random, planned = ARMS[name].chain(), np.random.default_rng(0), 0
    scene, settings = scene_with(chain, clutter(chain, 4)), LimitSettings(max_joint_jerk=200)
    planner, starts = Planner(chain, settings, scene=scene), chain.random_configurations(20 * count)
    for q in starts[~scene.collides(starts)][:count]:
        plan = planner.plan(q, waypoints := random_list(chain, q, random))
        if not plan.success:
            assert plan.message.startswith(f"waypoint {plan.failed_waypoint}: ")
            assert 0 <= plan.failed_waypoint < len(waypoints)
            continue
        planned += 1
        assert not limits_passed(chain, settings, plan)
        driven = plan.positions_at(np.arange(0, plan.duration, 0.004))
        assert all(scene.closest(q).distance > 5e-5 for q in driven[scene.collides(driven)])
        assert (np.diff(plan.waypoint_times) >= 0).all()
        for waypoint, there in zip(waypoints, plan.positions_at(plan.waypoint_times), strict=True):
            T = chain.pose(there) @ (np.eye(4) if waypoint.tool is None else waypoint.tool)
            goal = chain.pose(waypoint.joints) if waypoint.pose is None else waypoint.pose
            assert np.linalg.norm((T - goal)[:3, 3]) <= waypoint.blend + 2e-3
        # The last is met whatever its blend, within the default tolerances.
        held = held_axes(waypoints[-1])
        assert np.linalg.norm((T - goal)[:3, 3]) <= 1e-3
        assert (np.linalg.norm((T - goal)[:3, held], axis=0) <= 1e-2).all()
        np.testing.assert_allclose(plan.positions_at(plan.duration), there, atol=1e-9)
    assert planned >= count / 2


@pytest.mark.parametrize("kind", KINDS[1:])
@pytest.mark.parametrize("path", ["line", "free"])
def test_absurd_numbers_are_refused(kind, path):
    chain = ARMS["panda"].chain()
    planner, q = Planner(chain, scene=False), chain.mid_range
    far = Waypoint(spatial.pose([1.7e308] * 3), path=path, **kind)
    slow = Waypoint(chain.pose(q + 0.1), path=path, max_linear_speed=5e-324, **kind)
    for waypoint in far, slow:
        assert not planner.plan(q, [waypoint, waypoint]).success
