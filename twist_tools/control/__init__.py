"""Driving an arm in a closed loop, and a simulated arm to try it on. Time is an argument."""

from twist_tools.control.driver import Driver
from twist_tools.control.evidence import ControllerState
from twist_tools.control.modes import Mode
from twist_tools.control.requests.goals import GoalHandle
from twist_tools.control.settings import ArmSettings, DriveSettings
from twist_tools.control.simulation import SimulatedArm, Simulation
from twist_tools.planning import Outcome, Trajectory

__all__ = [
    "ArmSettings",
    "ControllerState",
    "DriveSettings",
    "Driver",
    "GoalHandle",
    "Mode",
    "Outcome",
    "SimulatedArm",
    "Simulation",
    "Trajectory",
]
