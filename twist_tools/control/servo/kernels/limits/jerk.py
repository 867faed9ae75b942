"""The joints' jerks."""

import cython

from twist_tools.control.kernels.limiter import largest_swing
from twist_tools.control.servo.kernels.limits.speed import INSIDE
from twist_tools.control.servo.kernels.programme import JERK, ProgrammePointer, add_range
from twist_tools.control.servo.kernels.state import StatePointer
from twist_tools.spatial.kernels.decorator import kernel


@cython.final
@cython.cclass
class JerkLimit:
    """|q̈ − q̈ one window ago| ≤ jerk_max · window.

    The left side over the window is the jerk behind the setpoint's moving average. Coasting always
    keeps it, so it never contradicts the acceleration limit.
    """

    @kernel
    def add_to(self, programme: ProgrammePointer, state: StatePointer) -> cython.void:
        joints = state.joints
        for i in range(programme.n):
            middle = state.x[i] + state.smoothing.past_change[i] / joints.unit[i]
            swing = INSIDE * largest_swing(joints, state.smoothing, i) / joints.unit[i]
            add_range(programme, JERK, i, middle - swing, middle + swing)
