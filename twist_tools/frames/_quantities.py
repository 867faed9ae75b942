"""A message's numbers, in the order of its fields, transformed into another frame.

Each `transform_*` takes (T, V, numbers). T is T_target_source, and V the further motion that the
type needs, or None. It returns the new numbers, and whether the lever arm has made a huge angular
variance swamp a linear one. NaN stands for "not measured", and reaches only what depends on it.
"""

from typing import Any

import cython
from cython.cimports.libc.math import NAN, isfinite
from cython.cimports.libc.string import memcpy, memset

from twist_tools.errors import InvalidInputError
from twist_tools.frames.kernels.payload import (
    copy_numbers,
    has_orientation,
    orientation_replace,
    quat_load,
)
from twist_tools.frames.kernels.propagation import (
    NEGLIGIBLE,
    UNKNOWN_MARK,
    BlockMap,
    block_adjoint,
    block_diagonal,
    block_map_covariance,
    block_map_values,
    covariance_isolate,
)
from twist_tools.frames.types import NotFiniteError
from twist_tools.spatial.kernels.arrays import all_finite, as_pose, pose_array
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.motion import Vec6, six_add_scaled, six_load, six_store
from twist_tools.spatial.kernels.poses import SE3, se3_compose, se3_inverse, se3_translation
from twist_tools.spatial.kernels.rotations import quat_to_rotation
from twist_tools.spatial.kernels.vectors import (
    Mat3,
    Vec3,
    mat_add,
    mat_apply,
    mat_diagonal,
    mat_load,
    mat_multiply,
    mat_outer,
    mat_scale,
    mat_store,
    mat_transpose,
    vec_add,
    vec_cross,
    vec_dot,
    vec_load,
    vec_norm,
    vec_scale,
    vec_store,
    vec_sub,
    vec_zero,
)
from twist_tools.spatial.types import FloatArray

HUGE_VARIANCE = cython.declare(cython.double, 1e3)  # how drivers say "not measured"
SWAMPING_FACTOR = cython.declare(cython.double, 10.0)

# Odometry is a pose (7), its covariance (36), a twist (6) and its covariance (36).
ODOMETRY_SIZE = cython.declare(cython.int, 85)
ODOMETRY_TWIST = cython.declare(cython.int, 43)

# An IMU has an orientation (4), ω (3) and an acceleration (3), each followed by a covariance (9).
IMU_SIZE = cython.declare(cython.int, 37)
IMU_RATES = cython.declare(cython.int, 13)
IMU_ACCELERATION = cython.declare(cython.int, 25)


@cython.cfunc
def require_some_finite(data: cython.p_double, field: str) -> cython.void:
    i: cython.int
    for i in range(6):
        if isfinite(data[i]):
            return
    raise NotFiniteError(f"the {field} holds NaN or infinity only; its source must give numbers")


@kernel
def move_covariance(M: BlockMap, data: cython.p_double) -> cython.bint:
    """Replace Σ by M Σ Mᵀ, unless it is marked unknown. Return whether a variance is swamped."""
    if data[0] == UNKNOWN_MARK:
        return False
    rotated = cython.declare(cython.double[36])
    huge: cython.bint = max(data[21], data[28], data[35]) >= HUGE_VARIANCE
    if huge:
        memcpy(rotated, data, 36 * cython.sizeof(cython.double))
        block_map_covariance(block_diagonal(M.linear, M.angular), rotated)
    block_map_covariance(M, data)
    i: cython.int
    for i in range(3 if huge else 0):
        if data[7 * i] > max(SWAMPING_FACTOR * rotated[7 * i], 1e-6):
            return True
    return False


@cython.cfunc
def move_twist(T: SE3, V: object, data: cython.p_double) -> cython.void:
    block_map_values(block_adjoint(T), data)
    if V is not None:
        motion = copy_numbers(V, 6)
        six_store(six_add_scaled(six_load(data, 1), 1.0, six_load(motion.data, 1)), data, 1)


