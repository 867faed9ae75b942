"""A segment that was proved clear with a margin, which proves those beside it with less."""

from typing import Any

import cython
from cython.cimports.libc.math import INFINITY, fabs

from twist_tools.collision.kernels.clearance import TOUCH
from twist_tools.collision.kernels.parts import ScenePointer
from twist_tools.control.servo.kernels.known_gaps import farthest_motion
from twist_tools.control.servo.kernels.programme import rates_add_scaled, rates_dot, rates_scale
from twist_tools.kinematics.kernels.arm import JointArray
from twist_tools.spatial.kernels.decorator import kernel

# The segment from `start` by `way`, and its `margin`, which is 0 if there is none. `levers` bound
# how much a unit of each joint's motion changes any gap.
Corridor: Any = cython.struct(
    dof=cython.int, margin=cython.double, start=JointArray, way=JointArray, levers=JointArray
)
CorridorPointer: Any = cython.typedef(cython.pointer(Corridor))


@kernel
def begin_corridor(corridor: CorridorPointer, scene: ScenePointer) -> cython.void:
    """A prismatic joint changes the others' levers, so with one nothing is proved this way."""
    n = scene.dof
    zero = cython.declare(JointArray)
    moved = cython.declare(JointArray)
    corridor.dof, corridor.margin, least = n, 0.0, 0.0
    for k in range(1, scene.tree.count):
        least = INFINITY if scene.tree.frames[k].prismatic else least
    for i in range(n):
        for j in range(n):
            zero[j], moved[j] = 0.0, j == i
        corridor.levers[i] = least
        for k in range(scene.check_count):
            lever = farthest_motion(scene, scene.checks[k], zero, zero, moved)
            corridor.levers[i] = max(corridor.levers[i], lever)


@kernel
def note_corridor(
    corridor: CorridorPointer, start: cython.p_double, end: cython.p_double, margin: float
) -> cython.void:
    corridor.margin = margin
    for i in range(corridor.dof):
        corridor.start[i], corridor.way[i] = start[i], end[i] - start[i]


@kernel
def motion_from_corridor(corridor: CorridorPointer, q: cython.p_double) -> float:
    """Bound how much any gap at q differs from that at the nearest point of the segment."""
    n, way, motion = corridor.dof, cython.address(corridor.way[0]), 0.0
    aside = cython.declare(JointArray)
    rates_scale(n, 1.0, q, aside)
    rates_add_scaled(n, aside, -1.0, corridor.start)
    along = rates_dot(n, aside, way) / max(rates_dot(n, way, way), 1e-150)
    rates_add_scaled(n, aside, -min(max(along, 0.0), 1.0), way)
    for i in range(n):
        motion += corridor.levers[i] * max(fabs(aside[i]), 1e-150)
    return motion


@kernel
def is_in_corridor(
    corridor: CorridorPointer, start: cython.p_double, end: cython.p_double, margin: float
) -> cython.bint:
    """The bound is convex along a segment, so its ends decide."""
    room = corridor.margin - margin - TOUCH
    return (
        room > 0.0
        and max(motion_from_corridor(corridor, start), motion_from_corridor(corridor, end)) < room
    )
