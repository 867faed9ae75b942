"""Where a target is going, from samples that jitter.

Two successive differences give a velocity by van Albada's slope limiter (van Albada, van Leer and
Roberts, 1982). On a ramp that is their common value. It is zero if either is zero or they are
opposed: after a step, at a dead stop, and mostly under noise. Second differences give an
acceleration in the same way, which brings both differences up to date first, as in the UNO scheme
(Harten and Osher, 1987).

Short differences notice a change soon, and long ones are steady. The long ones count for as far as
they agree with the short.

A target may be made from the arm's own measured pose. To feed that forward would be positive
feedback, so a velocity counts only as far as the target is ahead of the measured tool.
"""

from typing import Any

import cython
from cython.cimports.libc.math import INFINITY

from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.lie import se3_exp, so3_log
from twist_tools.spatial.kernels.motion import (
    Vec6,
    six_add_scaled,
    six_at_most,
    six_scale,
    six_weigh,
)
from twist_tools.spatial.kernels.poses import SE3
from twist_tools.spatial.kernels.vectors import (
    Vec3,
    mat_multiply,
    mat_transpose,
    vec_add,
    vec_dot,
    vec_norm,
    vec_scale,
    vec_sub,
    vec_zero,
)

KEPT = cython.declare(cython.int, 256)  # samples
CLOSEST = cython.declare(cython.double, 0.001)  # s; a sample this soon replaces the last
SHORT_SPAN = cython.declare(cython.double, 0.02)  # s that a difference spans at least
LONG_SPAN = cython.declare(cython.double, 0.08)  # s
AGREEMENT = cython.declare(cython.double, 0.2)  # share by which the long may differ from the short
OVERDUE = cython.declare(cython.double, 1.25)  # periods, and a short span, until it counts as still

# How far a velocity is trusted; see `next_trust`.
LEAST_LEAD = cython.declare(cython.double, 0.005)  # s ahead of the tool, for all of it to count
LOSS_TIME = cython.declare(cython.double, 0.02)  # s
REGAIN_TIME = cython.declare(cython.double, 0.06)  # s
CREEP = cython.declare(cython.double, 0.1)  # m/s or rad/s below which a lead tells little

EASING_MEMORY = cython.declare(cython.double, 2.0)  # s
OVERRUN_TIME = cython.declare(cython.double, 0.2)  # s of travel that braking adds to an overrun
LONGEST_PERIOD = cython.declare(cython.double, 0.115)  # s; samples further apart are all steps

# `delay` is from the sample's stamp to its arrival. Without a stamp, `time` is the arrival.
TargetSample: Any = cython.struct(time=cython.double, delay=cython.double, T=SE3)
TargetSamplePointer: Any = cython.typedef(cython.pointer(TargetSample))

# A difference quotient: the mean `twist` from the sample of age `start` on, whose middle is
# `before` seconds before the newest sample. `start` is −1 if the samples do not go back so far.
Difference: Any = cython.struct(twist=Vec6, before=cython.double, start=cython.Py_ssize_t)


@kernel
def van_albada(a: Vec3, b: Vec3) -> Vec3:
    squares = max(vec_dot(a, a) + vec_dot(b, b), 1e-150)
    return vec_scale(max(vec_dot(a, b), 0.0) / squares, vec_add(a, b))


@kernel
def limited(a: Vec6, b: Vec6) -> Vec6:
    return Vec6(van_albada(a.linear, b.linear), van_albada(a.angular, b.angular))


@kernel
def slope_change(newer: Difference, older: Difference) -> Vec6:
    change = six_add_scaled(newer.twist, -1.0, older.twist)
    return six_scale(1.0 / (older.before - newer.before), change)


@kernel
def present_twist(newer: Difference, older: Difference, acceleration: Vec6) -> Vec6:
    twist = six_add_scaled(newer.twist, newer.before, acceleration)
    return limited(twist, six_add_scaled(older.twist, older.before, acceleration))


@kernel
def next_trust(trust: float, period: float, ahead: Vec3, velocity: Vec3) -> float:
    """Return the share of a velocity that counts: 1 if the target is ahead of the tool, else 0.

    It is quickly lost and slowly regained. A slow target tells little, as where it turns round.
    """
    square = vec_dot(velocity, velocity)
    lead = vec_dot(ahead, velocity) / max(square, 1e-150)
    change = min(max(lead / LEAST_LEAD, 0.0), 1.0) - trust
    rate = min(1.0, period / (REGAIN_TIME if change > 0.0 else LOSS_TIME))
    evidence = square / (square + CREEP * CREEP)
    return trust + rate * change * evidence * evidence


@kernel
def way_between(before: SE3, after: SE3) -> Vec6:
    turn = so3_log(mat_multiply(after.R, mat_transpose(before.R))).omega
    return Vec6(vec_sub(after.t, before.t), turn)


