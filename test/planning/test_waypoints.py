"""Lines, blends and curves, judged by Pinocchio's poses and by finite differences."""

import numpy as np
import pytest

from support import jobs
from support.driving import off_line
from support.jobs import READY, down, joints_at, limits_passed, speeds
from support.robots import ARMS
from twist_tools import Chain, InvalidInputError, Planner, Scene, Status, Waypoint, spatial
from twist_tools.control import DriveSettings

UR5 = ARMS["ur5"].chain()
SCENE = Scene(UR5)
FAST = DriveSettings(**jobs.CYCLE_LIMITS)
START = joints_at("ur5", down(0.45, 0.0, 0.3))


def planned(waypoints, q=START, settings=FAST, chain=UR5, scene=SCENE, **options):
    plan = Planner(chain, settings, scene=scene).plan(q, waypoints, **options)
    assert plan.success, plan.message
    assert not limits_passed(chain, settings, plan)
    np.testing.assert_allclose(plan.positions_at(0.0), q, atol=1e-12)
    last, end = waypoints[-1], plan.positions_at(plan.duration)
    if last.pose is None:
        np.testing.assert_allclose(end, last.joints, atol=1e-9)
    else:
        T = chain.pose(end) @ (np.eye(4) if last.tool is None else last.tool)
        held = jobs.held_axes(last)
        np.testing.assert_allclose(T[:3, 3], last.pose[:3, 3], atol=1e-4)
        np.testing.assert_allclose(T[:3, held], last.pose[:3, held], atol=1e-3)
    return plan


def tips(plan, name="ur5", begin=0.0, end=None, tool=(0, 0, 0), step=0.004):
    """Return some times, and where Pinocchio has the tool's point then."""
    times, oracle = np.arange(begin, end or plan.duration + step, step), ARMS[name].oracle()
    return times, np.array([(oracle.pose(q) @ [*tool, 1])[:3] for q in plan.positions_at(times)])


@pytest.mark.parametrize("blend", [0.0, 0.01, 0.05, 10.0])
def test_a_corner_is_a_stop_or_is_passed_within_its_blend(blend):
    corner, end = down(0.45, 0.2, 0.3), down(0.45, 0.2, 0.1)
    plan = planned([Waypoint(corner, blend=blend), Waypoint(end)])
    times, points = tips(plan)
    away = np.linalg.norm(points - corner[:3, 3], axis=1)
    radius = min(blend, 0.11)  # half of a line
    assert 0.1 * radius <= away.min() <= radius + 1e-4
    assert times[away.argmin()] == pytest.approx(plan.waypoint_times[0], abs=0.03)
    slowest = speeds(times, points)[25:-25].min()
    assert slowest > 0.05 if blend else slowest < 1e-3
    for point in points[away > radius + 1e-3]:
        lines = (points[0], corner[:3, 3]), (corner[:3, 3], end[:3, 3])
        assert min(off_line(point[None], *line) for line in lines) < 1e-3
    assert ARMS["ur5"].oracle().confirms(plan.positions_at(plan.duration), end, 1e-4, 1e-3)


def test_a_blend_shrinks_to_clear_what_stands_inside_its_corner():
    waypoints = [Waypoint(down(0.45, 0.3, 0.3), blend=0.15), Waypoint(down(0.45, 0.3, 0.02))]
    scene = Scene(UR5)
    scene.add_sphere("part", 0.005, spatial.pose([0, 0, 0.01]), link="tool0")
    wide = planned(waypoints, scene=scene)
    scene.add_sphere("post", 0.01, spatial.pose(tips(wide, begin=wide.waypoint_times[0])[1][0]))
    for link in scene.links:
        scene.allow(link, "post")
    plan, times = planned(waypoints, scene=scene), np.arange(0, 3, 0.001)
    assert scene.collides(wide.positions_at(times)).any()
    assert not scene.collides(plan.positions_at(times)).any()
    assert speeds(*tips(plan))[25:-25].min() > 0.05


def test_each_waypoint_has_its_own_speed_and_tool():
    tool = spatial.pose([0.05, 0, 0.1])
    turned = down(0.45, 0.1, 0.15) @ spatial.pose(rpy=[0, 0, 1.0])
    plan = planned(
        [
            Waypoint(down(0.45, 0.2, 0.3), max_linear_speed=0.2),
            Waypoint(turned, tool=tool, max_linear_speed=0.1),
            Waypoint(joints=START, speed_scale=0.1),
        ]
    )
    first, second, _ = plan.waypoint_times
    assert speeds(*tips(plan, end=first)).max() == pytest.approx(0.2, rel=0.01)
    times, points = tips(plan, begin=first, end=second, tool=tool[:3, 3])
    assert speeds(times, points).max() == pytest.approx(0.1, rel=0.01)
    assert off_line(points, points[0], turned[:3, 3]) < 1e-3
    np.testing.assert_allclose(points[-1], turned[:3, 3], atol=1e-4)
    rates = np.diff(plan.positions_at(np.arange(second, plan.duration, 0.01)), axis=0) / 0.01
    assert (abs(rates) / UR5.velocity_limits).max() == pytest.approx(0.1, rel=0.01)
    np.testing.assert_allclose(plan.positions_at(plan.duration), START, atol=1e-12)


