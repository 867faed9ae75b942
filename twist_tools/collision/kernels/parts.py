"""A snapshot of a scene, as C structs. A part is one shape of a link or of an object."""

from typing import Any

import cython
from cython.cimports.libc.math import INFINITY, sqrt

from twist_tools.collision.kernels.boxes import Box, BoxPointer, box_around, box_of_all, split_boxes
from twist_tools.collision.kernels.convex import HALF_SPACE, Convex, skin_of, vec_widened
from twist_tools.kinematics.kernels.frames import FrameList, FramePoses, frame_poses
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.poses import SE3, se3_apply, se3_compose
from twist_tools.spatial.kernels.vectors import Vec3, vec_add, vec_norm

# A part's pose in the base frame, and the box around it there.
Placed: Any = cython.struct(T=SE3, box=Box)
PlacedPointer: Any = cython.typedef(cython.pointer(Placed))

# `placed` is in the part's `frame`, which is 0 for one that stands still. `centre` and `half` give
# its box in its own axes. No point of it is over `reach` from the frame's origin, or over `lever`
# from the frame's z axis.
Part: Any = cython.struct(
    placed=Placed,
    centre=Vec3,
    half=Vec3,
    shape=Convex,
    reach=cython.double,
    lever=cython.double,
    frame=cython.int,
    closed=cython.bint,
)
PartPointer: Any = cython.typedef(cython.pointer(Part))

# A moving `part` and the `other` part to check it against, or STANDING for all in the hierarchy.
Check: Any = cython.struct(part=cython.int, other=cython.int)
CheckPointer: Any = cython.typedef(cython.pointer(Check))
STANDING = cython.declare(cython.int, -1)

# The hierarchy of the parts that stand still, depth first. `part` is −1 except at a leaf, and
# `after` is the index past a node's descendants.
BoxNode: Any = cython.struct(box=Box, part=cython.int, after=cython.int)
BoxNodePointer: Any = cython.typedef(cython.pointer(BoxNode))

# The moving parts come first. `rules` has a row for each of them and a column for each part, which
# holds a `parts.Rule`: 0 to skip the pair, 1 for the robot's own, 2 for one with an obstacle.
SceneData: Any = cython.struct(
    dof=cython.int,
    moving_count=cython.int,
    part_count=cython.int,
    check_count=cython.int,
    box_count=cython.int,
    padding=cython.double,
    parts=PartPointer,
    checks=CheckPointer,
    boxes=BoxNodePointer,
    rules=cython.p_uchar,
    tree=FrameList,
)
ScenePointer: Any = cython.typedef(cython.pointer(SceneData))

# The frames and the moving parts at one configuration; see `contents.MAX_MOVING_PARTS`.
Placement: Any = cython.struct(frames=FramePoses, parts=Placed[512])
PlacementPointer: Any = cython.typedef(cython.pointer(Placement))


@cython.cfunc
@cython.inline
def scene_in(packed: bytes) -> ScenePointer:
    """Return the scene in a `Snapshot.packed`. The snapshot itself must outlive the pointer."""
    return cython.cast(ScenePointer, cython.cast(cython.p_char, packed))


@kernel
def place_parts(
    scene: ScenePointer, q: cython.p_double, placement: PlacementPointer
) -> cython.void:
    frame_poses(cython.address(scene.tree), q, placement.frames)
    i: cython.int
    for i in range(scene.moving_count):
        part = scene.parts + i
        T = se3_compose(placement.frames[part.frame], part.placed.T)
        placement.parts[i] = Placed(T, box_around(T, part.centre, part.half))


@kernel
def placed_part(
    scene: ScenePointer, placement: PlacementPointer, part: cython.int
) -> PlacedPointer:
    if part < scene.moving_count:
        return cython.address(placement.parts[part])
    return cython.address(scene.parts[part].placed)


@kernel
def new_part(shape: Convex, closed: cython.bint, frame: cython.int, T: SE3) -> Part:
    root = shape.node
    centre, skin = vec_widened(root.centre), skin_of(root)
    half = vec_add(vec_widened(root.half), Vec3(skin, skin, skin))
    box = box_around(T, centre, half)
    if root.kind == HALF_SPACE:
        box = Box(Vec3(-INFINITY, -INFINITY, -INFINITY), Vec3(INFINITY, INFINITY, T.t.z))
    middle = se3_apply(T, centre)
    x, y = max(-box.lower.x, box.upper.x), max(-box.lower.y, box.upper.y)
    lever = min(sqrt(middle.x * middle.x + middle.y * middle.y) + root.bound, sqrt(x * x + y * y))
    reach = vec_norm(middle) + root.bound
    return Part(Placed(T, box), centre, half, shape, reach, lever, frame, closed)


@kernel
def build_hierarchy(
    scene: ScenePointer,
    boxes: BoxPointer,
    order: cython.p_int,
    count: cython.int,
    depth: cython.int,
) -> cython.void:
    node = scene.boxes + scene.box_count
    scene.box_count += 1
    node[0] = BoxNode(box_of_all(boxes, order, count), order[0] if count == 1 else -1, 0)
    if count > 1:
        first = split_boxes(boxes, order, count, depth)
        build_hierarchy(scene, boxes, order, first, depth + 1)
        build_hierarchy(scene, boxes, order + first, count - first, depth + 1)
    node.after = scene.box_count
