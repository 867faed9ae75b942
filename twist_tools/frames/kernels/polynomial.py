"""The slope of a sampled signal, by least squares over a sliding window.

This is the Savitzky-Golay differentiator for uneven stamps, on Forsythe's orthogonal polynomials.
"""

from typing import Any

import cython
from cython.cimports.libc.string import memcpy

from twist_tools.spatial.kernels.decorator import kernel

WINDOW_CAPACITY = cython.declare(cython.Py_ssize_t, 2048)
MIN_SAMPLES = cython.declare(cython.Py_ssize_t, 3)  # kept even if they span more than the window
GAP_FACTOR = cython.declare(cython.longlong, 5)  # a step of this many mean periods is a gap
MIN_PARABOLA_SAMPLES = cython.declare(cython.Py_ssize_t, 8)
PARABOLA_DELAY = cython.declare(cython.double, 0.125)  # as a share of the samples' span

Point: Any = cython.struct(stamp=cython.longlong, y=cython.double[6])
PointPointer: Any = cython.typedef(cython.pointer(Point))

# A ring buffer of the samples of the last `width` ns.
Window: Any = cython.struct(
    points=Point[2048], first=cython.Py_ssize_t, count=cython.Py_ssize_t, width=cython.longlong
)
WindowPointer: Any = cython.typedef(cython.pointer(Window))

# The slope holds `delay` seconds before the newest stamp. For white noise on the samples, its
# variance is `gain` times theirs. `scatter` estimates theirs from the residuals.
Slope: Any = cython.struct(
    value=cython.double[6], scatter=cython.double[6], delay=cython.double, gain=cython.double
)


@kernel
def window_at(window: WindowPointer, index: cython.Py_ssize_t) -> PointPointer:
    return window.points + (window.first + index) % WINDOW_CAPACITY


@kernel
def window_newest(window: WindowPointer) -> PointPointer:
    return window_at(window, window.count - 1)


@kernel
def window_span(window: WindowPointer) -> cython.longlong:
    return window_newest(window).stamp - window_at(window, 0).stamp


@kernel
def window_drop_oldest(window: WindowPointer) -> cython.void:
    window.first = (window.first + 1) % WINDOW_CAPACITY
    window.count -= 1


@kernel
def window_is_ready(window: WindowPointer) -> cython.bint:
    """Tell whether the samples are enough for a slope: three, over half the window."""
    if window.count < MIN_SAMPLES:
        return False
    return 2 * window_span(window) >= window.width or window.count == WINDOW_CAPACITY


@kernel
def window_prepare(window: WindowPointer, stamp: cython.longlong) -> cython.void:
    """Drop the samples that a gap, or a jump back in time, separates from the next stamp."""
    if not window.count:
        return
    step = stamp - window_newest(window).stamp
    span = window_span(window)
    if step < 0 or (
        window.count > 1
        and step > window.width
        and step > GAP_FACTOR * (span // (window.count - 1))
    ):
        window.count = 0
    elif window.count == 2 and span > window.width and span > GAP_FACTOR * step:
        window_drop_oldest(window)


@kernel
def window_add(window: WindowPointer, stamp: cython.longlong, y: cython.p_double) -> cython.void:
    oldest = stamp - window.width - window.width // 1000
    while window.count == WINDOW_CAPACITY or (
        window.count >= MIN_SAMPLES and window_at(window, 0).stamp < oldest
    ):
        window_drop_oldest(window)
    window.count += 1
    window_newest(window).stamp = stamp
    memcpy(window_newest(window).y, y, 6 * cython.sizeof(cython.double))


@kernel
def window_slope(window: WindowPointer, curved: cython.bint) -> Slope:
    """Fit a line or, if `curved` and the samples allow, a parabola. It needs three samples."""
    n = window.count
    newest = window_newest(window)
    i: cython.Py_ssize_t
    k: cython.int
    centre: float = 0.0
    for i in range(n):
        centre += 1e-9 * (window_at(window, i).stamp - newest.stamp) / n

    # For x = t − centre, the polynomials are 1, x and p = x² − a x − b.
    squares: float = 0.0
    cubes: float = 0.0
    fourths: float = 0.0
    for i in range(n):
        x: float = 1e-9 * (window_at(window, i).stamp - newest.stamp) - centre
        squares += x * x
        cubes += x * x * x
        fourths += x * x * x * x
    a = cubes / squares
    b = squares / n
    p_squares = fourths - a * cubes - b * squares

    slope = cython.declare(Slope)
    slope.delay = PARABOLA_DELAY * 1e-9 * window_span(window)
    p_rate: float = 2.0 * (-slope.delay - centre) - a
    # Even stamps give a factor of under 10. Stamps in two bursts cannot determine a parabola.
    curved = curved and n >= MIN_PARABOLA_SAMPLES and p_rate * p_rate * squares < 16.0 * p_squares
    per_p: float = 1.0 / p_squares if curved else 0.0
    if not curved:
        slope.delay = -centre
    slope.gain = 1.0 / squares + p_rate * p_rate * per_p

    for k in range(6):
        total: float = 0.0
        by_x: float = 0.0
        by_p: float = 0.0
        energy: float = 0.0
        for i in range(n):
            point = window_at(window, i)
            x = 1e-9 * (point.stamp - newest.stamp) - centre
            y: float = point.y[k] - newest.y[k]
            total += y
            by_x += x * y
            by_p += (x * x - a * x - b) * y
            energy += y * y
        slope.value[k] = by_x / squares + p_rate * by_p * per_p
        energy -= total * total / n + by_x * by_x / squares + by_p * by_p * per_p
        slope.scatter[k] = max(energy, 0.0) / (n - (3 if curved else 2))
    return slope
