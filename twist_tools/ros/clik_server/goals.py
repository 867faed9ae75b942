"""From a request's PoseStamped to T_base_goal."""

import math
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, NamedTuple

from geometry_msgs.msg import Pose, PoseStamped
from rclpy.node import Node

from twist_tools import spatial
from twist_tools.errors import InvalidInputError
from twist_tools.frames import TransformError
from twist_tools.frames.waiting import WaitQueue
from twist_tools.kinematics import Status
from twist_tools.ros.common.replies import when_ready
from twist_tools.ros.common.tf_source import TfSource
from twist_tools.ros.common.tf_waiter import TfWaiter
from twist_tools.ros.messages.geometry import pose_numbers, stamp_ns
from twist_tools.spatial import FloatArray

MAX_WAITING = 1000
FIELDS = (*(f"position.{axis}" for axis in "xyz"), *(f"orientation.{axis}" for axis in "xyzw"))
UNFILLED = ((0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0), (0.0,) * 7)


def checked_pose(numbers: tuple[float, ...], name: str) -> FloatArray:
    """Return the pose of `pose_numbers`, or say what is wrong with the field `name`."""
    try:
        return spatial.pose(numbers[:3], quat_xyzw=numbers[3:])
    except InvalidInputError:
        for field, value in zip(FIELDS, numbers, strict=True):
            if not math.isfinite(value):
                raise InvalidInputError(f"{name}.{field} is {value}; expected a number") from None
    x, y, z, w = numbers[3:]
    hint = "; w is 1 unless it is given, so give all of x, y, z and w" if w == 1.0 else ""
    raise InvalidInputError(
        f"{name}.orientation (x {x:g}, y {y:g}, z {z:g}, w {w:g}) has length "
        f"{math.hypot(x, y, z, w):.4g}; expected a unit quaternion, to within 0.02{hint}"
    )


class StampedGoal(NamedTuple):
    """A checked goal in its own frame, at a stamp in ns (0: the latest)."""

    T_frame_goal: FloatArray
    frame: str
    stamp: int


def read_pose(pose: Pose, frame: str, position_only: bool, name: str) -> FloatArray:
    return pose_from(pose_numbers(pose), frame, position_only, name)


def pose_from(numbers: tuple[float, ...], frame: str, position_only: bool, name: str) -> FloatArray:
    """Check the field `name`. A pose for a position only may have a quaternion of all zeros."""
    if not frame and numbers in UNFILLED:
        raise InvalidInputError(
            "the goal has nothing filled in; to mean the base link's own pose, name its frame"
        )
    if position_only and not any(numbers[3:]):
        numbers = (*numbers[:6], 1.0)
    return checked_pose(numbers, name)


def read_goal(message: PoseStamped, position_only: bool = False) -> StampedGoal:
    header = message.header
    T_frame_goal = read_pose(message.pose, header.frame_id, position_only, "goal.pose")
    return StampedGoal(T_frame_goal, header.frame_id.removeprefix("/"), stamp_ns(header.stamp))


class Waiting(NamedTuple):
    goal: StampedGoal
    accept: Callable[[FloatArray], Any]
    refuse: Callable[[Status, str], Any]
    reply: Future[Any]


class GoalResolver:
    """Brings goals into the base frame, letting each wait up to `tf_timeout` for its transform."""

    def __init__(self, node: Node, tf: TfSource, base_frame: str) -> None:
        self.base_frame = base_frame.removeprefix("/")
        self._tf = tf
        self._waiting = WaitQueue(self._accept, self._refuse, tf.settings.tf_timeout, ordered=False)
        self._waiter = TfWaiter(node, tf, self._retry)

    def in_base(self, goal: StampedGoal) -> FloatArray:
        """Return T_base_goal now, or raise `TransformError`."""
        if not goal.frame or goal.frame == self.base_frame:
            return goal.T_frame_goal
        return self._tf.lookup(self.base_frame, goal.frame, goal.stamp) @ goal.T_frame_goal

    def resolve(
        self,
        goal: StampedGoal,
        accept: Callable[[FloatArray], Any],
        refuse: Callable[[Status, str], Any],
    ) -> Any:
        """Return `accept(T_base_goal)` or `refuse(status, text)`; as a Future if the goal waits."""
        try:
            T_base_goal = self.in_base(goal)
        except TransformError as error:
            if not self._tf.settings.tf_timeout or len(self._waiting) >= MAX_WAITING:
                return refuse(Status.NO_TRANSFORM, str(error))
            entry = Waiting(goal, accept, refuse, Future())
            self._waiting.add(entry, error)
            self._waiter.wake()
            return entry.reply
        return accept(T_base_goal)

    def refuse_waiting(self, status: Status, text: str) -> None:
        """Answer every goal that still waits, so that none is accepted later."""
        for entry in self._waiting.take_all():
            when_ready(entry.refuse(status, text), entry.reply.set_result)

    def _retry(self) -> bool:
        self._waiting.retry()
        return bool(self._waiting)

    def _accept(self, entry: Waiting) -> None:
        when_ready(entry.accept(self.in_base(entry.goal)), entry.reply.set_result)

    def _refuse(self, entry: Waiting, error: TransformError) -> None:
        when_ready(entry.refuse(Status.NO_TRANSFORM, str(error)), entry.reply.set_result)
