"""The part of a scene that changes: objects, allowed pairs and the joints off the chain."""

from dataclasses import dataclass, field
from typing import NamedTuple

from twist_tools.collision.shapes import Shape
from twist_tools.errors import InvalidInputError
from twist_tools.spatial import FloatArray

MAX_OBJECTS = 10_000
MAX_TRIANGLES = 2_000_000
MAX_MOVING_PARTS = 500  # with the tool's points, the size of the array in kernels/parts.py


class SceneObject(NamedTuple):
    """`pose` is in the base link or, for a held part, in `link`. It may touch `touch_links`."""

    shape: Shape
    pose: FloatArray
    link: str | None = None
    touch_links: frozenset[str] = frozenset()


@dataclass
class Contents:
    objects: dict[str, SceneObject] = field(default_factory=dict)
    allowed: set[frozenset[str]] = field(default_factory=set)
    positions: dict[str, float] = field(default_factory=dict)

    def copy(self) -> "Contents":
        return Contents(dict(self.objects), set(self.allowed), dict(self.positions))


def check_limits(objects: int = 0, triangles: int = 0, moving_parts: int = 0) -> None:
    for count, limit, what in (
        (objects, MAX_OBJECTS, "objects"),
        (triangles, MAX_TRIANGLES, "triangles"),
        (moving_parts, MAX_MOVING_PARTS, "shapes that move"),
    ):
        if count > limit:
            raise InvalidInputError(f"{count:,} {what} are past a scene's limit of {limit:,}")
