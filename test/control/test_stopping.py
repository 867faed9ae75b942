"""Whatever goes wrong in mid-motion, the arm is braked within its limits and then left alone."""

from concurrent.futures import Future

import numpy as np
import pytest

from support.driving import COMMAND_TYPES, commands, limits_passed, off_line, simulate
from support.robots import ARMS
from twist_tools import Status, spatial
from twist_tools.control import Driver, Outcome

DEMO = ARMS["demo"].chain()
BENT = np.array([0.3, 0.5, 1.0, -0.4, 0.8, 0.2])
GOAL = spatial.pose([0, 0, -0.5]) @ DEMO.pose(BENT)

each_command_type = pytest.mark.parametrize("command_type", COMMAND_TYPES)


def at_full_speed(command_type):
    simulation = simulate(DEMO, BENT, command_type)
    motion = simulation.driver.move_to(GOAL, simulation.now)
    simulation.run(0.5)
    assert abs(simulation.arm.v).max() > 0.3
    return simulation, motion


def assert_ends(simulation, motion, status, words, within=1.0):
    simulation.run(within)
    assert motion.outcome.status == status and words in motion.outcome.message, motion.outcome
    simulation.run(0.5)
    assert all(sample.message is None for sample in simulation.samples[-50:])
    assert abs(simulation.arm.v).max() < 1e-6
    assert simulation.driver.state == "idle"


def assert_resumes(simulation):
    """See that the next motion starts from where the arm is, and arrives."""
    simulation.measure = simulation.arm.measure
    simulation.run(1.1)
    simulation.samples.clear()
    q = simulation.arm.q
    assert simulation.move_to(DEMO.pose(q) @ spatial.pose([0, 0, -0.05])).outcome.success
    np.testing.assert_allclose(commands(simulation)[0], q, atol=1e-3)


@each_command_type
@pytest.mark.parametrize("how", ["cancel", "stop"])
def test_a_cancel_or_a_stop_brakes_on_the_line(command_type, how):
    simulation, motion = at_full_speed(command_type)
    simulation.driver.cancel(motion) if how == "cancel" else simulation.driver.stop()
    assert_ends(simulation, motion, Status.STOPPED, how)
    assert not limits_passed(simulation)
    path = DEMO.pose(commands(simulation))[:, :3, 3]
    assert off_line(path, path[0], GOAL[:3, 3]) < 1e-3
    assert_resumes(simulation)


@each_command_type
@pytest.mark.parametrize(
    ("state", "words"),
    [(None, "no joint states"), ([0, np.nan, 0, 0, 0, 0], "'shoulder_lift' is nan")],
)
def test_stale_or_broken_joint_states_stop_it(command_type, state, words):
    simulation, motion = at_full_speed(command_type)
    simulation.measure = lambda: state
    assert_ends(simulation, motion, Status.NO_JOINT_STATE, words)
    assert not limits_passed(simulation)
    assert simulation.move_to(GOAL).outcome.status == Status.NO_JOINT_STATE
    assert_resumes(simulation)


def test_nothing_moves_before_the_first_joint_state():
    driver = Driver(DEMO)
    assert driver.move_to(GOAL, 0.0).outcome.status == Status.NO_JOINT_STATE
    assert driver.jog([0.1, 0, 0, 0, 0, 0], 0.0).status == Status.NO_JOINT_STATE
    assert driver.step(0.01) is None


@each_command_type
@pytest.mark.parametrize("joints", [[2], range(6)])
def test_a_blocked_arm_is_reported_and_does_not_leap_when_freed(command_type, joints):
    simulation, motion = at_full_speed(command_type)
    simulation.arm.blocked[joints] = True
    assert_ends(simulation, motion, Status.TRACKING_ERROR, "blocked", within=3.0)
    assert not set(limits_passed(simulation)) & {"speed", "acceleration"}
    q = simulation.arm.q
    simulation.arm.blocked[:] = False
    simulation.run(0.5)
    np.testing.assert_allclose(simulation.arm.q, q, atol=1e-3)
    assert_resumes(simulation)


def test_short_pushes_against_a_blocked_arm_do_not_add_up():
    simulation = simulate(DEMO, BENT, "position")
    simulation.arm.blocked[:] = True
    for _ in range(20):
        simulation.run(0.1, lambda: simulation.driver.jog([0, 0, -0.1, 0, 0, 0], simulation.now))
        simulation.run(0.7, lambda: simulation.driver.jog(np.zeros(6), simulation.now))
    assert 0.01 < abs(commands(simulation) - BENT).max() < 0.1


@each_command_type
def test_a_growing_tracking_error_stops_it(command_type):
    simulation, motion = at_full_speed(command_type)
    began = simulation.now
    simulation.measure = lambda: simulation.arm.q + np.eye(6)[5] * 3 * (simulation.now - began)
    while simulation.driver.state == "moving":
        simulation.step()
    assert simulation.now - began < 0.4
    assert "still stopping" in simulation.move_to(GOAL).outcome.message
    assert_ends(simulation, motion, Status.TRACKING_ERROR, "'wrist_3'", within=4.0)


@each_command_type
def test_joint_states_that_leap_do_not_draw_the_arm_after_them(command_type):
    simulation, motion = at_full_speed(command_type)
    simulation.measure = lambda: np.zeros(6)  # as from a second driver, or one that has restarted
    q = simulation.arm.q
    assert_ends(simulation, motion, Status.NO_JOINT_STATE, "contradict", within=3.0)
    assert abs(simulation.arm.q - q).max() < 0.2


