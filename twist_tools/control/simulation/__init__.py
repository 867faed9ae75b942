"""A simulated arm with its controller, and a loop that joins them to a driver."""

from twist_tools.control.simulation.arm import SimulatedArm, bent_pose
from twist_tools.control.simulation.loop import Simulation

__all__ = ["SimulatedArm", "Simulation", "bent_pose"]
