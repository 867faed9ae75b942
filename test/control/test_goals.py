"""Goals on five real arms: they arrive within the limits and on the line, or nothing moves."""

from itertools import islice

import numpy as np
import pytest

from support.driving import (
    COMMAND_TYPES,
    DRIVEN_ARMS,
    commands,
    is_followable,
    limits_passed,
    nearby_goals,
    off_line,
    simulate,
    tool_down_goals,
)
from support.robots import ARMS, DEMO_URDF, random_configurations
from twist_tools import Chain, InvalidInputError, Status, spatial

DEMO = ARMS["demo"].chain()
BENT = np.array([0.3, 0.5, 1.0, -0.4, 0.8, 0.2])
TIGHT = {"position_tolerance": 1e-4, "orientation_tolerance": 1e-3}


def assert_refused_unmoved(simulation, motion):
    assert (motion.plan.status, motion.plan.message) == motion.outcome
    simulation.run(0.1)
    assert all(sample.message is None for sample in simulation.samples)


@pytest.mark.parametrize("command_type", COMMAND_TYPES)
@pytest.mark.parametrize("name", DRIVEN_ARMS)
def test_an_accepted_goal_is_reached_on_the_line_and_within_the_limits(name, command_type):
    chain, oracle = ARMS[name].chain(), ARMS[name].oracle()
    position_only, arrivals = chain.dof < 6, 0
    for q, goal in islice(nearby_goals(name, seed=1), 10):
        simulation = simulate(chain, q, command_type)
        motion = simulation.move_to(goal, position_only=position_only, **TIGHT)
        if not motion.plan.success:
            assert not is_followable(oracle, q, goal, 3 if position_only else 6)
            assert_refused_unmoved(simulation, motion)
            continue
        assert motion.outcome.success
        assert oracle.confirms(simulation.arm.q, goal, 1e-4, np.pi if position_only else 1e-3)
        assert not limits_passed(simulation)
        path = chain.pose(commands(simulation))[:, :3, 3]
        assert off_line(path, oracle.pose(q)[:3, 3], goal[:3, 3]) < 1e-3
        arrivals += 1
    assert arrivals >= 7


@pytest.mark.parametrize("command_type", COMMAND_TYPES)
@pytest.mark.parametrize("name", DRIVEN_ARMS)
def test_far_poses_are_reached_by_reconfiguring_despite_noise_and_sag(name, command_type):
    chain, oracle = ARMS[name].chain(), ARMS[name].oracle()
    for q, q_goal in random_configurations(chain, 6, seed=2).reshape(3, 2, -1):
        simulation = simulate(chain, q, command_type, noise=1e-4, sag=1e-2)
        motion = simulation.move_to(chain.pose(q_goal), allow_reconfigure=True)
        assert motion.outcome.success, motion.outcome
        assert oracle.confirms(simulation.arm.q, chain.pose(q_goal), 1e-3, 1e-2)
        assert not limits_passed(simulation)


@pytest.mark.parametrize("command_type", COMMAND_TYPES)
def test_the_check_on_limits_notices_each_kind(command_type):
    simulation = simulate(DEMO, BENT, command_type)
    simulation.move_to(DEMO.pose(BENT + 0.5))
    slow = {"max_joint_speed": 0.1, "max_joint_acceleration": 1, "max_linear_speed": 0.1}
    slow["max_joint_jerk"] = 20
    narrow = Chain.from_urdf(DEMO_URDF.read_text().replace('upper="3.1"', 'upper="0.6"', 1))
    strict = simulate(narrow, BENT, command_type, drive=slow | {"max_angular_speed": 0.1})
    strict.samples = simulation.samples
    assert limits_passed(strict) == [
        "speed",
        "acceleration",
        "jerk",
        "linear speed",
        "angular speed",
        "position",
    ]


@pytest.mark.parametrize("rate", [50, 500, 1000])
@pytest.mark.parametrize("command_type", COMMAND_TYPES)
def test_other_rates_and_limits_hold_too(rate, command_type):
    drive = {"rate": rate, "max_linear_speed": 0.5, "max_joint_acceleration": 2.0}
    simulation = simulate(DEMO, BENT, command_type, drive)
    assert simulation.move_to(DEMO.pose(BENT + 0.3), **TIGHT).outcome.success
    assert not limits_passed(simulation)


