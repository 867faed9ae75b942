"""Polylines in joint space, which are stacks of configurations. A place is a fractional index."""

from typing import Any

import cython
from cython.cimports.libc.math import INFINITY, fabs

from twist_tools.kinematics.kernels.arm import JointArray
from twist_tools.kinematics.kernels.descent import clamp, copy_joints
from twist_tools.kinematics.kernels.search import squared_gap
from twist_tools.planning.kernels.limits import joints_in
from twist_tools.planning.kernels.polyline import fill_lengths, point_at_place
from twist_tools.spatial.kernels.arrays import SINGLE, as_items, as_vector, new_items
from twist_tools.spatial.types import FloatArray

ON_EDGE = cython.declare(cython.double, 1e-9)  # rad or m, which is rounding


def arc_lengths(points: FloatArray, unit: Any = None) -> FloatArray:
    """Return the length up to each point, with each joint counted in its `unit`."""
    dof: cython.int = points.shape[1]
    rows = as_items(points, "points", dof, 0)
    units = as_vector([1.0] * dof if unit is None else unit, "unit", dof)
    lengths = new_items(SINGLE, rows.count, 0)
    fill_lengths(rows.data, rows.count, dof, units.data, lengths.data)
    return lengths.array


def points_at(points: FloatArray, places: FloatArray) -> FloatArray:
    """Return the points at some places. A place beyond an end counts as that end."""
    dof: cython.int = points.shape[1]
    rows, at = as_items(points, "points", dof, 0), as_vector(places, "places", len(places))
    out = new_items(len(places), dof, 0)
    for k in range(out.count):
        point_at_place(rows.data, rows.count, dof, clamp(at.data[k], 0, rows.count - 1), out.at(k))
    return out.array


def values_at(values: FloatArray, places: FloatArray) -> FloatArray:
    """Do as `points_at`, with a number for each point."""
    return points_at(values[:, None], places)[:, 0]


def extremes(points: FloatArray) -> list[tuple[float, float]]:
    """Return the least and the greatest position of each joint."""
    rows = as_items(points, "points", points.shape[1], 0)
    low = cython.declare(JointArray)
    high = cython.declare(JointArray)
    copy_joints(rows.data, low, rows.step)
    copy_joints(rows.data, high, rows.step)
    for k in range(rows.count):
        q = rows.at(k)
        for i in range(rows.step):
            low[i], high[i] = min(low[i], q[i]), max(high[i], q[i])
    return [(low[i], high[i]) for i in range(rows.step)]


@cython.cfunc
def points_between(
    a: cython.p_double, b: cython.p_double, dof: cython.int, steps: cython.Py_ssize_t
) -> FloatArray:
    out = new_items(steps + 1, dof, 0)
    for k in range(steps):
        share = cython.cast(cython.double, k) / steps
        for i in range(dof):
            out.data[k * dof + i] = a[i] + share * (b[i] - a[i])
    copy_joints(b, out.at(steps), dof)
    return out.array


def edge_points(q_a: FloatArray, q_b: FloatArray, steps: int) -> FloatArray:
    """Return the points that part a straight edge into equal steps, with its ends."""
    a, b = as_vector(q_a, "q_a", len(q_a)), as_vector(q_b, "q_b", len(q_a))
    return points_between(a.data, b.data, len(q_a), steps)


def even_steps(first: float, last: float, steps: cython.Py_ssize_t) -> FloatArray:
    """Do as `edge_points`, from one number to another."""
    return points_between(cython.address(first), cython.address(last), 1, steps).ravel()


def on_edge(points: FloatArray, q_a: FloatArray, q_b: FloatArray) -> tuple[int, int]:
    """Return the start and the end of the first slice of the points that lies on an edge."""
    dof: cython.int = len(q_a)
    rows = as_items(points, "points", dof, 0)
    a, b = as_vector(q_a, "q_a", dof), as_vector(q_b, "q_b", dof)
    longest: cython.int = 0
    for i in range(dof):
        if fabs(b.data[i] - a.data[i]) > fabs(b.data[longest] - a.data[longest]):
            longest = i
    start: cython.Py_ssize_t = 0
    for k in range(rows.count):
        q = rows.at(k)
        share = clamp((q[longest] - a.data[longest]) / (b.data[longest] - a.data[longest]), 0, 1)
        is_on: cython.bint = True
        for i in range(dof):
            is_on &= fabs(a.data[i] + share * (b.data[i] - a.data[i]) - q[i]) <= ON_EDGE
        if not is_on:
            if k > start:
                return start, k
            start = k + 1
    return start, rows.count


def nearest_first(limits: Any, q_start: FloatArray, points: FloatArray, room: float) -> list:
    """Sort points by their distance from a start. Those within `room` (rad) of a limit go last.

    They are clipped to the limits.
    """
    joints = joints_in(limits)
    start = as_vector(q_start, "q_start", joints.dof)
    rows, keys = as_items(points.copy(), "points", joints.dof, 0), []
    for k in range(rows.count):
        q, least = rows.at(k), INFINITY
        for i in range(joints.dof):
            q[i] = clamp(q[i], joints.lower[i], joints.upper[i])
            least = min(least, min(q[i] - joints.lower[i], joints.upper[i] - q[i]) / joints.unit[i])
        keys.append((least < room, squared_gap(q, start.data, joints.dof), k))
    return [rows.array[key[2]] for key in sorted(keys)]
