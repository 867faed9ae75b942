"""The cost of a step: the stream's task, the posture task, and damping."""

import cython
from cython.cimports.libc.math import sqrt

from twist_tools.control.servo.kernels.direction import SLOWEST, across, shift_of, unit_twist
from twist_tools.control.servo.kernels.limits.singularity import add_curvature_cost
from twist_tools.control.servo.kernels.optimiser import Optimiser
from twist_tools.control.servo.kernels.programme import begin_programme, rates_norm, rates_scale
from twist_tools.control.servo.kernels.solver import factorise, solve_twist
from twist_tools.control.servo.kernels.state import StatePointer, six_norm, task_jacobian
from twist_tools.control.servo.kernels.svd import (
    Decomposition,
    DecompositionPointer,
    decompose,
    reset_decomposition,
)
from twist_tools.control.servo.kernels.tasks.joints import JointTask
from twist_tools.control.servo.kernels.tasks.pose import PoseTask
from twist_tools.control.servo.kernels.tasks.posture import PostureTask
from twist_tools.control.servo.kernels.tasks.twist import TwistTask
from twist_tools.kinematics.kernels.arm import ColumnArray
from twist_tools.kinematics.kernels.damped import six_dot
from twist_tools.planning.kernels.limits import columns_apply
from twist_tools.planning.kernels.spline import KNOT_STEP
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.motion import Vec6, six_add_scaled, six_scale, six_weigh

POSE = cython.declare(cython.int, 0)
TWIST = cython.declare(cython.int, 1)
JOINTS = cython.declare(cython.int, 2)

LEAST_DAMPING = cython.declare(cython.double, 1e-6)  # s
SLIDING_RATE = cython.declare(cython.double, 16.0)  # 1/s at which a tool that is held back settles
WEAK_GAIN = cython.declare(cython.double, 0.1)  # of the unitless Jacobian, along a twist
EDGE_GAIN = cython.declare(cython.double, 0.05)  # likewise, along a shift that is out of reach
GREATEST_FORCE = cython.declare(cython.double, 10.0)  # that is damped; a task's own is at most 1


@kernel
def is_mostly_missed(asked: Vec6, had: Vec6, least: float) -> cython.bint:
    return six_norm(six_add_scaled(asked, -1.0, had)) > 0.5 * six_norm(asked) + least