def test_the_tool_turns_by_the_shortest_way_while_it_moves():
    start = DEMO.pose(BENT)
    goal = spatial.pose([-0.1, 0.1, -0.1]) @ start @ spatial.pose(rpy=[0.3, 0, 2.5])
    simulation = simulate(DEMO, BENT)
    assert simulation.move_to(goal).outcome.success
    poses = DEMO.pose(commands(simulation))
    shares = np.linalg.norm(poses[:, :3, 3] - start[:3, 3], axis=1) / np.sqrt(0.03)
    turns = spatial.log6(spatial.inverse(start) @ poses)[:, 3:]
    np.testing.assert_allclose(turns, np.outer(shares, turns[-1]), atol=5e-3)


@pytest.mark.parametrize(
    ("q_start", "goal", "status", "words"),
    [
        (BENT, spatial.pose([2, 0, 0]), Status.OUT_OF_REACH, "with or without allow_reconfigure"),
        (
            [2.9, *BENT[1:]],
            DEMO.pose([-2.9, *BENT[1:]]),
            Status.JOINT_LIMIT,
            "'shoulder_pan' meets its limit of 3.100",
        ),
        (
            [0, 0.5, 1, 0, 0.01, 0],
            DEMO.pose([0, 0.5, 1, 1.5, 0.01, -1.5]),
            Status.SINGULAR,
            "would swing",
        ),
    ],
)
def test_a_refusal_gives_its_reason_and_tells_the_truth_about_reconfiguring(
    q_start, goal, status, words
):
    simulation = simulate(DEMO, q_start)
    motion = simulation.move_to(goal, **TIGHT)
    assert (motion.outcome.status, words in motion.outcome.message) == (status, True), (
        motion.outcome
    )
    assert_refused_unmoved(simulation, motion)
    again = simulation.move_to(goal, allow_reconfigure=True, **TIGHT)
    assert again.outcome.success == ("allow_reconfigure would get there" in motion.outcome.message)
    assert again.plan.reconfigured == again.outcome.success


def test_a_ur5_leaves_its_all_zero_pose_for_most_goals_in_front():
    chain, arrivals = ARMS["ur5"].chain(), 0
    for goal in tool_down_goals(30, seed=3):
        simulation = simulate(chain, np.zeros(6))
        motion = simulation.move_to(goal)
        if motion.outcome.success:
            arrivals += 1
            path = chain.pose(commands(simulation))[:, :3, 3]
            deviation = off_line(path, chain.pose(np.zeros(6))[:3, 3], goal[:3, 3])
            assert deviation == pytest.approx(motion.plan.position_deviation, abs=1e-3)
            assert deviation < 0.025 and not limits_passed(simulation)
        else:
            assert "allow_reconfigure would get there" in motion.outcome.message
            assert_refused_unmoved(simulation, motion)
            assert simulation.move_to(goal, allow_reconfigure=True).outcome.success
    assert arrivals >= 27


def test_an_arm_that_stands_exactly_straight_can_go_straight_down():
    simulation = simulate(DEMO, np.zeros(6))
    assert simulation.move_to(spatial.pose([0, 0, -0.1]) @ DEMO.pose(np.zeros(6))).outcome.success


@pytest.mark.parametrize("distance", [0.0, 1e-5, 2e-3])
def test_a_small_goal_at_a_singularity_swings_no_joint(distance):
    chain, oracle, arrivals = ARMS["ur5"].chain(), ARMS["ur5"].oracle(), 0
    for direction in np.vstack([np.eye(3), -np.eye(3)]):
        simulation = simulate(chain, np.zeros(6))
        goal = spatial.pose(distance * direction) @ chain.pose(np.zeros(6))
        if simulation.move_to(goal).outcome.success:
            arrivals += oracle.confirms(simulation.arm.q, goal, 1e-3, 1e-2)
        assert abs(simulation.arm.q).max() < (0.4 if distance > 1e-3 else 1e-3)
    assert arrivals >= (4 if distance > 1e-3 else 6)  # the arm is stretched, so some are too far


