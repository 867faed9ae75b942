"""The proof that a segment or a polyline in joint space is clear along its whole length.

The method is adaptive bisection (Schwarzer, Saha and Latombe, 2005). A pair is proved clear over
an interval once its gap in the middle exceeds the most that it can move from there.
"""

from typing import Any

import cython
from cython.cimports.libc.math import INFINITY, fabs, sqrt
from cython.cimports.libc.stdlib import free, malloc

from twist_tools.collision.kernels.boxes import box_centre
from twist_tools.collision.kernels.clearance import (
    TOUCH,
    Margin,
    Query,
    check_gap,
    configuration_clear,
    run_query,
    touch_query,
)
from twist_tools.collision.kernels.parts import (
    STANDING,
    Check,
    Placement,
    ScenePointer,
    place_parts,
)
from twist_tools.kinematics.kernels.arm import JointArray
from twist_tools.kinematics.kernels.frames import FrameTwists, frame_twists
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.motion import six_add_scaled
from twist_tools.spatial.kernels.vectors import vec_add, vec_cross, vec_norm

# m; the gap that is proved between the points tried. TOUCH less this bounds the number of steps.
PROVED = cython.declare(cython.double, 1e-4)
LONGEST_SWEEP = cython.declare(cython.int, 256)  # segments of a polyline that share their bounds

# A check, the `frame` that carries both of its sides, and bounds of the speed and acceleration
# of their points in that frame, as t runs from 0 to 1. `variation` bounds their speed at
# the sweep's `widths`.
SweptCheck: Any = cython.struct(
    check=Check,
    frame=cython.int,
    speed=cython.double,
    acceleration=cython.double,
    variation=cython.double,
)
SweptCheckPointer: Any = cython.typedef(cython.pointer(SweptCheck))

# The segment q(t) = start + t · rates or, unless `segments` is 0, a polyline of so many, whose
# points follow `start` at even steps of t. Its `rates` are known to within a share of the
# `widths`. `query` names the parts that touch at `t`.
Sweep: Any = cython.struct(
    query=Query,
    start=cython.p_double,
    segments=cython.int,
    rates=JointArray,
    widths=JointArray,
    checks=SweptCheckPointer,
    t=cython.double,
    twists=FrameTwists,
    placement=Placement,
)
SweepPointer: Any = cython.typedef(cython.pointer(Sweep))

# Where along a segment two parts touch. `t` is negative if none do.
SegmentContact: Any = cython.struct(t=cython.double, part=cython.int, other=cython.int)


@kernel
def add_motion_bounds(
    sweep: SweepPointer, swept: SweptCheckPointer, index: cython.int
) -> cython.void:
    """Add a part's bounds, joint by joint from its own frame down to the common one."""
    scene = sweep.query.scene
    part = scene.parts + index
    reach, lever, i = part.reach, part.lever, part.frame
    speed: float = 0.0
    while i != swept.frame:
        frame = cython.address(scene.tree.frames[i])
        rate: float = fabs(frame.multiplier * sweep.rates[frame.variable])
        width = fabs(frame.multiplier * sweep.widths[frame.variable]) if sweep.segments else 0.0
        if frame.prismatic:
            speed += rate
            swept.variation += width
            reach += fabs(frame.multiplier * sweep.start[frame.variable] + frame.offset) + rate
        else:
            swept.acceleration += rate * (2.0 * speed + rate * lever)
            speed += rate * lever
            swept.variation += width * lever
        shift = frame.origin.t
        lever = reach + sqrt(shift.x * shift.x + shift.y * shift.y)
        reach += vec_norm(shift)
        i = frame.parent
    swept.speed += speed


@kernel
def swept_check(sweep: SweepPointer, check: Check) -> SweptCheck:
    scene = sweep.query.scene
    frame: cython.int = scene.parts[check.part].frame
    other: cython.int = 0 if check.other == STANDING else scene.parts[check.other].frame
    while frame != other:
        frame, other = scene.tree.frames[max(frame, other)].parent, min(frame, other)
    swept = SweptCheck(check, frame, 0.0, 0.0, 0.0)
    add_motion_bounds(sweep, cython.address(swept), check.part)
    if check.other != STANDING:
        add_motion_bounds(sweep, cython.address(swept), check.other)
    return swept


