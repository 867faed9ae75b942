"""Whether a configuration is clear, and which bodies are closest in it."""

from typing import Any

import cython
from cython.cimports.libc.math import INFINITY

from twist_tools.collision.kernels.boxes import box_gap
from twist_tools.collision.kernels.containment import encloses, inner_point
from twist_tools.collision.kernels.pair import PairSearch, PairSearchPointer, nodes_gap
from twist_tools.collision.kernels.parts import (
    STANDING,
    Check,
    PartPointer,
    Placement,
    PlacementPointer,
    ScenePointer,
    place_parts,
    placed_part,
)
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.poses import se3_apply, se3_between, se3_inverse
from twist_tools.spatial.kernels.vectors import Vec3, vec_zero

TOUCH = cython.declare(cython.double, 3e-4)  # m; bodies this close collide

# Extra distance (m) to keep from obstacles and the floor, and between the robot's own parts.
Margin: Any = cython.struct(obstacles=cython.double, links=cython.double)

# A query of many pairs. A pair's gap is its distance less `margins[rule]`; `touch`, `enough` and
# `exact` apply to gaps as in a `PairSearch`. The rest describes the pair that touches, or in an
# exact query the closest: its parts and, only if exact, its gap and its points in the base frame.
Query: Any = cython.struct(
    scene=ScenePointer,
    placement=PlacementPointer,
    margins=cython.double[3],
    touch=cython.double,
    enough=cython.double,
    exact=cython.bint,
    part=cython.int,
    other=cython.int,
    gap=cython.double,
    on_part=Vec3,
    on_other=Vec3,
)
QueryPointer: Any = cython.typedef(cython.pointer(Query))


@kernel
def touch_query(scene: ScenePointer, placement: PlacementPointer, margin: Margin) -> Query:
    """Return a query for any pair that collides, with the scene's padding and this margin."""
    query = cython.declare(Query)
    query.scene, query.placement = scene, placement
    query.margins[0], query.margins[1] = 0.0, margin.links
    query.margins[2] = margin.obstacles + scene.padding
    query.touch = query.enough = TOUCH
    query.exact = False
    query.part = query.other = -1
    query.gap = INFINITY
    query.on_part = query.on_other = vec_zero()
    return query


@kernel
def distance_query(scene: ScenePointer, placement: PlacementPointer, within: float) -> Query:
    """Return a query for the closest pair within a distance. Padding does not count."""
    query = touch_query(scene, placement, Margin(-scene.padding, 0.0))
    query.touch, query.enough, query.exact = 0.0, within, True
    return query


@kernel
def either_encloses(search: PairSearchPointer, a: PartPointer, b: PartPointer) -> cython.bint:
    if a.closed and encloses(a.shape, b.shape, search.T_a_b):
        search.on_a = search.on_b = se3_apply(search.T_a_b, inner_point(b.shape))
        return True
    if b.closed and encloses(b.shape, a.shape, se3_inverse(search.T_a_b)):
        search.on_a = search.on_b = inner_point(a.shape)
        return True
    return False


@kernel
def parts_gap(query: QueryPointer, part: cython.int, other: cython.int, margin: float) -> float:
    """Return a lower bound of a pair's gap, which is at most `touch` only if the gap is."""
    scene = query.scene
    # A primitive goes first, as its distance from a point is known. So does the floor.
    swapped: cython.bint = scene.parts[other].shape.node.kind >= scene.parts[part].shape.node.kind
    a: cython.int = other if swapped else part
    b: cython.int = part if swapped else other
    placed_a = placed_part(scene, query.placement, a)
    search = cython.declare(PairSearch)
    search.a, search.b = scene.parts[a].shape, scene.parts[b].shape
    search.T_a_b = se3_between(placed_a.T, placed_part(scene, query.placement, b).T)
    search.touch, search.enough = query.touch + margin, query.enough + margin
    search.exact, search.descended = query.exact, False
    gap: float = nodes_gap(cython.address(search), search.a.node, search.b.node, vec_zero())
    may_enclose: cython.bint = search.descended and gap > search.touch
    if may_enclose and either_encloses(cython.address(search), scene.parts + a, scene.parts + b):
        gap, search.enough = 0.0, -INFINITY
    closer: cython.bint = query.exact and search.enough < query.enough + margin
    if closer or gap <= search.touch:
        query.part, query.other = part, other
    if closer:
        query.enough, query.gap = search.enough - margin, gap - margin
        on_a, on_b = se3_apply(placed_a.T, search.on_a), se3_apply(placed_a.T, search.on_b)
        query.on_part = on_b if swapped else on_a
        query.on_other = on_a if swapped else on_b
    return min(gap - margin, query.touch) if gap <= search.touch else gap - margin


@kernel
def standing_gap(query: QueryPointer, part: cython.int) -> float:
    """Return a lower bound of a moving part's gap from all the parts in the hierarchy."""
    scene = query.scene
    box = cython.address(query.placement.parts[part].box)
    rules = scene.rules + part * scene.part_count
    widest: float = max(query.margins[1], query.margins[2])
    least: float = INFINITY
    i: cython.int = 0
    while i < scene.box_count and least > query.touch:
        node = scene.boxes + i
        gap: float = box_gap(box, cython.address(node.box)) - widest
        i += 1
        if gap > max(query.enough, query.touch):
            least, i = min(least, gap), node.after
        elif node.part >= 0 and rules[node.part]:
            gap = parts_gap(query, part, node.part, query.margins[rules[node.part]])
            least = min(least, gap)
    return least


@kernel
def check_gap(query: QueryPointer, check: Check) -> float:
    if check.other == STANDING:
        return standing_gap(query, check.part)
    scene = query.scene
    margin = query.margins[scene.rules[check.part * scene.part_count + check.other]]
    box = cython.address(query.placement.parts[check.part].box)
    other = placed_part(scene, query.placement, check.other)
    gap: float = box_gap(box, cython.address(other.box)) - margin
    if gap > max(query.enough, query.touch):
        return gap
    return parts_gap(query, check.part, check.other, margin)


@kernel
def run_query(query: QueryPointer, q: cython.p_double) -> cython.bint:
    """Run every check at q until a pair touches, and tell whether none does."""
    place_parts(query.scene, q, query.placement)
    i: cython.int
    for i in range(query.scene.check_count):
        if not check_gap(query, query.scene.checks[i]) > query.touch:
            return False
    return True


@kernel
def configuration_clear(scene: ScenePointer, q: cython.p_double, margin: Margin) -> cython.bint:
    """Tell whether no pair is within TOUCH plus its padding and margin. q must be finite."""
    placement = cython.declare(Placement)
    query = touch_query(scene, cython.address(placement), margin)
    return run_query(cython.address(query), q)
