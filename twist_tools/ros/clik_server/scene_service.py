"""The ~/update_scene service."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from shape_msgs.msg import SolidPrimitive
from twist_tools_msgs.msg import SceneChange
from twist_tools_msgs.srv import UpdateScene

from twist_tools import spatial
from twist_tools.collision import Scene, shapes
from twist_tools.collision.contents import MAX_OBJECTS
from twist_tools.errors import InvalidInputError, suggest
from twist_tools.frames import TransformError
from twist_tools.kinematics import Status
from twist_tools.ros.clik_server.goals import UNFILLED, GoalResolver, StampedGoal, checked_pose
from twist_tools.ros.clik_server.joint_states import JointStates
from twist_tools.ros.clik_server.live_scene import LiveScene
from twist_tools.ros.common.intake import Intake
from twist_tools.ros.common.workers import background_worker
from twist_tools.ros.messages.geometry import pose_numbers, stamp_ns
from twist_tools.spatial import FloatArray

OPERATIONS = ("add", "move", "remove", "attach", "detach", "allow", "forbid", "clear")
MAX_CHANGES = 2 * MAX_OBJECTS
# Each primitive's kind, and the message's dimensions in the order of `geometry.DIMENSIONS`.
PRIMITIVES = {
    SolidPrimitive.BOX: ("box", (0, 1, 2), "[x, y, z]"),
    SolidPrimitive.SPHERE: ("sphere", (0,), "[radius]"),
    SolidPrimitive.CYLINDER: ("cylinder", (1, 0), "[height, radius]"),
}

Pose = tuple[FloatArray, FloatArray | None]  # T_frame_object, and T_base_frame if a frame is named


class Update(NamedTuple):
    """A request's changes, their poses, and each frame and stamp in those; or else its `fault`."""

    changes: list[SceneChange]
    goals: list[StampedGoal]
    frames: list[tuple[str, int]]
    fault: str = ""


class SceneService:
    """Poses and joint positions are taken when a request comes. Shapes are built on a thread."""

    def __init__(
        self,
        intake: Intake,
        live: LiveScene,
        frames: GoalResolver,
        joint_states: JointStates,
        frame_prefix: str,
    ) -> None:
        self._live, self._frames, self._joint_states = live, frames, joint_states
        fixed = live.scene.fixed_frames if live.scene else {}
        self._fixed = {(frame_prefix + link).removeprefix("/"): T for link, T in fixed.items()}
        self._worker = background_worker()
        self._backlog: set[Future[Any]] = set()
        intake.serve(UpdateScene, "~/update_scene", self._handle, _read)

    @property
    def idle(self) -> bool:
        """Whether every request has been answered. The node must not end before then."""
        return not self._backlog

    def _handle(self, update: Update, response: UpdateScene.Response) -> Any:
        answer = partial(self._answer, response)
        scene, changes = self._live.scene, update.changes
        if not scene:
            return answer(Status.INVALID_REQUEST, self._live.why_none)
        if update.fault:
            return answer(Status.INVALID_REQUEST, update.fault)
        frames = {}
        for frame in update.frames:
            goal = StampedGoal(np.eye(4), *frame)
            try:
                frames[frame] = self._in_base(goal)
            except InvalidInputError as error:
                return answer(Status.INVALID_REQUEST, f"nothing was changed: {error}")
            except TransformError:
                return self._frames.resolve(goal, lambda _: self._handle(update, response), answer)
        poses = ((goal.T_frame_goal, frames[goal.frame, goal.stamp]) for goal in update.goals)
        self._joint_states.update()
        q = [self._joint_states.position(name) for name in scene.chain.joint_names]
        if None in q and any(_needs_state(change, scene) for change in changes):
            name = scene.chain.joint_names[q.index(None)]
            return answer(Status.NO_JOINT_STATE, f"a held part's place needs the state of {name!r}")
        self._live.refresh()
        reply = self._worker.submit(_update, scene, changes, poses, q, answer)
        self._backlog.add(reply)
        reply.add_done_callback(self._backlog.discard)
        return reply

    def _in_base(self, goal: StampedGoal) -> FloatArray | None:
        """Return T_base_frame, or None for a pose that names no frame."""
        if not goal.frame or goal.frame in self._fixed:
            return self._fixed.get(goal.frame)
        return self._frames.in_base(goal)

    def _answer(self, response: UpdateScene.Response, status: Status, text: str) -> Any:
        response.success, response.status = status == Status.SUCCESS, int(status)
        response.message = text
        response.objects = list(self._live.scene.objects) if self._live.scene else []
        return response


def _blame(index: int, change: SceneChange, error: Exception) -> str:
    return f"nothing was changed: changes[{index}] ({change.operation} {change.name!r}): {error}"


