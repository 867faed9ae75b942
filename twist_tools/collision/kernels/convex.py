"""Convex nodes. A primitive is one node, and a mesh is a binary tree of them.

A node is a convex core swept by a ball of `radius`, and holds all that is below it in the tree.
The core of a mesh's node is the convex hull of a few of its vertices, and a leaf is one triangle.
"""

from typing import Any

import cython
from cython.cimports.libc.math import copysign, sqrt

from twist_tools.collision.kernels.boxes import vec_greatest, vec_least
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.vectors import Vec3, vec_add_scaled, vec_scale, vec_sub

# A sphere and a capsule are boxes with a radius. The half-space is z ≤ 0.
HULL = cython.declare(cython.int, 0)
BOX = cython.declare(cython.int, 1)
CYLINDER = cython.declare(cython.int, 2)
HALF_SPACE = cython.declare(cython.int, 3)

Vec3f: Any = cython.struct(x=cython.float, y=cython.float, z=cython.float)

# `half` gives a primitive's core, or the box around a hull node's triangles, and `bound` the
# bounding sphere, both about `centre`. The children are at `child` and after it; 0 marks a leaf.
# From `first`, the shape's points hold all x, all y and all z of 4 · `blocks` vertices, which
# are relative to the centre and in units of `bound`.
ConvexNode: Any = cython.struct(
    centre=Vec3f,
    half=Vec3f,
    bound=cython.float,
    radius=cython.float,
    child=cython.int,
    first=cython.int,
    blocks=cython.int,
    kind=cython.int,
)
NodePointer: Any = cython.typedef(cython.pointer(ConvexNode))

# A node, and the points of the shape that it belongs to.
Convex: Any = cython.struct(node=NodePointer, points=cython.p_float)


@kernel
def vec_widened(a: Vec3f) -> Vec3:
    return Vec3(a.x, a.y, a.z)


@kernel
def hull_vertex(convex: Convex, index: cython.int) -> Vec3:
    node = convex.node
    x = convex.points + node.first + index
    unit = Vec3(x[0], x[4 * node.blocks], x[8 * node.blocks])
    return vec_add_scaled(vec_widened(node.centre), node.bound, unit)


@kernel
def hull_support(convex: Convex, direction: Vec3) -> Vec3:
    """Try every vertex. An integer key holds its height and its index, so the loop vectorises."""
    count: cython.int = 4 * convex.node.blocks
    xs = convex.points + convex.node.first
    ys = xs + count
    zs = ys + count
    x: cython.float = direction.x * 8388608.0
    y: cython.float = direction.y * 8388608.0
    z: cython.float = direction.z * 8388608.0
    best: cython.int = -2147483647
    key: cython.int
    i: cython.int
    for i in range(count):
        key = cython.cast(cython.int, x * xs[i] + y * ys[i] + z * zs[i]) * 128 + i
        best = max(best, key)
    return hull_vertex(convex, best & 127)


@kernel
def core_support(convex: Convex, direction: Vec3) -> Vec3:
    """Return the point of the core that is furthest along a unit vector."""
    node = convex.node
    if node.kind == HULL:
        return hull_support(convex, direction)
    half = vec_widened(node.half)
    z = copysign(half.z, direction.z)
    if node.kind == BOX:
        return Vec3(copysign(half.x, direction.x), copysign(half.y, direction.y), z)
    across = sqrt(direction.x * direction.x + direction.y * direction.y)
    scale: float = half.x / across if across > 1e-12 else 0.0
    return Vec3(scale * direction.x, scale * direction.y, z)


@kernel
def offset_from(node: NodePointer, point: Vec3) -> Vec3:
    """Return the vector to a point from a primitive's core, or from a hull node's box."""
    if node.kind == HALF_SPACE:
        return Vec3(0.0, 0.0, max(point.z, 0.0))
    half = vec_widened(node.half)
    local = vec_sub(point, vec_widened(node.centre))
    offset = vec_sub(local, vec_least(vec_greatest(local, vec_scale(-1.0, half)), half))
    if node.kind == CYLINDER:
        across = sqrt(local.x * local.x + local.y * local.y)
        share: float = 1.0 - half.x / across if across > half.x else 0.0
        return Vec3(share * local.x, share * local.y, offset.z)
    return offset


@kernel
def skin_of(node: NodePointer) -> float:
    """Return how far a node's contents reach past what `offset_from` measures from."""
    return 0.0 if node.kind == HULL else node.radius
