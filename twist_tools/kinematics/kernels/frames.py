"""The poses and twists of all the frames that a chain moves, on it or off it."""

from typing import Any

import cython

from twist_tools.kinematics.kernels.arm import turned_about_z
from twist_tools.spatial.kernels.arrays import as_pose
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.motion import Vec6, six_add_scaled
from twist_tools.spatial.kernels.phasor import phasor_of
from twist_tools.spatial.kernels.poses import SE3, se3_compose, se3_identity
from twist_tools.spatial.kernels.vectors import vec_add_scaled, vec_cross, vec_zero

# A `tree.Frame`: `origin` in its parent, then a motion about or along z.
MovingFrame: Any = cython.struct(
    origin=SE3,
    multiplier=cython.double,
    offset=cython.double,
    parent=cython.int,
    variable=cython.int,
    prismatic=cython.bint,
)

# Frame 0 is the base link. A parent comes before its children.
FrameList: Any = cython.struct(count=cython.int, frames=MovingFrame[256])
FrameListPointer: Any = cython.typedef(cython.pointer(FrameList))
FramePoses: Any = cython.typedef(SE3[256])
FrameTwists: Any = cython.typedef(Vec6[256])
SE3Pointer: Any = cython.typedef(cython.pointer(SE3))
Vec6Pointer: Any = cython.typedef(cython.pointer(Vec6))


@cython.cfunc
def fill_frames(tree: FrameListPointer, frames: list) -> int:
    """Copy a `Layout.frames`, and return how many there are with the base."""
    tree.count = len(frames) + 1
    for i, (parent, part) in enumerate(frames, 1):
        origin = as_pose(part.origin, "origin")
        tree.frames[i] = MovingFrame(
            origin, part.multiplier, part.offset, parent, part.variable, part.prismatic
        )
    return tree.count


@kernel
def frame_poses(tree: FrameListPointer, q: cython.p_double, poses: SE3Pointer) -> cython.void:
    """Write T_base_frame for each frame."""
    poses[0] = se3_identity()
    i: cython.int
    for i in range(1, tree.count):
        frame = cython.address(tree.frames[i])
        position = frame.multiplier * q[frame.variable] + frame.offset
        T = se3_compose(poses[frame.parent], frame.origin)
        if frame.prismatic:
            T.t = vec_add_scaled(T.t, position, T.R.z)
        else:
            T.R = turned_about_z(T.R, phasor_of(position))
        poses[i] = T


@kernel
def frame_twists(
    tree: FrameListPointer, poses: SE3Pointer, rates: cython.p_double, twists: Vec6Pointer
) -> cython.void:
    """Write each frame's twist for these joint rates, in the base's axes and at its origin."""
    twists[0] = Vec6(vec_zero(), vec_zero())
    i: cython.int
    for i in range(1, tree.count):
        frame = cython.address(tree.frames[i])
        z = poses[i].R.z
        unit = Vec6(z, vec_zero()) if frame.prismatic else Vec6(vec_cross(poses[i].t, z), z)
        rate = frame.multiplier * rates[frame.variable]
        twists[i] = six_add_scaled(twists[frame.parent], rate, unit)
