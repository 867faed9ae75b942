"""Changes of a twist's axes and reference point."""

from typing import Any

import cython

from twist_tools.errors import InvalidInputError
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.poses import SE3, se3_identity
from twist_tools.spatial.types import ReferenceFrame

# Looking up an enum's member costs more than a whole transform does.
LOCAL = cython.declare(object, ReferenceFrame.LOCAL)
LOCAL_WORLD_ALIGNED = cython.declare(object, ReferenceFrame.LOCAL_WORLD_ALIGNED)
WORLD = cython.declare(object, ReferenceFrame.WORLD)

# Whether the axes, and the reference point, are the world's rather than the body's.
Reference: Any = cython.struct(world_axes=cython.bint, world_point=cython.bint)


@cython.cfunc
def as_reference(frame: object, name: str) -> Reference:
    """Check that the argument `name` is a `ReferenceFrame`."""
    if frame is not LOCAL and frame is not LOCAL_WORLD_ALIGNED and frame is not WORLD:
        choices = ", ".join(map(str, ReferenceFrame))
        raise InvalidInputError(f"{name} is {frame!r}; expected one of {choices}")
    return Reference(frame is not LOCAL, frame is WORLD)


@kernel
def reference_pose(T_world_body: SE3, reference: Reference) -> SE3:
    """Return T_world_reference: the frame that has the reference's axes and point."""
    T_world_reference = se3_identity()
    if not reference.world_axes:
        T_world_reference.R = T_world_body.R
    if not reference.world_point:
        T_world_reference.t = T_world_body.t
    return T_world_reference