@pytest.mark.parametrize("path", ["line", "free"])
@pytest.mark.parametrize("freedom", [{"free_axis": "z"}, {"position_only": True}])
def test_what_is_free_is_not_turned_to(freedom, path):
    goal = down(0.45, 0.05, 0.3) @ spatial.pose(rpy=[0, 0.2, 0]) @ spatial.pose(rpy=[0, 0, 3.0])
    plan = planned([Waypoint(goal, path=path, **freedom)])
    T = ARMS["ur5"].oracle().pose(plan.positions_at(plan.duration))
    np.testing.assert_allclose(T[:3, 3], goal[:3, 3], atol=1e-4)
    assert np.allclose(T[:3, 2], goal[:3, 2], atol=1e-3) == ("free_axis" in freedom)
    assert plan.joint_travel < 0.5


@pytest.mark.parametrize("speed", [0.02, 0.1])
@pytest.mark.parametrize("name", READY)
def test_a_seam_is_followed_at_its_speed(name, speed):
    chain, settings = ARMS[name].chain(), DriveSettings(**jobs.SEAM_LIMITS)
    plan = planned(jobs.seam(speed), READY[name], settings, chain, None)
    path = tips(plan, name, plan.waypoint_times[0], step=0.0004 / speed)
    distance, share = jobs.seam_errors(path[1], speeds(*path) / speed)
    assert distance < 2e-4 and share < 0.02 and not plan.slowdowns
    passed = chain.pose(plan.positions_at(plan.waypoint_times))
    np.testing.assert_allclose(passed[:, :3, 2:], jobs.saddle(200)[:, :3, 2:], atol=5e-3)


def test_repeated_and_rounded_points_do_not_stop_a_curve():
    poses = [down(0.45, y, round(0.3 + y * y, 4)) for y in np.linspace(0, 0.2, 60)]
    plan = planned([Waypoint(T, max_linear_speed=0.05) for T in poses[:30] + poses[29:]])
    np.testing.assert_allclose(speeds(*tips(plan))[30:-30], 0.05, rtol=0.02)


def test_the_plan_says_where_a_joint_slows_a_curve():
    poses = [down(0.22, y, 0.3) for y in np.linspace(-0.4, 0.4, 81)]  # close by the base's axis
    waypoints = [Waypoint(T, max_linear_speed=0.1) for T in poses[1:]]
    plan = planned(waypoints, joints_at("ur5", poses[0]), DriveSettings(max_joint_speed=0.4))
    (slowdown,) = plan.slowdowns
    assert str(slowdown) in plan.message and slowdown.cause in UR5.joint_names
    measured = 0.01 / np.diff(plan.waypoint_times)[1:-1]  # on the way to waypoints 2 and later
    slow = 2 + np.flatnonzero(measured < 0.096)
    assert abs(slow[0] - slowdown.first) <= 2 and abs(slow[-1] - slowdown.last) <= 2
    assert slowdown.speed == pytest.approx(measured.min(), rel=0.05)


def test_a_free_spin_keeps_a_line_off_a_limit_and_an_obstacle():
    q = np.array([*START[:5], UR5.upper[5] - 0.05])
    ends = [spatial.pose([0, y, 0]) @ UR5.pose(q) for y in (0.3, -0.3)]
    held = [Planner(UR5, scene=SCENE).plan(q, [Waypoint(T)]).status for T in ends]
    planned([Waypoint(ends[held.index(Status.JOINT_LIMIT)], free_axis="z")], q)

    scene, end = Scene(UR5), down(0.45, 0.4, 0.3)
    scene.add_box("cable", [0.2, 0.01, 0.01], spatial.pose([0.1, 0, 0.02]), link="tool0")
    scene.add_sphere("clamp", 0.03, spatial.pose([0.63, 0.25, 0.28]))
    assert Planner(UR5, scene=scene).plan(START, [Waypoint(end)]).status == Status.COLLISION
    plan = planned([Waypoint(end, free_axis="z")], scene=scene)
    assert (
        scene.closest(plan.positions_at(np.arange(0, plan.duration, 0.004))).distance.min() > 2e-3
    )
    assert off_line(tips(plan)[1], down(0.45, 0, 0.3)[:3, 3], end[:3, 3]) < 1e-3


