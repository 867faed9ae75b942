"""A shape in its own frame."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from twist_tools.collision.shapes._hulls import hull_tree, leaf_triangles, primitive_node
from twist_tools.errors import InvalidInputError
from twist_tools.spatial import FloatArray

MAX_MESH_TRIANGLES = 1_000_000
MAX_SIZE = 1e4  # m; single precision still resolves a millimetre there


@dataclass(frozen=True, eq=False)
class Shape:
    """`nodes` and `points` are those of kernels/convex.py. A `closed` mesh is solid."""

    nodes: bytes = field(repr=False)
    points: bytes = field(default=b"", repr=False)
    closed: bool = False
    triangles: int = 0
    kind: str = "mesh"
    dimensions: tuple[float, ...] = ()
    """A primitive's, as in `geometry.DIMENSIONS`."""

    def corners(self) -> FloatArray:
        """Return a mesh's triangles as (N, 3, 3), in single precision. A primitive has none."""
        corners = leaf_triangles(self.nodes, self.points) if self.triangles else np.empty((0, 3, 3))
        return np.asarray(corners)


HALF_SPACE = Shape(primitive_node("half-space", (0.0, 0.0, 0.0), 0.0), kind="half-space")
POINT = Shape(primitive_node("box", (0.0, 0.0, 0.0), 0.0), kind="point")


def primitive(kind: str, dimensions: ArrayLike) -> Shape:
    """Return a shape about its centre and along z, from the numbers of `geometry.DIMENSIONS`."""
    values = np.asarray(dimensions, float)
    if not (values.min() >= 0.0 and values.max() <= MAX_SIZE):
        raise InvalidInputError(
            f"the {kind}'s size is {values.tolist()}; expected 0 to {MAX_SIZE:g} m"
        )
    radius, half_length = values[0], values[1:].sum() / 2
    if kind == "box":
        node = primitive_node("box", values / 2, 0.0)
    elif kind == "cylinder":
        node = primitive_node("cylinder", (radius, radius, half_length), 0.0)
    else:
        node = primitive_node("box", (0.0, 0.0, half_length), radius)
    return Shape(node, kind=kind, dimensions=tuple(values.tolist()))


def mesh(
    vertices: ArrayLike, triangles: ArrayLike, scale: ArrayLike = 1.0, room: float = np.inf
) -> Shape:
    """Return a mesh from (N, 3) positions and (M, 3) indices. A negative scale mirrors it.

    `room` is how many triangles the scene can still take.
    """
    corners = _table(triangles, "triangles", "iu")
    if len(corners) > MAX_MESH_TRIANGLES:
        raise InvalidInputError(
            f"it has {len(corners):,} triangles, past the limit of {MAX_MESH_TRIANGLES:,} a mesh"
        )
    if len(corners) > room:
        raise InvalidInputError(
            f"it has {len(corners):,} triangles, and a scene's limit leaves room for {room:,}"
        )
    factors = as_scale(scale)
    positions = _table(vertices, "vertices", "fiu") * factors
    if not np.abs(positions).max() <= MAX_SIZE:
        raise InvalidInputError(f"it has a vertex that is not finite, or is past {MAX_SIZE:g} m")
    if corners.min() < 0 or corners.max() >= len(positions):
        raise InvalidInputError(f"a triangle names a vertex outside 0 to {len(positions) - 1}")
    positions, welded = _welded(positions)
    corners = welded[corners[:, ::-1] if factors.prod() < 0 else corners]
    nodes, points = hull_tree(positions, corners)
    return Shape(nodes, points, _is_closed(corners), len(corners))


def as_scale(scale: ArrayLike) -> FloatArray:
    """Check a mesh's scale, and return it for each axis."""
    factors = _array(scale)
    numbers = factors.dtype.kind in "fiu" and factors.shape in ((), (3,))
    if numbers and np.isfinite(factors).all() and factors.all():
        return np.full(3, factors, float)
    raise InvalidInputError(
        f"scale is {scale!r:.80}; expected one or three numbers, none of them 0"
    )


def _array(values: ArrayLike) -> NDArray[Any]:
    try:
        return np.asarray(values)
    except ValueError:
        return np.array(None)


def _table(values: ArrayLike, name: str, kinds: str) -> NDArray[Any]:
    table = _array(values)
    if table.dtype.kind not in kinds or table.shape[1:] != (3,) or not len(table):
        expected = "numbers" if "f" in kinds else "whole numbers"
        raise InvalidInputError(
            f"its {name} are {table.shape} of {table.dtype}; expected rows of three {expected}"
        )
    return table


def _welded(positions: FloatArray) -> tuple[FloatArray, NDArray[Any]]:
    """Return the distinct positions, and each one's index in those. `np.unique` holds the GIL."""
    order = np.lexsort(positions.T[::-1])
    ordered, indices = positions[order], np.empty_like(order)
    is_new = np.append(True, (ordered[1:] != ordered[:-1]).any(axis=1))
    indices[order] = is_new.cumsum() - 1
    return ordered[is_new], indices


def _is_closed(corners: NDArray[Any]) -> bool:
    """Tell whether each edge is run as often one way as the other."""
    starts, ends = corners.astype(np.int64).ravel(), np.roll(corners, 1, 1).astype(np.int64).ravel()
    return np.array_equal(np.sort(starts << 32 | ends), np.sort(ends << 32 | starts))
