"""The one writer of the commanded motion."""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import fabs
from cython.cimports.libc.string import memcmp, memcpy, memmove

from twist_tools.control.kernels.limiter import (
    PathCursor,
    Smoothing,
    joints_advance,
    joints_brake,
    path_position,
    retime,
    smoothing_in,
    velocity_toward,
)
from twist_tools.kinematics.kernels.arm import JointArray
from twist_tools.planning import Limits, Trajectory
from twist_tools.planning.kernels.limits import Joints, joints_in, largest_ratio, numbers_in
from twist_tools.planning.kernels.spline import (
    KNOT_STEP,
    ControlPoints,
    control_point,
    moving_average,
    spline_state,
)
from twist_tools.planning.spline import Spline
from twist_tools.planning.timing import time_path
from twist_tools.spatial.kernels.arrays import SINGLE, Items, as_items, as_vector, new_items
from twist_tools.spatial.types import FloatArray

NEVER = -(2**62)  # the knot of a switch of windows that has not happened


@cython.final
@cython.cclass
class Setpoint:
    """The positions, velocities and accelerations that are commanded, as a function of time.

    It is a spline (see planning/kernels/spline.py), and time is counted in its knots. Points are
    only ever added within the limits, or dropped from a knot on that is yet to be played. Together
    with what is left of its path, it always ends at rest.

    - `last`: the knot of the last control point.
    - `steered`: that of the last one which `steer` added; any after it are a stop.
    - `planned`: that of the last one which lies on a path. Only from there on can it be steered.
    - `q`, `v`: the state from which `steer` goes on.
    - `past_change`: the change of `v` one window before the next step.
    - `version`: grows with every change.

    What is steered has a moving average of `stream_window` points, and all else of
    `limits.window`. The one gives way to the other only at rest.
    """

    __dict__: dict[str, Any]
    last = cython.declare(cython.Py_ssize_t, visibility="readonly")
    steered = cython.declare(cython.Py_ssize_t, visibility="readonly")
    planned = cython.declare(cython.Py_ssize_t, visibility="readonly")
    version = cython.declare(cython.Py_ssize_t, visibility="readonly")
    joints: Joints
    rows: Items
    first: cython.Py_ssize_t  # the knot of the first row
    position: cython.p_double  # of `q`
    velocity: cython.p_double
    path_rows: Items
    path: ControlPoints  # its count is 0 if there is none
    cursor: PathCursor
    smoothing: Smoothing
    path_window: cython.int
    window: cython.int  # from the knot `switched` on
    switched: cython.Py_ssize_t
    earlier: tuple  # each earlier window, and the knot at which it ended

    def __init__(self, limits: Limits, q: FloatArray, stream_window: int = 0) -> None:
        self.limits, self.joints = limits, joints_in(limits)
        self.q, self.v = np.zeros(self.joints.dof), np.zeros(self.joints.dof)
        self.position, self.velocity = numbers_in(self.q), numbers_in(self.v)
        self.path_window, self.stream_window = limits.window, stream_window or limits.window
        self.past_change = np.zeros(self.joints.dof)
        self.smoothing = smoothing_in(self)
        self.stand_at(q, 0)

    @property
    def rest_knot(self) -> int:
        """The knot from which it stands still, unless it goes on along its path."""
        return self.rest_after(self.window)

    @property
    def end(self) -> FloatArray:
        """The positions at `rest_knot`."""
        return self.point(self.last)

    @property
    def path_is_left(self) -> bool:
        """Whether it has a path, and has not come to the end of it."""
        return bool(self.path.count) and (self.cursor.place < self.path.count or self.is_off_path())

    def point(self, knot: cython.Py_ssize_t) -> FloatArray:
        return self.rows.array[min(max(knot, self.first), self.last) - self.first].copy()

    def state(self, knot: float) -> FloatArray:
        """Return the positions, velocities and accelerations, as three rows."""
        state = new_items(SINGLE, 3, self.joints.dof)
        spline_state(self.curve(self.window_at(int(knot))), knot - self.first, state.data)
        return state.array

    def speed(self, knot: float) -> float:
        """Return the fastest joint's speed, in rad/s or their equivalent."""
        state = self.state(knot)
        return largest_ratio(self.joints, numbers_in(state) + self.joints.dof, self.joints.unit)

    def trajectory(self, knot: int) -> Trajectory:
        """Return it from a knot on, with the time 0 there."""
        if knot >= self.switched:
            return Spline(self.limits, self.points(), self.window).trajectory(knot - self.first)
        n = self.joints.dof
        averaged = new_items(self.last - self.first + self.window, n, 0)
        for k in range(averaged.count):
            moving_average(self.curve(self.window_at(self.first + k)), k, averaged.at(k))
        return Spline(self.limits, averaged.array, 1).trajectory(knot - self.first)

    def follow(self, points: FloatArray) -> bool:
        """Take a planned path, unless it starts elsewhere than `end` or passes a limit."""
        joints = self.joints
        rows = as_items(points, "points", joints.dof, 0)
        path = ControlPoints(rows.data, rows.count, joints.dof, self.path_window)
        start = self.row(self.last)
        for i in range(joints.dof):
            lower, upper = min(joints.lower[i], start[i]), max(joints.upper[i], start[i])
            if fabs(rows.data[i] - start[i]) > 1e-12:
                return False
            for k in range(path.count):
                here = control_point(path, k)[i]
                step = control_point(path, k + 1)[i] - here
                change = step - here + control_point(path, k - 1)[i]
                if not (
                    lower - 1e-12 <= here <= upper + 1e-12
                    and fabs(step) <= joints.speed[i] * KNOT_STEP + 1e-12
                    and fabs(change) <= joints.acceleration[i] * KNOT_STEP * KNOT_STEP + 1e-12
                ):
                    return False
        self.path_rows, self.path, self.cursor = rows, path, PathCursor(0.0, 0.0)
        return True

    def advance(self, scale: float, until: float) -> None:
        """Go along the path at a share of its speed, up to a knot, or to rest at a share of 0."""
        if self.path.count and scale > 0.0 and self.is_off_path():
            there = [path_position(self.path, self.cursor.place, i) for i in range(self.path.dof)]
            self.append(time_path(self.limits, np.array([self.end, there])).points)
        if self.path.count and scale > 0.0 and self.cursor.stride == 0.0:
            self.begin_path()
        while self.cursor.place < self.path.count and self.last < until:
            if scale == 0.0 and self.cursor.stride == 0.0:
                break
            self.cursor = retime(self.joints, self.path, self.cursor, scale)
            row = self.new_row()
            for i in range(self.joints.dof):
                row[i] = path_position(self.path, self.cursor.place, i)
            self.planned = self.last

    def move_to(self, q: FloatArray) -> None:
        """Go on from `rest_knot` straight to a position, as far as the limits reach."""
        start, limits = self.end, self.limits
        q = np.clip(q, np.minimum(limits.lower, start), np.maximum(limits.upper, start))
        self.leave_path()
        self.append(time_path(limits, np.array([start, q])).points)

    def brake(self, knot: cython.Py_ssize_t) -> None:
        """Change nothing up to a knot, and then stop on the way that it was going.

        The rest of that way stays its path, so `advance` can go on with it. What was steered ends
        in the quickest stop already.
        """
        knot = max(knot, self.switched)
        if self.last > knot and not self.path_is_left and self.planned > max(knot, self.steered):
            ahead = self.points()[max(knot - 1 - self.first, 0) :].copy()
            self.path_rows = as_items(ahead, "points", self.joints.dof, 0)
            self.path = ControlPoints(self.path_rows.data, len(ahead), self.joints.dof, self.window)
            self.cursor = PathCursor(min(1, max(knot - self.first, 0)), 1.0)
            self.drop_after(max(knot, self.first))
            self.advance(0.0, np.inf)
            self.planned = self.last
        else:
            self.advance(0.0, np.inf)

    def leave_path(self) -> None:
        """Give up the rest of the path. It must have braked first."""
        self.path.count, self.cursor = 0, PathCursor(0.0, 0.0)

    def halt(self, knot: float) -> None:
        """Stand from a knot on: the controller has come to a standstill there."""
        self.cursor = PathCursor(min(self.cursor.place, self.path.count - 1), 0.0)
        self.stand_at(self.state(knot)[0], int(knot))

    def stand_at(self, q: FloatArray, knot: int) -> None:
        """Start anew, at rest at a knot. This is a step, unless the arm stands there already."""
        self.window, self.switched, self.earlier = self.path_window, NEVER, ()
        self.load(np.array([q]), knot - self.window - 1)

    def steerable_from(self, knot: cython.Py_ssize_t) -> int:
        """Return the knot from which `steer_from` would go on."""
        if self.window != self.smoothing.window:
            knot = max(knot, self.rest_after(self.path_window))
        return max(knot, self.planned, self.steered)

    def steer_from(self, knot: cython.Py_ssize_t) -> bool:
        """Drop the stop after `steered`, or after a later knot that can no longer change.

        Return whether `q` and `v` are as the last `steer` left them.
        """
        knot = self.steerable_from(knot)
        self.leave_path()
        self.hold_until(knot)
        self.drop_after(knot)
        self.use_window(self.smoothing.window)
        self.note_past_change()
        if knot == self.steered:
            return True
        before, after = self.row(max(knot - 1, self.first)), self.row(knot)
        for i in range(self.joints.dof):
            self.position[i] = 0.5 * (before[i] + after[i])
            self.velocity[i] = (after[i] - before[i]) / KNOT_STEP
        self.steered = knot
        return False

    def steer(self, desired: FloatArray | None) -> None:
        """Add a point toward a velocity, or without one toward rest. Call `add_stop` afterward."""
        v_next = cython.declare(JointArray)
        if desired is not None:
            velocity = as_vector(desired, "desired", self.joints.dof)
            velocity_toward(self.joints, self.position, self.velocity, velocity.data, v_next)
        self.add_step(cython.cast(cython.p_double, cython.NULL) if desired is None else v_next)

    def steer_at(self, velocity: FloatArray | None) -> None:
        """Do as `steer` at exactly this velocity, or else toward rest if it would pass a limit."""
        if velocity is None:
            self.add_step(cython.NULL)
        else:
            self.add_step(as_vector(velocity, "velocity", self.joints.dof).data)

    def add_stop(self) -> None:
        """End what was steered with a stop, which holds unless it is steered on in time."""
        q = cython.declare(JointArray)
        v = cython.declare(JointArray)
        memcpy(q, self.position, 8 * self.joints.dof)
        memcpy(v, self.velocity, 8 * self.joints.dof)
        while largest_ratio(self.joints, v, self.joints.acceleration) > 0.0:
            joints_brake(self.joints, self.smoothing, q, v)
            self.add_state(q, v)

    def shift(self, distances: FloatArray) -> None:
        """Move all of it, which changes no velocity."""
        self.points()[:] += distances
        self.q += distances

    def forget(self, knot: cython.Py_ssize_t) -> None:
        """Free the points that only matter before a knot, once they are half of all."""
        stale = min(knot - self.path_window - 2, self.last - 1) - self.first
        if stale > 64 and 2 * stale > self.last - self.first:
            memmove(
                self.rows.data, self.rows.at(stale), 8 * self.rows.step * len(self.points()[stale:])
            )
            self.first += stale
            self.earlier = tuple(entry for entry in self.earlier if entry[1] > self.first)

    def copy(self) -> Any:
        twin = Setpoint(self.limits, self.q, self.stream_window)
        twin.restore(self)
        return twin

    def restore(self, twin: Any) -> None:
        """Become a copy of another setpoint under the same limits."""
        other: Setpoint = twin
        self.load(other.points(), other.first)
        self.q[:], self.v[:] = other.q, other.v
        self.steered, self.planned = other.steered, other.planned
        self.window, self.switched, self.earlier = other.window, other.switched, other.earlier
        self.path_rows, self.path, self.cursor = other.path_rows, other.path, other.cursor

    @cython.cfunc
    def load(self, points: Any, first: cython.Py_ssize_t) -> cython.void:
        self.rows = new_items(len(points) + 256, self.joints.dof, 0)
        self.first, self.last = first, first + len(points) - 1
        self.points()[:] = points
        self.steered = self.planned = first - 1
        self.version += 1

    @cython.cfunc
    def points(self) -> Any:
        return self.rows.array[: self.last - self.first + 1]

    @cython.cfunc
    def curve(self, window: cython.int) -> ControlPoints:
        return ControlPoints(self.rows.data, self.last - self.first + 1, self.joints.dof, window)

    @cython.cfunc
    def window_at(self, knot: cython.Py_ssize_t) -> cython.int:
        if knot < self.switched:
            for window, end in self.earlier:
                if knot < end:
                    return window
        return self.window

    @cython.cfunc
    def use_window(self, window: cython.int) -> cython.void:
        """Switch at the last knot, where it must be at rest under either window."""
        if window != self.window:
            self.earlier += ((self.window, self.last),)
            self.window, self.switched, self.planned = window, self.last, self.last

    @cython.cfunc
    def rest_after(self, window: cython.int) -> cython.Py_ssize_t:
        knot, size = self.last, 8 * self.joints.dof
        while knot > self.first and not memcmp(self.row(knot), self.row(knot - 1), size):
            knot -= 1
        return max(knot + window + 1, self.last)

    @cython.cfunc
    def begin_path(self) -> cython.void:
        self.hold_until(self.rest_after(self.path_window))
        self.use_window(self.path_window)

    @cython.cfunc
    def row(self, knot: cython.Py_ssize_t) -> cython.p_double:
        return self.rows.at(knot - self.first)

    @cython.cfunc
    def new_row(self) -> cython.p_double:
        if self.last - self.first + 1 == self.rows.count:
            rows = new_items(2 * self.rows.count, self.joints.dof, 0)
            memcpy(rows.data, self.rows.data, 8 * self.rows.count * self.rows.step)
            self.rows = rows
        self.last += 1
        self.version += 1
        return self.row(self.last)

    @cython.cfunc
    def add_state(self, q: cython.p_double, v: cython.p_double) -> cython.void:
        row = self.new_row()
        for i in range(self.joints.dof):
            row[i] = q[i] + 0.5 * KNOT_STEP * v[i]
        self.note_past_change()

    @cython.cfunc
    def add_step(self, v_next: cython.p_double) -> cython.void:
        q, v = self.position, self.velocity
        if not (v_next and joints_advance(self.joints, self.smoothing, q, v, v_next)):
            joints_brake(self.joints, self.smoothing, q, v)
        self.add_state(q, v)
        self.steered = self.last

    @cython.cfunc
    def note_past_change(self) -> cython.void:
        points, k = self.curve(self.window), self.last - self.first - self.window
        before, after = control_point(points, k - 1), control_point(points, k + 1)
        for i in range(self.joints.dof):
            change = before[i] - 2.0 * control_point(points, k)[i] + after[i]
            self.smoothing.past_change[i] = change / KNOT_STEP

    @cython.cfunc
    def hold_until(self, knot: cython.Py_ssize_t) -> cython.void:
        """Repeat the last point, which changes nothing."""
        version = self.version
        while self.last < knot:
            row = self.new_row()
            memcpy(row, row - self.joints.dof, 8 * self.joints.dof)
        self.version = version

    @cython.cfunc
    def append(self, points: Any) -> cython.void:
        """Go on from `rest_knot` with a motion from rest to rest."""
        rows = as_items(points, "points", self.joints.dof, 0)
        self.begin_path()
        for k in range(rows.count + 1):
            memcpy(self.new_row(), rows.at(min(k, rows.count - 1)), 8 * self.joints.dof)
        self.planned = self.last

    @cython.cfunc
    def drop_after(self, knot: cython.Py_ssize_t) -> cython.void:
        self.last = knot
        self.steered = self.steered if self.steered <= knot else self.first - 1
        self.version += 1

    @cython.cfunc
    def is_off_path(self) -> cython.bint:
        """It is so only after a halt, which leaves it a little short of its place on the path."""
        for i in range(self.joints.dof):
            if fabs(self.row(self.last)[i] - path_position(self.path, self.cursor.place, i)) > 1e-9:
                return True
        return False
