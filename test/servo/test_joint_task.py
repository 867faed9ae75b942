"""Jogging the joints."""

import numpy as np
import pytest

from support.driving import COMMAND_TYPES, limits_passed, simulate
from support.robots import ARMS
from support.streams import READY
from twist_tools import InvalidInputError, Status


@pytest.mark.parametrize("command_type", COMMAND_TYPES)
def test_the_joints_get_their_velocities_even_through_a_singularity(command_type):
    simulation = simulate(ARMS["ur5"].chain(), [0, -1.2, 1.5, 0, -0.2, 0], command_type)
    driver, velocities = simulation.driver, [0.1, 0, 0, 0, 0.4, -0.2]
    simulation.run(1.2, lambda: driver.jog_joints(velocities, simulation.now))
    np.testing.assert_allclose(simulation.arm.v, velocities, atol=2e-3)
    assert simulation.arm.q[4] > 0.1 and driver.state == "jogging_joints"
    assert driver.jog(np.ones(6), simulation.now).status == Status.PREEMPTED
    driver.jog_joints(np.zeros(6), simulation.now)
    simulation.run(1.0)
    assert driver.state == "idle" and not limits_passed(simulation)


def test_all_halt_where_one_must(ready):
    arm, velocities = ready("panda"), np.array([0.2, 0, 0, 0, 0, 0, 3.0])
    arm.run(5.0, lambda now: arm.driver.jog_joints(velocities, now))
    travel = arm.q - READY["panda"]
    np.testing.assert_allclose(travel, velocities * travel[6] / 3.0, atol=1e-4)
    assert 0 < arm.chain.upper[6] - arm.q[6] < 0.006
    assert arm.driver.held_back_by == "the limit of joint 'panda_joint7'"


def test_the_wrong_count_is_named(ready):
    with pytest.raises(InvalidInputError, match="velocities"):
        ready("panda").driver.jog_joints(np.ones(6), 0.0)