def transform_command(T: Any, V: Any, numbers: Any) -> tuple[FloatArray, bool]:
    """Transform a twist that must have no unknown part. V is added to the result."""
    out = copy_numbers(numbers, 6)
    move_twist(as_pose(T, "T"), V, out.data)
    if not all_finite(out.data, 6):
        raise NotFiniteError(
            "the twist holds NaN or infinity, or overflows; a command must have numbers, and a "
            "measurement needs the option measured"
        )
    return out.array, False


def transform_twist(T: Any, V: Any, numbers: Any) -> tuple[FloatArray, bool]:
    """Transform a measured twist, and its covariance if one follows. V is added to the result."""
    uncertain: cython.bint = len(numbers) > 6
    out = copy_numbers(numbers, 42 if uncertain else 6)
    require_some_finite(out.data, "twist")
    pose = as_pose(T, "T")
    move_twist(pose, V, out.data)
    return out.array, bool(uncertain and move_covariance(block_adjoint(pose), out.data + 6))


@kernel
def swap_halves(data: cython.p_double) -> cython.void:
    six_store(Vec6(vec_load(data + 3, 1), vec_load(data, 1)), data, 1)


def transform_wrench(T: Any, V: Any, numbers: Any) -> tuple[FloatArray, bool]:
    """(τ, f) takes the adjoint as (v, ω) does."""
    out = copy_numbers(numbers, 6)
    require_some_finite(out.data, "wrench")
    swap_halves(out.data)
    move_twist(as_pose(T, "T"), None, out.data)
    swap_halves(out.data)
    return out.array, False


@kernel
def is_unset_position(data: cython.p_double) -> cython.bint:
    return data[0] == 0.0 and data[1] == 0.0 and data[2] == 0.0


def transform_odometry(T: Any, V: Any, numbers: Any) -> tuple[FloatArray, bool]:
    """Re-attach odometry from its child to the target, for T = T_target_child.

    The pose becomes T_odom_child T⁻¹. Its covariance is in odom's axes, so it only changes its
    point, by [[I, −[R_odom_child t_child_target]×], [0, I]]. The twist takes the adjoint of T.
    """
    out = copy_numbers(numbers, ODOMETRY_SIZE)
    data = out.data
    T_target_child = as_pose(T, "T")
    swamped: cython.bint = False
    if has_orientation(data + 3):
        R_odom_child = quat_to_rotation(quat_load(data + 3))
        offset = se3_compose(SE3(R_odom_child, vec_zero()), se3_inverse(T_target_child))
        vec_store(vec_add(vec_load(data, 1), offset.t), data, 1)
        orientation_replace(offset.R, data + 3)
        shift = se3_translation(vec_sub(vec_zero(), offset.t))
        swamped = move_covariance(block_adjoint(shift), data + 7)
    else:
        if not all_finite(data, 3):
            require_some_finite(data + ODOMETRY_TWIST, "twist, like the pose,")
        if vec_norm(T_target_child.t) >= NEGLIGIBLE:
            data[7] = UNKNOWN_MARK
            if not is_unset_position(data):
                vec_store(Vec3(NAN, NAN, NAN), data, 1)
    move_twist(T_target_child, V, data + ODOMETRY_TWIST)
    swamped |= move_covariance(block_adjoint(T_target_child), data + ODOMETRY_TWIST + 6)
    return out.array, bool(swamped)


def change_parent(T_parent_odom: Any, numbers: Any) -> FloatArray:
    """Return odometry whose pose and its covariance are in another frame. The twist stays."""
    out = copy_numbers(numbers, ODOMETRY_SIZE)
    data = out.data
    T = as_pose(T_parent_odom, "T")
    oriented = has_orientation(data + 3)
    if oriented:
        orientation_replace(mat_multiply(T.R, quat_to_rotation(quat_load(data + 3))), data + 3)
    if oriented or not is_unset_position(data):
        position = cython.declare(cython.double[6], [data[0], data[1], data[2], 0.0, 0.0, 0.0])
        block_map_values(block_diagonal(T.R, T.R), position)
        vec_store(vec_add(vec_load(position, 1), T.t), data, 1)
    move_covariance(block_diagonal(T.R, T.R), data + 7)
    return out.array


