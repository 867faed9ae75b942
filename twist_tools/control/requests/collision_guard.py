"""Keeps a motion up with a scene that changes."""

from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Literal

import numpy as np

from twist_tools.collision import Scene, Snapshot
from twist_tools.control.requests.goals import GoalHandle
from twist_tools.control.servo import Servo
from twist_tools.errors import GeometryError
from twist_tools.kinematics import Chain, Status
from twist_tools.planning import Outcome, Plan
from twist_tools.planning.planner import scene_for

SceneArgument = Scene | Literal[False] | None  # None for `Scene(chain)`; False for no checks


class CollisionGuard:
    """Holds a driver's `scene`. `refusal` is set if there should be one, and it cannot be built."""

    def __init__(self, chain: Chain, scene: SceneArgument, threaded: bool) -> None:
        self.scene: Scene | None = None
        self.refusal: Outcome | None = None
        try:
            self.scene = scene_for(chain, scene)
        except GeometryError as error:
            self.refusal = Outcome(Status.COLLISION, str(error))
        self._worker = ThreadPoolExecutor(1) if threaded else None  # not behind a long planning
        self._next: Future[Snapshot] | None = None
        if self.scene:
            _ = self.scene.snapshot().model.close_pairs  # found now, and not as a stream begins
        self._plan: Plan | None = None
        self._clear_in: Snapshot | None = None
        self._check: Future[tuple[Snapshot, Outcome | None]] | None = None

    def note_joints(self, positions: Mapping[str, float]) -> None:
        """Take measured positions, of which the scene needs those off the chain."""
        if self.scene:
            self.scene.set_joints({n: positions[n] for n in self.scene.joints if n in positions})

    def snapshot(self, chain: Chain) -> Snapshot | None:
        """Return the scene as it is, for a stream to begin in."""
        self._next = None
        return self.scene.snapshot(chain) if self.scene else None

    def refresh(self, servo: Servo, chain: Chain) -> None:
        """Give a stream the changed scene, once that is laid out."""
        if not self._next and self.scene and self.scene.changed_since(servo.snapshot):
            if not self._worker:
                servo.use_scene(self.scene.snapshot(chain))
                return
            self._next = self._worker.submit(self.scene.snapshot, chain)
        if self._next and self._next.done():
            snapshot, self._next = self._next.result(), None
            servo.use_scene(snapshot)

    def supervise(self, handle: GoalHandle) -> Outcome | None:
        """Return why a goal that is under way must stop, once that is known."""
        plan = handle.plan
        if not (self.scene and plan and plan.scene):
            return None
        if plan is not self._plan:
            self._plan, self._clear_in, self._check = plan, plan.scene, None
        assert self._clear_in
        if not self._check and self.scene.changed_since(self._clear_in):
            arguments = plan, handle.progress, self._clear_in
            if not self._worker:
                self._clear_in, fault = self._check_rest(*arguments)
                return fault
            self._check = self._worker.submit(self._check_rest, *arguments)
        if self._check and self._check.done():
            (self._clear_in, fault), self._check = self._check.result(), None
            return fault
        return None

    def _check_rest(
        self, plan: Plan, progress: float, before: Snapshot
    ) -> tuple[Snapshot, Outcome | None]:
        """The arm may go on backing out of an old contact, and stops at a new one."""
        assert self.scene and plan.spline
        snapshot, knots = (
            self.scene.snapshot(plan.spline.limits.chain),
            plan.spline.knot_positions(),
        )
        lengths = np.linalg.norm(np.diff(knots, axis=0), axis=1).cumsum()
        rest = knots[np.searchsorted(lengths, progress * lengths[-1]) :]
        if (names := snapshot.touching(rest[0])) and not before.collides(rest[0]):
            cause = f"{names[0]!r} now touches {names[1]!r}"
        elif contact := snapshot.check_path(rest):
            cause = f"further along the path, {contact}"
        else:
            return snapshot, None
        return snapshot, Outcome(Status.COLLISION, f"the scene changed: {cause}")
