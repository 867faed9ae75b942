"""Joint states that lie, clocks that limp and streams gone bad move nothing that was not asked."""

import re
from itertools import count

import numpy as np
import pytest

from support.driving import COMMAND_TYPES, commands, limits_passed, off_line, simulate
from support.manual import ROOT
from support.robots import ARMS
from twist_tools import InvalidInputError, Status, spatial
from twist_tools.control import Driver, Mode
from twist_tools.control.modes import TRANSITIONS

DEMO = ARMS["demo"].chain()
BENT = np.array([0.3, 0.5, 1.0, -0.4, 0.8, 0.2])
START = DEMO.pose(BENT)
DOWN = [0, 0, -0.1, 0, 0, 0]

each_command_type = pytest.mark.parametrize("command_type", COMMAND_TYPES)


def down(metres):
    return spatial.pose([0, 0, -metres]) @ START


def travel(simulation):
    points = simulation.driver.chain.pose([sample.q for sample in simulation.samples])[:, :3, 3]
    return np.linalg.norm(points - points[0], axis=1).max()


@each_command_type
@pytest.mark.parametrize("rogue", [np.zeros(6), BENT + 0.05])
@pytest.mark.parametrize("phase", range(10))
def test_a_second_publisher_is_named_and_moves_nothing(command_type, rogue, phase):
    simulation, steps = simulate(DEMO, BENT, command_type), count()
    simulation.measure = lambda: simulation.arm.measure() if next(steps) % 10 else rogue
    simulation.run(0.3 + 0.01 * phase)
    for outcome in (
        simulation.driver.jog(DOWN, simulation.now),
        simulation.move_to(down(0.01)).outcome,
    ):
        assert outcome.status == Status.NO_JOINT_STATE and "second publisher" in outcome.message
    assert travel(simulation) == 0
    simulation.measure = simulation.arm.measure
    simulation.run(1.1)
    assert simulation.move_to(down(0.01)).outcome.success


@each_command_type
def test_one_first_sample_is_not_believed(command_type):
    simulation = simulate(DEMO, BENT, command_type)
    simulation.driver = Driver(DEMO, simulation.driver.settings)
    simulation.driver.observe(np.zeros(6), 0.0)
    assert "too few" in simulation.driver.jog(DOWN, 0.0).message
    assert "contradict" in simulation.move_to(down(0.01)).outcome.message
    assert travel(simulation) == 0


def test_states_that_disagree_with_the_controller_start_nothing():
    simulation = simulate(DEMO, BENT)
    simulation.measure = lambda: np.zeros(6)
    simulation.run(1.5)
    assert "its controller holds" in simulation.move_to(down(0.01)).outcome.message


@each_command_type
@pytest.mark.parametrize("reports", [True, False])
@pytest.mark.parametrize("event", ["gap", "stop", "gap in motion"])
def test_a_wrapped_joint_keeps_its_turn(command_type, event, reports):
    chain = ARMS["kinova"].chain()
    q = np.array([3.4, 3.9, 1.6, 0.2, 2.2, -3.0])
    simulation = simulate(chain, [3.0, *q[1:]], command_type)
    if not reports:
        simulation.controller_state, simulation.driver.judge.controller.state = lambda: None, None

    def wrapped():
        q = simulation.arm.q
        return np.where(chain.continuous, (q + np.pi) % (2 * np.pi) - np.pi, q)

    simulation.measure = wrapped
    motion = simulation.driver.move_to(chain.pose(q), 0.0)
    while simulation.arm.q[0] < (3.39 if event == "gap" else 3.12):
        simulation.step()
    if event == "stop":
        simulation.driver.stop()
    else:
        simulation.run(1.0 * (event == "gap"))
        simulation.measure = lambda: None
        simulation.run(0.3)
        simulation.measure = wrapped
    simulation.run(1.0)
    assert motion.outcome and simulation.arm.q[0] > np.pi
    simulation.samples.clear()
    assert simulation.move_to(
        spatial.pose([0, 0, 0.01]) @ chain.pose(simulation.arm.q)
    ).outcome.success
    assert travel(simulation) == pytest.approx(0.01, abs=1e-3)