def known_pose(numbers: Any) -> FloatArray | None:
    """Return the pose of (x, y, z, qx, qy, qz, qw, …), or None if any part of it is unknown."""
    pose = copy_numbers(numbers, max(len(numbers), 7))
    if not (has_orientation(pose.data + 3) and all_finite(pose.data, 3)):
        return None
    return pose_array(SE3(quat_to_rotation(quat_load(pose.data + 3)), vec_load(pose.data, 1)))


@kernel
def subtract_centripetal(t: Vec3, omega: Vec3, acceleration: cython.p_double) -> cython.void:
    """Subtract ω × (ω × t), for t from the new point to the old one."""
    if vec_norm(t) >= NEGLIGIBLE or isfinite(vec_dot(omega, omega)):
        inward = vec_cross(omega, vec_cross(omega, t))
        vec_store(vec_sub(vec_load(acceleration, 1), inward), acceleration, 1)


def transform_acceleration(T: Any, V: Any, numbers: Any) -> tuple[FloatArray, bool]:
    """Return a′ = R a + t × α′ − ω′ × (ω′ × t) and α′ = R α. V is ω in the source's axes."""
    out = copy_numbers(numbers, 6)
    require_some_finite(out.data, "acceleration")
    pose = as_pose(T, "T")
    move_twist(pose, None, out.data)
    if V is not None:
        omega = copy_numbers(V, 3)
        subtract_centripetal(pose.t, mat_apply(pose.R, vec_load(omega.data, 1)), out.data)
    elif vec_norm(pose.t) >= NEGLIGIBLE:
        raise InvalidInputError(
            "an acceleration at another point depends on the angular velocity; give that (the "
            "node's gyro_topic), or keep the point with mode 'rotate'"
        )
    return out.array, False


@kernel
def imu_map(M: BlockMap, coupling: Mat3, data: cython.p_double) -> cython.void:
    """Map an IMU's (a, ω) by M, and their covariances by M plus the Jacobian ∂a′/∂ω.

    A part that is marked unknown is left as it is.
    """
    six = cython.declare(cython.double[6])
    covariance = cython.declare(cython.double[36])
    memset(covariance, 0, 36 * cython.sizeof(cython.double))
    i: cython.int
    for i in range(2):
        part = data + (IMU_RATES if i else IMU_ACCELERATION)
        vec_store(vec_load(part, 1), six + 3 * i, 1)
        mat_store(mat_load(part + 3, 3), covariance + 21 * i, 6)
    block_map_values(M, six)
    M.by_angular = coupling
    block_map_covariance(M, covariance)
    for i in range(2):
        part = data + (IMU_RATES if i else IMU_ACCELERATION)
        if part[3] != UNKNOWN_MARK:
            vec_store(vec_load(six + 3 * i, 1), part, 1)
            if not is_zero_block(part + 3):
                mat_store(mat_load(covariance + 21 * i, 6), part + 3, 3)


@kernel
def is_zero_block(data: cython.p_double) -> cython.bint:
    """An Imu's covariance of all zeros is unknown, and must stay so."""
    return data[0] == 0.0 and data[4] == 0.0 and data[8] == 0.0


@kernel
def centripetal_jacobian(t: Vec3, omega: Vec3) -> Mat3:
    """Return the derivative of −ω × (ω × t) by ω."""
    J = mat_add(mat_diagonal(-vec_dot(omega, t)), mat_outer(vec_scale(-1.0, omega), t))
    return mat_add(J, mat_outer(vec_scale(2.0, t), omega))