@each_command_type
@pytest.mark.parametrize("jump", [-0.3, -100.0, 100.0])
def test_a_jump_in_time_stops_it(command_type, jump):
    simulation, motion = at_full_speed(command_type)
    q = simulation.arm.q
    simulation.now += jump
    if command_type == "velocity":  # only the clock jumps: the arm does not run on for that long
        simulation.arm.speed_scaling = 0.0
        simulation.arm.step(simulation.now)
        simulation.arm.speed_scaling = 1.0
    assert_ends(simulation, motion, Status.STOPPED, "time jumped")
    if command_type == "trajectory" and jump > 0:  # the controller has played on meanwhile
        np.testing.assert_allclose(simulation.arm.q, motion.plan.path[-1], atol=1e-6)
    else:
        assert abs(simulation.arm.q - q).max() < 0.2
    assert_resumes(simulation)


@each_command_type
def test_an_exception_in_a_step_is_raised_and_the_arm_still_brakes(command_type):
    simulation, motion = at_full_speed(command_type)
    simulation.driver.execution.tracker.step = lambda dt: 1 / 0
    with pytest.raises(ZeroDivisionError):
        simulation.step()
    assert_ends(simulation, motion, Status.STOPPED, "ZeroDivisionError")


def test_a_killed_driver_leaves_a_goal_to_finish_and_a_stream_to_stop_within_the_limits():
    for steps in range(5, 80, 10):
        for is_goal in (True, False):
            simulation = simulate(DEMO, [2.8, *BENT[1:]], lag=0.0, delay=0.0)
            driver, goal = simulation.driver, DEMO.pose([3.1, *BENT[1:]])
            if is_goal:
                driver.move_to(goal, 0.0, allow_reconfigure=True)
            for _ in range(steps):
                assert is_goal or not driver.follow(goal, simulation.now)
                simulation.step()
            driver.step = lambda now: None
            simulation.run(2.0)
            assert not simulation.arm.v.any() and not limits_passed(simulation)
            assert simulation.arm.q[0] > (3.099 if is_goal else 2.8)


@each_command_type
def test_late_steps_make_no_leap_and_the_goal_is_still_reached(command_type):
    simulation, motion = at_full_speed(command_type)
    random = np.random.default_rng(0)
    longest = 5 if command_type == "velocity" else 20  # a velocity runs on unchecked meanwhile
    simulation.samples.clear()
    while not motion.outcome:
        # The arm runs on at its own rate while the driver is held up.
        for _ in range(random.choice([0, 1, 5, longest], p=[0.8, 0.1, 0.06, 0.04])):
            simulation.now += 0.01
            simulation.arm.step(simulation.now)
        before, dt = simulation.arm.command, random.uniform(0.001, 0.01)
        simulation.step(dt)
        if command_type == "velocity":
            assert abs(simulation.arm.command).max() < 1.5
        elif command_type == "position":  # at most one period's travel, and a little catching up
            assert abs(simulation.arm.command - before).max() < 0.015 + 0.0031
        else:
            assert abs(simulation.arm.command - before).max() < 1.5 * dt
    assert motion.outcome.success
    path = DEMO.pose([sample.q for sample in simulation.samples])[:, :3, 3]
    assert off_line(path, DEMO.pose(BENT)[:3, 3], GOAL[:3, 3] - [0, 0, 0.02]) < 0.005


@each_command_type
def test_without_time_to_brake_a_last_word_leaves_the_arm_still(command_type):
    simulation, motion = at_full_speed(command_type)
    message = simulation.driver.abandon(Outcome(Status.STOPPED, "no clock"))
    assert (message is not None) == (command_type != "position")
    if message is not None:
        simulation.arm.send(message, simulation.now)
    assert_ends(simulation, motion, Status.STOPPED, "no clock")
    assert_resumes(simulation)


@each_command_type
@pytest.mark.parametrize("name", ["demo", "panda", "so101"])
def test_no_run_of_requests_passes_a_limit(command_type, name):
    chain, random = ARMS[name].chain(), np.random.default_rng(4)
    simulation = simulate(chain, (), command_type)
    driver, motions, moved = simulation.driver, [], set()
    for _ in range(40):
        pose = chain.pose(random.uniform(chain.lower, chain.upper))
        twist = random.normal(size=6)
        kind, seconds = random.integers(5), random.uniform(0.02, 1.0)
        if kind == 0:
            motions.append(driver.move_to(pose, simulation.now, allow_reconfigure=True))
        elif kind == 1:
            driver.stop()
        for _ in range(round(100 * seconds)):
            if kind == 2:
                driver.jog(twist, simulation.now)
            elif kind == 3:
                driver.follow(pose, simulation.now)
            simulation.step()
            if abs(simulation.arm.v).max() > 0.3:
                moved.add(driver.state)
    driver.stop()
    simulation.run(1.5)
    assert driver.state == "idle" and all(motion.outcome for motion in motions)
    assert moved >= {"moving", "jogging", "following", "stopping"}
    assert not limits_passed(simulation)


def test_planning_that_raises_is_answered_and_disturbs_no_motion():
    simulation, motion = at_full_speed("velocity")
    failed = Future()
    failed.set_exception(ZeroDivisionError())
    simulation.driver._plan = lambda *_: failed
    assert "ZeroDivisionError" in simulation.move_to(DEMO.pose(BENT)).outcome.message
    assert_ends(simulation, motion, Status.SUCCESS, "arrived", within=3.0)
