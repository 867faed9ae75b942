"""~/twist_command, ~/joint_jog and ~/target_pose."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from control_msgs.msg import JointJog
from geometry_msgs.msg import PoseStamped, Twist, TwistStamped
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy

from twist_tools import spatial
from twist_tools.control import Mode, Outcome
from twist_tools.errors import InvalidInputError
from twist_tools.frames import TransformError
from twist_tools.kinematics import Status
from twist_tools.kinematics.region import AXES
from twist_tools.relay.kinds import KINDS
from twist_tools.relay.wire import decode
from twist_tools.ros.clik_server.control_loop import ControlLoop
from twist_tools.ros.clik_server.goals import GoalResolver, StampedGoal, pose_from
from twist_tools.ros.common.tally import Tally
from twist_tools.ros.common.tf_source import TfSource
from twist_tools.ros.messages.geometry import stamp_ns, twist_numbers
from twist_tools.ros.messages.recoding import recode
from twist_tools.settings import Settings, setting

# Only the newest message counts, so a flood builds no backlog that would outlast it.
QOS = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)


@dataclass(frozen=True)
class StreamSettings(Settings):
    twist_type: str = setting(
        "twist_stamped",
        "The message on ~/twist_command: a TwistStamped, or a bare Twist.",
        choices=("twist_stamped", "twist"),
    )
    command_frame: str = setting(
        "", "The frame whose axes a twist has if it names none; empty for the base link."
    )
    linear_axes: str = setting(
        "", "The frame whose axes a twist's linear part has, whatever its header says."
    )
    angular_axes: str = setting(
        "", "The frame whose axes a twist's angular part has, whatever its header says."
    )
    command_point: str = setting(
        "", "The frame about whose origin twists turn the tool; empty for the tool's point."
    )
    linear_scale: float = setting(1.0, "Factor on a twist's linear part.", limits=(0.0, 1e3))
    angular_scale: float = setting(1.0, "Factor on a twist's angular part.", limits=(0.0, 1e3))
    position_only: bool = setting(False, "Whether ~/target_pose leaves the orientation free.")
    free_axis: str = setting(
        "", "The tool's axis about which ~/target_pose leaves the spin free.", choices=("", *AXES)
    )


class Streams:
    """A message that cannot be used brakes its stream. Each refusal is counted and logged."""

    def __init__(
        self,
        node: Node,
        settings: StreamSettings,
        loop: ControlLoop,
        tf: TfSource,
        goals: GoalResolver,
        tip_frame: str,
    ) -> None:
        self._settings, self._loop, self._driver = settings, loop, loop.driver
        self._tf, self._goals, self._tip_frame = tf, goals, tip_frame
        self._scales = np.repeat([settings.linear_scale, settings.angular_scale], 3)
        self._refusals = Tally(lambda text: node.get_logger().warning(f"stream: {text}"))
        twist_type = Twist if settings.twist_type == "twist" else TwistStamped
        jog = partial(self._take, Mode.JOGGING, self._jog)
        follow = partial(self._take, Mode.FOLLOWING, self._follow)
        topic = node.create_subscription(twist_type, "~/twist_command", jog, QOS).topic_name
        node.create_subscription(PoseStamped, "~/target_pose", follow, QOS, raw=True)
        jog_joints = partial(self._take, Mode.JOGGING_JOINTS, self._jog_joints)
        node.create_subscription(JointJog, "~/joint_jog", jog_joints, QOS)
        inspect = partial(self._inspect, node, topic, twist_type.__name__)
        node.create_timer(1.0, inspect, clock=Clock(clock_type=ClockType.STEADY_TIME))

    @property
    def _T_tool_tip(self) -> spatial.FloatArray:
        """A stream keeps the tool that it began with."""
        execution = self._driver.execution
        limits = execution.output.setpoint.limits if execution else self._driver.limits
        return spatial.inverse(limits.chain.tool)

    def _inspect(self, node: Node, topic: str, expected: str) -> None:
        """Tell of twists of the other type, which the middleware passes over in silence."""
        for publisher in node.get_publishers_info_by_topic(topic):
            if (kind := publisher.topic_type.rpartition("/")[2]) != expected:
                text = f"{publisher.node_name} publishes {kind} on {topic}, not {expected}"
                self._refusals.add("wrong type", f"{text}; see the parameter twist_type")

    def _take(self, kind: Mode, use: Callable[[Any], Outcome | None], message: Any) -> None:
        try:
            refusal = use(message)
        except TransformError as error:
            refusal = Outcome(Status.NO_TRANSFORM, str(error))
        except InvalidInputError as error:
            refusal = Outcome(Status.INVALID_REQUEST, str(error))
        if refusal:
            self._driver.refuse_stream(kind, refusal, self._loop.now())
            self._refusals.add(refusal.status.name, refusal.message)

    def _seconds(self, stamp: int) -> float | None:
        time = self._loop.time
        return time.ros.seconds(stamp) - time.ros_ahead() if stamp else None

    def _jog(self, message: Twist | TwistStamped) -> Outcome | None:
        frame, stamp = self._settings.command_frame, None
        if isinstance(message, TwistStamped):
            stamp = self._seconds(stamp_ns(message.header.stamp))
            frame, message = message.header.frame_id or frame, message.twist
        numbers = twist_numbers(message)
        if not all(abs(number) < 1e100 for number in numbers):
            raise InvalidInputError(f"the twist is {numbers}; expected finite numbers")
        twist, now = self._scales * numbers, self._loop.now()
        if not twist.any():  # a stop needs no transform
            return self._driver.jog(twist, now)
        in_tool_axes = (
            self._turn(twist[:3], self._settings.linear_axes or frame),
            self._turn(twist[3:], self._settings.angular_axes or frame),
        )
        pivot = np.zeros(3)
        if point := self._settings.command_point.removeprefix("/"):
            pivot = (self._T_tool_tip @ self._tf.lookup(self._tip_frame, point))[:3, 3]
        return self._driver.jog(twist, now, in_tool_axes=in_tool_axes, pivot=pivot, stamp=stamp)

    def _turn(self, vector: spatial.FloatArray, frame: str) -> bool:
        """Bring a vector from a frame's axes into the base's, or into the tool's and say so.

        The tip's axes are taken from the command: those in tf trail it, and would make it drift.
        """
        frame, base = frame.removeprefix("/"), self._goals.base_frame
        if frame not in ("", base):
            T = self._T_tool_tip if frame == self._tip_frame else self._tf.lookup(base, frame)
            vector[:] = T[:3, :3] @ vector
        return frame == self._tip_frame

    def _jog_joints(self, message: JointJog) -> Outcome | None:
        """The chain's joints that it does not name stand still."""
        names, chain_names = list(message.joint_names), self._driver.chain.joint_names
        if any(message.displacements):
            raise InvalidInputError("a JointJog has displacements; only velocities are followed")
        if len(names) != len(message.velocities):
            counts = f"{len(names)} joint_names for {len(message.velocities)} velocities"
            raise InvalidInputError(f"a JointJog has {counts}")
        given = dict(zip(names, message.velocities, strict=True))
        if len(given) < len(names):
            raise InvalidInputError(f"a JointJog names {max(names, key=names.count)!r} twice")
        if others := [name for name in names if given[name] and name not in chain_names]:
            known = ", ".join(chain_names)
            raise InvalidInputError(f"a JointJog moves {others[0]!r}; the joints are {known}")
        velocities = [given.get(name, 0.0) for name in chain_names]
        stamp = self._seconds(stamp_ns(message.header.stamp))
        return self._driver.jog_joints(velocities, self._loop.now(), stamp=stamp)

    def _follow(self, data: bytes) -> Outcome | None:
        stamp, (frame,), numbers = decode(data, KINDS["pose_stamped"], recode)
        T = pose_from(tuple(numbers.tolist()), frame, self._settings.position_only, "goal.pose")
        goal = StampedGoal(T, frame.removeprefix("/"), stamp)
        try:
            T_base_target = self._goals.in_base(goal)
        except TransformError:
            # A stream cannot wait for tf, which is usually a little behind it.
            behind = goal.stamp - self._tf.latest(self._goals.base_frame, goal.frame)
            if not 0 < behind <= 1e9 * self._driver.settings.stream_timeout:
                raise
            T_base_target = self._goals.in_base(goal._replace(stamp=0))
        return self._driver.follow(
            T_base_target,
            self._loop.now(),
            position_only=self._settings.position_only,
            free_axis=self._settings.free_axis or None,
            stamp=self._seconds(goal.stamp),
        )
