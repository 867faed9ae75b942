"""Frames in time: the tree of their poses, and their motion against each other.

Stamps are whole nanoseconds, and the stamp 0 means "the latest".
"""

from twist_tools.frames._tree import FrameTree
from twist_tools.frames.motion import relative_twist
from twist_tools.frames.types import TransformError, Transforms

__all__ = ["FrameTree", "TransformError", "Transforms", "relative_twist"]
