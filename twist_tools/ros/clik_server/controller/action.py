"""A client of FollowJointTrajectory.

It calls the action's services itself. rclpy's client would turn each feedback, and each status of
every goal that the controller still remembers, into message objects.
"""

import os
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from action_msgs.msg import GoalStatus, GoalStatusArray
from action_msgs.srv import CancelGoal
from control_msgs.action import FollowJointTrajectory
from rclpy.node import Node
from trajectory_msgs.msg import JointTrajectory
from unique_identifier_msgs.msg import UUID

from twist_tools.ros.common.description import LATCHED

# In a GoalStatusArray's bytes: where the entries start, their size, and the status within one.
FIRST_ENTRY, ENTRY_SIZE, STATUS_AT = 8, 28, 24
UNDER_WAY = (GoalStatus.STATUS_ACCEPTED, GoalStatus.STATUS_EXECUTING, GoalStatus.STATUS_CANCELING)


class TrajectoryAction:
    """`claimed` tells whether the controller has another client's goal."""

    def __init__(self, node: Node, name: str) -> None:
        self.claimed = False
        self.unanswered = 0
        """How many goals have been sent, and neither accepted nor rejected."""
        self._mark = os.urandom(8)  # begins the id of each of this client's goals
        self._accepted: UUID | None = None
        services = FollowJointTrajectory.Impl
        self._send = node.create_client(services.SendGoalService, f"{name}/_action/send_goal")
        self._result = node.create_client(services.GetResultService, f"{name}/_action/get_result")
        self._cancel = node.create_client(CancelGoal, f"{name}/_action/cancel_goal")
        status = f"{name}/_action/status"
        node.create_subscription(GoalStatusArray, status, self._read_status, LATCHED, raw=True)

    @property
    def is_offered(self) -> bool:
        return bool(self._send.service_is_ready())

    def send(
        self,
        trajectory: JointTrajectory,
        answered: Callable[[bool], None],
        ended: Callable[[int, Any], None],
    ) -> None:
        """`answered` gets whether the goal was accepted, and `ended` its status and its result."""
        request = self._send.srv_type.Request()
        request.goal_id = UUID(uuid=np.frombuffer(self._mark + os.urandom(8), np.uint8))
        request.goal.trajectory = trajectory
        self.unanswered += 1
        take = partial(self._take_answer, request.goal_id, answered, ended)
        self._send.call_async(request).add_done_callback(take)

    def cancel(self) -> None:
        """Cancel the last goal that was accepted, which has the controller hold where it is."""
        if self._accepted:
            request = CancelGoal.Request()
            request.goal_info.goal_id, self._accepted = self._accepted, None
            self._cancel.call_async(request)

    def _take_answer(self, goal_id: UUID, answered: Any, ended: Any, future: Any) -> None:
        self.unanswered = max(0, self.unanswered - 1)
        if future.result().accepted:
            self._accepted = goal_id
            result = self._result.call_async(self._result.srv_type.Request(goal_id=goal_id))
            result.add_done_callback(lambda done: ended(done.result().status, done.result().result))
        answered(future.result().accepted)

    def _read_status(self, data: bytes) -> None:
        self.claimed = any(
            data[at + STATUS_AT] in UNDER_WAY and not data.startswith(self._mark, at)
            for at in range(FIRST_ENTRY, len(data) - STATUS_AT, ENTRY_SIZE)
        )
