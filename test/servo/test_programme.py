"""The solver against DAQP, and each limit's rows against finite differences in Pinocchio."""

import daqp
import numpy as np
import pytest

from support.collisions import CoalScene, scene_with
from support.random_streams import LIMITS, cluttered, singular
from support.robots import ARMS
from support.streams import FAST, READY, IdealArm
from twist_tools import spatial


def recorded(arm, seconds, each_step):
    """Return the programmes of a stream's next seconds."""
    steps = arm.driver.execution.servo.optimiser.record = []
    arm.run(seconds, each_step)
    return steps


def rows_of(step, limit):
    chosen = np.array(step.limits) == limit
    assert chosen.any()
    return step.A[chosen], step.b[chosen]


def cruising(name, twist, seconds, scene=False, **limits):
    """Return an arm in a jog, the last programme of its next step, and the setpoint before it."""
    arm = IdealArm(ARMS[name].chain(), READY[name], scene, rate=250.0, **limits)
    arm.jog(twist, seconds)
    setpoint = arm.driver.execution.output.setpoint
    q, v = setpoint.q + 0.004 * setpoint.v, setpoint.v.copy()
    steps = recorded(arm, 0.004, lambda now: arm.driver.jog(twist, now))
    return arm, steps, q, v


def gradient(function, q):
    return np.array([function(q + d) - function(q - d) for d in 1e-6 * np.eye(len(q))]) / 2e-6


@pytest.mark.parametrize("name", ["ur5", "panda", "so101"])
def test_each_solution_is_daqps(name):
    scene, _, objects = cluttered(name)
    starts, binding = scene.chain.random_configurations(40, 3), 0
    for q, (*_, aim) in zip(starts[~scene.collides(starts)][:6], objects, strict=False):
        arm = IdealArm(scene.chain, q, scene, **FAST)
        arm.follow(aim, 0.01)
        for step in recorded(arm, 1.0, lambda now, a=arm, T=aim: a.driver.follow(T, now))[::3]:
            scale = np.linalg.cholesky(step.H)  # DAQP's tolerances suit a cost of |y|²
            M, d = np.linalg.solve(scale, step.A.T).T, step.b - step.A @ step.centre
            lengths = np.maximum(np.linalg.norm(M, axis=1), 1e-12)
            M, d = np.ascontiguousarray(M / lengths[:, None]), np.minimum(d / lengths, 1e20)
            y, _, flag, _ = daqp.solve(np.eye(len(q)), np.zeros(len(q)), M, d, primal_tol=1e-10)
            assert (step.solution is not None) == (flag > 0)
            if flag > 0:
                expected = step.centre + np.linalg.solve(scale.T, y)
                np.testing.assert_allclose(step.solution, expected, atol=1e-5)
                binding += np.sum(step.A @ expected > step.b - 1e-9) >= 2
    assert binding > 50


def test_a_joint_nears_its_limit_with_twice_the_room_that_braking_needs():
    arm, steps, q, v = cruising("panda", [0, 0, 0, 0, 0, -1.0], 1.0)
    A, b = rows_of(steps[0], "position")
    room = np.where(
        A.sum(axis=1) > 0, abs(A) @ (arm.chain.upper - q), abs(A) @ (q - arm.chain.lower)
    )
    horizon = abs(v).max() / 4.0 + 0.008 + 0.04
    np.testing.assert_allclose(b, (room - 0.005) / horizon, rtol=0.01)


def test_speed_acceleration_and_jerk_bound_each_joint():
    arm, steps, _, v = cruising("ur5", [0.25, 0, 0, 0, 0, 0], 0.04)
    A, b = rows_of(steps[-1], "speed")
    np.testing.assert_allclose(b, 1.5, rtol=1e-2)
    A, b = rows_of(steps[-1], "acceleration")
    np.testing.assert_allclose(b - A @ v, 4.0 * 0.004, rtol=1e-2)
    # It is still speeding up, so the next acceleration may not be the opposite of this one.
    A, b = rows_of(steps[-1], "jerk")
    acceleration = np.diff(arm.path[-3:], 2, axis=0)[0] / 0.004**2
    np.testing.assert_allclose((b - A @ v) / 0.004, A @ acceleration + 500 * 0.008, atol=0.1)
    assert abs(acceleration).max() > 3.9


def test_the_tools_speed_is_bounded_along_its_twist():
    _, steps, q, _ = cruising("ur5", [0.3, 0.2, 0, 0, 0.5, 1.0], 0.5)
    A, b = rows_of(steps[-1], "tool speed")
    twist = ARMS["ur5"].oracle().jacobian(q, "LOCAL_WORLD_ALIGNED") @ steps[-1].solution
    speeds = np.linalg.norm(twist.reshape(2, 3), axis=1)
    np.testing.assert_allclose(A @ steps[-1].solution, speeds, rtol=1e-6)
    np.testing.assert_allclose(b, [0.25, 1.0], rtol=5e-3)


