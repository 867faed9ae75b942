"""Jogging the tool."""

import cython
from cython.cimports.libc.math import fabs

from twist_tools.control.servo.kernels.programme import ProgrammePointer, add_twist_cost
from twist_tools.control.servo.kernels.state import StatePointer, six_norm
from twist_tools.control.servo.kernels.tasks.pose import SHORT_TURN_LENGTH, TURN_LENGTH
from twist_tools.kinematics.kernels.arm import Columns
from twist_tools.kinematics.kernels.damped import six_dot
from twist_tools.planning.kernels.clik import unitless
from twist_tools.planning.kernels.limits import twist_ratio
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
    vec_norm,
    vec_zero,
)

ACROSS = cython.declare(cython.double, 1e6)  # the weight across a jog's direction, over that along
RETURN_GAIN = cython.declare(cython.double, 10.0)  # 1/s at which the tool returns to its line
SLOWEST = cython.declare(cython.double, 1e-3)  # 1/s; the weights grow no further below this speed


@kernel
def unit_twist(twist: Vec6) -> Vec6:
    return six_scale(1.0 / max(six_norm(twist), 1e-150), twist)


@kernel
def shift_priority() -> float:
    """Raises the shift's weight. To lower the turn's instead would let the damping outweigh it."""
    return TURN_LENGTH / SHORT_TURN_LENGTH


@cython.final
@cython.cclass
class TwistTask:
    """The cost ½ |J x − V|²_W, where W is a million times greater across V than along it.

    So a limit scales the twist and does not bend it, as in task scaling (Flacco, De Luca and
    Khatib, "Control of redundant robots under hard joint constraints", 2015). What has strayed
    across all the same is fed back. Under six joints this holds for the linear part alone, and a
    turn that was not asked for costs as it does in a `PoseTask`. The rates that result keep their
    direction in turn.
    """

    command: Vec6  # at the task's point; each part in the tool's axes or in the base's
    linear_in_tool: cython.bint
    angular_in_tool: cython.bint
    is_short: cython.bint
    is_turning: cython.bint  # from the last command's direction to this one's
    direction: Vec6
    weight: cython.double
    turn_weight: cython.double  # under six joints
    shift_share: cython.double  # likewise, of `weight`
    strayed: Vec6
    twist: Vec6  # V, unitless and in the base's axes

    def __init__(self) -> None:
        self.turn_weight, self.shift_share = TURN_LENGTH, shift_priority()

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
    def aim(self, state: StatePointer) -> cython.void:
        twist, R = self.command, state.T_base_tip.R
        if self.linear_in_tool:
            twist.linear = mat_apply(R, twist.linear)
        if self.angular_in_tool:
            twist.angular = mat_apply(R, twist.angular)
        excess = twist_ratio(state.joints, twist_shift(mat_apply(R, state.space.point), twist))
        twist = unitless(state.joints, six_scale(1.0 / max(1.0, excess), twist))
        self.is_short = state.joints.dof < 6
        self.direction = unit_twist(self.held(twist))
        self.weight = 1.0 / (six_norm(twist) + SLOWEST)
        self.twist = six_add_scaled(twist, -RETURN_GAIN, self.across(self.strayed))

    @kernel
    def held(self, twist: Vec6) -> Vec6:
        return Vec6(twist.linear, vec_zero()) if self.is_short else twist

    @kernel
    def across(self, twist: Vec6) -> Vec6:
        return six_add_scaled(self.held(twist), -six_dot(self.direction, twist), self.direction)

    @kernel
    def weighted(self, twist: Vec6) -> Vec6:
        across = self.across(twist)
        if self.is_short:
            twist = six_weigh(self.shift_share, self.turn_weight / self.weight, twist)
        return six_scale(self.weight, six_add_scaled(twist, ACROSS, across))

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
    def note_miss(self, miss: Vec6) -> cython.void:
        self.turn_weight = TURN_LENGTH / (vec_norm(miss.angular) + SLOWEST)
        self.shift_share = shift_priority() / (self.weight * vec_norm(miss.linear) + 0.01)

    @kernel
    def note_step(self, twist: Vec6) -> cython.void:
        """Take the twist that a step has had."""
        across = self.across(twist)
        if self.is_turning:
            self.is_turning = six_dot(across, across) * self.weight * self.weight > 1e-6
        else:
            self.strayed = six_add_scaled(self.strayed, KNOT_STEP, across)
