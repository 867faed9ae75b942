"""Adapters that answer MoveIt's clients. Only this module may be imported without moveit_msgs."""

from dataclasses import dataclass
from importlib.util import find_spec

from twist_tools.errors import InvalidInputError
from twist_tools.settings import Settings, setting


@dataclass(frozen=True)
class MoveItSettings(Settings):
    moveit_group: str = setting(
        "", "Answer MoveIt's clients in move_group's place, with the chain as this group."
    )

    def check_installed(self) -> None:
        if self.moveit_group and find_spec("moveit_msgs") is None:
            raise InvalidInputError(
                "moveit_group is set, but the ROS package moveit_msgs is not installed: "
                "install it and source its workspace, or leave moveit_group empty"
            )
