"""Inverse kinematics along a path of poses, on one branch."""
