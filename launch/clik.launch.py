"""Serve IK for a URDF arm, and drive the arm through its controller."""

from launch import LaunchDescription
from launch_ros.actions import Node

from twist_tools.ros.launching import (
    ARM_TOPICS,
    Arguments,
    argument,
    as_number,
    describe,
    is_true,
    moved_under,
    node,
    rviz_nodes,
)


def nodes(arguments: Arguments) -> list[Node]:
    robot = {name: arguments[name] for name in ("urdf", "base_link", "tip_link", "joint_limits")}
    robot["package_paths"] = [path for path in arguments["package_paths"].split(",") if path]
    texts = "controller", "scene", "srdf", "moveit_group"
    server = robot | {name: arguments[name] for name in texts}
    for name, read in ("collision_checking", is_true), ("floor", is_true), ("padding", as_number):
        server[name] = arguments[name] and read(arguments, name)
    if is_true(arguments, "sim"):
        moved = moved_under("/sim", ARM_TOPICS)
        server["controller"] = "sim_arm"
        return [
            node("clik_server", arguments, server, moved),
            node("sim_arm", arguments, robot, moved),
            *rviz_nodes(arguments, robot, moved),
        ]
    return [node("clik_server", arguments, server, {}), *rviz_nodes(arguments, robot, {})]


def generate_launch_description() -> LaunchDescription:
    arguments = [
        argument("urdf", "URDF or xacro file; without it, the robot_description topic is read"),
        argument("base_link", "first link of the chain; found where there is one answer"),
        argument("tip_link", "last link of the chain; found where there is one answer"),
        argument("controller", "the controller to command, or auto for the active one"),
        argument("sim", "true to drive sim_arm, on topics under /sim, and no controller", "false"),
        argument("package_paths", "folders that hold the robot's packages, as a,b"),
        argument("joint_limits", "a MoveIt joint_limits.yaml"),
        argument("srdf", "a MoveIt SRDF, with the pairs of links not to check"),
        argument("scene", "YAML file of objects to keep clear of"),
        argument("padding", "distance to keep from the floor and from objects (m)"),
        argument("floor", "false to let the arm go behind its base link's xy plane"),
        argument("collision_checking", "false to check no collisions"),
        argument("moveit_group", "a group's name, to answer MoveIt's clients without move_group"),
        argument("rviz", "true to show the arm, the scene and the planned path in RViz", "false"),
    ]
    return describe(arguments, nodes)
