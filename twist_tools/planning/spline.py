"""A motion as control points (see kernels/spline.py), and as a trajectory for a controller."""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import fabs
from numpy.typing import ArrayLike

from twist_tools.kinematics.kernels.arm import segment_position
from twist_tools.kinematics.kernels.descent import copy_joints
from twist_tools.planning.kernels.limits import (
    Joints,
    joints_in,
    largest_ratio,
    tool_twist,
    twist_ratio,
)
from twist_tools.planning.kernels.spline import (
    KNOT_STEP,
    ControlPoints,
    quintic_state,
    spline_state,
)
from twist_tools.planning.limits import Limits
from twist_tools.planning.trajectory import Trajectory
from twist_tools.spatial.kernels.arrays import Items, as_items, new_items
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.vectors import vec_norm
from twist_tools.spatial.types import FloatArray

# How closely a controller's interpolation must reproduce the knots that a trajectory leaves out.
THINNING_DISTANCE = cython.declare(cython.double, 1e-8)  # rad
THINNING_SHARE = cython.declare(cython.double, 1e-4)  # of the speed and acceleration limits


@cython.final
@cython.cclass
class Spline:
    """The motion through some control `points`, from rest at the first to rest at the last."""

    __dict__: dict[str, Any]
    joints: Joints
    curve: ControlPoints

    def __init__(self, limits: Limits, points: FloatArray, window: int = 0) -> None:
        """`window` replaces the limits' own."""
        self.limits, self.joints, window = limits, joints_in(limits), window or limits.window
        rows = as_items(points, "points", self.joints.dof, 0)
        self.points = rows.array
        self.curve = ControlPoints(rows.data, rows.count, self.joints.dof, window)
        self.last_knot = rows.count + window
        self.duration = self.last_knot * KNOT_STEP

    def __reduce__(self) -> Any:
        return Spline, (self.limits, self.points, self.curve.window)

    @cython.cfunc
    def states_at(self, knots: Any) -> Items:
        places = as_items(np.reshape(knots, (-1, 1)), "times", 1, 0)
        states = new_items(places.count, 3 * self.joints.dof, 0)
        with cython.nogil:
            for k in range(places.count):
                spline_state(self.curve, places.data[k], states.at(k))
        return states

    def positions_at(self, times: ArrayLike) -> FloatArray:
        states = self.states_at(np.divide(times, KNOT_STEP)).array
        return states[:, : self.joints.dof].reshape(*np.shape(times), self.joints.dof)

    def knot_states(self) -> FloatArray:
        """Return a row of the positions, velocities and accelerations at each knot."""
        return self.states_at(np.arange(self.last_knot + 1)).array

    def knot_positions(self) -> FloatArray:
        return self.knot_states()[:, : self.joints.dof].copy()

    def knots_and_overspeed(self) -> tuple[FloatArray, float]:
        """Return `knot_positions`, and the largest share of a speed limit that it uses, or 1."""
        joints = self.joints
        positions = new_items(self.last_knot + 1, joints.dof, 0)
        state = cython.declare(cython.double[192])  # three JointArrays
        lengths = cython.declare(cython.double[128])
        v, peak = cython.address(state[joints.dof]), 1.0
        with cython.nogil:
            for i in range(joints.arm.segment_count):
                lengths[i] = vec_norm(joints.arm.segments[i].shift)
            for k in range(positions.count):
                spline_state(self.curve, k, state)
                copy_joints(state, positions.at(k), joints.dof)
                peak = max(peak, largest_ratio(joints, v, joints.speed))
                if tool_may_speed(joints, lengths, state, v):
                    peak = max(peak, twist_ratio(joints, tool_twist(joints, state, v)))
        return positions.array, peak

    def trajectory(self, first: int = 0) -> Trajectory:
        """Return it from the knot `first` on, less the knots that interpolation restores."""
        states = self.states_at(np.arange(first, max(self.last_knot, first + 1) + 1))
        kept = new_items(states.count, 1, 0)
        count: cython.Py_ssize_t = 1
        k: cython.Py_ssize_t = 0
        span: cython.Py_ssize_t
        kept.data[0] = 0
        with cython.nogil:
            while k < states.count - 1:
                span = 1
                while k + 2 * span < states.count and restores(self.joints, states.at(k), 2 * span):
                    span *= 2
                k += span
                kept.data[count] = k
                count += 1
        knots = kept.array[:count, 0]
        rows = states.array[knots.astype(int)].reshape(count, 3, -1)
        return Trajectory(KNOT_STEP * knots, rows[:, 0], rows[:, 1], rows[:, 2])

    def trajectory_at(self, times: FloatArray) -> Trajectory:
        """Return it with a point at each of some times."""
        rows = self.states_at(times / KNOT_STEP).array.reshape(len(times), 3, -1)
        return Trajectory(times, rows[:, 0], rows[:, 1], rows[:, 2])


@kernel
def tool_may_speed(
    joints: Joints, lengths: cython.p_double, q: cython.p_double, v: cython.p_double
) -> cython.bint:
    """Tell whether the tool would pass a limit if all the `lengths` and speeds added up."""
    lever, linear, angular = vec_norm(joints.arm.T_last_tip.t), 0.0, 0.0
    for i in range(joints.arm.segment_count - 1, -1, -1):
        segment = cython.address(joints.arm.segments[i])
        rate = fabs(segment.multiplier * v[segment.variable])
        if segment.prismatic:
            linear += rate
            lever += fabs(segment_position(segment, q))
        else:
            linear += rate * lever
            angular += rate
        lever += lengths[i]
    return linear > joints.linear_speed or angular > joints.angular_speed


@kernel
def restores(joints: Joints, states: cython.p_double, span: cython.Py_ssize_t) -> cython.bint:
    """Tell whether a quintic from the first state to that `span` knots on meets those between."""
    n = joints.dof
    state = cython.declare(cython.double[192])  # three JointArrays
    k: cython.Py_ssize_t
    for k in range(1, span):
        share = cython.cast(cython.double, k) / span
        quintic_state(states, states + 3 * n * span, n, span * KNOT_STEP, share, state)
        true = states + 3 * n * k
        for i in range(n):
            if (
                fabs(state[i] - true[i]) > THINNING_DISTANCE * joints.unit[i]
                or fabs(state[n + i] - true[n + i]) > THINNING_SHARE * joints.speed[i]
                or fabs(state[2 * n + i] - true[2 * n + i])
                > THINNING_SHARE * joints.acceleration[i]
            ):
                return False
    return True
