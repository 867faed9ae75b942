"""The compiled side of free motion, and of the proof that a path is clear."""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import INFINITY, M_PI

from twist_tools.collision.kernels.clearance import Margin, configuration_clear
from twist_tools.collision.kernels.parts import scene_in
from twist_tools.collision.kernels.segment import polyline_clear
from twist_tools.kinematics.kernels.descent import copy_joints
from twist_tools.kinematics.kernels.random import next_uniform
from twist_tools.kinematics.kernels.validity import Validity
from twist_tools.planning.kernels.edges import (
    Space,
    SpacePointer,
    edge_clear,
    point_clear,
)
from twist_tools.planning.kernels.limits import Joints, joints_in
from twist_tools.planning.kernels.rrt import (
    Forest,
    TreeNode,
    TreeNodePointer,
    add_node,
    grow_forest,
    node_q,
)
from twist_tools.planning.kernels.shortcuts import (
    Polyline,
    prune_path,
    try_partial_shortcut,
    try_shortcut,
)
from twist_tools.spatial.kernels.arrays import Items, as_items, as_vector, data_of, new_items
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.types import FloatArray


@kernel
def clear_for_tracker(space: cython.p_void, q: cython.p_double) -> cython.bint:
    return point_clear(cython.cast(SpacePointer, space), q)


@cython.final
@cython.auto_pickle(False)
@cython.cclass
class FreeSpace:
    """The configurations that are a margin (m) from the obstacles of a snapshot.

    The margin is waived near those of the `ends` that lack it. `validity` is for `validity_in`.
    """

    validity = cython.declare(bytes, visibility="readonly")
    snapshot: object
    tight: Items
    space: Space

    def __init__(self, snapshot: Any, unit: FloatArray, margin: float, ends: Any = ()) -> None:
        units, space = as_vector(unit, "unit", len(unit)), cython.address(self.space)
        self.snapshot, space.scene = snapshot, scene_in(snapshot.packed)
        space.dof, space.margin, space.tight_count = len(unit), margin, 0
        for i in range(space.dof):
            space.weight[i] = 1.0 / units.data[i]
        for q in ends:
            self.add_end(q)
        hook = Validity(cython.cast(cython.p_void, clear_for_tracker), space)
        self.validity = cython.cast(cython.p_char, cython.address(hook))[: cython.sizeof(Validity)]

    def add_end(self, q: FloatArray) -> None:
        space, end = cython.address(self.space), as_vector(q, "q", self.space.dof)
        if not configuration_clear(space.scene, end.data, Margin(space.margin, 0.0)):
            tight = new_items(space.tight_count + 1, space.dof, 0)
            copy_joints(space.tight, tight.data, space.tight_count * space.dof)
            copy_joints(end.data, tight.at(space.tight_count), space.dof)
            self.tight, space.tight, space.tight_count = tight, tight.data, tight.count

    def holds(self, q: FloatArray) -> bool:
        return point_clear(cython.address(self.space), as_vector(q, "q", self.space.dof).data)

    def joins(self, q_a: FloatArray, q_b: FloatArray) -> bool:
        """Tell whether the straight edge between two configurations is proved to lie in it."""
        a, b = as_vector(q_a, "q_a", self.space.dof), as_vector(q_b, "q_b", self.space.dof)
        with cython.nogil:
            is_clear: cython.bint = edge_clear(cython.address(self.space), a.data, b.data)
        return is_clear

    def proves(self, points: FloatArray) -> bool:
        """Tell whether a dense polyline is proved to lie in it. No margin is waived."""
        rows = as_items(points, "points", self.space.dof, 0)
        scene, margin = self.space.scene, Margin(self.space.margin, 0.0)
        with cython.nogil:
            is_clear: cython.bint = polyline_clear(scene, rows.data, rows.count - 1, margin)
        return is_clear

    def holds_samples(self, points: FloatArray, depth: cython.int) -> bool:
        """Try the middle one of some points, and so on in each half, down to a depth."""
        rows = as_items(points, "points", self.space.dof, 0)
        for level in range(depth):
            for k in range(1, 2 << level, 2):
                if not point_clear(
                    cython.address(self.space), rows.at(rows.count * k >> level + 1)
                ):
                    return False
        return True

    def shortened(self, vertices: FloatArray, draws: cython.int, least_gain: float) -> FloatArray:
        """Return a shorter polyline, by trying so many `draws` of two points to join."""
        random: cython.ulonglong = 1
        rows = new_items(len(vertices) + draws, self.space.dof, 0)
        rows.array[: len(vertices)] = vertices
        polyline = Polyline(cython.address(self.space), rows.data, len(vertices))
        path = cython.address(polyline)
        with cython.nogil:
            prune_path(path)
            for k in range(1, path.count - 1):
                for joint in range(self.space.dof - 1, -1, -1):
                    try_partial_shortcut(path, k, joint, least_gain)
            for _ in range(draws):
                u = next_uniform(cython.address(random))
                try_shortcut(path, u, next_uniform(cython.address(random)), least_gain)
            prune_path(path)
        return rows.array[: path.count].copy()


