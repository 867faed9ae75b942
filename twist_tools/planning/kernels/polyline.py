"""Lengths along a polyline, and points on it. A place is a fractional index into its points."""

import cython
from cython.cimports.libc.math import sqrt

from twist_tools.kinematics.kernels.arm import JointArray
from twist_tools.spatial.kernels.decorator import kernel


@kernel
def fill_lengths(
    points: cython.p_double,
    count: cython.Py_ssize_t,
    dof: cython.int,
    unit: cython.p_double,
    lengths: cython.p_double,
) -> cython.void:
    """Write the length up to each point."""
    weight = cython.declare(JointArray)
    for i in range(dof):
        weight[i] = 1.0 / unit[i]
    length = 0.0
    for k in range(count):
        q, square = points + k * dof, 0.0
        for i in range(dof if k else 0):
            step = (q[i] - q[i - dof]) * weight[i]
            square += step * step
        length += sqrt(square)
        lengths[k] = length


@kernel
def point_at_place(
    points: cython.p_double,
    count: cython.Py_ssize_t,
    dof: cython.int,
    place: float,
    out: cython.p_double,
) -> cython.void:
    k: cython.Py_ssize_t = max(min(cython.cast(cython.Py_ssize_t, place), count - 2), 0)
    before, after = points + k * dof, points + min(k + 1, count - 1) * dof
    for i in range(dof):
        out[i] = before[i] + (place - k) * (after[i] - before[i])


@kernel
def value_at_place(values: cython.p_double, count: cython.Py_ssize_t, place: float) -> float:
    value = cython.declare(cython.double)
    point_at_place(values, count, 1, place, cython.address(value))
    return value


@kernel
def place_of(values: cython.p_double, count: cython.Py_ssize_t, value: float, near: float) -> float:
    """Return the last place at which rising values have a value, by walking from one `near` it."""
    k = cython.cast(cython.Py_ssize_t, near)
    while k > 0 and values[k] > value:
        k -= 1
    while k < count - 1 and values[k + 1] <= value:
        k += 1
    if k == count - 1 or value <= values[k]:
        return k
    return k + (value - values[k]) / (values[k + 1] - values[k])
