"""What a `Checker` is made of: parts, and a rule for each pair of them."""

from collections import defaultdict
from collections.abc import Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from twist_tools.collision.shapes import HALF_SPACE, Shape
from twist_tools.spatial import FloatArray

FLOOR = "floor"
TOOL_POINT = "tool point"
STANDING = -1  # as in kernels/parts.py


class Rule(IntEnum):
    SKIP = 0
    PLAIN = 1
    PADDED = 2


class Part(NamedTuple):
    """One shape of the body `name`, on a frame of `kinematics/tree.py`."""

    name: str
    shape: Shape
    frame: int
    T_frame_part: FloatArray


FLOOR_PART = Part(FLOOR, HALF_SPACE, 0, np.eye(4))


def moving_first(parts: Sequence[Part]) -> list[Part]:
    """Order parts from the tip inward, which is about the order of their chance to collide."""
    return sorted(parts, key=lambda part: -part.frame)


def indices_by_name(parts: Sequence[Part]) -> defaultdict[str, list[int]]:
    indices = defaultdict(list)
    for i, part in enumerate(parts):
        indices[part.name].append(i)
    return indices


def list_checks(parts: Sequence[Part], rules: NDArray[np.uint8]) -> NDArray[Any]:
    """Return the `Check`s that cover the rules, with the cheapest kinds first."""
    moving = len(rules)
    standing = np.arange(len(parts)) >= moving
    floor = np.array([part.shape is HALF_SPACE for part in parts], bool)
    with_others = np.flatnonzero(rules[:, standing & ~floor].any(axis=1))
    return np.vstack(
        [
            np.argwhere(rules * floor),
            np.column_stack([with_others, np.full_like(with_others, STANDING)]),
            np.argwhere(np.triu(rules[:, :moving], 1)),
        ]
    )
