"""Linear maps of a measured six-vector and its covariance, of which parts may be unknown.

An unknown value is NaN or infinite. An unknown variance is negative, NaN or infinite. A result is
unknown only if it depends on something unknown.
"""

from typing import Any

import cython
from cython.cimports.libc.math import INFINITY, NAN, fabs, isfinite

from twist_tools.spatial.kernels.arrays import all_finite
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.motion import Vec6, six_load, six_store, twist_shift
from twist_tools.spatial.kernels.poses import SE3
from twist_tools.spatial.kernels.vectors import Mat3, Vec3, mat_apply, vec_zero

# A smaller coefficient or lever arm counts as zero, as for a mount typed with π = 3.1416.
NEGLIGIBLE = cython.declare(cython.double, 1e-4)
UNKNOWN_MARK = cython.declare(cython.double, -1.0)  # ROS's variance for "not given"

# (v, ω) ↦ (linear v + by_angular ω + t × angular ω, angular ω)
BlockMap: Any = cython.struct(linear=Mat3, by_angular=Mat3, angular=Mat3, t=Vec3)


@kernel
def block_diagonal(linear: Mat3, angular: Mat3) -> BlockMap:
    return BlockMap(linear, Mat3(vec_zero(), vec_zero(), vec_zero()), angular, vec_zero())


@kernel
def block_adjoint(T: SE3) -> BlockMap:
    M = block_diagonal(T.R, T.R)
    M.t = T.t
    return M


@kernel
def block_apply(M: BlockMap, data: cython.p_double, step: cython.Py_ssize_t) -> cython.void:
    """Map six numbers that lie `step` apart, in place."""
    x = six_load(data, step)
    y = twist_shift(M.t, Vec6(mat_apply(M.linear, x.linear), mat_apply(M.angular, x.angular)))
    extra = mat_apply(M.by_angular, x.angular)
    y.linear = Vec3(y.linear.x + extra.x, y.linear.y + extra.y, y.linear.z + extra.z)
    six_store(y, data, step)


@kernel
def block_dependents(M: BlockMap, index: cython.int) -> cython.int:
    """Return a bit for each output that depends on the input at `index`."""
    column = cython.declare(cython.double[6], [0.0, 0.0, 0.0, 0.0, 0.0, 0.0])
    column[index] = 1.0
    block_apply(M, column, 1)
    bits: cython.int = 0
    i: cython.int
    for i in range(6):
        bits |= (not fabs(column[i]) < NEGLIGIBLE) << i
    return bits


@kernel
def block_map_values(M: BlockMap, data: cython.p_double) -> cython.void:
    """Map a six-vector in place. Unknown results are NaN."""
    unknown: cython.int = 0
    i: cython.int
    for i in range(0 if all_finite(data, 6) else 6):
        if not isfinite(data[i]):
            unknown |= block_dependents(M, i)
            data[i] = 0.0
    block_apply(M, data, 1)
    for i in range(6):
        if unknown >> i & 1 or not isfinite(data[i]):
            data[i] = NAN


@kernel
def covariance_isolate(data: cython.p_double, index: cython.int, variance: float) -> cython.void:
    """Clear one row and column of a 6×6 covariance, and set its variance."""
    i: cython.int
    for i in range(6):
        data[6 * index + i] = data[6 * i + index] = 0.0
    data[7 * index] = variance


@kernel
def block_map_covariance(M: BlockMap, data: cython.p_double) -> cython.void:
    """Replace Σ by M Σ Mᵀ. An unknown result has its cause's mark: −1, NaN or infinity."""
    marks = cython.declare(cython.double[6], [0.0, 0.0, 0.0, 0.0, 0.0, 0.0])
    i: cython.int
    j: cython.int
    for i in range(6):
        if not 0.0 <= data[7 * i] < INFINITY:
            mark: float = UNKNOWN_MARK if data[7 * i] < 0.0 else data[7 * i]
            dependents = block_dependents(M, i)
            for j in range(6):
                if dependents >> j & 1:
                    marks[j] = mark
            covariance_isolate(data, i, 0.0)
    for i in range(6):
        block_apply(M, data + i, 6)
    for i in range(6):
        block_apply(M, data + 6 * i, 1)
    for i in range(6):
        if data[7 * i] < 0.0:  # by rounding, or because Σ was not positive semi-definite
            data[7 * i] = 0.0 if data[7 * i] > -1e-12 else UNKNOWN_MARK
        if marks[i] != 0.0:
            covariance_isolate(data, i, marks[i])
