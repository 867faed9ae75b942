"""The form of every commanded motion: a uniform cubic B-spline behind a moving average.

The control points P are KNOT_STEP apart in time. If their first and second differences keep the
speed and acceleration limits, so does the curve, as it is a convex combination of them. Averaging
over N points also bounds its jerk by 2 · acceleration / (N · KNOT_STEP) (Biagiotti and Melchiorri,
"FIR filters for online trajectory planning with time- and frequency-domain specifications", 2012).

Up to knot k, the curve depends only on P[0] to P[k]. It is at rest N + 1 knots after the last.
"""

from typing import Any

import cython
from cython.cimports.libc.math import floor

from twist_tools.planning.limits import KNOT_INTERVAL
from twist_tools.spatial.kernels.decorator import kernel

KNOT_STEP = cython.declare(cython.double, KNOT_INTERVAL)

# The first and the last of the `count` points count as repeated for ever.
ControlPoints: Any = cython.struct(
    data=cython.p_double, count=cython.Py_ssize_t, dof=cython.int, window=cython.int
)

# `offset` is from the second of the piece's four control points. Derivatives are per knot.
CubicPoint: Any = cython.struct(offset=cython.double, slope=cython.double, curvature=cython.double)


@kernel
def control_point(points: ControlPoints, k: cython.Py_ssize_t) -> cython.p_double:
    return points.data + points.dof * min(max(k, 0), points.count - 1)


@kernel
def moving_average(
    points: ControlPoints, k: cython.Py_ssize_t, out: cython.p_double
) -> cython.void:
    """Write the mean of the window's points up to k. That of equal points is exact."""
    for i in range(points.dof):
        newest, total = control_point(points, k)[i], 0.0
        for back in range(1, points.window):
            total += control_point(points, k - back)[i] - newest
        out[i] = newest + total / points.window


@kernel
def cubic_piece(d0: float, d1: float, d2: float, x: float) -> CubicPoint:
    """Evaluate a uniform cubic B-spline at a share x of a piece, from its points' differences."""
    v, a, jerk = 0.5 * (d0 + d1), d1 - d0, d2 - 2.0 * d1 + d0
    offset = a / 6.0 + x * (v + x * (0.5 * a + x * jerk / 6.0))
    return CubicPoint(offset, v + x * (a + 0.5 * x * jerk), a + x * jerk)


@kernel
def spline_state(points: ControlPoints, knot: float, state: cython.p_double) -> cython.void:
    """Write the positions, velocities and accelerations at a knot, which need not be whole."""
    n, window = points.dof, points.window
    knot = min(max(knot, 0.0), points.count + window)
    k = cython.cast(cython.Py_ssize_t, floor(knot))
    x = knot - k
    moving_average(points, k - 1, state)
    for i in range(n):
        newest = control_point(points, k - 1)[i]
        d0 = (newest - control_point(points, k - 1 - window)[i]) / window
        d1 = (control_point(points, k)[i] - control_point(points, k - window)[i]) / window
        d2 = (control_point(points, k + 1)[i] - control_point(points, k + 1 - window)[i]) / window
        piece = cubic_piece(d0, d1, d2, x)
        state[i] += piece.offset
        state[n + i] = piece.slope / KNOT_STEP
        state[2 * n + i] = piece.curvature / (KNOT_STEP * KNOT_STEP)


@kernel
def quintic_state(
    start: cython.p_double,
    end: cython.p_double,
    n: cython.int,
    span: float,
    x: float,
    state: cython.p_double,
) -> cython.void:
    """Write the state at a share x of the quintic Hermite curve between two states `span` s apart.

    This is how a trajectory controller interpolates. States are as `spline_state` writes them.
    """
    for i in range(n):
        c1, c2 = start[n + i] * span, 0.5 * start[2 * n + i] * span * span
        dq = end[i] - start[i] - c1 - c2
        dv = end[n + i] * span - c1 - 2.0 * c2
        da = end[2 * n + i] * span * span - 2.0 * c2
        c3 = 10.0 * dq - 4.0 * dv + 0.5 * da
        c4 = -15.0 * dq + 7.0 * dv - da
        c5 = 6.0 * dq - 3.0 * dv + 0.5 * da
        state[i] = start[i] + x * (c1 + x * (c2 + x * (c3 + x * (c4 + x * c5))))
        state[n + i] = (c1 + x * (2 * c2 + x * (3 * c3 + x * (4 * c4 + x * 5 * c5)))) / span
        state[2 * n + i] = (2 * c2 + x * (6 * c3 + x * (12 * c4 + x * 20 * c5))) / (span * span)