@pytest.mark.parametrize("is_goal", [True, False])
def test_frozen_states_under_velocity_control_are_a_fault_within_a_few_cm(is_goal):
    simulation = simulate(DEMO, BENT, "velocity")
    driver, simulation.measure = simulation.driver, lambda: BENT
    if is_goal:
        driver.move_to(down(0.01), 0.0)
    simulation.run(5.0, lambda: is_goal or driver.follow(down(0.01), simulation.now))
    assert driver.last.status == Status.TRACKING_ERROR and "frozen" in driver.last.message
    assert 0.01 < travel(simulation) < 0.04 and abs(simulation.arm.v).max() < 1e-9


@each_command_type
@pytest.mark.parametrize("dt", [0.031, 0.05, 0.1])
@pytest.mark.parametrize("warned", [True, False])
def test_steps_that_are_always_long_are_right_or_refused(command_type, dt, warned):
    simulation = simulate(DEMO, BENT, command_type)
    for _ in range(10 * warned):
        simulation.step(dt)
    began, motion = simulation.now, simulation.driver.move_to(down(0.2), simulation.now)
    while not motion.outcome:
        simulation.step(dt)
    if command_type == "trajectory":
        assert motion.outcome.success and simulation.now - began < motion.plan.duration + 0.7
        assert travel(simulation) < 0.201
        for _ in range(round(1.5 / dt)):
            assert not simulation.driver.jog([0, 0.1, 0, 0, 0, 0], simulation.now)
            simulation.step(dt)
        speed = DEMO.jacobian(simulation.arm.q) @ simulation.arm.v
        np.testing.assert_allclose(speed, [0, 0.1, 0, 0, 0, 0], atol=5e-3)
    else:
        assert f"steps are {1e3 * dt:.0f} ms apart" in motion.outcome.message
        simulation.run(0.2)
        assert travel(simulation) < (1e-9 if warned else 0.05)


@each_command_type
def test_jogs_that_raise_are_silence(command_type):
    simulation = simulate(DEMO, BENT, command_type)

    def bad_jog():
        with pytest.raises(InvalidInputError, match="nan"):
            simulation.driver.jog([np.nan, 0, 0, 0, 0, 0], simulation.now)

    simulation.run(0.5, lambda: simulation.driver.jog(DOWN, simulation.now))
    simulation.run(3.0, bad_jog)
    assert simulation.driver.last.message == "the stream fell silent"
    assert 0.05 < travel(simulation) < 0.1 * (0.5 + 0.25 + 0.1)


def test_a_stream_with_an_old_stamp_is_refused():
    simulation = simulate(DEMO, BENT)
    driver = simulation.driver
    for refusal in driver.jog(DOWN, 0.0, stamp=-60.0), driver.follow(down(0.1), 0.0, stamp=60.0):
        assert refusal.status == Status.INVALID_REQUEST and "max_command_age" in refusal.message
    assert driver.state == "idle" and not driver.jog(DOWN, 0.0, stamp=-0.2)


@each_command_type
def test_a_lagging_arm_is_at_rest_when_its_stop_is_answered(command_type):
    simulation = simulate(DEMO, BENT, command_type, {"arm_lag": 0.2}, lag=0.2, delay=0.0)
    motion = simulation.driver.move_to(down(0.4), 0.0)
    simulation.run(0.8)
    simulation.driver.stop()
    while not motion.outcome:
        simulation.step()
    assert motion.outcome.status == Status.STOPPED and 0.1 < travel(simulation) < 0.3
    assert abs(simulation.arm.v).max() < 0.005
    assert simulation.move_to(START).outcome.success
    assert not limits_passed(simulation)


@each_command_type
def test_an_arm_that_is_quicker_than_arm_lag_goes_at_full_speed(command_type):
    drive = {"arm_lag": 0.3, "max_linear_speed": 0.5}
    simulation = simulate(DEMO, BENT, command_type, drive, lag=0.0, delay=0.0)
    motion = simulation.driver.move_to(down(0.4), 0.0)
    while simulation.driver.state == "moving":
        simulation.step()
        assert not simulation.driver.held_back_by
    assert motion.plan.success and abs(simulation.now - motion.plan.duration) < 0.04
    assert travel(simulation) == pytest.approx(0.4, abs=2e-3)


