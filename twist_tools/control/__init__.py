"""Driving an arm in a closed loop, and a simulated arm to try it on. Time is an argument."""

from twist_tools.control.arm import SimulatedArm
from twist_tools.control.driver import Driver
from twist_tools.control.goal import Outcome
from twist_tools.control.motion import Motion
from twist_tools.control.settings import ArmSettings, DriveSettings
from twist_tools.control.simulation import Simulation
from twist_tools.control.trajectory import Trajectory

__all__ = [
    "ArmSettings",
    "DriveSettings",
    "Driver",
    "Motion",
    "Outcome",
    "SimulatedArm",
    "Simulation",
    "Trajectory",
]
