"""The quickest motion along a joint path within the limits.

The method is TOPP-RA (Pham and Pham, "A new approach to time-optimal path parameterization based
on reachability analysis", 2018). The path q(s) is a cubic B-spline. With x = ṡ² at the start of a
grid interval and y at its end, a joint's acceleration q′s̈ + q″ṡ² is a quadratic in s whose three
Bernstein coefficients are linear in x and y. Bounding those bounds it over the whole interval.
"""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import INFINITY, ceil, fabs, sqrt

from twist_tools.errors import InvalidInputError
from twist_tools.kinematics.kernels.arm import JointArray
from twist_tools.planning.kernels.limits import (
    Joints,
    joints_in,
    tool_twist,
    twist_ratio,
)
from twist_tools.planning.kernels.spline import KNOT_STEP
from twist_tools.planning.limits import Limits
from twist_tools.planning.spline import Spline
from twist_tools.spatial.kernels.arrays import Items, as_items, new_items
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.types import FloatArray

SPACING = 0.01  # rad between the path's control points, at most
MIN_INTERVALS = 64
MAX_DURATION = 3600.0  # s; a plan takes 2 kB a second for each joint

# The path's position, and its first and second derivatives by s.
PathPoint: Any = cython.struct(q=JointArray, tangent=JointArray, curvature=JointArray)
PathPointer: Any = cython.typedef(cython.pointer(PathPoint))

# One interval's constraints: |by_y · y − by_x · x| ≤ 1 for each, and x, y ≤ cap.
Constraints: Any = cython.struct(
    count=cython.int, cap=cython.double, by_x=cython.double[192], by_y=cython.double[192]
)
ConstraintsPointer: Any = cython.typedef(cython.pointer(Constraints))


def time_path(limits: Limits, path: FloatArray) -> Spline:
    """Return the motion from rest at the first of a path's points to rest at the last."""
    return time_steps(limits, path, None, SPACING)[0]


