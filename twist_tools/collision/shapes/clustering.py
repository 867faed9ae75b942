"""Vertex clustering (Rossignac and Borrel, 1993), by which large meshes are drawn coarser."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from twist_tools.spatial import FloatArray


def merge_vertices(vertices: FloatArray, cells: NDArray[Any]) -> tuple[FloatArray, NDArray[Any]]:
    """Return the mean of the vertices in each numbered cell, and each vertex's index into those."""
    _, indices, counts = np.unique(cells, return_inverse=True, return_counts=True)
    return np.column_stack([np.bincount(indices, axis) / counts for axis in vertices.T]), indices
