"""The 3D half of the page. Its nodes are numbered, so that no user's name becomes a path."""

import math
from collections.abc import Callable
from itertools import count
from typing import Any

import numpy as np
import viser
from numpy.typing import ArrayLike

from twist_tools import spatial
from twist_tools.collision.parts import FLOOR
from twist_tools.planning import Plan
from twist_tools.spatial import FloatArray
from twist_tools.urdf.geometry import Geometry
from twist_tools.view.model import Model
from twist_tools.view.session import Session
from twist_tools.view.surfaces import Surface

Rgb = tuple[int, int, int]
Post = Callable[..., None]  # takes an action and its arguments, from any thread

RED, LINK, OBJECT, SELECTED = (235, 30, 30), (190, 192, 198), (196, 170, 125), (250, 190, 70)
GHOST, PATH, GROUND = (110, 160, 225), (20, 110, 230), (225, 229, 235)
PATH_POINTS = 200


class Stage:
    """Draws a session, and posts what is dragged or clicked."""

    def __init__(self, server: viser.ViserServer, session: Session, model: Model, post: Post):
        self._api, self._session, self._model, self._post = server.scene, session, model, post
        self._size = session.chain.reach.size
        self._numbers = count()
        self._frames = [self._group("") for _ in range(len(model.frames) + 1)]
        self._mounts: dict[str, Any] = {}
        self._bodies: dict[str, list[tuple[Any, Rgb]]] = {}  # the meshes, with their own colours
        self._objects: dict[str, Geometry] = {}
        self._tints: dict[str, Rgb] = {}
        self._plan: Plan | None = None
        self._path: Any = None
        self._grip: Any = None  # the selected object's handles
        self._gripped: str | None = None
        self._look_at_arm(server.initial_camera)
        self._add_lights()
        self._floor = self._add_floor()
        for link, surfaces in model.links.items():
            self._bodies[link] = [self._mesh(self._mount(link), s, LINK) for s in surfaces]
        self._ghost = {
            frame: self._mesh("", outline, GHOST, opacity=0.18)[0]
            for frame, outline in model.outlines().items()
        }
        self._goal = self._handles("", 0.2 * self._size, self._drag_goal)

        @self._api.on_click()  # a mesh with a callback of its own would cover the handles in it
        def _(event: viser.SceneClickEvent) -> None:
            post(self._select, event.ray_origin, event.ray_direction)

    def draw(self, contacts: list[tuple[str, str]]) -> None:
        shown, start = map(self._model.frame_poses, (self._session.shown, self._session.start))
        for node, T in zip(self._frames, shown, strict=True):
            _place(node, T)
        for frame, node in self._ghost.items():
            _place(node, start[frame])
            node.visible = not np.allclose(start[frame], shown[frame], atol=0.01)
        self._draw_objects()
        self._draw_path()
        self._tint({name: RED for pair in contacts for name in pair})

    def place_handles(self) -> None:
        """Put the handles where the session has them. During a drag that would pull them back."""
        goal = self._session.goal
        self._goal.disable_rotations = self._session.is_position_only
        _place(self._goal, spatial.pose(goal[:3, 3]) if self._session.is_position_only else goal)
        if self._gripped:
            _place(self._grip, self._objects[self._gripped].T_link_shape)

    def _select(self, origin: ArrayLike, direction: ArrayLike) -> None:
        session = self._session
        session.select(self._model.pick(self._objects, session.shown, origin, direction))

    def _drag_goal(self, T_base_handles: FloatArray) -> None:
        """Without an orientation to hold, the handles keep the base link's axes."""
        if self._session.is_position_only:
            T_base_handles[:3, :3] = self._session.goal[:3, :3]
        self._session.select(None)
        self._session.set_goal(T_base_handles)

    def _name(self, parent: str) -> str:
        return f"{parent}/{next(self._numbers)}"

    def _group(self, parent: str) -> Any:
        return self._api.add_frame(self._name(parent), show_axes=False)

    def _mount(self, link: str) -> str:
        """Return the name of a link's node."""
        if link not in self._mounts:
            frame, T_frame_link = self._model.mounts[link]
            self._mounts[link] = self._group(self._frames[frame].name)
            _place(self._mounts[link], T_frame_link)
        return str(self._mounts[link].name)

    def _mesh(self, parent: str, surface: Surface, plain: Rgb, **style: Any) -> tuple[Any, Rgb]:
        vertices, faces, rgba = surface
        red, green, blue = np.clip(255 * np.array(rgba[:3]), 0, 255) if rgba else plain
        colour = int(red), int(green), int(blue)
        if rgba and rgba[3] < 1:
            style["opacity"] = max(rgba[3], 0.0)
        style |= {"flat_shading": True, "side": "double"}
        name = self._name(parent)
        return self._api.add_mesh_simple(name, vertices, faces, color=colour, **style), colour

    def _handles(self, parent: str, scale: float, action: Callable[[FloatArray], None]) -> Any:
        handles = self._api.add_transform_controls(
            self._name(parent), scale, line_width=3.5, depth_test=False
        )

        @handles.on_update
        async def _(_: object) -> None:
            pose = spatial.pose(handles.position, quat_xyzw=np.roll(handles.wxyz, -1))
            self._post(action, pose, is_drag=True)

        return handles

    def _look_at_arm(self, camera: Any) -> None:
        """Frame the whole robot as it starts, and the room that the arm has."""
        start, size = self._session.start, self._size
        surfaces = [s for parts in self._model.link_surfaces(start).values() for s in parts]
        room = np.outer([-1, 1], [0.4 * size, 0.4 * size, 0])
        reach = self._session.chain.reach.tip.centre + room
        points = np.vstack([*(s.vertices for s in surfaces), reach, self._session.goal[:3, 3]])
        low, high = points.min(axis=0), points.max(axis=0)
        centre, span = (low + high) / 2, np.linalg.norm(high - low)
        camera.look_at, camera.position = centre, centre + span * np.array([1.15, -0.8, 0.65])
        camera.fov = np.radians(40)

    def _add_lights(self) -> None:
        """Light it plainly: viser's shadows would draw every triangle three more times."""
        self._api.configure_default_lights(False, False)
        self._api.configure_environment_map(None)
        self._api.add_light_ambient(self._name(""), intensity=1.1)
        for intensity, position in (2.6, (1.0, -1.5, 2.5)), (0.9, (0.3, 1.5, 0.3)):
            self._api.add_light_directional(self._name(""), intensity=intensity, position=position)

    def _add_floor(self) -> Any:
        """Draw a grid on the base link's plane, which is filled in if it is an obstacle."""
        scene, cell = self._session.scene, 10.0 ** round(math.log10(self._size / 10))
        width = 2 * cell * math.ceil(1.2 * self._size / cell)
        return self._api.add_grid(
            self._name(""),
            width,
            width,
            cell_size=cell,
            section_size=5 * cell,
            cell_color=(205, 210, 218),
            section_color=(175, 182, 192),
            shadow_opacity=0.0,
            plane_color=GROUND,
            plane_opacity=0.4 if scene and scene.floor else 0.0,
        )

    def _draw_objects(self) -> None:
        editor, selected = self._session.editor, self._session.selected
        objects = editor.objects if editor else {}
        for name, drawn in list(self._objects.items()):
            if name not in objects or objects[name].dimensions != drawn.dimensions:
                for mesh, _ in self._bodies.pop(name):
                    mesh.remove()
                del self._objects[name]
                self._tints.pop(name, None)
        for name, shape in objects.items():
            if name not in self._objects:
                parent, surfaces = self._mount(shape.link), self._model.object_surfaces(shape)
                self._bodies[name] = [self._mesh(parent, surface, OBJECT) for surface in surfaces]
            if self._objects.get(name) is not shape:
                for mesh, _ in self._bodies[name]:
                    _place(mesh, shape.T_link_shape)
                self._objects[name] = shape
        if selected != self._gripped:
            if self._gripped:
                self._grip.remove()
            if selected:
                parent, move = self._mount(objects[selected].link), self._session.move_selected
                self._grip = self._handles(parent, 0.15 * self._size, move)
            self._gripped = selected

    def _draw_path(self) -> None:
        plan = self._session.plan
        if plan is self._plan:
            return
        if self._path:
            self._path.remove()
        self._plan, self._path = plan, None
        if plan and plan.success:
            q = plan.positions_at(np.linspace(0, plan.duration, PATH_POINTS))
            points = self._session.chain.pose(q)[:, :3, 3]
            segments = np.stack([points[:-1], points[1:]], axis=1)
            self._path = self._api.add_line_segments(
                self._name(""), segments, PATH, thickness=4, thickness_units="screen"
            )

    def _tint(self, tints: dict[str, Rgb]) -> None:
        if self._session.selected:
            tints.setdefault(self._session.selected, SELECTED)
        for name in tints.keys() | self._tints.keys():
            for mesh, own in self._bodies.get(name, []):
                mesh.color = tints.get(name, own)
        self._floor.plane_color = GROUND if FLOOR in self._bodies else tints.get(FLOOR, GROUND)
        self._tints = tints


def _place(node: Any, T: FloatArray) -> None:
    node.position, node.wxyz = T[:3, 3], np.roll(spatial.quat_xyzw(T), 1)
