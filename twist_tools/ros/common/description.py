"""A node's arm, from a file, a parameter or the robot_description topic."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

from twist_tools import spatial
from twist_tools.errors import InvalidInputError
from twist_tools.kinematics import Chain
from twist_tools.ros.common.runner import exit_if_signalled
from twist_tools.settings import Settings, setting
from twist_tools.urdf import Robot
from twist_tools.urdf.assignments import parse_assignments, parse_locks

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
REMINDER_PERIOD = 5.0  # s


@dataclass(frozen=True)
class DescriptionSettings(Settings):
    urdf: str = setting("", "Path of a URDF or .xacro file.")
    robot_description: str = setting(
        "", "URDF text. Without this or urdf, the robot_description topic is read, once."
    )
    xacro_args: tuple[str, ...] = setting((), "Arguments for a .xacro file, each as name:=value.")
    package_paths: tuple[str, ...] = setting(
        (), "Folders in which to look for ROS packages, before the ament index."
    )
    joint_limits: str = setting("", "Path of a MoveIt joint_limits.yaml.")
    base_link: str = setting("", "First link of the chain; empty for the root of the URDF.")
    tip_link: str = setting("", "Last link of the chain; may be empty if the URDF has one end.")
    locked_joints: tuple[str, ...] = setting(
        (), "Joints that stand still and are left out of the chain, each as name:=position."
    )
    tool_xyz: tuple[float, ...] = setting((0.0, 0.0, 0.0), "The tool's point in the tip link (m).")
    tool_rpy: tuple[float, ...] = setting((0.0, 0.0, 0.0), "The tool's axes in the tip link (rad).")
    frame_prefix: str = setting("", "What tf puts before the names of the URDF's links.")

    def tool(self) -> spatial.FloatArray:
        """Return the tool's pose in the tip link."""
        for name, values in ("tool_xyz", self.tool_xyz), ("tool_rpy", self.tool_rpy):
            if len(values) != 3:
                raise InvalidInputError(f"{name} is {list(values)}; expected three numbers")
        return spatial.pose(self.tool_xyz, rpy=self.tool_rpy)


def load_chain(
    node: Node,
    settings: DescriptionSettings,
    find_ends: Callable[[Robot, str], tuple[str, str]] | None = None,
) -> Chain:
    """Return the arm. This may spin `node`, so call it before making timers.

    Without a `tip_link`, `find_ends` gives the base and the tip, from the robot and `base_link`.
    """
    if settings.urdf and settings.robot_description:
        raise InvalidInputError("both urdf and robot_description are given; expected at most one")
    tool = settings.tool()
    robot = Robot.from_urdf(
        settings.urdf or settings.robot_description or _wait_for_description(node),
        parse_assignments(settings.xacro_args),
        package_paths=settings.package_paths,
        joint_limits=settings.joint_limits,
    )
    ends = settings.base_link, settings.tip_link
    chain = Chain(
        robot,
        *(find_ends(robot, settings.base_link) if find_ends and not settings.tip_link else ends),
        tool=tool,
        locked=parse_locks(settings.locked_joints),
    )
    for warning in chain.warnings:
        node.get_logger().warning(warning)
    node.get_logger().info(f"{chain.base} to {chain.tip}: {', '.join(chain.joint_names)}")
    return chain


def _wait_for_description(node: Node) -> str:
    reminder = "waiting for a URDF on {}: start robot_state_publisher, or set the parameter urdf"
    return str(first_message(node, String, "robot_description", reminder).data)


def first_message(node: Node, kind: type, topic: str, reminder: str) -> Any:
    """Spin a node that is starting up until a latched topic gives a message.

    The `reminder` has {} in place of the topic.
    """
    messages: list[Any] = []
    subscription = node.create_subscription(kind, topic, messages.append, LATCHED)
    spin_until(node, lambda: messages, lambda: reminder.format(subscription.topic_name))
    node.destroy_subscription(subscription)
    return messages[0]


def spin_until(node: Node, condition: Callable[[], Any], reminder: Callable[[], str]) -> Any:
    """Spin a node that is starting up until `condition()` is true, and return its value."""
    executor = SingleThreadedExecutor(context=node.context)
    executor.add_node(node)
    remind_at = time.monotonic() + 1.0
    while not (value := condition()):
        exit_if_signalled()
        executor.spin_once(timeout_sec=0.05)
        if time.monotonic() > remind_at:
            remind_at += REMINDER_PERIOD
            node.get_logger().warning(reminder())
    executor.remove_node(node)
    executor.shutdown()
    return value
