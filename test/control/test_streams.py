"""Jogging by twists, and following a target."""

from itertools import islice

import numpy as np
import pytest

from support.driving import (
    COMMAND_TYPES,
    DRIVEN_ARMS,
    commands,
    limits_passed,
    nearby_goals,
    off_line,
    simulate,
)
from support.robots import ARMS
from twist_tools import InvalidInputError, Status, spatial

DEMO = ARMS["demo"].chain()
BENT = np.array([0.3, 0.5, 1.0, -0.4, 0.8, 0.2])
START = DEMO.pose(BENT)
DOWN = np.array([0, 0, -0.1, 0, 0, 0])


def jog(simulation, twist, seconds, **options):
    simulation.run(seconds, lambda: simulation.driver.jog(twist, simulation.now, **options))


@pytest.mark.parametrize("command_type", COMMAND_TYPES)
@pytest.mark.parametrize("in_tool_axes", [False, True])
def test_the_tool_gets_the_twist_and_does_not_drift(command_type, in_tool_axes):
    twist = np.array([-0.05, 0.03, -0.04, 0.1, -0.1, 0.2])
    simulation = simulate(DEMO, BENT, command_type)
    jog(simulation, twist, 1.5, in_tool_axes=in_tool_axes)
    frame = "LOCAL" if in_tool_axes else "LOCAL_WORLD_ALIGNED"
    jacobian = ARMS["demo"].oracle().jacobian(simulation.arm.q, frame)
    np.testing.assert_allclose(jacobian @ simulation.arm.v, twist, atol=2e-3)
    simulation.run(1.0)
    assert simulation.driver.state == "idle" and not limits_passed(simulation)
    end = DEMO.pose(simulation.arm.q)
    if in_tool_axes:
        travelled = spatial.log6(spatial.inverse(START) @ end)
    else:
        travelled = np.append((end - START)[:3, 3], spatial.log6(end @ spatial.inverse(START))[3:])
    np.testing.assert_allclose(travelled, twist * travelled[5] / twist[5], atol=3e-4)


@pytest.mark.parametrize("in_tool_axes", [False, True])
def test_the_tool_turns_about_a_pivot(in_tool_axes):
    pivot = np.array([0.05, 0, 0.15, 1])
    simulation = simulate(DEMO, BENT)
    jog(simulation, [0, 0, 0, 0.3, 0.3, 0], 1.0, in_tool_axes=in_tool_axes, pivot=pivot[:3])
    simulation.run(1.0)
    poses = DEMO.pose(commands(simulation))
    assert abs(poses @ pivot - START @ pivot).max() < 2e-4
    assert np.linalg.norm((poses[-1] - START)[:3, 3]) > 0.03


@pytest.mark.parametrize("name", DRIVEN_ARMS)
def test_it_halts_at_the_end_of_its_way_and_backs_out(name):
    chain, random, reasons = ARMS[name].chain(), np.random.default_rng(0), set()
    for q, _ in islice(nearby_goals(name, seed=4), 5):
        way = random.normal(size=3)
        twist = np.append(way / np.linalg.norm(way), np.zeros(3))  # four times the speed limit
        simulation = simulate(chain, q, "position")
        jog(simulation, twist, 14.0)
        assert abs(simulation.arm.v).max() < 1e-2
        reasons.add(simulation.driver.held_back_by)
        start, farthest = chain.pose([q, simulation.arm.q])[:, :3, 3]
        jog(simulation, -twist, 1.5)
        simulation.run(1.5)
        path = chain.pose(commands(simulation))[:, :3, 3]
        assert (farthest - path[-1]) @ twist[:3] > 0.01
        assert off_line(path, start - 3 * twist[:3], farthest + twist[:3]) < 1e-3
        assert not limits_passed(simulation)
    assert all("singularity" in reason or "the limit of joint" in reason for reason in reasons)


@pytest.mark.parametrize(("name", "axis"), [("ur5", 0), ("demo", 2)])
def test_it_does_not_freeze_at_a_singular_start(name, axis):
    chain = ARMS[name].chain()
    simulation = simulate(chain, np.zeros(6))
    jog(simulation, -0.1 * np.eye(6)[axis], 3.0)
    shift = (chain.pose(simulation.arm.q) - chain.pose(np.zeros(6)))[:3, 3]
    assert shift[axis] < -0.15 and abs(np.delete(shift, axis)).max() < 1e-3


