"""Closed-loop inverse kinematics: the joint step toward a reference pose.

For the error e = log6(T_reference_tip) and its Jacobian J_e = Jlog6 J,

    Δq = z − J_e⁺ (e + J_e z)

where ⁺ is by damped least squares (Wampler, 1986), and z is a secondary task, projected into the
null space of the first (Liégeois, 1977): for a redundant arm, to leave its limits; for an arm of
under six joints, the orientation.
"""

from typing import Any

import cython
from cython.cimports.libc.math import isfinite, sqrt

from twist_tools.kinematics.kernels.arm import ColumnArray, Columns, JointArray, arm_forward
from twist_tools.kinematics.kernels.damped import (
    factored_solve,
    gram_factors,
    gram_of,
    six_dot,
)
from twist_tools.kinematics.kernels.pose_error import (
    GoalAxes,
    error_rate,
    goal_axes,
    pose_error,
    rate_apply,
)
from twist_tools.planning.kernels.limits import Joints, columns_apply, joint_length, room_ahead
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.motion import (
    Vec6,
    six_add_scaled,
    six_scale,
)
from twist_tools.spatial.kernels.poses import SE3, se3_inverse
from twist_tools.spatial.kernels.vectors import Vec3, vec_scale, vec_zero

NUDGE = cython.declare(cython.double, 1e-4)

# `avoidance`: how much of the joints' speed may go into leaving the limits.
# `turn_damping`: the damping of the orientation, for an arm of under six joints.
# `margin`: a joint this near to its limit, in rad, stays there while the others make up for it;
# if it is negative, none does.
ClikOptions: Any = cython.struct(
    position_only=cython.bint,
    damping=cython.double,
    turn_damping=cython.double,
    avoidance=cython.double,
    margin=cython.double,
)


@kernel
def held_axes(position_only: cython.bint) -> GoalAxes:
    turns = 0.0 if position_only else 1.0
    return goal_axes(Vec6(Vec3(1.0, 1.0, 1.0), Vec3(turns, turns, turns)))


@kernel
def unitless(joints: Joints, twist: Vec6) -> Vec6:
    """Measure lengths against the arm's size, so that one damping suits every arm."""
    return Vec6(vec_scale(1.0 / joints.size, twist.linear), twist.angular)


@kernel
def unitless_column(joints: Joints, i: cython.int, column: Vec6) -> Vec6:
    """Scale a Jacobian's column for a joint's unit. That of a locked joint is zero."""
    locked: cython.bint = joints.lower[i] >= joints.upper[i]
    return six_scale(0.0 if locked else joints.unit[i], unitless(joints, column))


@kernel
def limit_aversion(joints: Joints, i: cython.int, position: float) -> float:
    """Return 0 at mid-range, growing to 1 at the lower limit and to −1 at the upper one."""
    span = joints.upper[i] - joints.lower[i]
    if not (isfinite(span) and span > 0.0):
        return 0.0
    x = (joints.upper[i] + joints.lower[i] - 2.0 * position) / span
    return x * x * x


@kernel
def solve_in_order(
    joints: Joints,
    options: ClikOptions,
    q: cython.p_double,
    columns: Columns,
    b: Vec6,
    rates: cython.p_double,
) -> cython.void:
    """Write z + J⁺ (b − J z), for unitless columns and b."""
    n = joints.dof
    z = cython.declare(JointArray)
    first = cython.declare(ColumnArray)
    is_short: cython.bint = n < 6 and not options.position_only
    factors = gram_factors(
        gram_of(columns, n, options.turn_damping if is_short else options.damping)
    )
    factored_solve(columns, n, b, factors, z)
    for i in range(n):
        first[i] = columns[i]
        rates[i] = z[i] * joints.unit[i]
    if is_short:
        b.angular = vec_zero()
        for i in range(n):
            first[i].angular = vec_zero()
        factors = gram_factors(gram_of(first, n, options.damping))
    elif n > (3 if options.position_only else 6):
        effort = options.avoidance * joint_length(joints, rates)
        for i in range(n):
            moves: cython.bint = six_dot(columns[i], columns[i]) > 1e-12
            z[i] = effort * limit_aversion(joints, i, q[i]) if moves else 0.0
    else:
        return
    factored_solve(first, n, six_add_scaled(b, -1.0, columns_apply(first, n, z)), factors, rates)
    for i in range(n):
        rates[i] = (rates[i] + z[i]) * joints.unit[i]


@kernel
def clik_rates(
    joints: Joints,
    options: ClikOptions,
    q: cython.p_double,
    T_base_reference: SE3,
    rates: cython.p_double,
) -> cython.int:
    """Write Δq. Return a joint that had to be pinned, or −1."""
    columns = cython.declare(ColumnArray)
    axes = held_axes(options.position_only)
    T_reference_tip = arm_forward(joints.arm, q, se3_inverse(T_base_reference), columns)
    error = pose_error(T_reference_tip, axes)
    rate = error_rate(T_reference_tip, error, axes)
    for i in range(joints.dof):
        columns[i] = unitless_column(joints, i, rate_apply(rate, columns[i]))
    b = unitless(joints, six_scale(-1.0, error.vector))
    pinned: cython.int = -1
    for _ in range(joints.dof + 1):
        solve_in_order(joints, options, q, columns, b, rates)
        pushing = joint_pushing(joints, q, rates, options.margin)
        if pushing < 0:
            break
        pinned = pushing
        columns[pinned] = Vec6(vec_zero(), vec_zero())
    # A small fixed offset breaks the symmetry of an arm that is exactly straight.
    for i in range(joints.dof):
        if six_dot(columns[i], columns[i]) > 0.0:
            rates[i] += NUDGE * sqrt(six_dot(b, b)) * joints.unit[i] * (i % 3 - 1)
    return pinned


@kernel
def joint_pushing(
    joints: Joints, q: cython.p_double, rates: cython.p_double, margin: float
) -> cython.int:
    """Return a joint that is within a margin of a limit and is to move nearer, or −1."""
    for i in range(joints.dof):
        if rates[i] != 0.0 and room_ahead(joints, i, q[i], rates[i]) <= margin * joints.unit[i]:
            return i
    return -1