@kernel
def present_speed(sweep: SweepPointer, index: cython.int, frame: cython.int) -> float:
    """Bound the speed of a part's points in `frame`, at the placement last placed."""
    if index == STANDING or sweep.query.scene.parts[index].frame == frame:
        return 0.0
    part = sweep.query.scene.parts + index
    twist = six_add_scaled(sweep.twists[part.frame], -1.0, sweep.twists[frame])
    centre = box_centre(sweep.placement.parts[index].box)
    velocity = vec_add(twist.linear, vec_cross(twist.angular, centre))
    return vec_norm(velocity) + vec_norm(twist.angular) * part.shape.node.bound


@kernel
def motion_within(
    sweep: SweepPointer, swept: SweptCheckPointer, half: float, spread: float
) -> float:
    """Bound how much a gap changes within `half` of the present t, by Taylor's theorem."""
    speed = present_speed(sweep, swept.check.part, swept.frame)
    speed += present_speed(sweep, swept.check.other, swept.frame)
    speed += spread * swept.variation
    return half * min(swept.speed, speed + 0.5 * half * swept.acceleration)


@kernel
def polyline_rates(
    sweep: SweepPointer, t: float, half: float, widths: cython.p_double
) -> cython.void:
    """Set `rates` to the middle of each joint's within `half` of t, and write their half-widths."""
    dof, count = sweep.query.scene.dof, sweep.segments
    first: cython.int = min(cython.cast(cython.int, (t - half) * count), count - 1)
    last: cython.int = min(cython.cast(cython.int, (t + half) * count), count - 1)
    i: cython.int
    k: cython.int
    low = cython.declare(JointArray)
    high = cython.declare(JointArray)
    for i in range(dof):
        low[i], high[i] = INFINITY, -INFINITY
    for k in range(first, last + 1):
        q = sweep.start + k * dof
        for i in range(dof):
            step = q[dof + i] - q[i]
            low[i], high[i] = min(low[i], step), max(high[i], step)
    for i in range(dof):
        sweep.rates[i] = 0.5 * (high[i] + low[i]) * count
        widths[i] = 0.5 * (high[i] - low[i]) * count


@kernel
def sweep_point(sweep: SweepPointer, t: float, half: float, q: cython.p_double) -> float:
    """Write q(t), and return the share of the `widths` that holds the rates within `half` of t."""
    dof = sweep.query.scene.dof
    i: cython.int
    if not sweep.segments:
        for i in range(dof):
            q[i] = sweep.start[i] + t * sweep.rates[i]
        return 0.0
    polyline_rates(sweep, t, half, q)
    spread: float = 0.0
    for i in range(dof):
        spread = max(spread, q[i] / sweep.widths[i])
    k: cython.int = min(cython.cast(cython.int, t * sweep.segments), sweep.segments - 1)
    before = sweep.start + k * dof
    for i in range(dof):
        q[i] = before[i] + (t * sweep.segments - k) * (before[dof + i] - before[i])
    return spread


@kernel
def interval_clear(sweep: SweepPointer, t: float, half: float, count: cython.int) -> cython.bint:
    """Prove the first `count` checks from t − half to t + half. It reorders those."""
    query = cython.address(sweep.query)
    scene = query.scene
    q = cython.declare(JointArray)
    i: cython.int
    spread = sweep_point(sweep, t, half, q)
    place_parts(scene, q, query.placement)
    frame_twists(cython.address(scene.tree), sweep.placement.frames, sweep.rates, sweep.twists)
    unproved: cython.int = 0
    share: float = 1.0  # of the interval, around t, that is proved for all the checks
    for i in range(count):
        motion = motion_within(sweep, sweep.checks + i, half, spread)
        query.enough = max(TOUCH, PROVED + motion)
        gap = check_gap(query, sweep.checks[i].check)
        if not gap > TOUCH:
            sweep.t = t
            return False
        if gap < query.enough:
            share = min(share, (gap - PROVED) / motion)
            sweep.checks[i], sweep.checks[unproved] = sweep.checks[unproved], sweep.checks[i]
            unproved += 1
    if not unproved:
        return True
    rest: float = 0.5 * half * (1.0 - share)
    return interval_clear(sweep, t - half + rest, rest, unproved) and interval_clear(
        sweep, t + half - rest, rest, unproved
    )


