"""What the arm does with the motions that leave the tool where it is."""

import cython
from cython.cimports.libc.math import sqrt

from twist_tools.control.servo.kernels.limits.singularity import (
    LEAST_HALT,
    SINGULAR_HALT,
    is_lost,
    least_kept,
)
from twist_tools.control.servo.kernels.programme import ProgrammePointer, add_cost, rates_dot
from twist_tools.control.servo.kernels.state import StatePointer, six_norm
from twist_tools.control.servo.kernels.svd import DecompositionPointer
from twist_tools.kinematics.kernels.arm import JointArray
from twist_tools.kinematics.kernels.damped import six_dot
from twist_tools.planning.kernels.clik import limit_aversion
from twist_tools.planning.kernels.limits import columns_apply
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.motion import Vec6

POSTURE_WEIGHT = cython.declare(cython.double, 0.007)  # s; a task's own weight is 1 / its speed
AVOIDANCE = cython.declare(cython.double, 2.0)  # rad of self-motion a unit of the tool's, at most
TILT = cython.declare(cython.double, 0.02)  # likewise, to break the symmetry of a straight arm
LEAST_GAIN = cython.declare(cython.double, 0.05)  # of a jog, for a radian of self-motion
DETOUR_KEPT = cython.declare(cython.double, 0.9)  # from step to step, at the least


@cython.final
@cython.cclass
class PostureTask:
    """The cost ½ Σ wₖ (vₖᵀ (x − z))², over the right singular vectors whose σₖ is near zero.

    z leads away from the joints' limits (Liégeois, 1977), and only while the tool moves. As no
    other direction is damped, the tool's own task stays exact. That is numerical filtering
    (Maciejewski and Klein, 1988).

    A jog is filtered only beyond where it halts. Short of that, the filter would hide how sharply
    its joints must slow, and would have an arm of five joints tilt the tool to go on.
    """

    z: JointArray
    is_singular: cython.bint
    detour: cython.double  # the recent speed of self-motion
    friction: cython.double  # what that adds to the weights

    @kernel
    def add_to(
        self,
        programme: ProgrammePointer,
        state: StatePointer,
        svd: DecompositionPointer,
        V: Vec6,
        is_jog: cython.bint,
    ) -> cython.void:
        n = programme.n
        lost: cython.int = 0
        for k in range(n):
            lost += is_lost(svd.values[k])
        self.is_singular = lost > max(0, n - state.space.rank)
        twist = columns_apply(state.J, n, state.x)
        effort = AVOIDANCE * min(six_norm(twist), six_norm(V))
        tilt = TILT * six_norm(V) if self.is_singular else 0.0
        for i in range(n):
            self.z[i] = effort * limit_aversion(state.joints, i, state.q[i]) + tilt * (i % 3 - 1)
            self.z[i] *= six_dot(state.J[i], state.J[i]) > 1e-12
        for k in range(n):
            weakness = 1.0 - svd.values[k] / (LEAST_HALT if is_jog else 2.0 * SINGULAR_HALT)
            if weakness > 0.0:
                weight = POSTURE_WEIGHT * weakness * weakness
                if is_lost(svd.values[k]) and not self.is_singular:
                    weight += self.friction
                v = cython.address(svd.V[k * n])
                add_cost(programme, weight, v, rates_dot(n, v, self.z))

    @kernel
    def note_rates(
        self, n: cython.int, svd: DecompositionPointer, x: cython.p_double
    ) -> cython.void:
        """Make self-motion cost its length, so that it ends where it gains the tool too little.

        The cost is rounded off within |z| of z, which follows the tool's speed: at a corner there
        the arm would stick and slip. The friction also rises slowly, as it slows the tool.
        To go round a singularity gains only about its singular value, so less is asked there.
        """
        square = 0.0
        for k in range(n):
            v = cython.address(svd.V[k * n])
            rate, z = rates_dot(n, v, x), rates_dot(n, v, self.z)
            square += ((rate - z) ** 2 + z * z) * is_lost(svd.values[k])
        self.detour = max(sqrt(square), DETOUR_KEPT * self.detour)
        self.friction = min(LEAST_GAIN, 0.5 * least_kept(n, svd)) / (self.detour + 1e-3)