@cython.final
@cython.cclass
class Cost:
    """`task` says which of `pose`, `twist` and `joints` is in use."""

    optimiser: Optimiser
    task: cython.int
    pose: PoseTask
    twist: TwistTask
    joints: JointTask
    posture: PostureTask
    svd: Decomposition
    shift_svd: Decomposition  # of the linear rows
    WJ: ColumnArray
    V: Vec6  # the task's twist
    free_twist: Vec6  # what the arm would have of V, if no limit held it back
    is_weak: cython.bint  # whether that is in a direction which the joints can hardly give
    damping: cython.double

    def __init__(self, optimiser: Optimiser) -> None:
        self.optimiser, self.pose = optimiser, PoseTask()
        self.twist = TwistTask(optimiser.programme.n)
        self.joints, self.posture = JointTask(), PostureTask()
        reset_decomposition(cython.address(self.svd), optimiser.programme.n)
        reset_decomposition(cython.address(self.shift_svd), optimiser.programme.n)

    @kernel
    def begin(self, state: StatePointer, now: float, played: float) -> cython.void:
        """Begin the programme of a step that reaches the arm at the time `played`."""
        programme = cython.address(self.optimiser.programme)
        begin_programme(programme, LEAST_DAMPING + self.damping)
        if self.task == JOINTS:
            self.joints.add_to(programme, state)
        else:
            svd = cython.address(self.svd)
            decompose(svd, state.J, programme.n)
            if self.task == POSE:
                self.pose.aim(state, now, played)
                self.pose.add_to(programme, state, self.WJ)
                if programme.n < state.space.rank:
                    add_curvature_cost(programme, state, svd, self.damping)
            else:
                self.twist.aim(state, svd)
                self.twist.add_to(programme, state, self.WJ)
            self.V = self.pose.twist if self.task == POSE else self.twist.twist
            self.posture.add_to(programme, state, svd, self.V, self.task == TWIST)
        factorise(cython.address(self.optimiser.solver), programme)

    @kernel
    def shift_values(self, state: StatePointer) -> DecompositionPointer:
        """Decompose the linear rows, if a jog holds those alone. Or else return null."""
        if self.task != TWIST or not self.twist.is_short:
            return cython.NULL
        J = cython.declare(ColumnArray)
        for i in range(state.joints.dof):
            J[i] = shift_of(state.J[i])
        decompose(cython.address(self.shift_svd), J, state.joints.dof)
        return cython.address(self.shift_svd)

    @kernel
    def bend(self, state: StatePointer, change: cython.p_double) -> cython.void:
        """Write the change of the rates that keeps a jog's twist, as the Jacobian changes."""
        n = state.joints.dof
        rates_scale(n, 0.0, state.x, change)
        if self.task == TWIST:
            before = cython.declare(ColumnArray)
            task_jacobian(state, -KNOT_STEP, state.x, before)
            lost = self.twist.carried(columns_apply(before, n, state.x))
            lost = six_add_scaled(lost, -1.0, columns_apply(state.J, n, state.x))
            lost = self.twist.attainable(lost)
            solve_twist(cython.address(self.optimiser.solver), self.WJ, lost, change)

    @kernel
    def note_free(self, state: StatePointer, x: cython.p_double) -> cython.void:
        """Take the rates that no limit holds back."""
        programme = cython.address(self.optimiser.programme)
        self.free_twist = columns_apply(state.J, programme.n, x)
        self.is_weak = six_norm(self.free_twist) < WEAK_GAIN * rates_norm(programme.n, x)

    @kernel
    def is_held_by_singularity(self, share: float) -> cython.bint:
        """Tell whether most of V is in a lost direction, or a weak one leaves it only a share."""
        if self.is_weak and share < 0.9:
            return True
        if self.task == TWIST and self.twist.is_short:
            least = SLOWEST + 0.1 * six_norm(self.free_twist)  # a little beside a turn is noise
            if is_mostly_missed(shift_of(self.twist.asked), shift_of(self.free_twist), least):
                return True
        is_singular: cython.bint = self.task != JOINTS and self.posture.is_singular
        is_singular |= self.task == TWIST and self.is_weak
        return is_singular and is_mostly_missed(self.V, self.free_twist, SLOWEST)

    @kernel
    def is_feeding_forward(self) -> cython.bint:
        return self.task == POSE and six_norm(self.pose.velocity) > 0.0

    @kernel
    def progress(self, state: StatePointer, d: cython.p_double) -> cython.void:
        """Write how fast each joint's unit rate takes a jog along its command."""
        for i in range(state.joints.dof):
            if self.task == TWIST:
                d[i] = six_dot(self.twist.direction, state.J[i])
            else:
                d[i] = self.joints.command[i] / state.joints.unit[i]

    @kernel
    def note_solution(self, state: StatePointer, x: cython.p_double, share: float) -> cython.void:
        """Take the solution for a share of the task's twist, and set the next step's damping.

        A force f on the tool curves the cost by about |f|, which a Gauss-Newton step leaves out.
        The damping stands in for that, as in Levenberg-Marquardt (Sugihara, 2011).
        """
        if self.task == JOINTS:
            return
        n = state.joints.dof
        miss = six_add_scaled(six_scale(share, self.V), -1.0, columns_apply(state.J, n, x))
        blocked = self.blocked_part(state, x, miss)
        if self.task == POSE:
            solver = cython.address(self.optimiser.solver)
            self.pose.note_solution(state, solver, self.WJ, x, blocked)
            force = six_norm(self.pose.weighted(blocked))
        else:
            force = six_norm(self.twist.weighted(blocked)) if n > 6 else 0.0
            if self.posture.is_singular:
                aside = across(self.twist.direction, miss)
                force = max(force, six_norm(self.twist.weighted(aside)))
            self.posture.note_rates(n, cython.address(self.svd), x)
        rise = 0.1 * (min(force, GREATEST_FORCE) / SLIDING_RATE - self.damping)
        self.damping += min(rise, 0.2 * self.damping + 5e-5) if self.task == POSE else rise

    @kernel
    def blocked_part(self, state: StatePointer, x: cython.p_double, miss: Vec6) -> Vec6:
        """Return what limits or missing joints cause of a miss, and the damping does not."""
        n = state.joints.dof
        if n < min(5, state.space.rank):
            return miss
        held = self.optimiser.reaction()
        share = held / (held + self.damping * rates_norm(n, x) + 1e-12)
        if n >= state.space.rank:
            return six_scale(share, miss)
        if self.task == POSE:  # no row holds a short arm at an edge of its position alone
            way, square = unit_twist(shift_of(miss)), 0.0
            for i in range(n):
                square += six_dot(way, state.J[i]) ** 2
            share = max(share, 1.0 - sqrt(square) / EDGE_GAIN)
        return six_weigh(share, 1.0, miss)
