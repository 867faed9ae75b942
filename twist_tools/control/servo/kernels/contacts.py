"""Two bodies that are near each other, and the points at which they are.

The nearest points jump where a face lies on a face, or a body in a corner. So the last few are kept
as a persistent contact manifold (Gregorius, "Robust contact creation for physics simulations",
2015), and a body that rests on another does not rock.
"""

from typing import Any

import cython

from twist_tools.collision.kernels.parts import PlacementPointer, ScenePointer
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.poses import SE3, se3_apply, se3_between, se3_inverse
from twist_tools.spatial.kernels.vectors import (
    Vec3,
    mat_apply_transposed,
    vec_add_scaled,
    vec_cross,
    vec_dot,
    vec_norm,
    vec_scale,
    vec_sub,
)

MAX_CONTACTS = cython.declare(cython.int, 4)
SAME_CONTACT = cython.declare(cython.double, 0.003)  # m within which two contacts are alike
SAME_NORMAL = cython.declare(cython.double, 0.9995)  # the cosine between their normals, likewise
JUMP = cython.declare(cython.double, 4.0)  # times the sliding, past which a contact has jumped
SLID_APART = cython.declare(cython.double, 0.02)  # m across the normal, at which one is dropped
STALE = cython.declare(cython.double, 1e-4)  # m nearer than the nearest points, likewise

# A point in each part's own frame, and the normal from the other part, in that one's frame.
ContactPoint: Any = cython.struct(on_part=Vec3, on_other=Vec3, normal=Vec3, distance=cython.double)
Manifold: Any = cython.struct(count=cython.int, contacts=ContactPoint[4])
ManifoldPointer: Any = cython.typedef(cython.pointer(Manifold))


@kernel
def update_manifold(
    manifold: ManifoldPointer, T_part: SE3, T_other: SE3, on_part: Vec3, on_other: Vec3
) -> cython.void:
    """Take the nearest points, in the base frame. They go last.

    They replace a like contact that has only moved with the sliding. One from which they have
    jumped, as across a facet, stays. If there is no room, a like one gives way, or else the oldest.
    """
    offset = mat_apply_transposed(T_other.R, vec_sub(on_part, on_other))
    nearest = vec_norm(offset)
    new = ContactPoint(
        se3_apply(se3_inverse(T_part), on_part),
        se3_apply(se3_inverse(T_other), on_other),
        vec_scale(1.0 / nearest, offset),
        nearest,
    )
    T_other_part = se3_between(T_other, T_part)
    kept: cython.int = 0
    spare: cython.int = 0
    is_like: cython.bint
    is_continued: cython.bint
    for k in range(manifold.count):
        old = manifold.contacts[k]
        offset = vec_sub(se3_apply(T_other_part, old.on_part), old.on_other)
        height = vec_dot(offset, old.normal)
        slid = vec_norm(vec_add_scaled(offset, -height, old.normal))
        apart = vec_norm(vec_sub(old.on_part, new.on_part))
        is_like = apart < SAME_CONTACT and vec_dot(old.normal, new.normal) > SAME_NORMAL
        is_continued = is_like and apart < STALE + JUMP * slid
        if height > nearest - STALE and slid < SLID_APART and not is_continued:
            old.distance = max(height, nearest)
            manifold.contacts[kept] = old
            spare = kept if is_like else spare
            kept += 1
    if kept == MAX_CONTACTS:
        kept -= 1
        for k in range(spare, kept):
            manifold.contacts[k] = manifold.contacts[k + 1]
    manifold.contacts[kept], manifold.count = new, kept + 1


@kernel
def add_point_rates(
    scene: ScenePointer,
    placement: PlacementPointer,
    part: cython.int,
    point: Vec3,
    direction: Vec3,
    rates: cython.p_double,
) -> cython.void:
    """Add how fast each joint's unit rate moves a point of a part along a direction."""
    i: cython.int = scene.parts[part].frame
    while i:
        frame, T = cython.address(scene.tree.frames[i]), cython.address(placement.frames[i])
        velocity = T.R.z if frame.prismatic else vec_cross(T.R.z, vec_sub(point, T.t))
        rates[frame.variable] += frame.multiplier * vec_dot(direction, velocity)
        i = frame.parent
