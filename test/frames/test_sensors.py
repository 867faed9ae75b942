"""Odometry and IMU readings as arrays, with parts that are not measured."""

import numpy as np
import pinocchio
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from support.motions import T_BASE_IMU, T_BASE_LIDAR, TURN, imu_reading, turning
from twist_tools import InvalidInputError, spatial
from twist_tools.frames import Imu, Odometry, RateFit, transform_imu, transform_odometry
from twist_tools.frames._quantities import transform_imu as transform_imu_numbers

AHEAD = spatial.pose([0.3, 0, 0])
SIXES = st.lists(st.floats(-3, 3), min_size=6, max_size=6).map(np.array)


def test_odometry():
    sensor = Odometry((turning(2) * T_BASE_LIDAR).homogeneous, T_BASE_LIDAR.actInv(TURN).vector)
    base = transform_odometry(T_BASE_LIDAR.homogeneous, sensor)
    assert_allclose(base.pose, turning(2).homogeneous, atol=1e-12)
    assert_allclose(base.twist, TURN.vector, atol=1e-12)
    with pytest.raises(InvalidInputError, match=r"twist is \[1, 2\]; expected numbers of shape"):
        transform_odometry(AHEAD, Odometry(AHEAD, [1, 2]))


@given(SIXES, SIXES, SIXES)
def test_an_imu_against_pinocchio(mount, twist, acceleration):
    T, twist, acceleration = pinocchio.exp6(mount), *map(pinocchio.Motion, (twist, acceleration))
    assume(not 0 < np.linalg.norm(T.translation) < 1e-4)  # such a lever arm counts as none
    a, omega = np.split(imu_reading(T, twist, acceleration), 2)
    moved = transform_imu(T.homogeneous, Imu(omega, a), T.actInv(acceleration).angular)
    wanted = imu_reading(pinocchio.SE3.Identity(), twist, acceleration)
    assert_allclose(np.r_[moved.linear_acceleration, moved.angular_velocity], wanted, atol=1e-9)


def test_an_imus_covariance_is_that_of_its_noise_which_stays_usable():
    rng, fit = np.random.default_rng(0), RateFit(0.1)
    sigma = np.array([0.005, 0.01, 0.002]), np.array([0.01, 0.005, 0.02])
    numbers, outputs = np.zeros(37), []
    numbers[16:25:4], numbers[28:37:4] = sigma[0] ** 2, sigma[1] ** 2
    for step in range(20_000):  # 200 Hz
        numbers[13:16], numbers[25:28] = rng.normal([0.5, 0, 2], sigma[0]), rng.normal(0, sigma[1])
        V = fit.add(5_000_000 * step, numbers[13:16])
        outputs.append(transform_imu_numbers(T_BASE_IMU.homogeneous, V, numbers)[0])
    outputs = np.array(outputs[50:])
    sampled, stated = np.cov(outputs[:, 25:28].T), outputs[:, 28:].mean(0).reshape(3, 3)
    assert_allclose(stated, sampled, atol=0.15 * sampled.max())
    assert np.sqrt(sampled.max()) < 0.04  # a plain difference of the gyro gives 0.8 m/s²


def test_an_imus_unknown_marks_are_kept():
    unknown = np.diag([-1.0, 0, 0])
    turned = spatial.pose(rpy=[0, 0, np.pi / 2])
    no_gyro = Imu([7, 7, 7], [1, 0, 0], angular_velocity_covariance=unknown)
    rotated, moved = transform_imu(turned, no_gyro), transform_imu(AHEAD, no_gyro)
    assert_allclose(rotated.linear_acceleration, [0, 1, 0], atol=1e-12)
    assert list(rotated.angular_velocity) == [7, 7, 7] and not rotated.quat_xyzw.any()
    assert_allclose(rotated.angular_velocity_covariance, unknown)
    assert not rotated.linear_acceleration_covariance.any()
    assert moved.linear_acceleration_covariance[0, 0] == -1


@pytest.mark.parametrize("mark", [-1.0, np.inf, np.nan, -5.0])
def test_an_unknown_variance_marks_only_what_depends_on_it(mark):
    covariance = np.diag([0.01] * 3 + [mark] * 3)
    moved = transform_odometry(AHEAD, Odometry(AHEAD, [1, 0, 0, 0, 0, 0], covariance, covariance))
    wanted = np.diag([0.01] + [-1.0 if mark < 0 else mark] * 5)
    assert_allclose(moved.twist_covariance, wanted)
    assert_allclose(moved.pose_covariance, wanted)
    assert_allclose(moved.twist, [1, 0, 0, 0, 0, 0])


@given(SIXES, SIXES, SIXES)
def test_no_variance_is_negative_unless_it_is_the_mark(mount, variances, correlated):
    covariance = np.diag(variances) + np.outer(correlated, correlated) * (1 - np.eye(6))
    covariance[0, 0] = abs(covariance[0, 0])
    moved = transform_odometry(spatial.exp6(mount), Odometry(AHEAD, twist_covariance=covariance))
    assert all(v >= 0 or v == -1 for v in np.diag(moved.twist_covariance))


def test_nan_rates_reach_only_what_depends_on_them():
    flipped = spatial.pose([0, 0, 0], rpy=[3.1416, 0, 0])
    twist = [1, 2, 3, np.nan, np.nan, np.inf]
    assert_allclose(
        transform_odometry(flipped, Odometry(AHEAD, twist)).twist,
        [1, -2, -3, *[np.nan] * 3],
        atol=1e-4,
    )
    assert_allclose(transform_odometry(AHEAD, Odometry(AHEAD, twist)).twist, [1, *[np.nan] * 5])