@pytest.mark.parametrize("command_type", COMMAND_TYPES)
def test_a_continuous_joint_whose_state_wraps_never_unwinds(command_type):
    chain = ARMS["kinova"].chain()
    q = np.array([3.0, 3.9, 1.6, 0.2, 2.2, -3.0])
    simulation = simulate(chain, q, command_type)
    wrap = lambda x: np.where(chain.continuous, (x + np.pi) % (2 * np.pi) - np.pi, x)  # noqa: E731
    simulation.measure = lambda: wrap(simulation.arm.q)
    step = np.array([0.3, 0, 0, 0, 0, -0.3])
    for count in (1, 2):
        assert simulation.move_to(chain.pose(q + count * step), **TIGHT).outcome.success
        np.testing.assert_allclose(simulation.arm.q, q + count * step, atol=5e-3)


def test_a_redundant_arm_uses_its_freedom_to_leave_a_limit():
    chain = ARMS["panda"].chain()
    q = np.array([2.7, -0.3, -1.0, -2.0, 0.0, 1.7, 0.8])
    simulation = simulate(chain, q)
    there, back = spatial.pose([0, 0, 0.15]) @ chain.pose(q), chain.pose(q)
    assert all(simulation.move_to(goal).outcome.success for goal in (there, back))
    assert simulation.arm.q[0] < q[0] - 0.05


@pytest.mark.parametrize("command_type", COMMAND_TYPES)
def test_a_joint_a_little_outside_its_limit_may_move_back_in(command_type):
    outside, inside = [3.13, *BENT[1:]], [2.9, *BENT[1:]]
    simulation = simulate(DEMO, outside, command_type)
    assert simulation.move_to(DEMO.pose([3.2, *BENT[1:]])).outcome.status == Status.JOINT_LIMIT
    assert simulation.move_to(DEMO.pose(inside)).outcome.success
    assert not limits_passed(simulation)
    refusal = simulate(DEMO, [3.4, *BENT[1:]]).move_to(DEMO.pose(inside)).outcome
    assert refusal.status == Status.JOINT_LIMIT and "far outside" in refusal.message


@pytest.mark.parametrize("command_type", COMMAND_TYPES)
def test_a_goal_exactly_at_a_limit_is_reached_without_passing_it(command_type):
    simulation = simulate(DEMO, [2.8, *BENT[1:]], command_type)
    goal = DEMO.pose([3.1, *BENT[1:]])
    if command_type != "velocity":  # which needs no trim
        assert "no room to make up for sag" in simulation.move_to(goal).outcome.message
    motion = simulation.move_to(goal, allow_reconfigure=True, **TIGHT)
    assert motion.outcome.success and not motion.plan.reconfigured
    assert not limits_passed(simulation)


def test_an_arm_of_one_joint_without_a_velocity_limit_is_driven():
    chain = Chain.from_urdf(
        '<robot name="r"><link name="a"/><link name="b"/><joint name="j" type="prismatic">'
        '<parent link="a"/><child link="b"/><limit lower="0" upper="1" velocity="0"/>'
        "</joint></robot>"
    )
    simulation = simulate(chain, [0.0])
    assert simulation.move_to(spatial.pose([0.9, 0, 0])).outcome.success
    assert not limits_passed(simulation)


@pytest.mark.parametrize("command_type", COMMAND_TYPES)
@pytest.mark.parametrize("slider", [0.5, 0.1])
def test_an_arm_slowed_by_its_slider_is_waited_for_and_stays_on_the_line(command_type, slider):
    goal = spatial.pose([-0.1, 0.2, -0.1]) @ DEMO.pose(BENT)
    simulation = simulate(DEMO, BENT, command_type, speed_scaling=slider)
    assert simulation.move_to(goal).outcome.success
    path = DEMO.pose([sample.q for sample in simulation.samples])[:, :3, 3]
    assert off_line(path, path[0], goal[:3, 3]) < 1e-3
    unslowed = simulate(DEMO, BENT, command_type)
    assert unslowed.move_to(goal).outcome.success
    slack = 1.05 if command_type == "trajectory" else 2.0  # or else it is waited for
    assert 0.4 / slider < simulation.now / unslowed.now < slack / slider


