"""CLIK as a small quadratic programme for each knot of the setpoint.

A step has three parts:

1. The desired rates minimise the tasks' cost within the limits that lie ahead: the joints' ends,
   singularities and bodies. They are then scaled, as a whole, to the speed limits.
2. The present rates go straight toward those, as far as acceleration and jerk allow. The result is
   projected onto all the limits, in the metric of the tasks' cost.
3. The step is taken only if the stop that follows it is proved clear. If not, or if a programme
   has no solution, the arm goes on with the last such stop.
"""

from typing import Any, NamedTuple

import cython
import numpy as np
from cython.cimports.libc.math import INFINITY, sqrt
from numpy.typing import ArrayLike

from twist_tools.control.kernels.limiter import closing_speed, smoothing_in, stop_reach
from twist_tools.control.servo.kernels.limits.acceleration import AccelerationLimit
from twist_tools.control.servo.kernels.limits.collision import CollisionLimit
from twist_tools.control.servo.kernels.limits.jerk import JerkLimit
from twist_tools.control.servo.kernels.limits.position import PositionLimit
from twist_tools.control.servo.kernels.limits.singularity import SingularityLimit
from twist_tools.control.servo.kernels.limits.speed import SpeedLimit
from twist_tools.control.servo.kernels.limits.tool_speed import ToolSpeedLimit
from twist_tools.control.servo.kernels.programme import (
    ACCELERATION,
    COLLISION,
    JERK,
    NOTHING,
    POSITION,
    SINGULARITY,
    SPEED,
    TOOL_SPEED,
    Cause,
    Programme,
    begin_programme,
    rates_add_scaled,
    rates_dot,
    rates_norm,
    rates_scale,
    row_coefficients,
    row_value,
)
from twist_tools.control.servo.kernels.solver import Solver, factorise, project, solve_free
from twist_tools.control.servo.kernels.state import (
    ServoState,
    TaskSpace,
    braking_time,
    task_jacobian,
)
from twist_tools.control.servo.kernels.svd import Decomposition, decompose, reset_decomposition
from twist_tools.control.servo.kernels.tasks.joints import JointTask
from twist_tools.control.servo.kernels.tasks.pose import PoseTask
from twist_tools.control.servo.kernels.tasks.posture import PostureTask
from twist_tools.control.servo.kernels.tasks.twist import TwistTask
from twist_tools.kinematics.kernels.arm import ColumnArray, JointArray, arm_forward
from twist_tools.kinematics.kernels.damped import six_dot
from twist_tools.planning.kernels.limits import columns_apply, joints_in, numbers_in, speed_ratio
from twist_tools.planning.kernels.spline import KNOT_STEP
from twist_tools.spatial.kernels.arrays import as_pose, as_vector
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.motion import Vec6, six_add_scaled, six_load, six_scale
from twist_tools.spatial.kernels.poses import se3_identity
from twist_tools.spatial.kernels.vectors import Vec3, vec_load, vec_scale, vec_zero
from twist_tools.spatial.types import FloatArray

POSE = cython.declare(cython.int, 0)
TWIST = cython.declare(cython.int, 1)
JOINTS = cython.declare(cython.int, 2)

APPROACH_TIME = cython.declare(cython.double, 0.04)  # s; the time constant of nearing a limit
RAMP_TIME = cython.declare(cython.double, 0.03)  # s; that of nearing the desired rates
CRUISE = cython.declare(cython.double, 0.99)  # of the speed limits
BEND_SHARE = cython.declare(cython.double, 0.3)  # of the acceleration limits
LEAST_DAMPING = cython.declare(cython.double, 1e-6)  # s
SLIDING_RATE = cython.declare(cython.double, 16.0)  # 1/s at which a tool that is held back settles
CLEARANCE = 0.005  # m that bodies keep
LIMIT_NAMES = {
    POSITION: "position",
    SPEED: "speed",
    ACCELERATION: "acceleration",
    JERK: "jerk",
    TOOL_SPEED: "tool speed",
    SINGULARITY: "singularity",
    COLLISION: "collision",
}


class Step(NamedTuple):
    """A programme as it was solved: minimise |x − centre|²_H subject to A x ≤ b."""

    H: FloatArray
    centre: FloatArray
    A: FloatArray
    b: FloatArray
    limits: list[str]
    """What each row stands for."""
    solution: FloatArray | None


