"""Rounding the corner between two legs, so that the arm need not stop there.

The end of one leg and the start of the next are superposed in joint space, as the first slows down
and the second speeds up evenly. Between two straight legs that is the parabolic blend.
"""

import math
from typing import NamedTuple

import numpy as np

from twist_tools.planning.limits import PRISMATIC_UNIT
from twist_tools.planning.paths.problem import (
    CLEARANCE,
    DENSE_STEP,
    Arm,
    Leg,
    Problem,
    arc_lengths,
    points_at,
)
from twist_tools.spatial import FloatArray

SMALLEST = 0.001  # rad of a leg; a stop is as quick as a smaller blend
SHRINKING = (1.0, 0.5, 0.25, 0.1, 0.03)  # the shares of its size at which a blend is tried


class Blend(NamedTuple):
    """It leaves one leg, and joins the next, at these fractional indices."""

    leaves: float
    joins: float
    points: FloatArray
    marks: FloatArray
    extent: float
    """rad that it takes of the leg which gives less."""
    radius: float


def find_blend(problem: Problem, before: Leg, after: Leg) -> Blend | None:
    """Return the largest clear blend within the radius, and within half of each leg."""
    arm = problem.arm(before.waypoint)
    is_inner = before.waypoint == after.waypoint  # a corner of a free motion
    radius = math.inf if is_inner else problem.waypoints[before.waypoint].blend
    if not radius:
        return None
    back = _Side(arm, before.points[::-1], radius, _cuttable(problem, before.marks[::-1], radius))
    ahead = _Side(arm, after.points, radius, _cuttable(problem, after.marks, radius))
    if (extent := min(back.extent, ahead.extent)) < SMALLEST:
        return None
    margins = [0.0]
    if arm.snapshot and arm.space(CLEARANCE / 2).holds(after.points[0]):
        margins = [CLEARANCE / 2, 0.0] if is_inner else margins
    for margin in margins:
        for share in SHRINKING:
            count = 2 * math.ceil(share * max(back.extent, ahead.extent) / DENSE_STEP) + 8
            u = np.arange(count + 1) / count
            to_go, gone = back.places(share * (1 - u) ** 2), ahead.places(share * u**2)
            points = points_at(back.points, to_go) + points_at(ahead.points, gone) - after.points[0]
            np.clip(points, *arm.limits.range_from(back.points[0]), out=points)
            if not arm.snapshot or arm.space(margin).proves(points):
                leaves, joins = len(before.points) - 1 - to_go[0], gone[-1]
                ends = _mark(before, leaves), after.marks[0], _mark(after, joins)
                return Blend(
                    leaves,
                    joins,
                    points,
                    np.interp(u, (0.0, 0.5, 1.0), ends),
                    share * extent,
                    radius,
                )
    return None


def _cuttable(problem: Problem, marks: FloatArray, radius: float) -> int:
    """Return the index up to which a blend may cut a leg: a waypoint with a smaller blend."""
    if abs(marks[-1] - marks[0]) > 1:
        for k in np.flatnonzero(marks == marks.round())[1:-1].tolist():
            if problem.waypoints[int(marks[k])].blend < radius:
                return int(k)
    return len(marks) - 1


def _mark(leg: Leg, place: float) -> float:
    return float(np.interp(place, np.arange(len(leg.marks)), leg.marks))


class _Side:
    """A leg as seen from the corner, and the `extent` (rad) of it that lies within the radius."""

    def __init__(self, arm: Arm, points: FloatArray, radius: float, last: int) -> None:
        self.points, self._lengths = points, arc_lengths(points, arm.limits.unit)
        self.extent = min(0.5 * self._lengths[-1], self._lengths[last])
        if radius < math.inf:
            count = self._lengths.searchsorted(self.extent) + 1
            poses = arm.chain.pose(points[:count])
            offsets = poses[:, :3] - poses[0, :3]
            turns = np.linalg.norm(offsets[:, :, :3], axis=(1, 2)) / math.sqrt(2)
            away = np.maximum(np.linalg.norm(offsets[:, :, 3], axis=1), PRISMATIC_UNIT * turns)
            within = np.interp(radius, np.maximum.accumulate(away), self._lengths[:count])
            self.extent = min(self.extent, within)

    def places(self, shares: FloatArray) -> FloatArray:
        """Return the fractional indices at some shares of the extent."""
        return np.interp(shares * self.extent, self._lengths, np.arange(len(self.points)))
