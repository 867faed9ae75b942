"""A robot and what is around it."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from twist_tools import spatial
from twist_tools.collision import shapes
from twist_tools.collision.contents import MAX_TRIANGLES, Contents, SceneObject, check_limits
from twist_tools.collision.parts import FLOOR, TOOL_POINT
from twist_tools.collision.robot_model import RobotModel
from twist_tools.collision.snapshot import Closest, Contact, Snapshot
from twist_tools.errors import InvalidInputError, as_flag, suggest
from twist_tools.kinematics import Chain
from twist_tools.kinematics._forward import checked_pose, checked_vector
from twist_tools.spatial import FloatArray
from twist_tools.urdf.document import Source

MAX_PADDING = 1.0  # m


class Scene:
    """The collision shapes of a chain's whole robot, the floor, and named objects.

    - `srdf`: the path or the text of a MoveIt SRDF, for the pairs of links to skip.
    - `floor`: the half-space behind the base link's xy plane is an obstacle, unless a part of
      the robot that stands still reaches more than 1 cm into it.
    - `padding`: the distance (m) to keep from the floor and from objects.

    Poses are in the base link. A change that raises has no effect. Threads may share a scene.
    It raises `GeometryError` if a shape of the robot cannot be loaded.
    """

    def __init__(
        self, chain: Chain, srdf: Source | None = None, floor: bool = True, padding: float = 0.0
    ) -> None:
        if not isinstance(chain, Chain):
            raise InvalidInputError(f"chain is {chain!r:.80}; expected a Chain")
        _check_padding(padding)
        self.__setstate__((RobotModel(chain, srdf, as_flag(floor, "floor"), padding), Contents()))

    def __getstate__(self) -> tuple[RobotModel, Contents]:
        return self._model, self._contents

    def __setstate__(self, state: tuple[RobotModel, Contents]) -> None:
        self._model, self._contents = state
        self._lock = threading.RLock()
        self._draft: Contents | None = None
        self._editor = 0  # the thread that has the draft
        self._snapshot: Snapshot | None = None

    @property
    def _visible(self) -> Contents:
        """The contents, with the changes of a transaction if this thread is making it."""
        draft = self._draft
        return draft if draft and self._editor == threading.get_ident() else self._contents

    def __repr__(self) -> str:
        return f"<Scene of {len(self._model.links)} links and {len(self.objects)} objects>"

    @property
    def chain(self) -> Chain:
        return self._model.chain

    @property
    def floor(self) -> bool:
        """Whether there is a floor."""
        return self._model.floor

    @property
    def padding(self) -> float:
        return self._model.padding

    @property
    def links(self) -> tuple[str, ...]:
        """The links that have collision shapes."""
        return tuple(self._model.links)

    @property
    def objects(self) -> dict[str, str | None]:
        """The name of each object, and the link that holds it, if any."""
        return {name: item.link for name, item in self._visible.objects.items()}

    @property
    def contents(self) -> Contents:
        """The objects with their shapes and poses, to read. Each change makes a new one."""
        return self._visible

    def holder(self, name: str) -> str | None:
        """Return the link that holds an object; None if no link does, or it is unknown."""
        item = self._visible.objects.get(name)
        return item.link if item else None

    @property
    def skipped(self) -> dict[tuple[str, ...], str]:
        """The robot's pairs that can move and are not checked, each with the reason."""
        order = self._model.names.index
        return {tuple(sorted(pair, key=order)): why for pair, why in self._model.skipped.items()}

    @property
    def joints(self) -> dict[str, float]:
        """The position of each independent joint off the chain."""
        return self._model.tree.defaults | self._visible.positions

    @property
    def assumed(self) -> dict[str, float]:
        """Those of `joints` that were never set."""
        return {name: q for name, q in self.joints.items() if name not in self._visible.positions}

    @property
    def fixed_frames(self) -> dict[str, FloatArray]:
        """T_base_link for each link that fixed joints alone join to the base."""
        mounts = self._model.layout.mounts
        fixed = self._model.tree.links_from(self.chain.base, lambda joint: joint.kind == "fixed")
        return {link: mounts[link].T_frame_link.copy() for link in fixed}

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(self._model.warnings)

    @property
    def notes(self) -> list[str]:
        """The warnings and the assumptions, as sentences to show a user."""
        assumed = ", ".join(f"{name} = {q:g}" for name, q in self.assumed.items())
        note = f"joints off the chain have no state, so collision checks assume {assumed}"
        return [*self.warnings, *([note] if assumed else [])]

    def snapshot(self, chain: Chain | None = None) -> Snapshot:
        """Return the scene as it is now. It is the same object until the scene changes.

        `chain` may be the scene's with another tool, whose point is then kept off the floor too.
        """
        snapshot = self._snapshot
        if self._draft and self._visible is not self._contents:
            snapshot = Snapshot(self._model, self._visible.copy())
        elif (
            snapshot is None
            or snapshot.contents is not self._contents
            or snapshot.model is not self._model
        ):
            snapshot = self._snapshot = Snapshot(self._model, self._contents)
        return snapshot if chain is None else snapshot.snapshot(chain)

    def changed_since(self, snapshot: Snapshot) -> bool:
        """Tell whether the scene differs from a snapshot of it, without the cost of a new one."""
        return snapshot.contents is not self._contents

    def collides(self, q: ArrayLike) -> Any:
        """Tell whether any two bodies touch at q, or at each of a stack."""
        return self.snapshot().collides(q)

    def collides_between(self, q_a: ArrayLike, q_b: ArrayLike) -> Any:
        """Tell whether any two bodies touch anywhere on the straight segment in joint space."""
        return self.snapshot().collides_between(q_a, q_b)

    def closest(self, q: ArrayLike) -> Closest:
        """Return the nearest pair of bodies at q, or at each of a stack."""
        return self.snapshot().closest(q)

    def check_path(self, path: ArrayLike) -> Contact | None:
        """Return the first contact along a stack of configurations. It may back out of one."""
        return self.snapshot().check_path(path)

    def link_pose(self, link: str, q: ArrayLike) -> FloatArray:
        """Return T_base_link, for any link of the robot."""
        if self._draft:  # a draft's snapshot is not kept, so build it without the objects
            return Snapshot(self._model, Contents(positions=self.joints)).link_pose(link, q)
        return self.snapshot().link_pose(link, q)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Make the changes in a `with` block take effect together, or not at all if it raises."""
        with self._lock:
            outer, self._editor = self._draft, threading.get_ident()
            self._draft = draft = (outer or self._contents).copy()
            try:
                yield
                draft = self._draft
            finally:
                self._draft = outer
            if outer:
                self._draft = draft
            else:
                self._check_limits(draft)
                self._contents = draft

    @contextmanager
    def _editing(self) -> Iterator[Contents]:
        """Yield the draft. The caller checks its arguments before it changes anything."""
        with self._lock, ExitStack() as stack:
            if not self._draft:
                stack.enter_context(self.transaction())
            assert self._draft
            yield self._draft

    def _check_limits(self, contents: Contents) -> None:
        mounts, items = self._model.layout.mounts, contents.objects.values()
        links = [c.link for c, _ in self._model.shapes] + [i.link for i in items if i.link]
        triangles = self._triangles(item.shape for item in items)
        check_limits(len(items), triangles, sum(mounts[link].frame > 0 for link in links))

    def _triangles(self, of_objects: Iterable[shapes.Shape]) -> int:
        distinct = {*(shape for _, shape in self._model.shapes), *of_objects}
        return sum(shape.triangles for shape in distinct)

    def load_mesh(
        self, name: str, mesh: shapes.MeshSource, scale: ArrayLike, apart: bool = False
    ) -> shapes.Shape:
        """Return a mesh for the object `name`. One that would not fit is refused unbuilt.

        A file that is read `apart`, in another process, holds up no other thread.
        """
        others = [item.shape for key, item in self._visible.objects.items() if key != name]
        room = MAX_TRIANGLES - self._triangles(others)
        return shapes.load_mesh(mesh, scale, self.chain.robot.packages, room, apart)

    def add_box(
        self, name: str, size: ArrayLike, pose: ArrayLike | None = None, **held: Any
    ) -> None:
        """Add a box with these full side lengths, about its centre. The rest is as in `add`."""
        self.add(name, shapes.primitive("box", checked_vector(size, "size", 3)), pose, **held)

    def add_sphere(
        self, name: str, radius: float, pose: ArrayLike | None = None, **held: Any
    ) -> None:
        self.add(name, shapes.primitive("sphere", _lengths(radius=radius)), pose, **held)

    def add_cylinder(
        self, name: str, radius: float, length: float, pose: ArrayLike | None = None, **held: Any
    ) -> None:
        """Add a cylinder along z, about its centre."""
        dimensions = _lengths(radius=radius, length=length)
        self.add(name, shapes.primitive("cylinder", dimensions), pose, **held)

    def add_capsule(
        self, name: str, radius: float, length: float, pose: ArrayLike | None = None, **held: Any
    ) -> None:
        """Add a capsule along z. `length` is that between the centres of its caps."""
        dimensions = _lengths(radius=radius, length=length)
        self.add(name, shapes.primitive("capsule", dimensions), pose, **held)

    def add_mesh(
        self,
        name: str,
        mesh: shapes.MeshSource,
        pose: ArrayLike | None = None,
        scale: ArrayLike = 1.0,
        **held: Any,
    ) -> None:
        """Add an STL, DAE or OBJ file by its path or address, or (vertices, triangles)."""
        try:
            shape = self.load_mesh(name, mesh, scale)
        except InvalidInputError as error:
            raise InvalidInputError(f"the object {name!r}: {error}") from None
        self.add(name, shape, pose, **held)

    def add(
        self,
        name: str,
        shape: shapes.Shape,
        pose: ArrayLike | None = None,
        *,
        link: str | None = None,
        touch_links: Iterable[str] = (),
    ) -> None:
        """Add an object, or replace the one so named. With `link` it is held, and posed, there."""
        if not isinstance(name, str) or not name:
            raise InvalidInputError(f"an object's name is {name!r:.80}; expected some text")
        if name in (*self.chain.robot.links, TOOL_POINT) or (name == FLOOR and self.floor):
            raise InvalidInputError(
                f"{name!r} is taken by a link or the floor; choose another name"
            )
        if link is None and list(touch_links):
            raise InvalidInputError(f"{name!r} has touch_links, but no link holds it; use allow")
        T = np.eye(4) if pose is None else _as_place(pose)
        touches = frozenset() if link is None else self._touch_links(link, touch_links)
        with self._editing() as contents:
            check_limits(objects=len(contents.objects) + (name not in contents.objects))
            contents.objects[name] = SceneObject(shape, T, link, touches)

    def move(self, name: str, pose: ArrayLike) -> None:
        """Give an object a new pose: in the base link, or in the link that holds it."""
        with self._editing() as contents:
            contents.objects[name] = _object(contents, name)._replace(pose=_as_place(pose))

    def remove(self, name: str) -> None:
        """Remove an object, and what was allowed for it."""
        with self._editing() as contents:
            _object(contents, name)
            del contents.objects[name]
            contents.allowed = {pair for pair in contents.allowed if name not in pair}

    def attach(
        self,
        name: str,
        link: str | None = None,
        q: ArrayLike | None = None,
        *,
        touch_links: Iterable[str] = (),
    ) -> None:
        """Fix an object to a link, by default the tip, where it is with the arm at q.

        It may then touch the hand, which is all that is fixed to that link or hangs below it, and
        any `touch_links`.
        """
        if q is None:
            raise InvalidInputError("attach needs q, the arm's joint positions at the grasp")
        link = self.chain.tip if link is None else link
        touches = self._touch_links(link, touch_links)
        with self._editing() as contents:
            item = _object(contents, name)
            T_link_object = spatial.inverse(self.link_pose(link, q)) @ self._place(item, q)
            contents.objects[name] = SceneObject(item.shape, T_link_object, link, touches)

    def detach(self, name: str, q: ArrayLike) -> None:
        """Leave a held part where it is with the arm at q."""
        with self._editing() as contents:
            item = _object(contents, name)
            if not item.link:
                raise InvalidInputError(f"{name!r} is not attached")
            contents.objects[name] = SceneObject(item.shape, self._place(item, q))

    def allow(self, a: str, b: str, allowed: bool = True) -> None:
        """Let two bodies touch: links, objects, "floor" or "tool point". False undoes that."""
        allowed = as_flag(allowed, "allowed")
        with self._editing() as contents:
            known = {*self.chain.robot.links, *contents.objects, FLOOR, TOOL_POINT}
            for name in a, b:
                if not isinstance(name, str) or name not in known:
                    raise InvalidInputError(f"{name!r} is unknown; {suggest(str(name), known)}")
            if a == b:
                raise InvalidInputError(f"{a!r} is named twice; expected two bodies")
            (contents.allowed.add if allowed else contents.allowed.discard)(frozenset((a, b)))

    def load(
        self, path: str | os.PathLike[str], lookup: Callable[[str], FloatArray] | None = None
    ) -> None:
        """Add what a scene file holds. `lookup` gives T_base_frame for the frames that it names."""
        from twist_tools.collision.scene_file import load_scene  # yaml is slow to import

        load_scene(self, path, lookup)

    def adjust(self, chain: Chain, padding: float) -> None:
        """Take another padding, and the same chain with any tool. Motions under way go on."""
        _check_padding(padding)
        self.snapshot(chain)  # refuses another arm
        self._model = self._model.adjusted(chain, padding)

    def set_joints(self, positions: Mapping[str, float]) -> None:
        """Set some of the joints off the chain."""
        checked = self._model.tree.checked_positions(positions)
        with self._lock:
            if not checked.items() <= self._visible.positions.items():
                with self._editing() as contents:
                    contents.positions.update(checked)

    def _place(self, item: SceneObject, q: ArrayLike) -> FloatArray:
        """Return T_base_object."""
        return self.link_pose(item.link, q) @ item.pose if item.link else item.pose

    def _touch_links(self, link: str, others: Iterable[str]) -> frozenset[str]:
        robot = self.chain.robot
        others = [others] if isinstance(others, str) else list(others)
        for name in link, *others:
            robot.check_link(name, "holding" if name is link else "touch")
        if link not in self._model.layout.mounts:
            raise InvalidInputError(f"no valid joints lead from {self.chain.base!r} to {link!r}")
        return frozenset([*self._model.tree.hand(link), *others])


def _check_padding(padding: object) -> None:
    if not isinstance(padding, Real) or not 0.0 <= float(padding) <= MAX_PADDING:
        raise InvalidInputError(f"padding is {padding!r:.80}; expected 0 to {MAX_PADDING:g} m")


def _object(contents: Contents, name: str) -> SceneObject:
    if not isinstance(name, str) or name not in contents.objects:
        raise InvalidInputError(
            f"the object {name!r} is unknown; {suggest(str(name), contents.objects)}"
        )
    return contents.objects[name]


def _lengths(**values: object) -> list[float]:
    for name, value in values.items():
        if not isinstance(value, Real):
            raise InvalidInputError(f"{name} is {value!r:.80}; expected a number")
    return [float(value) for value in values.values()]  # type: ignore[arg-type]


def _as_place(pose: ArrayLike) -> FloatArray:
    T = checked_pose(pose, "pose")
    if np.abs(T).max() > 1e6:
        raise InvalidInputError(f"pose is at {T[:3, 3]}, past the limit of 1,000 km")
    return T
