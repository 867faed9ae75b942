"""What is known of the gap between two links that are always close, which is costly to find.

A gap that was measured at one configuration holds at another, less the most that the pair can have
moved. That is the bound of the sweeps themselves (Schwarzer, Saha and Latombe, 2005).
"""

from typing import Any

import cython
from cython.cimports.libc.math import fabs

from twist_tools.collision.kernels.clearance import TOUCH, Margin, check_gap, touch_query
from twist_tools.collision.kernels.parts import Check, Placement, ScenePointer, place_parts
from twist_tools.collision.kernels.segment import Sweep, swept_check
from twist_tools.control.servo.kernels.programme import rates_scale
from twist_tools.kinematics.kernels.arm import JointArray
from twist_tools.spatial.kernels.decorator import kernel

AMPLE_GAP = cython.declare(cython.double, 0.02)  # m; a wider one is not looked for
RETRY_SWEEPS = cython.declare(cython.int, 50)  # after which a gap that was too narrow is tried anew

# A lower bound of the gap at q. It is measured again once `wait` is 0.
KnownGap: Any = cython.struct(gap=cython.double, wait=cython.int, q=JointArray)
KnownGapPointer: Any = cython.typedef(cython.pointer(KnownGap))


@kernel
def farthest_motion(
    scene: ScenePointer, check: Check, q: cython.p_double, a: cython.p_double, b: cython.p_double
) -> float:
    """Bound how much a pair's gap differs from that at q, anywhere between a and b."""
    sweep = cython.declare(Sweep)
    sweep.query.scene, sweep.start, sweep.segments = scene, q, 0
    for i in range(scene.dof):
        sweep.rates[i] = max(fabs(a[i] - q[i]), fabs(b[i] - q[i]))
    return swept_check(cython.address(sweep), check).speed


@kernel
def is_known_clear(
    known: KnownGapPointer,
    scene: ScenePointer,
    check: Check,
    start: cython.p_double,
    end: cython.p_double,
    margin: float,
) -> cython.bint:
    """Tell whether the known gap proves a margin on a segment. It is renewed if that is likely."""
    needed = TOUCH + margin
    if known.gap - farthest_motion(scene, check, known.q, start, end) > needed:
        return True
    own = farthest_motion(scene, check, start, start, end)
    known.wait -= 1
    if known.wait > 0 and own > 0.8 * (known.gap - needed):
        return False
    placement = cython.declare(Placement)
    query = touch_query(scene, cython.address(placement), Margin(0.0, 0.0))
    query.enough = AMPLE_GAP
    place_parts(scene, start, query.placement)
    known.gap, known.wait = check_gap(cython.address(query), check), RETRY_SWEEPS
    rates_scale(scene.dof, 1.0, start, known.q)
    return known.gap - own > needed
