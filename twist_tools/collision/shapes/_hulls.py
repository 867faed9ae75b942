"""Builds the trees of convex nodes that `collision/kernels/convex.py` describes."""

from typing import Any

import cython
import numpy as np
from cython.cimports.cpython.bytes import PyBytes_FromStringAndSize
from cython.cimports.libc.math import INFINITY
from cython.cimports.libc.string import memcpy

from twist_tools.collision.kernels.boxes import (
    Box,
    BoxPointer,
    box_centre,
    box_of_all,
    split_boxes,
    vec_greatest,
)
from twist_tools.collision.kernels.convex import (
    BOX,
    CYLINDER,
    HALF_SPACE,
    HULL,
    Convex,
    ConvexNode,
    NodePointer,
    Vec3f,
    hull_vertex,
    vec_widened,
)
from twist_tools.collision.kernels.gjk import Precision, separate
from twist_tools.spatial.kernels.arrays import data_of
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.poses import se3_translation
from twist_tools.spatial.kernels.vectors import (
    Vec3,
    vec_load,
    vec_norm,
    vec_scale,
    vec_store,
    vec_sub,
)

MAX_CORE = cython.declare(cython.int, 32)  # vertices of a node's core
ROUNDING = cython.declare(cython.double, 1e-6)  # of single precision, in units of a node's bound

# `order` lists the triangles by node. `cores` has the index of each vertex in `points`.
# `seen` holds, for each vertex, the last mark under which it was met.
HullBuilder: Any = cython.struct(
    vertices=cython.p_double,
    triangles=cython.p_int,
    boxes=BoxPointer,
    order=cython.p_int,
    seen=cython.p_int,
    cores=cython.p_int,
    points=cython.p_float,
    nodes=NodePointer,
    node_count=cython.int,
    point_count=cython.int,
    mark=cython.int,
)
HullBuilderPointer: Any = cython.typedef(cython.pointer(HullBuilder))


@kernel
def mesh_vertex(builder: HullBuilderPointer, index: cython.int) -> Vec3:
    return vec_load(builder.vertices + 3 * index, 1)


@kernel
def is_new_vertex(builder: HullBuilderPointer, index: cython.int) -> cython.bint:
    new: cython.bint = builder.seen[index] != builder.mark
    builder.seen[index] = builder.mark
    return new


