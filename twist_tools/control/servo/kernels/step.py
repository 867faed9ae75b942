"""The step from the present rates toward the desired ones."""

import cython
from cython.cimports.libc.math import fabs

from twist_tools.control.kernels.limiter import stop_reach
from twist_tools.control.servo.kernels.cost import POSE, TWIST, Cost
from twist_tools.control.servo.kernels.desired import DesiredRates
from twist_tools.control.servo.kernels.limits.acceleration import AccelerationLimit
from twist_tools.control.servo.kernels.limits.jerk import JerkLimit
from twist_tools.control.servo.kernels.limits.retreat import RetreatLimit
from twist_tools.control.servo.kernels.limits.speed import SpeedLimit
from twist_tools.control.servo.kernels.limits.tool_speed import ToolSpeedLimit
from twist_tools.control.servo.kernels.optimiser import Optimiser
from twist_tools.control.servo.kernels.programme import (
    COLLISION,
    Cause,
    RowPointer,
    rates_add_scaled,
    rates_dot,
    rates_norm,
    rates_scale,
    row_coefficients,
    row_value,
)
from twist_tools.control.servo.kernels.state import (
    StatePointer,
    braking_time,
    point_ahead,
    stop_speed_ratio,
    urgent_horizon,
)
from twist_tools.control.servo.kernels.tasks.pose import RAMP_TIME
from twist_tools.kinematics.kernels.arm import JointArray
from twist_tools.planning.kernels.spline import KNOT_STEP
from twist_tools.spatial.kernels.decorator import kernel

BRAKE_SHARE = cython.declare(cython.double, 0.6)  # of the accelerations, once a limit is overrun
STOP_SHARE = cython.declare(cython.double, 0.999)  # of the tool's speed limits, for each stop
RESUME_TIME = cython.declare(cython.double, 0.1)  # s; that of speeding up or turning along a body


