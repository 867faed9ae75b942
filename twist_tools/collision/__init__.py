"""Collision checking: a robot's shapes, the objects around it, and paths among them."""

from twist_tools.collision.scene import Scene
from twist_tools.collision.settings import SceneSettings
from twist_tools.collision.snapshot import Closest, Contact, Snapshot

__all__ = ["Closest", "Contact", "Scene", "SceneSettings", "Snapshot"]
