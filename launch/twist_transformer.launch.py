"""Republish twists, odometry, IMU data or wrenches in other tf frames."""

from launch import LaunchDescription
from launch_ros.actions import Node

from twist_tools.relay.kinds import KINDS
from twist_tools.ros.launching import Arguments, argument, describe, names, node


def nodes(arguments: Arguments) -> list[Node]:
    parameters = {
        "target_frames": names(arguments["target_frames"]),
        **{name: arguments[name] for name in ("input_topic", "message_type", "mode")},
    }
    return [node("twist_transformer", arguments, parameters, {})]


def generate_launch_description() -> LaunchDescription:
    arguments = [
        argument("input_topic", "topic to read, in place of twist, odom, imu and so on"),
        argument("target_frames", "frames to republish in, as a,b; needed here or in params_file"),
        argument("message_type", f"{', '.join(KINDS)} or tf; the first is the default"),
        argument("mode", "adjoint (the default) moves the reference point; rotate keeps it"),
    ]
    return describe(arguments, nodes)
