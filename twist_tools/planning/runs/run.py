"""Timing the legs. A run is those between two stops; what it drives is proved clear."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from twist_tools.errors import InvalidInputError
from twist_tools.kinematics import Status
from twist_tools.planning.paths.blend import Blend, find_blend, misses_corner
from twist_tools.planning.paths.polyline import on_edge, points_at, values_at
from twist_tools.planning.paths.problem import Leg, Problem, RefusalError, tool_steps
from twist_tools.planning.runs.speeds import Speeds
from twist_tools.planning.timing import SPACING, time_steps
from twist_tools.spatial import FloatArray

SPACINGS = {"curve": 0.002, "line": SPACING, "free": 0.04}  # rad between a path's control points
BLEND_ERROR = 4e-4  # rad by which the spline through those cuts a blend, for a radian of its turn
SLOWER = (1.0, 0.7, 0.5, 0.25, 0.1)  # shares of the speeds; smoothing cuts less off a slower path


class Run(NamedTuple):
    path: FloatArray
    points: FloatArray
    """Its control points."""
    marks: FloatArray
    """One for each control point, as a `Leg` has them."""
    deviation: list[float]
    """The largest distance and angle from its lines and curves."""


def time_legs(
    problem: Problem, speeds: Speeds, legs: list[Leg], is_lazy: bool = True
) -> Iterator[Run]:
    """Yield the runs in order. A blend that collides or is too wide once timed becomes a stop.

    Blends are first taken on trust, as in Bohlin and Kavraki's Lazy PRM (2000). Only if a run is
    then not proved clear are its blends chosen again, each with a proof.
    """
    first = 0
    blends: list[Blend] = []
    for k, leg in enumerate(legs):
        problem.check_cancelled()
        if k + 1 < len(legs) and (blend := find_blend(problem, leg, legs[k + 1], is_lazy)):
            blends.append(blend)
        else:
            yield from _time_run(problem, speeds, legs[first : k + 1], blends, is_lazy)
            first, blends = k + 1, []


def _time_run(
    problem: Problem, speeds: Speeds, legs: list[Leg], blends: list[Blend], is_lazy: bool
) -> Iterator[Run]:
    path, marks, spans = _join(legs, blends)
    least_times = speeds.least_times(path, marks)
    spacing = _spacing(legs, blends)
    if least_times is not None:  # those are kept only on average between two control points
        spacing = min(spacing, SPACING)
    is_straight = len(legs) == 1 and legs[0].kind == "free"  # timing keeps it on its proved edge
    for share in SLOWER:
        problem.check_cancelled()
        try:
            limits = problem.limits if share == 1.0 else problem.limits.scaled(share)
            spline, places, knots = time_steps(limits, path, least_times, spacing)
        except InvalidInputError as error:
            raise RefusalError(
                Status.INVALID_REQUEST, str(error), legs[-1].waypoint, path
            ) from None
        run = Run(path, spline.points, values_at(marks, places), [0.0, 0.0])
        if is_straight:
            break
        # A knot is the mean of the control points before it.
        lag = (problem.limits.window + 1) / 2
        places = values_at(places, np.arange(-lag, len(knots) - lag))
        bounds = places.searchsorted(spans).tolist()  # of each leg's own knots
        contact = None
        if problem.bare.snapshot and not _is_proved(problem, legs, blends, knots, bounds):
            if is_lazy and blends:
                yield from time_legs(problem, speeds, legs, is_lazy=False)
                return
            contact = problem.bare.snapshot.check_path(knots)
        stops = set()
        for k, blend in enumerate(blends):
            first, last = bounds[k][1], bounds[k + 1][0]
            if misses_corner(problem, legs[k], blend, knots[max(first - 1, 0) : last + 1]):
                stops.add(k)
        if contact and blends:
            corners = np.array([end for _, end in spans[:-1]])
            stops.add(int(abs(corners - places[int(contact.along)]).argmin()))
        if stops:
            for a, b in pairwise([-1, *sorted(stops), len(blends)]):
                yield from _time_run(
                    problem, speeds, legs[a + 1 : b + 1], blends[a + 1 : b], is_lazy
                )
            return
        strays = False
        for leg, (start, end) in zip(legs, spans, strict=True):
            if leg.kind == "free":
                continue
            own = slice(places.searchsorted(start), places.searchsorted(end, "right"))
            if own.start < own.stop:
                off = _deviations(problem, leg, path, knots[own], places[own]).max(axis=0)
                run.deviation[:] = map(max, run.deviation, off.tolist())
                strays |= off[0] > leg.max_distance
        if not (contact or strays):
            break
    else:
        if contact:
            place = int(places[int(contact.along)])
            waypoint = math.ceil(marks[min(place + 1, len(marks) - 1)])
            raise RefusalError(Status.COLLISION, str(contact), waypoint, path[: place + 1])
    yield run


def _spacing(legs: list[Leg], blends: list[Blend]) -> float:
    """Return the radians between the control points of a run's path."""
    spacing = min(SPACINGS[leg.kind] for leg in legs)
    extent = min((blend.extent for blend in blends), default=math.inf)
    # A B-spline is off its points by curvature · spacing² / 6, and a blend bends over 2 · extent.
    return max(min(spacing, 0.5 * extent, math.sqrt(12 * BLEND_ERROR * extent)), SPACINGS["curve"])


def _is_proved(
    problem: Problem,
    legs: list[Leg],
    blends: list[Blend],
    knots: FloatArray,
    bounds: list[list[int]],
) -> bool:
    """Prove the knots clear, other than between those that lie on a proved edge of free motion."""
    margins = [0.0, *(blend.margin for blend in blends), 0.0]
    spaces = {margin: problem.bare.space(margin) for margin in {*margins}}
    done, last = 0, len(knots) - 1
    for leg, margin, (first, end) in zip(legs, margins, bounds, strict=False):
        start, stop = 0, 0
        if leg.kind == "free":
            start, stop = on_edge(knots[first:end], leg.points[0], leg.points[-1])
        is_on_edge = start < stop
        if is_on_edge:
            first, end = first + start, first + stop - 1
        first, end = min(max(first, done), last), min(max(first, end, done), last)
        if done < first and not spaces[margin].proves(knots[done : first + 1]):
            return False
        if first < end and not (is_on_edge or spaces[0.0].proves(knots[first : end + 1])):
            return False
        done = end
    return done == last or spaces[0.0].proves(knots[done:])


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
