"""The compiled side of `Snapshot`."""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import INFINITY, fabs
from numpy.typing import ArrayLike

from twist_tools.collision.kernels.boxes import (
    Box,
    BoxPointer,
)
from twist_tools.collision.kernels.clearance import (
    Margin,
    QueryPointer,
    configuration_clear,
    distance_query,
    parts_gap,
    run_query,
    touch_query,
)
from twist_tools.collision.kernels.convex import (
    HALF_SPACE,
    Convex,
    NodePointer,
)
from twist_tools.collision.kernels.parting import parting_shift
from twist_tools.collision.kernels.parts import (
    BoxNode,
    BoxNodePointer,
    CheckPointer,
    Part,
    PartPointer,
    Placement,
    SceneData,
    ScenePointer,
    build_hierarchy,
    new_part,
    place_parts,
    placed_part,
    scene_in,
)
from twist_tools.collision.kernels.segment import (
    SegmentContact,
    closed_segment_contact,
    first_segment_contact,
)
from twist_tools.errors import InvalidInputError
from twist_tools.kinematics.batch import in_chunks
from twist_tools.kinematics.kernels.frames import fill_frames
from twist_tools.kinematics.kernels.validity import Validity
from twist_tools.spatial.kernels.arrays import (
    SINGLE,
    Items,
    as_items,
    as_pose,
    as_vector,
    common_count,
    data_of,
    new_items,
    pose_array,
)
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.vectors import (
    vec_load,
    vec_store,
)

MAX_TRAVEL = 1000.0  # rad or m, of one joint in one segment
CHUNK = 1024  # configurations that a thread takes at a time

Nearest: Any = cython.struct(
    distance=cython.double, points=cython.double[6], part=cython.int, other=cython.int
)
NearestPointer: Any = cython.typedef(cython.pointer(Nearest))
NEAREST = np.dtype([("distance", "f8"), ("points", "f8", (2, 3)), ("parts", "i4", 2)])


@kernel
def clear_for_solver(scene: cython.p_void, q: cython.p_double) -> cython.bint:
    return configuration_clear(cython.cast(ScenePointer, scene), q, Margin(0.0, 0.0))


@kernel
def find_nearest(scene: ScenePointer, q: cython.p_double, out: NearestPointer) -> cython.void:
    placement = cython.declare(Placement)
    query = distance_query(scene, cython.address(placement), INFINITY)
    run_query(cython.address(query), q)
    out.distance, out.part, out.other = max(query.gap, 0.0), query.part, query.other
    vec_store(query.on_part, out.points, 1)
    vec_store(query.on_other, cython.address(out.points[3]), 1)


@kernel
def any_within(
    query: QueryPointer, pairs: cython.p_int, count: cython.Py_ssize_t, margin: float
) -> cython.bint:
    i: cython.Py_ssize_t
    for i in range(count):
        if parts_gap(query, pairs[2 * i], pairs[2 * i + 1], margin) <= query.touch:
            return True
    return False


@cython.cfunc
def check_travel(start: cython.p_double, end: cython.p_double, dof: cython.int) -> cython.bint:
    i: cython.int
    for i in range(dof):
        if fabs(end[i] - start[i]) > MAX_TRAVEL:
            raise InvalidInputError(
                f"a joint moves by {end[i] - start[i]:g}; a segment's limit is {MAX_TRAVEL:g}"
            )
    return True


