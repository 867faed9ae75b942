"""Axis-aligned boxes, and how to split a set of them for a bounding volume hierarchy."""

from typing import Any

import cython
from cython.cimports.libc.math import INFINITY, fabs

from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.poses import SE3, se3_apply
from twist_tools.spatial.kernels.vectors import (
    Mat3,
    Vec3,
    mat_apply,
    vec_add,
    vec_scale,
    vec_sub,
)

Box: Any = cython.struct(lower=Vec3, upper=Vec3)
BoxPointer: Any = cython.typedef(cython.pointer(Box))

# Centres go into 16 bins of equal width along an axis.
Binning: Any = cython.struct(axis=cython.int, start=cython.double, scale=cython.double)
Cut: Any = cython.struct(cost=cython.double, last_bin=cython.int)


@kernel
def vec_least(a: Vec3, b: Vec3) -> Vec3:
    return Vec3(min(a.x, b.x), min(a.y, b.y), min(a.z, b.z))


@kernel
def vec_greatest(a: Vec3, b: Vec3) -> Vec3:
    return Vec3(max(a.x, b.x), max(a.y, b.y), max(a.z, b.z))


@kernel
def vec_magnitudes(a: Vec3) -> Vec3:
    return Vec3(fabs(a.x), fabs(a.y), fabs(a.z))


@kernel
def vec_component(a: Vec3, axis: cython.int) -> float:
    return a.x if axis == 0 else a.y if axis == 1 else a.z


@kernel
def box_empty() -> Box:
    return Box(Vec3(INFINITY, INFINITY, INFINITY), Vec3(-INFINITY, -INFINITY, -INFINITY))


@kernel
def box_union(a: Box, b: Box) -> Box:
    return Box(vec_least(a.lower, b.lower), vec_greatest(a.upper, b.upper))


@kernel
def box_centre(box: Box) -> Vec3:
    return vec_scale(0.5, vec_add(box.lower, box.upper))


@kernel
def box_around(T: SE3, centre: Vec3, half: Vec3) -> Box:
    """Return the box around one that is given in the frame T."""
    spread = Mat3(vec_magnitudes(T.R.x), vec_magnitudes(T.R.y), vec_magnitudes(T.R.z))
    middle, extent = se3_apply(T, centre), mat_apply(spread, half)
    return Box(vec_sub(middle, extent), vec_add(middle, extent))


@kernel
def box_gap(a: BoxPointer, b: BoxPointer) -> float:
    """Return the widest gap along an axis, which is a lower bound of the distance."""
    gaps = vec_greatest(vec_sub(a.lower, b.upper), vec_sub(b.lower, a.upper))
    return max(gaps.x, gaps.y, gaps.z)


@kernel
def box_of_all(boxes: BoxPointer, order: cython.p_int, count: cython.int) -> Box:
    total = box_empty()
    i: cython.int
    for i in range(count):
        total = box_union(total, boxes[order[i]])
    return total


@kernel
def box_area(box: Box) -> float:
    size = vec_sub(box.upper, box.lower)
    return size.x * size.y + size.y * size.z + size.z * size.x


@kernel
def bin_of(binning: Binning, box: Box) -> cython.int:
    position = vec_component(box_centre(box), binning.axis) - binning.start
    return cython.cast(cython.int, min(position * binning.scale, 15.0))


@kernel
def best_cut(boxes: BoxPointer, order: cython.p_int, count: cython.int, binning: Binning) -> Cut:
    bounds = cython.declare(Box[16])
    counts = cython.declare(cython.int[16])
    costs = cython.declare(cython.double[16])
    i: cython.int
    for i in range(16):
        bounds[i], counts[i] = box_empty(), 0
    for i in range(count):
        index = bin_of(binning, boxes[order[i]])
        bounds[index] = box_union(bounds[index], boxes[order[i]])
        counts[index] += 1
    side = box_empty()
    held: cython.int = 0
    for i in range(15, 0, -1):
        side = box_union(side, bounds[i])
        held += counts[i]
        costs[i - 1] = held * box_area(side) if held else INFINITY
    best = Cut(INFINITY, 0)
    side = box_empty()
    held = 0
    for i in range(15):
        side = box_union(side, bounds[i])
        held += counts[i]
        if held and costs[i] + held * box_area(side) < best.cost:
            best = Cut(costs[i] + held * box_area(side), i)
    return best


@kernel
def split_boxes(
    boxes: BoxPointer, order: cython.p_int, count: cython.int, depth: cython.int
) -> cython.int:
    """Partition `order` by the binned surface area heuristic (Wald, 2007).

    Return the size of the first part. Deep in a tree the parts are halves, to bound its depth.
    """
    if count == 2 or depth > 40:
        return count // 2
    centres = box_empty()
    i: cython.int
    for i in range(count):
        centre = box_centre(boxes[order[i]])
        centres = box_union(centres, Box(centre, centre))
    best, chosen = Cut(INFINITY, 0), Binning(0, 0.0, 0.0)
    for i in range(3):
        start = vec_component(centres.lower, i)
        width = vec_component(centres.upper, i) - start
        if width > 1e-12:
            cut = best_cut(boxes, order, count, Binning(i, start, 16.0 / width))
            if cut.cost < best.cost:
                best, chosen = cut, Binning(i, start, 16.0 / width)
    if best.cost == INFINITY:
        return count // 2
    first: cython.int = 0
    for i in range(count):
        if bin_of(chosen, boxes[order[i]]) <= best.last_bin:
            order[i], order[first] = order[first], order[i]
            first += 1
    return first
