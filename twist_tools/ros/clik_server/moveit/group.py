"""The chain as a MoveIt planning group: its states, its links and the frames around it."""

import copy
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from moveit_msgs.msg import RobotState

from twist_tools import spatial
from twist_tools.collision import Scene, Snapshot
from twist_tools.collision._checker import Checker
from twist_tools.errors import InvalidInputError, suggest
from twist_tools.kinematics import Chain
from twist_tools.kinematics.tree import Layout, Tree
from twist_tools.ros.clik_server.joint_states import read_positions
from twist_tools.ros.clik_server.live_scene import DEADBAND, LiveScene
from twist_tools.ros.clik_server.moveit.refusals import MoveItError, refusing_as
from twist_tools.spatial import FloatArray
from twist_tools.urdf.joint import Joint

LOCK_TOLERANCE = 0.005  # rad or m by which a request may have a locked joint off its position

Measured = Mapping[str, float]  # the joint states when a request came


class State(NamedTuple):
    """The chain's joints and the `others`. Those in `unknown` have no position but mid-range."""

    q: list[float]
    others: tuple[tuple[str, float], ...]
    unknown: list[str]

    def complete(self) -> "State":
        if self.unknown:
            raise MoveItError(
                "INVALID_ROBOT_STATE",
                f"neither the request nor joint_states gives {', '.join(self.unknown)}",
            )
        return self


