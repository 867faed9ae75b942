"""A body with a known twist and acceleration, and its sensors' readings, all by Pinocchio."""

import numpy as np
import pinocchio

T_BASE_LIDAR = pinocchio.SE3(pinocchio.rpy.rpyToMatrix(0, np.pi / 6, 0), np.array([0.3, 0, 0.5]))
T_BASE_IMU = pinocchio.SE3(pinocchio.rpy.rpyToMatrix(0.4, -1.1, 2.0), np.array([0.3, -0.2, 0.1]))
TURN = pinocchio.Motion(np.array([1.0, 0, 0, 0, 0, 0.5]))


def turning(t, twist=TURN):
    """Return T_odom_base after t seconds of a steady twist."""
    return pinocchio.exp6(twist * t)


def imu_reading(T_base_imu, twist, acceleration):
    """Return the (a, ω) of a frame on a body with this spatial velocity and acceleration."""
    own = T_base_imu.actInv(twist)
    linear = T_base_imu.actInv(acceleration).linear + np.cross(own.angular, own.linear)
    return np.r_[linear, own.angular]
