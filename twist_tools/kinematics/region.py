"""Tolerance regions, which also express partial goals and free spins."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from twist_tools.errors import InvalidInputError
from twist_tools.spatial import FloatArray

AXES = ("x", "y", "z")
TIGHT = 1e-5  # m or rad; a tolerance up to this is treated as a point to aim at


class Region(NamedTuple):
    """Where a position or rotation vector may lie, in the goal's axes.

    It is a ball of `radius` over the axes that are `held`, or else a box of half-widths `sides`.
    """

    radius: float
    sides: tuple[float, ...]
    held: tuple[bool, ...]

    @property
    def widths(self) -> list[float]:
        """The half-width along each axis that is held."""
        sides = zip(self.sides, self.held, strict=True)
        return [min(side, self.radius) for side, held in sides if held]

    @property
    def margin(self) -> float:
        """How far inside the edge to aim when the centre cannot be reached."""
        narrowest = min(self.widths, default=0.0)
        return min(narrowest, max(TIGHT, 0.01 * narrowest))

    @property
    def roomy(self) -> bool:
        return max(self.widths, default=0.0) > self.margin

    @property
    def extent(self) -> float:
        """The length of the longest vector in the region."""
        return min(self.radius, math.hypot(*self.sides)) if all(self.held) else math.inf


def make_region(tolerance: ArrayLike, name: str, free: Sequence[str] = ()) -> Region:
    """Check the argument `name`: one tolerance, or one an axis. Infinity frees an axis."""
    values = positive_numbers(tolerance, name, 3).tolist()
    held = tuple([v < math.inf and a not in free for a, v in zip(AXES, values, strict=True)])
    if np.asarray(tolerance).ndim == 0:
        return Region(values[0], (math.inf,) * 3, held)
    return Region(math.inf, tuple(np.where(held, values, math.inf).tolist()), held)


def positive_numbers(value: ArrayLike, name: str, count: int) -> FloatArray:
    """Return `count` numbers from an argument that holds one or `count`. Each may be infinite."""
    if type(value) is float and value > 0.0:
        return np.array([value] * count)
    try:
        given = np.asarray(value)
        valid = given.dtype.kind in "fiu" and given.shape in ((), (count,)) and (given > 0).all()
    except ValueError:
        valid = False
    if not valid:
        raise InvalidInputError(
            f"{name} is {value!r:.80}; expected a positive number, or {count} of them"
        )
    return np.full(count, given, dtype=np.float64)


def check_free_axis(free_axis: object) -> None:
    if free_axis is not None and not (isinstance(free_axis, str) and free_axis in AXES):
        raise InvalidInputError(f"free_axis is {free_axis!r}; expected 'x', 'y' or 'z'")
