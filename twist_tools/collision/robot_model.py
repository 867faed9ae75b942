"""A robot's collision shapes, and which pairs of its links are checked."""

import copy
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import combinations, product
from typing import Any

import numpy as np

from twist_tools import spatial
from twist_tools.collision._checker import Checker
from twist_tools.collision.contents import check_limits
from twist_tools.collision.parts import (
    FLOOR,
    FLOOR_PART,
    TOOL_POINT,
    Part,
    Rule,
    indices_by_name,
    moving_first,
)
from twist_tools.collision.shapes import POINT, Shape, primitive, read_mesh
from twist_tools.errors import GeometryError, InvalidInputError
from twist_tools.kinematics import Chain, Robot
from twist_tools.kinematics.batch import usable_cores
from twist_tools.kinematics.chain import draw_within
from twist_tools.kinematics.tree import Layout, Tree
from twist_tools.spatial import FloatArray
from twist_tools.urdf.document import Source
from twist_tools.urdf.geometry import Geometry
from twist_tools.urdf.moveit.srdf import CollisionRules, read_srdf

ALWAYS_CLOSE = 0.005  # m
NEVER_FAR = 0.025  # m; links that stay this close are checked, but streams keep no margin there
BEHIND_BASE = 0.01  # m that a robot with a floor may reach behind its base link's xy plane
NEAR_FLOOR = 0.02  # m past the padding; a link that never gets further from the floor is not padded
SAMPLES = 1000  # configurations in which a pair must be close to count as always so
CURES = (
    "Add the folder that holds its package to package_paths or mend the file; or go without "
    "collision checks (collision_checking:=false, --no-collisions, or scene=False)"
)

Pair = frozenset[str]


