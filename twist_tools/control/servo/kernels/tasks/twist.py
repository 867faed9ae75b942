"""Jogging the tool."""

import cython
from cython.cimports.libc.math import fabs

from twist_tools.control.servo.kernels.direction import (
    ACROSS,
    SLOWEST,
    RangeProjection,
    across,
    shift_of,
    unit_twist,
)
from twist_tools.control.servo.kernels.programme import ProgrammePointer, add_twist_cost
from twist_tools.control.servo.kernels.state import StatePointer, six_norm
from twist_tools.control.servo.kernels.svd import DecompositionPointer
from twist_tools.control.servo.kernels.tasks.pose import TURN_LENGTH
from twist_tools.kinematics.kernels.arm import Columns
from twist_tools.kinematics.kernels.damped import six_dot
from twist_tools.planning.kernels.clik import unitless
from twist_tools.planning.kernels.limits import columns_apply, twist_ratio
from twist_tools.planning.kernels.spline import KNOT_STEP
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.motion import (
    Vec6,
    six_add_scaled,
    six_scale,
    six_weigh,
    twist_shift,
)
from twist_tools.spatial.kernels.vectors import (
    mat_apply,
    vec_add_scaled,
    vec_cross,
    vec_zero,
)

RETURN_GAIN = cython.declare(cython.double, 10.0)  # 1/s at which the tool returns to its line
SWERVE = cython.declare(cython.double, 1e-4)  # 1/s across the line, in one step


@cython.final
@cython.cclass
class TwistTask:
    """The cost ½ |J x − V|²_W, where W is a million times greater across V than along it.

    So a limit scales the twist and does not bend it, as in task scaling (Flacco, De Luca and
    Khatib, "Control of redundant robots under hard joint constraints", 2015). What has strayed
    across all the same is fed back. Under six joints V is the nearest twist that the arm has, and
    its line is that of the linear part alone.
    """

    command: Vec6  # at the task's point; each part in the tool's axes or in the base's
    linear_in_tool: cython.bint
    angular_in_tool: cython.bint
    is_short: cython.bint
    is_turning: cython.bint  # from the last command's direction to this one's
    direction: Vec6  # of V
    weight: cython.double
    asked: Vec6  # the command, unitless and in the base's axes
    line: Vec6  # the direction that the tool is returned to
    projection: RangeProjection  # under six joints
    strayed: Vec6
    twist: Vec6  # V

    def __init__(self, n: int) -> None:
        self.is_short = n < 6
        if self.is_short:
            self.projection = RangeProjection(n)

    @kernel
    def take(
        self, command: Vec6, linear_in_tool: cython.bint, angular_in_tool: cython.bint
    ) -> cython.void:
        along = fabs(six_dot(unit_twist(command), unit_twist(self.command)))
        if along < 1.0 - 1e-12 or (
            linear_in_tool != self.linear_in_tool or angular_in_tool != self.angular_in_tool
        ):
            self.forget_line()
        self.command = command
        self.linear_in_tool, self.angular_in_tool = linear_in_tool, angular_in_tool

    @kernel
    def forget_line(self) -> cython.void:
        self.is_turning, self.strayed = True, Vec6(vec_zero(), vec_zero())

    @kernel
    def aim(self, state: StatePointer, svd: DecompositionPointer) -> cython.void:
        twist, R = self.command, state.T_base_tip.R
        if self.linear_in_tool:
            twist.linear = mat_apply(R, twist.linear)
        if self.angular_in_tool:
            twist.angular = mat_apply(R, twist.angular)
        excess = twist_ratio(state.joints, twist_shift(mat_apply(R, state.space.point), twist))
        twist = unitless(state.joints, six_scale(1.0 / max(1.0, excess), twist))
        self.asked = twist
        self.direction = self.line = unit_twist(self.held(twist))
        self.weight = 1.0 / (six_norm(twist) + SLOWEST)
        self.twist = six_add_scaled(twist, -RETURN_GAIN, across(self.line, self.strayed))
        if self.is_short:
            self.twist = self.projection.aim(svd, self.line, self.twist)
            self.direction = unit_twist(self.twist)

    @kernel
    def attainable(self, twist: Vec6) -> Vec6:
        return self.projection.apply(twist) if self.is_short else twist

    @kernel
    def held(self, twist: Vec6) -> Vec6:
        return shift_of(twist) if self.is_short else twist

    @kernel
    def weighted(self, twist: Vec6) -> Vec6:
        aside = across(self.direction, twist)
        if self.is_short:  # its direction can turn faster than the joints, and the line comes first
            aside = across(self.direction, six_weigh(1.0 / TURN_LENGTH, 1.0, aside))
        return six_scale(self.weight, six_add_scaled(twist, ACROSS, aside))

    @kernel
    def add_to(self, programme: ProgrammePointer, state: StatePointer, WJ: Columns) -> cython.void:
        for i in range(programme.n):
            WJ[i] = self.weighted(state.J[i])
        add_twist_cost(programme, state.J, WJ, self.twist)

    @kernel
    def carried(self, twist: Vec6) -> Vec6:
        """Return what a twist is a step later, if the parts in the tool's axes turn with it."""
        if self.linear_in_tool:
            turned = vec_cross(twist.angular, twist.linear)
            twist.linear = vec_add_scaled(twist.linear, KNOT_STEP, turned)
        return twist

    @kernel
    def swerves(
        self, state: StatePointer, aimed: cython.p_double, x: cython.p_double
    ) -> cython.bint:
        """Tell whether the limits have turned a step's rates x away from the line."""
        n = state.joints.dof
        change = six_add_scaled(
            columns_apply(state.J, n, x), -1.0, columns_apply(state.J, n, aimed)
        )
        return six_norm(across(self.line, self.held(change))) > SWERVE

    @kernel
    def note_step(self, twist: Vec6) -> cython.void:
        """Take the twist that a step has had."""
        aside = across(self.line, self.held(twist))
        if self.is_turning:
            self.is_turning = six_dot(aside, aside) * self.weight * self.weight > 1e-6
        else:
            self.strayed = six_add_scaled(self.strayed, KNOT_STEP, aside)
