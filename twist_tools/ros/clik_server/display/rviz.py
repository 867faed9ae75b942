"""clik_rviz: starts RViz on the shipped configuration, fixed to clik_server's base link."""

import os
import sys
from pathlib import Path

import rclpy
from ament_index_python.packages import (
    PackageNotFoundError,
    get_package_prefix,
    get_package_share_directory,
)
from rclpy.signals import SignalHandlerOptions
from visualization_msgs.msg import MarkerArray

from twist_tools.ros.common.description import first_message


def main() -> None:
    """The base link may come from a topic or a controller, so only the running server knows it."""
    try:
        rviz = Path(get_package_prefix("rviz2"), "lib", "rviz2", "rviz2")
    except PackageNotFoundError:
        sys.exit("clik_rviz: the ROS package rviz2 is not installed")
    config = Path(get_package_share_directory("twist_tools"), "config", "clik.rviz")
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = rclpy.create_node("clik_rviz")
        reminder = "waiting for a scene on {}: start clik_server"
        scene = first_message(node, MarkerArray, "clik_server/scene", reminder)
        node.destroy_node()
    except KeyboardInterrupt:
        return
    finally:
        rclpy.try_shutdown()
    frame = scene.markers[0].header.frame_id
    os.execv(rviz, [str(rviz), "-d", str(config), "-f", frame, *sys.argv[1:]])
