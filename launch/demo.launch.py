"""All three nodes on the simulated demo arm.

Every topic that a real robot might publish or obey is moved under /demo.
"""

from launch import LaunchDescription
from launch_ros.actions import Node

from twist_tools import DEMO_URDF
from twist_tools.ros.launching import (
    ARM_TOPICS,
    Arguments,
    argument,
    describe,
    moved_under,
    node,
    rviz_nodes,
)


def nodes(arguments: Arguments) -> list[Node]:
    moved = moved_under("/demo", [*ARM_TOPICS, "twist", "base_link/twist"])
    arm = {"urdf": str(DEMO_URDF)}
    return [
        node("sim_arm", arguments, arm, moved),
        node("clik_server", arguments, arm | {"controller": "sim_arm"}, moved),
        node("twist_transformer", arguments, {"target_frames": ["base_link"]}, moved),
        *rviz_nodes(arguments, arm, moved),
    ]


def generate_launch_description() -> LaunchDescription:
    return describe([argument("rviz", "true to show the arm in RViz", "false")], nodes)
