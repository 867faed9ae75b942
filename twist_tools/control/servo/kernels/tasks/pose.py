"""Following a pose."""

import cython

from twist_tools.control.servo.kernels.programme import (
    ProgrammePointer,
    add_twist_cost,
    rates_add_scaled,
)
from twist_tools.control.servo.kernels.solver import SolverPointer, solve_twist
from twist_tools.control.servo.kernels.state import StatePointer, braking_time, held_part
from twist_tools.control.servo.kernels.target import Target
from twist_tools.kinematics.kernels.arm import Columns, JointArray
from twist_tools.kinematics.kernels.pose_error import swing_of
from twist_tools.planning.kernels.clik import unitless
from twist_tools.planning.kernels.spline import KNOT_STEP
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.lie import so3_log
from twist_tools.spatial.kernels.motion import Vec6, six_add_scaled, six_at_most, six_weigh
from twist_tools.spatial.kernels.poses import SE3
from twist_tools.spatial.kernels.vectors import (
    mat_apply,
    mat_multiply,
    mat_transpose,
    vec_norm,
    vec_sub,
    vec_zero,
)

CLOSING_TIME = cython.declare(cython.double, 0.06)  # s; the time constant of a small error
CLOSING_SHARE = cython.declare(cython.double, 0.6)  # of the acceleration limits, to close one
RAMP_TIME = cython.declare(cython.double, 0.036)  # s; that of nearing the desired rates

LEAD = cython.declare(cython.double, 0.015)  # s; see `trail`
LEAST_TRAIL = cython.declare(cython.double, 0.012)  # s
OVERSHOOT = cython.declare(cython.double, 0.008)  # m

# What a radian counts for, in units of the arm's size, on a full arm and on one that lacks joints.
TURN_LENGTH = cython.declare(cython.double, 0.07)
SHORT_TURN_LENGTH = cython.declare(cython.double, 0.005)

# Speeds (1/s) below which the norms are rounded off to squares.
LINEAR_KNEE = cython.declare(cython.double, 1e-3)
ANGULAR_KNEE = cython.declare(cython.double, 1e-2)


@cython.final
@cython.cclass
class PoseTask:
    """The cost ½ |J x − V|²_W, for the twist V = V_target + e / h that closes the error e.

    h is the time that braking needs, so a step ends without overshoot. The error is taken from
    where the tool would come to rest, so a dead stop overshoots only by what is not yet known.

    W is 1 / |v| on the linear rows and ℓ / |ω| on the angular ones. That is iteratively reweighted
    least squares (Holland and Welsch, 1977) for the distance |Δp| + ℓ |Δθ|, which is an exact
    penalty (Han and Mangasarian, 1979): the position is met wherever turning gains over ℓ a radian,
    and elsewhere the orientation is.
    """

    target: Target
    velocity: Vec6  # the target's, unitless
    twist: Vec6  # V
    blocked_linear: cython.double  # the part of V that is not had, which the speed limits spare
    blocked_angular: cython.double
    linear_weight: cython.double
    angular_weight: cython.double
    following_time: cython.double  # s to brake from the target's velocity
    closing_time: cython.double  # s to brake from what is added to that
    shifting_time: cython.double  # likewise, from its linear part alone

    def __init__(self) -> None:
        self.target = Target()

    @kernel
    def aim(self, state: StatePointer, now: float, played: float) -> cython.void:
        """Set V for a step that reaches the arm at the time `played`."""
        joints, T_base_tip = state.joints, state.T_base_tip
        time = played - self.trail()
        velocity, goal = (
            self.target.twist_at(time + RAMP_TIME - KNOT_STEP, now),
            self.target.pose_at(time, now),
        )
        velocity = held_part(state.space, T_base_tip, velocity)
        shifting = min(self.closing_time, 2.0 * self.shifting_time)
        closing = six_weigh(
            self.gain(shifting), self.gain(self.closing_time), self.error(state, goal)
        )
        twist = six_add_scaled(velocity, 1.0, closing)
        linear = joints.linear_speed + joints.size * self.blocked_linear
        twist = six_at_most(twist, linear, joints.angular_speed + self.blocked_angular)
        self.velocity, self.twist = unitless(joints, velocity), unitless(joints, twist)
        length = SHORT_TURN_LENGTH if joints.dof < state.space.rank else TURN_LENGTH
        self.linear_weight = 1.0 / (vec_norm(self.twist.linear) + LINEAR_KNEE)
        self.angular_weight = length / (vec_norm(self.twist.angular) + ANGULAR_KNEE)

    @kernel
    def trail(self) -> float:
        """Return the seconds by which the tool is to be behind the target.

        That is half its braking time and half a period, less a lead. A dead stop is then known only
        after `blind` seconds of travel past it. A target that moves in jerks is likely to make one,
        so its period counts up to twice, as far as that travel is over OVERSHOOT, and the braking
        time has a reserve.
        """
        sampling = 0.5 * self.target.period - LEAD
        blind, speed = sampling + 3.0 * LEAD, vec_norm(self.target.velocity.linear)
        caution = max(0.0, min(sampling, blind - OVERSHOOT / max(speed, 1e-150)))
        caution = (caution + 0.1 * self.following_time) * self.target.abruptness()
        return max(LEAST_TRAIL, 0.5 * self.following_time + sampling + caution)

    @kernel
    def gain(self, closing_time: float) -> float:
        """It is lower behind a fast target, whose samples' jitter is then a larger error."""
        return 1.0 / (CLOSING_TIME + 1.2 * self.following_time + 0.5 * closing_time / CLOSING_SHARE)

    @kernel
    def error(self, state: StatePointer, goal: SE3) -> Vec6:
        T_base_tip = state.T_base_tip
        R = mat_multiply(mat_transpose(T_base_tip.R), goal.R)
        if state.space.rank == 5:
            R = swing_of(R, state.space.spin_axis)
        error = Vec6(vec_sub(goal.t, T_base_tip.t), mat_apply(T_base_tip.R, so3_log(R).omega))
        return held_part(state.space, T_base_tip, error)

    @kernel
    def weighted(self, twist: Vec6) -> Vec6:
        return six_weigh(self.linear_weight, self.angular_weight, twist)

    @kernel
    def add_to(self, programme: ProgrammePointer, state: StatePointer, WJ: Columns) -> cython.void:
        for i in range(programme.n):
            WJ[i] = self.weighted(state.J[i])
        add_twist_cost(programme, state.J, WJ, self.twist)

    @kernel
    def note_solution(
        self,
        state: StatePointer,
        solver: SolverPointer,
        WJ: Columns,
        x: cython.p_double,
        miss: Vec6,
    ) -> cython.void:
        """Take the desired rates and what they lack of V, for the next step's h.

        Each figure is a running mean, or it and the solution would swing against each other.
        """
        rates = cython.declare(JointArray)
        whole = braking_time(state, x)
        solve_twist(solver, WJ, self.velocity, rates)
        following = min(2.0 * whole, braking_time(state, rates))
        rates_add_scaled(state.joints.dof, rates, -1.0, x)
        closing = min(whole, braking_time(state, rates))
        shift = Vec6(vec_sub(self.twist.linear, self.velocity.linear), vec_zero())
        solve_twist(solver, WJ, shift, rates)
        self.shifting_time += 0.5 * (braking_time(state, rates) - self.shifting_time)
        self.closing_time += 0.5 * (closing - self.closing_time)
        self.following_time += 0.1 * (following - self.following_time)
        self.blocked_linear += 0.1 * (vec_norm(miss.linear) - self.blocked_linear)
        self.blocked_angular += 0.1 * (vec_norm(miss.angular) - self.blocked_angular)
