"""The cosine and sine of an angle, to within rounding, several times faster than libm's."""

from typing import Any

import cython
from cython.cimports.libc.math import M_PI, cos, fabs, sin

from twist_tools.spatial.kernels.decorator import kernel

Phasor: Any = cython.struct(cosine=cython.double, sine=cython.double)

SPOKES = cython.declare(Phasor[64])  # the phasors of the multiples of 2π/64


@cython.cfunc
def fill_spokes() -> cython.void:
    i: cython.int
    for i in range(64):
        angle = (i if i < 32 else i - 64) * M_PI / 32.0
        SPOKES[i] = Phasor(cos(angle), sin(angle))


fill_spokes()


@kernel
def cubic(x: float, c0: float, c1: float, c2: float, c3: float) -> float:
    return c0 + x * (c1 + x * (c2 + x * c3))


@kernel
def phasor_multiply(a: Phasor, b: Phasor) -> Phasor:
    """Return the phasor of the sum of two angles."""
    return Phasor(a.cosine * b.cosine - a.sine * b.sine, a.sine * b.cosine + a.cosine * b.sine)


@kernel
def phasor_of(angle: float) -> Phasor:
    """Look up the nearest multiple of 2π/64, and rotate by the remainder's Taylor series."""
    if not fabs(angle) < 1e5:
        return Phasor(cos(angle), sin(angle))
    count = cython.cast(cython.int, angle * (32.0 / M_PI) + 1048576.5) - 1048576
    # Cody-Waite reduction: 2π/64 in two parts, the first with so few bits that products are exact.
    rest: float = (angle - count * 0.09817477042088285) - count * 3.798187816566370e-12
    square = rest * rest
    sine = rest * cubic(square, 1.0, -1.0 / 6.0, 1.0 / 120.0, -1.0 / 5040.0)
    cosine = 1.0 + square * cubic(square, -0.5, 1.0 / 24.0, -1.0 / 720.0, 1.0 / 40320.0)
    return phasor_multiply(SPOKES[count & 63], Phasor(cosine, sine))
