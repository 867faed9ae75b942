"""The page's controls."""

from collections.abc import Callable
from typing import Any

import numpy as np
import viser

from twist_tools import spatial
from twist_tools.spatial import FloatArray
from twist_tools.view import notes
from twist_tools.view.fields import Field, VectorField, on_edit
from twist_tools.view.session import HOLDS, Session
from twist_tools.view.stage import Post

PATHS = {"any clear way": "free", "straight line": "line"}
NOTHING = "(none)"


class Panel:
    """Shows a session's state, and posts what is pressed or typed. `plan` takes a kind of path."""

    def __init__(
        self, gui: viser.GuiApi, session: Session, post: Post, plan: Callable[[str], None]
    ) -> None:
        self._gui, self._session, self._post = gui, session, post
        self._saved = ""
        with gui.add_folder("Goal: drag its arrows and arcs"):
            self._add_goal_controls()
        with gui.add_folder("Motion"):
            self._add_motion_controls(plan)
        if session.editor:
            with gui.add_folder("Scene: click an object to move it"):
                self._add_scene_controls()
        else:
            self._error = gui.add_html("")

    def _buttons(self, label: str, actions: dict[str, Callable[[], None]]) -> Any:
        group = self._gui.add_button_group(label, list(actions))

        @group.on_click
        async def _(_: object) -> None:
            self._post(actions[group.value])

        return group

    def _button(self, label: str, action: Callable[[], None], **style: Any) -> Any:
        button = self._gui.add_button(label, **style)

        @button.on_click
        async def _(_: object) -> None:
            self._post(action)

        return button

    def _pose_fields(
        self, pose: Callable[[], FloatArray], action: Callable[[FloatArray], None]
    ) -> tuple[Field, Field]:
        """Add fields for a position and for angles. A change of one leaves the other exact."""

        def shift(xyz: FloatArray) -> None:
            action(spatial.pose(xyz, quat_xyzw=spatial.quat_xyzw(pose())))

        def turn(rpy: FloatArray) -> None:
            action(spatial.pose(pose()[:3, 3], rpy=np.radians(rpy)))

        return (
            VectorField(self._gui, "xyz (m)", 3, self._post, shift),
            VectorField(self._gui, "rpy (°)", 1, self._post, turn),
        )

    def _add_goal_controls(self) -> None:
        gui, session = self._gui, self._session
        self._goal_note = gui.add_html("")
        steps = {"Previous": lambda: session.step(-1), "Next": lambda: session.step(1)}
        self._buttons("Solution", steps)
        self._goal_fields = self._pose_fields(lambda: session.goal, session.set_goal)
        hold = gui.add_dropdown("Match", list(HOLDS), initial_value=session.hold)
        on_edit(hold, self._post, session.set_hold)

    def _add_motion_controls(self, plan: Callable[[str], None]) -> None:
        gui, session = self._gui, self._session
        path = gui.add_dropdown("Path", list(PATHS))
        self._buttons("Start", {"Set here": session.start_here, "Go back": session.return_to_start})
        self._button("Plan and play", lambda: plan(PATHS[path.value]), icon=viser.Icon.PLAYER_PLAY)
        self._plan_note = gui.add_html("")
        self._slider = gui.add_slider("Time (s)", 0.0, 1.0, 0.01, 0.0)
        self._time = Field(self._slider, 2, self._post, session.seek)

    def _add_scene_controls(self) -> None:
        gui, session = self._gui, self._session
        self._buttons("Objects", {"Add a box": session.add_box, "Remove": session.remove_selected})
        self._names: dict[str, str | None] = {NOTHING: None}
        self._choice: Any = gui.add_dropdown("Selected", [NOTHING])
        on_edit(self._choice, self._post, lambda label: session.select(self._names.get(label)))
        self._object_fields = self._pose_fields(self._selected_pose, session.move_selected)
        self._sides = VectorField(gui, "Size (m)", 3, self._post, session.resize_selected)
        self._button("Save the scene", self._save, icon=viser.Icon.DEVICE_FLOPPY, color="gray")
        self._error = gui.add_html("")
        self._save_note = gui.add_html("")

    def _selected_pose(self) -> FloatArray:
        editor, name = self._session.editor, self._session.selected
        return editor.objects[name].T_link_shape if editor and name else np.eye(4)

    def _save(self) -> None:
        self._saved = self._session.save()
        print(self._saved, flush=True)

    def show_warnings(self, warnings: list[str]) -> None:
        if warnings:
            with self._gui.add_folder(f"Warnings ({len(warnings)})", expand_by_default=False):
                self._gui.add_html(notes.note(notes.WARNING, "", warnings))

    def show_planning(self) -> None:
        self._plan_note.content = notes.note(notes.PLAIN, "Planning…")

    def draw(self, contacts: list[tuple[str, str]], error: str) -> None:
        session, plan = self._session, self._session.plan
        self._error.content = notes.note(notes.BAD, "Refused", [error]) if error else ""
        self._goal_note.content = notes.goal_note(session, contacts)
        self._plan_note.content = notes.plan_note(session)
        _show_pose(self._goal_fields, session.goal)
        self._slider.disabled = not (plan and plan.success)
        self._slider.max = (
            float(np.ceil(100 * plan.duration) / 100) if plan and plan.duration else 1.0
        )
        self._time.show(session.time if plan else 0.0)
        if session.editor:
            self._draw_scene_controls()

    def _draw_scene_controls(self) -> None:
        editor, selected = self._session.editor, self._session.selected
        assert editor
        labels = {name: f"{shape.kind}: {name}" for name, shape in editor.objects.items()}
        self._names = {NOTHING: None} | {label: name for name, label in labels.items()}
        if self._choice.options != tuple(self._names):
            self._choice.options = tuple(self._names)
        self._choice.value = labels[selected] if selected else NOTHING
        shape = editor.objects[selected] if selected else None
        for field in self._object_fields:
            field.control.visible = bool(shape)
        self._sides.control.visible = bool(shape and shape.kind == "box")
        _show_pose(self._object_fields, self._selected_pose())
        if shape and shape.kind == "box":
            self._sides.show(shape.dimensions)
        if editor.is_saved and self._saved:
            self._save_note.content = notes.note(notes.GOOD, "", [self._saved])
        else:
            title = "" if editor.is_saved else "Not saved yet"
            where = f"File: {self._session.file}"
            self._save_note.content = notes.note(notes.PLAIN, title, [where])


def _show_pose(fields: tuple[Field, Field], T: FloatArray) -> None:
    """Angles that were typed stay, though others may give the same rotation."""
    position, angles = fields
    position.show(T[:3, 3])
    rpy = angles.numbers
    if rpy is None or not np.allclose(spatial.pose(T[:3, 3], rpy=np.radians(rpy)), T, atol=1e-3):
        rpy = np.degrees(spatial.euler_angles(T))
    angles.show(rpy)
