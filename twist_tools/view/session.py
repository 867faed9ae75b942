"""What the page shows, and what its controls do."""

import copy
import math
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from twist_tools import spatial
from twist_tools.collision.scene_editor import SceneEditor
from twist_tools.kinematics import Chain, IKSolver, Status
from twist_tools.planning import LimitSettings, Plan, Planner, Waypoint
from twist_tools.spatial import FloatArray

# What a goal holds the tool to, as options of `IKSolver` and of `Waypoint`.
HOLDS: dict[str, dict[str, Any]] = {
    "position and orientation": {},
    "position and z axis": {"free_axis": "z"},
    "position only": {"position_only": True},
}
MAX_PAIRS = 12  # that are named at once
SAME = 1e-3  # rad or m, within which two configurations are one


class Session:
    """An arm with a start, a goal, the goal's solutions, and perhaps a plan between them.

    - `q`: the chosen solution or, if `failure` says why there is none, the closest configuration.
    - `solutions`: the one that followed the goal, clear or not, and then the clear others.
    - `time`: the moment of the plan that is shown.
    - `editor`: None if collisions are not checked.
    """

    def __init__(
        self,
        chain: Chain,
        start: ArrayLike,
        editor: SceneEditor | None,
        limits: LimitSettings | None = None,
        file: Path = Path("scene.yaml"),
    ) -> None:
        self.chain, self.editor, self.file = chain, editor, file
        self.scene = editor.scene if editor else None
        self.start = self.q = self._seed = chain.configuration(start, "start")
        self.goal = chain.pose(self.start)
        self.solutions: list[FloatArray] = []
        self.index = 0
        self.failure = ""
        self.plan: Plan | None = None
        self.time = 0.0
        self.selected: str | None = None
        self._planner = Planner(chain, limits, scene=self.scene or False)
        self.set_hold("position and orientation" if chain.dof >= 6 else "position only")

    @property
    def shown(self) -> FloatArray:
        """The configuration to draw."""
        return self.plan.positions_at(self.time) if self.plan and self.plan.success else self.q

    @property
    def is_at_start(self) -> bool:
        return bool(abs(self.shown - self.start).max() < SAME)

    @property
    def is_position_only(self) -> bool:
        return "position_only" in HOLDS[self.hold]

    def set_hold(self, hold: str) -> None:
        self.hold = hold
        self._follower = IKSolver(self.chain, nearest=True, **HOLDS[hold])
        self._searcher = IKSolver(self.chain, scene=self.scene, **HOLDS[hold])
        self.set_goal(self.goal)

    def set_goal(self, T_base_goal: ArrayLike) -> None:
        """Follow a goal on the arm's own branch, into a collision too, so that it never jumps."""
        result = self._follower.solve(T_base_goal, self._seed)
        self.goal, self.q = np.array(T_base_goal, float), result.q
        self.failure = "" if result.success else self._follower.explain(result)
        self._find_solutions()

    def step(self, by: int) -> None:
        """Choose a later solution or an earlier one."""
        if self.solutions:
            self.index = (self.index + by) % len(self.solutions)
            self.q = self._seed = self.solutions[self.index]
            self.plan = None

    def start_here(self) -> None:
        """Make what is shown the start, and the goal."""
        self.start = self.shown
        self.return_to_start()

    def return_to_start(self) -> None:
        self._seed = self.start
        self.set_goal(self.chain.pose(self.start))

    def contacts(self) -> list[tuple[str, str]]:
        """Return the pairs that touch in what is shown, up to `MAX_PAIRS`."""
        pairs: list[tuple[str, str]] = []
        q, scene = self.shown, self.scene
        while scene and len(pairs) < MAX_PAIRS and (pair := scene.snapshot().touching(q)):
            pairs.append(pair)
            scene = copy.copy(scene)  # a query names one pair, so a copy allows it and asks again
            scene.allow(*pair)
        return pairs

    def make_plan(self, path: str, is_cancelled: Callable[[], bool] = lambda: False) -> None:
        """Plan from the start: on a "line" to the goal, or by "free" motion to the solution."""
        if path == "free" and self.solutions:
            waypoint = Waypoint(joints=self.q)
        else:
            waypoint = Waypoint(self.goal, path=path, **HOLDS[self.hold])
        plan = self._planner.plan(self.start, [waypoint], is_cancelled=is_cancelled)
        if plan.success and abs((end := plan.positions_at(plan.duration)) - self.q).max() > SAME:
            self._seed = end  # a line ends on the start's branch
            self.set_goal(self.goal)
        self.plan, self.time = (None if plan.status == Status.STOPPED else plan), 0.0

    def seek(self, time: float) -> None:
        self.time = min(max(time, 0.0), self.plan.duration if self.plan else 0.0)

    def add_box(self) -> None:
        """Stand a box on the base link's plane, the first beside the arm, and select it."""
        assert self.editor
        taken = {*self.editor.objects, *self.chain.robot.links}
        number = next(n for n in count(1) if f"box_{n}" not in taken)
        size = self.chain.reach.size
        x, y = self.chain.pose(self.start)[:2, 3]
        angle = math.atan2(y, x) + 0.7 * number
        sides = np.round(size * np.array([0.12, 0.12, 0.4]), 3)
        centre = [0.55 * size * math.cos(angle), 0.55 * size * math.sin(angle), sides[2] / 2]
        self.editor.add_box(f"box_{number}", sides, spatial.pose(np.round(centre, 4)))
        self.selected = f"box_{number}"
        self._find_solutions()

    def select(self, name: str | None) -> None:
        self.selected = name if self.editor and name in self.editor.objects else None

    def move_selected(self, T_link_object: ArrayLike) -> None:
        if self.editor and self.selected:
            self.editor.move(self.selected, T_link_object)
            self._find_solutions()

    def resize_selected(self, size: ArrayLike) -> None:
        if self.editor and self.selected:
            self.editor.resize(self.selected, size)
            self._find_solutions()

    def remove_selected(self) -> None:
        if self.editor and self.selected:
            self.editor.remove(self.selected)
            self.selected = None
            self._find_solutions()

    def save(self) -> str:
        """Write the scene file, and return a sentence that says where."""
        assert self.editor
        asked, self.file = self.file, self.editor.save(self.file)
        spared = f"; {asked.name} holds something else, and is left as it is"
        return f"Saved {self.file.absolute()}{spared if self.file != asked else ''}"

    def _find_solutions(self) -> None:
        """The goal or the scene has changed, so any plan is out of date."""
        self.plan, self.index, self.solutions = None, 0, []
        if not self.failure:
            self._seed = self.q
            others = self._searcher.solve_all(self.goal, self.q).q
            self.solutions = [self.q, *(q for q in others if abs(q - self.q).max() > SAME)]