@cython.final
@cython.auto_pickle(False)
@cython.cclass
class Trees:
    """One search, from a start to any of the goals that are added.

    An edge is at most `step` long, and `domain` is the radius of a blocked node's domain (rad).
    Samples are within the limits, and at most half a turn beyond the roots.
    """

    free: FreeSpace
    limits: object
    joints: Joints
    rows: Items
    memory: object
    forest: Forest

    def __init__(
        self,
        free: FreeSpace,
        limits: Any,
        q_start: FloatArray,
        capacity: int,
        step: float,
        domain: float,
        seed: int,
    ) -> None:
        self.free, self.rows = free, new_items(capacity, free.space.dof, 0)
        self.limits, self.joints = limits, joints_in(limits)
        self.memory = np.empty(self.rows.count * cython.sizeof(TreeNode), np.uint8)
        forest = cython.address(self.forest)
        forest.space, forest.q = cython.address(free.space), self.rows.data
        forest.nodes = cython.cast(TreeNodePointer, data_of(self.memory))
        forest.capacity, forest.step, forest.domain = self.rows.count, step, domain
        forest.top[0] = forest.top[1] = -1
        forest.random = seed
        for i in range(self.joints.dof):
            forest.lower[i], forest.upper[i] = INFINITY, -INFINITY
        self.add_root(0, as_vector(q_start, "q_start", self.joints.dof).data)

    def add_goal(self, q: FloatArray) -> None:
        self.free.add_end(q)
        self.add_root(1, as_vector(q, "q", self.joints.dof).data)

    @kernel
    def add_root(self, tree: cython.int, q: cython.p_double) -> cython.void:
        forest, joints = cython.address(self.forest), self.joints
        if forest.count < forest.capacity:
            copy_joints(q, node_q(forest, forest.count), joints.dof)
            add_node(forest, tree, -1)
        for i in range(joints.dof):
            beyond = joints.size if joints.arm.joints[i].prismatic else M_PI
            forest.lower[i] = max(joints.lower[i], min(forest.lower[i], q[i] - beyond))
            forest.upper[i] = min(joints.upper[i], max(forest.upper[i], q[i] + beyond))

    def grow(self, samples: cython.int) -> FloatArray | None:
        """Grow toward so many samples. Return the path, once the trees have met."""
        have_met: cython.bint = False
        with cython.nogil:
            for _ in range(samples):
                have_met = grow_forest(cython.address(self.forest))
                if have_met:
                    break
        if not have_met:
            return None
        return self.rows.array[self._to_root(0)[::-1] + self._to_root(1)[1:]]

    def _to_root(self, tree: cython.int) -> list:
        nodes = []
        node: cython.int = self.forest.met[tree]
        while node >= 0:
            nodes.append(node)
            node = self.forest.nodes[node].parent
        return nodes