class Group:
    """`look_up` gives T_base_frame from tf. Threads may share a group."""

    def __init__(
        self,
        name: str,
        chain: Chain,
        live: LiveScene,
        frame_prefix: str,
        look_up: Callable[[str], FloatArray],
    ) -> None:
        self.name, self.chain = name, chain
        self._live, self._prefix, self._look_up = live, frame_prefix.removeprefix("/"), look_up
        self.model_frame = self._prefix + chain.robot.ancestry(chain.base)[0][-1]
        self._tree = Tree(chain.route)
        self._joints = [*chain.joint_names, *self._tree.defaults, *chain.route.locked]
        self._kinematics = lru_cache(8)(self._make_kinematics)
        self._posed = lru_cache(4)(self._make_posed)

    def check_name(self, name: str) -> None:
        if name != self.name:
            text = f"group_name is {name!r:.80}; the only group is {self.name!r}"
            raise MoveItError("INVALID_GROUP_NAME", text)

    def state(self, measured: Measured, message: RobotState | None = None) -> State:
        """Return the measured state, with a request's positions in place of its own."""
        positions = {**measured, **(self._given(message) if message else {})}
        names, scene = self.chain.joint_names, self._live.scene
        q = [
            positions.get(*pair) for pair in zip(names, self.chain.mid_range.tolist(), strict=True)
        ]
        usual = scene.joints if scene else self._tree.defaults
        others = {name: positions.get(name, position) for name, position in usual.items()}
        with refusing_as("INVALID_ROBOT_STATE"):
            others = self._tree.checked_positions(others)
        return State(q, tuple(others.items()), [name for name in names if name not in positions])

    def _given(self, message: RobotState) -> dict[str, float]:
        joints = message.joint_state
        with refusing_as("INVALID_ROBOT_STATE"):
            if message.multi_dof_joint_state.joint_names:
                raise InvalidInputError("multi_dof_joint_state is not supported")
            if message.attached_collision_objects:
                raise InvalidInputError(
                    "attached_collision_objects in a request are not supported; "
                    "send them on attached_collision_object"
                )
            if joints.position and not joints.name:
                raise InvalidInputError("joint_state has positions, and no names")
            found = read_positions(joints, "joint_state", self._joints, self.chain.robot)
            given = {n: q for n, q in zip(self._joints, found, strict=True) if q is not None}
            for name, position in self.chain.route.locked.items():
                if abs(given.get(name, position) - position) > LOCK_TOLERANCE:
                    raise InvalidInputError(
                        f"joint_state has {name!r} at {given[name]:g}; it is locked at {position:g}"
                    )
        return given

    def state_message(self, state: State) -> RobotState:
        """Return every joint that moves, mimics too, with the chain's first."""
        robot, message = self.chain.robot, RobotState()
        positions = dict(zip(self.chain.joint_names, state.q, strict=True))
        positions |= {**dict(state.others), **self.chain.route.locked}
        for joint, _, _ in self._tree.steps:
            if joint.moves and joint.mimics:
                leader, multiplier, offset = robot.drive(joint)
                positions[joint.name] = multiplier * positions.get(leader.name, 0.0) + offset
        message.joint_state.header.frame_id = self.model_frame
        message.joint_state.name = list(positions)
        message.joint_state.position = list(map(float, positions.values()))
        return message

    def scene(self, state: State) -> Scene:
        """Return the node's scene, or a copy with the state's joints off the chain."""
        scene, fault = self._live.scene, self._live.fault
        if not scene or fault:
            text = fault[1] if fault else self._live.why_none
            raise MoveItError("COLLISION_CHECKING_UNAVAILABLE", text)
        known = scene.joints
        if all(abs(position - known[name]) <= DEADBAND for name, position in state.others):
            return scene
        return self._posed(scene.snapshot(), state.others)

    def _make_posed(self, _: Snapshot, others: tuple[tuple[str, float], ...]) -> Scene:
        """The snapshot is for the cache, to tell when the node's scene has changed."""
        assert self._live.scene
        scene = copy.copy(self._live.scene)
        scene.set_joints(dict(others))
        return scene

    def link_named(self, frame: str) -> str:
        """Return a frame's name without what tf puts before the names of links."""
        frame = frame.removeprefix("/")
        return frame if frame in self.chain.robot.links else frame.removeprefix(self._prefix)

    def link_pose(self, name: str, state: State) -> FloatArray:
        """Return T_base_link."""
        frame, T_frame_link = self._mount(name, state)
        return np.asarray(
            self._kinematics(state.others)[1].frame_pose(state.q, frame) @ T_frame_link
        )

    def tool_for(self, name: str, state: State, chain: Chain) -> FloatArray | None:
        """Return a link's pose in the tool of `chain`, or None if they coincide. "" is the tip."""
        frame, T_frame_link = self._mount(name or chain.tip, state)
        tip_frame, T_frame_tip = self._mount(chain.tip, state)
        if frame != tip_frame:
            text = f"the link {name!r} is not fixed to the group's tip {chain.tip!r}"
            raise MoveItError("INVALID_LINK_NAME", text)
        T_tool_link = spatial.inverse(T_frame_tip @ chain.tool) @ T_frame_link
        return None if abs(T_tool_link - np.eye(4)).max() < 1e-12 else T_tool_link

    def frame_pose(self, frame: str, measured: Measured) -> FloatArray:
        """Return the latest T_base_frame. A link needs no tf, if its joints have been measured."""
        frame, route = frame or self.model_frame, self.chain.route

        def is_known(joint: Joint) -> bool:
            leader = route.robot.drive(joint).leader.name
            return not joint.moves or leader in measured or leader in route.locked

        if (link := self.link_named(frame)) == route.base:
            return np.eye(4)
        if link in self._tree.links_from(route.base, is_known):
            return self.link_pose(link, self.state(measured))
        return self._look_up(frame.removeprefix("/"))

    def _mount(self, name: str, state: State) -> Any:
        mounts = self._kinematics(state.others)[0].mounts
        if (link := self.link_named(name)) not in mounts:
            text = f"the link {name!r:.80} is unknown; {suggest(link, mounts)}"
            raise MoveItError("INVALID_LINK_NAME", text)
        return mounts[link]

    def _make_kinematics(self, others: tuple[tuple[str, float], ...]) -> tuple[Layout, Checker]:
        """A checker without parts places the links, also where there is no scene."""
        layout = self._tree.layout(dict(others))
        return layout, Checker(self.chain.dof, layout.frames, [], np.zeros((0, 0)), [], 0.0)