@cython.auto_pickle(False)
@cython.cclass
class Checker:
    """Parts and the rules between them, laid out for the kernels. It never changes.

    `packed` is for `scene_in`, and `validity` for `validity_in`.
    """

    packed = cython.declare(bytes, visibility="readonly")
    validity = cython.declare(bytes, visibility="readonly")
    scene: ScenePointer
    memory: list

    def __init__(
        self, dof: int, frames: list, parts: list, rules: Any, checks: Any, padding: float
    ) -> None:
        """`parts` are `parts.Part`, with one row of `rules` for each moving one at the front."""
        self.packed = bytes(cython.sizeof(SceneData))  # written in place, before it is shared
        scene = self.scene = scene_in(self.packed)
        rules, checks = np.array(rules, np.uint8, order="C"), np.array(checks, np.intc, order="C")
        part_memory = np.empty(len(parts) * cython.sizeof(Part), np.uint8)
        box_memory = np.empty(2 * len(parts) * cython.sizeof(BoxNode), np.uint8)
        self.memory = [list(parts), rules, checks, part_memory, box_memory]
        scene.dof, scene.padding = dof, padding
        scene.moving_count, scene.part_count = len(rules), len(parts)
        scene.check_count = len(checks)
        scene.rules = cython.cast(cython.p_uchar, data_of(rules))
        scene.checks = cython.cast(CheckPointer, data_of(checks))
        scene.parts = cython.cast(PartPointer, data_of(part_memory))
        scene.boxes = cython.cast(BoxNodePointer, data_of(box_memory))
        fill_frames(cython.address(scene.tree), frames)
        i: cython.int
        for i, (_, shape, frame, T_frame_part) in enumerate(parts):
            nodes: bytes = shape.nodes
            points: bytes = shape.points
            convex = Convex(
                cython.cast(NodePointer, cython.cast(cython.p_char, nodes)),
                cython.cast(cython.p_float, cython.cast(cython.p_char, points)),
            )
            scene.parts[i] = new_part(convex, shape.closed, frame, as_pose(T_frame_part, "pose"))
        self._index_standing(rules.any(axis=0))
        hook = Validity(cython.cast(cython.p_void, clear_for_solver), scene)
        self.validity = cython.cast(cython.p_char, cython.address(hook))[: cython.sizeof(Validity)]

    def _index_standing(self, checked: Any) -> None:
        scene = self.scene
        box_memory = np.empty(scene.part_count * cython.sizeof(Box), np.uint8)
        boxes = cython.cast(BoxPointer, data_of(box_memory))
        order_memory = np.empty(scene.part_count, np.intc)
        order = cython.cast(cython.p_int, data_of(order_memory))
        count: cython.int = 0
        i: cython.int
        for i in np.flatnonzero(checked).tolist():
            if i >= scene.moving_count and scene.parts[i].shape.node.kind != HALF_SPACE:
                boxes[i], order[count] = scene.parts[i].placed.box, i
                count += 1
        if count:
            build_hierarchy(scene, boxes, order, count, 0)

    def collides(self, q: ArrayLike) -> Any:
        """Tell whether any two bodies touch at q, or at each of a stack."""
        configurations = as_items(q, "q", self.scene.dof, 0)
        if configurations.count == SINGLE:
            return not configuration_clear(self.scene, configurations.data, Margin(0.0, 0.0))
        return self._for_each(self._fill_collides, np.bool_, configurations.count, configurations)

    def _for_each(self, fill: Any, dtype: Any, count: int, *stacks: Items) -> Any:
        out = np.empty(count, dtype)
        in_chunks(lambda start, stop: fill(out, start, stop, *stacks), count, chunk=CHUNK)
        return out

    def _fill_collides(
        self, out: Any, start: cython.Py_ssize_t, stop: cython.Py_ssize_t, q: Items
    ) -> None:
        flags = cython.cast(cython.p_uchar, data_of(out))
        i: cython.Py_ssize_t
        with cython.nogil:
            for i in range(start, stop):
                flags[i] = not configuration_clear(self.scene, q.at(i), Margin(0.0, 0.0))

    def collides_between(self, q_a: ArrayLike, q_b: ArrayLike) -> Any:
        """Tell whether any two bodies touch anywhere on the straight segment in joint space.

        Either end may be a stack.
        """
        starts = as_items(q_a, "q_a", self.scene.dof, 0)
        ends = as_items(q_b, "q_b", self.scene.dof, 0)
        count = common_count(starts, ends)
        for i in range(abs(count)):
            check_travel(starts.at(i), ends.at(i), self.scene.dof)
        flags = self._for_each(self._fill_between, np.bool_, abs(count), starts, ends)
        return bool(flags[0]) if count == SINGLE else flags

    def _fill_between(
        self, out: Any, start: cython.Py_ssize_t, stop: cython.Py_ssize_t, a: Items, b: Items
    ) -> None:
        flags = cython.cast(cython.p_uchar, data_of(out))
        margin = Margin(0.0, 0.0)
        i: cython.Py_ssize_t
        with cython.nogil:
            for i in range(start, stop):
                flags[i] = (
                    not configuration_clear(self.scene, a.at(i), margin)
                    or closed_segment_contact(self.scene, a.at(i), b.at(i), margin).t >= 0.0
                )

    def _nearest(self, q: ArrayLike) -> tuple:
        """Return the distance, the two parts and the points, or arrays of those for a stack."""
        configurations = as_items(q, "q", self.scene.dof, 0)
        if configurations.count != SINGLE:
            out = self._for_each(self._fill_nearest, NEAREST, configurations.count, configurations)
            return out["distance"], out["parts"][:, 0], out["parts"][:, 1], out["points"]
        nearest = cython.declare(Nearest)
        find_nearest(self.scene, configurations.data, cython.address(nearest))
        points = new_items(SINGLE, 2, 3)
        i: cython.int
        for i in range(6):
            points.data[i] = nearest.points[i]
        return nearest.distance, nearest.part, nearest.other, points.array

    def _fill_nearest(
        self, out: Any, start: cython.Py_ssize_t, stop: cython.Py_ssize_t, q: Items
    ) -> None:
        records = cython.cast(NearestPointer, data_of(out))
        i: cython.Py_ssize_t
        with cython.nogil:
            for i in range(start, stop):
                find_nearest(self.scene, q.at(i), records + i)

    def touching_parts(self, q: ArrayLike, margin: float = 0.0) -> tuple[int, int] | None:
        """Return the indices of two parts that collide at q, with a margin on every pair."""
        configuration = as_vector(q, "q", self.scene.dof)
        placement = cython.declare(Placement)
        query = touch_query(self.scene, cython.address(placement), Margin(margin, margin))
        clear = run_query(cython.address(query), configuration.data)
        return None if clear else (query.part, query.other)

    def contact_along(self, path: ArrayLike) -> tuple[float, int, int] | None:
        """Return the first contact on a polyline: a fractional index into it, and two parts."""
        points = as_items(path, "path", self.scene.dof, 0)
        contact = SegmentContact(-1.0, 0, 0)
        i: cython.Py_ssize_t
        for i in range(1, points.length()):
            check_travel(points.at(i - 1), points.at(i), self.scene.dof)
        with cython.nogil:
            for i in range(points.length()):
                before: cython.Py_ssize_t = max(i - 1, 0)
                start, end = points.at(before), points.at(i)
                contact = first_segment_contact(self.scene, start, end, Margin(0.0, 0.0))
                if contact.t >= 0.0:
                    break
        if contact.t < 0.0:
            return None
        return before + contact.t * (i - before), contact.part, contact.other

    def always_within(self, q: ArrayLike, pairs: Any, distance: float) -> bool:
        """Tell whether, at each of a stack, one of these pairs of parts is within a distance."""
        configurations = as_items(q, "q", self.scene.dof, 0)
        indices = np.ascontiguousarray(pairs, np.intc)
        first, count = cython.cast(cython.p_int, data_of(indices)), len(indices)
        placement = cython.declare(Placement)
        query = touch_query(self.scene, cython.address(placement), Margin(0.0, 0.0))
        i: cython.Py_ssize_t
        for i in range(configurations.length()):
            place_parts(self.scene, configurations.at(i), query.placement)
            if not any_within(cython.address(query), first, count, distance - query.touch):
                return False
        return True

    def parting_shifts(self, q: ArrayLike, directions: ArrayLike, longest: float) -> Any:
        """Return how far the second of two parts must go along each direction to clear the first.

        It is inf where that is over `longest`, or over the length for an earlier direction.
        """
        configuration, units = as_vector(q, "q", self.scene.dof), as_items(directions, "", 3, 0)
        if self.scene.part_count != 2:
            raise ValueError("expected a checker of two parts")
        scene = cython.declare(SceneData, self.scene[0])  # a copy, whose part may be moved
        parts = cython.declare(Part[2], [self.scene.parts[0], self.scene.parts[1]])
        scene.parts = parts
        placement = cython.declare(Placement)
        query = touch_query(cython.address(scene), cython.address(placement), Margin(0.0, 0.0))
        place_parts(query.scene, configuration.data, query.placement)
        T = placed_part(query.scene, query.placement, 1).T
        lengths = new_items(SINGLE, units.length(), 0)
        i: cython.Py_ssize_t
        with cython.nogil:
            for i in range(units.length()):
                direction = vec_load(units.at(i), 1)
                lengths.data[i] = parting_shift(cython.address(query), T, direction, longest)
                longest = min(longest, lengths.data[i])
        return lengths.array

    def frame_pose(self, q: ArrayLike, frame: cython.int) -> Any:
        """Return T_base_frame, for a frame of `kinematics/tree.py`."""
        configuration = as_vector(q, "q", self.scene.dof)
        if not 0 <= frame < self.scene.tree.count:
            raise IndexError(frame)
        placement = cython.declare(Placement)
        place_parts(self.scene, configuration.data, cython.address(placement))
        return pose_array(placement.frames[frame])
