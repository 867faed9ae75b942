"""A message's numbers, in the order of its fields, transformed into another frame.

Each `transform_*` takes (T, V, numbers), with T and V as from `Conversion.resolve`. It returns the
new numbers, and whether the lever arm has made a huge angular variance swamp a linear one.
"""

from typing import Any

import cython
from cython.cimports.libc.string import memcpy

from twist_tools.errors import InvalidInputError
from twist_tools.spatial.kernels.arrays import (
    SINGLE,
    Items,
    all_finite,
    as_doubles,
    as_pose,
    new_items,
)
from twist_tools.spatial.kernels.motion import (
    covariance_transform,
    six_add_scaled,
    six_load,
    six_store,
    twist_transform,
    wrench_transform,
)
from twist_tools.spatial.kernels.poses import SE3, se3_compose, se3_inverse, se3_translation
from twist_tools.spatial.kernels.rotations import (
    Quat,
    quat_dot,
    quat_from_rotation,
    quat_is_near_unit,
    quat_scale,
    quat_to_rotation,
)
from twist_tools.spatial.kernels.vectors import vec_load, vec_store, vec_sub, vec_zero
from twist_tools.spatial.types import FloatArray

HUGE_VARIANCE = cython.declare(cython.double, 1e3)  # how drivers say "not measured"
SWAMPING_FACTOR = cython.declare(cython.double, 10.0)


class NotFiniteError(InvalidInputError):
    """A message holds NaN or infinity, or its result would."""


@cython.cfunc
def copy_numbers(numbers: object, count: cython.Py_ssize_t) -> Items:
    array = as_doubles(numbers, "the message")
    if cython.cast(object, array).shape != (count,):
        raise InvalidInputError(f"the message has {len(array)} numbers; expected {count}")
    out = new_items(SINGLE, count, 0)
    memcpy(out.data, array.data, count * cython.sizeof(cython.double))
    return out


@cython.cfunc
def require_finite(data: cython.p_double, count: cython.Py_ssize_t, field: str) -> cython.void:
    if not all_finite(data, count):
        raise NotFiniteError(
            f"the {field} holds NaN or infinity, or overflows; its source must give numbers"
        )


@cython.cfunc
def move_covariance(T: SE3, data: cython.p_double) -> cython.bint:
    """Replace Σ by Ad Σ Adᵀ, unless it is marked unknown. Return whether a variance is swamped."""
    if data[0] == -1.0:
        return False
    rotated = cython.declare(cython.double[36])
    huge: cython.bint = max(data[21], data[28], data[35]) >= HUGE_VARIANCE
    if huge:
        covariance_transform(SE3(T.R, vec_zero()), data, rotated)
    covariance_transform(T, data, data)
    require_finite(data, 36, "covariance")
    i: cython.Py_ssize_t
    for i in range(3 if huge else 0):
        if data[7 * i] > max(SWAMPING_FACTOR * rotated[7 * i], 1e-6):
            return True
    return False


@cython.cfunc
def move_twist(T: SE3, V: object, data: cython.p_double) -> cython.void:
    twist = twist_transform(T, six_load(data, 1))
    if V is not None:
        motion = copy_numbers(V, 6)
        twist = six_add_scaled(twist, 1.0, six_load(motion.data, 1))
    six_store(twist, data, 1)
    require_finite(data, 6, "twist")


def transform_twist(T: Any, V: Any, numbers: Any) -> tuple[FloatArray, bool]:
    out = copy_numbers(numbers, 6)
    move_twist(as_pose(T, "T"), V, out.data)
    return out.array, False


def transform_twist_with_covariance(T: Any, V: Any, numbers: Any) -> tuple[FloatArray, bool]:
    out = copy_numbers(numbers, 6 + 36)
    pose = as_pose(T, "T")
    move_twist(pose, V, out.data)
    return out.array, move_covariance(pose, out.data + 6)


def transform_wrench(T: Any, V: Any, numbers: Any) -> tuple[FloatArray, bool]:
    out = copy_numbers(numbers, 6)
    six_store(wrench_transform(as_pose(T, "T"), six_load(out.data, 1)), out.data, 1)
    require_finite(out.data, 6, "wrench")
    return out.array, False


def transform_odometry(T: Any, V: Any, numbers: Any) -> tuple[FloatArray, bool]:
    """Re-attach odometry from its child to the target, for T = T_target_child.

    The pose becomes T_odom_child T⁻¹. Its covariance is in odom's axes, so it only changes its
    point, by [[I, −[R_odom_child t_child_target]×], [0, I]]. The twist takes the adjoint of T.
    """
    out = copy_numbers(numbers, 7 + 36 + 6 + 36)
    data = out.data
    require_finite(data, 7, "pose")
    q = Quat(vec_load(data + 3, 1), data[6])
    if not quat_is_near_unit(q):
        raise InvalidInputError(
            f"the pose's orientation is ({q.xyz.x:g}, {q.xyz.y:g}, {q.xyz.z:g}, {q.w:g}); "
            "expected a unit quaternion, to within 0.02"
        )
    T_target_child = as_pose(T, "T")
    T_odom_child = SE3(quat_to_rotation(q), vec_load(data, 1))
    T_odom_target = se3_compose(T_odom_child, se3_inverse(T_target_child))
    turned = quat_from_rotation(T_odom_target.R)
    if quat_dot(turned, q) < 0.0:
        turned = quat_scale(-1.0, turned)
    vec_store(T_odom_target.t, data, 1)
    vec_store(turned.xyz, data + 3, 1)
    data[6] = turned.w
    require_finite(data, 3, "pose")
    swamped = move_covariance(se3_translation(vec_sub(T_odom_child.t, T_odom_target.t)), data + 7)
    move_twist(T_target_child, V, data + 43)
    return out.array, bool(move_covariance(T_target_child, data + 49) or swamped)


def all_zero(numbers: Any) -> bool:
    """Tell whether a twist is a stop."""
    twist = copy_numbers(numbers, 6)
    i: cython.Py_ssize_t
    moving: cython.bint = False
    for i in range(6):
        moving |= twist.data[i] != 0.0
    return not moving