@cython.final
@cython.cclass
class Target:
    """The samples so far. Twists are of the target's origin, in the base's axes."""

    samples: TargetSample[256]
    count: cython.Py_ssize_t
    time: cython.double  # of the last sample, had it come as quickly as the quickest
    period: cython.double
    expiry: cython.double
    velocity: Vec6
    acceleration: Vec6
    eased: cython.double  # m/s that it has lately gained or lost gradually
    linear_trust: cython.double
    angular_trust: cython.double

    def __init__(self) -> None:
        self.linear_trust = self.angular_trust = 1.0

    @kernel
    def back(self, age: cython.Py_ssize_t) -> TargetSamplePointer:
        return cython.address(self.samples[(self.count - 1 - age) % KEPT])

    @kernel
    def add(
        self, T_base_target: SE3, T_base_measured: SE3, stamp: float, now: float
    ) -> cython.void:
        """Stamps only space the samples, so the sender's clock may be off."""
        since = stamp - self.back(0).time if self.count else INFINITY
        if since < 0.0:
            self.count = 0
        if 0.0 <= since < CLOSEST:
            self.back(0).T = T_base_target
        else:
            self.count += 1
            self.back(0)[0] = TargetSample(stamp, now - stamp, T_base_target)
        self.time, self.expiry = now, -INFINITY
        self.velocity = self.acceleration = Vec6(vec_zero(), vec_zero())
        self.estimate()
        ahead = way_between(T_base_measured, T_base_target)
        self.linear_trust = next_trust(
            self.linear_trust, self.period, ahead.linear, self.velocity.linear
        )
        self.angular_trust = next_trust(
            self.angular_trust, self.period, ahead.angular, self.velocity.angular
        )
        self.velocity = six_weigh(self.linear_trust, self.angular_trust, self.velocity)
        self.acceleration = six_weigh(self.linear_trust, self.angular_trust, self.acceleration)

    @kernel
    def estimate(self) -> cython.void:
        last = self.slope(0, SHORT_SPAN)
        previous = self.slope(last.start, SHORT_SPAN)
        self.period = (self.back(0).time - self.back(max(previous.start, 0)).time) / previous.start
        if previous.start < 0 or self.period > LONGEST_PERIOD:
            self.period = 0.0
            return
        first = self.slope(0, LONG_SPAN)
        second = self.slope(first.start, LONG_SPAN)
        third = self.slope(second.start, LONG_SPAN)
        if third.start >= 0:  # it vanishes with the short differences, so a stop ends it
            change = limited(slope_change(first, second), slope_change(second, third))
            self.note_easing(change.linear, second, third)
            self.acceleration = six_at_most(
                change,
                2.0
                * (vec_norm(last.twist.linear) + vec_norm(previous.twist.linear))
                / previous.before,
                2.0
                * (vec_norm(last.twist.angular) + vec_norm(previous.twist.angular))
                / previous.before,
            )
        self.velocity = quick = present_twist(last, previous, self.acceleration)
        if third.start >= 0:
            gap = six_add_scaled(present_twist(first, second, self.acceleration), -1.0, quick)
            gap = six_at_most(
                gap, AGREEMENT * vec_norm(quick.linear), AGREEMENT * vec_norm(quick.angular)
            )
            self.velocity = six_add_scaled(quick, 1.0, gap)
        for age in range(max(previous.start, third.start) + 1):
            self.time = min(self.time, self.back(0).time + self.back(age).delay)
        self.expiry = self.time + OVERDUE * self.period + SHORT_SPAN

    @kernel
    def note_easing(self, acceleration: Vec3, second: Difference, third: Difference) -> cython.void:
        """Count an acceleration that has lasted for three differences. A jump spans at most two."""
        fourth = self.slope(third.start, LONG_SPAN)
        if fourth.start >= 0:
            before = limited(slope_change(second, third), slope_change(third, fourth))
            lasting = vec_norm(van_albada(acceleration, before.linear))
            self.eased += self.period * (lasting - self.eased / EASING_MEMORY)

    @kernel
    def abruptness(self) -> float:
        """Return 1 if it only jumps to its speed, as by a key, and 0 if it eases, as by a hand."""
        return max(0.0, 1.0 - self.eased / max(0.5 * vec_norm(self.velocity.linear), 1e-150))

    @kernel
    def slope(self, end: cython.Py_ssize_t, span: float) -> Difference:
        """Return the shortest difference of at least a span that ends at the sample of an age."""
        after = self.back(max(end, 0))
        for age in range(end + 1, min(self.count, KEPT) if end >= 0 else 0):
            before = self.back(age)
            if after.time - before.time >= span - 1e-6:
                way = way_between(before.T, after.T)
                middle = self.back(0).time - 0.5 * (before.time + after.time)
                return Difference(six_scale(1.0 / (after.time - before.time), way), middle, age)
        return Difference(Vec6(vec_zero(), vec_zero()), 0.0, -1)

    @kernel
    def is_overrun(self, T_base_tip: SE3, turns_count: cython.bint) -> cython.bint:
        """Tell whether the tool is past the last sample, by no more than its velocity explains."""
        past, time = way_between(self.back(0).T, T_base_tip), 2.0 * self.period + OVERRUN_TIME
        speed, rate = vec_norm(self.velocity.linear), vec_norm(self.velocity.angular)
        past.angular = vec_scale(turns_count, past.angular)
        if (
            vec_norm(past.linear) > speed * time + 2e-3
            or vec_norm(past.angular) > rate * time + 0.02
        ):
            return False
        return (
            vec_dot(past.linear, self.velocity.linear) > 3e-4 * speed
            or vec_dot(past.angular, self.velocity.angular) > 3e-3 * rate
        )

    @kernel
    def twist_at(self, time: float, now: float) -> Vec6:
        twist = six_add_scaled(self.velocity, time - self.time, self.acceleration)
        return six_scale(now <= self.expiry, twist)

    @kernel
    def pose_at(self, time: float, now: float) -> SE3:
        way = six_scale(time - self.time, self.twist_at(0.5 * (time + self.time), now))
        turn = se3_exp(Vec6(vec_zero(), way.angular)).R
        return SE3(mat_multiply(turn, self.back(0).T.R), vec_add(self.back(0).T.t, way.linear))