def test_a_line_may_end_at_given_joints_only_on_their_branch():
    q_goal = joints_at("ur5", down(0.5, 0.2, 0.2))
    plan = planned([Waypoint(joints=q_goal, path="line")])
    np.testing.assert_allclose(plan.positions_at(plan.duration), q_goal, atol=1e-12)
    assert off_line(tips(plan)[1], down(0.45, 0, 0.3)[:3, 3], np.array([0.5, 0.2, 0.2])) < 1e-3
    q_goal[5] -= 2 * np.pi * np.sign(q_goal[5])
    refusal = Planner(UR5, scene=SCENE).plan(START, [Waypoint(joints=q_goal, path="line")])
    assert "ends in other joint positions" in refusal.message


@pytest.mark.parametrize(
    ("bad", "status", "words"),
    [
        ([Waypoint(down(2, 0, 0.3))], Status.OUT_OF_REACH, "out of reach"),
        ([Waypoint(down(2, 0, 0.3), path="free")], Status.OUT_OF_REACH, "out of reach"),
        ([Waypoint(down(0.45, 0.1, -0.1))], Status.COLLISION, "'floor'"),
        ([Waypoint(joints=[0, 1, 0, 0, 0, 0])], Status.COLLISION, "'floor'"),
        ([Waypoint(joints=[0, -1, 9, 0, 0, 0])], Status.JOINT_LIMIT, "'elbow_joint' is at 9"),
        ([Waypoint(down(0.45, 0.3, 0.3), max_linear_speed=1e-6)], Status.INVALID_REQUEST, "hours"),
    ],
)
def test_a_refusal_names_the_waypoint_and_the_cause(bad, status, words):
    good = Waypoint(down(0.45, 0.1, 0.3))
    plan = Planner(UR5, scene=SCENE).plan(START, [good, *bad, Waypoint(joints=START)])
    assert (plan.status, plan.failed_waypoint, plan.duration) == (status, 1, 0.0)
    assert plan.message.startswith("waypoint 1: ") and words in plan.message


def test_a_curve_into_the_floor_is_refused_at_the_waypoint_that_meets_it():
    heights = np.arange(0.295, -0.1, -0.01)
    plan = Planner(UR5, scene=SCENE).plan(START, [Waypoint(down(0.45, 0, z)) for z in heights])
    assert plan.status == Status.COLLISION
    assert heights[plan.failed_waypoint] == pytest.approx(-0.005)


def test_ten_thousand_waypoints_are_planned_and_one_more_is_refused():
    waypoints = jobs.seam(0.1, 10_000)
    plan = planned(waypoints, settings=DriveSettings(**jobs.SEAM_LIMITS))
    assert plan.duration - plan.waypoint_times[0] == pytest.approx(4.0, rel=0.05)
    with pytest.raises(InvalidInputError, match="10,000"):
        Planner(UR5, scene=SCENE).plan(START, [*waypoints, waypoints[0]])


def test_a_start_in_degrees_is_named():
    with pytest.raises(InvalidInputError, match="far outside its limits"):
        Planner(UR5, scene=SCENE).plan(np.degrees(START), [Waypoint(joints=START)])


def test_a_list_that_goes_nowhere_takes_no_time():
    here = Waypoint(UR5.pose(START), blend=0.1)
    assert planned([here, here, Waypoint(joints=START, blend=0.1), here]).duration < 0.5


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"pose": None}, "either a pose or joints"),
        ({"joints": START}, "either a pose or joints"),
        ({"pose": np.eye(3)}, "pose has shape"),
        ({"pose": None, "joints": [0, np.nan]}, "joints is"),
        ({"pose": None, "joints": [0, 0]}, "waypoint 0 has 2 joints; expected 6"),
        ({"pose": None, "joints": START, "free_axis": "z"}, "for a pose"),
        ({"path": "arc"}, "line or free"),
        ({"blend": -1}, "blend"),
        ({"speed_scale": 50}, "at most 1"),
        ({"max_linear_speed": np.nan}, "max_linear_speed"),
        ({"free_axis": 2}, "free_axis"),
        ({"tool": [0, 0, 0.1]}, "tool"),
    ],
)
def test_a_bad_waypoint_is_named(options, words):
    with pytest.raises(InvalidInputError, match=words):
        Planner(UR5, scene=SCENE).plan(START, [Waypoint(**{"pose": np.eye(4)} | options)])


def test_the_check_on_a_plans_limits_notices_each_kind():
    plan = planned([Waypoint(joints=START + 0.5)], scene=False)
    slow = dict.fromkeys(("max_joint_speed", "max_linear_speed", "max_angular_speed"), 0.1)
    strict = DriveSettings(max_joint_acceleration=1, max_joint_jerk=20, **slow)
    narrow = Chain.from_urdf(
        ARMS["ur5"].urdf.read_text().replace('upper="6.28318530718"', 'upper="0"'),
        UR5.base,
        UR5.tip,
    )
    kinds = ["speed", "acceleration", "jerk", "linear speed", "angular speed", "position"]
    assert limits_passed(narrow, strict, plan) == kinds
