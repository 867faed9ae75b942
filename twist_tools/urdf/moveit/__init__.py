"""The files of a MoveIt configuration that describe a robot."""
