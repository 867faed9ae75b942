"""A scene at one moment."""

from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from twist_tools.collision._checker import Checker
from twist_tools.collision.backing_out import first_contact
from twist_tools.collision.contents import Contents
from twist_tools.collision.parts import (
    FLOOR,
    TOOL_POINT,
    Part,
    Rule,
    indices_by_name,
    list_checks,
    moving_first,
)
from twist_tools.collision.robot_model import RobotModel
from twist_tools.errors import InvalidInputError
from twist_tools.kinematics import Chain
from twist_tools.spatial import FloatArray


class Closest(NamedTuple):
    """The nearest pair that is checked: its distance (m), and a point of each in the base frame.

    For a stack each field has an entry a configuration. Bodies that overlap are at distance 0.
    With no pair to check, the distance is inf and the names are empty.
    """

    distance: Any
    names: Any
    points: FloatArray


class Contact(NamedTuple):
    """Two bodies that touch at `q`, which lies at the fractional index `along` of a path."""

    names: tuple[str, str]
    q: FloatArray
    along: float

    def __str__(self) -> str:
        joints = ", ".join(f"{round(value, 3) + 0.0:g}" for value in self.q)
        return f"{self.names[0]!r} touches {self.names[1]!r} at joint positions ({joints})"


class Snapshot(Checker):
    """The queries of a `Scene`, on contents that never change. Any thread may use it.

    Compiled code takes `scene_in(snapshot.packed)`, and keeps the snapshot while it runs.
    """

    def __init__(self, model: RobotModel, contents: Contents, *tools: FloatArray) -> None:
        self.model, self.contents, self.chain = model, contents, model.chain
        self._tools = tools
        self.layout = layout = model.tree.layout(contents.positions)
        parts = model.parts(layout) + model.floor_parts(layout, *tools)
        for name, (shape, pose, link, _) in contents.objects.items():
            frame, T_frame_link = layout.mounts[link or self.chain.base]
            parts.append(Part(name, shape, frame, T_frame_link @ pose if link else pose))
        self.parts = moving_first(parts)
        self.names = (*(part.name for part in self.parts), "")  # index −1 is for no part
        self.rules = _part_rules(model, contents, self.parts)
        checks = list_checks(self.parts, self.rules)
        super().__init__(
            self.chain.dof, layout.frames, self.parts, self.rules, checks, model.padding
        )
        self._last_tool: tuple[Chain, Snapshot] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Snapshot, (self.model, self.contents, *self._tools)

    def snapshot(self, chain: Chain | None = None) -> "Snapshot":
        """Return this snapshot. For the same arm with another tool, that tool's point is added."""
        if chain is None or chain is self.chain:
            return self
        last = self._last_tool
        if not last or last[0] is not chain:
            ends = [(c.base, c.tip, c.joint_names, c.route.locked) for c in (chain, self.chain)]
            if ends[0] != ends[1]:
                raise InvalidInputError(f"the scene is for {self.chain}, and not for {chain}")
            if not self.model.floor or np.array_equal(chain.tool, self.chain.tool):
                return self
            last = self._last_tool = chain, Snapshot(self.model, self.contents, chain.tool)
        return last[1]

    @property
    def close_parts(self) -> list[tuple[int, int]]:
        """The checked pairs of parts, the moving one first, whose links are always close."""
        indices = indices_by_name(self.parts)
        pairs = (product(indices[a], indices[b]) for a, b in self.model.close_pairs)
        ordered = ((min(pair), max(pair)) for some in pairs for pair in some)
        return [pair for pair in ordered if self.is_checked(*pair)]

    def is_checked(self, part: int, other: int) -> bool:
        """Tell whether a part moves, and is checked against a later one."""
        return 0 <= part < min(other, len(self.rules)) and bool(self.rules[part, other])

    def indices_in(self, later: "Snapshot") -> list[int]:
        """Return each part's index in another snapshot, or −1 where that has none of its name."""
        indices = {name: iter(found) for name, found in indices_by_name(later.parts).items()}
        return [next(indices.get(part.name, iter(())), -1) for part in self.parts]

    def closest(self, q: ArrayLike) -> Closest:
        """Return the nearest pair of bodies at q, or at each of a stack. Padding is left out."""
        distance, a, b, points = self._nearest(q)
        if isinstance(distance, float):
            return Closest(distance, (self.names[a], self.names[b]), points)
        names = [
            (self.names[i], self.names[j]) for i, j in zip(a.tolist(), b.tolist(), strict=True)
        ]
        return Closest(distance, names, points)

    def touching(self, q: ArrayLike) -> tuple[str, str] | None:
        """Return the names of two bodies that collide at q, if any do."""
        parts = self.touching_parts(q)
        return parts and (self.names[parts[0]], self.names[parts[1]])

    def check_path(self, path: ArrayLike) -> Contact | None:
        """Return the first contact on the straight segments through a stack of configurations.

        Bodies that touch at the start may come apart, and may not go deeper.
        """
        points = self.chain.configurations(path, "path")
        if found := first_contact(self, points):
            index, a, b = found
            q = [np.interp(index, np.arange(len(points)), joint) for joint in points.T]
            return Contact((self.names[a], self.names[b]), np.array(q), index)
        return None

    def link_pose(self, link: str, q: ArrayLike) -> FloatArray:
        """Return T_base_link, for any link of the robot."""
        self.chain.robot.check_link(link, "requested")
        if link not in self.layout.mounts:
            raise InvalidInputError(f"no valid joints lead from {self.chain.base!r} to {link!r}")
        frame, T_frame_link = self.layout.mounts[link]
        return self.frame_pose(q, frame) @ T_frame_link


def _part_rules(model: RobotModel, contents: Contents, parts: list[Part]) -> NDArray[np.uint8]:
    """Return the `Rule` between each moving part and each part."""
    frames = np.array([part.frame for part in parts], int)
    moving = int(np.count_nonzero(frames))
    indices = indices_by_name(parts)
    fixed = {name: i for i, name in enumerate(model.names)}
    rows = np.array([fixed.get(part.name, -1) for part in parts], int)
    held = {name: item for name, item in contents.objects.items() if item.link}
    obstacles = (rows < 0) & np.array([part.name not in held for part in parts], bool)
    obstacles[indices[FLOOR]] = True
    rules = np.tile(np.where(obstacles, Rule.PADDED, Rule.PLAIN).astype(np.uint8), (moving, 1))
    rules[indices[TOOL_POINT]] = rules[:, indices[TOOL_POINT]] = Rule.SKIP
    own = np.flatnonzero(rows >= 0)
    own_moving = own[own < moving]
    rules[np.ix_(own_moving, own)] = model.rules[np.ix_(rows[own_moving], rows[own])]
    rules[frames[:moving, None] == frames] = Rule.SKIP
    touches = [(name, link) for name, item in held.items() for link in item.touch_links]
    for a, b in [*contents.allowed, *touches]:
        for first, second in (a, b), (b, a):
            for i in indices[first]:
                rules[i : i + 1, indices[second]] = Rule.SKIP  # no row for a standing part
    return rules
