"""CLIK as a small quadratic programme for each knot of the setpoint.

The tasks give a `Cost`, the limits that lie ahead the `DesiredRates`, and the others a `Step`
toward those. Where there is no step, the arm goes on with the stop that followed the last.
"""

from typing import Any, NamedTuple

import cython
import numpy as np
from cython.cimports.libc.math import INFINITY
from numpy.typing import ArrayLike

from twist_tools.control.kernels.limiter import smoothing_in
from twist_tools.control.servo.kernels.cost import JOINTS, POSE, TWIST, Cost
from twist_tools.control.servo.kernels.desired import DesiredRates
from twist_tools.control.servo.kernels.limits.collision import CollisionLimit
from twist_tools.control.servo.kernels.optimiser import Optimiser
from twist_tools.control.servo.kernels.programme import (
    COLLISION,
    NOTHING,
    POSITION,
    SINGULARITY,
    rates_norm,
    rates_scale,
)
from twist_tools.control.servo.kernels.state import (
    ServoState,
    TaskSpace,
    braking_time,
    horizon_for,
    task_jacobian,
)
from twist_tools.control.servo.kernels.step import Step
from twist_tools.kinematics.kernels.arm import arm_forward
from twist_tools.planning.kernels.limits import columns_apply, joints_in, numbers_in
from twist_tools.planning.kernels.spline import KNOT_STEP
from twist_tools.spatial.kernels.arrays import as_pose, as_vector
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.motion import six_load
from twist_tools.spatial.kernels.poses import se3_identity
from twist_tools.spatial.kernels.vectors import Vec3, vec_load, vec_zero
from twist_tools.spatial.types import FloatArray


class Margins(NamedTuple):
    """Where streams halt. That is nearer than usual after a start near a singularity or a body."""

    singular_value: float
    floor: float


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
    collision_limit: CollisionLimit
    desired: DesiredRates
    step: Step
    state: ServoState

    def __init__(
        self, setpoint: Any, measured: FloatArray, snapshot: Any = None, margins: Any = None
    ) -> None:
        """The caller keeps the arm's positions up to date in `measured`.

        `margins` are those of the stream before, if there was one.
        """
        self.setpoint, self.measured, self.snapshot = setpoint, measured, snapshot
        self.state.joints, self.state.smoothing = joints_in(setpoint.limits), smoothing_in(setpoint)
        self.optimiser, self.velocity = Optimiser(self.state.joints.dof), np.zeros(len(measured))
        self.q, self.v = numbers_in(setpoint.q), numbers_in(setpoint.v)
        self.v_next, self.cost = numbers_in(self.velocity), Cost(self.optimiser)
        if snapshot is not None:
            self.collision_limit = CollisionLimit(
                snapshot, setpoint, margins.floor if margins else 0.0
            )
        self.desired = DesiredRates(self.cost, self.collision_limit)
        self.step = Step(self.desired)
        if margins:
            self.desired.singularity_limit.halt = margins.singular_value

    def use_scene(self, snapshot: Any) -> None:
        self.snapshot, self.step.cause.limit = snapshot, NOTHING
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
        cause = self.step.cause
        if cause.limit == POSITION:
            return f"the limit of joint {self.setpoint.limits.chain.joint_names[cause.first]!r}"
        if cause.limit == COLLISION:
            names = self.snapshot.names
            return f"{names[cause.first]!r} near {names[cause.second]!r}"
        return "a singularity" if cause.limit == SINGULARITY else ""

    @property
    def margins(self) -> Margins:
        floor = 0.0 if self.collision_limit is None else self.collision_limit.next_granted()
        return Margins(self.desired.singularity_limit.halt, floor)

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
            self.add_knot(now, now + (ahead + k) * KNOT_STEP, scale)
        self.setpoint.add_stop()

    def slow_down(self, start: int) -> None:
        """Come to rest from a knot on, in the direction that the tool has."""
        state = cython.address(self.state)
        self.setpoint.steer_from(start)
        self.note_setpoint()
        left = 4.0 * horizon_for(state, braking_time(state, state.x))
        while left > 0.0 and rates_norm(state.joints.dof, self.v):
            self.add_knot(INFINITY, self.cost.pose.target.time, 0.0)
            left -= KNOT_STEP
        self.setpoint.add_stop()

    @cython.cfunc
    def add_knot(self, now: float, played: float, scale: float) -> cython.int:
        n, state = self.state.joints.dof, cython.address(self.state)
        self.note_setpoint()
        # The mean keeps the horizon and the rates that it allows from swinging against each other.
        state.braking = 0.5 * (state.braking + braking_time(state, state.x))
        state.horizon = horizon_for(state, state.braking)
        state.T_base_tip = task_jacobian(state, 0.0, state.x, state.J)
        if self.collision_limit is not None:
            self.collision_limit.update(state, rates_norm(n, state.x) == 0.0)
        self.cost.begin(state, now, played)
        self.desired.find(state, scale)
        self.setpoint.steer_at(self.velocity if self.step.find(state, self.v_next) else None)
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
