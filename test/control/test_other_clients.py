"""What another client has left a forward position controller commanding is kept."""

import numpy as np
import pytest

from support.robots import ARMS
from support.streams import READY
from twist_tools import InvalidInputError, Status
from twist_tools.control import ArmSettings, DriveSettings, Outcome, Simulation

PANDA = ARMS["panda"].chain()
JOINTS = ("panda_finger_joint1", *PANDA.joint_names[::-1])
UP = [0, 0, 0.001, 0, 0, 0]


@pytest.fixture
def simulation():
    drive = DriveSettings(command_type="position", controller_joints=JOINTS)
    arm = ArmSettings(initial_positions=tuple(READY["panda"]), sag=0.02)
    return Simulation(PANDA, drive, arm, scene=False)


def send(simulation, command, seconds):
    simulation.arm.send(command, simulation.now)
    simulation.driver.observe_command(command, simulation.now)
    simulation.run(seconds)


def commands_of_a_slow_jog(simulation):
    simulation.samples.clear()
    simulation.run(0.2, lambda: simulation.driver.jog(UP, simulation.now))
    simulation.run(1.0)
    return np.array([s.message for s in simulation.samples if s.message is not None])


def test_the_arm_does_not_sag_anew(simulation):
    send(simulation, command := simulation.arm.command + 0.01, 0.6)
    assert abs(commands_of_a_slow_jog(simulation)[0] - command).max() < 1e-5


def test_a_grip_is_kept_through_several_motions(simulation):
    command = simulation.arm.command.copy()
    send(simulation, np.append(0.04, command[1:]), 0.8)
    send(simulation, command, 0.08)
    simulation.arm.blocked[-1] = True
    simulation.run(0.5)
    assert 0.01 < simulation.arm.q[-1] < 0.03
    for _ in range(2):
        assert set(commands_of_a_slow_jog(simulation)[:, 0]) == {0.0}


def test_a_grip_that_is_tightened_or_eased_in_place_is_kept(simulation):
    simulation.arm.blocked[-1] = True
    for grip in (-0.02, -0.001):
        send(simulation, np.append(grip, simulation.arm.command[1:]), 1.5)
        assert set(commands_of_a_slow_jog(simulation)[:, 0]) == {grip}


def test_a_grip_outlasts_a_motion_that_was_abandoned(simulation):
    send(simulation, np.append(-0.02, simulation.arm.command[1:]), 1.5)
    simulation.run(0.1, lambda: simulation.driver.jog(UP, simulation.now))
    simulation.driver.abandon(Outcome(Status.STOPPED, "the clock stands still"))
    simulation.run(1.0)
    assert set(commands_of_a_slow_jog(simulation)[:, 0]) == {-0.02}


def test_a_joint_that_has_since_been_moved_by_other_means_stays_where_it_is(simulation):
    send(simulation, simulation.arm.command.copy(), 1.5)
    simulation.arm.send(np.append(0.03, simulation.arm.command[1:]), simulation.now)
    simulation.run(1.0)
    assert commands_of_a_slow_jog(simulation)[:, 0] == pytest.approx(0.03, abs=1e-5)


def test_a_client_that_repeats_a_command_has_the_arm(simulation):
    for _ in range(5):
        send(simulation, simulation.arm.command.copy(), 0.1)
        assert simulation.driver.jog(UP, simulation.now).status == Status.ARM_BUSY
    simulation.run(0.2)
    assert simulation.driver.jog(UP, simulation.now) is None


def test_a_command_that_does_not_fit_is_named(simulation):
    with pytest.raises(InvalidInputError, match="values"):
        simulation.driver.observe_command(np.zeros(7), 0.0)
