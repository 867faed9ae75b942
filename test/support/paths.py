"""A base and a camera on known paths, and twists found only by differencing points."""

import numpy as np

from twist_tools import spatial

T_BASE_CAMERA = spatial.pose([0.3, -0.1, 0.5], rpy=[-1.2, 0.2, -1.5])
T_BASE_TOOL = spatial.pose([-0.2, 0.4, 0.1], rpy=[0.3, 0.9, 0.4])


def base_in_odom(t):
    return spatial.pose(
        [3 + 0.8 * t, 2 * np.sin(0.4 * t), 0.1 * t], rpy=[0.2 * np.sin(t), 0.1 * t, 0.7 * t]
    )


def camera_on_arm(t):
    """Return T_base_camera for a camera that an arm swings about."""
    arm = spatial.pose([0.2 * np.sin(t), 0.1 * t, 0.0], rpy=[0.0, 0.3 * t, 0.9 * np.sin(0.8 * t)])
    return arm @ T_BASE_CAMERA


def differenced_twist(body_at, t, T_axes, point, step=1e-5):
    """Return a body's twist in the axes of `T_axes`, at `point`; all are seen from the ground.

    It follows four points of the body: the one now at `point`, and one a metre along each axis.
    """
    R = T_axes[:3, :3]
    points = np.vstack([np.asarray(point)[:, None] + np.c_[np.zeros(3), R], np.ones(4)])
    in_body = np.linalg.solve(body_at(t), points)
    rates = R.T @ ((body_at(t + step) - body_at(t - step)) @ in_body)[:3] / (2 * step)
    spin = rates[:, 1:] - rates[:, :1]
    return np.r_[rates[:, 0], spin[2, 1], spin[0, 2], spin[1, 0]]


def own_twist(body_at, t):
    """Return a frame's twist in its own axes, at its own origin."""
    return differenced_twist(body_at, t, body_at(t), body_at(t)[:3, 3])
