"""Damped least squares: x = Jᵀ (J Jᵀ + λI)⁻¹ b."""

from typing import Any

import cython

from twist_tools.kinematics.kernels.arm import Columns
from twist_tools.spatial.kernels.motion import Vec6, six_load, six_store
from twist_tools.spatial.kernels.vectors import vec_dot

# A symmetric 6×6 matrix in its lower triangle, row-major; or its factors L and 1/D.
Gram: Any = cython.struct(entries=cython.double[36])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def six_dot(a: Vec6, b: Vec6) -> float:
    return vec_dot(a.linear, b.linear) + vec_dot(a.angular, b.angular)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def gram_of(columns: Columns, count: cython.int, damping: float) -> Gram:
    """Return J Jᵀ + λI."""
    gram = cython.declare(Gram)
    column = cython.declare(cython.double[6])
    i: cython.int
    j: cython.int
    k: cython.int
    for i in range(6):
        for j in range(i + 1):
            gram.entries[6 * i + j] = damping if i == j else 0.0
    for k in range(count):
        six_store(columns[k], column, 1)
        for i in range(6):
            for j in range(i + 1):
                gram.entries[6 * i + j] += column[i] * column[j]
    return gram


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def gram_solve(gram: Gram, b: Vec6) -> Vec6:
    """Return gram⁻¹ b, through the factors L D Lᵀ. A pivot lost to rounding drops its row."""
    A: cython.p_double = gram.entries
    x = cython.declare(cython.double[6])
    six_store(b, x, 1)
    i: cython.int
    j: cython.int
    k: cython.int
    for k in range(6):
        A[7 * k] = 1.0 / A[7 * k] if A[7 * k] > 0.0 else 0.0
        for i in range(k + 1, 6):
            factor = A[6 * i + k] * A[7 * k]
            x[i] -= factor * x[k]
            for j in range(k + 1, i + 1):
                A[6 * i + j] -= factor * A[6 * j + k]
    for k in range(5, -1, -1):
        for i in range(k + 1, 6):
            x[k] -= A[6 * i + k] * x[i]
        x[k] *= A[7 * k]
    return six_load(x, 1)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def damped_solve(
    columns: Columns, count: cython.int, b: Vec6, damping: float, x: cython.p_double
) -> cython.void:
    """Write the x that minimises ‖J x − b‖² + λ ‖x‖², for λ > 0. A zero column gets x = 0."""
    y = gram_solve(gram_of(columns, count, damping), b)
    i: cython.int
    for i in range(count):
        x[i] = six_dot(columns[i], y)
