"""collision_object and attached_collision_object."""

from typing import NamedTuple

import numpy as np
from moveit_msgs.msg import CollisionObject
from shape_msgs.msg import SolidPrimitive

from twist_tools import spatial
from twist_tools.collision import Scene, shapes
from twist_tools.errors import InvalidInputError
from twist_tools.ros.clik_server.goals import UNFILLED, checked_pose
from twist_tools.ros.clik_server.moveit.group import Group, Measured
from twist_tools.ros.clik_server.scene_service import read_primitive
from twist_tools.ros.messages.collision_object_wire import Numbers, ObjectMessage
from twist_tools.spatial import FloatArray

CONE_SIDES = 32  # of the pyramid that encloses a cone; it is at most 0.5 % wider


class Piece(NamedTuple):
    """One shape of an object. In the scene, the first has the object's id, and the rest id#2..."""

    name: str
    shape: shapes.Shape
    T_object_shape: FloatArray


class Objects:
    """Applies MoveIt's messages to a scene, each whole or not at all."""

    def __init__(self, group: Group, scene: Scene) -> None:
        self._group, self._scene = group, scene
        self._pieces: dict[str, list[Piece]] = {}

    def id_of(self, body: str) -> str:
        """Return the id of the object of which a body of the scene is a piece, or else its name."""
        name = body.rpartition("#")[0]
        return name if any(piece.name == body for piece in self._pieces.get(name, ())) else body

    def change(self, message: ObjectMessage, measured: Measured) -> None:
        (self._change_world if message.link is None else self._change_held)(message, measured)

    def _change_world(self, message: ObjectMessage, measured: Measured) -> None:
        scene, name, operation = self._scene, message.id, message.operation
        if holder := scene.holder(name):
            raise InvalidInputError(f"it is attached to {holder!r}; detach it first")
        if operation == CollisionObject.REMOVE:
            world = [each for each, link in scene.objects.items() if not link]
            with scene.transaction():
                for each in self._names(name) if name else world:
                    scene.remove(each)
            for each in [name] if name else world:
                self._pieces.pop(each, None)
        elif operation == CollisionObject.MOVE:
            self._move(message, measured)
        else:
            self._add(message, measured)

    def _change_held(self, message: ObjectMessage, measured: Measured) -> None:
        scene, link = self._scene, message.link or ""
        if message.operation == CollisionObject.REMOVE:
            self._detach(message.id, link, measured)
        elif message.operation == CollisionObject.MOVE:
            raise InvalidInputError("an attached object cannot be moved; add it again")
        elif message.operation != CollisionObject.ADD or message.has_shapes:
            self._add(message, measured)
        else:
            q = self._group.state(measured).complete().q
            with scene.transaction():
                for name in self._names(message.id):
                    scene.attach(name, link, q, touch_links=message.touch_links)

    def _present(self, name: str) -> list[Piece]:
        """Return the pieces that ~/update_scene has not removed or replaced."""
        objects, pieces = self._scene.contents.objects, self._pieces.get(name, ())
        return [p for p in pieces if p.name in objects and objects[p.name].shape is p.shape]

    def _names(self, name: str) -> list[str]:
        return [piece.name for piece in self._present(name)] or [name]

    def _add(self, message: ObjectMessage, measured: Measured) -> None:
        scene, group, name, link = self._scene, self._group, message.id, message.link
        if message.operation not in (CollisionObject.ADD, CollisionObject.APPEND):
            raise InvalidInputError(f"the operation {ord(message.operation)} is unknown")
        if message.operation == CollisionObject.APPEND and name in scene.contents.objects:
            raise InvalidInputError("APPEND to an object is not supported; ADD all of its shapes")
        T, pieces = _read_pieces(message, scene)
        if not link or group.link_named(message.frame) != link:
            T = group.frame_pose(message.frame, measured) @ T
            if link:
                T = spatial.inverse(group.link_pose(link, group.state(measured).complete())) @ T
        with scene.transaction():
            for piece in self._present(name)[len(pieces) :]:
                scene.remove(piece.name)
            for each, shape, T_object_shape in pieces:
                scene.add(
                    each, shape, T @ T_object_shape, link=link, touch_links=message.touch_links
                )
        self._pieces[name] = pieces

    def _move(self, message: ObjectMessage, measured: Measured) -> None:
        if message.has_shapes:
            raise InvalidInputError("MOVE takes poses, and no shapes")
        T = self._group.frame_pose(message.frame, measured) @ checked_pose(message.pose, "pose")
        pieces = self._present(message.id)
        offsets = [piece.T_object_shape for piece in pieces] or [np.eye(4)]
        if poses := [*message.primitive_poses, *message.mesh_poses, *message.plane_poses]:
            if len(poses) != len(offsets):
                raise InvalidInputError(f"MOVE has {len(poses)} poses for {len(offsets)} shapes")
            offsets = [checked_pose(pose, "a shape's pose") for pose in poses]
        with self._scene.transaction():
            for name, T_object_shape in zip(self._names(message.id), offsets, strict=True):
                self._scene.move(name, T @ T_object_shape)
        self._pieces[message.id] = [
            piece._replace(T_object_shape=offset)
            for piece, offset in zip(pieces, offsets, strict=False)
        ]

    def _detach(self, name: str, link: str, measured: Measured) -> None:
        """Without a name, detach all that the link holds, or without a link all that is held."""
        scene = self._scene
        if link and (holder := scene.holder(name)) not in (link, None):
            raise InvalidInputError(f"it is attached to {holder!r}, and not to {link!r}")
        held = [each for each, holder in scene.objects.items() if holder and link in ("", holder)]
        with scene.transaction():
            for each in self._names(name) if name else held:
                scene.detach(each, self._group.state(measured).complete().q)


