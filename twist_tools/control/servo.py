"""Streamed servoing: a reference pose that is steered by a twist or drawn to a target, and CLIK.

The wish is only ever scaled as a whole, so the tool keeps its direction. It is slowed ahead of
need for whatever comes first along that direction: a joint's limit, a singularity, the target.
The opposite direction leads away from it, so the arm can always back out.
"""

from typing import Any

import cython
from cython.cimports.libc.math import INFINITY, fabs, sqrt
from numpy.typing import ArrayLike

from twist_tools.control.command import Command
from twist_tools.control.kernels.clik import (
    Law,
    Posture,
    PosturePointer,
    clik_rates,
    evaluate_posture,
    held_axes,
    solve_in_order,
    unitless,
    weakest_gain,
)
from twist_tools.control.kernels.limiter import (
    Joints,
    closing_speed,
    joint_length,
    joints_advance,
    joints_brake,
    joints_in,
    largest_ratio,
    room_ahead,
    speed_ratio,
    tool_twist,
    twist_ratio,
)
from twist_tools.kinematics.kernels.arm import JointArray
from twist_tools.kinematics.kernels.damped import six_dot
from twist_tools.kinematics.kernels.pose_error import pose_error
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

# Where the damping keeps the command from following, the reference waits this far ahead of it.
# Half as far again, the arm is braked: it would not be going where it was asked to.
LEASH_DISTANCE = cython.declare(cython.double, 0.005)  # m
LEASH_ANGLE = cython.declare(cython.double, 0.03)  # rad

NOTHING = cython.declare(cython.int, -1)
SINGULARITY = cython.declare(cython.int, -2)