@cython.final
@cython.cclass
class Servo:
    """Steers a setpoint from whatever state that is in, clear in a `Snapshot` if it has one."""

    setpoint: Any
    snapshot = cython.declare(object, visibility="readonly")
    steps = cython.declare(list, visibility="public")  # if set, each programme is appended
    measured: Any
    velocity: Any
    q: cython.p_double
    v: cython.p_double
    v_next: cython.p_double
    task: cython.int
    pose_task: PoseTask
    twist_task: TwistTask
    joint_task: JointTask
    posture_task: PostureTask
    position_limit: PositionLimit
    speed_limit: SpeedLimit
    acceleration_limit: AccelerationLimit
    jerk_limit: JerkLimit
    tool_speed_limit: ToolSpeedLimit
    singularity_limit: SingularityLimit
    collision_limit: CollisionLimit
    state: ServoState
    svd: Decomposition
    WJ: ColumnArray
    programme: Programme
    solver: Solver
    start: JointArray  # the last control point
    kept: JointArray  # the rates that keep the tool's twist as it is
    desired: JointArray
    braking: cython.double  # s that the arm needs to stop
    damping: cython.double
    cause: Cause

    def __init__(self, setpoint: Any, measured: FloatArray, snapshot: Any = None) -> None:
        """The caller keeps the arm's positions up to date in `measured`."""
        self.measured = measured
        self.setpoint, self.snapshot = setpoint, snapshot
        self.state.joints = joints = joints_in(setpoint.limits)
        self.programme.n, self.velocity = joints.dof, np.zeros(joints.dof)
        self.q, self.v = numbers_in(setpoint.q), numbers_in(setpoint.v)
        self.v_next = numbers_in(self.velocity)
        self.pose_task, self.twist_task = PoseTask(), TwistTask()
        self.joint_task, self.posture_task = JointTask(), PostureTask()
        self.position_limit, self.speed_limit = PositionLimit(), SpeedLimit()
        self.acceleration_limit, self.jerk_limit = AccelerationLimit(), JerkLimit()
        self.tool_speed_limit, self.singularity_limit = ToolSpeedLimit(), SingularityLimit()
        self.jerk_limit.smoothing = smoothing_in(setpoint)
        reset_decomposition(cython.address(self.svd), joints.dof)
        if snapshot is not None:
            # The moving average cuts corners by at most this, on levers of 2.5 sizes in all.
            limits, window = setpoint.limits, setpoint.stream_window * KNOT_STEP
            cut = (limits.acceleration / limits.unit).max() * (window**2 / 24 + KNOT_STEP**2 / 6)
            self.collision_limit = CollisionLimit(
                snapshot, max(CLEARANCE, 6.25 * joints.size * cut)
            )

    def use_scene(self, snapshot: Any) -> None:
        self.snapshot, self.cause.limit = snapshot, NOTHING
        self.note_setpoint()
        self.collision_limit.use_scene(snapshot, cython.address(self.state))

    def follow(
        self, T_base_target: ArrayLike, stamp: float, now: float, rank: int, spin_axis: int
    ) -> None:
        """Take a sample of a target, of which 3, 5 or 6 directions count."""
        arm, q = self.state.joints.arm, numbers_in(self.measured)
        T_base_measured = arm_forward(arm, q, se3_identity(), cython.NULL)
        self.pose_task.target.add(
            as_pose(T_base_target, "T_base_target"), T_base_measured, stamp, now
        )
        axis = Vec3(spin_axis == 0, spin_axis == 1, spin_axis == 2)
        self.task, self.state.space = POSE, TaskSpace(vec_zero(), axis, rank)

    def jog(
        self, twist: ArrayLike, linear_in_tool: bool, angular_in_tool: bool, pivot: ArrayLike
    ) -> None:
        command, point = as_vector(twist, "twist", 6), as_vector(pivot, "pivot", 3)
        self.twist_task.take(six_load(command.data, 1), linear_in_tool, angular_in_tool)
        self.task, self.state.space = TWIST, TaskSpace(vec_load(point.data, 1), vec_zero(), 6)

    def jog_joints(self, velocities: ArrayLike) -> None:
        command = as_vector(velocities, "velocities", self.programme.n)
        rates_scale(self.programme.n, 1.0, command.data, self.joint_task.command)
        self.task, self.state.space = JOINTS, TaskSpace(vec_zero(), vec_zero(), 6)

    @property
    def held_back_by(self) -> str:
        cause = self.cause
        if cause.limit == POSITION:
            return f"the limit of joint {self.setpoint.limits.chain.joint_names[cause.first]!r}"
        if cause.limit == COLLISION:
            return (
                f"{self.snapshot.names[cause.first]!r} near {self.snapshot.names[cause.second]!r}"
            )
        return "a singularity" if cause.limit == SINGULARITY else ""

    def steer(
        self,
        start: cython.Py_ssize_t,
        end: cython.Py_ssize_t,
        knot: float,
        now: float,
        scale: float,
    ) -> None:
        """Steer from a knot to another at a share of the speed, and end in a stop.

        The controller is at `knot` at the time `now`.
        """
        setpoint = self.setpoint
        if not setpoint.steer_from(start):
            self.twist_task.forget_line()
        delay = 1.0 + 0.5 * self.jerk_limit.smoothing.window
        last: cython.Py_ssize_t
        for last in range(setpoint.last, end):
            self.step(now, now + (last + delay - knot) * KNOT_STEP, scale)
        setpoint.add_stop()

    def slow_down(self, start: cython.Py_ssize_t) -> None:
        """Come to rest from a knot on, in the direction that the tool has."""
        joints = self.state.joints
        self.setpoint.steer_from(start)
        self.note_setpoint()
        for _ in range(
            4
            * int(self.reaction(braking_time(cython.address(self.state), self.state.x)) / KNOT_STEP)
        ):
            if not rates_norm(joints.dof, self.v):
                break
            self.step(INFINITY, self.pose_task.target.time, 0.0)
        self.setpoint.add_stop()

    @cython.cfunc
    def step(self, now: float, played: float, scale: float) -> cython.int:
        n, state = self.programme.n, cython.address(self.state)
        x = cython.declare(JointArray)
        self.note_setpoint()
        self.braking = 0.5 * (self.braking + braking_time(state, state.x))
        state.horizon = self.reaction(self.braking)
        state.T_base_tip = task_jacobian(state, 0.0, state.x, state.J)
        if self.collision_limit is not None:
            self.collision_limit.update(state, rates_norm(n, state.x) == 0.0)
        self.set_cost(now, played)
        self.keep_twist(self.kept)
        is_swept = self.find_desired(scale)
        is_taken = self.find_next(is_swept)
        if not is_taken and self.task == TWIST:  # to brake along its line, if that is clear
            rates_scale(n, 0.0, state.x, self.desired)
            self.programme.count = 0
            is_taken = self.find_next(False)
        self.setpoint.steer_at(self.velocity if is_taken else None)
        if self.task == TWIST:
            for i in range(n):
                x[i] = self.v[i] / state.joints.unit[i]
            self.twist_task.note_step(columns_apply(state.J, n, x))
        return 0

    @kernel
    def note_setpoint(self) -> cython.void:
        for i in range(self.programme.n):
            self.start[i] = self.q[i] + 0.5 * KNOT_STEP * self.v[i]
            self.state.q[i] = self.q[i] + KNOT_STEP * self.v[i]
            self.state.x[i] = self.v[i] / self.state.joints.unit[i]

    @kernel
    def reaction(self, braking: float) -> float:
        return braking + self.jerk_limit.smoothing.coast + APPROACH_TIME

    @kernel
    def set_cost(self, now: float, played: float) -> cython.void:
        programme, state = cython.address(self.programme), cython.address(self.state)
        begin_programme(programme, LEAST_DAMPING + self.damping)
        if self.task == JOINTS:
            self.joint_task.add_to(programme, state)
        else:
            if self.task == POSE:
                self.pose_task.aim(state, now, played)
                self.pose_task.add_to(programme, state, self.WJ)
            else:
                self.twist_task.aim(state)
                self.twist_task.add_to(programme, state, self.WJ)
            decompose(cython.address(self.svd), state.J, programme.n)
            self.posture_task.add_to(programme, state, cython.address(self.svd), self.twist())
        factorise(cython.address(self.solver), programme)

    @kernel
    def twist(self) -> Vec6:
        return self.pose_task.twist if self.task == POSE else self.twist_task.twist

    @kernel
    def rates_for(self, twist: Vec6, x: cython.p_double) -> cython.void:
        """Write the rates that give a twist if no limit is in the way."""
        for i in range(self.programme.n):
            x[i] = six_dot(self.WJ[i], twist)
        solve_free(cython.address(self.solver), x, x)

    @cython.cfunc
    def find_desired(self, scale: float) -> cython.bint:
        """Set `desired`. Tell whether the way ahead at those rates is known to be clear."""
        programme, state = cython.address(self.programme), cython.address(self.state)
        n, desired = programme.n, cython.cast(cython.p_double, self.desired)
        free = cython.declare(JointArray)
        ahead = cython.declare(JointArray)
        solve_free(cython.address(self.solver), programme.g, free)
        top, wanted = INFINITY, 1.0
        if self.task == TWIST:  # only the speed of a jog can give way, so that comes first
            top = self.bend_speed()
            wanted = min(self.speed_share(free), top / max(rates_norm(n, free), 1e-150))
            rates_scale(n, wanted, free, free)
        self.position_limit.add_to(programme, state)
        if self.task != JOINTS:
            self.singularity_limit.add_to(programme, state, cython.address(self.svd))
        own_rows, limit = programme.count, self.collision_limit
        is_swept: cython.bint = False
        for _ in range(8):
            programme.count = own_rows
            if limit is not None:
                limit.add_to(programme, state)
            rates_scale(n, 1.0, free, desired)
            if not self.solve(desired):
                rates_scale(n, 0.0, free, desired)
            share = scale * min(
                self.speed_share(desired), top / max(rates_norm(n, desired), 1e-150)
            )
            braking = share * braking_time(state, desired)
            for i in range(n):
                ahead[i] = (
                    self.start[i]
                    + share * self.reaction(braking) * desired[i] * state.joints.unit[i]
                )
            is_swept = limit is None or not limit.watch_ahead(state, self.start, ahead)
            if is_swept:
                break
        self.note_solution(free, wanted)
        if limit is not None and (room := limit.free_ahead(self.start, ahead)) < 1.0:
            gain, slowing = 1.0 / self.reaction(0.0), 0.5 / max(braking, 1e-9)
            share *= closing_speed(room * self.reaction(braking), gain, slowing)
            self.cause = limit.cause if braking else self.cause
        rates_scale(n, share, desired, desired)
        return is_swept

    @kernel
    def speed_share(self, x: cython.p_double) -> float:
        """Return the share of some rates that the speed limits allow."""
        joints = self.state.joints
        v = cython.declare(JointArray)
        for i in range(joints.dof):
            v[i] = x[i] * joints.unit[i]
        return 1.0 / max(1.0, speed_ratio(joints, self.state.q, v) / CRUISE)

    @kernel
    def note_solution(self, free: cython.p_double, wanted: float) -> cython.void:
        """Find what holds the arm back, and set the next step's damping by how hard it does.

        A force f on the tool curves the cost by about |f|, which a Gauss-Newton step leaves out.
        The damping stands in for that, as in Levenberg-Marquardt (Sugihara, 2011).
        """
        programme, state = cython.address(self.programme), cython.address(self.state)
        n, solver = programme.n, cython.address(self.solver)
        x = cython.declare(JointArray)
        reaction = cython.declare(JointArray)
        rates_scale(n, 0.0, free, reaction)
        self.cause, most = Cause(NOTHING, 0, 0), 0.0
        for j in range(solver.active_count):
            row = programme.rows + solver.active[j]
            loss = solver.multipliers[j] * (row_value(n, row, free) - row.b)
            row_coefficients(n, row, x)
            rates_add_scaled(n, reaction, solver.multipliers[j], x)
            if loss > most:
                self.cause, most = row.cause, loss
            if row.cause.limit == COLLISION:
                self.collision_limit.note_binding(row.cause)
        if most < 1e-3 * wanted * rates_dot(n, programme.g, free) + 1e-4:
            self.cause.limit = NOTHING
        if self.task == JOINTS:
            return
        miss = six_add_scaled(
            six_scale(wanted, self.twist()), -1.0, columns_apply(state.J, n, self.desired)
        )
        if self.task == TWIST:
            self.twist_task.note_miss(miss)
            self.posture_task.note_rates(n, cython.address(self.svd), self.desired)
        if n >= min(5, state.space.rank):
            held = rates_norm(n, reaction)
            share = held / (held + self.damping * rates_norm(n, self.desired) + 1e-12)
            turns = 1.0 if n < state.space.rank else share
            miss = Vec6(vec_scale(share, miss.linear), vec_scale(turns, miss.angular))
        push = (
            self.pose_task.weighted(miss) if self.task == POSE else self.twist_task.weighted(miss)
        )
        force = min(sqrt(six_dot(push, push)), 10.0)
        self.damping += 0.1 * (force / SLIDING_RATE - self.damping)
        if self.task == POSE:
            self.rates_for(self.pose_task.velocity, x)
            self.pose_task.note_rates(state, self.desired, x, miss)

    @cython.cfunc
    def find_next(self, is_swept: cython.bint) -> cython.bint:
        """Set the velocity of the next knot. Tell whether there is one, with a clear stop."""
        programme, state = cython.address(self.programme), cython.address(self.state)
        n = programme.n
        x = cython.declare(JointArray)
        change = cython.declare(JointArray)
        rates_scale(n, 1.0, self.kept, x)
        rates_scale(n, -1.0, x, change)
        rates_add_scaled(n, change, 1.0, self.desired)
        # The desired rates brake at half the limits, so the way to them may use up some of that.
        relaxed = state.horizon / (state.horizon - 0.3 * self.braking - 0.5 * APPROACH_TIME)
        braked = 1.0 - 0.6 * KNOT_STEP / max(self.braking, KNOT_STEP)
        for k in range(programme.count):
            row = programme.rows + k
            row.b = max(
                0.0, relaxed * row.b, braked * min(row_value(n, row, x), row_value(n, row, state.x))
            )
        first = programme.count
        self.acceleration_limit.add_to(programme, state)
        self.jerk_limit.add_to(programme, state)
        share = 1.0
        is_gentle: cython.bint = self.task == POSE or rates_dot(n, change, x) >= 0.0
        if is_gentle and rates_norm(n, change) > 1e-4 and rates_norm(n, self.desired):
            share = min(1.0, (KNOT_STEP + braking_time(state, change)) / RAMP_TIME)
        for k in range(first, programme.count):
            rise = row_value(n, programme.rows + k, change)
            if rise > 0.0:
                room = programme.rows[k].b - row_value(n, programme.rows + k, x)
                share = min(share, max(0.0, room) / rise)
        rates_add_scaled(n, x, share, change)
        if share == 1.0:
            rates_scale(n, 1.0, self.desired, x)
        self.speed_limit.add_to(programme, state)
        self.tool_speed_limit.add_to(programme, state, x)
        if not self.solve(x):
            return False
        for i in range(n):
            self.v_next[i] = x[i] * state.joints.unit[i]
            is_swept &= x[i] == self.desired[i]
        return is_swept or self.collision_limit is None or self.is_stop_clear()

    @kernel
    def keep_twist(self, x: cython.p_double) -> cython.void:
        """Write the rates that keep the tool's twist as it is, while the Jacobian changes."""
        n, state = self.programme.n, cython.address(self.state)
        rates_scale(n, 0.0, state.x, x)
        if self.task == TWIST:
            before = cython.declare(ColumnArray)
            task_jacobian(state, -KNOT_STEP, state.x, before)
            twist = self.twist_task.carried(columns_apply(before, n, state.x))
            self.rates_for(six_add_scaled(twist, -1.0, columns_apply(state.J, n, state.x)), x)
        rates_add_scaled(n, x, 1.0, state.x)

    @kernel
    def bend_speed(self) -> float:
        """Return the speed at which keeping a jog's twist takes its share of the acceleration."""
        n, state = self.programme.n, cython.address(self.state)
        bend = cython.declare(JointArray)
        rates_scale(n, -1.0, state.x, bend)
        rates_add_scaled(n, bend, 1.0, self.kept)
        used = braking_time(state, bend) / KNOT_STEP
        if used < 1e-3:
            return INFINITY
        return rates_norm(n, state.x) * sqrt(BEND_SHARE / used)

    @kernel
    def is_stop_clear(self) -> cython.bint:
        end = cython.declare(JointArray)
        reach = stop_reach(self.state.joints, self.jerk_limit.smoothing, self.v_next)
        for i in range(self.programme.n):
            end[i] = self.start[i] + (0.5 * KNOT_STEP + reach) * self.v_next[i]
        if self.collision_limit.proves(self.start, end):
            return True
        self.cause = self.collision_limit.cause
        return False

    @cython.cfunc
    def solve(self, x: cython.p_double) -> cython.bint:
        programme = cython.address(self.programme)
        if self.steps is None:
            return project(cython.address(self.solver), programme, x)
        n, count = programme.n, programme.count
        centre = np.array([x[i] for i in range(n)])
        is_solved = project(cython.address(self.solver), programme, x)
        H, A = (
            np.tril(np.reshape([programme.H[i] for i in range(n * n)], (n, n))),
            np.empty((count, n)),
        )
        for k in range(count):
            row_coefficients(n, programme.rows + k, numbers_in(A) + k * n)
        b = np.array([programme.rows[k].b for k in range(count)])
        limits = [LIMIT_NAMES[programme.rows[k].cause.limit] for k in range(count)]
        solution = np.array([x[i] for i in range(n)]) if is_solved else None
        self.steps.append(Step(H + np.tril(H, -1).T, centre, A, b, limits, solution))
        return is_solved


