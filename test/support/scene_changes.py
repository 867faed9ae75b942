"""Requests for ~/update_scene."""

from shape_msgs.msg import SolidPrimitive
from twist_tools_msgs.msg import SceneChange

from twist_tools import spatial
from twist_tools.ros.messages.geometry import pose_stamped


def ball(name, radius, xyz, frame=""):
    sphere = SolidPrimitive(type=SolidPrimitive.SPHERE, dimensions=[float(radius)])
    pose = pose_stamped(spatial.pose(xyz), frame)
    return SceneChange(operation="add", name=name, primitive=sphere, pose=pose)