@pytest.mark.parametrize("command_type", COMMAND_TYPES)
def test_a_moving_target_is_followed_and_a_still_one_is_reached(command_type):
    def target(time):
        return START @ spatial.pose([0.05 * np.sin(time), 0, -0.02 * time], rpy=[0, 0, 0.1 * time])

    simulation, oracle = simulate(DEMO, BENT, command_type), ARMS["demo"].oracle()
    simulation.run(3.0, lambda: simulation.driver.follow(target(simulation.now), simulation.now))
    assert (
        max(oracle.errors(sample.q, target(sample.time))[0] for sample in simulation.samples)
        < 0.015
    )
    simulation.run(2.0, lambda: simulation.driver.follow(START, simulation.now))
    assert oracle.confirms(simulation.arm.q, START, 1e-4, 1e-3)
    simulation.run(0.5)
    assert simulation.driver.last.message == "the stream fell silent"
    assert not limits_passed(simulation)


def test_zeros_are_silence():
    simulation = simulate(DEMO, BENT)
    jog(simulation, np.zeros(6), 0.2)
    assert all(sample.message is None for sample in simulation.samples)
    motion = simulation.driver.move_to(DEMO.pose(BENT + 0.1), simulation.now)
    jog(simulation, np.zeros(6), 2.0)
    assert motion.outcome.success
    jog(simulation, DOWN, 0.5)
    jog(simulation, np.zeros(6), 0.01)
    assert simulation.driver.state == "stopping"


@pytest.mark.parametrize("command_type", COMMAND_TYPES)
def test_a_stream_takes_over_from_a_goal_and_refuses_others(command_type):
    simulation = simulate(DEMO, BENT, command_type)
    driver = simulation.driver
    motion = driver.move_to(spatial.pose([0, -0.3, 0]) @ START, simulation.now)
    simulation.run(0.5)
    jog(simulation, DOWN, 0.5)
    assert motion.outcome == (Status.PREEMPTED, "a stream took over")
    assert "a stream is driving" in simulation.move_to(START).outcome.message
    assert driver.follow(START, simulation.now).status == Status.PREEMPTED
    simulation.run(0.27)
    assert driver.state == "stopping"
    assert simulation.move_to(START).outcome.success
    assert not limits_passed(simulation)


def test_after_a_stop_a_stream_must_be_silent_for_half_a_second():
    simulation = simulate(DEMO, BENT)
    jog(simulation, DOWN, 0.5)
    simulation.driver.stop()
    for _ in range(3):
        jog(simulation, DOWN, 1.0)
        assert simulation.driver.state == "idle"
        jog(simulation, np.zeros(6), 0.45)
    jog(simulation, np.zeros(6), 0.1)
    jog(simulation, DOWN, 0.1)
    assert simulation.driver.state == "jogging"


@pytest.mark.parametrize("jump", [-10.0, 10.0])
def test_a_jump_in_time_is_not_the_silence_that_a_stream_owes(jump):
    simulation = simulate(DEMO, BENT)
    jog(simulation, DOWN, 0.5)
    for _ in range(2):
        simulation.now += jump
        jog(simulation, DOWN, 1.0)
        assert simulation.driver.state == "idle"


def test_a_bad_twist_is_named_and_moves_nothing():
    simulation = simulate(DEMO, BENT)
    with pytest.raises(InvalidInputError, match="twist contains nan"):
        simulation.driver.jog([np.nan, 0, 0, 0, 0, 0], 0.0)
    assert simulation.driver.state == "idle"


@pytest.mark.parametrize("command_type", COMMAND_TYPES)
def test_a_jog_goes_on_after_a_late_step(command_type):
    simulation = simulate(DEMO, BENT, command_type)
    jog(simulation, DOWN, 0.5)
    simulation.step(0.15)
    jog(simulation, DOWN, 1.0)
    twist = DEMO.jacobian(simulation.arm.q) @ simulation.arm.v
    np.testing.assert_allclose(twist, DOWN, atol=2e-3)
