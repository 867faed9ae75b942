"""Types that every layer shares."""

from enum import Enum
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

FloatArray: TypeAlias = NDArray[np.float64]


class ReferenceFrame(Enum):
    """The reference point and the axes in which a body's twist is given."""

    LOCAL = "local"
    """The body's origin, in the body's axes."""

    LOCAL_WORLD_ALIGNED = "local_world_aligned"
    """The body's origin, in the world's axes."""

    WORLD = "world"
    """The world's origin, in the world's axes."""