class RobotModel:
    """The part of a scene that the robot's files fix. It never changes.

    `skipped` has the reason for each pair that could move and is not checked. `rules[i, j]` is
    the `Rule` for `names[i]` and `names[j]`: the links with shapes, the tool's point, the floor.
    """

    def __init__(self, chain: Chain, srdf: Source | None, floor: bool, padding: float) -> None:
        self.chain, self.padding = chain, padding
        self.tree = Tree(chain.route)
        self.layout = self.tree.layout({})
        self.warnings: list[str] = []
        srdf_rules = read_srdf(srdf, chain.robot) if srdf else None
        self.warnings += srdf_rules.warnings if srdf_rules else []
        self.shapes = self._load_shapes()
        self.links = list(dict.fromkeys(collision.link for collision, _ in self.shapes))
        self.floor = floor and FLOOR not in self.links and not self._reaches_behind_base()
        self.names = [*self.links, TOOL_POINT, FLOOR] if self.floor else self.links
        self.skipped: dict[Pair, str] = {}
        self._choose_pairs(srdf_rules)

    def adjusted(self, chain: Chain, padding: float) -> "RobotModel":
        """Return this model with another padding, for the same chain with any tool."""
        model = copy.copy(self)
        model.chain, model.padding = chain, padding
        model._set_rules()
        return model

    @cached_property
    def close_pairs(self) -> list[tuple[str, str]]:
        """The pairs that are checked, and that no motion takes far from each other."""
        checked = [p for p in self._pairs + self._floor_pairs if frozenset(p) not in self.skipped]
        return self._always_within(dict.fromkeys(checked, NEVER_FAR))

    def parts(self, layout: Layout) -> list[Part]:
        """Return the parts of the links."""
        parts = []
        for collision, shape in self.shapes:
            frame, T_frame_link = layout.mounts[collision.link]
            parts.append(Part(collision.link, shape, frame, T_frame_link @ collision.T_link_shape))
        return parts

    def floor_parts(self, layout: Layout, *tools: FloatArray) -> list[Part]:
        """Return the floor, if there is one, and the points of the chain's tool and of others."""
        frame, T_frame_tip = layout.mounts[self.chain.tip]
        points = [
            Part(TOOL_POINT, POINT, frame, T_frame_tip @ T) for T in (self.chain.tool, *tools)
        ]
        return [*points, FLOOR_PART] if self.floor else []

    def _load_shapes(self) -> list[tuple[Geometry, Shape]]:
        robot, mounts = self.chain.robot, self.layout.mounts
        try:
            listed = robot.collisions()
            collisions = [c for c in listed if c.link in mounts]
            check_limits(moving_parts=sum(mounts[c.link].frame > 0 for c in collisions))
            shapes = _load_all(robot, collisions)
        except InvalidInputError as error:
            raise GeometryError(f"collisions cannot be checked: {error}. {CURES}") from None
        if adrift := sorted({c.link for c in listed} - mounts.keys()):
            names = ", ".join(map(repr, adrift[:8])) + (", ..." if adrift[8:] else "")
            self.warnings.append(f"no valid joints lead to {names}, so they are not checked")
        if not any(mounts[c.link].frame for c in collisions):
            self.warnings.append(
                "no link that moves has a <collision> element, so only the tool's point and held "
                "parts are checked"
            )
        return list(zip(collisions, shapes, strict=True))

    def _checker(self, parts: list[Part], layout: Layout) -> Checker:
        """Return a checker without rules, for questions about given pairs."""
        rules = np.zeros((sum(part.frame > 0 for part in parts), len(parts)))
        return Checker(self.chain.dof, layout.frames, parts, rules, [], 0.0)

    def _reaches_behind_base(self) -> bool:
        standing = [part for part in self.parts(self.layout) if not part.frame]
        lowered = FLOOR_PART._replace(T_frame_part=spatial.pose([0.0, 0.0, -BEHIND_BASE]))
        checker = self._checker([*standing, lowered], self.layout)
        pairs = [(i, len(standing)) for i in range(len(standing))]
        return checker.always_within(self.chain.mid_range, pairs, 0.0)

    def _neighbours(self) -> Iterator[Pair]:
        """Yield each link with the nearest link above it that has a shape."""
        shaped = set(self.links)
        for link in self.links:
            above = [other for other in self.chain.robot.ancestry(link)[0][1:] if other in shaped]
            if above:
                yield frozenset((link, above[0]))

    def _choose_pairs(self, srdf: CollisionRules | None) -> None:
        links, mounts = self.links, self.layout.mounts
        enabled = set(srdf.enabled if srdf else ())
        neighbours = set(self._neighbours()) - enabled
        pairs = [(a, b) for a, b in combinations(links, 2) if mounts[a].frame != mounts[b].frame]
        for a, b in pairs:
            if srdf and (reason := srdf.reason_to_skip(a, b)):
                self.skipped[frozenset((a, b))] = reason
            elif frozenset((a, b)) in neighbours:
                self.skipped[frozenset((a, b))] = "neighbours"
        moving = [*(link for link in links if mounts[link].frame), TOOL_POINT]
        floor_pairs = [(name, FLOOR) for name in moving if self.floor]
        close, reason = ALWAYS_CLOSE, f"always within {ALWAYS_CLOSE * 1000:g} mm"
        settled = self.skipped.keys() | enabled
        open_pairs = [pair for pair in pairs if frozenset(pair) not in settled]
        limits = dict.fromkeys(open_pairs, 0.0 if srdf else close) | dict.fromkeys(
            floor_pairs, close
        )
        for pair in self._always_within(limits):
            self.skipped[frozenset(pair)] = reason if limits[pair] else "always touching"
        self._pairs, self._floor_pairs = pairs, floor_pairs
        self._set_rules()

    def _set_rules(self) -> None:
        low = self._always_within(dict.fromkeys(self._floor_pairs, self.padding + NEAR_FLOOR))
        padded = set(self._floor_pairs) - set(low)
        index = {name: i for i, name in enumerate(self.names)}
        self.rules = np.zeros((len(self.names), len(self.names)), np.uint8)
        for a, b in self._pairs + self._floor_pairs:
            if frozenset((a, b)) not in self.skipped:
                rule = Rule.PADDED if (a, b) in padded else Rule.PLAIN
                self.rules[index[a], index[b]] = self.rules[index[b], index[a]] = rule

    def _always_within(self, distances: Mapping[tuple[str, str], float]) -> list[tuple[str, str]]:
        """Return the pairs that keep within their distance, wherever the robot's joints are."""
        chain = self.chain
        others = [chain.robot.joints[name] for name in self.tree.defaults]
        drawn = draw_within([j.lower for j in others], [j.upper for j in others], 100, 0)
        postures: list[Any] = (
            [[], drawn.min(axis=0), drawn.max(axis=0), drawn[0]] if others else [[]]
        )
        pairs = list(distances)
        for seed, positions in enumerate(postures):
            layout = self.tree.layout(dict(zip(self.tree.defaults, positions, strict=False)))
            parts = moving_first(self.parts(layout) + self.floor_parts(layout))
            checker, indices = self._checker(parts, layout), indices_by_name(parts)
            q = chain.random_configurations(SAMPLES // len(postures), seed)
            pairs = [
                (a, b)
                for a, b in pairs
                if checker.always_within(q, list(product(indices[a], indices[b])), distances[a, b])
            ]
        return pairs


def _load_all(robot: Robot, collisions: list[Geometry]) -> list[Shape]:
    """Load each distinct shape once, on every core."""
    from concurrent.futures import ThreadPoolExecutor

    def load(collision: Geometry) -> Shape:
        what = f"the {collision.kind} {collision.filename}".strip() + f" of link {collision.link!r}"
        try:
            if collision.kind != "mesh":
                return primitive(collision.kind, collision.dimensions)
            path = robot.packages.resolve(collision.filename)
            what += f", at {path}" if str(path) != collision.filename else ""
            return read_mesh(path, collision.dimensions)
        except InvalidInputError as error:
            raise InvalidInputError(f"{what}: {error}") from None

    distinct = {(c.kind, c.dimensions, c.filename): c for c in collisions}
    shapes = {}
    triangles = 0
    with ThreadPoolExecutor(usable_cores()) as pool:
        for key, shape in zip(distinct, pool.map(load, distinct.values()), strict=True):
            shapes[key] = shape
            triangles += shape.triangles
            check_limits(triangles=triangles)
    return [shapes[c.kind, c.dimensions, c.filename] for c in collisions]