@pytest.mark.parametrize("name", ["ur5", "panda", "so101"])
def test_a_singularitys_row_is_the_slope_of_its_singular_value(name):
    arm, steps, q, _ = cruising(name, [0.25, 0, 0, 0, 0, 0], 1.0)
    oracle, units = ARMS[name].oracle(), np.repeat([1 / arm.chain.reach.size, 1], 3)[:, None]

    def least(q):
        return np.linalg.svd(units * oracle.jacobian(q, "LOCAL_WORLD_ALIGNED"))[1][-1]

    A, b = rows_of(steps[0], "singularity")
    np.testing.assert_allclose(A[b.argmin()], -gradient(least, q), atol=1e-3)


def test_two_small_singular_values_have_rows_for_the_vectors_between_theirs():
    oracle, chain = ARMS["ur5"].oracle(), ARMS["ur5"].chain()
    q, units = [0, -0.5, 0.07, 1.5, 0.015, 0], np.repeat([1 / chain.reach.size, 1], 3)[:, None]
    arm = IdealArm(chain, q, rate=250.0)
    arm.follow(chain.pose(q), 0.1)
    A, _ = rows_of(recorded(arm, 0.004, lambda now: None)[0], "singularity")
    U, values, V = np.linalg.svd(units * oracle.jacobian(arm.q))
    assert 0.005 < values[-1] < values[-2] < 0.02
    for sign in (1, -1):
        u, v = U[:, -1] + sign * U[:, -2], V[-1] + sign * V[-2]
        slope = gradient(lambda q, u=u, v=v: u @ (units * oracle.jacobian(q)) @ v / 2, arm.q)
        assert abs(A + slope).max(axis=1).min() < 1e-4


def test_a_lines_row_is_the_slope_of_the_distance_from_it():
    chain, oracle = ARMS["so101"].chain(), ARMS["so101"].oracle()
    way = np.random.default_rng(52).normal(size=3)
    way /= np.linalg.norm(way)
    start, twist = singular(chain, chain.random_configurations(20, 52))[0], [*5 * way, 0, 0, 0]
    arm = IdealArm(chain, start, **LIMITS["fastest"])
    arm.jog(twist, 30.0)  # it creeps off its line
    A, b = rows_of(recorded(arm, 0.01, lambda now: arm.driver.jog(twist, now))[0], "singularity")

    def distance(q):
        return np.linalg.norm(np.cross((oracle.pose(q) - oracle.pose(start))[:3, 3], way))

    slope = gradient(distance, arm.q) / chain.reach.size
    assert np.linalg.norm(A[-1] - slope) < 0.02 * np.linalg.norm(slope) and b[-1] >= 0


def test_a_jogs_curve_takes_its_share_of_the_acceleration_limits():
    """Past the base's axis the first joint must swing round, and the tool slows for that."""
    chain, oracle = ARMS["ur5"].chain(), ARMS["ur5"].oracle()
    twist = np.array([-2.0, 0.15, 0, 0, 0, 0])
    arm = IdealArm(chain, READY["ur5"], **{**FAST, "max_joint_acceleration": 2.0})
    arm.jog(twist, 4.0)
    path = np.array(arm.path)
    shares = []
    for q, v in zip(path[1:-1], (path[2:] - path[:-2]) / (2 * arm.period), strict=True):
        J_dot = (oracle.jacobian(q + 1e-6 * v) - oracle.jacobian(q - 1e-6 * v)) / 2e-6
        shares.append(abs(np.linalg.solve(oracle.jacobian(q), J_dot @ v)).max() / 2.0)
    assert np.median(shares) == pytest.approx(0.3, abs=0.01) and max(shares) < 0.35


def test_a_collisions_row_is_the_slope_of_coals_distance():
    chain = ARMS["ur5"].chain()
    ball = spatial.pose([0.03, 0.15, 0.02]) @ chain.pose(READY["ur5"])
    scene = scene_with(chain, objects := [("sphere", [0.05], ball)], floor=False)
    _, steps, q, _ = cruising("ur5", [0, 0.2, 0, 0, 0, 0], 0.4, scene)
    coal = CoalScene(ARMS["ur5"].urdf, scene, objects)
    A, b = rows_of(steps[0], "collision")
    links = [name for name in coal.names if name != "object 0"]

    def distance(q):
        coal.distance(q)  # places the bodies
        return min(coal.distance_from(link, ball[:3, 3]) for link in links)

    slope = gradient(distance, q)
    assert np.linalg.norm(A + slope, axis=1).min() < 0.02 * np.linalg.norm(slope) and b.min() > 0
