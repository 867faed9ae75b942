"""The node's `Scene`: built from its parameters, and kept up with joint states and tf."""

import copy

import numpy as np
from rclpy.node import Node

from twist_tools.collision import Scene, SceneSettings
from twist_tools.errors import GeometryError, InvalidInputError
from twist_tools.frames import TransformError
from twist_tools.kinematics import Chain, Status
from twist_tools.ros.clik_server.goals import GoalResolver, StampedGoal
from twist_tools.ros.clik_server.joint_states import JointStates
from twist_tools.spatial import FloatArray

FOLLOW_PERIOD = 0.02  # s
DEADBAND = 2e-4  # rad or m; encoder noise below this does not rebuild the scene
REPORT_AFTER = 3.0  # s, by when DDS has delivered what is being published


class LiveScene:
    """`scene` is None if checking is off or impossible.

    While `fault` is set, the scene lacks something that it should have, and nothing may move.
    """

    def __init__(
        self,
        node: Node,
        settings: SceneSettings,
        chain: Chain,
        frames: GoalResolver,
        joint_states: JointStates,
    ) -> None:
        self.scene: Scene | None = None
        self._fault: tuple[Status, str] | None = None
        self.lacking: dict[str, str] = {}
        """Why each object is missing that was sent on a topic, where no reply can refuse it."""
        self._log, self._frames, self._joint_states = node.get_logger(), frames, joint_states
        self._file = settings.scene
        self._awaited: list[str] = []  # the file's tf frames, until it is loaded
        self._has_news = False  # of joint states
        if not settings.collision_checking:
            self._log.warning("collision_checking is false: nothing keeps the arm from colliding")
            return
        try:
            self.scene = scene = settings.empty_scene(chain)
        except GeometryError as error:
            self._fault = Status.COLLISION, str(error)
            self._log.error(f"motion is refused, and IK is unchecked: {error}")
            return
        if self._file:
            self._trial = copy.copy(scene)  # it keeps the file's meshes in memory
            self._trial.load(self._file, self._note_frame)
            self._load_file()
        if scene.joints:
            joint_states.listeners.append(self._note_states)
        if scene.joints or self._awaited:
            node.create_timer(FOLLOW_PERIOD, self.refresh)
        self._reporter = node.create_timer(REPORT_AFTER, self._report)

    @property
    def fault(self) -> tuple[Status, str] | None:
        if self._fault or not (causes := list(self.lacking.values())):
            return self._fault
        return Status.COLLISION, causes[0]

    @property
    def why_none(self) -> str:
        """Why `scene` is None."""
        cause = self._fault[1] if self._fault else "collision_checking is false"
        return f"there is no scene: {cause}"

    def refresh(self) -> None:
        """Bring the scene up to date with what has been received."""
        if not self.scene:
            return
        if self._awaited:
            self._load_file()
        if not self._has_news:
            return
        self._has_news = False
        assumed, moved = self.scene.assumed, {}
        for name, known in self.scene.joints.items():
            position = self._joint_states.position(name)
            if position is None or abs(position) > 1e9:
                continue
            if name in assumed or abs(position - known) > DEADBAND:
                moved[name] = position
        if moved:
            self.scene.set_joints(moved)

    def _note_states(self) -> None:
        self._has_news = True

    def _note_frame(self, frame: str) -> FloatArray:
        self._awaited.append(frame)
        return np.eye(4)

    def _look_up(self, frame: str) -> FloatArray:
        return self._frames.in_base(StampedGoal(np.eye(4), frame.removeprefix("/"), 0))

    def _load_file(self) -> None:
        assert self.scene
        try:
            poses = {frame: self._look_up(frame) for frame in dict.fromkeys(self._awaited)}
            self.scene.load(self._file, poses.__getitem__)
        except TransformError as error:
            self._fault = Status.NO_TRANSFORM, f"the scene {self._file} waits for tf: {error}"
        except (InvalidInputError, KeyError) as error:  # the file has changed since the start
            self._fault = Status.COLLISION, f"the scene cannot be loaded: {error}"
            self._awaited = []
        else:
            self._fault, self._awaited = None, []
            self._has_news = True  # states override the file's joints

    def _report(self) -> None:
        assert self.scene
        self._reporter.cancel()
        self.refresh()
        for note in self.scene.notes + ([self._fault[1]] if self._fault else []):
            self._log.warning(note)
