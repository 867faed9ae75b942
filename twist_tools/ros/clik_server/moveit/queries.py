"""compute_ik, compute_fk and check_state_validity."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Vector3
from moveit_msgs.msg import ContactInformation

from twist_tools import spatial
from twist_tools.collision import Scene
from twist_tools.collision.parts import TOOL_POINT
from twist_tools.kinematics import Chain, IKSolver
from twist_tools.ros.clik_server.goals import checked_pose
from twist_tools.ros.clik_server.ik_service import IKSettings
from twist_tools.ros.clik_server.moveit.group import Group, Measured
from twist_tools.ros.clik_server.moveit.refusals import (
    MoveItError,
    error_code,
    refuse_constraints,
    refusing_as,
)
from twist_tools.ros.messages.geometry import pose_numbers, pose_stamped


class Queries:
    """Each fills in its response, or raises `MoveItError`. `object_id` names a body for MoveIt."""

    def __init__(
        self,
        group: Group,
        settings: IKSettings,
        now: Callable[[], Any],
        object_id: Callable[[str], str],
    ) -> None:
        self._group, self._settings, self._now, self._object_id = group, settings, now, object_id
        self._chains = lru_cache(8)(self._make_chain)
        self._solvers = lru_cache(8)(self._make_solver)

    def compute_ik(self, call: Any, response: Any, measured: Measured) -> None:
        request, group = call.ik_request, self._group
        group.check_name(request.group_name)
        refuse_constraints(request.constraints)
        goal, link = request.pose_stamped, request.ik_link_name
        if len(request.pose_stamped_vector) > 1:
            raise MoveItError("INVALID_LINK_NAME", "the group has one tip, so it takes one pose")
        if len(request.ik_link_names) > len(request.pose_stamped_vector):
            text = "ik_link_names has more entries than pose_stamped_vector"
            raise MoveItError("INVALID_LINK_NAME", text)
        if request.pose_stamped_vector:
            goal, link = request.pose_stamped_vector[0], "".join(request.ik_link_names)
        state = group.state(measured, request.robot_state)
        tool = group.tool_for(link, state, group.chain)
        chain = group.chain if tool is None else self._chains(tool.tobytes())
        solver = self._solvers(chain, group.scene(state) if request.avoid_collisions else None)
        with refusing_as("GOAL_STATE_INVALID"):
            T_frame_goal = checked_pose(pose_numbers(goal.pose), "pose")
            T_base_goal = group.frame_pose(goal.header.frame_id, measured) @ T_frame_goal
            result = solver.solve_batch([T_base_goal], state.q)[0]  # releases the GIL
        if result.success:
            response.solution = group.state_message(state._replace(q=result.q.tolist()))
            response.error_code = error_code("SUCCESS")
        else:
            response.error_code = error_code("NO_IK_SOLUTION", solver.explain(result))

    def _make_chain(self, tool: bytes) -> Chain:
        return self._group.chain.with_tool(np.frombuffer(tool).reshape(4, 4))

    def _make_solver(self, chain: Chain, scene: Scene | None) -> IKSolver:
        settings = self._settings
        return IKSolver(
            chain,
            settings.ik_position_tolerance,
            settings.ik_orientation_tolerance,
            max_iterations=settings.ik_max_iterations or None,
            scene=scene,
        )

    def compute_fk(self, request: Any, response: Any, measured: Measured) -> None:
        """As in MoveIt, the links that are known are answered even if others are not."""
        group, frame = self._group, request.header.frame_id or self._group.model_frame
        if not request.fk_link_names:
            raise MoveItError("INVALID_LINK_NAME", "fk_link_names is empty")
        state = group.state(measured, request.robot_state).complete()
        T_frame_base, stamp = spatial.inverse(group.frame_pose(frame, measured)), self._now()
        refusal = None
        for link in request.fk_link_names:
            try:
                pose = pose_stamped(T_frame_base @ group.link_pose(link, state), frame)
            except MoveItError as error:
                refusal = refusal or error
                continue
            pose.header.stamp = stamp
            response.pose_stamped.append(pose)
            response.fk_link_names.append(link)
        if refusal:
            raise refusal
        response.error_code = error_code("SUCCESS")

    def check_state_validity(self, request: Any, response: Any, measured: Measured) -> None:
        group = self._group
        group.check_name(request.group_name or group.name)
        refuse_constraints(request.constraints)
        state = group.state(measured, request.robot_state).complete()
        scene = group.scene(state)
        names = scene.snapshot().touching(state.q)
        response.valid = not names
        if names:
            unknown = dict.fromkeys("xyz", math.nan)
            contact = ContactInformation(
                position=Point(**unknown), normal=Vector3(**unknown), depth=math.nan
            )
            contact.header.frame_id, contact.header.stamp = group.model_frame, self._now()
            contact.contact_body_1, contact.contact_body_2 = map(self._object_id, names)
            contact.body_type_1, contact.body_type_2 = (_body_type(scene, name) for name in names)
            response.contacts = [contact]


def _body_type(scene: Scene, name: str) -> Any:
    if name in scene.links or name == TOOL_POINT:
        return ContactInformation.ROBOT_LINK
    held = scene.holder(name)
    return ContactInformation.ROBOT_ATTACHED if held else ContactInformation.WORLD_OBJECT
