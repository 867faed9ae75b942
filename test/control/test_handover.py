"""Trajectory controllers of each kind, behind a slider, a slow network or another clock."""

from collections import deque
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest

from support.driving import commands, limits_passed, simulate
from support.robots import ARMS
from twist_tools import InvalidInputError, Status, spatial
from twist_tools.control import Trajectory

DEMO = ARMS["demo"].chain()
BENT = np.array([0.3, 0.5, 1.0, -0.4, 0.8, 0.2])
GOAL = spatial.pose([0, 0, -0.4]) @ DEMO.pose(BENT)
DOWN = [0, 0, -0.15, 0, 0, 0]


def controller(tells="time", **arm):
    """Return a simulation at 500 Hz. It `tells` its time, only its reference, or nothing."""
    simulation = simulate(DEMO, BENT, drive={"rate": 500}, **arm)
    if tells == "reference":
        state = simulation.arm.controller_state
        simulation.controller_state = lambda: state()._replace(start=None, elapsed=0.0)
    elif tells == "nothing":
        simulation.controller_state, simulation.driver.judge.controller.state = lambda: None, None
    return simulation


def delay_by(simulation, seconds):
    """Hold each message up for `seconds()`, keeping their order."""
    queue = deque()

    def deliver(message):
        queue.extend([(simulation.now, message)] if message else [])
        while queue and queue[0][0] + seconds() <= simulation.now + 1e-9:
            with suppress(InvalidInputError):  # it has expired
                simulation.arm.send(queue.popleft()[1], simulation.now)

    simulation.deliver = deliver


def jog(simulation, seconds):
    simulation.run(seconds, lambda: simulation.driver.jog(DOWN, simulation.now))


def largest_step(simulation):
    return abs(np.diff(commands(simulation), 2, axis=0)).max()


def test_a_goal_is_handed_over_once():
    simulation = controller()
    motion = simulation.move_to(GOAL)
    (sent,) = (sample.message for sample in simulation.samples if sample.message)
    assert motion.outcome.success and sent.start is None
    np.testing.assert_allclose(sent.sample(0.7)[0], motion.plan.positions_at(0.7), atol=1e-7)


@pytest.mark.parametrize("tells", ["time", "reference"])
@pytest.mark.parametrize("slider", [1.0, 0.6, 0.1])
def test_a_slider_slows_streams_and_stops_without_a_step(tells, slider):
    simulation = controller(tells, speed_scaling=slider)
    jog(simulation, 0.5 / slider)
    speed = (DEMO.jacobian(simulation.arm.q) @ simulation.arm.v)[2]
    assert speed == pytest.approx(-0.15 * slider, rel=0.05)
    simulation.run(0.3)
    motion = simulation.driver.move_to(GOAL, simulation.now)
    simulation.run(0.8 / slider)
    simulation.driver.stop()
    simulation.run(0.3 + 0.5 / slider)
    assert motion.outcome.message == "stopped on request" and 0.1 < motion.progress < 0.9
    assert largest_step(simulation) < 5e-4


@pytest.mark.parametrize("tells", ["time", "reference"])
def test_a_pause_is_no_fault_and_a_stop_in_it_is_final(tells):
    simulation = controller(tells)
    motion = simulation.driver.move_to(GOAL, 0.0)
    simulation.run(0.5)
    simulation.arm.speed_scaling = 0.0
    simulation.run(5.0)
    assert not motion.outcome and simulation.driver.held_back_by == "the arm"
    simulation.driver.stop()
    simulation.run(0.3)
    assert motion.outcome.status == Status.STOPPED
    q, simulation.arm.speed_scaling = simulation.arm.q, 1.0
    simulation.run(0.5)
    np.testing.assert_allclose(simulation.arm.q, q, atol=2e-4)
    assert simulation.move_to(GOAL).outcome.success


@pytest.mark.parametrize("seconds", [0.05, 0.1, 0.2, 0.4])
@pytest.mark.parametrize("what", ["stream", "stop", "goal and stop"])
def test_messages_that_are_held_up_make_no_step(what, seconds):
    simulation, held = controller(), [0.0]
    delay_by(simulation, lambda: held[0])
    driver = simulation.driver
    if what == "stream":
        jog(simulation, 0.5)
        held[0] = np.inf
        jog(simulation, seconds)
        held[0] = 0.0
        jog(simulation, 0.6)
        assert driver.state == "jogging" and abs(simulation.arm.v).max() > 0.3
    else:
        held[0] = np.inf if what == "goal and stop" else 0.0
        motion = driver.move_to(GOAL, 0.0)
        simulation.run(0.5)
        held[0] = np.inf
        driver.stop()
        simulation.run(seconds)
        held[0] = 0.0
        simulation.run(1.0)
        assert motion.outcome.status == Status.STOPPED and motion.position_error > 0.1
        assert abs(simulation.arm.v).max() < 1e-6
    assert largest_step(simulation) < 5e-4


