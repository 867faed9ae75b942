"""The distance between two shapes, by branch and bound on their trees of convex nodes."""

from typing import Any

import cython
from cython.cimports.libc.math import INFINITY

from twist_tools.collision.kernels.boxes import Box, box_area
from twist_tools.collision.kernels.convex import (
    HALF_SPACE,
    HULL,
    Convex,
    NodePointer,
    core_support,
    offset_from,
    skin_of,
    vec_widened,
)
from twist_tools.collision.kernels.gjk import Precision, Separation, separate
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.poses import SE3, se3_apply
from twist_tools.spatial.kernels.vectors import (
    Vec3,
    mat_apply_transposed,
    vec_add_scaled,
    vec_dot,
    vec_norm,
    vec_scale,
    vec_sub,
    vec_zero,
)

# One search, in a's frame. `a` and `b` are the roots. It ends once the shapes are found within
# `touch`, and skips what is further apart than `enough`. An `exact` search lowers `enough` to each
# distance that it finds, and keeps the points in `on_a` and `on_b`. Any other may settle for a
# lower bound between the two.
PairSearch: Any = cython.struct(
    a=Convex,
    b=Convex,
    T_a_b=SE3,
    touch=cython.double,
    enough=cython.double,
    exact=cython.bint,
    descended=cython.bint,  # the roots alone did not settle it
    on_a=Vec3,
    on_b=Vec3,
)
PairSearchPointer: Any = cython.typedef(cython.pointer(PairSearch))

DISTANCE_TOLERANCE = cython.declare(cython.double, 1e-5)  # m; of an exact search


@kernel
def lowest_point(search: PairSearchPointer, b: Convex, up: Vec3) -> Vec3:
    down = mat_apply_transposed(search.T_a_b.R, vec_scale(-1.0, up))
    return se3_apply(search.T_a_b, core_support(b, down))


@kernel
def separate_nodes(
    search: PairSearchPointer, a: Convex, b: Convex, axis: Vec3, precision: Precision
) -> Separation:
    if a.node.kind != HALF_SPACE:
        return separate(a, b, search.T_a_b, axis, precision)
    point = lowest_point(search, b, axis)
    height: float = point.z - b.node.radius
    return Separation(height, height, axis, Vec3(point.x, point.y, min(point.z, 0.0)))


@kernel
def leaf_gap(search: PairSearchPointer, a: Convex, b: Convex, axis: Vec3) -> float:
    precision = Precision(search.enough, search.touch, 2.0 if search.exact else 0.8)
    found = separate_nodes(search, a, b, axis, precision)
    if search.exact and found.lower <= search.enough:
        search.enough = found.lower - DISTANCE_TOLERANCE
        cores: float = max(found.upper + a.node.radius + b.node.radius, 0.0)
        search.on_a = vec_add_scaled(found.on_a, min(a.node.radius, cores), found.axis)
        search.on_b = vec_add_scaled(search.on_a, max(found.upper, 0.0), found.axis)
    return found.lower


@kernel
def has_vertex_in(search: PairSearchPointer, a: Convex, b: Convex, axis: Vec3) -> cython.bint:
    """Tell whether the vertex of b that is furthest against `axis` touches the primitive a."""
    vertex = lowest_point(search, b, axis)
    if vec_norm(offset_from(a.node, vertex)) - a.node.radius > search.touch:
        return False
    search.on_a = search.on_b = vertex
    return True


@kernel
def first_axis(a: NodePointer, centre: Vec3, offset: Vec3) -> Vec3:
    """Guess the direction from a to a node at `centre`, which is `offset` from a."""
    if a.kind == HALF_SPACE:
        return Vec3(0.0, 0.0, 1.0)
    if vec_dot(offset, offset) < 1e-18:
        offset = vec_sub(centre, vec_widened(a.centre))
    length = vec_norm(offset)
    return vec_scale(1.0 / length, offset) if length > 1e-9 else Vec3(0.0, 0.0, 1.0)


@kernel
def remoteness(search: PairSearchPointer, a: NodePointer, b: NodePointer) -> float:
    """Return a number that orders pairs of nodes, with the likeliest to be near first."""
    centre = se3_apply(search.T_a_b, vec_widened(b.centre))
    if a.kind == HALF_SPACE:
        return centre.z
    offset, between = offset_from(a, centre), vec_sub(centre, vec_widened(a.centre))
    return vec_dot(offset, offset) + 0.01 * vec_dot(between, between)


@kernel
def node_area(node: NodePointer) -> float:
    return box_area(Box(vec_zero(), vec_widened(node.half)))


@kernel
def children_gap(search: PairSearchPointer, a: NodePointer, b: NodePointer, axis: Vec3) -> float:
    """Split the larger node, and search the nearer child first."""
    search.descended = True
    other_a, other_b = a, b
    if a.child and (not b.child or node_area(a) > node_area(b)):
        a = search.a.node + a.child
        other_a = a + 1
    else:
        b = search.b.node + b.child
        other_b = b + 1
    if remoteness(search, other_a, other_b) < remoteness(search, a, b):
        a, b, other_a, other_b = other_a, other_b, a, b
    gap: float = nodes_gap(search, a, b, axis)
    if gap <= search.touch:
        return gap
    other_gap: float = nodes_gap(search, other_a, other_b, axis)
    return min(gap, other_gap)


@kernel
def nodes_gap(search: PairSearchPointer, a: NodePointer, b: NodePointer, axis: Vec3) -> float:
    """Return a lower bound of the distance, which is at most `touch` only if the distance is.

    `axis` is the direction that separated the parents' cores, or zero.
    """
    centre = se3_apply(search.T_a_b, vec_widened(b.centre))
    offset = offset_from(a, centre)
    gap: float = vec_norm(offset) - skin_of(a) - b.bound
    if gap > max(search.enough, search.touch):
        return gap
    if vec_dot(axis, axis) == 0.0:
        axis = first_axis(a, centre, offset)
    convex_a, convex_b = Convex(a, search.a.points), Convex(b, search.b.points)
    if not a.child and not b.child:
        return leaf_gap(search, convex_a, convex_b, axis)
    # A gap that is small for the nodes' size may be far less than that of their contents.
    size: float = max(a.bound if a.child else 0.0, b.bound if b.child else 0.0)
    too_near = max(search.touch, search.enough if search.exact else min(search.enough, 0.1 * size))
    precision = Precision(max(search.enough, too_near), too_near, 0.8)
    found = separate_nodes(search, convex_a, convex_b, axis, precision)
    if found.lower > too_near:
        return found.lower
    in_primitive: cython.bint = a.kind != HULL and found.lower <= search.touch
    if in_primitive and has_vertex_in(search, convex_a, convex_b, axis):
        search.enough = -INFINITY
        return min(found.lower, 0.0)
    axis = found.axis if found.upper > 0.0 else vec_zero()
    gap = children_gap(search, a, b, axis)
    return gap if gap <= search.touch else max(gap, found.lower)
