"""The programme of one step: minimise ½ xᵀ H x − gᵀ x subject to aᵀ x ≤ b for each row.

x is the joint rates for the next knot, each in units of its `Limits.unit`.
"""

from typing import Any

import cython
from cython.cimports.libc.math import sqrt

from twist_tools.kinematics.kernels.arm import Columns, JointArray
from twist_tools.kinematics.kernels.damped import six_dot
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.motion import Vec6

# What a row stands for.
NOTHING = cython.declare(cython.int, 0)
POSITION = cython.declare(cython.int, 1)
SPEED = cython.declare(cython.int, 2)
ACCELERATION = cython.declare(cython.int, 3)
JERK = cython.declare(cython.int, 4)
TOOL_SPEED = cython.declare(cython.int, 5)
SINGULARITY = cython.declare(cython.int, 6)
COLLISION = cython.declare(cython.int, 7)

# A limit, and which joint (`first`) or which two parts it is about.
Cause: Any = cython.struct(limit=cython.int, first=cython.int, second=cython.int)

# If `sign` is not 0, `a` is unset and stands for sign times the unit vector of `cause.first`.
Row: Any = cython.struct(cause=Cause, sign=cython.double, b=cython.double, a=JointArray)
RowPointer: Any = cython.typedef(cython.pointer(Row))

SquareArray: Any = cython.typedef(cython.double[4096])  # n × n, in rows of n

# H has only its lower triangle. `rows` may be null if there is only a cost.
Programme: Any = cython.struct(
    n=cython.int, count=cython.int, H=SquareArray, g=JointArray, rows=RowPointer
)
ProgrammePointer: Any = cython.typedef(cython.pointer(Programme))


@kernel
def rates_dot(n: cython.int, a: cython.p_double, b: cython.p_double) -> float:
    total = 0.0
    for i in range(n):
        total += a[i] * b[i]
    return total


@kernel
def rates_norm(n: cython.int, x: cython.p_double) -> float:
    return sqrt(rates_dot(n, x, x))


@kernel
def rates_add_scaled(
    n: cython.int, x: cython.p_double, factor: float, other: cython.p_double
) -> cython.void:
    for i in range(n):
        x[i] += factor * other[i]


@kernel
def rates_scale(
    n: cython.int, factor: float, x: cython.p_double, out: cython.p_double
) -> cython.void:
    for i in range(n):
        out[i] = factor * x[i]


@kernel
def begin_programme(programme: ProgrammePointer, damping: float) -> cython.void:
    """Start with the cost ½ damping |x|², and no rows."""
    n, programme.count = programme.n, 0
    for i in range(n):
        for j in range(i):
            programme.H[i * n + j] = 0.0
        programme.H[i * n + i], programme.g[i] = damping, 0.0


@kernel
def add_cost(
    programme: ProgrammePointer, weight: float, a: cython.p_double, b: float
) -> cython.void:
    """Add ½ weight (aᵀ x − b)²."""
    n = programme.n
    for i in range(n):
        rates_add_scaled(i + 1, programme.H + i * n, weight * a[i], a)
        programme.g[i] += weight * a[i] * b


@kernel
def add_swerving_cost(
    programme: ProgrammePointer, weight: float, x: cython.p_double
) -> cython.void:
    """Add ½ weight times the square of the rates' part across x."""
    n = programme.n
    for i in range(n):
        programme.H[i * n + i] += weight
    add_cost(programme, -weight / max(rates_dot(n, x, x), 1e-150), x, 0.0)


@kernel
def add_twist_cost(programme: ProgrammePointer, J: Columns, WJ: Columns, V: Vec6) -> cython.void:
    """Add ½ (J x − V)ᵀ W (J x − V)."""
    n = programme.n
    for i in range(n):
        for j in range(i + 1):
            programme.H[i * n + j] += six_dot(WJ[i], J[j])
        programme.g[i] += six_dot(WJ[i], V)


@kernel
def add_row(programme: ProgrammePointer, cause: Cause, b: float) -> cython.p_double:
    """Add a row, and return its `a` to be filled in."""
    row = programme.rows + programme.count
    programme.count += 1
    row.cause, row.sign, row.b = cause, 0.0, b
    return row.a


@kernel
def add_range(
    programme: ProgrammePointer, limit: cython.int, joint: cython.int, lower: float, upper: float
) -> cython.void:
    """Add lower ≤ x[joint] ≤ upper."""
    add_row(programme, Cause(limit, joint, 0), upper)
    add_row(programme, Cause(limit, joint, 0), -lower)
    programme.rows[programme.count - 2].sign = 1.0
    programme.rows[programme.count - 1].sign = -1.0


@kernel
def row_value(n: cython.int, row: RowPointer, x: cython.p_double) -> float:
    return row.sign * x[row.cause.first] if row.sign else rates_dot(n, row.a, x)


@kernel
def row_coefficients(n: cython.int, row: RowPointer, a: cython.p_double) -> cython.void:
    for i in range(n):
        a[i] = row.sign * (i == row.cause.first) if row.sign else row.a[i]