def _read_pieces(message: ObjectMessage, scene: Scene) -> tuple[FloatArray, list[Piece]]:
    """Return T_frame_object and the pieces."""
    for field in "planes", "plane_poses", "subframe_names", "subframe_poses":
        if getattr(message, field):
            raise InvalidInputError(f"{field} are not supported")
    if not message.has_shapes:
        raise InvalidInputError("it has no shapes")
    offsets = []
    for field, kind in ("primitive_poses", message.primitives), ("mesh_poses", message.meshes):
        poses = [
            checked_pose(pose, f"{field}[{i}]") for i, pose in enumerate(getattr(message, field))
        ]
        if len(poses) > len(kind):
            raise InvalidInputError(f"it has {len(poses)} {field} for {len(kind)} shapes")
        offsets += poses + [np.eye(4)] * (len(kind) - len(poses))
    T_frame_object = checked_pose(message.pose, "pose")
    if len(offsets) == 1 and message.pose in UNFILLED:  # MoveIt's rule, for MOVE
        T_frame_object, offsets = offsets[0], [T_frame_object]
    built = [_read_solid(*primitive) for primitive in message.primitives]
    built += [scene.load_mesh(message.id, mesh, 1.0) for mesh in message.meshes]
    names = [message.id, *(f"{message.id}#{i + 1}" for i in range(1, len(built)))]
    return T_frame_object, list(map(Piece, names, built, offsets))


def _read_solid(kind: int, dimensions: Numbers) -> shapes.Shape:
    if kind != SolidPrimitive.CONE:
        return read_primitive(kind, dimensions)
    if len(dimensions) != 2 or not min(dimensions) > 0.0:
        raise InvalidInputError("a cone takes the dimensions [height, radius], both positive")
    (height, radius), n = dimensions, CONE_SIDES
    rim = radius / np.cos(np.pi / n) * np.exp(2j * np.pi * np.arange(n) / n)
    vertices = [(z.real, z.imag, -height / 2) for z in [*rim, 0j]] + [(0.0, 0.0, height / 2)]
    sides = [(i, (i + 1) % n, n + 1) for i in range(n)]
    return shapes.mesh(vertices, sides + [(b, a, n) for a, b, _ in sides])
