"""geometry_msgs from arrays, and back."""

from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Pose, PoseStamped, Quaternion, TwistStamped, Vector3
from numpy.typing import ArrayLike

from twist_tools import spatial
from twist_tools.spatial import FloatArray


def fill_pose(position: Point | Vector3, orientation: Quaternion, T: FloatArray) -> None:
    """Write a pose into the two halves of a Pose or a Transform."""
    position.x, position.y, position.z = T[:3, 3].tolist()
    orientation.x, orientation.y, orientation.z, orientation.w = spatial.quat_xyzw(T).tolist()


def pose_stamped(T_frame_pose: FloatArray, frame: str = "") -> PoseStamped:
    message = PoseStamped()
    message.header.frame_id = frame
    fill_pose(message.pose.position, message.pose.orientation, T_frame_pose)
    return message


def twist_stamped(twist: ArrayLike, frame: str = "") -> TwistStamped:
    message = TwistStamped()
    message.header.frame_id = frame
    v, w = message.twist.linear, message.twist.angular
    v.x, v.y, v.z, w.x, w.y, w.z = np.asarray(twist, dtype=float).tolist()
    return message


def pose_numbers(pose: Pose) -> tuple[float, ...]:
    """Return x, y and z, and the quaternion as xyzw."""
    p, q = pose.position, pose.orientation
    return p.x, p.y, p.z, q.x, q.y, q.z, q.w


def twist_numbers(twist: Any) -> tuple[float, ...]:
    v, w = twist.linear, twist.angular
    return v.x, v.y, v.z, w.x, w.y, w.z


def stamp_ns(stamp: Any) -> int:
    """Return a builtin_interfaces/Time in nanoseconds."""
    return stamp.sec * 1_000_000_000 + stamp.nanosec


def xyz_xyzw(transform: Any) -> tuple[float, ...]:
    """Return a geometry_msgs/Transform's seven numbers."""
    t, q = transform.translation, transform.rotation
    return t.x, t.y, t.z, q.x, q.y, q.z, q.w


def transform_pose(transform: Any) -> FloatArray:
    """Return a geometry_msgs/Transform as T_parent_child."""
    numbers = xyz_xyzw(transform)
    return spatial.pose(numbers[:3], quat_xyzw=numbers[3:])