def tune(**k):  # TUNE
    global LEAST_LEAD, LEAST_GAIN, SLOW_SHARE, FADE_TIME
    global \
        LEAD, \
        BEND_SHARE, \
        SHORT_SPAN, \
        LONG_SPAN, \
        AGREEMENT, \
        CLOSING_TIME, \
        CLOSING_SHARE, \
        RAMP_TIME, \
        SLIDING_RATE, \
        POSTURE_WEIGHT, \
        TURN_LENGTH, \
        SHORT_TURN_LENGTH, \
        APPROACH_TIME, \
        SINGULAR_HALT, \
        ACROSS, \
        TILT, \
        LINEAR_KNEE, \
        ANGULAR_KNEE, \
        AVOIDANCE
    LEAD = k.get("LEAD", LEAD)
    SLOW_SHARE = k.get("SLOW_SHARE", SLOW_SHARE)
    FADE_TIME = k.get("FADE_TIME", FADE_TIME)
    BEND_SHARE = k.get("BEND_SHARE", BEND_SHARE)
    SHORT_SPAN = k.get("SHORT_SPAN", SHORT_SPAN)
    LONG_SPAN = k.get("LONG_SPAN", LONG_SPAN)
    AGREEMENT = k.get("AGREEMENT", AGREEMENT)
    CLOSING_TIME = k.get("CLOSING_TIME", CLOSING_TIME)
    CLOSING_SHARE = k.get("CLOSING_SHARE", CLOSING_SHARE)
    RAMP_TIME = k.get("RAMP_TIME", RAMP_TIME)
    SLIDING_RATE = k.get("SLIDING_RATE", SLIDING_RATE)
    POSTURE_WEIGHT = k.get("POSTURE_WEIGHT", POSTURE_WEIGHT)
    TURN_LENGTH = k.get("TURN_LENGTH", TURN_LENGTH)
    SHORT_TURN_LENGTH = k.get("SHORT_TURN_LENGTH", SHORT_TURN_LENGTH)
    APPROACH_TIME = k.get("APPROACH_TIME", APPROACH_TIME)
    SINGULAR_HALT = k.get("SINGULAR_HALT", SINGULAR_HALT)
    ACROSS = k.get("ACROSS", ACROSS)
    TILT = k.get("TILT", TILT)
    LINEAR_KNEE = k.get("LINEAR_KNEE", LINEAR_KNEE)
    ANGULAR_KNEE = k.get("ANGULAR_KNEE", ANGULAR_KNEE)
    AVOIDANCE = k.get("AVOIDANCE", AVOIDANCE)
    LEAST_LEAD = k.get("LEAST_LEAD", LEAST_LEAD)
    LEAST_GAIN = k.get("LEAST_GAIN", LEAST_GAIN)
