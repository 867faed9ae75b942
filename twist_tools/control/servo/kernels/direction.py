"""The direction of a jog, and what an arm of under six joints makes of it."""

import cython

from twist_tools.control.servo.kernels.programme import Programme, add_twist_cost, begin_programme
from twist_tools.control.servo.kernels.solver import Solver, factorise, solve_twist
from twist_tools.control.servo.kernels.state import six_norm
from twist_tools.control.servo.kernels.svd import ROUNDING, DecompositionPointer, left_vector
from twist_tools.control.servo.kernels.tasks.pose import SHORT_TURN_LENGTH, TURN_LENGTH
from twist_tools.kinematics.kernels.arm import JointArray
from twist_tools.kinematics.kernels.damped import six_dot
from twist_tools.planning.kernels.limits import columns_apply
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.motion import Vec6, six_add_scaled, six_scale, six_weigh
from twist_tools.spatial.kernels.vectors import vec_norm, vec_zero

ACROSS = cython.declare(cython.double, 1e6)  # the weight across a jog's direction, over that along
SLOWEST = cython.declare(cython.double, 1e-3)  # 1/s; the weights grow no further below this speed


@kernel
def unit_twist(twist: Vec6) -> Vec6:
    return six_scale(1.0 / max(six_norm(twist), 1e-150), twist)


@kernel
def across(direction: Vec6, twist: Vec6) -> Vec6:
    return six_add_scaled(twist, -six_dot(direction, twist), direction)


@kernel
def shift_of(twist: Vec6) -> Vec6:
    return Vec6(twist.linear, vec_zero())


@cython.final
@cython.cclass
class RangeProjection:
    """The twist U y that minimises |U y − V|²_W, where U has the Jacobian's left singular vectors.

    W holds the linear part to its line, and a turn that was not asked for costs as it does in a
    `PoseTask`. The singular values play no part, so a direction that the arm is about to lose
    still counts as one that it has: it slows for that, and does not tilt the tool to go on.
    """

    programme: Programme
    solver: Solver
    U: Vec6[5]
    WU: Vec6[5]
    turn_weight: cython.double
    shift_share: cython.double  # of the twist's own weight

    def __init__(self, n: int) -> None:
        self.programme.n = n
        self.turn_weight, self.shift_share = TURN_LENGTH, TURN_LENGTH / SHORT_TURN_LENGTH

    @kernel
    def aim(self, svd: DecompositionPointer, line: Vec6, V: Vec6) -> Vec6:
        """Project the twist of a new step, and reweight for the next."""
        programme = cython.address(self.programme)
        weight = 1.0 / (six_norm(V) + SLOWEST)
        for k in range(programme.n):
            u = self.U[k] = left_vector(svd, k)
            own = six_weigh(weight * self.shift_share, self.turn_weight, u)
            self.WU[k] = six_add_scaled(own, weight * ACROSS, across(line, shift_of(u)))
        begin_programme(programme, ROUNDING)
        add_twist_cost(programme, self.U, self.WU, V)
        factorise(cython.address(self.solver), programme)
        nearest = self.apply(V)
        miss = six_add_scaled(V, -1.0, nearest)
        self.turn_weight = TURN_LENGTH / (vec_norm(miss.angular) + SLOWEST)
        self.shift_share = TURN_LENGTH / SHORT_TURN_LENGTH / (weight * vec_norm(miss.linear) + 0.01)
        return nearest

    @kernel
    def apply(self, V: Vec6) -> Vec6:
        y = cython.declare(JointArray)
        solve_twist(cython.address(self.solver), self.WU, V, y)
        return columns_apply(self.U, self.programme.n, y)
