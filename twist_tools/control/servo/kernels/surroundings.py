"""A stream's view of a scene: the pairs that it watches closely, and sweeps of all the others."""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import INFINITY
from cython.cimports.libc.string import memcpy

from twist_tools.collision.kernels.boxes import Box
from twist_tools.collision.kernels.clearance import TOUCH, Margin, distance_query, parts_gap
from twist_tools.collision.kernels.parts import (
    STANDING,
    Check,
    CheckPointer,
    Part,
    PartPointer,
    Placement,
    SceneData,
    ScenePointer,
    placed_part,
    scene_in,
)
from twist_tools.collision.kernels.segment import (
    SegmentContact,
    closed_segment_contact,
    first_segment_contact,
)
from twist_tools.collision.parts import Rule
from twist_tools.control.servo.kernels.contacts import Manifold, update_manifold
from twist_tools.control.servo.kernels.corridor import (
    Corridor,
    begin_corridor,
    is_in_corridor,
    note_corridor,
)
from twist_tools.control.servo.kernels.known_gaps import KnownGap, KnownGapPointer, is_known_clear
from twist_tools.spatial.kernels.arrays import data_of
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.poses import se3_apply
from twist_tools.spatial.kernels.vectors import Vec3, vec_add, vec_scale, vec_sub

PADDED = cython.declare(cython.int, int(Rule.PADDED))

# Lengths are in m, and count from where two bodies collide, padding included.
# - `clearance`: what the pair has now, with the other part shifted by depth · direction in its own
#   axes. That shift parts two bodies that overlap, so that they can come apart and not go deeper.
# - `margin`: what the pair should keep. `floor`: what it does keep, which is less from a start
#   within the margin. `least`: the lesser of the last two clearances.
# - `held`: what it is pushed back to. It follows an object that closes in, and `floor` does not.
# - `idle`: the steps since it last held the arm back.
WatchedPair: Any = cython.struct(
    check=Check,
    clearance=cython.double,
    least=cython.double,
    margin=cython.double,
    floor=cython.double,
    held=cython.double,
    depth=cython.double,
    direction=Vec3,
    idle=cython.int,
    manifold=Manifold,
)
WatchedPairPointer: Any = cython.typedef(cython.pointer(WatchedPair))


