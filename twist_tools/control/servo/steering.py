"""Streamed servoing: a reference pose that is steered by a twist or drawn to a target, and CLIK.

The desired twist is only scaled as a whole, so the tool keeps its direction. It is slowed in time
for whatever comes first along that direction: a joint's limit, a singularity, the target.
The opposite direction leads away from it, so the arm can always back out.
"""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import INFINITY, fabs, sqrt
from numpy.typing import ArrayLike

from twist_tools.control.kernels.limiter import closing_speed
from twist_tools.control.setpoint import Setpoint
from twist_tools.kinematics.kernels.arm import JointArray
from twist_tools.kinematics.kernels.damped import six_dot
from twist_tools.kinematics.kernels.pose_error import pose_error
from twist_tools.planning.kernels.clik import (
    ClikOptions,
    Posture,
    PosturePointer,
    clik_rates,
    evaluate_posture,
    held_axes,
    solve_in_order,
    unitless,
    weakest_gain,
)
from twist_tools.planning.kernels.limits import (
    Joints,
    joint_length,
    joints_in,
    largest_ratio,
    numbers_in,
    room_ahead,
    speed_ratio,
    tool_twist,
    twist_ratio,
)
from twist_tools.planning.kernels.spline import KNOT_STEP
from twist_tools.spatial.kernels.arrays import as_items, as_pose
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.lie import se3_exp, so3_log
from twist_tools.spatial.kernels.motion import (
    Vec6,
    six_add_scaled,
    six_load,
    six_scale,
    twist_transform,
)
from twist_tools.spatial.kernels.poses import (
    SE3,
    se3_between,
    se3_compose,
    se3_inverse,
    se3_translation,
)
from twist_tools.spatial.kernels.vectors import (
    Vec3,
    mat_transpose,
    vec_load,
    vec_sub,
    vec_zero,
)
from twist_tools.spatial.types import FloatArray

SERVO_GAIN = cython.declare(cython.double, 10.0)  # 1/s
SERVO_DAMPING = cython.declare(cython.double, 1e-5)
TURN_DAMPING = cython.declare(cython.double, 1e-2)

# Shares of the acceleration limits: for changes of the twist, for planned stops, and for curves.
CHANGE_SHARE = cython.declare(cython.double, 0.75)
STOP_SHARE = cython.declare(cython.double, 0.35)
BEND_SHARE = cython.declare(cython.double, 0.3)

LIMIT_MARGIN = cython.declare(cython.double, 0.01)  # rad
PROBE = cython.declare(cython.double, 1e-4)  # rad, the step of the finite differences

# The Jacobian's least singular value at which the arm halts. Far below it is only an arm that
# started there, which may try any direction, as no slope shows the way out.
SINGULAR_HALT = cython.declare(cython.double, 0.02)
SINGULAR_START = cython.declare(cython.double, 0.005)

# Where the damping keeps the setpoint from following, the reference waits this far ahead of it.
# Half as far again, the arm is braked: it would not be going where it was asked to.
CLAMP_DISTANCE = cython.declare(cython.double, 0.005)  # m
CLAMP_ANGLE = cython.declare(cython.double, 0.03)  # rad

NOTHING = cython.declare(cython.int, -1)
SINGULARITY = cython.declare(cython.int, -2)


