"""The distance between two convex nodes, by GJK (Gilbert, Johnson and Keerthi, 1988).

The nearest point of a simplex is found by Voronoi regions (Ericson, Real-Time Collision
Detection, 5.1). The lower bound always comes from a separating plane, so rounding can make it
too small but not too large.
"""

from typing import Any

import cython
from cython.cimports.libc.math import INFINITY, fabs

from twist_tools.collision.kernels.convex import Convex, core_support
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.poses import SE3, se3_apply
from twist_tools.spatial.kernels.vectors import (
    Vec3,
    mat_apply_transposed,
    vec_add_scaled,
    vec_cross,
    vec_dot,
    vec_norm,
    vec_scale,
    vec_sub,
    vec_zero,
)

# Points of the Minkowski difference b − a, the points of a that gave them, and their weights.
Simplex: Any = cython.struct(w=Vec3[4], on_a=Vec3[4], weights=cython.double[4], count=cython.int)
SimplexPointer: Any = cython.typedef(cython.pointer(Simplex))

# Bounds of the distance, the unit `axis` from a to b, and a's nearest core point, in a's frame.
Separation: Any = cython.struct(lower=cython.double, upper=cython.double, axis=Vec3, on_a=Vec3)

# When to stop: the distance is over `enough`, or at most `too_near`, or between the two and the
# lower bound is `share` of the upper.
Precision: Any = cython.struct(enough=cython.double, too_near=cython.double, share=cython.double)


@kernel
def triangle_weights(a: Vec3, b: Vec3, c: Vec3) -> Vec3:
    """Return the barycentric weights of the triangle's point that is nearest the origin."""
    ab, ac = vec_sub(b, a), vec_sub(c, a)
    d1, d2 = -vec_dot(ab, a), -vec_dot(ac, a)
    if d1 <= 0.0 and d2 <= 0.0:
        return Vec3(1.0, 0.0, 0.0)
    d3, d4 = -vec_dot(ab, b), -vec_dot(ac, b)
    d5, d6 = -vec_dot(ab, c), -vec_dot(ac, c)
    va, vb, vc = d3 * d6 - d5 * d4, d5 * d2 - d1 * d6, d1 * d4 - d3 * d2
    if va > 0.0 and vb > 0.0 and vc > 0.0:
        return vec_scale(1.0 / (va + vb + vc), Vec3(va, vb, vc))
    if vc <= 0.0 and d1 >= 0.0 and d3 < 0.0:
        return Vec3(-d3 / (d1 - d3), d1 / (d1 - d3), 0.0)
    if vb <= 0.0 and d2 >= 0.0 and d6 < 0.0:
        return Vec3(-d6 / (d2 - d6), 0.0, d2 / (d2 - d6))
    if d3 >= 0.0 and d4 <= d3:
        return Vec3(0.0, 1.0, 0.0)
    if d6 >= 0.0 and d5 <= d6:
        return Vec3(0.0, 0.0, 1.0)
    along: float = min(max((d4 - d3) / ((d4 - d3) + (d5 - d6)), 0.0), 1.0)
    return Vec3(0.0, 1.0 - along, along)


@kernel
def weigh_face(simplex: SimplexPointer, i: cython.int, j: cython.int, least: float) -> float:
    """Take the face through i, j and the newest point if its squared distance is under `least`."""
    last: cython.int = simplex.count - 1
    a, b, c = simplex.w[last], simplex.w[i], simplex.w[j]
    weights = triangle_weights(a, b, c)
    v = vec_add_scaled(vec_add_scaled(vec_scale(weights.x, a), weights.y, b), weights.z, c)
    if not vec_dot(v, v) < least:
        return least
    simplex.weights[3 - i - j] = 0.0
    simplex.weights[last], simplex.weights[i], simplex.weights[j] = weights.x, weights.y, weights.z
    return vec_dot(v, v)


