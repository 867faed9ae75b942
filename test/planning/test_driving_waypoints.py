"""Waypoints on the simulated arm, plans without motion, and limits that change."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from support import jobs
from support.driving import COMMAND_TYPES, commands, limits_passed, simulate
from support.jobs import down, joints_at
from support.robots import ARMS
from twist_tools import InvalidInputError, Scene, Status, Waypoint, spatial
from twist_tools.control import Driver

UR5 = ARMS["ur5"].chain()
START = joints_at("ur5", down(0.45, -0.25, 0.2))
ACROSS = down(0.45, 0.25, 0.2)


def top_speed(simulation, since=0):
    tips = UR5.pose(commands(simulation)[since:])[:, :3, 3]
    return np.linalg.norm(np.diff(tips, axis=0), axis=1).max() * simulation.driver.settings.rate


@pytest.mark.parametrize("command_type", COMMAND_TYPES)
def test_a_pick_and_place_tells_each_waypoint_as_it_is_passed(command_type):
    q, waypoints = jobs.pick_and_place()
    simulation = simulate(UR5, q, command_type, jobs.CYCLE_LIMITS, scene=None)
    motion, told = simulation.driver.move_through(waypoints, simulation.now), []
    while not motion.outcome:
        simulation.step()
        if motion.waypoints_passed > len(told):
            told.append(UR5.pose(commands(simulation)[-1])[:3, 3])
    assert motion.outcome.success and not limits_passed(simulation)
    np.testing.assert_allclose(told, [w.pose[:3, 3] for w in waypoints], atol=0.03)
    assert simulation.now <= 3.2 or command_type != "trajectory"


def test_a_list_with_a_bad_end_moves_nothing_and_a_stop_keeps_to_the_path():
    simulation = simulate(UR5, START)
    motion = simulation.move_through([Waypoint(ACROSS), Waypoint(down(2, 0, 0))])
    assert (motion.outcome.status, motion.plan.failed_waypoint) == (Status.OUT_OF_REACH, 1)
    simulation.run(0.2)
    assert all(sample.message is None for sample in simulation.samples)
    waypoints = [Waypoint(ACROSS, blend=0.2), Waypoint(down(0.45, 0.25, 0.5))]
    motion = simulation.driver.move_through(waypoints, simulation.now)
    simulation.run(1.5)
    simulation.driver.stop()
    simulation.run(1.0)
    assert motion.outcome.status == Status.STOPPED and not limits_passed(simulation)
    assert np.linalg.norm(motion.plan.path - simulation.arm.q, axis=1).min() < 0.003


def test_arrival_is_judged_for_the_goals_tool_and_free_axis():
    simulation, tool = simulate(UR5, START, sag=0.005), spatial.pose([0, 0, 0.1])
    goal = down(0.45, 0.0, 0.1) @ spatial.pose(rpy=[0, 0, 2.0])
    motion = simulation.move_to(goal, tool=tool, free_axis="z", speed_scale=0.5)
    assert motion.outcome.success and top_speed(simulation) == pytest.approx(0.125, rel=0.03)
    T = ARMS["ur5"].oracle().pose(simulation.arm.q) @ tool
    assert motion.position_error == pytest.approx(np.linalg.norm((T - goal)[:3, 3]), abs=1e-5)
    assert motion.position_error < 1e-3 and motion.plan.joint_travel < 1.0


def test_allow_reconfigure_goes_round_a_wall_as_the_refusal_promised():
    scene = Scene(UR5)
    scene.add_box("wall", [0.5, 0.02, 0.4], spatial.pose([0.55, 0, 0.2]))
    simulation = simulate(UR5, START, scene=scene)
    refusal = simulation.move_to(ACROSS).outcome
    assert refusal.status == Status.COLLISION
    assert "allow_reconfigure would get there" in refusal.message
    assert simulation.move_to(ACROSS, allow_reconfigure=True).outcome.success
    assert not scene.collides([sample.q for sample in simulation.samples]).any()


def test_plan_only_gives_what_would_be_driven_and_disturbs_nothing():
    simulation = simulate(UR5, START)
    planned = simulation.move_to(ACROSS, plan_only=True)
    simulation.run(0.2)
    assert planned.outcome.success and not any(s.message for s in simulation.samples)
    motion = simulation.driver.move_to(ACROSS, simulation.now)
    simulation.run(0.5)
    assert simulation.move_through([Waypoint(joints=START)], plan_only=True).outcome.success
    simulation.run(3.0)
    assert motion.outcome.success
    np.testing.assert_allclose(planned.plan.spline.points, motion.plan.spline.points, atol=1e-9)


@pytest.mark.parametrize("plan_only", [False, True])
def test_a_cancel_ends_the_planning_on_its_thread(plan_only):
    with ThreadPoolExecutor(1) as pool:
        pool.submit((held := threading.Event()).wait, 20)
        driver = Driver(UR5, planner=pool, scene=False)
        for back in range(12, -1, -1):
            driver.observe(START, -0.01 * back)
        motion = driver.move_through([Waypoint(ACROSS)], 0.0, plan_only=plan_only)
        driver.cancel(motion)
        held.set()
    assert motion.outcome.status == motion.planning.result().status == Status.STOPPED


@pytest.mark.parametrize("command_type", COMMAND_TYPES)
def test_new_limits_and_a_new_tool_apply_from_the_next_motion(command_type):
    simulation = simulate(UR5, START, command_type)
    driver, tool = simulation.driver, spatial.pose([0, 0, 0.1])
    first = driver.move_to(ACROSS, simulation.now)
    simulation.run(0.5)
    driver.adjust(UR5.with_tool(tool), max_linear_speed=0.1, max_joint_jerk=100)
    simulation.run(0.5)
    assert top_speed(simulation, -20) > 0.2 and not first.outcome
    second = driver.move_to(down(0.45, -0.2, 0.1), simulation.now)
    simulation.run(0.6)
    count = len(simulation.samples)
    simulation.run(4.0)
    assert first.outcome.status == Status.PREEMPTED and second.outcome.success
    assert 0.09 < top_speed(simulation, count) <= 0.1
    assert ARMS["ur5"].oracle().confirms(simulation.arm.q, down(0.45, -0.2, 0.2), 1e-3, 1e-2)
    for bad, words in ({"max_linear_speed": 0}, "expected 0.001"), ({"rate": 50}, "no limit"):
        with pytest.raises(InvalidInputError, match=words):
            driver.adjust(**bad)
