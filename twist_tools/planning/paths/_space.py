"""The compiled side of free motion, and of the proof that a path is clear."""

from typing import Any

import cython
import numpy as np

from twist_tools.collision.kernels.parts import scene_in
from twist_tools.kinematics.kernels.validity import Validity
from twist_tools.planning.kernels.edges import (
    Space,
    SpacePointer,
    Tube,
    edge_clear,
    find_levers,
    point_clear,
    tube_clear,
)
from twist_tools.planning.kernels.rrt import (
    Forest,
    TreeNode,
    TreeNodePointer,
    add_node,
    grow_forest,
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
        space = cython.address(self.space)
        self.snapshot, space.scene = snapshot, scene_in(snapshot.packed)
        space.dof, space.margin, space.tight_count = len(unit), margin, 0
        for i in range(space.dof):
            space.weight[i] = 1.0 / unit[i]
        if tight := [q for q in ends if not self.holds(q)]:
            self.tight = as_items(tight, "ends", space.dof, 0)
            space.tight, space.tight_count = self.tight.data, self.tight.count
        hook = Validity(cython.cast(cython.p_void, clear_for_tracker), space)
        self.validity = cython.cast(cython.p_char, cython.address(hook))[: cython.sizeof(Validity)]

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
        tube = cython.declare(Tube)
        tube.space, tube.points = cython.address(self.space), rows.data
        with cython.nogil:
            find_levers(cython.address(tube), rows.count)
            is_clear: cython.bint = tube_clear(cython.address(tube), 0, rows.count - 1)
        return is_clear

    def shortened(self, vertices: FloatArray, draws: FloatArray, least_gain: float) -> FloatArray:
        """Return a shorter polyline. Each of the `draws` is two shares of its length to join."""
        shares = as_items(draws, "draws", 2, 0)
        rows = new_items(len(vertices) + shares.count, self.space.dof, 0)
        rows.array[: len(vertices)] = vertices
        polyline = Polyline(cython.address(self.space), rows.data, len(vertices))
        path = cython.address(polyline)
        with cython.nogil:
            prune_path(path)
            for k in range(1, path.count - 1):
                for joint in range(self.space.dof - 1, -1, -1):
                    try_partial_shortcut(path, k, joint, least_gain)
            for draw in range(shares.count):
                try_shortcut(path, shares.at(draw)[0], shares.at(draw)[1], least_gain)
            prune_path(path)
        return rows.array[: path.count].copy()


@cython.final
@cython.auto_pickle(False)
@cython.cclass
class Trees:
    """One search, from the first of the `roots` to any other.

    An edge is at most `step` long, and `domain` is the radius of a blocked node's domain (rad).
    """

    free: FreeSpace
    rows: Items
    memory: object
    forest: Forest

    def __init__(
        self, free: FreeSpace, roots: FloatArray, capacity: int, step: float, domain: float
    ) -> None:
        self.free, self.rows = free, new_items(len(roots) + capacity, free.space.dof, 0)
        self.rows.array[: len(roots)] = roots
        self.memory = np.empty(self.rows.count * cython.sizeof(TreeNode), np.uint8)
        forest = cython.address(self.forest)
        forest.space, forest.q = cython.address(free.space), self.rows.data
        forest.nodes = cython.cast(TreeNodePointer, data_of(self.memory))
        forest.capacity, forest.step, forest.domain = self.rows.count, step, domain
        forest.top[0] = forest.top[1] = -1
        for k in range(len(roots)):
            add_node(forest, k > 0, -1)

    def grow(self, samples: FloatArray) -> FloatArray | None:
        """Grow toward each sample in turn. Return the path, once the trees have met."""
        targets = as_items(samples, "samples", self.free.space.dof, 0)
        have_met: cython.bint = False
        with cython.nogil:
            for k in range(targets.count):
                have_met = grow_forest(cython.address(self.forest), targets.at(k))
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