def test_a_stream_that_takes_over_stops_the_goal_even_if_that_stop_is_lost():
    simulation = controller()
    simulation.driver.move_to(GOAL, 0.0)
    simulation.run(0.4)
    assert abs(simulation.arm.v).max() > 0.3
    deliver, simulation.deliver = simulation.deliver, lambda message: None
    for seconds in (0.1, 1.0):
        simulation.run(
            seconds, lambda: simulation.driver.jog([0, 0.05, 0, 0, 0, 0], simulation.now)
        )
        simulation.deliver = deliver
    twist = DEMO.jacobian(simulation.arm.q) @ simulation.arm.v
    np.testing.assert_allclose(twist, [0, 0.05, 0, 0, 0, 0], atol=2e-3)
    assert largest_step(simulation) < 5e-4


@pytest.mark.parametrize("seconds", [0.01, 0.05, 0.15])
def test_a_steady_delay_is_learned(seconds):
    simulation = controller()
    delay_by(simulation, lambda: seconds)
    jog(simulation, 1.5)
    assert (DEMO.jacobian(simulation.arm.q) @ simulation.arm.v)[2] == pytest.approx(-0.15, rel=0.05)
    simulation.run(1.5)
    motion = simulation.driver.move_to(DEMO.pose(BENT), simulation.now)
    simulation.run(0.4)
    simulation.driver.stop()
    simulation.run(1.5)
    assert motion.outcome.status == Status.STOPPED and largest_step(simulation) < 5e-4


def put_clock_ahead(simulation, seconds):
    """Have the controller's clock be `seconds()` ahead. A trajectory keeps its start."""
    driver, arm, starts = simulation.driver, simulation.arm, {}
    observe, state = driver.observe, simulation.controller_state
    driver.observe = lambda q, now: observe(q, now, stamp=now + seconds())
    driver.judge.controller.forget_clock()

    def shifted(told):
        start = starts.setdefault(told.start, told.start + seconds())
        return told._replace(time=told.time + seconds(), start=start)

    simulation.controller_state = lambda: (told := state()) and shifted(told)
    simulation.deliver = lambda m: (
        m and arm.send(replace(m, start=m.start and m.start - seconds()), simulation.now)
    )


@pytest.mark.parametrize("tells", ["time", "nothing"])
@pytest.mark.parametrize("seconds", [-3.0, -0.2, 0.2, 3.0])
def test_a_stop_just_after_the_controllers_clock_is_set_makes_no_step(tells, seconds):
    simulation = controller(tells)
    put_clock_ahead(simulation, lambda: seconds * (simulation.now > 0.5))
    motion = simulation.driver.move_to(GOAL, 0.0)
    simulation.run(0.506)
    simulation.driver.stop()
    simulation.run(1.5)
    assert motion.outcome.message == "stopped on request" and motion.progress < 0.2
    assert largest_step(simulation) < 2e-3


@pytest.mark.parametrize("tells", ["time", "nothing"])
@pytest.mark.parametrize("ahead", [-0.18, 0.1])
def test_the_controllers_clock_has_no_effect(tells, ahead):
    simulation = controller(tells)
    arm = simulation.arm
    put_clock_ahead(simulation, lambda: ahead)
    simulation.run(0.1)
    jog(simulation, 1.0)
    assert (DEMO.jacobian(arm.q) @ arm.v)[2] == pytest.approx(-0.15, rel=0.02)
    simulation.run(1.0)
    assert simulation.move_to(GOAL).outcome.success and largest_step(simulation) < 1e-4
    assert tells == "nothing" or not limits_passed(simulation)


def test_a_node_whose_time_stood_still_does_not_misjudge_the_controllers_clock():
    """So it is until a simulator's /clock has been discovered."""
    simulation = controller()
    driver, arm = simulation.driver, simulation.arm
    for _ in range(200):
        simulation.now += 0.002
        arm.step(simulation.now)
        driver.observe(arm.measure(), 0.0)
        driver.observe_controller(arm.controller_state(), 0.0)
    simulation.step()
    assert driver.judge.controller.clock(simulation.now) == pytest.approx(simulation.now, abs=0.003)
    jog(simulation, 0.6)
    assert (DEMO.jacobian(arm.q) @ arm.v)[2] == pytest.approx(-0.15, rel=0.02)


