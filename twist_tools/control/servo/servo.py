"""CLIK as a small quadratic programme for each knot of the setpoint.

A step has three parts:

1. The desired rates minimise the tasks' cost within the limits that lie ahead: the joints' ends,
   singularities and bodies. They are then scaled, as a whole, to the speed limits and to what the
   arm can soon reach.
2. The present rates go straight toward those, as far as acceleration and jerk allow. The result is
   projected onto all the limits, in the metric of the tasks' cost.
3. The step is taken only if the stop that follows it is proved clear, and keeps the tool's speed.
   A jog's step must also keep its line, or it brakes along that. Failing all that, or if a
   programme has no solution, the arm goes on with the last such stop.
"""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import INFINITY, fabs
from numpy.typing import ArrayLike

from twist_tools.control.kernels.limiter import closing_speed, smoothing_in, stop_reach
from twist_tools.control.servo.kernels.cost import JOINTS, POSE, TWIST, Cost
from twist_tools.control.servo.kernels.limits.acceleration import AccelerationLimit
from twist_tools.control.servo.kernels.limits.collision import CollisionLimit
from twist_tools.control.servo.kernels.limits.curve import CurveLimit
from twist_tools.control.servo.kernels.limits.jerk import JerkLimit
from twist_tools.control.servo.kernels.limits.line import LineLimit
from twist_tools.control.servo.kernels.limits.position import PositionLimit
from twist_tools.control.servo.kernels.limits.retreat import RetreatLimit
from twist_tools.control.servo.kernels.limits.singularity import SingularityLimit
from twist_tools.control.servo.kernels.limits.speed import SpeedLimit
from twist_tools.control.servo.kernels.limits.tool_speed import ToolSpeedLimit
from twist_tools.control.servo.kernels.optimiser import Optimiser
from twist_tools.control.servo.kernels.programme import (
    COLLISION,
    NOTHING,
    POSITION,
    SINGULARITY,
    Cause,
    RowPointer,
    rates_add_scaled,
    rates_dot,
    rates_norm,
    rates_scale,
    row_coefficients,
    row_value,
)
from twist_tools.control.servo.kernels.solver import solve_free
from twist_tools.control.servo.kernels.state import (
    URGENT,
    ServoState,
    TaskSpace,
    braking_time,
    horizon_for,
    point_ahead,
    reachable_share,
    speed_share,
    stop_speed_ratio,
    task_jacobian,
    urgent_horizon,
)
from twist_tools.control.servo.kernels.tasks.pose import RAMP_TIME
from twist_tools.kinematics.kernels.arm import JointArray, arm_forward
from twist_tools.planning.kernels.limits import columns_apply, joints_in, numbers_in
from twist_tools.planning.kernels.spline import KNOT_STEP
from twist_tools.spatial.kernels.arrays import as_pose, as_vector
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.motion import six_load
from twist_tools.spatial.kernels.poses import se3_identity
from twist_tools.spatial.kernels.vectors import Vec3, vec_load, vec_zero
from twist_tools.spatial.types import FloatArray

BRAKE_SHARE = cython.declare(cython.double, 0.6)  # of the accelerations, once a limit is overrun
STOP_SHARE = cython.declare(cython.double, 0.999)  # of the tool's speed limits, for each stop
RESUME_TIME = cython.declare(cython.double, 0.1)  # s; that of speeding up along a body


