"""Streamed servoing."""

from twist_tools.control.servo.steering import Servo

__all__ = ["Servo"]
