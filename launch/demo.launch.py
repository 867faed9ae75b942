"""All three nodes on the simulated demo arm.

Every topic that a real robot might publish or obey is moved under /demo.
"""

from launch import LaunchDescription
from launch_ros.actions import Node

from twist_tools import DEMO_URDF
from twist_tools.ros.launching import Arguments, describe, node

TOPICS = [
    "base_link/twist",
    "joint_commands",
    "joint_states",
    "joint_trajectory",
    "robot_description",
    "twist",
    "/tf",
    "/tf_static",
]


def nodes(arguments: Arguments) -> list[Node]:
    moved = {topic: f"/demo/{topic.lstrip('/')}" for topic in TOPICS}
    arm = {"urdf": str(DEMO_URDF)}
    return [
        node("sim_arm", arguments, arm, moved),
        node("clik_server", arguments, arm, moved),
        node("twist_transformer", arguments, {"target_frames": ["base_link"]}, moved),
    ]


def generate_launch_description() -> LaunchDescription:
    return describe([], nodes)
