"""Shortening a polyline: path pruning, shortcuts and partial shortcuts, as compared by Geraerts
and Overmars, "Creating high-quality paths for motion planning", 2007."""

from typing import Any

import cython
from cython.cimports.libc.string import memcpy, memmove

from twist_tools.kinematics.kernels.arm import JointArray
from twist_tools.planning.kernels.edges import (
    SpacePointer,
    edge_clear,
    joint_distance,
    point_between,
    point_clear,
)
from twist_tools.spatial.kernels.decorator import kernel

# `q` has room for one more vertex for each shortcut that is tried.
Polyline: Any = cython.struct(space=SpacePointer, q=cython.p_double, count=cython.int)
PolylinePointer: Any = cython.typedef(cython.pointer(Polyline))


@kernel
def vertex_at(path: PolylinePointer, k: cython.int) -> cython.p_double:
    return path.q + k * path.space.dof


@kernel
def length_between(path: PolylinePointer, first: cython.int, last: cython.int) -> float:
    length = 0.0
    for k in range(first, last):
        length += joint_distance(path.space, vertex_at(path, k), vertex_at(path, k + 1))
    return length


@kernel
def leave_between(
    path: PolylinePointer, first: cython.int, last: cython.int, count: cython.int
) -> cython.void:
    """Move the vertices from `last` on, so that `count` lie between `first` and it."""
    size: cython.size_t = 8 * path.space.dof * (path.count - last)
    memmove(vertex_at(path, first + count + 1), vertex_at(path, last), size)
    path.count += first + count + 1 - last


@kernel
def prune_path(path: PolylinePointer) -> cython.void:
    """Go from each vertex to the last one in sight."""
    first: cython.int = 0
    last: cython.int
    while first < path.count - 2:
        for last in range(path.count - 1, first + 1, -1):
            if edge_clear(path.space, vertex_at(path, first), vertex_at(path, last)):
                leave_between(path, first, last, 0)
                break
        first += 1


@kernel
def point_along(path: PolylinePointer, distance: float, out: cython.p_double) -> cython.int:
    """Write the point at a distance from the start, and return the vertex before it."""
    k: cython.int = 0
    while k < path.count - 2 and distance > length_between(path, k, k + 1):
        distance -= length_between(path, k, k + 1)
        k += 1
    share = min(1.0, distance / max(length_between(path, k, k + 1), 1e-30))
    point_between(path.space, vertex_at(path, k), vertex_at(path, k + 1), share, out)
    return k


@kernel
def try_shortcut(path: PolylinePointer, u: float, v: float, least_gain: float) -> cython.void:
    """Join the points at two shares of the length, if that saves a share `least_gain` of it."""
    space, length = path.space, length_between(path, 0, path.count - 1)
    a = cython.declare(JointArray)
    b = cython.declare(JointArray)
    first = point_along(path, min(u, v) * length, a)
    last = point_along(path, max(u, v) * length, b) + 1
    gain = (max(u, v) - min(u, v)) * length - joint_distance(space, a, b)
    if gain > least_gain * length and edge_clear(space, a, b):
        leave_between(path, first, last, 2)
        memcpy(vertex_at(path, first + 1), a, 8 * space.dof)
        memcpy(vertex_at(path, first + 2), b, 8 * space.dof)


@kernel
def try_partial_shortcut(
    path: PolylinePointer, k: cython.int, joint: cython.int, least_gain: float
) -> cython.void:
    """Put one joint of a vertex on the line between the vertices beside it."""
    space, before, after = path.space, vertex_at(path, k - 1), vertex_at(path, k + 1)
    moved = cython.declare(JointArray)
    memcpy(moved, vertex_at(path, k), 8 * space.dof)
    both = length_between(path, k - 1, k + 1)
    share = length_between(path, k - 1, k) / max(both, 1e-30)
    moved[joint] = before[joint] + share * (after[joint] - before[joint])
    gain = both - joint_distance(space, before, moved) - joint_distance(space, moved, after)
    if (
        gain > least_gain * length_between(path, 0, path.count - 1)
        and point_clear(space, moved)
        and edge_clear(space, before, moved)
        and edge_clear(space, moved, after)
    ):
        vertex_at(path, k)[joint] = moved[joint]
