"""Serve IK for a URDF arm, and drive the arm through its controller."""

from launch import LaunchDescription
from launch_ros.actions import Node

from twist_tools.ros.common.launching import (
    ARM_TOPICS,
    Arguments,
    argument,
    describe,
    is_true,
    moved_under,
    node,
)


def nodes(arguments: Arguments) -> list[Node]:
    robot = {name: arguments[name] for name in ("urdf", "base_link", "tip_link")}
    if is_true(arguments, "sim"):
        moved = moved_under("/sim", ARM_TOPICS)
        return [node(name, arguments, robot, moved) for name in ("clik_server", "sim_arm")]
    commands = {}
    if controller := arguments["controller"].rstrip("/"):
        commands["joint_trajectory"] = f"{controller}/joint_trajectory"
        commands["joint_commands"] = f"{controller}/commands"
    return [node("clik_server", arguments, robot, commands)]


def generate_launch_description() -> LaunchDescription:
    arguments = [
        argument("urdf", "URDF or xacro file; without it, the robot_description topic is read"),
        argument("base_link", "first link of the chain; found where there is one answer"),
        argument("tip_link", "last link of the chain; found where there is one answer"),
        argument("controller", "name of the ros2_control controller to command"),
        argument("sim", "true to drive sim_arm, on topics under /sim, and no controller", "false"),
    ]
    return describe(arguments, nodes)
