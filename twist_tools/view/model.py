"""What a robot looks like, and where its links are."""

from collections import defaultdict
from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import ArrayLike

from twist_tools.errors import InvalidInputError
from twist_tools.kinematics import Chain
from twist_tools.kinematics.tree import Tree
from twist_tools.spatial import FloatArray
from twist_tools.urdf.geometry import Geometry
from twist_tools.view.surfaces import Surface, Surfaces, by_colour, simplified

MAX_TRIANGLES = 150_000  # that are drawn of a robot, or of an object
MAX_OUTLINE_TRIANGLES = 20_000


class Model:
    """The surfaces of each link, in that link: its visual ones, or else its collision shapes.

    `joints` places the joints off the chain. `warnings` says what could not be read.
    """

    def __init__(self, chain: Chain, joints: Mapping[str, float]) -> None:
        robot = chain.robot
        self.frames, self.mounts = Tree(chain.route).layout(joints)
        self._surfaces = Surfaces(robot.packages)
        self._objects: dict[object, list[Surface]] = {}
        self._radii: dict[int, float] = {}  # of those surfaces about their origins, by `id`
        self.warnings: list[str] = []
        self.links: dict[str, list[Surface]] = {}
        self._add_links(robot.visuals, "drawn by collision shapes")
        self._add_links(robot.collisions, "not drawn")
        if not self.links:
            self.warnings.append("the robot has no <visual> or <collision> that can be drawn")
        parts = iter(simplified([s for own in self.links.values() for s in own], MAX_TRIANGLES))
        self.links = {link: [next(parts) for _ in own] for link, own in self.links.items()}

    def outlines(self) -> dict[int, Surface]:
        """Return one coarse surface, with no colour, for each frame that moves and has a shape."""
        groups: dict[int, list[Surface]] = defaultdict(list)
        for link, own in self.links.items():
            frame, T_frame_link = self.mounts[link]
            if frame:
                groups[frame] += [s.placed(T_frame_link)._replace(rgba=None) for s in own]
        joined = [by_colour(group)[0] for group in groups.values()]
        return dict(zip(groups, simplified(joined, MAX_OUTLINE_TRIANGLES), strict=True))

    def object_surfaces(self, shape: Geometry) -> list[Surface]:
        """Return an object's shape in its own frame: nothing, with a warning, if that fails."""
        key = shape.kind, shape.dimensions, shape.filename
        if key not in self._objects:
            try:
                surfaces = self._surfaces.of(shape)
                is_mesh = shape.kind == "mesh"
                self._objects[key] = simplified(surfaces, MAX_TRIANGLES) if is_mesh else surfaces
            except InvalidInputError as error:
                self._objects[key] = []
                self.warnings.append(f"an object is checked, but not drawn: {error}")
            for surface in self._objects[key]:
                self._radii[id(surface)] = np.linalg.norm(surface.vertices, axis=1).max()
        return self._objects[key]

    def pick(
        self,
        objects: Mapping[str, Geometry],
        q: FloatArray,
        origin: ArrayLike,
        direction: ArrayLike,
    ) -> str | None:
        """Return the first object on a ray in the base link, with the arm at q."""
        poses, ray = self.link_poses(q), (np.array(origin, float), np.array(direction, float))
        parts = [
            (name, poses[shape.link] @ shape.T_link_shape, surface)
            for name, shape in objects.items()
            for surface in self.object_surfaces(shape)
        ]
        # Only a surface whose bounding sphere the ray's line meets is tried triangle by triangle.
        offsets = np.reshape([T[:3, 3] for _, T, _ in parts], (-1, 3)) - ray[0]
        misses = np.linalg.norm(np.cross(offsets, ray[1]), axis=1) / np.linalg.norm(ray[1])
        hits = [
            (surface.placed(T).distance_along(*ray), name)
            for (name, T, surface), miss in zip(parts, misses, strict=True)
            if miss <= self._radii[id(surface)]
        ]
        distance, name = min(hits, default=(np.inf, ""))
        return name if distance < np.inf else None

    def frame_poses(self, q: FloatArray) -> list[FloatArray]:
        """Return T_base_frame for the base, and for each frame that q moves."""
        poses = [np.eye(4)]
        for parent, segment in self.frames:
            poses.append(poses[parent] @ segment.transform(q[segment.variable]))
        return poses

    def link_poses(self, q: FloatArray) -> dict[str, FloatArray]:
        poses = self.frame_poses(q)
        return {link: poses[frame] @ T for link, (frame, T) in self.mounts.items()}

    def link_surfaces(self, q: FloatArray) -> dict[str, list[Surface]]:
        """Return `links` in the base link."""
        poses = self.link_poses(q)
        return {link: [s.placed(poses[link]) for s in own] for link, own in self.links.items()}

    def _add_links(self, read: Callable[[], list[Geometry]], otherwise: str) -> None:
        """Give surfaces to the links that have none yet."""
        shapes, failures = defaultdict(list), {}
        try:
            for shape in read():
                if shape.link in self.mounts and shape.link not in self.links:
                    shapes[shape.link].append(shape)
        except InvalidInputError as error:
            self.warnings.append(f"links are {otherwise}: {error}")
        for link, own in shapes.items():
            try:
                parts = [s.placed(g.T_link_shape) for g in own for s in self._surfaces.of(g)]
                self.links[link] = by_colour(parts)
            except InvalidInputError as error:
                failures[link] = error
        if failures:
            link, cause = next(iter(failures.items()))
            more = f" and {len(failures) - 1} more links are" if len(failures) > 1 else " is"
            self.warnings.append(f"{link!r}{more} {otherwise}: {cause}")
