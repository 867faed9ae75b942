"""Rounding the corner between two legs, so that the arm need not stop there.

The end of one leg and the start of the next are superposed in joint space, as the first slows down
and the second speeds up evenly. Between two straight legs that is the parabolic blend.
"""

import math
from typing import NamedTuple

import cython
import numpy as np
from cython.cimports.libc.math import INFINITY, ceil, sqrt

from twist_tools.kinematics.kernels.arm import JointArray
from twist_tools.kinematics.kernels.descent import clamp
from twist_tools.planning.kernels.limits import Joints, joints_in, tool_pose
from twist_tools.planning.kernels.polyline import (
    fill_lengths,
    place_of,
    point_at_place,
    value_at_place,
)
from twist_tools.planning.limits import PRISMATIC_UNIT
from twist_tools.planning.paths.problem import CLEARANCE, DENSE_STEP, FREE_STEP, Leg, Problem
from twist_tools.spatial.kernels.arrays import SINGLE, Items, as_items, as_vector, new_items
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.poses import SE3
from twist_tools.spatial.kernels.vectors import vec_dot, vec_norm, vec_sub
from twist_tools.spatial.types import FloatArray

SMALLEST = 0.001  # rad of a leg; a stop is as quick as a smaller blend
GENTLE = 0.25  # rad of a leg, from which a blend bends gently
SHRINKING = (1.0, 0.5, 0.25, 0.1, 0.03)  # the shares of its size at which a blend is tried
DEPTH = 4  # to which a lazy blend is halved for its samples
TURN_RADIUS = cython.declare(cython.double, PRISMATIC_UNIT)  # m that a radian of turning counts as


class Blend(NamedTuple):
    """It leaves one leg, and joins the next, at these fractional indices."""

    leaves: float
    joins: float
    points: FloatArray
    marks: FloatArray
    extent: float
    """rad that it takes of the leg which gives less."""
    radius: float
    margin: float
    """m from the obstacles, which the proof of the trajectory has yet to show."""


def find_blend(problem: Problem, before: Leg, after: Leg, is_lazy: bool) -> Blend | None:
    """Return the largest clear blend within the radius, and within half of each leg.

    If it `is_lazy`, only some of its points are tried, and the proof is left to the trajectory's.
    """
    arm = problem.arm(before.waypoint)
    is_inner = before.waypoint == after.waypoint  # a corner of a free motion
    radius = math.inf if is_inner else problem.waypoints[before.waypoint].blend
    if not radius:
        return None
    joints = joints_in(arm.limits)
    back, ahead = Side(problem, before, True, radius), Side(problem, after, False, radius)
    back.cut_to(joints, radius)
    ahead.cut_to(joints, radius)
    extent = min(back.extent, ahead.extent)
    if extent < SMALLEST:
        return None
    margins = [0.0]
    if is_inner and arm.snapshot and arm.space(CLEARANCE / 2).holds(after.points[0]):
        margins = [CLEARANCE / 2, 0.0]
    for margin in margins:
        space = arm.snapshot and arm.space(margin)
        for share in SHRINKING:
            step = FREE_STEP if is_inner and share * extent > GENTLE else DENSE_STEP
            points = superposed(joints, back, ahead, share, step)
            if not space or (
                space.holds_samples(points, DEPTH) if is_lazy else space.proves(points)
            ):
                leaves = back.place(share * back.extent, 0.0)
                joins = ahead.place(share * ahead.extent, 0.0)
                marks = even_marks(
                    back.mark(leaves), ahead.mark(0.0), ahead.mark(joins), len(points)
                )
                return Blend(leaves, joins, points, marks, share * extent, radius, margin * is_lazy)
    return None


def misses_corner(problem: Problem, leg: Leg, blend: Blend, knots: FloatArray) -> bool:
    """Tell whether smoothing takes the tool past the end of a leg outside the blend's radius."""
    radius: float = blend.radius
    if radius == INFINITY:
        return False
    joints = joints_in(problem.arm(leg.waypoint).limits)
    end, rows = as_vector(leg.points[-1], "q", joints.dof), as_items(knots, "knots", joints.dof, 0)
    corner = tool_pose(joints, end.data).t
    for k in range(rows.count):
        if vec_norm(vec_sub(tool_pose(joints, rows.at(k)).t, corner)) <= radius:
            return False
    return True


def _cuttable(problem: Problem, marks: FloatArray, radius: float) -> int:
    """Return the index up to which a blend may cut a leg: a waypoint with a smaller blend."""
    if abs(marks[-1] - marks[0]) > 1:
        for k in np.flatnonzero(marks == marks.round())[1:-1].tolist():
            if problem.waypoints[int(marks[k])].blend < radius:
                return int(k)
    return len(marks) - 1