@kernel
def weigh_tetrahedron(simplex: SimplexPointer) -> cython.void:
    a, b, c, d = simplex.w[0], simplex.w[1], simplex.w[2], simplex.w[3]
    ab, cd = vec_cross(a, b), vec_cross(c, d)
    va, vb, vc, vd = vec_dot(b, cd), -vec_dot(a, cd), vec_dot(d, ab), -vec_dot(c, ab)
    volume = va + vb + vc + vd
    flat: cython.bint = fabs(volume) <= 1e-9 * (fabs(va) + fabs(vb) + fabs(vc) + fabs(vd))
    least: float = INFINITY
    if flat or va * volume < 0.0:
        least = weigh_face(simplex, 1, 2, least)
    if flat or vb * volume < 0.0:
        least = weigh_face(simplex, 0, 2, least)
    if flat or vc * volume < 0.0:
        least = weigh_face(simplex, 0, 1, least)
    if least == INFINITY and not flat and vd * volume >= 0.0:  # the origin is inside
        simplex.weights[0], simplex.weights[1] = va / volume, vb / volume
        simplex.weights[2], simplex.weights[3] = vc / volume, vd / volume


@kernel
def weigh_simplex(simplex: SimplexPointer) -> cython.void:
    """Set the weights of the point nearest the origin. The newest vertex is the last."""
    if simplex.count == 1:
        simplex.weights[0] = 1.0
    elif simplex.count == 2:
        edge = vec_sub(simplex.w[1], simplex.w[0])
        along: float = -vec_dot(simplex.w[0], edge) / max(vec_dot(edge, edge), 1e-300)
        simplex.weights[1] = min(max(along, 0.0), 1.0)
        simplex.weights[0] = 1.0 - simplex.weights[1]
    elif simplex.count == 3:
        weigh_face(simplex, 0, 1, INFINITY)
    else:
        weigh_tetrahedron(simplex)


@kernel
def separate(a: Convex, b: Convex, T_a_b: SE3, axis: Vec3, precision: Precision) -> Separation:
    """Bound the distance between two nodes, starting from a unit `axis` from a toward b."""
    simplex = cython.declare(Simplex)
    simplex.count = 0
    radii: float = a.node.radius + b.node.radius
    result = Separation(-INFINITY, INFINITY, axis, vec_zero())
    i: cython.int
    kept: cython.int
    for _ in range(64):
        on_a = core_support(a, result.axis)
        toward_a = mat_apply_transposed(T_a_b.R, vec_scale(-1.0, result.axis))
        w = vec_sub(se3_apply(T_a_b, core_support(b, toward_a)), on_a)
        result.lower = max(result.lower, vec_dot(w, result.axis) - radii)
        if result.lower > precision.enough or result.upper - result.lower < 1e-6:
            break
        if result.lower > precision.too_near and result.lower >= precision.share * result.upper:
            break
        simplex.w[simplex.count], simplex.on_a[simplex.count] = w, on_a
        simplex.weights[simplex.count] = 0.0
        simplex.count += 1
        weigh_simplex(cython.address(simplex))
        v, on_a, kept = vec_zero(), vec_zero(), 0
        for i in range(simplex.count):
            weight = simplex.weights[i]
            v = vec_add_scaled(v, weight, simplex.w[i])
            on_a = vec_add_scaled(on_a, weight, simplex.on_a[i])
            simplex.w[kept], simplex.on_a[kept] = simplex.w[i], simplex.on_a[i]
            simplex.weights[kept] = weight
            kept += weight > 0.0
        simplex.count = kept
        length = vec_norm(v)
        if not length - radii < result.upper:
            break
        result.upper, result.on_a = length - radii, on_a
        if kept == 4 or length < 1e-9:
            result.upper = -radii
            break
        result.axis = vec_scale(1.0 / length, v)
        if result.upper <= precision.too_near:
            break
    result.lower = max(result.lower, -radii)
    return result
