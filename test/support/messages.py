"""Messages from arrays."""

from geometry_msgs.msg import Point, Pose, Quaternion

from twist_tools import spatial


def pose_message(T):
    x, y, z, w = spatial.quat_xyzw(T).tolist()
    position = Point(**dict(zip("xyz", T[:3, 3].tolist(), strict=True)))
    return Pose(position=position, orientation=Quaternion(x=x, y=y, z=z, w=w))