def _read(request: UpdateScene.Request) -> Update:
    if len(request.changes) > MAX_CHANGES:
        return Update([], [], [], f"the limit is {MAX_CHANGES:,} changes a request")
    goals = []
    for i, change in enumerate(request.changes):
        try:
            goals.append(_read_pose(change))
        except InvalidInputError as error:
            return Update([], [], [], _blame(i, change, error))
    return Update(request.changes, goals, list({(goal.frame, goal.stamp): 0 for goal in goals}))


def _read_pose(change: SceneChange) -> StampedGoal:
    if change.operation not in OPERATIONS:
        raise InvalidInputError(
            f"the operation is unknown; {suggest(change.operation, OPERATIONS)}"
        )
    header, numbers = change.pose.header, pose_numbers(change.pose.pose)
    frame = header.frame_id.removeprefix("/")
    if change.operation not in ("add", "move") and (frame or numbers not in UNFILLED):
        raise InvalidInputError("it has a pose, which only add and move take")
    if change.operation == "add" and frame == change.link:
        frame = ""
    return StampedGoal(checked_pose(numbers, "pose.pose"), frame, stamp_ns(header.stamp))


def _needs_state(change: SceneChange, scene: Scene) -> bool:
    framed = change.pose.header.frame_id not in ("", change.link)
    held = change.link if change.operation == "add" else framed and scene.holder(change.name)
    return change.operation in ("attach", "detach") or bool(framed and held)


def _drained(items: list[Any]) -> Iterator[Any]:
    """Yield a list's items and let go of each. To free or convert all at once holds the GIL."""
    items.reverse()
    while items:
        yield items.pop()


def _table(rows: Iterable[Any], kind: type) -> Any:
    return np.fromiter(chain.from_iterable(rows), kind).reshape(-1, 3)


def _read_shape(change: SceneChange, scene: Scene) -> shapes.Shape:
    primitive, mesh = change.primitive, change.mesh
    given = [
        primitive.type or primitive.dimensions,
        mesh.vertices or mesh.triangles,
        change.mesh_file,
    ]
    if sum(map(bool, given)) != 1:
        raise InvalidInputError("expected exactly one of primitive, mesh and mesh_file")
    scale = change.scale.x, change.scale.y, change.scale.z
    if not given[0]:
        vertices = _table(((p.x, p.y, p.z) for p in _drained(mesh.vertices)), float)
        triangles = _table((t.vertex_indices.tolist() for t in _drained(mesh.triangles)), int)
        source = change.mesh_file or (vertices, triangles)
        return scene.load_mesh(change.name, source, scale if any(scale) else 1.0, apart=True)
    if any(scale):
        raise InvalidInputError("a primitive takes its dimensions, and no scale")
    return read_primitive(primitive.type, primitive.dimensions)


def read_primitive(number: int, dimensions: Sequence[float]) -> shapes.Shape:
    """Return the shape for a SolidPrimitive's type and dimensions."""
    if number not in PRIMITIVES:
        raise InvalidInputError(
            f"primitive.type is {number}; expected 1 (box), 2 (sphere) or 3 (cylinder)"
        )
    kind, order, expected = PRIMITIVES[number]
    if len(dimensions) != len(order):
        raise InvalidInputError(f"a {kind} takes the dimensions {expected}")
    return shapes.primitive(kind, [dimensions[i] for i in order])


def _update(
    scene: Scene,
    changes: list[SceneChange],
    poses: Iterable[Pose],
    q: list[Any],
    answer: Callable[[Status, str], Any],
) -> Any:
    """Build the shapes first, so that the scene is locked only briefly."""
    built = {}
    try:
        for i, change in enumerate(changes):
            if change.operation == "add":
                built[i] = _read_shape(change, scene)
        with scene.transaction():
            for i, (change, pose) in enumerate(zip(changes, poses, strict=True)):
                _apply(scene, change, built.get(i), pose, q)
    except InvalidInputError as error:
        return answer(Status.INVALID_REQUEST, _blame(i, change, error))
    scene.snapshot()  # built here, and not on the control thread
    return answer(Status.SUCCESS, "updated")


def _apply(scene: Scene, change: SceneChange, shape: Any, pose: Pose, q: list[Any]) -> None:
    name, operation = change.name, change.operation
    if operation in ("add", "move"):
        link = (change.link or None) if operation == "add" else scene.holder(name)
        T, T_base_frame = pose
        if T_base_frame is not None:
            T = T_base_frame @ T
            T = spatial.inverse(scene.link_pose(link, q)) @ T if link else T
        if operation == "add":
            scene.add(name, shape, T, link=link, touch_links=change.touch_links)
        else:
            scene.move(name, T)
    elif operation == "attach":
        scene.attach(name, change.link or None, q=q, touch_links=change.touch_links)
    elif operation == "detach":
        scene.detach(name, q)
    elif operation in ("allow", "forbid"):
        scene.allow(name, change.other, operation == "allow")
    else:
        for each in scene.objects if operation == "clear" else [name]:
            scene.remove(each)
