"""The distance between bodies."""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import INFINITY

from twist_tools.collision.backing_out import parting
from twist_tools.collision.kernels.parts import Check, place_parts, placed_part
from twist_tools.control.servo.kernels.contacts import add_point_rates
from twist_tools.control.servo.kernels.corridor import Corridor, is_in_corridor, note_corridor
from twist_tools.control.servo.kernels.programme import (
    COLLISION,
    NOTHING,
    Cause,
    ProgrammePointer,
    add_row,
    rates_scale,
)
from twist_tools.control.servo.kernels.spare_room import SpareRoom
from twist_tools.control.servo.kernels.state import StatePointer
from twist_tools.control.servo.kernels.surroundings import (
    Surroundings,
    WatchedPair,
    WatchedPairPointer,
)
from twist_tools.kinematics.kernels.arm import JointArray
from twist_tools.planning.kernels.spline import KNOT_STEP
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.poses import se3_apply
from twist_tools.spatial.kernels.vectors import Vec3, mat_apply, vec_scale, vec_zero

MAX_WATCHED = cython.declare(cython.int, 64)
IDLE_STEPS = cython.declare(cython.int, 25)  # after which a pair that has room is watched no more
CLEARANCE = cython.declare(cython.double, 0.005)  # m
CLOSE_MARGIN = cython.declare(cython.double, 2e-4)  # m, between links that are always close
LEAST_ROOM = cython.declare(cython.double, 1e-4)  # m; bodies that have less are shifted apart
PARTED_ROOM = cython.declare(cython.double, 1e-3)  # m from which that shift is taken back

# Shares of what a pair keeps: below which a stream has grazed past its rows, below which it is
# pushed back, which the way ahead must keep, and which every stop is proved to keep.
GRAZED_SHARE = cython.declare(cython.double, 0.94)
PUSH_SHARE = cython.declare(cython.double, 0.9)
AHEAD_SHARE = cython.declare(cython.double, 0.6)
PROVED_SHARE = cython.declare(cython.double, 0.4)


@kernel
def swept_margin(pair: WatchedPairPointer, share: float) -> float:
    return max(0.0, min(share * pair.held, PUSH_SHARE * pair.least))


