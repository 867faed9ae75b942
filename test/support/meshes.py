"""Meshes made in code."""

import numpy as np


def torus(radius, thickness, rings=24, sides=12):
    """Return the vertices and triangles of a closed ring about z, with outward normals."""
    i, j = np.mgrid[:rings, :sides]
    u, v = 2 * np.pi * i / rings, 2 * np.pi * j / sides
    out = radius + thickness * np.cos(v)
    vertices = np.stack([out * np.cos(u), out * np.sin(u), thickness * np.sin(v)], axis=-1)
    a, b, c, d = (
        (i + di) % rings * sides + (j + dj) % sides for di, dj in ((0, 0), (1, 0), (1, 1), (0, 1))
    )
    return vertices.reshape(-1, 3), np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)


def obj(vertices, triangles):
    lines = ["mtllib absent.mtl", *("v {} {} {}".format(*v) for v in vertices)]
    return "\n".join([*lines, *("f {} {} {}".format(*t + 1) for t in triangles), ""]).encode()
