"""The servo's parts, which are compiled into servo.py."""