def test_an_arm_that_falls_behind_a_trajectory_is_waited_for():
    simulation = simulate(DEMO, BENT, lag=0.25)
    assert simulation.move_to(down(0.4)).outcome.success
    assert max(abs(sample.command - sample.q).max() for sample in simulation.samples) < 0.2
    assert (
        off_line(DEMO.pose(commands(simulation))[:, :3, 3], START[:3, 3], down(0.4)[:3, 3]) < 1e-3
    )
    assert not limits_passed(simulation)


@pytest.mark.parametrize("command_type", ["position", "velocity"])
def test_an_arm_that_something_else_moves_is_busy(command_type):
    simulation = simulate(DEMO, BENT, command_type)
    simulation.measure = lambda: BENT + 0.05 * simulation.now
    simulation.run(0.2)
    assert simulation.driver.jog(DOWN, simulation.now).status == Status.ARM_BUSY
    assert simulation.move_to(down(0.01)).outcome.status == Status.ARM_BUSY
    assert all(sample.message is None for sample in simulation.samples)


def test_the_modes_are_as_drawn_and_lead_to_idle_by_way_of_stopping():
    drawn = re.findall(r"(\w+) --> (\w+)", (ROOT / "docs/architecture.md").read_text("utf-8"))
    assert set(drawn) == {(a.value, b.value) for a in Mode for b in TRANSITIONS[a]}
    assert [mode for mode in Mode if Mode.IDLE in TRANSITIONS[mode]] == [Mode.STOPPING]
    assert all(
        Mode.STOPPING in TRANSITIONS[mode] for mode in set(Mode) - {Mode.IDLE, Mode.STOPPING}
    )


@pytest.mark.parametrize("command_type", ["trajectory", "position"])
@pytest.mark.parametrize("is_goal", [True, False])
def test_a_blocked_arm_that_is_stopped_is_not_left_pushing(command_type, is_goal):
    simulation = simulate(DEMO, BENT, command_type)
    driver = simulation.driver
    if is_goal:
        driver.move_to(down(0.4), 0.0)
    for seconds, blocked in (0.5, False), (0.4, True):
        simulation.arm.blocked[:] = blocked
        simulation.run(seconds, lambda: is_goal or driver.jog(DOWN, simulation.now))
    assert abs(simulation.arm.command - simulation.arm.q).max() > 0.01
    driver.stop()
    simulation.run(2.0)
    assert driver.state == "idle" and abs(simulation.arm.command - simulation.arm.q).max() < 1e-3


@each_command_type
@pytest.mark.parametrize("noise", [5e-4, 2e-3])
def test_noise_does_not_hide_a_blocked_arm(command_type, noise):
    simulation = simulate(DEMO, BENT, command_type, noise=noise)
    motion = simulation.driver.move_to(down(0.4), 0.0)
    simulation.run(0.6)
    simulation.arm.blocked[:] = True
    simulation.run(4.0)
    assert motion.outcome.status == Status.TRACKING_ERROR


@pytest.mark.parametrize(("hertz", "amplitude"), [(10, 2e-4), (5, 3e-4)])
def test_a_vibrating_arm_is_at_rest(hertz, amplitude):
    simulation = simulate(DEMO, BENT)
    simulation.measure = lambda: simulation.arm.q + amplitude * np.sin(6.3 * hertz * simulation.now)
    simulation.run(0.3)
    assert simulation.move_to(down(0.05)).outcome.success


def test_a_gap_in_the_states_does_not_let_the_arm_sag_anew():
    simulation = simulate(DEMO, BENT, "position", sag=0.02)
    assert simulation.move_to(down(0.01)).outcome.success
    simulation.measure = lambda: None
    simulation.run(0.3)
    simulation.measure = simulation.arm.measure
    simulation.run(0.2)
    simulation.samples.clear()
    assert simulation.move_to(down(0.01)).outcome.success and travel(simulation) < 1e-3


def test_one_late_step_under_velocity_control_is_no_fault():
    simulation = simulate(DEMO, BENT, "velocity", {"rate": 500})
    motion = simulation.driver.move_to(down(0.4), 0.0)
    simulation.run(0.6)
    simulation.step(0.15)
    simulation.run(3.0)
    assert motion.outcome.success
