"""A jog's speed on the curve that its line is in joint space."""

import cython
from cython.cimports.libc.math import INFINITY, fabs, sqrt

from twist_tools.control.servo.kernels.limits.position import LIMIT_MARGIN
from twist_tools.control.servo.kernels.limits.singularity import SINGULAR_HALT, least_kept
from twist_tools.control.servo.kernels.programme import POSITION, SINGULARITY, Cause, rates_norm
from twist_tools.control.servo.kernels.state import (
    StatePointer,
    braking_time,
    horizon_for,
    share_within,
)
from twist_tools.control.servo.kernels.svd import DecompositionPointer
from twist_tools.kinematics.kernels.arm import JointArray
from twist_tools.planning.kernels.limits import room_ahead
from twist_tools.planning.kernels.spline import KNOT_STEP
from twist_tools.spatial.kernels.decorator import kernel

BEND_SHARE = cython.declare(cython.double, 0.3)  # of the acceleration limits
STRAIGHT_WAY = cython.declare(cython.double, 15.0)  # rad, for each unit of the least singular value


@cython.final
@cython.cclass
class CurveLimit:
    """The shares of some rates at which a jog can follow its curve, and stop on it.

    `bend` is the change of the present rates in a step that keeps their twist. It grows with the
    square of the speed, so the least motion gives the same top speed.
    """

    bend: JointArray
    cause: Cause  # of the last `stopping_share`

    @kernel
    def bending_share(self, state: StatePointer, x: cython.p_double) -> float:
        """|q̈| ≤ BEND_SHARE · q̈_max, for the curve's own acceleration."""
        n, used = state.joints.dof, braking_time(state, self.bend) / KNOT_STEP
        if used < 1e-12:
            return 1.0
        top = rates_norm(n, state.x) * sqrt(BEND_SHARE / used)
        return top / max(rates_norm(n, x), 1e-150)

    @kernel
    def move_onto_curve(
        self, state: StatePointer, seconds: float, x: cython.p_double, q: cython.p_double
    ) -> cython.bint:
        """Take where some seconds at the rates x lead straight on. Tell whether it moves much."""
        n = state.joints.dof
        ratio = rates_norm(n, x) * seconds / max(rates_norm(n, state.x), 1e-3)
        factor = 0.5 * min(ratio, 2.0 * state.horizon) ** 2 / KNOT_STEP
        for i in range(n):
            q[i] += factor * self.bend[i] * state.joints.unit[i]
        return factor * rates_norm(n, self.bend) > 0.002

    @kernel
    def stopping_share(
        self, state: StatePointer, x: cython.p_double, svd: DecompositionPointer
    ) -> float:
        """|q̇| horizon ≤ the way for which the curve is known to be free.

        That ends where the bend takes a joint to its limit. A redundant arm's singularities are
        points to pass by, which no row foresees and where the curve turns sharply. So its way is
        also in proportion to the least singular value.
        """
        n, speed = state.joints.dof, max(rates_norm(state.joints.dof, x), 1e-150)
        way = STRAIGHT_WAY * max(least_kept(n, svd), SINGULAR_HALT) if n > 6 else INFINITY
        self.cause = Cause(SINGULARITY, 0, 0)
        for i in range(n):
            curvature = self.bend[i] / KNOT_STEP / max(rates_norm(n, state.x), 1e-3) ** 2
            if curvature and (own := self.way_to_limit(state, i, x[i] / speed, curvature)) < way:
                way, self.cause = own, Cause(POSITION, i, 0)
        if way == INFINITY:
            return 1.0
        return share_within(way / speed, horizon_for(state, 0.0), braking_time(state, x))

    @kernel
    def way_to_limit(
        self, state: StatePointer, i: cython.int, slope: float, curvature: float
    ) -> float:
        """Return the s at which slope · s + ½ curvature · s² takes a joint to its limit.

        One that is there already has its row to hold it, so the margin counts as room.
        """
        room = room_ahead(state.joints, i, state.q[i], curvature) / state.joints.unit[i]
        room, toward = max(room, LIMIT_MARGIN), slope if curvature > 0.0 else -slope
        if room == INFINITY:
            return room
        return 2.0 * room / max(toward + sqrt(slope * slope + 2.0 * fabs(curvature) * room), 1e-9)
