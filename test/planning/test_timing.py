"""Timed plans keep every limit, by finite differences, and waste little time."""

from itertools import islice

import numpy as np
import pytest

from support.driving import DRIVEN_ARMS, commands, limits_passed, nearby_goals, off_line, simulate
from support.robots import ARMS, random_configurations
from twist_tools import Chain, Status, spatial
from twist_tools.planning import Limits, LimitSettings
from twist_tools.planning.timing import time_path

DEMO = ARMS["demo"].chain()
BENT = np.array([0.3, 0.5, 1.0, -0.4, 0.8, 0.2])
FREE_TOOL = {"max_linear_speed": 5.0, "max_angular_speed": 10.0}


def joint(name, kind, parent, child, axis, limit, more=""):
    return (
        f'<link name="{child}"/><joint name="{name}" type="{kind}"><parent link="{parent}"/>'
        f'<child link="{child}"/><origin xyz="0 0 0.1"/>'
        f'<axis xyz="{axis}"/><limit {limit}/>{more}</joint>'
    )


def chain_of(*joints):
    return Chain.from_urdf(f'<robot name="r"><link name="a"/>{"".join(joints)}</robot>')


def derivatives(spline, dt=1e-3):
    q = spline.positions_at(np.arange(-3 * dt, spline.duration + 4 * dt, dt))
    return [abs(np.diff(q, order, axis=0)).max(axis=0) / dt**order for order in (1, 2, 3)]


@pytest.mark.parametrize("name", DRIVEN_ARMS)
@pytest.mark.parametrize("jerk", [20.0, 500.0, 1e5])
def test_a_winding_path_keeps_every_limit_and_meets_one(name, jerk):
    chain = ARMS[name].chain()
    limits = Limits(chain, LimitSettings(max_joint_jerk=jerk, **FREE_TOOL))
    unit = np.where(chain.prismatic, 0.25, 1.0)
    for corners in random_configurations(chain, 12, seed=5).reshape(3, 4, -1):
        spline = time_path(limits, corners)
        v, a, j = derivatives(spline)
        assert (v <= np.minimum(chain.velocity_limits, 1.5 * unit)).all()
        assert (a <= 4 * unit).all() and (j <= jerk * unit).all()
        assert (v / np.minimum(chain.velocity_limits, 1.5 * unit)).max() > 0.98
        np.testing.assert_allclose(spline.positions_at([0, spline.duration]), corners[[0, -1]])


@pytest.mark.parametrize("distance", [0.001, 0.1, 2.5])
@pytest.mark.parametrize("speed", [0.01, 1.5])
def test_one_joint_takes_the_time_of_a_trapezoid(distance, speed):
    limits = Limits(DEMO, LimitSettings(max_joint_speed=speed, **FREE_TOOL))
    spline = time_path(limits, np.array([BENT, BENT + distance * np.eye(6)[0]]))
    peak = min(speed, np.sqrt(4 * distance))
    quickest = distance / peak + peak / 4
    assert quickest < spline.duration < 1.02 * quickest + 2 * 4 / 500 + 0.012


def test_a_trajectory_has_the_plans_positions_and_their_derivatives():
    for q, goal in islice(nearby_goals("demo"), 3):
        plan = simulate(DEMO, q).driver.move_to(goal, 0.0).plan
        for time in np.linspace(0.001, plan.duration - 0.001, 37):
            before, here, after = plan.positions_at(time + np.array([-1e-5, 0, 1e-5]))
            expected = [here, (after - before) / 2e-5, (after - 2 * here + before) / 1e-10]
            np.testing.assert_allclose(plan.trajectory.sample(time), expected, atol=3e-3)
            np.testing.assert_allclose(plan.trajectory.sample(time)[0], here, atol=1e-7)


def test_a_long_line_on_a_gantry_arrives():
    slide = 'lower="-1" upper="20" velocity="2"'
    chain = chain_of(
        joint("x", "prismatic", "a", "b", "1 0 0", slide),
        joint("y", "prismatic", "b", "c", "0 1 0", slide),
    )
    simulation = simulate(chain, [0, 0], drive={"max_linear_speed": 2, "max_joint_speed": 8})
    motion = simulation.move_to(chain.pose([12.0, 1.0]))
    assert motion.outcome.success and not limits_passed(simulation)
    assert len(motion.plan.trajectory.times) < 200


def test_a_slow_motion_has_few_points_and_an_endless_one_is_refused():
    driver = simulate(DEMO, BENT, drive={"max_linear_speed": 0.001}).driver
    plan = driver.move_to(spatial.pose([0, 0, -0.3]) @ DEMO.pose(BENT), 0.0).plan
    assert plan.duration == pytest.approx(300, rel=0.01) and len(plan.trajectory.times) < 3000
    chain = chain_of(joint("x", "prismatic", "a", "b", "1 0 0", 'lower="0" upper="9"'))
    refusal = (
        simulate(chain, [0], drive={"max_linear_speed": 0.001}).move_to(chain.pose([8.0])).outcome
    )
    assert refusal.status == Status.INVALID_REQUEST and "hours" in refusal.message


def test_a_mimic_keeps_the_limits_too_and_so_does_a_urdfs_jerk():
    turn = 'lower="-9" upper="9" velocity="50"'
    chain = chain_of(
        joint("lead", "revolute", "a", "b", "1 0 0", turn + ' jerk="30"'),
        joint(
            "mimic", "revolute", "b", "c", "0 1 0", turn, '<mimic joint="lead" multiplier="-3"/>'
        ),
    )
    (v,), (a,), (j,) = derivatives(
        time_path(Limits(chain, LimitSettings(**FREE_TOOL)), np.eye(2, 1))
    )
    assert 1.45 < 3 * v <= 1.5 and 3 * a <= 4 and j <= 30


@pytest.mark.parametrize("command_type", ["trajectory", "position"])
def test_a_fast_line_at_a_low_rate_is_straight_and_as_reported(command_type):
    drive = {"rate": 50, "max_linear_speed": 2, "max_joint_speed": 10, "max_joint_acceleration": 30}
    simulation = simulate(DEMO, BENT, command_type, drive | {"max_angular_speed": 10})
    goal = spatial.pose([-0.05, -0.55, -0.05]) @ DEMO.pose(BENT)
    motion = simulation.move_to(goal)
    path = DEMO.pose(commands(simulation))[:, :3, 3]
    assert motion.outcome.success and np.linalg.norm(np.diff(path, axis=0), axis=1).max() * 50 > 0.8
    deviation = off_line(path, path[0], goal[:3, 3])
    assert deviation < 1e-3 and deviation == pytest.approx(motion.plan.position_deviation, abs=1e-4)