@cython.final
@cython.cclass
class Servo:
    """Steers a command, from whatever state it is in."""

    command: Any
    joints: Joints
    law: Law
    rank: cython.int
    here: Posture  # the command's
    sigma: cython.double  # the least singular value there
    T_base_reference: SE3
    twist: Vec6  # the reference's, LOCAL
    mark: cython.double  # of the command's state, as this left it
    wish: Vec6  # at the pivot, in the tool's axes or the base's
    held_wish: Vec6  # the last one, if the leash held it back
    tension: cython.double  # the share of the leash that is used
    pivot: Vec3  # in the tool's frame
    in_tool_axes: cython.bint
    has_target: cython.bint
    T_base_target: SE3
    obstacle: cython.int  # a joint's index, SINGULARITY or NOTHING

    def __init__(self, command: Command) -> None:
        self.command, self.joints = command, joints_in(command)
        self.law = Law(False, SERVO_DAMPING, TURN_DAMPING, 1.0, -1.0)
        self.obstacle, self.rank = NOTHING, command.rank
        self.restart()

    @kernel
    def restart(self) -> cython.void:
        """Take the reference's pose and twist from the command."""
        self.note_command()
        self.lead_by_leash(self.here.T_base_tip)
        self.held_wish = Vec6(vec_zero(), vec_zero())
        self.twist = tool_twist(self.joints, self.joints.q, self.joints.v)

    @kernel
    def note_command(self) -> cython.void:
        evaluate_posture(self.joints, self.joints.q, cython.address(self.here))
        self.sigma = weakest_gain(self.joints, cython.address(self.here), self.rank)
        self.mark = mark_of(self.joints)

    def jog(self, twist: ArrayLike, in_tool_axes: bool, pivot: ArrayLike) -> None:
        wish, point = as_items(twist, "twist", 6, 0), as_items(pivot, "pivot", 3, 0)
        self.wish, self.pivot = six_load(wish.data, 1), vec_load(point.data, 1)
        self.in_tool_axes, self.has_target = in_tool_axes, False

    def follow(self, T_base_target: ArrayLike) -> None:
        self.T_base_target = as_pose(T_base_target, "T_base_target")
        self.pivot, self.in_tool_axes, self.has_target = vec_zero(), False, True

    @property
    def held_back_by(self) -> str:
        if self.obstacle >= 0:
            return f"the limit of joint {self.command.chain.joint_names[self.obstacle]!r}"
        return "a singularity" if self.obstacle == SINGULARITY else ""

    @kernel
    def wish_frame(self, T_base_tip: SE3) -> SE3:
        """Return T_tip_wish: the frame that has the wish's axes and point."""
        if self.in_tool_axes:
            return se3_translation(self.pivot)
        return SE3(mat_transpose(T_base_tip.R), self.pivot)

    @kernel
    def rates_for(self, at: PosturePointer, wish: Vec6, rates: cython.p_double) -> cython.void:
        twist = unitless(self.joints, twist_transform(self.wish_frame(at.T_base_tip), wish))
        solve_in_order(self.joints, self.law, at.q, at.columns, twist, rates)

    @kernel
    def allowed_wish(self) -> Vec6:
        """Return the wish, slowed for the speed limits and for what lies ahead."""
        T = self.T_base_reference
        wish = self.wish
        if self.has_target:
            turn = so3_log(se3_compose(self.T_base_target, se3_inverse(T)).R).omega
            wish = Vec6(vec_sub(self.T_base_target.t, T.t), turn)
        excess = twist_ratio(self.joints, wish)
        if not 1e-12 < excess < INFINITY:
            return Vec6(vec_zero(), vec_zero())
        wish = six_scale(1.0 / (excess if self.has_target else max(excess, 1.0)), wish)
        if six_dot(unitless(self.joints, wish), self.held_wish) < 0.0:  # backing out
            self.restart()
        share = self.safe_share(wish, excess if self.has_target else 1e9)
        if self.tension > 0.5:
            self.obstacle, self.held_wish = SINGULARITY, unitless(self.joints, wish)
        return six_scale(share * min(1.0, max(0.0, 2.0 - 2.0 * self.tension)), wish)

    @kernel
    def safe_share(self, wish: Vec6, duration: float) -> float:
        """Return the share of a wish that is safe now, if it is to end after `duration` seconds."""
        joints = self.joints
        rates = cython.declare(JointArray)
        probe = cython.declare(JointArray)
        bend = cython.declare(JointArray)
        self.rates_for(cython.address(self.here), wish, rates)
        speed = max(joint_length(joints, rates), 1e-12)
        obstacle, free = NOTHING, 1e9  # seconds of the whole wish up to the obstacle
        for i in range(joints.dof):
            probe[i] = joints.q[i] + PROBE * rates[i] / speed
            room = room_ahead(joints, i, joints.q[i], rates[i]) - LIMIT_MARGIN * joints.unit[i]
            if fabs(rates[i]) > 1e-4 * speed * joints.unit[i] and room < free * fabs(rates[i]):
                obstacle, free = i, room / fabs(rates[i])
        there = cython.declare(Posture)
        evaluate_posture(joints, probe, cython.address(there))
        sigma = self.sigma
        fall = (
            (sigma - weakest_gain(joints, cython.address(there), self.rank)) / PROBE * speed
        )  # 1/s
        if fall > 0.0 and sigma > SINGULAR_START:
            fall = max(fall, 0.1 * speed)  # one weak direction can hide another that falls faster
            if sigma - SINGULAR_HALT < free * fall:
                obstacle, free = SINGULARITY, (sigma - SINGULAR_HALT) / fall
        self.rates_for(cython.address(there), wish, bend)
        for i in range(joints.dof):
            bend[i] = (bend[i] - rates[i]) * speed / PROBE
        share = min(
            1.0 / max(1.0, speed_ratio(joints, joints.q, rates) / 0.98),
            sqrt(BEND_SHARE / max(largest_ratio(joints, bend, joints.acceleration), 1e-12)),
        )
        braking = STOP_SHARE / max(largest_ratio(joints, rates, joints.acceleration), 1e-3)
        approach = closing_speed(free, 0.5 * SERVO_GAIN, braking)
        self.obstacle = obstacle if approach < share else NOTHING
        return min(share, approach, closing_speed(duration, SERVO_GAIN, braking))

    def step(self, dt: float, pace: float) -> None:
        """Advance the command at a share of the wish. A pace of 0 brakes without drifting."""
        joints = self.joints
        q = cython.declare(JointArray)
        rates = cython.declare(JointArray)
        if mark_of(joints) != self.mark:  # a late step has changed the command
            self.restart()
        wish = six_scale(pace, self.allowed_wish())
        T = self.T_base_reference
        before = twist_transform(se3_inverse(self.wish_frame(T)), self.twist)
        change = six_add_scaled(wish, -1.0, before)
        for i in range(joints.dof):
            q[i] = joints.q[i] + joints.v[i] * dt
        steps = self.steps_for(change, before, q, dt)
        if (pace == 0.0 and steps <= 1.0) or self.tension > 1.5:
            self.twist = Vec6(vec_zero(), vec_zero())
            joints_brake(joints, dt)
            self.note_command()
            return
        change = six_scale(1.0 / max(1.0, steps), change)
        mean = six_add_scaled(before, 0.5, change)
        T = self.moved(T, mean, dt, self.moved(T, mean, 0.5 * dt, T))
        self.twist = twist_transform(self.wish_frame(T), six_add_scaled(before, 1.0, change))
        clik_rates(joints, self.law, q, T, self.twist, SERVO_GAIN, rates)
        joints_advance(joints, rates, dt)
        self.note_command()
        self.lead_by_leash(T)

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
    def lead_by_leash(self, T_base_reference: SE3) -> cython.void:
        """Take the new reference, and damp the law by how well the tip can follow it."""
        T_base_tip = self.here.T_base_tip
        if self.joints.dof < 6:  # the orientation that it could not follow is given up
            T_base_turned = SE3(T_base_tip.R, T_base_reference.t)
            self.twist = twist_transform(se3_between(T_base_turned, T_base_reference), self.twist)
            T_base_reference = T_base_turned
        self.T_base_reference = T_base_reference
        behind = pose_error(se3_between(T_base_reference, T_base_tip), held_axes(False))
        self.tension = max(behind.distance / LEASH_DISTANCE, behind.angle / LEASH_ANGLE)
        # Under tension it needs more, or an arm that is pulled straight would buzz.
        depth = max(0.0, 1.0 - self.sigma / SINGULAR_HALT)
        self.law.damping = SERVO_DAMPING + depth * (1e-4 + 5e-4 * self.tension)

    @kernel
    def moved(self, T_base_tip: SE3, wish: Vec6, dt: float, T_base_middle: SE3) -> SE3:
        """Integrate a wish over a step, with the axes that it has in the step's middle."""
        twist = twist_transform(self.wish_frame(T_base_middle), wish)
        return se3_compose(T_base_tip, se3_exp(six_scale(dt, twist)))


@kernel
def mark_of(joints: Joints) -> float:
    """Return a number that changes when the command does."""
    return joint_length(joints, joints.q) + joint_length(joints, joints.v)
