"""Rotations as quaternions, in ROS's xyzw order, and as roll, pitch and yaw."""

from typing import Any

import cython
from cython.cimports.libc.math import cos, fabs, sin, sqrt

from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.vectors import (
    Mat3,
    Vec3,
    mat_add,
    mat_diagonal,
    mat_multiply,
    mat_outer,
    mat_skew,
    vec_dot,
    vec_scale,
)

Quat: Any = cython.struct(xyz=Vec3, w=cython.double)


@kernel
def quat_dot(a: Quat, b: Quat) -> float:
    return vec_dot(a.xyz, b.xyz) + a.w * b.w


@kernel
def quat_scale(factor: float, q: Quat) -> Quat:
    return Quat(vec_scale(factor, q.xyz), factor * q.w)


@kernel
def quat_norm(q: Quat) -> float:
    return sqrt(quat_dot(q, q))


@kernel
def quat_is_near_unit(q: Quat) -> cython.bint:
    """Tell whether |q| is within 0.02 of 1, as after rounding to two digits. False for NaN."""
    return fabs(quat_norm(q) - 1.0) <= 0.02


@kernel
def quat_to_rotation(q: Quat) -> Mat3:
    """Return the rotation of q / |q|."""
    factor = 2.0 / quat_dot(q, q)
    scaled = vec_scale(factor, q.xyz)
    symmetric = mat_add(mat_diagonal(1.0 - vec_dot(scaled, q.xyz)), mat_outer(scaled, q.xyz))
    return mat_add(symmetric, mat_skew(vec_scale(q.w, scaled)))


@kernel
def quat_direction(R: Mat3) -> Quat:
    """Return a multiple of R's quaternion, with w ≥ 0 and a length of at least 2.

    Each branch is the quaternion times four times one of its components. Choosing a large
    component keeps the result accurate at every angle.
    """
    q: Quat
    trace = R.x.x + R.y.y + R.z.z
    if trace > 0.0:
        return Quat(Vec3(R.y.z - R.z.y, R.z.x - R.x.z, R.x.y - R.y.x), 1.0 + trace)
    if R.x.x >= R.y.y and R.x.x >= R.z.z:
        q = Quat(Vec3(1.0 + 2.0 * R.x.x - trace, R.x.y + R.y.x, R.x.z + R.z.x), R.y.z - R.z.y)
    elif R.y.y >= R.z.z:
        q = Quat(Vec3(R.x.y + R.y.x, 1.0 + 2.0 * R.y.y - trace, R.y.z + R.z.y), R.z.x - R.x.z)
    else:
        q = Quat(Vec3(R.x.z + R.z.x, R.y.z + R.z.y, 1.0 + 2.0 * R.z.z - trace), R.x.y - R.y.x)
    return quat_scale(-1.0, q) if q.w < 0.0 else q


@kernel
def quat_from_rotation(R: Mat3) -> Quat:
    """Return R's unit quaternion, with w ≥ 0."""
    q = quat_direction(R)
    return quat_scale(1.0 / quat_norm(q), q)


@kernel
def rotation_from_rpy(rpy: Vec3) -> Mat3:
    """Return Rz(yaw) Ry(pitch) Rx(roll)."""
    roll = quat_to_rotation(Quat(Vec3(sin(0.5 * rpy.x), 0.0, 0.0), cos(0.5 * rpy.x)))
    pitch = quat_to_rotation(Quat(Vec3(0.0, sin(0.5 * rpy.y), 0.0), cos(0.5 * rpy.y)))
    yaw = quat_to_rotation(Quat(Vec3(0.0, 0.0, sin(0.5 * rpy.z)), cos(0.5 * rpy.z)))
    return mat_multiply(yaw, mat_multiply(pitch, roll))
