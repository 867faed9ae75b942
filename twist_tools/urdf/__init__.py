"""Robot descriptions: from a URDF or xacro file to a `Robot`."""

from twist_tools.urdf.joint import Joint
from twist_tools.urdf.robot import Robot

__all__ = ["Joint", "Robot"]
