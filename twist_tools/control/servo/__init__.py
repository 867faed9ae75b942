"""Streamed servoing: CLIK as a quadratic programme of tasks and limits."""

from twist_tools.control.servo.servo import Margins, Servo

__all__ = ["Margins", "Servo"]
