"""Serve IK for a URDF arm, and drive the arm through its controller."""

from launch import LaunchDescription
from launch_ros.actions import Node

from twist_tools.ros.launching import Arguments, argument, describe, is_true, node


def nodes(arguments: Arguments) -> list[Node]:
    robot = {name: arguments[name] for name in ("urdf", "base_link", "tip_link")}
    commands = {}
    if controller := arguments["controller"].rstrip("/"):
        commands["joint_trajectory"] = f"{controller}/joint_trajectory"
        commands["joint_commands"] = f"{controller}/commands"
    started = [node("clik_server", arguments, robot, commands)]
    if is_true(arguments, "sim"):
        started.append(node("sim_arm", arguments, robot, commands))
    return started


def generate_launch_description() -> LaunchDescription:
    arguments = [
        argument("urdf", "URDF or xacro file; without it, the robot_description topic is read"),
        argument("base_link", "first link of the chain; found where there is one answer"),
        argument("tip_link", "last link of the chain; found where there is one answer"),
        argument("controller", "name of the ros2_control controller to command"),
        argument("sim", "true to start sim_arm in place of a real arm", "false"),
    ]
    return describe(arguments, nodes)
