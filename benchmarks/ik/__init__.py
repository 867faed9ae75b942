"""Inverse kinematics, against its peers."""
