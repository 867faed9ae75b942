"""Shapes as coloured triangles."""

import io
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import trimesh
from numpy.typing import NDArray

from twist_tools.collision.shapes.clustering import merge_vertices
from twist_tools.collision.shapes.mesh_files import MAX_BYTES
from twist_tools.errors import InvalidInputError
from twist_tools.spatial import FloatArray
from twist_tools.urdf.document import read_file
from twist_tools.urdf.geometry import Geometry, Rgba
from twist_tools.urdf.packages import Packages

GAMMA = 2.2  # of sRGB, nearly
SECTIONS = 64  # round a cylinder
FINEST = 2**20  # cells along the largest surface; this grid only joins vertices that coincide
GRIDS = [2**power for power in range(10, 3, -1)]


class Surface(NamedTuple):
    """Triangles of one colour. Without `rgba`, the files give none."""

    vertices: FloatArray
    faces: NDArray[Any]
    rgba: Rgba | None = None

    def placed(self, T: FloatArray) -> "Surface":
        return self._replace(vertices=self.vertices @ T[:3, :3].T + T[:3, 3])

    def distance_along(self, origin: FloatArray, direction: FloatArray) -> float:
        """Return where a ray first meets it, or inf (Möller and Trumbore, 1997)."""
        a, b, c = self.vertices[self.faces.T]
        p, q = np.cross(direction, c - a), np.cross(origin - a, b - a)
        products = np.sum([p * (origin - a), q * direction, q * (c - a)], axis=2)
        with np.errstate(divide="ignore", invalid="ignore"):
            u, v, t = products / np.sum(p * (b - a), axis=1)
            return float(t[(u >= 0) & (v >= 0) & (u + v <= 1) & (t > 0)].min(initial=np.inf))


class Surfaces:
    """Makes the surfaces of shapes, and reads each mesh file once."""

    def __init__(self, packages: Packages) -> None:
        self._packages = packages
        self._files: dict[Path, list[Surface]] = {}

    def of(self, shape: Geometry) -> list[Surface]:
        """Return a shape in its own frame. As in RViz, a mesh's colours come before the URDF's."""
        if shape.kind != "mesh":
            return [_primitive(shape.kind, shape.dimensions)._replace(rgba=shape.rgba)]
        try:
            path = self._packages.resolve(shape.filename)
            if path not in self._files:
                self._files[path] = _read(path)
        except InvalidInputError as error:
            raise InvalidInputError(f"the mesh {shape.filename}: {error}") from None
        return [
            Surface(vertices * shape.dimensions, faces, rgba or shape.rgba)
            for vertices, faces, rgba in self._files[path]
        ]


def by_colour(surfaces: list[Surface]) -> list[Surface]:
    """Join the surfaces that have the same colour."""
    groups = defaultdict(list)
    for surface in surfaces:
        groups[surface.rgba].append(surface)
    joined = []
    for rgba, group in groups.items():
        starts = np.cumsum([0, *(len(s.vertices) for s in group[:-1])])
        faces = np.vstack([s.faces + start for s, start in zip(group, starts, strict=True)])
        joined.append(Surface(np.vstack([s.vertices for s in group]), faces, rgba))
    return joined


def simplified(surfaces: list[Surface], budget: int) -> list[Surface]:
    """Return surfaces that share their vertices, and have at most `budget` triangles together.

    It is vertex clustering, on a grid that doubles until they fit.
    """
    size = max((np.ptp(s.vertices, axis=0).max() for s in surfaces), default=0.0) or 1.0
    for cells in FINEST, *GRIDS:
        surfaces = [_clustered(surface, size / cells) for surface in surfaces]
        if sum(len(surface.faces) for surface in surfaces) <= budget:
            break
    return surfaces


def _clustered(surface: Surface, cell: float) -> Surface:
    """Move the vertices in each cell to their mean, and drop the triangles that collapse."""
    cells = np.floor((surface.vertices - surface.vertices.min(axis=0)) / cell).astype(np.int64)
    keys = np.ravel_multi_index(tuple(cells.T), cells.max(axis=0) + 1)
    means, cluster = merge_vertices(surface.vertices, keys)
    faces = cluster[surface.faces]
    kept = (faces != np.roll(faces, 1, axis=1)).all(axis=1)
    return Surface(means, faces[kept], surface.rgba)


def _primitive(kind: str, dimensions: tuple[float, ...]) -> Surface:
    vertices, faces, _ = _unit_shape(kind)
    if kind == "box":
        return Surface(vertices * dimensions, faces)
    if kind == "cylinder":
        radius, length = dimensions
        return Surface(vertices * (radius, radius, length), faces)
    caps = np.sign(vertices) * (0, 0, 1)
    return Surface((vertices - caps) * dimensions[0] + caps * sum(dimensions[1:]) / 2, faces)


@cache
def _unit_shape(kind: str) -> Surface:
    """A sphere is a capsule of no length."""
    if kind == "box":
        mesh = trimesh.creation.box()
    elif kind == "cylinder":
        mesh = trimesh.creation.cylinder(1.0, 1.0, sections=SECTIONS)
    else:
        mesh = trimesh.creation.capsule(2.0, 1.0, count=(SECTIONS // 2, SECTIONS // 2))
    return Surface(np.array(mesh.vertices), np.array(mesh.faces))


def _read(path: Path) -> list[Surface]:
    """As in ROS, a COLLADA file's unit applies and its up axis does not."""
    kind, stream = path.suffix.lower()[1:], io.BytesIO(read_file(path, MAX_BYTES))
    resolver = trimesh.resolvers.FilePathResolver(str(path))
    surfaces = []
    try:
        scene = trimesh.load_scene(stream, kind, resolver=resolver, process=False)
        for node in scene.graph.nodes_geometry:
            T, name = scene.graph[node]
            mesh = scene.geometry[name]
            if isinstance(mesh, trimesh.Trimesh) and len(mesh.faces):
                metres = trimesh.units.unit_conversion(mesh.units or "m", "m")
                surface = Surface(
                    np.array(mesh.vertices), np.array(mesh.faces), _colour(mesh, kind)
                )
                surfaces.append(surface.placed(metres * T))
    except Exception as error:  # each of trimesh's readers has errors of its own
        raise InvalidInputError(f"it is not a readable mesh ({error})") from None
    if not surfaces or not all(np.isfinite(s.vertices).all() for s in surfaces):
        raise InvalidInputError("it has no triangles, or a vertex that is not finite")
    return by_colour(surfaces)


def _colour(mesh: Any, kind: str) -> Rgba | None:
    """Return a mesh's colour: for a texture, its mean. Exporters disagree on what alpha means."""
    visual = mesh.visual
    colours: Any
    if visual.kind == "texture":
        material = visual.material
        if hash(material) == hash(trimesh.visual.material.empty_material()):
            return None  # trimesh's stand-in, for texture coordinates without a material
        image = getattr(material, "baseColorTexture", None) or getattr(material, "image", None)
        if image and visual.uv is not None:
            colours = trimesh.visual.color.uv_to_color(visual.uv, image)
        else:
            colours = [material.main_color]
            if kind == "dae":  # its materials are in linear light, as Blender writes them
                colours = 255 * (np.array(colours) / 255) ** (1 / GAMMA)
    elif visual.defined:
        colours = [visual.main_color]
    else:
        return None
    return (*(np.mean(colours, axis=0)[:3] / 255).tolist(), 1.0)