@kernel
def fit_box(
    builder: HullBuilderPointer, node: NodePointer, order: cython.p_int, count: cython.int
) -> cython.void:
    box = box_of_all(builder.boxes, order, count)
    centre = box_centre(box)
    node.centre = Vec3f(centre.x, centre.y, centre.z)
    centre = vec_widened(node.centre)
    half = vec_greatest(vec_sub(box.upper, centre), vec_sub(centre, box.lower))
    half = vec_scale(1.0 + ROUNDING, half)
    node.half = Vec3f(half.x, half.y, half.z)
    bound: float = 1e-9
    i: cython.int
    for i in range(3 * count):
        vertex = mesh_vertex(builder, builder.triangles[3 * order[i // 3] + i % 3])
        bound = max(bound, vec_norm(vec_sub(vertex, centre)))
    node.bound = bound * (1.0 + ROUNDING)


@kernel
def store_core(
    builder: HullBuilderPointer, node: NodePointer, core: cython.p_int, count: cython.int
) -> cython.void:
    """Write a core at the end of the points, with its last vertex repeated to fill a block."""
    node.first, node.blocks = builder.point_count, (count + 3) // 4
    size: cython.int = 4 * node.blocks
    i: cython.int
    for i in range(size):
        index = core[min(i, count - 1)]
        offset = vec_sub(mesh_vertex(builder, index), vec_widened(node.centre))
        x = builder.points + node.first + i
        x[0] = offset.x / node.bound
        x[size] = offset.y / node.bound
        x[2 * size] = offset.z / node.bound
        builder.cores[node.first // 3 + i] = index


@kernel
def distance_to_core(
    builder: HullBuilderPointer, node: NodePointer, index: cython.int, ignored: float
) -> float:
    """Return an upper bound of a vertex's distance, which is tight unless under `ignored`."""
    zero = Vec3f(0.0, 0.0, 0.0)
    point = ConvexNode(zero, zero, 0.0, 0.0, 0, 0, 0, BOX)
    vertex = mesh_vertex(builder, index)
    axis = vec_sub(vertex, vec_widened(node.centre))
    axis = vec_scale(1.0 / max(vec_norm(axis), 1e-300), axis)
    core, dot = Convex(node, builder.points), Convex(cython.address(point), cython.NULL)
    precision = Precision(INFINITY, ignored, 0.95)
    return separate(core, dot, se3_translation(vertex), axis, precision).upper


@kernel
def choose_core(
    builder: HullBuilderPointer, node: NodePointer, candidates: cython.p_int, count: cython.int
) -> cython.void:
    """Add the candidate furthest from the core, until none is far or the core is full."""
    distances = cython.declare(cython.double[128])  # upper bounds: they only fall as it grows
    i: cython.int
    for i in range(count):
        distances[i] = INFINITY
    size: cython.int = 1
    while True:
        store_core(builder, node, candidates, size)
        if size == MAX_CORE:
            return
        furthest: float = 1e-3 * node.bound
        chosen: cython.int = 0
        for i in range(size, count):
            if distances[i] > furthest:
                distances[i] = distance_to_core(builder, node, candidates[i], furthest)
                if distances[i] > furthest:
                    furthest, chosen = distances[i], i
        if not chosen:
            return
        candidates[size], candidates[chosen] = candidates[chosen], candidates[size]
        distances[chosen] = distances[size]
        size += 1


@kernel
def fit_core(
    builder: HullBuilderPointer, node: NodePointer, order: cython.p_int, count: cython.int
) -> cython.void:
    """Choose a core from the children's, and find the radius that covers every vertex."""
    candidates = cython.declare(cython.int[128])
    found: cython.int = 0
    i: cython.int
    j: cython.int
    builder.mark += 1
    for j in range(2):
        child = builder.nodes + node.child + j
        for i in range(4 * child.blocks):
            candidates[found] = builder.cores[child.first // 3 + i]
            found += is_new_vertex(builder, candidates[found])
    if found <= 8:
        store_core(builder, node, candidates, found)
    else:
        choose_core(builder, node, candidates, found)
    builder.mark += 1
    for i in range(4 * node.blocks):
        is_new_vertex(builder, builder.cores[node.first // 3 + i])
    radius: float = 0.0
    for i in range(3 * count):
        index = builder.triangles[3 * order[i // 3] + i % 3]
        if is_new_vertex(builder, index):
            radius = max(radius, distance_to_core(builder, node, index, radius))
    node.radius = radius


@kernel
def build_node(
    builder: HullBuilderPointer,
    node: NodePointer,
    order: cython.p_int,
    count: cython.int,
    depth: cython.int,
) -> cython.void:
    node.kind, node.child, node.radius = HULL, 0, 0.0
    fit_box(builder, node, order, count)
    if count == 1:
        store_core(builder, node, builder.triangles + 3 * order[0], 3)
    else:
        first = split_boxes(builder.boxes, order, count, depth)
        node.child = builder.node_count
        builder.node_count += 2
        build_node(builder, builder.nodes + node.child, order, first, depth + 1)
        build_node(builder, builder.nodes + node.child + 1, order + first, count - first, depth + 1)
        fit_core(builder, node, order, count)
    node.radius += ROUNDING * node.bound
    builder.point_count += 12 * node.blocks


@cython.cfunc
def bytes_of(array: Any) -> bytes:
    """Do as `tobytes` of a contiguous array, without the GIL."""
    size: cython.Py_ssize_t = array.nbytes
    copy: bytes = PyBytes_FromStringAndSize(cython.NULL, size)
    target, source = cython.cast(cython.p_char, copy), data_of(array)
    with cython.nogil:
        memcpy(target, source, size)
    return copy


def hull_tree(vertices: Any, triangles: Any) -> tuple[bytes, bytes]:
    """Return the nodes and the points of a checked mesh, without the GIL."""
    vertices = np.ascontiguousarray(vertices, np.float64)
    triangles = np.ascontiguousarray(triangles, np.intc)
    count: cython.int = len(triangles)
    corners = vertices[triangles]
    boxes = np.hstack([corners.min(axis=1), corners.max(axis=1)])
    order, seen = np.arange(count, dtype=np.intc), np.zeros(len(vertices), np.intc)
    cores = np.empty(count * (4 + MAX_CORE), np.intc)
    points = np.empty(3 * len(cores), np.float32)
    nodes = np.empty((2 * count - 1) * cython.sizeof(ConvexNode), np.uint8)
    assert boxes.strides[0] == cython.sizeof(Box)
    builder = cython.declare(HullBuilder)
    builder.vertices = cython.cast(cython.p_double, data_of(vertices))
    builder.triangles = cython.cast(cython.p_int, data_of(triangles))
    builder.boxes = cython.cast(BoxPointer, data_of(boxes))
    builder.order = cython.cast(cython.p_int, data_of(order))
    builder.seen = cython.cast(cython.p_int, data_of(seen))
    builder.cores = cython.cast(cython.p_int, data_of(cores))
    builder.points = cython.cast(cython.p_float, data_of(points))
    builder.nodes = cython.cast(NodePointer, data_of(nodes))
    builder.node_count, builder.point_count, builder.mark = 1, 0, 0
    with cython.nogil:
        build_node(cython.address(builder), builder.nodes, builder.order, count, 0)
    return bytes_of(nodes), bytes_of(points[: builder.point_count])


def leaf_triangles(nodes: bytes, points: bytes) -> Any:
    """Return the (N, 3, 3) corners of the triangles in a mesh's tree."""
    count: cython.Py_ssize_t = len(nodes) // cython.sizeof(ConvexNode)
    corners = np.empty(((count + 1) // 2, 3, 3))
    out = cython.cast(cython.p_double, data_of(corners))
    first = cython.cast(NodePointer, cython.cast(cython.p_char, nodes))
    numbers = cython.cast(cython.p_float, cython.cast(cython.p_char, points))
    i: cython.Py_ssize_t
    j: cython.int
    with cython.nogil:
        for i in range(count):
            for j in range(0 if first[i].child else 3):
                vec_store(hull_vertex(Convex(first + i, numbers), j), out, 1)
                out += 3
    return corners


def primitive_node(core: str, half: Any, radius: float) -> bytes:
    """Return the node of a "box", "cylinder" or "half-space" core, swept by a ball."""
    kind: cython.int = {"box": BOX, "cylinder": CYLINDER, "half-space": HALF_SPACE}[core]
    extent = Vec3(half[0], 0.0 if kind == CYLINDER else half[1], half[2])
    bound: float = (vec_norm(extent) + radius) * (1.0 + ROUNDING)
    sides = Vec3f(half[0], half[1], half[2])
    node = ConvexNode(Vec3f(0.0, 0.0, 0.0), sides, bound, radius, 0, 0, 0, kind)
    return cython.cast(cython.p_char, cython.address(node))[: cython.sizeof(ConvexNode)]