@pytest.mark.parametrize("tells", ["time", "reference", "nothing"])
@pytest.mark.parametrize("first", ["node", "controller"])
def test_the_stop_for_a_looping_clock_is_played_at_once_whoever_sees_that_first(tells, first):
    simulation = controller(tells)
    driver, arm = simulation.driver, simulation.arm
    motion = driver.move_to(GOAL, 0.0)
    simulation.run(0.5)
    before, simulation.now = simulation.now, -100.0
    if first == "controller":
        arm.step(simulation.now)
    if state := simulation.controller_state():
        driver.observe_controller(state, before if first == "controller" else simulation.now)
    stop = driver.step(simulation.now)
    arm.step(simulation.now)
    simulation.deliver(stop)
    simulation.run(0.5)
    assert stop.start is None and arm.controller.is_finished
    assert "time jumped" in motion.outcome.message and motion.progress < 0.2
    assert largest_step(simulation) < 2e-3


def test_another_client_that_takes_the_controller_is_left_alone():
    simulation = controller()
    motion = simulation.driver.move_to(GOAL, 0.0)
    simulation.run(0.5)
    theirs = Trajectory(np.array([1.0]), np.array([BENT]), np.zeros((1, 6)))
    simulation.arm.send(theirs, simulation.now)
    simulation.samples.clear()
    simulation.run(0.5)
    assert motion.outcome.status == Status.PREEMPTED
    assert simulation.move_to(GOAL).outcome.status == Status.ARM_BUSY
    simulation.run(1.0)
    np.testing.assert_allclose(simulation.arm.q, BENT, atol=1e-6)
    assert all(sample.message is None for sample in simulation.samples)


def test_a_trajectory_that_is_never_taken_is_a_fault():
    simulation = controller()
    simulation.deliver = lambda message: None
    outcome = simulation.move_to(GOAL).outcome
    assert outcome.status == Status.NO_CONTROLLER and "has not taken" in outcome.message


def test_a_gap_in_the_controllers_state_brakes_the_goal():
    simulation = controller()
    motion = simulation.driver.move_to(GOAL, 0.0)
    simulation.run(0.4)
    state, simulation.controller_state = simulation.controller_state, lambda: None
    simulation.run(0.3)
    simulation.controller_state = state
    simulation.run(1.0)
    assert motion.outcome.status == Status.NO_CONTROLLER and motion.position_error > 0.15
    assert largest_step(simulation) < 5e-4 and abs(simulation.arm.v).max() < 1e-6


@pytest.mark.parametrize("seconds", [0.1, 0.4, np.inf])
def test_a_silent_controller_may_get_its_goal_late_or_never(seconds):
    simulation = controller("nothing")
    deliver, simulation.deliver = simulation.deliver, lambda message: None
    if seconds < np.inf:
        delay_by(simulation, lambda: seconds)
    motion = simulation.driver.move_to(GOAL, 0.0)
    simulation.run(0.1)
    simulation.deliver = deliver if seconds == np.inf else simulation.deliver
    simulation.run(4.0)
    assert motion.outcome.status == (Status.SUCCESS if seconds < np.inf else Status.TRACKING_ERROR)
    assert largest_step(simulation) < 5e-4


def test_a_stop_that_a_silent_controller_never_gets_is_told_of_and_throws_nothing_back():
    simulation = controller("nothing")
    motion = simulation.driver.move_to(GOAL, 0.0)
    simulation.run(0.4)
    deliver, simulation.deliver = simulation.deliver, lambda message: None
    simulation.driver.stop()
    simulation.run(0.1)
    simulation.deliver = deliver
    simulation.run(5.0)
    assert motion.outcome.status == Status.TRACKING_ERROR and largest_step(simulation) < 5e-3


@pytest.mark.parametrize("tells", ["time", "reference"])
def test_a_stop_ends_wherever_between_two_knots_the_controller_is_paused(tells):
    for steps in range(100, 108):
        simulation = controller(tells, speed_scaling=0.31)
        motion = simulation.driver.move_to(GOAL, 0.0)
        simulation.run(0.002 * steps)
        simulation.arm.speed_scaling = 0.0
        simulation.run(0.1)
        simulation.driver.stop()
        simulation.run(0.5)
        assert motion.outcome == (Status.STOPPED, "stopped on request")
