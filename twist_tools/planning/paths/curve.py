"""A smooth curve through dense waypoints: a cubic Hermite spline over the chord length."""

import math

import numpy as np
from numpy.typing import NDArray

from twist_tools.kinematics import IKPath, Status
from twist_tools.kinematics.path.following import Follower, Schedule
from twist_tools.kinematics.region import AXES
from twist_tools.planning.paths.polyline import arc_lengths
from twist_tools.planning.paths.problem import (
    CLEARANCE,
    Leg,
    Problem,
    RefusalError,
    tool_steps,
)
from twist_tools.planning.waypoint import Waypoint
from twist_tools.spatial import FloatArray

# A waypoint is inside a curve if those beside it are this near (m), and if neither the direction
# of travel nor the tool turns by more than this (rad).
DENSE_DISTANCE, DENSE_ANGLE = 0.025, math.radians(30)
SAME = 1e-6  # m and rad within which a waypoint repeats the one before

POSE_STEP = 0.001  # rad between the poses that are solved; half the arm's size counts as one
PRECISION = 1e-8  # m and rad of each, as timing takes their second differences
USED_SHARE = 0.85  # of the joints' limits, within which spare freedom tries to keep a curve
CURVE_ERROR = 1e-4  # m by which timing may take the tool off a curve


def held_poses(kind: Waypoint, poses: FloatArray) -> FloatArray:
    """Return poses whose free axes do not change, as `tool_steps` measures them."""
    held = poses.copy()
    if kind.position_only:
        held[:, :3, :3] = 0.0
    elif kind.free_axis:  # a turn moves two axes by its angle
        held[:, :3, :3] *= math.sqrt(2) * np.eye(3)[AXES.index(kind.free_axis)]
    return held


def repeats(kind: Waypoint, poses: FloatArray) -> NDArray[np.bool_]:
    """Tell for each pose whether it is the same as the one before."""
    distances, angles = tool_steps(held_poses(kind, poses))
    return np.append(False, (distances < SAME) & (angles < SAME))


def inside_curve(kind: Waypoint, poses: FloatArray) -> NDArray[np.bool_]:
    """Tell for each pose whether a curve passes through it."""
    distances, angles = tool_steps(held_poses(kind, poses))
    is_dense = (distances >= SAME) & (distances <= DENSE_DISTANCE + SAME) & (angles <= DENSE_ANGLE)
    steps = np.diff(poses[:, :3, 3], axis=0)
    products = (steps[1:] * steps[:-1]).sum(axis=1)
    is_gentle = products >= (math.cos(DENSE_ANGLE) - SAME) * distances[1:] * distances[:-1]
    return np.concatenate([[False], is_dense[1:] & is_dense[:-1] & is_gentle, [False]])


def curve_leg(problem: Problem, indices: list[int], q_start: FloatArray) -> Leg:
    """Return the curve from a start through the waypoints at two or more indices."""
    arm, kind = problem.arm(indices[0]), problem.waypoints[indices[0]]
    knots = np.array([arm.chain.pose(q_start), *(problem.waypoints[k].pose for k in indices)])
    distances, angles = tool_steps(held_poses(kind, knots))
    counts = np.ceil((angles + distances / (0.5 * arm.chain.reach.size)) / POSE_STEP).astype(int)
    places = np.interp(
        np.arange(counts.sum() + 1), np.append(0, counts.cumsum()), np.arange(len(knots))
    )
    marks = np.interp(places, np.arange(len(knots)), [indices[0] - 1, *indices])
    poses = _interpolate(kind, knots, places)
    owners = problem.owners(marks)
    times = tool_steps(poses)[0] / problem.linear_speeds[owners] * problem.speed_scales[owners]
    schedule = Schedule(times, USED_SHARE * arm.limits.speed, USED_SHARE * arm.limits.acceleration)
    path, is_final = follow_poses(problem, indices[0], poses, q_start, schedule)
    if not path:
        text = f"{path.message}, on the curve"
        raise RefusalError(path.status, text, math.ceil(marks[len(path.q)]), path.q, is_final)
    if contact := arm.contact(path.q):
        place = int(contact.along) + 1
        waypoint = math.ceil(marks[min(place, len(marks) - 1)])
        raise RefusalError(Status.COLLISION, f"{contact}, on the curve", waypoint, path.q[:place])
    return Leg("curve", path.q, marks, indices[-1], max_distance=CURVE_ERROR)


def follow_poses(
    problem: Problem,
    index: int,
    poses: FloatArray,
    q_start: FloatArray,
    schedule: Schedule | None = None,
    with_room: bool = True,
) -> tuple[IKPath, bool]:
    """Follow poses of a waypoint's kind. Also tell whether a failure holds on every branch."""
    arm = problem.arm(index)
    radians = PRECISION if arm.chain.dof >= 6 else 0.5 * problem.goal.orientation_tolerance
    solver = arm.solver(problem.waypoints[index], PRECISION, radians)
    hooks: list[object] = [None]
    if arm.snapshot and solver.is_redundant and not arm.snapshot.collides(q_start):
        hooks = [arm.space(CLEARANCE, [q_start]), arm.snapshot]
    follower = Follower(solver, poses, hooks, schedule, problem.check_cancelled)
    return follower.follow(q_start, with_room), follower.is_hopeless


def _interpolate(kind: Waypoint, knots: FloatArray, places: FloatArray) -> FloatArray:
    """Return poses at fractional indices. The tangents are Bessel's, of parabolas through three."""
    values = knots[:, :3].reshape(-1, 12)
    lengths = arc_lengths(knots[:, :3, 3])
    slopes = np.gradient(values, lengths, axis=0, edge_order=2)
    k = np.minimum(places.astype(int), len(knots) - 2)
    x, width = (places - k)[:, None], np.diff(lengths)[k, None]
    rows = values[k] + x * x * (3 - 2 * x) * (values[k + 1] - values[k])
    rows += width * x * (1 - x) * ((1 - x) * slopes[k] - x * slopes[k + 1])
    poses = np.tile(np.eye(4), (len(places), 1, 1))
    poses[:, :3, 3] = rows[:, 3::4]
    if not kind.position_only:
        i = AXES.index(kind.free_axis or "z")
        main, beside = _unit(rows[:, i::4]), rows[:, (i + 1) % 3 :: 4]
        if kind.free_axis:  # the waypoints' own spins may jump
            beside = np.eye(3)[abs(main).argmin(axis=1)]
        third = _unit(np.cross(main, beside))
        for turn, axis in enumerate([main, np.cross(third, main), third]):
            poses[:, :3, (i + turn) % 3] = axis
    return poses


def _unit(vectors: FloatArray) -> FloatArray:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
