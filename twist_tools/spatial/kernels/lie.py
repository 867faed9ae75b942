"""The exponential and the logarithm of SE(3), and the logarithm's derivative.

docs/conventions.md derives the coefficients.
"""

from typing import Any

import cython
from cython.cimports.libc.math import acos, asin

from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.motion import Vec6
from twist_tools.spatial.kernels.phasor import cubic, phasor_of
from twist_tools.spatial.kernels.poses import SE3
from twist_tools.spatial.kernels.rotations import Quat, quat_direction, quat_norm, quat_to_rotation
from twist_tools.spatial.kernels.vectors import (
    Mat3,
    Vec3,
    mat_add,
    mat_diagonal,
    mat_multiply,
    mat_outer,
    mat_skew,
    mat_store,
    vec_add_scaled,
    vec_cross,
    vec_dot,
    vec_norm,
    vec_scale,
)

# A rotation vector ω of length θ, with c = (1 − (θ/2) cot(θ/2)) / θ² and c_rate = c′(θ) / θ.
RotationLog: Any = cython.struct(
    omega=Vec3, angle=cython.double, c=cython.double, c_rate=cython.double
)

# The 6×6 matrix [[diagonal, corner], [0, diagonal]].
Triangular: Any = cython.struct(diagonal=Mat3, corner=Mat3)


@kernel
def needs_series(angle: float) -> cython.bint:
    """Tell whether the closed forms would lose more digits than their Taylor series do."""
    return angle < 0.1


@kernel
def skew_polynomial(omega: Vec3, first: float, second: float, p: Vec3) -> Vec3:
    """Return (I + first · [ω]× + second · [ω]×²) p."""
    once = vec_cross(omega, p)
    return vec_add_scaled(vec_add_scaled(p, first, once), second, vec_cross(omega, once))


@kernel
def se3_exp(twist: Vec6) -> SE3:
    """Return the pose reached by following a body twist for one second."""
    angle = vec_norm(twist.angular)
    square = angle * angle
    half = phasor_of(0.5 * angle)
    if needs_series(angle):
        half_sinc = cubic(square, 0.5, -1.0 / 48.0, 1.0 / 3840.0, -1.0 / 645120.0)
        second = cubic(square, 1.0 / 6.0, -1.0 / 120.0, 1.0 / 5040.0, -1.0 / 362880.0)
    else:
        per_angle = 1.0 / angle
        half_sinc = half.sine * per_angle
        second = (1.0 - 2.0 * half_sinc * half.cosine) * (per_angle * per_angle)
    return SE3(
        quat_to_rotation(Quat(vec_scale(half_sinc, twist.angular), half.cosine)),
        skew_polynomial(twist.angular, 2.0 * half_sinc * half_sinc, second, twist.linear),
    )


@kernel
def so3_log(R: Mat3) -> RotationLog:
    """Return R's rotation vector, of length at most π, and its coefficients."""
    q = quat_direction(R)
    half_sine = vec_norm(q.xyz)
    length = quat_norm(q)
    # As accurate as atan2, and twice as fast.
    angle = 2.0 * (asin(half_sine / length) if half_sine < q.w else acos(q.w / length))
    square = angle * angle
    if needs_series(angle):
        c = cubic(square, 1.0 / 12.0, 1.0 / 720.0, 1.0 / 30240.0, 1.0 / 1209600.0)
        c_rate = cubic(square, 1.0 / 360.0, 1.0 / 7560.0, 1.0 / 201600.0, 1.0 / 5987520.0)
    else:
        per_square = 1.0 / square
        c = (1.0 - angle * (0.5 * q.w / half_sine)) * per_square
        c_rate = (0.25 - 3.0 * c) * per_square + c * c
    omega = vec_scale(angle / half_sine if half_sine > 0.0 else 2.0 / q.w, q.xyz)
    return RotationLog(omega, angle, c, c_rate)


@kernel
def se3_log_from(rotation: RotationLog, t: Vec3) -> Vec6:
    """Return log6 of the pose with this rotation and translation."""
    return Vec6(skew_polynomial(rotation.omega, -0.5, rotation.c, t), rotation.omega)


@kernel
def se3_log(T: SE3) -> Vec6:
    return se3_log_from(so3_log(T.R), T.t)


@kernel
def so3_jlog(rotation: RotationLog) -> Mat3:
    """Return I + [ω]×/2 + c [ω]×²."""
    omega = rotation.omega
    symmetric = mat_add(
        mat_diagonal(1.0 - rotation.c * rotation.angle * rotation.angle),
        mat_outer(vec_scale(rotation.c, omega), omega),
    )
    return mat_add(symmetric, mat_skew(vec_scale(0.5, omega)))


@kernel
def se3_jlog_from(rotation: RotationLog, t: Vec3) -> Triangular:
    """Return the derivative of log6(T exp6(δ)) at δ = 0, for T of this rotation and translation."""
    omega = rotation.omega
    c = rotation.c
    twice = vec_cross(omega, vec_cross(omega, t))
    linear_by_omega = mat_add(
        mat_add(mat_diagonal(c * vec_dot(omega, t)), mat_skew(vec_scale(0.5, t))),
        mat_add(
            mat_outer(vec_scale(c, omega), t),
            mat_outer(vec_add_scaled(vec_scale(rotation.c_rate, twice), -2.0 * c, t), omega),
        ),
    )
    diagonal = so3_jlog(rotation)
    return Triangular(diagonal, mat_multiply(linear_by_omega, diagonal))


@kernel
def triangular_store(M: Triangular, data: cython.p_double) -> cython.void:
    """Write a row-major 6×6 matrix."""
    mat_store(M.diagonal, data, 6)
    mat_store(M.corner, data + 3, 6)
    mat_store(mat_diagonal(0.0), data + 18, 6)
    mat_store(M.diagonal, data + 21, 6)
