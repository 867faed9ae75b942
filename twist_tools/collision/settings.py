"""The options that make a scene, as a node and the command line take them."""

from dataclasses import dataclass

from twist_tools.collision.scene import MAX_PADDING, Scene
from twist_tools.kinematics import Chain
from twist_tools.settings import Settings, setting


@dataclass(frozen=True)
class SceneSettings(Settings):
    collision_checking: bool = setting(
        True, "Keep IK, goals and streams clear of the robot itself, the floor and the scene."
    )
    floor: bool = setting(True, "The half-space behind the base link's xy plane is an obstacle.")
    padding: float = setting(
        0.0, "Distance to keep from the floor and from objects (m).", limits=(0.0, MAX_PADDING)
    )
    srdf: str = setting("", "Path of a MoveIt SRDF, with the pairs of links to skip.")
    scene: str = setting("", "Path of a YAML file of objects.")

    def empty_scene(self, chain: Chain) -> Scene:
        """Return the scene without the file's objects."""
        return Scene(chain, self.srdf or None, self.floor, self.padding)
