"""A twist from poses: exact when steady, quiet in noise, and blind to jumps and gaps."""

import numpy as np
import pinocchio
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from support.motions import TURN, turning
from support.paths import base_in_odom, own_twist
from twist_tools import InvalidInputError, spatial
from twist_tools.frames import VelocityFit

EPOCH = 1_700_000_000 * 10**9


def run(times, poses, fit=None):
    """Return the twists, with NaN where there is none."""
    fit = fit or VelocityFit()
    twists = [fit.add(EPOCH + round(1e9 * t), T) for t, T in zip(times, poses, strict=True)]
    return np.array([np.full(6, np.nan) if twist is None else twist for twist in twists])


def noisy(poses, sigma=5e-4):
    poses = np.array(poses)
    poses[:, :3, 3] += np.random.default_rng(0).normal(0, sigma, (len(poses), 3))
    return poses


@given(st.lists(st.floats(-8, 8), min_size=6, max_size=6), st.sampled_from([0.001, 0.01, 0.1]))
def test_a_steady_twist_is_exact_on_uneven_stamps(six, period):
    times = np.cumsum(np.random.default_rng(0).uniform(0.5, 1.5, 120) * period).round(9)
    twists = run(times, [turning(t, pinocchio.Motion(np.array(six))).homogeneous for t in times])
    assert_allclose(twists[60:], [six] * 60, atol=1e-8)


@pytest.mark.parametrize(("rate", "delay"), [(200, 0.0125), (50, 0.05), (10, 0.1)])
def test_the_twist_is_as_late_as_it_says(rate, delay):
    times, fit = np.arange(2 * rate + 1) / rate, VelocityFit()
    twist = run(times, map(base_in_odom, times), fit)[-1]
    assert fit.delay == pytest.approx(delay)
    error, if_prompt = (abs(twist - own_twist(base_in_odom, t)).max() for t in (2 - delay, 2))
    assert error < 0.1 * if_prompt


def test_noise_gives_under_half_the_error_of_a_plain_difference_and_is_estimated():
    times, fit = np.arange(2000) / 200, VelocityFit()
    poses = noisy([turning(t).homogeneous for t in times])
    errors = run(times, poses, fit)[50:, :3] - TURN.linear
    steps = round(2 * fit.delay * 200)
    plain = spatial.log6(spatial.inverse(poses[:-steps]) @ poses[steps:]) * 200 / steps
    assert errors.std() < 0.5 * (plain[:, :3] - TURN.linear).std()
    assert_allclose(np.sqrt(np.diag(fit.covariance())[:3]), errors.std(0), rtol=0.3)


@pytest.mark.parametrize("jump", [[0.05, 0, 0, 0, 0, 0], [0, 0, 0, 0, 0, 0.05], [9, 9, 0, 0, 0, 3]])
@pytest.mark.parametrize("lasts", [1, 1000])
@pytest.mark.parametrize("rate", [10, 200])
def test_a_jump_or_an_outlier_gives_no_spike(jump, lasts, rate):
    times = np.arange(200) / rate
    poses = noisy([turning(t).homogeneous for t in times])
    calm = np.nanmax(abs(run(times, poses) - TURN.vector))
    poses[100 : 100 + lasts] = spatial.exp6(jump) @ poses[100 : 100 + lasts]
    errors = abs(run(times, poses) - TURN.vector)
    assert np.nanmax(errors) < 2 * calm and np.isfinite(errors[125:]).all()


@pytest.mark.parametrize("resumes", [3.0, -5.0])
def test_a_gap_or_a_jump_back_in_time_restarts_the_fit(resumes):
    times = np.r_[np.arange(50), 100 * resumes + np.arange(50)] / 100
    twists = run(times, [turning(t + 2 * (i >= 50)).homogeneous for i, t in enumerate(times)])
    assert np.isnan(twists[50:55]).all()
    assert_allclose(twists[55:], [TURN.vector] * 45, atol=1e-9)


@pytest.mark.parametrize("rate", [10, 200])
def test_a_sudden_start_is_followed(rate):
    times = np.arange(2 * rate) / rate
    twists = run(times, [turning(max(t - 1, 0)).homogeneous for t in times])
    assert_allclose(twists[times > 1.29], [TURN.vector] * sum(times > 1.29), atol=1e-9)


@pytest.mark.parametrize(("braking", "most"), [(2.0, 0), (9.0, 2)])
def test_braking_is_no_jump(braking, most):
    fit, jumps = VelocityFit(), 0
    for t in 0.036 * np.arange(150):
        slowing = np.clip(t - 3, 0, 3 / braking)
        x = 3 * min(t, 3) + 3 * slowing - braking * slowing**2 / 2
        fit.add(round(1e9 * t), spatial.pose([x, 0, 0]))
        jumps += fit.jumped
    assert jumps <= most


def test_a_jump_is_told_once():
    fit, told = VelocityFit(), []
    for k in range(100):
        fit.add(10**7 * k, spatial.pose([0.01 * k, 0.5 * (k >= 50), 0]))
        told += [k] * fit.jumped
    assert told == [50]


def test_refusals():
    with pytest.raises(InvalidInputError, match="window is 0"):
        VelocityFit(0)
    with pytest.raises(InvalidInputError, match="whole nanoseconds"):
        VelocityFit().add(1.5, np.eye(4))