@cython.final
@cython.cclass
class Surroundings:
    """A private copy of a snapshot's tables, from which single pairs can be left out or shifted."""

    snapshot: Any
    memory: list
    source: ScenePointer
    scene: SceneData
    placement: Placement
    unwatched: cython.p_uchar  # the rules, without the watched pairs and the close ones
    close: CheckPointer  # the pairs of links that are always close
    close_count: cython.int
    lists: (
        CheckPointer  # the unwatched checks: `close_left` close ones, and then `far_count` others
    )
    far_count: cython.int
    close_left: cython.int
    corridor: Corridor  # of the last clear sweep of the others
    gaps: KnownGapPointer  # of those close ones
    unproved: CheckPointer  # room for as many

    def __init__(self, snapshot: Any) -> None:
        self.snapshot, self.source = snapshot, scene_in(snapshot.packed)
        self.scene = self.source[0]
        close = np.array(snapshot.close_parts, np.intc).reshape(-1, 2)
        parts = np.empty(self.scene.part_count * cython.sizeof(Part), np.uint8)
        lists = np.empty((self.scene.check_count + len(close), 2), np.intc)
        rules = snapshot.rules.copy()
        gaps, unproved = np.zeros(len(close) * cython.sizeof(KnownGap), np.uint8), close.copy()
        self.memory = [close, parts, lists, rules, gaps, unproved]
        self.gaps = cython.cast(KnownGapPointer, data_of(gaps))
        self.unproved = cython.cast(CheckPointer, data_of(unproved))
        self.scene.parts = cython.cast(PartPointer, data_of(parts))
        memcpy(self.scene.parts, self.source.parts, len(parts))
        self.close, self.close_count = cython.cast(CheckPointer, data_of(close)), len(close)
        self.lists = cython.cast(CheckPointer, data_of(lists))
        self.unwatched = cython.cast(cython.p_uchar, data_of(rules))
        begin_corridor(cython.address(self.corridor), self.source)
        self.leave_out(cython.NULL, 0)

    @kernel
    def index(self, check: Check) -> cython.Py_ssize_t:
        return check.part * self.scene.part_count + check.other

    @kernel
    def leave_out(self, pairs: WatchedPairPointer, count: cython.int) -> cython.void:
        """List the checks of all pairs but these."""
        source, rules = self.source, self.unwatched
        memcpy(rules, source.rules, source.moving_count * source.part_count)
        for k in range(count):
            rules[self.index(pairs[k].check)] = 0
        self.close_left, self.corridor.margin = 0, 0.0
        for k in range(self.close_count):
            if rules[self.index(self.close[k])]:
                self.lists[self.close_left] = self.close[k]
                self.gaps[self.close_left].gap, self.gaps[self.close_left].wait = 0.0, 0
                self.close_left += 1
            rules[self.index(self.close[k])] = 0
        self.far_count = 0
        for k in range(source.check_count):
            if source.checks[k].other == STANDING or rules[self.index(source.checks[k])]:
                self.lists[self.close_left + self.far_count] = source.checks[k]
                self.far_count += 1

    @kernel
    def is_close(self, check: Check) -> cython.bint:
        for k in range(self.close_count):  # noqa: SIM110
            if self.index(self.close[k]) == self.index(check):
                return True
        return False

    @kernel
    def select(
        self, rules: cython.p_uchar, checks: CheckPointer, count: cython.int
    ) -> ScenePointer:
        self.scene.rules, self.scene.checks, self.scene.check_count = rules, checks, count
        return cython.address(self.scene)

    @kernel
    def unwatched_contact(
        self, start: cython.p_double, end: cython.p_double, margin: float, close_margin: float
    ) -> SegmentContact:
        """Find a pair that is not watched, and comes within its margin on a segment."""
        contact, corridor = SegmentContact(-1.0, -1, -1), cython.address(self.corridor)
        if not is_in_corridor(corridor, start, end, margin):
            scene = self.select(self.unwatched, self.lists + self.close_left, self.far_count)
            contact = closed_segment_contact(scene, start, end, Margin(margin, margin))
            if contact.t >= 0.0:
                return contact
            note_corridor(corridor, start, end, margin)
        scene = self.select(self.source.rules, self.unproved, 0)
        for k in range(self.close_left):
            if not is_known_clear(self.gaps + k, scene, self.lists[k], start, end, close_margin):
                scene.checks[scene.check_count] = self.lists[k]
                scene.check_count += 1
        if not scene.check_count:
            return contact
        return closed_segment_contact(scene, start, end, Margin(close_margin, close_margin))

    @kernel
    def shift(self, pair: WatchedPairPointer, depth: float) -> cython.void:
        other = pair.check.other
        shift = vec_scale(depth, pair.direction)
        self.scene.parts[other].placed.T.t = se3_apply(self.source.parts[other].placed.T, shift)
        box, out = self.source.parts[other].placed.box, Vec3(depth, depth, depth)
        self.scene.parts[other].placed.box = Box(vec_sub(box.lower, out), vec_add(box.upper, out))

    @kernel
    def free_share(
        self,
        pair: WatchedPairPointer,
        start: cython.p_double,
        end: cython.p_double,
        margin: float,
        exact: cython.bint,
    ) -> float:
        """Return up to which share of a segment a pair keeps a margin; roughly, unless `exact`."""
        scene = self.select(self.source.rules, cython.address(pair.check), 1)
        self.shift(pair, pair.depth)
        if exact:
            contact = first_segment_contact(scene, start, end, Margin(margin, margin))
        else:
            contact = closed_segment_contact(scene, start, end, Margin(margin, margin))
        self.shift(pair, 0.0)
        return 1.0 if contact.t < 0.0 else max(0.0, contact.t - 1e-3)

    @kernel
    def measure(self, pair: WatchedPairPointer) -> cython.void:
        """Find a pair's clearance and contacts, at the placement last placed."""
        scene, placement = cython.address(self.scene), cython.address(self.placement)
        part = placed_part(scene, placement, pair.check.part)
        other = placed_part(scene, placement, pair.check.other)
        origin = other.T.t
        other.T.t = se3_apply(other.T, vec_scale(pair.depth, pair.direction))
        query = distance_query(scene, placement, INFINITY)
        distance = parts_gap(cython.address(query), pair.check.part, pair.check.other, 0.0)
        if distance > 1e-6:
            update_manifold(
                cython.address(pair.manifold), part.T, other.T, query.on_part, query.on_other
            )
        else:
            pair.manifold.count = 0
        other.T.t = origin
        is_padded: cython.bint = self.source.rules[self.index(pair.check)] == PADDED
        clearance = distance - TOUCH - scene.padding * is_padded
        pair.least, pair.clearance = min(pair.clearance, clearance), clearance
