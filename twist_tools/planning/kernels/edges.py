"""Proofs that edges and curves in joint space keep a margin from the obstacles."""

from typing import Any

import cython
from cython.cimports.libc.math import fabs, sqrt

from twist_tools.collision.kernels.clearance import Margin, configuration_clear
from twist_tools.collision.kernels.parts import ScenePointer
from twist_tools.collision.kernels.segment import Sweep, segment_clear, swept_check
from twist_tools.kinematics.kernels.arm import JointArray
from twist_tools.spatial.kernels.decorator import kernel

# The configurations that are `margin` (m) from every obstacle. The margin is waived within
# APPROACH of the `tight` ones, which are ends of a path that do not have it themselves.
# Distances in joint space count each joint times its `weight`.
Space: Any = cython.struct(
    scene=ScenePointer,
    dof=cython.int,
    weight=JointArray,
    margin=cython.double,
    tight=cython.p_double,
    tight_count=cython.int,
)
SpacePointer: Any = cython.typedef(cython.pointer(Space))

# A curve through some points. A unit of a joint changes no gap by more than its `lever`.
Tube: Any = cython.struct(space=SpacePointer, points=cython.p_double, lever=JointArray)
TubePointer: Any = cython.typedef(cython.pointer(Tube))

APPROACH = cython.declare(cython.double, 0.15)  # rad
PROBE_STEP = cython.declare(cython.double, 0.25)  # rad between the points tried before a proof
WIDEST_TUBE = cython.declare(cython.double, 0.03)  # m; a wider one is seldom clear


@kernel
def inner_product(
    space: SpacePointer, origin: cython.p_double, a: cython.p_double, b: cython.p_double
) -> float:
    total = 0.0
    for i in range(space.dof):
        total += (a[i] - origin[i]) * (b[i] - origin[i]) * space.weight[i] * space.weight[i]
    return total


@kernel
def joint_distance(space: SpacePointer, a: cython.p_double, b: cython.p_double) -> float:
    return sqrt(inner_product(space, a, b, b))


@kernel
def point_between(
    space: SpacePointer, a: cython.p_double, b: cython.p_double, t: float, out: cython.p_double
) -> cython.void:
    for i in range(space.dof):
        out[i] = a[i] + t * (b[i] - a[i])


@kernel
def waived_share(space: SpacePointer, a: cython.p_double, b: cython.p_double) -> float:
    """Return the share of an edge, from a on, that lies within APPROACH of a tight end."""
    share = 0.0
    for k in range(space.tight_count):
        centre = space.tight + k * space.dof
        depth = APPROACH * APPROACH - inner_product(space, a, centre, centre)
        if depth > 0.0:
            square = max(inner_product(space, a, b, b), 1e-30)
            nearest = inner_product(space, a, centre, b) / square
            share = max(share, nearest + sqrt(nearest * nearest + depth / square))
    return share


@kernel
def point_clear(space: SpacePointer, q: cython.p_double) -> cython.bint:
    margin = 0.0 if waived_share(space, q, q) > 0.0 else space.margin
    return configuration_clear(space.scene, q, Margin(margin, 0.0))


@kernel
def probes_clear(space: SpacePointer, a: cython.p_double, b: cython.p_double) -> cython.bint:
    """Try points of an edge, coarse to fine, which finds most contacts sooner than a proof."""
    q = cython.declare(JointArray)
    length = joint_distance(space, a, b)
    parts: cython.int = 2
    k: cython.int
    while length > PROBE_STEP * parts:
        for k in range(1, parts, 2):
            point_between(space, a, b, cython.cast(cython.double, k) / parts, q)
            if not point_clear(space, q):
                return False
        parts *= 2
    return True


@kernel
def edge_clear(space: SpacePointer, a: cython.p_double, b: cython.p_double) -> cython.bint:
    if not probes_clear(space, a, b):
        return False
    head, tail = waived_share(space, a, b), waived_share(space, b, a)
    scene, waived = space.scene, Margin(0.0, 0.0)
    if head + tail >= 1.0:
        return segment_clear(scene, a, b, waived)
    first = cython.declare(JointArray)
    last = cython.declare(JointArray)
    point_between(space, a, b, head, first)
    point_between(space, b, a, tail, last)
    return (
        segment_clear(scene, first, last, Margin(space.margin, 0.0))
        and (head == 0.0 or segment_clear(scene, a, first, waived))
        and (tail == 0.0 or segment_clear(scene, last, b, waived))
    )


@kernel
def find_levers(tube: TubePointer, count: cython.Py_ssize_t) -> cython.void:
    """Bound the levers over the first `count` points, by the bounds of a segment's proof."""
    scene, dof = tube.space.scene, tube.space.dof
    sweep = cython.declare(Sweep)
    farthest = cython.declare(JointArray)
    sweep.query.scene, sweep.start = scene, cython.address(farthest[0])
    for i in range(dof):
        sweep.rates[i] = farthest[i] = tube.lever[i] = 0.0
        for k in range(count):
            farthest[i] = max(farthest[i], fabs(tube.points[k * dof + i]))
    for i in range(dof):
        sweep.rates[i] = 1.0
        for j in range(scene.check_count):
            swept = swept_check(cython.address(sweep), scene.checks[j])
            tube.lever[i] = max(tube.lever[i], swept.speed)
        sweep.rates[i] = 0.0


@kernel
def tube_clear(tube: TubePointer, first: cython.Py_ssize_t, last: cython.Py_ssize_t) -> cython.bint:
    """Prove a stretch by its chord, widened to hold its points, or else by halves."""
    space = tube.space
    a, b = tube.points + first * space.dof, tube.points + last * space.dof
    square = max(inner_product(space, a, b, b), 1e-30)
    width = 0.0
    k: cython.Py_ssize_t
    for k in range(first + 1, last):
        q = tube.points + k * space.dof
        t = min(1.0, max(0.0, inner_product(space, a, q, b) / square))
        offset = 0.0
        for i in range(space.dof):
            offset += tube.lever[i] * fabs(q[i] - a[i] - t * (b[i] - a[i]))
        width = max(width, offset)
        if width > WIDEST_TUBE:
            break
    if width <= WIDEST_TUBE and segment_clear(
        space.scene, a, b, Margin(space.margin + width, width)
    ):
        return True
    middle: cython.Py_ssize_t = (first + last) // 2
    return last > first + 1 and tube_clear(tube, first, middle) and tube_clear(tube, middle, last)
