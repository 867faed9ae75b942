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
        server = node("clik_server", arguments, robot | {"controller": "sim_arm"}, moved)
        return [server, node("sim_arm", arguments, robot, moved)]
    return [node("clik_server", arguments, robot | {"controller": arguments["controller"]}, {})]


def generate_launch_description() -> LaunchDescription:
    arguments = [
        argument("urdf", "URDF or xacro file; without it, the robot_description topic is read"),
        argument("base_link", "first link of the chain; found where there is one answer"),
        argument("tip_link", "last link of the chain; found where there is one answer"),
        argument("controller", "the controller to command, or auto for the active one"),
        argument("sim", "true to drive sim_arm, on topics under /sim, and no controller", "false"),
    ]
    return describe(arguments, nodes)