@cython.final
@cython.auto_pickle(False)
@cython.cclass
class Side:
    """A leg beside a corner, and the `extent` (rad) of it that a blend may take."""

    points: Items
    marks: Items
    lengths: Items
    ends_at_corner: cython.bint
    extent: cython.double

    def __init__(self, problem: Problem, leg: Leg, ends_at_corner: bool, radius: float) -> None:
        joints = joints_in(problem.limits)
        self.points = as_items(leg.points, "points", joints.dof, 0)
        count, self.ends_at_corner = self.points.count, ends_at_corner
        self.marks, self.lengths = as_vector(leg.marks, "marks", count), new_items(SINGLE, count, 0)
        fill_lengths(self.points.data, count, joints.dof, joints.unit, self.lengths.data)
        last = _cuttable(problem, leg.marks[:: -1 if ends_at_corner else 1], radius)
        self.extent = min(0.5 * self.lengths.data[count - 1], self.distance(last))

    @kernel
    def index(self, steps: cython.Py_ssize_t) -> cython.Py_ssize_t:
        """Return the index of the point that is so many steps from the corner."""
        return self.points.count - 1 - steps if self.ends_at_corner else steps

    @kernel
    def distance(self, steps: cython.Py_ssize_t) -> float:
        return abs(self.lengths.data[self.index(steps)] - self.lengths.data[self.index(0)])

    @kernel
    def place(self, distance: float, near: float) -> float:
        """Return the place at a distance from the corner."""
        lengths, count = self.lengths.data, self.points.count
        length = lengths[count - 1] - distance if self.ends_at_corner else distance
        return place_of(lengths, count, length, near)

    @kernel
    def mark(self, place: float) -> float:
        return value_at_place(self.marks.data, self.points.count, place)

    @kernel
    def cut_to(self, joints: Joints, radius: float) -> cython.void:
        """Shorten the extent to where the tool first leaves a radius of the corner."""
        if radius == INFINITY:
            return
        corner = tool_pose(joints, self.points.at(self.index(0)))
        before = 0.0
        k: cython.Py_ssize_t = 0
        while self.distance(k) < self.extent:
            k += 1
            T = tool_pose(joints, self.points.at(self.index(k)))
            away = max(before, tool_distance(corner, T))
            if away > radius:
                share, start = (radius - before) / (away - before), self.distance(k - 1)
                self.extent = min(self.extent, start + share * (self.distance(k) - start))
                return
            before = away


@kernel
def tool_distance(a: SE3, b: SE3) -> float:
    """Return the distance between two poses or, if that is more, the chord of their turn."""
    x, y, z = vec_sub(a.R.x, b.R.x), vec_sub(a.R.y, b.R.y), vec_sub(a.R.z, b.R.z)
    turn = sqrt(0.5 * (vec_dot(x, x) + vec_dot(y, y) + vec_dot(z, z)))
    return max(vec_norm(vec_sub(a.t, b.t)), TURN_RADIUS * turn)


@cython.cfunc
def superposed(joints: Joints, back: Side, ahead: Side, share: float, step: float) -> FloatArray:
    """Return the points of the blend that takes a share of each side's extent."""
    dof, corner = joints.dof, ahead.points.data
    steps = 2 * cython.cast(cython.int, ceil(share * max(back.extent, ahead.extent) / step)) + 8
    out = new_items(steps + 1, dof, 0)
    gone = cython.declare(JointArray)
    leaving, joining = 0.0, 0.0
    for k in range(out.count):
        u, q = cython.cast(cython.double, k) / steps, out.at(k)
        leaving = back.place(share * back.extent * (1.0 - u) * (1.0 - u), leaving)
        joining = ahead.place(share * ahead.extent * u * u, joining)
        point_at_place(back.points.data, back.points.count, dof, leaving, q)
        point_at_place(ahead.points.data, ahead.points.count, dof, joining, gone)
        for i in range(dof):
            lower, upper = min(joints.lower[i], corner[i]), max(joints.upper[i], corner[i])
            q[i] = clamp(q[i] + gone[i] - corner[i], lower, upper)
    return out.array


@cython.cfunc
def even_marks(first: float, middle: float, last: float, count: cython.Py_ssize_t) -> FloatArray:
    ends = cython.declare(cython.double[3], [first, middle, last])
    marks = new_items(SINGLE, count, 0)
    for k in range(count):
        marks.data[k] = value_at_place(ends, 3, 2.0 * k / (count - 1))
    return marks.array
