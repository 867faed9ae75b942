"""Mesh files, and the cache of their trees."""

import os
import re
from contextlib import suppress
from pathlib import Path
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import ArrayLike

from twist_tools.collision.shapes.assimp import read_triangles, read_triangles_apart
from twist_tools.collision.shapes.shape import MAX_MESH_TRIANGLES, Shape, as_scale, mesh
from twist_tools.errors import InvalidInputError
from twist_tools.spatial import FloatArray
from twist_tools.urdf.document import read_file
from twist_tools.urdf.packages import Packages

MeshSource = str | os.PathLike[str] | tuple[ArrayLike, ArrayLike]

MAX_BYTES = 48 * 2**20  # a binary STL of MAX_MESH_TRIANGLES just fits
SUFFIXES = (".stl", ".dae", ".obj")
CACHE_FORMAT = b"1"  # raise it with any change to `ConvexNode`, or to how a file becomes a tree
COLLADA_UNIT = re.compile(rb"""<unit\s[^>]*?meter\s*=\s*["']\s*([\d.]+(?:[eE][-+]?\d+)?)\s*["']""")

_in_use: WeakValueDictionary[str, Shape] = WeakValueDictionary()


def load_mesh(
    source: MeshSource, scale: ArrayLike, packages: Packages, room: float, apart: bool
) -> Shape:
    """Return the mesh of a path, an address, or (vertices, triangles)."""
    is_file = isinstance(source, str | os.PathLike)
    try:
        if isinstance(source, str | os.PathLike):
            address = os.fspath(source)
            path = packages.resolve(address) if "://" in address else os.path.expanduser(address)
            return read_mesh(Path(path), scale, room, apart)
        if not isinstance(source, tuple | list) or len(source) != 2:
            raise InvalidInputError("expected a path, or (vertices, triangles)")
        return mesh(source[0], source[1], scale, room)
    except InvalidInputError as error:
        raise InvalidInputError(f"the mesh{f' {source}' if is_file else ''}: {error}") from None


def read_mesh(
    path: Path, scale: ArrayLike = 1.0, room: float = np.inf, apart: bool = False
) -> Shape:
    """Return the mesh in an STL, DAE or OBJ file. To read it `apart` holds up no other thread."""
    import hashlib

    factors = as_scale(scale)
    if path.suffix.lower() not in SUFFIXES:
        raise InvalidInputError(f"its suffix is {path.suffix!r}; expected {', '.join(SUFFIXES)}")
    data = read_file(path, MAX_BYTES)
    digest = hashlib.sha256(CACHE_FORMAT + factors.tobytes())
    digest.update(data)
    key = digest.hexdigest()
    shape = _in_use.get(key) or _load_cached(key)
    if not shape:
        shape = _parse(path, data, factors, room, apart)
        _store_cached(key, shape)
    _in_use[key] = shape
    return shape


def _parse(path: Path, data: bytes, factors: FloatArray, room: float, apart: bool) -> Shape:
    if data.startswith(b"version https://git-lfs"):
        raise InvalidInputError("it is a Git LFS pointer; run `git lfs pull` in its repository")
    read = read_triangles_apart if apart else read_triangles
    try:
        vertices, triangles = read(path, MAX_MESH_TRIANGLES)
    except ValueError as error:
        raise InvalidInputError(str(error)) from None
    # coal drops the root transform, in which assimp puts a COLLADA file's unit and up axis.
    # ROS ignores the up axis too, but applies the unit.
    unit = path.suffix.lower() == ".dae" and COLLADA_UNIT.search(data)
    metres = float(unit[1]) if unit else 1.0
    return mesh(vertices, triangles, factors * metres, room)


def _cache_folder() -> Path:
    root = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(root, "twist_tools", "meshes")


def _load_cached(key: str) -> Shape | None:
    """Return None if the entry is missing, or fails its checksum."""
    import zipfile

    try:
        with zipfile.ZipFile(_cache_folder() / f"{key}.zip") as file:
            closed, triangles = map(int, file.read("facts").split())
            return Shape(file.read("nodes"), file.read("points"), bool(closed), triangles)
    except (OSError, zipfile.BadZipFile, KeyError, ValueError, EOFError, RuntimeError):
        return None


def _store_cached(key: str, shape: Shape) -> None:
    """Write an entry whole or not at all. A cache that cannot be written only costs time."""
    import tempfile
    import zipfile

    with suppress(OSError):
        _cache_folder().mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=_cache_folder()) as folder:
            with zipfile.ZipFile(Path(folder, key), "w") as file:
                file.writestr("facts", f"{shape.closed:d} {shape.triangles}")
                file.writestr("nodes", shape.nodes)
                file.writestr("points", shape.points)
            Path(folder, key).replace(_cache_folder() / f"{key}.zip")