@kernel
def sweep_contact(sweep: SweepPointer) -> SegmentContact:
    """Prove a sweep, whose `rates` are no smaller than any along it."""
    scene = sweep.query.scene
    size: cython.size_t = (scene.check_count + 1) * cython.sizeof(SweptCheck)
    sweep.checks = cython.cast(SweptCheckPointer, malloc(size))
    if not sweep.checks:
        return SegmentContact(0.0, 0, 0)
    i: cython.int
    for i in range(scene.check_count):
        sweep.checks[i] = swept_check(sweep, scene.checks[i])
    clear = interval_clear(sweep, 0.5, 0.5, scene.check_count)
    free(sweep.checks)
    return SegmentContact(-1.0 if clear else sweep.t, sweep.query.part, sweep.query.other)


@kernel
def segment_contact(
    scene: ScenePointer, start: cython.p_double, end: cython.p_double, margin: Margin
) -> SegmentContact:
    """Find some point of a segment that is not clear, or prove every gap along it over PROVED.

    The ends are not tried against TOUCH. The time is in proportion to the segment's length.
    """
    sweep = cython.declare(Sweep)
    sweep.query = touch_query(scene, cython.address(sweep.placement), margin)
    sweep.start, sweep.segments = start, 0
    i: cython.int
    for i in range(scene.dof):
        sweep.rates[i] = end[i] - start[i]
    return sweep_contact(cython.address(sweep))


@kernel
def short_polyline_clear(
    scene: ScenePointer, points: cython.p_double, segments: cython.int, margin: Margin
) -> cython.bint:
    sweep = cython.declare(Sweep)
    sweep.query = touch_query(scene, cython.address(sweep.placement), margin)
    sweep.start, sweep.segments = points, segments
    polyline_rates(cython.address(sweep), 0.5, 0.5, sweep.widths)
    widest: float = 1e-30
    i: cython.int
    for i in range(scene.dof):
        sweep.rates[i] = fabs(sweep.rates[i]) + sweep.widths[i]
        widest = max(widest, sweep.widths[i])
    for i in range(scene.dof):  # so that a joint which hardly varies does not decide the share
        sweep.widths[i] = max(sweep.widths[i], 0.1 * widest)
    return sweep_contact(cython.address(sweep)).t < 0.0


@kernel
def polyline_clear(
    scene: ScenePointer, points: cython.p_double, segments: cython.int, margin: Margin
) -> cython.bint:
    """Tell whether a polyline is proved clear. If it is smooth, its points add little time."""
    if not segments:
        return configuration_clear(scene, points, margin)
    if segments <= LONGEST_SWEEP:
        return short_polyline_clear(scene, points, segments, margin)
    half: cython.int = segments // 2
    middle = points + half * scene.dof
    return (
        configuration_clear(scene, middle, margin)
        and polyline_clear(scene, points, half, margin)
        and polyline_clear(scene, middle, segments - half, margin)
    )


@kernel
def segment_clear(
    scene: ScenePointer, start: cython.p_double, end: cython.p_double, margin: Margin
) -> cython.bint:
    """Tell whether a segment between two finite configurations is proved clear."""
    return segment_contact(scene, start, end, margin).t < 0.0


@kernel
def closed_segment_contact(
    scene: ScenePointer, start: cython.p_double, end: cython.p_double, margin: Margin
) -> SegmentContact:
    """Do as `segment_contact`, and try the end against TOUCH too."""
    placement = cython.declare(Placement)
    query = touch_query(scene, cython.address(placement), margin)
    if run_query(cython.address(query), end):
        return segment_contact(scene, start, end, margin)
    return SegmentContact(1.0, query.part, query.other)


@kernel
def first_segment_contact(
    scene: ScenePointer, start: cython.p_double, end: cython.p_double, margin: Margin
) -> SegmentContact:
    """Find the contact nearest the start of a segment, to a thousandth of its length."""
    contact = closed_segment_contact(scene, start, end, margin)
    clear_until: float = 0.0
    low = cython.declare(JointArray)
    high = cython.declare(JointArray)
    i: cython.int
    while contact.t - clear_until > 1e-3:
        middle: float = 0.5 * (clear_until + contact.t)
        for i in range(scene.dof):
            low[i] = start[i] + clear_until * (end[i] - start[i])
            high[i] = start[i] + middle * (end[i] - start[i])
        earlier = closed_segment_contact(scene, low, high, margin)
        if earlier.t < 0.0:
            clear_until = middle
        else:
            contact = earlier
            contact.t = clear_until + earlier.t * (middle - clear_until)
    return contact
