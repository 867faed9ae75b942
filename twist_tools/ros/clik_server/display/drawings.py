"""From a scene's objects to markers."""

from collections.abc import Iterator, Mapping
from weakref import WeakKeyDictionary

import numpy as np
from visualization_msgs.msg import Marker

from twist_tools import spatial
from twist_tools.collision.contents import SceneObject
from twist_tools.collision.shapes import Shape
from twist_tools.collision.shapes.clustering import merge_vertices
from twist_tools.ros.messages.drawing_wire import Drawing
from twist_tools.spatial import FloatArray

OBJECT_RGBA, HELD_RGBA = (0.3, 0.7, 0.4, 0.8), (0.95, 0.6, 0.1, 1.0)
THINNEST = 1e-4  # m; RViz warns of a scale of 0
MAX_DRAWN = 50_000  # triangles of all meshes, which make 3.6 MB
FEWEST = 12  # triangles to which a mesh is coarsened, however many meshes there are


class Painter:
    """Draws each object under its name, in the base link or in the link that holds it."""

    def __init__(self, base: str, frame_prefix: str) -> None:
        self._base, self._prefix = base, frame_prefix.removeprefix("/")
        self._meshes: WeakKeyDictionary[Shape, tuple[int, FloatArray]] = WeakKeyDictionary()

    def draw(self, objects: Mapping[str, SceneObject]) -> Iterator[Drawing]:
        most = _share([item.shape.triangles for item in objects.values()])
        for name, (shape, T, link, _) in objects.items():
            frame, rgba = self._prefix + (link or self._base), HELD_RGBA if link else OBJECT_RGBA
            if shape.triangles:
                points = self._points(shape, min(most, shape.triangles))
                yield Drawing(frame, name, 0, Marker.TRIANGLE_LIST, T, (1.0,) * 3, rgba, points)
                continue
            for i, (kind, size, z) in enumerate(_solids(shape)):
                T_frame_solid = T @ spatial.pose([0.0, 0.0, z]) if z else T
                scale = [max(side, THINNEST) for side in size]
                yield Drawing(frame, name, i, kind, T_frame_solid, scale, rgba)

    def _points(self, shape: Shape, most: int) -> FloatArray:
        if self._meshes.get(shape, (0,))[0] != most:
            self._meshes[shape] = most, coarsened(shape.corners(), most).reshape(-1, 3)
        return self._meshes[shape][1]


def _solids(shape: Shape) -> list[tuple[int, tuple[float, ...], float]]:
    """Return each marker's type, its size, and its offset along z."""
    if shape.kind == "box":
        return [(Marker.CUBE, shape.dimensions, 0.0)]
    width, length = 2 * shape.dimensions[0], shape.dimensions[-1]
    if shape.kind == "sphere":
        return [(Marker.SPHERE, (width,) * 3, 0.0)]
    caps = (-length / 2, length / 2) if shape.kind == "capsule" else ()
    spheres = [(Marker.SPHERE, (width,) * 3, z) for z in caps]
    return [(Marker.CYLINDER, (width, width, length), 0.0), *spheres]


def _share(counts: list[int]) -> int:
    """Return how many triangles each mesh may have. It is halved, so that it seldom changes."""
    most, triangles = MAX_DRAWN, np.array(counts)
    while most >= 2 * FEWEST and np.minimum(triangles, most).sum() > MAX_DRAWN:
        most //= 2
    return most


def coarsened(corners: FloatArray, most: int) -> FloatArray:
    """Return at most so many triangles, by vertex clustering.

    The vertices nearest each point of a grid merge at their mean. The grid is made coarser until
    few enough triangles still have three corners, and always parts a thin body's two sides.
    """
    if len(corners) <= most:
        return corners
    vertices = corners.reshape(-1, 3)
    offsets = vertices - vertices.min(axis=0)
    size = np.maximum(offsets.max(axis=0), THINNEST)
    cells = min(int(most**0.5), 127)  # along the longest side; nine indices fit an int64
    while True:
        counts = np.ceil(cells * (size / size.max()))
        keys = np.rint(offsets * (counts / size)).astype(np.int64) @ [1, 2**7, 2**14]
        a, b, c = np.sort(keys.reshape(-1, 3), axis=1).T
        whole = np.flatnonzero((a < b) & (b < c))
        _, distinct = np.unique((a << 42 | b << 21 | c)[whole], return_index=True)
        if len(distinct) <= most or cells == 1:
            break
        cells = max(1, min(cells - 1, int(cells * (most / len(distinct)) ** 0.5)))
    means, clusters = merge_vertices(vertices, keys)
    return np.asarray(means[clusters.reshape(-1, 3)[whole[distinct]]])
