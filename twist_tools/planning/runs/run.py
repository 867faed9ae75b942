"""Timing the legs. A run is those between two stops; what it drives is checked once more."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from twist_tools.errors import InvalidInputError
from twist_tools.kinematics import Status
from twist_tools.planning.paths.blend import Blend, find_blend
from twist_tools.planning.paths.problem import Leg, Problem, RefusalError, points_at, tool_steps
from twist_tools.planning.runs.speeds import Speeds
from twist_tools.planning.timing import SPACING, time_steps
from twist_tools.spatial import FloatArray

CURVE_SPACING = 0.002  # rad between the control points of a path that has a curve in it
SLOWER = (1.0, 0.7, 0.5, 0.25, 0.1)  # shares of the speeds; smoothing cuts less off a slower path


class Run(NamedTuple):
    path: FloatArray
    points: FloatArray
    """Its control points."""
    marks: FloatArray
    """One for each control point, as a `Leg` has them."""
    deviation: FloatArray
    """The largest distance and angle from its lines and curves."""


def time_legs(problem: Problem, speeds: Speeds, legs: list[Leg]) -> Iterator[Run]:
    """Yield the runs in order. A blend that collides or is too wide once timed becomes a stop."""
    first = 0
    blends: list[Blend] = []
    for k, leg in enumerate(legs):
        problem.check_cancelled()
        if k + 1 < len(legs) and (blend := find_blend(problem, leg, legs[k + 1])):
            blends.append(blend)
        else:
            yield from _time_run(problem, speeds, legs[first : k + 1], blends)
            first, blends = k + 1, []


def _time_run(
    problem: Problem, speeds: Speeds, legs: list[Leg], blends: list[Blend]
) -> Iterator[Run]:
    path, marks, spans = _join(legs, blends)
    least_times = speeds.least_times(path, marks)
    spacing = CURVE_SPACING if any(leg.kind == "curve" for leg in legs) else SPACING
    spacing = min([spacing, *(max(0.5 * blend.extent, CURVE_SPACING) for blend in blends)])
    is_straight = len(legs) == 1 and legs[0].kind == "free"  # timing keeps it on its proved edge
    for share in SLOWER:
        problem.check_cancelled()
        try:
            spline, places = time_steps(problem.limits.scaled(share), path, least_times, spacing)
        except InvalidInputError as error:
            raise RefusalError(
                Status.INVALID_REQUEST, str(error), legs[-1].waypoint, path
            ) from None
        run = Run(path, spline.points, np.interp(places, np.arange(len(path)), marks), np.zeros(2))
        if is_straight:
            break
        knots = spline.knot_positions()
        # A knot is the mean of the control points before it.
        centres = np.arange(len(knots)) - (problem.limits.window + 1) / 2
        places = np.interp(centres, np.arange(len(places)), places)
        contact = problem.bare.contact(knots)
        stops = set()
        for k, blend in enumerate(blends):
            first, last = places.searchsorted([spans[k][1], spans[k + 1][0]])
            if _misses(problem, legs[k], blend, knots[max(first - 1, 0) : last + 1]):
                stops.add(k)
        if contact and blends:
            corners = np.array([end for _, end in spans[:-1]])
            stops.add(int(abs(corners - places[int(contact.along)]).argmin()))
        if stops:
            for a, b in pairwise([-1, *sorted(stops), len(blends)]):
                yield from _time_run(problem, speeds, legs[a + 1 : b + 1], blends[a + 1 : b])
            return
        strays = False
        for leg, (start, end) in zip(legs, spans, strict=True):
            own = slice(places.searchsorted(start), places.searchsorted(end, "right"))
            if leg.kind != "free" and own.start < own.stop:
                off = _deviations(problem, leg, path, knots[own], places[own]).max(axis=0)
                np.maximum(run.deviation, off, out=run.deviation)
                strays |= off[0] > leg.max_distance
        if not (contact or strays):
            break
    else:
        if contact:
            place = int(places[int(contact.along)])
            waypoint = math.ceil(marks[min(place + 1, len(marks) - 1)])
            raise RefusalError(Status.COLLISION, str(contact), waypoint, path[: place + 1])
    yield run


def _misses(problem: Problem, leg: Leg, blend: Blend, knots: FloatArray) -> bool:
    """Tell whether smoothing takes the tool past the end of a leg outside the blend's radius."""
    if blend.radius == math.inf:
        return False
    tips = problem.arm(leg.waypoint).chain.pose(np.vstack([leg.points[-1], knots]))[:, :3, 3]
    return bool(np.linalg.norm(tips[1:] - tips[0], axis=1).min() > blend.radius)


def _join(
    legs: list[Leg], blends: list[Blend]
) -> tuple[FloatArray, FloatArray, list[tuple[int, int]]]:
    """Return the points and marks of a run, and the first and last index of each leg's own."""
    pieces: list[tuple[FloatArray, FloatArray]] = []
    spans, count = [], 0
    for k, leg in enumerate(legs):
        first = math.floor(blends[k - 1].joins) + 1 if k else 0
        end = math.ceil(blends[k].leaves) if k < len(blends) else len(leg.points)
        pieces.append((leg.points[first:end], leg.marks[first:end]))
        spans.append((count, count + len(pieces[-1][0]) - 1))
        count = spans[-1][1] + 1
        if k < len(blends):
            pieces.append((blends[k].points, blends[k].marks))
            count += len(blends[k].points)
    points, marks = (np.concatenate(arrays) for arrays in zip(*pieces, strict=True))
    return points, marks, spans


def _deviations(
    problem: Problem, leg: Leg, path: FloatArray, knots: FloatArray, places: FloatArray
) -> FloatArray:
    """Return the distance and the angle by which each knot is off a line or a curve."""
    if leg.line:
        return leg.line.deviations(knots)
    chain = problem.arm(leg.waypoint).chain
    poses = chain.pose(knots)
    before = np.minimum(np.floor(places), len(path) - 2)
    for _ in range(2):  # the nearest point, by projection on the chord beside it
        a, b = (chain.pose(points_at(path, before + side))[:, :3, 3] for side in (0, 1))
        shares = ((poses[:, :3, 3] - a) * (b - a)).sum(axis=1) / (
            ((b - a) ** 2).sum(axis=1) + 1e-30
        )
        places = np.clip(before + shares, 0, len(path) - 1)
        before = np.minimum(np.floor(places), len(path) - 2)
    pairs = np.stack([poses, chain.pose(points_at(path, places))], axis=1).reshape(-1, 4, 4)
    return np.column_stack(tool_steps(pairs))[::2]
