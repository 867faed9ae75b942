"""Whether a shape lies wholly inside a closed mesh, where no two surfaces meet."""

import cython

from twist_tools.collision.kernels.boxes import vec_magnitudes
from twist_tools.collision.kernels.convex import (
    HULL,
    Convex,
    NodePointer,
    core_support,
    hull_vertex,
    vec_widened,
)
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.poses import SE3, se3_apply
from twist_tools.spatial.kernels.vectors import (
    Vec3,
    mat_apply_transposed,
    vec_add_scaled,
    vec_cross,
    vec_dot,
    vec_sub,
)


@kernel
def winding_number(mesh: Convex, node: NodePointer, point: Vec3) -> cython.int:
    """Count a ray's ways out through the node's triangles, less its ways in."""
    ray = Vec3(0.3137086414, 0.5419275063, 0.7796803617)  # along no edge that a designer draws
    to_centre = vec_sub(vec_widened(node.centre), point)
    miss = vec_add_scaled(to_centre, -max(vec_dot(to_centre, ray), 0.0), ray)
    if vec_dot(miss, miss) > node.bound * node.bound:
        return 0
    if node.child:
        first = mesh.node + node.child
        return winding_number(mesh, first, point) + winding_number(mesh, first + 1, point)
    triangle = Convex(node, mesh.points)
    a = vec_sub(hull_vertex(triangle, 0), point)
    b = vec_sub(hull_vertex(triangle, 1), point)
    c = vec_sub(hull_vertex(triangle, 2), point)
    side = vec_dot(a, vec_cross(b, c))
    if (
        side * vec_dot(ray, vec_cross(a, b)) > 0.0
        and side * vec_dot(ray, vec_cross(b, c)) > 0.0
        and side * vec_dot(ray, vec_cross(c, a)) > 0.0
    ):
        return 1 if side > 0.0 else -1
    return 0


@kernel
def is_in_box(node: NodePointer, point: Vec3) -> cython.bint:
    offset = vec_magnitudes(vec_sub(point, vec_widened(node.centre)))
    return offset.x <= node.half.x and offset.y <= node.half.y and offset.z <= node.half.z


@kernel
def inner_point(shape: Convex) -> Vec3:
    return hull_vertex(shape, 0) if shape.node.kind == HULL else vec_widened(shape.node.centre)


@kernel
def encloses(mesh: Convex, shape: Convex, T_mesh_shape: SE3) -> cython.bint:
    """Tell whether a closed mesh holds a shape that does not touch its surface."""
    point = se3_apply(T_mesh_shape, inner_point(shape))
    if not is_in_box(mesh.node, point):
        return False
    i: cython.int
    for i in range(6):
        sign: float = 1.0 if i < 3 else -1.0
        axis = Vec3(sign * (i % 3 == 0), sign * (i % 3 == 1), sign * (i % 3 == 2))
        extreme = core_support(shape, mat_apply_transposed(T_mesh_shape.R, axis))
        if not is_in_box(mesh.node, se3_apply(T_mesh_shape, extreme)):
            return False
    return winding_number(mesh, mesh.node, point) > 0
