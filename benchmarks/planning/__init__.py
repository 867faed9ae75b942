"""Waypoints, free motion and paths of poses."""
