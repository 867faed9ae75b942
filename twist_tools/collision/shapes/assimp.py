"""A mesh file's triangles, by assimp through coal. It also runs alone, as a script."""

import sys
from pathlib import Path
from typing import Any

import numpy as np


def read_triangles(path: Path, most: int) -> tuple[Any, Any]:
    """Return the vertices and the triangles' indices, or raise ValueError with the cause."""
    try:
        import coal
    except ImportError:
        raise ValueError("coal, which reads meshes, is missing: pip install coal") from None
    try:
        model = coal.MeshLoader(coal.NODE_TYPE.BV_AABB).load(str(path))
    except (ValueError, RuntimeError, MemoryError) as error:
        lines = [line for line in str(error).splitlines() if line.strip()]
        cause = next((line for line in lines if "Hint" not in line and str(path) not in line), "")
        raise ValueError(f"it is not a readable mesh ({cause or lines[-1]})") from None
    if not 0 < model.num_tris <= most:
        raise ValueError(f"it has {model.num_tris:,} triangles; the limit is 1 to {most:,} a mesh")
    triangles = [(t[0], t[1], t[2]) for t in map(model.tri_indices, range(model.num_tris))]
    return np.reshape(model.vertices(), (-1, 3)), np.array(triangles)


def read_triangles_apart(path: Path, most: int) -> tuple[Any, Any]:
    """Do the same in another process, as coal holds the GIL for the whole file."""
    import subprocess
    import tempfile

    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder, "mesh.npz")
        command = [sys.executable, __file__, str(path), str(most), str(result)]
        run = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if run.returncode:
            lines = run.stderr.splitlines() or [f"its reader ended with status {run.returncode}"]
            raise ValueError(lines[-1])
        with np.load(result) as arrays:
            return arrays["arr_0"], arrays["arr_1"]


if __name__ == "__main__":
    try:
        np.savez(sys.argv[3], *read_triangles(Path(sys.argv[1]), int(sys.argv[2])))
    except ValueError as error:
        sys.exit(str(error))