@pytest.mark.parametrize("command_type", ["trajectory", "position"])
def test_sag_is_trimmed_once_and_does_not_pile_up(command_type):
    simulation = simulate(DEMO, BENT, command_type, sag=1e-2)
    goal = DEMO.pose(BENT + 0.1)
    assert simulation.move_to(goal).outcome.success
    simulation.samples.clear()
    for _ in range(5):
        assert simulation.move_to(goal).outcome.success
    assert max(ARMS["demo"].oracle().errors(s.q, goal)[0] for s in simulation.samples) < 1e-3


@pytest.mark.parametrize("command_type", COMMAND_TYPES)
@pytest.mark.parametrize("sluggish", [{"lag": 0.1}, {"delay": 0.1}])
def test_an_arm_that_lags_more_than_expected_stays_where_it_arrived(command_type, sluggish):
    arrivals = 0
    for q, goal in islice(nearby_goals("demo"), 8):
        simulation = simulate(DEMO, q, command_type, **sluggish)
        motion = simulation.move_to(goal)
        simulation.run(1.0)
        if motion.plan.success:
            arrivals += 1
            assert motion.outcome.success
            assert ARMS["demo"].oracle().confirms(simulation.arm.q, goal, 1e-3, 1e-2)
    assert arrivals >= 6


def test_the_trim_is_bounded_and_the_residual_is_reported():
    simulation = simulate(DEMO, BENT, "position", {"max_trim": 0.002}, sag=1e-2)
    goal = DEMO.pose(BENT + 0.1)
    motion = simulation.move_to(goal)
    assert motion.outcome.status == Status.TRACKING_ERROR
    assert f"{1e3 * motion.position_error:.2f} mm" in motion.outcome.message
    assert abs(commands(simulation)[-1] - motion.plan.path[-1]).max() == pytest.approx(0.002)
    assert simulation.now < 5


@pytest.mark.parametrize("command_type", COMMAND_TYPES)
def test_a_new_goal_takes_over_within_the_limits_and_a_refused_one_does_not(command_type):
    simulation = simulate(DEMO, BENT, command_type)
    driver = simulation.driver
    first = driver.move_to(spatial.pose([0, 0, -0.4]) @ DEMO.pose(BENT), simulation.now)
    simulation.run(0.6)
    assert driver.move_to(spatial.pose([2, 0, 0]), simulation.now).outcome and not first.outcome
    simulation.run(0.1)
    second = driver.move_to(spatial.pose([0, 0.2, 0]) @ DEMO.pose(BENT), simulation.now)
    assert first.outcome.status == Status.PREEMPTED
    simulation.run(0.05)
    third = simulation.move_to(DEMO.pose(BENT), **TIGHT)
    assert second.outcome.status == Status.PREEMPTED and third.outcome.success
    assert not limits_passed(simulation)
    path = DEMO.pose(commands(simulation))[:, :3, 3]
    assert off_line(path, path[0], path[0] - [0, 0, 0.4]) < 1e-3


@pytest.mark.parametrize(
    ("goal", "options", "words"),
    [
        (np.eye(3), {}, "shape"),
        (np.full((4, 4), np.nan), {}, "nan"),
        (np.eye(4), {"position_tolerance": np.nan}, "position_tolerance"),
        (np.eye(4), {"orientation_tolerance": -1}, "orientation_tolerance"),
        (np.eye(4), {"position_tolerance": np.inf}, "position_tolerance"),
    ],
)
def test_bad_input_is_named_and_disturbs_nothing(goal, options, words):
    simulation = simulate(DEMO, BENT)
    motion = simulation.driver.move_to(DEMO.pose(BENT + 0.1), simulation.now)
    with pytest.raises(InvalidInputError, match=words):
        simulation.driver.move_to(goal, simulation.now, **options)
    simulation.run(2)
    assert motion.outcome.success


def test_feedback_takes_no_joint_past_a_limit_at_which_its_path_turns():
    chain = ARMS["tiago"].chain()
    pairs = random_configurations(chain, 40, seed=101).reshape(20, 2, -1)
    q, q_goal = next(pair for pair in pairs if abs(pair[0, 0] - 0.1366079) < 1e-6)
    simulation = simulate(chain, q, "velocity")
    motion = simulation.move_to(chain.pose(q_goal), allow_reconfigure=True)
    assert (motion.plan.path[1:-1] - chain.lower).min() < 1e-6
    assert motion.outcome.success and not limits_passed(simulation)
