"""Inputs of any size."""

import numpy as np

from support.meshes import torus
from support.robots import ARMS
from twist_tools import spatial

NAME = "xarm7"
ARM = ARMS[NAME]
HOME = np.array([0.0, -0.3, 0.0, 0.9, 0.0, 1.2, 0.0])


def places(count):
    """Return points on a wall round the arm, at the edge of its reach."""
    angles, heights = np.random.default_rng(77).uniform([0, 0.05], [2 * np.pi, 1], (count, 2)).T
    return np.column_stack([0.75 * np.cos(angles), 0.75 * np.sin(angles), heights])


def helix(T_base_start, count):
    """Return poses along one turn of 3 cm radius."""
    a = np.linspace(0, 2 * np.pi, count + 1)[1:]
    return spatial.pose(0.03 * np.column_stack([np.sin(a), 1 - np.cos(a), a / 6])) @ T_base_start


def ring(count):
    """Return a mesh of 20 triangles for each of `count`."""
    return torus(0.3, 0.05, count // 5, 50)


def duration(seconds):
    return f"{seconds:.2f} s" if seconds >= 0.1 else f"{float(f'{1e3 * seconds:.2g}'):g} ms"
