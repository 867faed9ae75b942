"""The three command types. Each plays a `Setpoint` to one kind of controller."""

from twist_tools.control.outputs.base import Message, Output
from twist_tools.control.outputs.forward import PositionOutput, VelocityOutput
from twist_tools.control.outputs.trajectory import TrajectoryOutput

OUTPUTS: dict[str, type[Output]] = {
    "trajectory": TrajectoryOutput,
    "position": PositionOutput,
    "velocity": VelocityOutput,
}

__all__ = ["OUTPUTS", "Message", "Output"]