@cython.final
@cython.cclass
class Servo:
    """Steers a setpoint from whatever state that is in, clear in a `Snapshot` if it has one."""

    setpoint: Any
    snapshot = cython.declare(object, visibility="readonly")
    optimiser = cython.declare(Optimiser, visibility="readonly")
    measured: Any
    velocity: Any  # of the next knot
    q: cython.p_double  # the setpoint's
    v: cython.p_double
    v_next: cython.p_double
    cost: Cost
    position_limit: PositionLimit
    speed_limit: SpeedLimit
    acceleration_limit: AccelerationLimit
    jerk_limit: JerkLimit
    tool_speed_limit: ToolSpeedLimit
    singularity_limit: SingularityLimit
    retreat_limit: RetreatLimit
    line_limit: LineLimit
    curve_limit: CurveLimit
    collision_limit: CollisionLimit
    state: ServoState
    desired: JointArray
    cause: Cause
    resuming: cython.double  # s for which a body that has braked the arm keeps it gentle

    def __init__(
        self, setpoint: Any, measured: FloatArray, snapshot: Any = None, singular_halt: Any = None
    ) -> None:
        """The caller keeps the arm's positions up to date in `measured`.

        `singular_halt` is that of the stream before, if there was one.
        """
        self.setpoint, self.measured, self.snapshot = setpoint, measured, snapshot
        self.state.joints, self.state.smoothing = joints_in(setpoint.limits), smoothing_in(setpoint)
        self.optimiser, self.velocity = Optimiser(), np.zeros(len(measured))
        self.optimiser.programme.n = self.state.joints.dof
        self.q, self.v = numbers_in(setpoint.q), numbers_in(setpoint.v)
        self.v_next, self.cost = numbers_in(self.velocity), Cost(self.optimiser)
        self.position_limit, self.speed_limit = PositionLimit(), SpeedLimit()
        self.acceleration_limit, self.jerk_limit = AccelerationLimit(), JerkLimit()
        self.tool_speed_limit, self.singularity_limit = ToolSpeedLimit(), SingularityLimit()
        self.retreat_limit, self.line_limit = RetreatLimit(), LineLimit()
        self.curve_limit = CurveLimit()
        if singular_halt is not None:
            self.singularity_limit.halt = singular_halt
        if snapshot is not None:
            self.collision_limit = CollisionLimit(snapshot, setpoint)

    def use_scene(self, snapshot: Any) -> None:
        self.snapshot, self.cause.limit = snapshot, NOTHING
        self.note_setpoint()
        self.collision_limit.use_scene(snapshot, cython.address(self.state))

    def follow(
        self, T_base_target: ArrayLike, stamp: float, now: float, rank: int, spin_axis: int
    ) -> None:
        """Take a sample of a target, of which 3, 5 or 6 directions count."""
        arm, target = self.state.joints.arm, as_pose(T_base_target, "T_base_target")
        T_base_measured = arm_forward(arm, numbers_in(self.measured), se3_identity(), cython.NULL)
        self.cost.pose.target.add(target, T_base_measured, stamp, now)
        axis = Vec3(spin_axis == 0, spin_axis == 1, spin_axis == 2)
        self.cost.task, self.state.space = POSE, TaskSpace(vec_zero(), axis, rank)

    def jog(
        self, twist: ArrayLike, linear_in_tool: bool, angular_in_tool: bool, pivot: ArrayLike
    ) -> None:
        command, point = as_vector(twist, "twist", 6), as_vector(pivot, "pivot", 3)
        self.cost.twist.take(six_load(command.data, 1), linear_in_tool, angular_in_tool)
        self.cost.task, self.state.space = TWIST, TaskSpace(vec_load(point.data, 1), vec_zero(), 6)

    def jog_joints(self, velocities: ArrayLike) -> None:
        command = as_vector(velocities, "velocities", self.state.joints.dof)
        rates_scale(self.state.joints.dof, 1.0, command.data, self.cost.joints.command)
        self.cost.task, self.state.space = JOINTS, TaskSpace(vec_zero(), vec_zero(), 6)

    @property
    def held_back_by(self) -> str:
        cause = self.cause
        if cause.limit == POSITION:
            return f"the limit of joint {self.setpoint.limits.chain.joint_names[cause.first]!r}"
        if cause.limit == COLLISION:
            names = self.snapshot.names
            return f"{names[cause.first]!r} near {names[cause.second]!r}"
        return "a singularity" if cause.limit == SINGULARITY else ""

    @property
    def singular_halt(self) -> float:
        """The singular value at which it halts. It is lower after a start near a singularity."""
        return self.singularity_limit.halt

    @property
    def has_overrun(self) -> bool:
        """Whether it has yet to return to a target that it passed by feeding forward."""
        state = cython.address(self.state)
        turns_count: cython.bint = state.space.rank == 6 and state.joints.dof >= 6
        target = self.cost.pose.target
        return self.cost.task == POSE and target.is_overrun(state.T_base_tip, turns_count)

    def steer(self, start: int, end: int, knot: float, now: float, scale: float) -> None:
        """Steer from a knot to another at a share of the speed, and end in a stop.

        The controller is at `knot` at the time `now`.
        """
        if not self.setpoint.steer_from(start):
            self.cost.twist.forget_line()
        ahead: float = self.setpoint.last + 1.0 + 0.5 * self.state.smoothing.window - knot
        count: cython.int = end - self.setpoint.last
        for k in range(count):
            self.step(now, now + (ahead + k) * KNOT_STEP, scale)
        self.setpoint.add_stop()

    def slow_down(self, start: int) -> None:
        """Come to rest from a knot on, in the direction that the tool has."""
        state = cython.address(self.state)
        self.setpoint.steer_from(start)
        self.note_setpoint()
        left = 4.0 * horizon_for(state, braking_time(state, state.x))
        while left > 0.0 and rates_norm(state.joints.dof, self.v):
            self.step(INFINITY, self.cost.pose.target.time, 0.0)
            left -= KNOT_STEP
        self.setpoint.add_stop()

    @cython.cfunc
    def step(self, now: float, played: float, scale: float) -> cython.int:
        n, state = self.state.joints.dof, cython.address(self.state)
        self.note_setpoint()
        # The mean keeps the horizon and the rates that it allows from swinging against each other.
        state.braking = 0.5 * (state.braking + braking_time(state, state.x))
        state.horizon = horizon_for(state, state.braking)
        state.T_base_tip = task_jacobian(state, 0.0, state.x, state.J)
        if self.collision_limit is not None:
            self.collision_limit.update(state, rates_norm(n, state.x) == 0.0)
        self.cost.begin(state, now, played)
        self.cost.bend(state, self.curve_limit.bend)
        is_taken = self.find_next(self.find_desired(scale), self.cost.task == TWIST)
        if not is_taken and self.cost.task == TWIST:  # to brake along its line, if that is clear
            rates_scale(n, 0.0, state.x, self.desired)
            self.optimiser.programme.count = 0
            is_taken = self.find_next(False, False)
        self.setpoint.steer_at(self.velocity if is_taken else None)
        if self.cost.task == TWIST:
            self.note_setpoint()
            self.cost.twist.note_step(columns_apply(state.J, n, state.x))
        return 0

    @kernel
    def note_setpoint(self) -> cython.void:
        for i in range(self.state.joints.dof):
            self.state.start[i] = self.q[i] + 0.5 * KNOT_STEP * self.v[i]
            self.state.q[i] = self.q[i] + KNOT_STEP * self.v[i]
            self.state.x[i] = self.v[i] / self.state.joints.unit[i]

    @cython.cfunc
    def find_desired(self, scale: float) -> cython.bint:
        """Set `desired`. Tell whether the way ahead at those rates is known to be clear."""
        programme, state = cython.address(self.optimiser.programme), cython.address(self.state)
        n, desired, bodies = programme.n, cython.address(self.desired[0]), self.collision_limit
        free = cython.declare(JointArray)
        ahead = cython.declare(JointArray)
        solve_free(cython.address(self.optimiser.solver), programme.g, free)
        self.cost.note_free(state, free)
        is_jog: cython.bint = self.cost.task == TWIST
        svd = cython.address(self.cost.svd)
        wanted = self.allowed_share(free) if is_jog else 1.0
        rates_scale(n, wanted, free, free)  # only a jog's speed can give way, so that comes first
        self.position_limit.add_to(programme, state)
        if self.cost.task != JOINTS:
            self.singularity_limit.add_to(programme, state, svd, self.cost.shift_values(state))
        if is_jog:
            self.line_limit.add_to(programme, state, self.cost.twist.strayed.linear)
        own_rows = programme.count
        is_swept: cython.bint = False
        for _ in range(8):  # each round watches another pair
            programme.count = own_rows
            if bodies is not None:
                bodies.add_to(programme, state, free)
            rates_scale(n, 1.0, free, desired)
            if not self.optimiser.solve(desired):
                rates_scale(n, 0.0, free, desired)
            share = min(scale * self.allowed_share(desired), reachable_share(state, desired))
            on_curve = self.curve_limit.stopping_share(state, desired, svd) if is_jog else 1.0
            is_curbed: cython.bint = on_curve < 0.9 * share
            share = min(share, on_curve)
            seconds = horizon_for(state, share * braking_time(state, desired))
            point_ahead(state, share * seconds, desired, ahead)
            is_swept = bodies is None or not bodies.watch_ahead(state, state.start, ahead)
            if is_swept and bodies is not None and self.add_curve(share * seconds, ahead):
                is_swept = not bodies.watch_ahead(state, state.start, ahead)
            if is_swept:
                break
        noticed = wanted * (1e-3 * rates_dot(n, programme.g, free) + 1e-4 * wanted)
        self.cause = self.optimiser.costliest(free, noticed)
        if self.cause.limit == NOTHING and self.cost.is_held_by_singularity(wanted):
            self.cause.limit = SINGULARITY
        if self.cause.limit == NOTHING and is_curbed:
            self.cause = self.curve_limit.cause
        self.cost.note_solution(state, desired, wanted)
        rates_scale(n, share, desired, desired)
        if bodies is not None and bodies.count:
            self.slow_for_watched()
        self.note_braking()
        return is_swept

    @kernel
    def add_curve(self, seconds: float, q: cython.p_double) -> cython.bint:
        """Move a point that lies straight ahead onto a jog's curve. Tell whether that matters."""
        n, state = self.state.joints.dof, cython.address(self.state)
        ratio = rates_norm(n, self.desired) * seconds / max(rates_norm(n, state.x), 1e-3)
        factor = 0.5 * min(ratio, 2.0 * state.horizon) ** 2 / KNOT_STEP
        for i in range(n):
            q[i] += factor * self.curve_limit.bend[i] * state.joints.unit[i]
        return factor * rates_norm(n, self.curve_limit.bend) > 0.002

    @kernel
    def allowed_share(self, x: cython.p_double) -> float:
        """Return the share of some rates that the speed limits and a jog's curve allow."""
        state = cython.address(self.state)
        return min(speed_share(state, x), self.curve_limit.bending_share(state, x))

    @kernel
    def slow_for_watched(self) -> cython.void:
        """Slow the desired rates for what the rows of the watched pairs do not foresee."""
        state = cython.address(self.state)
        ahead = cython.declare(JointArray)
        for j in range(self.optimiser.solver.active_count):
            self.collision_limit.note_binding(self.optimiser.active_cause(j))
        braking = braking_time(state, self.desired)
        seconds = urgent_horizon(state, braking)
        point_ahead(state, seconds, self.desired, ahead)
        room = self.collision_limit.free_ahead(state.start, ahead)
        if room < 1.0 and braking > 0.0:
            gain, slowing = 1.0 / urgent_horizon(state, 0.0), 0.5 / max(URGENT * braking, 1e-9)
            share = closing_speed(room * seconds, gain, slowing)
            rates_scale(state.joints.dof, share, self.desired, self.desired)
            self.cause = self.collision_limit.cause

    @cython.cfunc
    def find_next(self, is_swept: cython.bint, keeps_line: cython.bint) -> cython.bint:
        """Set the velocity of the next knot. Tell whether there is one, with a clear stop."""
        programme, state = cython.address(self.optimiser.programme), cython.address(self.state)
        x = cython.declare(JointArray)
        rates_scale(programme.n, 1.0, state.x, x)
        rates_add_scaled(programme.n, x, 1.0, self.curve_limit.bend)
        self.relax_rows(x)
        if self.cost.task != POSE:
            forward = cython.declare(JointArray)
            self.cost.progress(state, forward)
            self.retreat_limit.add_to(programme, state, forward)
        first = programme.count
        self.acceleration_limit.add_to(programme, state)
        self.jerk_limit.add_to(programme, state)
        self.ramp(x, first)
        self.speed_limit.add_to(programme, state)
        self.tool_speed_limit.add_to(programme, state, x)
        aimed = columns_apply(state.J, programme.n, x)
        if not self.optimiser.solve(x) or stop_speed_ratio(state, x) > STOP_SHARE:
            return False
        if keeps_line and self.cost.twist.swerves(aimed, columns_apply(state.J, programme.n, x)):
            return False
        for i in range(programme.n):
            self.v_next[i] = x[i] * state.joints.unit[i]
            is_swept &= x[i] == self.desired[i]
        return is_swept or self.collision_limit is None or self.is_stop_clear(x)

    @kernel
    def relax_rows(self, x: cython.p_double) -> cython.void:
        """Let the way to the desired rates use some of the reserve, and ask only for braking."""
        programme, state = cython.address(self.optimiser.programme), cython.address(self.state)
        relaxed = state.horizon / urgent_horizon(state, state.braking)
        braked = 1.0 - BRAKE_SHARE * KNOT_STEP / max(state.braking, KNOT_STEP)
        for k in range(programme.count):
            row = programme.rows + k
            present = min(row_value(programme.n, row, x), row_value(programme.n, row, state.x))
            fall = self.fall_by_one_joint(row) if self.cost.task == POSE else 0.0
            row.b = max(0.0, relaxed * row.b, min(braked * present, present - BRAKE_SHARE * fall))

    @kernel
    def fall_by_one_joint(self, row: RowPointer) -> float:
        """Return the most that one joint can lower a row's value in a step.

        A pose may turn aside, and so brakes toward a limit faster than all its joints could stop.
        """
        joints, most = self.state.joints, 0.0
        a = cython.declare(JointArray)
        row_coefficients(joints.dof, row, a)
        for i in range(joints.dof):
            most = max(most, fabs(a[i]) * joints.acceleration[i] / joints.unit[i])
        return most * KNOT_STEP

    @kernel
    def ramp(self, x: cython.p_double, first: cython.int) -> cython.void:
        """Move x toward the desired rates, as far as the rows from `first` on allow.

        A small change is made gently, which keeps a target's jitter from the joints.
        """
        programme, n = cython.address(self.optimiser.programme), self.state.joints.dof
        change = cython.declare(JointArray)
        rates_scale(n, 1.0, self.desired, change)
        rates_add_scaled(n, change, -1.0, x)
        share = 1.0
        is_faster: cython.bint = rates_dot(n, change, x) >= 0.0
        is_gentle: cython.bint = self.cost.task == POSE or is_faster
        if is_gentle and rates_norm(n, change) > 1e-4 and rates_norm(n, self.desired):
            share = (KNOT_STEP + braking_time(cython.address(self.state), change)) / RAMP_TIME
            if is_faster and self.is_resuming():
                share = KNOT_STEP / RESUME_TIME
        for k in range(first, programme.count):
            row = programme.rows + k
            if (rise := row_value(n, row, change)) > 0.0:
                share = min(share, max(0.0, row.b - row_value(n, row, x)) / rise)
        if share < 1.0:
            rates_add_scaled(n, x, share, change)
        else:
            rates_scale(n, 1.0, self.desired, x)

    @kernel
    def note_braking(self) -> cython.void:
        n, self.resuming = self.state.joints.dof, self.resuming - KNOT_STEP
        is_slowed: cython.bint = rates_norm(n, self.desired) < rates_norm(n, self.state.x) - 1e-3
        if is_slowed and self.cause.limit == COLLISION:
            self.resuming = 2.0 * RESUME_TIME

    @kernel
    def is_resuming(self) -> cython.bint:
        """Tell whether the arm goes on along a body that has just braked it.

        Its speed would follow each facet of a mesh, so it rises slowly, unless that would be lag
        behind a target that moves.
        """
        is_held: cython.bint = self.cause.limit == COLLISION and self.resuming > 0.0
        return is_held and not self.cost.is_feeding_forward()

    @kernel
    def is_stop_clear(self, x: cython.p_double) -> cython.bint:
        state = cython.address(self.state)
        end = cython.declare(JointArray)
        reach = stop_reach(state.joints, state.smoothing, self.v_next)
        point_ahead(state, 0.5 * KNOT_STEP + reach, x, end)
        if self.collision_limit.proves(state.start, end):
            return True
        self.cause = self.collision_limit.cause
        return False
