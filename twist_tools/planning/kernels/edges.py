"""Proofs that edges in joint space keep a margin from the obstacles."""

from typing import Any

import cython
from cython.cimports.libc.math import sqrt

from twist_tools.collision.kernels.clearance import Margin, configuration_clear
from twist_tools.collision.kernels.parts import ScenePointer
from twist_tools.collision.kernels.segment import segment_clear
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

APPROACH = cython.declare(cython.double, 0.15)  # rad
PROBE_STEP = cython.declare(cython.double, 0.25)  # rad between the points tried before a proof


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