def time_steps(
    limits: Limits, path: FloatArray, least_times: FloatArray | None, spacing: float
) -> tuple[Spline, FloatArray]:
    """Do as `time_path`, with a least time (s) for each step from a point to the next.

    Also return the place of each control point, as a fractional index into the path.
    """
    steps = np.linalg.norm(np.diff(path, axis=0) / limits.unit, axis=1)
    s = np.append(0.0, steps.cumsum())
    if s[-1] < 1e-9:
        return Spline(limits, path[:1]), np.array([len(path) - 1.0])
    check_duration((np.ptp(path, axis=0) / limits.speed).max())
    cells = int(s[-1] / spacing) + 4
    stations = np.linspace(0, s[-1], cells + 1)
    even = np.transpose([np.interp(stations, s, q) for q in path.T])
    # The grid is finer at both ends, where a slow motion reaches its speed within one interval.
    parts = -(-MIN_INTERVALS // cells)
    ramp = 0.5 ** np.arange(12, 0, -1) / parts
    middle = np.arange(1, cells * parts) / parts
    grid = np.concatenate([[0.0], ramp, middle, cells - ramp[::-1], [cells]])
    caps = np.full(len(grid), np.inf)
    if least_times is not None:
        check_duration(least_times.sum())
        cell_times = np.diff(np.interp(stations, s, np.append(0.0, least_times.cumsum())))
        beside = np.clip([np.ceil(grid) - 1, grid], 0, cells - 1).astype(int)
        caps = np.maximum(cell_times[beside].max(axis=0), 1e-15) ** -2.0
    allowed = limits.scaled(0.998)
    while True:  # the tool's speed is bounded only at the grid, and before smoothing
        points, places = Parameterisation(allowed, even, grid, caps).control_points()
        spline = Spline(limits, points)
        if (peak := spline.peak_speed()) <= 1.0:
            return spline, np.interp(places * (s[-1] / cells), s, np.arange(len(s)))
        allowed = allowed.scaled(0.998 / peak)


def check_duration(seconds: float) -> None:
    if not seconds <= MAX_DURATION:
        raise InvalidInputError(
            f"the motion would take {seconds / 3600:.3g} hours or more; "
            f"the limit is {MAX_DURATION / 3600:g}"
        )


@cython.final
@cython.cclass
class Parameterisation:
    """The highest ṡ² at each point of a grid over a path, whose s counts its control points.

    `caps` bounds each ṡ² from above.
    """

    limits: object
    joints: Joints
    path: Items
    grid: Items
    squares: Items  # ṡ²

    def __init__(
        self, limits: Limits, path: FloatArray, grid: FloatArray, caps: FloatArray
    ) -> None:
        self.limits, self.joints = limits, joints_in(limits)
        self.path = as_items(path, "path", self.joints.dof, 0)
        self.grid = as_items(grid[:, None], "grid", 1, 0)
        self.squares = new_items(self.grid.count, 1, 0)
        self.squares.array[:, 0] = caps
        with cython.nogil:
            self.bound_speeds()
            self.backward_pass()
            self.forward_pass()

    @kernel
    def evaluate(self, s: float, point: PathPointer) -> cython.void:
        """The path goes on straight past its ends, so it meets its first and last points."""
        last: cython.Py_ssize_t = self.path.count - 2
        k: cython.Py_ssize_t = min(cython.cast(cython.Py_ssize_t, s), last)
        x, n = s - k, self.joints.dof
        for i in range(n):
            here = self.path.at(k) + i
            d1 = here[n] - here[0]
            d0 = here[0] - here[-n] if k > 0 else d1
            d2 = here[2 * n] - here[n] if k < last else d1
            v, a, jerk = 0.5 * (d0 + d1), d1 - d0, d2 - 2.0 * d1 + d0
            point.q[i] = here[0] + a / 6.0 + x * (v + x * (0.5 * a + x * jerk / 6.0))
            point.tangent[i] = v + x * (a + 0.5 * x * jerk)
            point.curvature[i] = a + x * jerk

    @kernel
    def constrain(self, k: cython.Py_ssize_t, out: ConstraintsPointer) -> cython.void:
        """Write the joints' speed and acceleration constraints on the interval after point k."""
        a = cython.declare(PathPoint)
        b = cython.declare(PathPoint)
        self.evaluate(self.grid.data[k], cython.address(a))
        self.evaluate(self.grid.data[k + 1], cython.address(b))
        width = self.grid.data[k + 1] - self.grid.data[k]
        out.count, out.cap = 0, INFINITY
        for i in range(self.joints.dof):
            middle = a.tangent[i] + 0.5 * width * a.curvature[i]
            steepest = max(fabs(a.tangent[i]), fabs(middle), fabs(b.tangent[i]), 1e-30)
            top = self.joints.speed[i] / steepest
            out.cap = min(out.cap, top * top)
            t0, t1, t2 = (
                0.5 * a.tangent[i] / width,
                0.5 * middle / width,
                0.5 * b.tangent[i] / width,
            )
            c0, c1, limit = a.curvature[i], b.curvature[i], self.joints.acceleration[i]
            add_constraint(out, (c0 - t0) / limit, t0 / limit)
            add_constraint(out, (0.5 * c1 - t1) / limit, (0.5 * c0 + t1) / limit)
            add_constraint(out, -t2 / limit, (c1 + t2) / limit)

    @kernel
    def bound_speeds(self) -> cython.void:
        point = cython.declare(PathPoint)
        for k in range(self.grid.count):
            self.evaluate(self.grid.data[k], cython.address(point))
            q, tangent = cython.address(point.q[0]), cython.address(point.tangent[0])
            ratio = twist_ratio(self.joints, tool_twist(self.joints, q, tangent))
            self.squares.data[k] = min(self.squares.data[k], 1.0 / max(ratio * ratio, 1e-30))

    @kernel
    def backward_pass(self) -> cython.void:
        """Lower each ṡ² to the top of its controllable set: from which it can stop at the end."""
        squares, last = self.squares.data, self.grid.count - 1
        here = cython.declare(Constraints)
        before = cython.declare(Constraints)
        squares[last] = 0.0
        self.constrain(last - 1, cython.address(before))
        k: cython.Py_ssize_t
        for k in range(last - 1, 0, -1):
            here = before
            self.constrain(k - 1, cython.address(before))
            cap = min(squares[k], here.cap, before.cap)
            squares[k] = highest_start(cython.address(here), cap, squares[k + 1])
        squares[0] = 0.0

    @kernel
    def forward_pass(self) -> cython.void:
        """Take the greatest acceleration that stays within the controllable sets."""
        squares = self.squares.data
        here = cython.declare(Constraints)
        for k in range(self.grid.count - 1):
            self.constrain(k, cython.address(here))
            for j in range(here.count):
                reached = (1.0 + here.by_x[j] * squares[k]) / here.by_y[j]
                squares[k + 1] = min(squares[k + 1], reached)

    def control_points(self) -> tuple[FloatArray, FloatArray]:
        """Sample the motion, slowed to fill a whole number of knots. Also return each one's s."""
        rates = np.sqrt(self.squares.array[:, 0])
        spans = 2 * np.diff(self.grid.array[:, 0]) / (rates[1:] + rates[:-1])
        times = as_items(np.append(0.0, spans.cumsum())[:, None], "times", 1, 0)
        duration = times.data[times.count - 1]
        check_duration(duration)
        steps = cython.cast(cython.Py_ssize_t, ceil(duration / KNOT_STEP))
        points = new_items(steps + 1, self.joints.dof, 0)
        places = new_items(steps + 1, 1, 0)
        point = cython.declare(PathPoint)
        k: cython.Py_ssize_t = 0
        row: cython.Py_ssize_t
        with cython.nogil:
            for row in range(1, steps):
                time = duration * row / steps
                while times.data[k + 1] < time:
                    k += 1
                start, end = sqrt(self.squares.data[k]), sqrt(self.squares.data[k + 1])
                time -= times.data[k]
                rate = start + (end - start) * time / (times.data[k + 1] - times.data[k])
                places.data[row] = self.grid.data[k] + 0.5 * (start + rate) * time
                self.evaluate(places.data[row], cython.address(point))
                for i in range(self.joints.dof):
                    points.at(row)[i] = point.q[i]
        points.array[[0, -1]] = self.path.array[[0, -1]]
        places.array[[0, -1]] = self.grid.array[[0, -1]]
        return points.array, places.array[:, 0]


@kernel
def add_constraint(out: ConstraintsPointer, by_x: float, by_y: float) -> cython.void:
    """Add |by_x · x + by_y · y| ≤ 1.

    With factors of one sign, near a zero-inertia point, a high x would force a low y and the
    forward pass would stall. Such a constraint is met by capping both instead.
    """
    if by_x * by_y < -1e-9 * (by_x * by_x + by_y * by_y):
        out.by_x[out.count], out.by_y[out.count] = fabs(by_x), fabs(by_y)
        out.count += 1
    else:
        out.cap = min(out.cap, 1.0 / max(fabs(by_x) + fabs(by_y), 1e-30))


@kernel
def highest_start(c: ConstraintsPointer, x: float, highest_end: float) -> float:
    """Return the greatest x, up to the one given, for which some y meets the constraints.

    This linear programme in two variables is solved by cutting planes.
    """
    for j in range(c.count):
        x = min(x, (1.0 + c.by_y[j] * highest_end) / c.by_x[j])
    for _ in range(c.count):
        low, high = -INFINITY, INFINITY
        lowest: cython.int = 0
        highest: cython.int = 0
        for j in range(c.count):
            if (c.by_x[j] * x - 1.0) / c.by_y[j] > low:
                low, lowest = (c.by_x[j] * x - 1.0) / c.by_y[j], j
            if (c.by_x[j] * x + 1.0) / c.by_y[j] < high:
                high, highest = (c.by_x[j] * x + 1.0) / c.by_y[j], j
        if low <= high * (1.0 + 1e-12):
            break
        gap = c.by_x[lowest] * c.by_y[highest] - c.by_x[highest] * c.by_y[lowest]
        x = (c.by_y[lowest] + c.by_y[highest]) / gap
    return x