@kernel
def add_tangential(t: Vec3, alpha: Vec3, gain: float, data: cython.p_double) -> cython.void:
    """Add t × α to an IMU's acceleration, and its noise, for Σ_α = gain · Σ_ω."""
    acceleration = data + IMU_ACCELERATION
    vec_store(vec_add(vec_load(acceleration, 1), vec_cross(t, alpha)), acceleration, 1)
    if is_zero_block(acceleration + 3) or not gain > 0.0:
        return
    covariance = cython.declare(cython.double[36])
    memset(covariance, 0, 36 * cython.sizeof(cython.double))
    mat_store(mat_load(acceleration + 3, 3), covariance, 6)
    mat_store(mat_scale(gain, mat_load(data + IMU_RATES + 3, 3)), covariance + 21, 6)
    block_map_covariance(block_adjoint(se3_translation(t)), covariance)
    mat_store(mat_load(covariance, 6), acceleration + 3, 3)


def transform_imu(T: Any, V: Any, numbers: Any) -> tuple[FloatArray, bool]:
    """Return what an IMU fixed at the target would measure. V is as from `RateFit`, or None.

    The orientation's covariance is in the world's axes, which do not change.
    """
    out = copy_numbers(numbers, IMU_SIZE)
    data = out.data
    pose = as_pose(T, "T")
    if data[4] != UNKNOWN_MARK and has_orientation(data):
        R_world_source = quat_to_rotation(quat_load(data))
        orientation_replace(mat_multiply(R_world_source, mat_transpose(pose.R)), data)
    omega = mat_apply(pose.R, vec_load(data + IMU_RATES, 1))
    moves: cython.bint = (
        vec_norm(pose.t) >= NEGLIGIBLE and data[IMU_ACCELERATION + 3] != UNKNOWN_MARK
    )
    has_rates: cython.bint = data[IMU_RATES + 3] != UNKNOWN_MARK
    coupling = mat_diagonal(0.0)
    if moves and has_rates and isfinite(vec_dot(omega, omega)):
        coupling = mat_multiply(centripetal_jacobian(pose.t, omega), pose.R)
    imu_map(block_diagonal(pose.R, pose.R), coupling, data)
    if moves and not has_rates:
        data[IMU_ACCELERATION + 3] = UNKNOWN_MARK
    elif moves:
        subtract_centripetal(pose.t, omega, data + IMU_ACCELERATION)
        if V is not None:
            rate = copy_numbers(V, 4)
            add_tangential(pose.t, mat_apply(pose.R, vec_load(rate.data, 1)), rate.data[3], data)
    return out.array, False


def map_parts(linear: Any, angular: Any, numbers: Any) -> FloatArray:
    """Multiply the linear and the angular part, with their covariance, by two 3×3 matrices."""
    size: cython.int = len(numbers)
    out, first, second = (
        copy_numbers(numbers, size),
        copy_numbers(linear, 9),
        copy_numbers(angular, 9),
    )
    M = block_diagonal(mat_load(first.data, 3), mat_load(second.data, 3))
    if size == IMU_SIZE:
        imu_map(M, M.by_angular, out.data)
    else:
        six = out.data + (ODOMETRY_TWIST if size == ODOMETRY_SIZE else 0)
        block_map_values(M, six)
        if size > 6:
            move_covariance(M, six + 6)
    return out.array


def with_rates(rates: Any, numbers: Any) -> FloatArray:
    """Replace a twist's ω and its covariance by an IMU's twelve numbers for those."""
    size: cython.int = len(numbers)
    out, gyro = copy_numbers(numbers, size), copy_numbers(rates, 12)
    six = out.data + (ODOMETRY_TWIST if size == ODOMETRY_SIZE else 0)
    vec_store(vec_load(gyro.data, 1), six + 3, 1)
    i: cython.int
    if size > 6 and six[6] != UNKNOWN_MARK:
        for i in range(3, 6):
            covariance_isolate(six + 6, i, 0.0)
        mat_store(mat_load(gyro.data + 3, 3), six + 6 + 21, 6)
    return out.array