@cython.final
@cython.cclass
class Step:
    """The present rates go straight toward the desired, as far as acceleration and jerk allow.

    The result is projected onto all the limits, in the metric of the tasks' cost. It is taken only
    if the stop that follows it is proved clear, and keeps the tool's speed. A jog's step must also
    keep its line, or it brakes along that.
    """

    optimiser: Optimiser
    cost: Cost
    desired: DesiredRates
    speed_limit: SpeedLimit
    acceleration_limit: AccelerationLimit
    jerk_limit: JerkLimit
    tool_speed_limit: ToolSpeedLimit
    retreat_limit: RetreatLimit
    cause: Cause  # of what the desired rates lack, or else of a stop that is not clear
    resuming: cython.double  # s for which a body that has braked the arm keeps it gentle

    def __init__(self, desired: DesiredRates) -> None:
        self.optimiser, self.cost, self.desired = desired.optimiser, desired.cost, desired
        self.speed_limit, self.acceleration_limit = SpeedLimit(), AccelerationLimit()
        self.jerk_limit, self.tool_speed_limit = JerkLimit(), ToolSpeedLimit()
        self.retreat_limit = RetreatLimit()

    @cython.cfunc
    def find(self, state: StatePointer, v_next: cython.p_double) -> cython.bint:
        """Write the velocity of the next knot. Tell whether there is one, with a clear stop."""
        self.cause = self.desired.cause
        self.note_braking(state)
        is_jog: cython.bint = self.cost.task == TWIST
        is_found = self.attempt(state, is_jog, v_next)
        if is_jog and not is_found:
            self.desired.give_up()
            is_found = self.attempt(state, False, v_next)
        return is_found

    @cython.cfunc
    def attempt(
        self, state: StatePointer, keeps_line: cython.bint, v_next: cython.p_double
    ) -> cython.bint:
        programme = cython.address(self.optimiser.programme)
        x = cython.declare(JointArray)
        aimed = cython.declare(JointArray)
        rates_scale(programme.n, 1.0, state.x, x)
        rates_add_scaled(programme.n, x, 1.0, self.desired.curve_limit.bend)
        self.relax_rows(state, x)
        if self.cost.task != POSE:
            forward = cython.declare(JointArray)
            self.cost.progress(state, forward)
            self.retreat_limit.add_to(programme, state, forward)
        first = programme.count
        self.acceleration_limit.add_to(programme, state)
        self.jerk_limit.add_to(programme, state)
        self.ramp(state, x, first)
        self.speed_limit.add_to(programme, state)
        self.tool_speed_limit.add_to(programme, state, x)
        rates_scale(programme.n, 1.0, x, aimed)
        if not self.optimiser.solve(x) or stop_speed_ratio(state, x) > STOP_SHARE:
            return False
        if keeps_line and self.cost.twist.swerves(state, aimed, x):
            return False
        is_swept = self.desired.is_swept
        for i in range(programme.n):
            v_next[i] = x[i] * state.joints.unit[i]
            is_swept &= x[i] == self.desired.rates[i]
        return (
            is_swept or self.desired.collision_limit is None or self.is_stop_clear(state, x, v_next)
        )

    @kernel
    def relax_rows(self, state: StatePointer, x: cython.p_double) -> cython.void:
        """Let the way to the desired rates use some of the reserve, and ask only for braking."""
        programme = cython.address(self.optimiser.programme)
        relaxed = state.horizon / urgent_horizon(state, state.braking)
        braked = 1.0 - BRAKE_SHARE * KNOT_STEP / max(state.braking, KNOT_STEP)
        for k in range(programme.count):
            row = programme.rows + k
            present = min(row_value(programme.n, row, x), row_value(programme.n, row, state.x))
            fall = self.fall_by_one_joint(state, row) if self.cost.task == POSE else 0.0
            row.b = max(0.0, relaxed * row.b, min(braked * present, present - BRAKE_SHARE * fall))

    @kernel
    def fall_by_one_joint(self, state: StatePointer, row: RowPointer) -> float:
        """Return the most that one joint can lower a row's value in a step.

        A pose may turn aside, and so brakes toward a limit faster than all its joints could stop.
        """
        joints, most = state.joints, 0.0
        a = cython.declare(JointArray)
        row_coefficients(joints.dof, row, a)
        for i in range(joints.dof):
            most = max(most, fabs(a[i]) * joints.acceleration[i] / joints.unit[i])
        return most * KNOT_STEP

    @kernel
    def ramp(self, state: StatePointer, x: cython.p_double, first: cython.int) -> cython.void:
        """Move x toward the desired rates, as far as the rows from `first` on allow.

        A small change is made gently, which keeps a target's jitter from the joints.
        """
        programme, n = cython.address(self.optimiser.programme), state.joints.dof
        change = cython.declare(JointArray)
        rates_scale(n, 1.0, self.desired.rates, change)
        rates_add_scaled(n, change, -1.0, x)
        share = 1.0
        is_faster: cython.bint = rates_dot(n, change, x) >= 0.0
        is_gentle: cython.bint = self.cost.task == POSE or is_faster
        if is_gentle and rates_norm(n, change) > 1e-4 and rates_norm(n, self.desired.rates):
            share = (KNOT_STEP + braking_time(state, change)) / RAMP_TIME
            keeps_pace: cython.bint = rates_norm(n, self.desired.rates) > 0.9 * rates_norm(n, x)
            if (is_faster or (keeps_pace and self.desired.is_flat_out)) and self.is_resuming():
                share = KNOT_STEP / RESUME_TIME
        for k in range(first, programme.count):
            row = programme.rows + k
            if (rise := row_value(n, row, change)) > 0.0:
                share = min(share, max(0.0, row.b - row_value(n, row, x)) / rise)
        if share < 1.0:
            rates_add_scaled(n, x, share, change)
        else:
            rates_scale(n, 1.0, self.desired.rates, x)

    @kernel
    def note_braking(self, state: StatePointer) -> cython.void:
        n, self.resuming = state.joints.dof, self.resuming - KNOT_STEP
        is_slowed: cython.bint = rates_norm(n, self.desired.rates) < rates_norm(n, state.x) - 1e-3
        if is_slowed and self.cause.limit == COLLISION:
            self.resuming = 2.0 * RESUME_TIME

    @kernel
    def is_resuming(self) -> cython.bint:
        """Tell whether the arm goes on along a body that has just braked it.

        Its rates would follow each facet of a mesh, so they rise slowly, unless that would be lag
        behind a target that moves. Far from the target they also turn slowly; near it, that would
        overshoot.
        """
        is_held: cython.bint = self.cause.limit == COLLISION and self.resuming > 0.0
        return is_held and not self.cost.is_feeding_forward()

    @kernel
    def is_stop_clear(
        self, state: StatePointer, x: cython.p_double, v_next: cython.p_double
    ) -> cython.bint:
        end = cython.declare(JointArray)
        reach = stop_reach(state.joints, state.smoothing, v_next)
        point_ahead(state, 0.5 * KNOT_STEP + reach, x, end)
        if self.desired.collision_limit.proves(state.start, end):
            return True
        self.cause = self.desired.collision_limit.cause
        return False
