"""The node that solves IK for a URDF arm, and drives it."""
