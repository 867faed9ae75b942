"""Primitives and meshes, in the form that the kernels read."""

from twist_tools.collision.shapes.mesh_files import MeshSource, load_mesh, read_mesh
from twist_tools.collision.shapes.shape import HALF_SPACE, POINT, Shape, mesh, primitive

__all__ = [
    "HALF_SPACE",
    "POINT",
    "MeshSource",
    "Shape",
    "load_mesh",
    "mesh",
    "primitive",
    "read_mesh",
]