@cython.final
@cython.cclass
class CollisionLimit:
    """ḋ = nᵀ (J_a − J_b) q̇ ≥ −(d − margin) / horizon, at each contact of each watched pair.

    This is the velocity damper of Faverjon and Tournassoud (1987). A pair is watched only once the
    way ahead comes within its margin, so bodies that merely stay close slow nothing.
    The rows are linear and the bodies are not, so the sweeps here have the last word.
    """

    view: Surroundings
    margin: cython.double
    pairs: WatchedPair[64]
    count: cython.int
    cause: Cause  # of the last sweep that was not clear
    ahead: Corridor  # of the watched pairs in this step; its margin is over what a stop needs
    spare: SpareRoom
    has_swept: cython.bint

    def __init__(self, snapshot: Any, setpoint: Any, granted: float) -> None:
        # The moving average cuts corners by `cut` (rad), on levers of 2.5 arm sizes in all.
        limits, window = setpoint.limits, setpoint.stream_window * KNOT_STEP
        cut = (limits.acceleration / limits.unit).max() * (window**2 / 24 + KNOT_STEP**2 / 6)
        self.margin = max(CLEARANCE, 2.5 * limits.chain.reach.size * cut / PROVED_SHARE)
        self.view, self.spare = Surroundings(snapshot), SpareRoom(granted)

    @kernel
    def next_granted(self) -> float:
        """Return the next stream's `SpareRoom.granted`. Out of every margin it starts afresh."""
        is_within: cython.bint = not self.has_swept
        for k in range(self.count):
            is_within |= self.pairs[k].floor < self.pairs[k].margin
        return self.spare.granted * is_within

    @cython.cfunc
    def use_scene(self, snapshot: Any, state: StatePointer) -> cython.int:
        """Go on in a changed scene, with what is known of the pairs that are still in it."""
        indices = self.view.snapshot.indices_in(snapshot)
        self.place(state)
        for k in range(self.count):
            self.view.measure(cython.address(self.pairs[k]))
        self.view = Surroundings(snapshot)
        self.place(state)
        count, self.count = self.count, 0
        for k in range(count):
            pair = cython.address(self.pairs[self.count])
            pair[0] = self.pairs[k]
            pair.check = Check(indices[pair.check.part], indices[pair.check.other])
            if snapshot.is_checked(pair.check.part, pair.check.other):
                before = pair.clearance
                self.view.measure(pair)
                pair.held = min(pair.floor, max(0.0, pair.held + pair.clearance - before))
                if pair.clearance < min(before - 1e-9, LEAST_ROOM):
                    self.settle(pair, state)
                self.count += 1
        self.view.leave_out(self.pairs, self.count)
        return 0

    @kernel
    def place(self, state: StatePointer) -> cython.void:
        place_parts(cython.address(self.view.scene), state.q, cython.address(self.view.placement))

    @cython.cfunc
    def settle(self, pair: WatchedPairPointer, state: StatePointer) -> cython.int:
        """Accept a pair as it is now. It is never pushed out of where it was found."""
        pair.clearance = INFINITY
        self.view.measure(pair)
        if pair.clearance < LEAST_ROOM:
            q = np.array([state.q[i] for i in range(state.joints.dof)])
            depth, direction = parting(self.view.snapshot, pair.check.part, pair.check.other, q)
            if depth < INFINITY:
                pair.depth = depth + 3.0 * LEAST_ROOM
                pair.direction = Vec3(direction[0], direction[1], direction[2])
                pair.clearance, pair.held, pair.manifold.count = INFINITY, pair.floor, 0
                self.view.measure(pair)
        if pair.clearance < PUSH_SHARE * pair.held:
            pair.held = max(0.0, pair.clearance)
        elif pair.clearance < GRAZED_SHARE * pair.held:  # the way back may be a little closer still
            pair.held *= PUSH_SHARE
        return 0

    @cython.cfunc
    def update(self, state: StatePointer, is_at_rest: cython.bint) -> cython.int:
        """Measure the watched pairs, and let go of those that have long had room."""
        self.ahead.margin = 0.0
        if self.count:
            self.place(state)
        kept: cython.int = 0
        for k in range(self.count):
            pair = cython.address(self.pairs[k])
            self.view.measure(pair)
            if pair.clearance < 0.0 and is_at_rest:  # an object has been put in the arm's way
                self.settle(pair, state)
            if pair.depth and pair.least > PARTED_ROOM:
                back = min(pair.depth, pair.least - PARTED_ROOM)
                pair.depth, pair.clearance = pair.depth - back, pair.clearance - back
                pair.least -= back
            pair.held = max(pair.held, min(pair.margin, 0.8 * pair.least))
            pair.floor = max(pair.floor, pair.held)
            pair.idle += 1
            if pair.idle < IDLE_STEPS or pair.depth or pair.least < 1.25 * pair.margin:
                self.pairs[kept] = pair[0]
                kept += 1
        if kept < self.count:
            self.count = kept
            self.view.leave_out(self.pairs, kept)
        return 0

    @cython.cfunc
    def watch_ahead(
        self, state: StatePointer, start: cython.p_double, end: cython.p_double
    ) -> cython.bint:
        """Watch another pair that comes within its margin on a segment. Tell whether one does."""
        contact = self.view.unwatched_contact(start, end, self.margin, CLOSE_MARGIN)
        if contact.t < 0.0:
            self.has_swept = True
            return False
        if self.count < MAX_WATCHED:
            pair = cython.address(self.pairs[self.count])
            pair.check = Check(contact.part, contact.other)
            pair.margin = CLOSE_MARGIN if self.view.is_close(pair.check) else self.margin
            pair.floor = pair.held = pair.margin
            pair.depth, pair.direction = 0.0, vec_zero()
            pair.idle = pair.manifold.count = 0
            self.place(state)
            self.settle(pair, state)
            if pair.held < pair.margin:
                self.spare.note_within(pair)
            pair.floor = pair.held
            self.count += 1
            self.view.leave_out(self.pairs, self.count)
        return True

    @kernel
    def add_to(
        self, programme: ProgrammePointer, state: StatePointer, free: cython.p_double
    ) -> cython.void:
        """`free` is the rates that no limit holds back."""
        scene, placement = cython.address(self.view.scene), cython.address(self.view.placement)
        a = cython.declare(JointArray)
        for k in range(self.count):
            pair = cython.address(self.pairs[k])
            part, other = pair.check.part, pair.check.other
            for j in range(pair.manifold.count):
                contact = pair.manifold.contacts[j]
                point = se3_apply(placed_part(scene, placement, part).T, contact.on_part)
                normal = mat_apply(placed_part(scene, placement, other).T.R, contact.normal)
                for i in range(programme.n):
                    a[i] = 0.0
                add_point_rates(scene, placement, part, point, vec_scale(-1.0, normal), a)
                add_point_rates(scene, placement, other, point, normal, a)
                for i in range(programme.n):
                    a[i] *= state.joints.unit[i]
                nearest = pair.manifold.contacts[pair.manifold.count - 1]
                clearance = pair.clearance + contact.distance - nearest.distance
                above = clearance - pair.floor + self.spare.usable(state, pair, a, free)
                room = max(above, min(clearance - PUSH_SHARE * pair.held, 0.0))
                row = add_row(programme, Cause(COLLISION, part, other), room / state.horizon)
                rates_scale(programme.n, 1.0, a, row)

    @kernel
    def note_binding(self, cause: Cause) -> cython.void:
        for k in range(self.count):
            check = self.pairs[k].check
            if (
                cause.limit == COLLISION
                and check.part == cause.first
                and check.other == cause.second
            ):
                self.pairs[k].idle = 0

    @kernel
    def watched_share(
        self, start: cython.p_double, end: cython.p_double, share: float, exact: cython.bint
    ) -> float:
        """Return how much of a segment the watched pairs pass with a share of what they hold."""
        free, self.cause = 1.0, Cause(NOTHING, 0, 0)
        for k in range(self.count):
            pair = cython.address(self.pairs[k])
            own = self.view.free_share(pair, start, end, swept_margin(pair, share), exact)
            if own < free:
                free, pair.idle = own, 0
                self.cause = Cause(COLLISION, pair.check.part, pair.check.other)
        return free

    @kernel
    def free_ahead(self, start: cython.p_double, end: cython.p_double) -> float:
        free, extra = self.watched_share(start, end, AHEAD_SHARE, True), self.margin
        for k in range(self.count):
            pair = cython.address(self.pairs[k])
            extra = min(extra, swept_margin(pair, AHEAD_SHARE) - swept_margin(pair, PROVED_SHARE))
        self.ahead = self.view.corridor  # for its levers
        note_corridor(cython.address(self.ahead), start, end, extra if free == 1.0 else 0.0)
        return free

    @kernel
    def proves(self, start: cython.p_double, end: cython.p_double) -> cython.bint:
        """Tell whether all pairs are clear along a whole segment."""
        is_known = is_in_corridor(cython.address(self.ahead), start, end, 0.0)
        if not is_known and self.watched_share(start, end, PROVED_SHARE, False) < 1.0:
            return False
        contact = self.view.unwatched_contact(start, end, PROVED_SHARE * self.margin, 0.0)
        self.cause = Cause(COLLISION, contact.part, contact.other)
        return contact.t < 0.0
