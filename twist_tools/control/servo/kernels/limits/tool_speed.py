"""The tool's top speeds."""

import cython

from twist_tools.control.servo.kernels.programme import (
    TOOL_SPEED,
    Cause,
    ProgrammePointer,
    add_row,
)
from twist_tools.control.servo.kernels.state import StatePointer, stop_speed_ratio
from twist_tools.kinematics.kernels.arm import ColumnArray, arm_forward
from twist_tools.planning.kernels.limits import columns_apply, twist_ratio
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.motion import six_scale, twist_shift
from twist_tools.spatial.kernels.poses import se3_identity
from twist_tools.spatial.kernels.vectors import vec_dot, vec_norm, vec_scale

TANGENT_SHARE = cython.declare(cython.double, 0.997)  # the rest is for the ball's curvature


@cython.final
@cython.cclass
class ToolSpeedLimit:
    """|J_v q̇| ≤ v_max and |J_ω q̇| ≤ ω_max, each by its tangent plane at the rates x.

    The bounds are lowered by what the tool would gain in a stop from x.
    """

    @kernel
    def add_to(
        self, programme: ProgrammePointer, state: StatePointer, x: cython.p_double
    ) -> cython.void:
        joints = state.joints
        J = cython.declare(ColumnArray)
        to_origin = vec_scale(-1.0, arm_forward(joints.arm, state.q, se3_identity(), J).t)
        for i in range(programme.n):
            J[i] = six_scale(joints.unit[i], twist_shift(to_origin, J[i]))
        twist = columns_apply(J, programme.n, x)
        along = vec_scale(1.0 / max(vec_norm(twist.linear), 1e-150), twist.linear)
        about = vec_scale(1.0 / max(vec_norm(twist.angular), 1e-150), twist.angular)
        gain = stop_speed_ratio(state, x) / max(twist_ratio(joints, twist), 1e-9)
        share = TANGENT_SHARE / max(1.0, gain)
        linear = add_row(programme, Cause(TOOL_SPEED, 0, 0), share * joints.linear_speed)
        angular = add_row(programme, Cause(TOOL_SPEED, 1, 0), share * joints.angular_speed)
        for i in range(programme.n):
            linear[i], angular[i] = vec_dot(along, J[i].linear), vec_dot(about, J[i].angular)
