"""Bounds on where an arm can put its tip.

A point on a revolute joint's axis is fixed in the links on both sides of it. So the distance
between points on neighbouring axes never changes, and the sum of those distances, plus the travel
of any slides, bounds the distance from the first point to the last. That holds for any choice of
points; the shortest such path gives the tightest bound.
"""

import math
from typing import NamedTuple

import numpy as np

from twist_tools.kinematics.route import Route
from twist_tools.spatial import FloatArray


class BoundingSphere(NamedTuple):
    """`point`, in the tip frame, is never more than `radius` from `centre`, in the base frame."""

    point: FloatArray
    centre: FloatArray
    radius: float


class Reach(NamedTuple):
    """The tip's and the wrist's bounding spheres, and `size`, a typical length of the arm (m)."""

    tip: BoundingSphere
    wrist: BoundingSphere
    size: float


def find_reach(route: Route, T_link_tip: FloatArray, q: FloatArray) -> Reach:
    """Bound the arm, laid out at its mid-range `q`."""
    T_base_joint = np.eye(4)
    origins, axes, travels = [], [], []
    for segment in route.segments:
        T_base_joint = T_base_joint @ segment.transform(q[segment.variable])
        if segment.prismatic:
            variable = route.variables[segment.variable]
            travels.append(0.5 * abs(segment.multiplier) * (variable.upper - variable.lower))
        else:
            origins.append(T_base_joint[:3, 3])
            axes.append(T_base_joint[:3, 2])
    T_base_tip = T_base_joint @ route.T_last_tip @ T_link_tip
    tip = T_base_tip[:3, 3]
    to_tip = _shortest_path(np.array([*origins, tip]), np.array([*axes, np.zeros(3)]))
    to_wrist = _shortest_path(np.array(origins), np.array(axes)) if origins else to_tip
    wrist_in_tip = T_base_tip[:3, :3].T @ (to_wrist[-1] - tip)
    size = _length(to_tip) + sum(min(travel, 0.5) for travel in travels)
    return Reach(
        BoundingSphere(np.zeros(3), to_tip[0], _length(to_tip) + sum(travels)),
        BoundingSphere(wrist_in_tip, to_wrist[0], _length(to_wrist) + sum(travels)),
        size if 1e-6 < size < math.inf else 1.0,
    )


def _length(points: FloatArray) -> float:
    return float(np.linalg.norm(np.diff(points, axis=0), axis=1).sum())


def _shortest_path(origins: FloatArray, axes: FloatArray) -> FloatArray:
    """Return a point on each line, for a short path through them, by reweighted least squares."""
    count = len(origins)
    gaps = np.diff(origins, axis=0)
    scale = _length(origins)
    if scale == 0.0:
        return origins
    gaps_by_slide = np.diff(np.eye(count), axis=0)[:, None, :] * axes.T
    A = gaps_by_slide.reshape(-1, count)
    slides = np.zeros(count)
    for smoothing in np.geomspace(0.1, 1e-5, 12):
        lengths = np.linalg.norm(gaps + gaps_by_slide @ slides, axis=1) / scale
        weighted = A.T / np.repeat(lengths + smoothing, 3)
        slides = np.linalg.solve(weighted @ A + 1e-4 * np.eye(count), -weighted @ gaps.ravel())
    return origins + slides[:, None] * axes