@cython.final
@cython.cclass
class Servo:
    """Finds the velocity for each step of a setpoint, from whatever state that is in."""

    setpoint: Any
    rates: Any
    q: cython.p_double
    v: cython.p_double
    joints: Joints
    options: ClikOptions
    rank: cython.int
    here: Posture  # the setpoint's
    sigma: cython.double  # the least singular value there
    T_base_reference: SE3
    twist: Vec6  # the reference's, LOCAL
    desired: Vec6  # at the pivot, in the tool's axes or the base's
    held_twist: Vec6  # the last one, if the error clamp held it back
    saturation: cython.double  # the share of the error clamp that is used
    pivot: Vec3  # in the tool's frame
    in_tool_axes: cython.bint
    has_target: cython.bint
    T_base_target: SE3
    constraint: cython.int  # a joint's index, SINGULARITY or NOTHING

    def __init__(self, setpoint: Setpoint) -> None:
        self.setpoint, self.joints = setpoint, joints_in(setpoint.limits)
        self.q, self.v = numbers_in(setpoint.q), numbers_in(setpoint.v)
        self.options = ClikOptions(False, SERVO_DAMPING, TURN_DAMPING, 1.0, -1.0)
        self.constraint, self.rank = NOTHING, usual_rank(setpoint.limits.chain)
        self.rates = np.zeros(self.joints.dof)

    def restart(self) -> None:
        """Go on from the setpoint's state, which is not what the last step led to."""
        self.note_setpoint()
        self.reset_reference()

    @kernel
    def reset_reference(self) -> cython.void:
        self.clamp_error(self.here.T_base_tip)
        self.held_twist = Vec6(vec_zero(), vec_zero())
        self.twist = tool_twist(self.joints, self.q, self.v)

    @kernel
    def note_setpoint(self) -> cython.void:
        evaluate_posture(self.joints, self.q, cython.address(self.here))
        self.sigma = weakest_gain(self.joints, cython.address(self.here), self.rank)

    def jog(self, twist: ArrayLike, in_tool_axes: bool, pivot: ArrayLike) -> None:
        desired, point = as_items(twist, "twist", 6, 0), as_items(pivot, "pivot", 3, 0)
        self.desired, self.pivot = six_load(desired.data, 1), vec_load(point.data, 1)
        self.in_tool_axes, self.has_target = in_tool_axes, False

    def follow(self, T_base_target: ArrayLike) -> None:
        self.T_base_target = as_pose(T_base_target, "T_base_target")
        self.pivot, self.in_tool_axes, self.has_target = vec_zero(), False, True

    @property
    def held_back_by(self) -> str:
        if self.constraint >= 0:
            return f"the limit of joint {self.setpoint.limits.chain.joint_names[self.constraint]!r}"
        return "a singularity" if self.constraint == SINGULARITY else ""

    @kernel
    def twist_frame(self, T_base_tip: SE3) -> SE3:
        """Return T_tip_desired: the frame that has the desired twist's axes and point."""
        if self.in_tool_axes:
            return se3_translation(self.pivot)
        return SE3(mat_transpose(T_base_tip.R), self.pivot)

    @kernel
    def rates_for(self, at: PosturePointer, desired: Vec6, rates: cython.p_double) -> cython.void:
        twist = unitless(self.joints, twist_transform(self.twist_frame(at.T_base_tip), desired))
        solve_in_order(self.joints, self.options, at.q, at.columns, twist, rates)

    @kernel
    def allowed_twist(self) -> Vec6:
        """Return the desired twist, slowed for the speed limits and for what lies ahead."""
        T = self.T_base_reference
        desired = self.desired
        if self.has_target:
            turn = so3_log(se3_compose(self.T_base_target, se3_inverse(T)).R).omega
            desired = Vec6(vec_sub(self.T_base_target.t, T.t), turn)
        excess = twist_ratio(self.joints, desired)
        if not 1e-12 < excess < INFINITY:
            return Vec6(vec_zero(), vec_zero())
        desired = six_scale(1.0 / (excess if self.has_target else max(excess, 1.0)), desired)
        if six_dot(unitless(self.joints, desired), self.held_twist) < 0.0:  # backing out
            self.reset_reference()
        share = self.safe_share(desired, excess if self.has_target else 1e9)
        if self.saturation > 0.5:
            self.constraint, self.held_twist = SINGULARITY, unitless(self.joints, desired)
        return six_scale(share * min(1.0, max(0.0, 2.0 - 2.0 * self.saturation)), desired)

    @kernel
    def safe_share(self, desired: Vec6, duration: float) -> float:
        """Return the share of a twist that is safe now, if it is to end in `duration` seconds."""
        joints = self.joints
        rates = cython.declare(JointArray)
        probe = cython.declare(JointArray)
        bend = cython.declare(JointArray)
        self.rates_for(cython.address(self.here), desired, rates)
        speed = max(joint_length(joints, rates), 1e-12)
        constraint, free = NOTHING, 1e9  # s of the whole twist up to the constraint
        for i in range(joints.dof):
            probe[i] = self.q[i] + PROBE * rates[i] / speed
            room = room_ahead(joints, i, self.q[i], rates[i]) - LIMIT_MARGIN * joints.unit[i]
            if fabs(rates[i]) > 1e-4 * speed * joints.unit[i] and room < free * fabs(rates[i]):
                constraint, free = i, room / fabs(rates[i])
        there = cython.declare(Posture)
        evaluate_posture(joints, probe, cython.address(there))
        sigma = self.sigma
        fall = (
            (sigma - weakest_gain(joints, cython.address(there), self.rank)) / PROBE * speed
        )  # 1/s
        if fall > 0.0 and sigma > SINGULAR_START:
            fall = max(fall, 0.1 * speed)  # one weak direction can hide another that falls faster
            if sigma - SINGULAR_HALT < free * fall:
                constraint, free = SINGULARITY, (sigma - SINGULAR_HALT) / fall
        self.rates_for(cython.address(there), desired, bend)
        for i in range(joints.dof):
            bend[i] = (bend[i] - rates[i]) * speed / PROBE
        share = min(
            1.0 / max(1.0, speed_ratio(joints, self.q, rates) / 0.98),
            sqrt(BEND_SHARE / max(largest_ratio(joints, bend, joints.acceleration), 1e-12)),
        )
        braking = STOP_SHARE / max(largest_ratio(joints, rates, joints.acceleration), 1e-3)
        approach = closing_speed(free, 0.5 * SERVO_GAIN, braking)
        self.constraint = constraint if approach < share else NOTHING
        return min(share, approach, closing_speed(duration, SERVO_GAIN, braking))

    def desired_velocity(self, scale: float) -> FloatArray | None:
        """Return the next step's, for a share of the desired twist; None to brake."""
        joints, dt = self.joints, KNOT_STEP
        q = cython.declare(JointArray)
        self.note_setpoint()
        self.clamp_error(self.T_base_reference)
        desired = six_scale(scale, self.allowed_twist())
        T = self.T_base_reference
        before = twist_transform(se3_inverse(self.twist_frame(T)), self.twist)
        change = six_add_scaled(desired, -1.0, before)
        for i in range(joints.dof):
            q[i] = self.q[i] + self.v[i] * dt
        steps = self.steps_for(change, before, q, dt)
        if (scale == 0.0 and steps <= 1.0) or self.saturation > 1.5:
            self.twist = Vec6(vec_zero(), vec_zero())
            return None
        change = six_scale(1.0 / max(1.0, steps), change)
        mean = six_add_scaled(before, 0.5, change)
        T = self.moved(T, mean, dt, self.moved(T, mean, 0.5 * dt, T))
        self.twist = twist_transform(self.twist_frame(T), six_add_scaled(before, 1.0, change))
        clik_rates(joints, self.options, q, T, self.twist, SERVO_GAIN, numbers_in(self.rates))
        self.T_base_reference = T
        return self.rates

    @kernel
    def steps_for(self, change: Vec6, twist: Vec6, q_next: cython.p_double, dt: float) -> float:
        """Return how many steps a change of a twist needs, on top of what keeping it up takes."""
        joints = self.joints
        rates = cython.declare(JointArray)
        rates_next = cython.declare(JointArray)
        changes = cython.declare(JointArray)
        self.rates_for(cython.address(self.here), twist, rates)
        there = cython.declare(Posture)
        evaluate_posture(joints, q_next, cython.address(there))
        self.rates_for(cython.address(there), twist, rates_next)
        self.rates_for(cython.address(there), change, changes)
        steps = 0.0
        for i in range(joints.dof):
            budget = joints.acceleration[i] * dt
            taken = (rates_next[i] - rates[i]) * (1.0 if changes[i] > 0.0 else -1.0)
            left = max(CHANGE_SHARE * budget - taken, BEND_SHARE * budget)
            steps = max(steps, fabs(changes[i]) / left)
        return steps

    @kernel
    def clamp_error(self, T_base_reference: SE3) -> cython.void:
        """Take the new reference, and set the damping by how well the tip can follow it."""
        T_base_tip = self.here.T_base_tip
        if self.joints.dof < 6:  # the orientation that it could not follow is given up
            T_base_turned = SE3(T_base_tip.R, T_base_reference.t)
            self.twist = twist_transform(se3_between(T_base_turned, T_base_reference), self.twist)
            T_base_reference = T_base_turned
        self.T_base_reference = T_base_reference
        behind = pose_error(se3_between(T_base_reference, T_base_tip), held_axes(False))
        self.saturation = max(behind.distance / CLAMP_DISTANCE, behind.angle / CLAMP_ANGLE)
        # More damping near the clamp keeps an arm that is pulled straight from oscillating.
        depth = max(0.0, 1.0 - self.sigma / SINGULAR_HALT)
        self.options.damping = SERVO_DAMPING + depth * (1e-4 + 5e-4 * self.saturation)

    @kernel
    def moved(self, T_base_tip: SE3, desired: Vec6, dt: float, T_base_middle: SE3) -> SE3:
        """Integrate a twist over a step, with the axes that it has in the step's middle."""
        twist = twist_transform(self.twist_frame(T_base_middle), desired)
        return se3_compose(T_base_tip, se3_exp(six_scale(dt, twist)))


def usual_rank(chain: Any) -> int:
    """Return in how many directions the tool can move. Under six joints, turns do not count."""
    jacobian = chain.jacobian(np.sqrt(np.arange(2, 2 + chain.dof)))  # at no special angles
    rows = jacobian[: 6 if chain.dof >= 6 else 3]
    return int(np.linalg.matrix_rank(rows * (chain.lower < chain.upper), 1e-9))
