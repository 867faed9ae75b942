"""The simulated arm takes, samples and refuses commands as ros2_control's controllers do."""

import numpy as np
import pytest

from support.robots import ARMS
from twist_tools import InvalidInputError
from twist_tools.control import ArmSettings, SimulatedArm, Trajectory

DEMO = ARMS["demo"].chain()
ONES = np.ones((1, 6))


def arm_at_zero(**settings):
    return SimulatedArm(DEMO, ArmSettings(**{"initial_positions": [0] * 6, "lag": 0, **settings}))


def run(arm, start, end):
    for time in np.arange(round(1000 * start), round(1000 * end) + 1) / 1000:
        arm.step(time)
    return arm.q[0]


def trajectory(times, positions, velocities=None, start=None):
    rates = None if velocities is None else np.array(velocities)[:, None] * ONES
    return Trajectory(
        np.array(times, float), np.array(positions)[:, None] * ONES, rates, None, start
    )


def test_it_is_cubic_with_velocities_and_linear_without():
    cubic = trajectory([0, 2], [0, 8], [0, 12])
    assert cubic.sample(0.5)[0] == pytest.approx(0.5**3)
    assert trajectory([0, 2], [0, 8]).sample(0.5)[0] == pytest.approx(2)
    assert cubic.sample(3.0)[0] == pytest.approx(8)


def test_a_first_point_in_the_future_is_approached_from_the_measured_state():
    arm = arm_at_zero()
    arm.send(trajectory([1.0], [0.5]), 0.0)
    assert run(arm, 0, 0.5) == pytest.approx(0.25, abs=1e-3)
    arm.send(trajectory([1.0], [0.0]), 0.5)  # replaces the first
    assert run(arm, 0.5, 1.0) == pytest.approx(0.125, abs=1e-3)


@pytest.mark.parametrize(
    ("message", "words"),
    [
        (trajectory([], []), "no points"),
        (trajectory([0.1, 0.2], [0, 1], start=0.1), "ended"),
        (trajectory([2, 2], [0, 1]), "strictly increase"),
        (trajectory([2, 3], [0, 1], [0, 1e-6]), "last point"),
        (np.zeros(5), "5 numbers came for 6 joints"),
        (np.full(6, np.nan), "not finite"),
    ],
)
def test_what_a_controller_refuses_changes_nothing(message, words):
    arm = arm_at_zero(command_type="trajectory" if isinstance(message, Trajectory) else "position")
    with pytest.raises(InvalidInputError, match=words):
        arm.send(message, 1.0)
    assert run(arm, 1, 4) == 0


def test_an_array_is_in_the_controllers_order_and_a_velocity_outlives_its_sender():
    arm = arm_at_zero(command_type="velocity", controller_joints=np.roll(DEMO.joint_names, 1))
    arm.send(np.array([0, 1.0, 0, 0, 0, 0]), 0.0)
    assert run(arm, 0, 2) == pytest.approx(2) and not arm.q[1:].any()
    assert run(arm, 2, 4) == DEMO.upper[0]


def test_lag_delay_sag_noise_and_the_slider():
    def after(seconds, **settings):
        arm = arm_at_zero(command_type="position", **settings)
        arm.send(np.full(6, 0.01), 0.0)
        return run(arm, 0, seconds)

    assert after(0.1, lag=0.1) == pytest.approx(0.01 * (1 - np.exp(-1)))
    assert after(0.099, delay=0.1) == 0 < after(0.102, delay=0.1)
    assert after(1, sag=0.01) == pytest.approx(0, abs=1e-9)
    assert after(0.2, lag=0.1, speed_scaling=0.5) == pytest.approx(after(0.1, lag=0.1), rel=0.01)
    arm = arm_at_zero(noise=1e-3)
    assert np.std([arm.measure() for _ in range(500)]) == pytest.approx(1e-3, rel=0.1)


def test_the_slider_slows_a_trajectorys_time_and_a_new_one_starts_at_its_unscaled_age():
    arm = arm_at_zero(speed_scaling=0.5)
    arm.send(trajectory([0, 2], [0, 1]), 0.0)
    assert run(arm, 0, 1) == pytest.approx(0.25, abs=1e-3)
    arm.send(trajectory([0, 2], [0, 1], start=1e-9), 1.0)
    run(arm, 1, 1.001)
    assert arm.controller_state().positions == pytest.approx(0.5, abs=1e-3)


def test_an_inactive_controller_is_deaf_and_silent_and_holds_when_it_is_active_again():
    arm = arm_at_zero()
    arm.send(trajectory([0, 2], [0, 1]), 0.0)
    run(arm, 0, 0.5)
    arm.deactivate()
    arm.send(trajectory([0, 2], [0, -1]), 0.5)
    assert run(arm, 0.5, 1) == pytest.approx(0.25, abs=1e-3) and not arm.controller_state()
    arm.activate()
    assert run(arm, 1, 2) == pytest.approx(0.25, abs=1e-3) and arm.controller_state()


@pytest.mark.parametrize("name", ARMS)
def test_it_starts_clear_of_singularities_and_limits(name):
    chain = ARMS[name].chain()
    q = SimulatedArm(chain).q
    assert chain.unitless_singular_values(q)[-1] > 0.05
    assert np.all(abs(q - chain.mid_range) <= 0.4 * (chain.upper - chain.lower))
