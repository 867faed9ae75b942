"""Poses to compare a twist with: those of a topic, or of two frames in tf."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from twist_tools import spatial
from twist_tools.bags.check.moments import Series
from twist_tools.frames import FrameTree, TransformError, VelocityFit
from twist_tools.spatial import FloatArray

WINDOW = 0.2  # s
MAX_WORLDS = 3  # enough for map, odom and an arm's base
MAX_BODIES = 8


@dataclass
class Track:
    """A body's twists in a world frame, over the present piece of the recording."""

    source: str  # a topic
    world: str
    body: str  # empty if the poses do not name it
    _fit: VelocityFit = field(default_factory=lambda: VelocityFit(WINDOW))
    _rows: list[tuple[float, float, FloatArray, FloatArray]] = field(default_factory=list)

    def add(self, stamp: int, T_world_body: FloatArray) -> None:
        if (twist := self._fit.add(stamp, T_world_body)) is not None:
            self._rows.append((1e-9 * stamp, self._fit.delay, twist, T_world_body))

    def clear(self) -> None:
        self._rows.clear()

    def series(self, T_body_frame: FloatArray) -> Series | None:
        """Return the twist of a frame on the body, in its own axes and then in the world's."""
        if len(self._rows) < 2:
            return None
        times, delays, twists, poses = map(np.array, zip(*self._rows, strict=True))
        R_world_frame = (poses @ spatial.exp6(-delays[:, None] * twists) @ T_body_frame)[:, :3, :3]
        own = spatial.transform_twist(spatial.inverse(T_body_frame), twists)
        in_world = own.reshape(-1, 2, 3) @ R_world_frame.swapaxes(1, 2)
        return Series(times - delays, np.column_stack((own, in_world.reshape(-1, 6))))


def fixed_pose(tree: FrameTree, parent: str, child: str) -> FloatArray | None:
    """Return T_parent_child if only static transforms join the two."""
    try:
        return None if tree.latest(parent, child) else tree.lookup(parent, child)
    except TransformError:
        return None


def moving_edges(tree: FrameTree, frame: str) -> list[tuple[str, str]]:
    """Return the (parent, child) of each moving transform from a frame up to its root."""
    edges, seen = [], {frame}
    while (edge := tree.parent(frame)) and edge.name not in seen:
        if not edge.static:
            edges.append((edge.name, frame))
        seen.add(frame := edge.name)
    return edges


def tf_pairs(tree: FrameTree, label: str, body: str) -> Iterator[tuple[str, str, str]]:
    """Yield the (world, body) that a twist may describe, and the frame whose stamps to sample.

    Unless `body` is given, the twist's label may be the body, or the world that a body moves in.
    """
    edges = moving_edges(tree, body or label)
    for world, _ in edges[-MAX_WORLDS:]:
        yield world, body or label, edges[0][1]
    if body:
        return
    below = []
    for frame in tree.names:
        edges = moving_edges(tree, frame)
        if edges and edges[0][1] == frame:
            depths = [i for i, e in enumerate(edges) if fixed_pose(tree, e[0], label) is not None]
            below += [(depth, frame) for depth in depths]
    for _, frame in sorted(below)[:MAX_BODIES]:
        yield label, frame, frame
