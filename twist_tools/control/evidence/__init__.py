"""What is known of the arm and its controller, and the one judge of it."""

from twist_tools.control.evidence.controller import ControllerFeed, ControllerState
from twist_tools.control.evidence.judge import Judge, Start

__all__ = ["ControllerFeed", "ControllerState", "Judge", "Start"]
