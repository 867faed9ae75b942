"""Streamed servoing: CLIK as a quadratic programme of tasks and limits."""

from twist_tools.control.servo.servo import Servo

__all__ = ["Servo"]
