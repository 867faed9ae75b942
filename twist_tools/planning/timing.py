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
from twist_tools.kinematics.kernels.descent import copy_joints
from twist_tools.planning.kernels.limits import (
    Joints,
    joints_in,
    tool_twist,
    twist_ratio,
)
from twist_tools.planning.kernels.polyline import (
    fill_lengths,
    place_of,
    point_at_place,
    value_at_place,
)
from twist_tools.planning.kernels.spline import KNOT_STEP, cubic_piece
from twist_tools.planning.limits import Limits
from twist_tools.planning.paths.polyline import extremes
from twist_tools.planning.spline import Spline
from twist_tools.spatial.kernels.arrays import SINGLE, Items, as_items, as_vector, new_items
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.types import FloatArray

SPACING = 0.01  # rad between the path's control points, at most
MIN_INTERVALS = cython.declare(cython.int, 64)
HALVINGS = cython.declare(cython.int, 12)  # of the grid's interval, toward each end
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
) -> tuple[Spline, FloatArray, FloatArray]:
    """Do as `time_path`, with a least time (s) for each step from a point to the next.

    Also return the place of each control point, as a fractional index into the path, and the
    positions at the knots.
    """
    joints = joints_in(limits)
    given = as_items(path, "path", joints.dof, 0)
    lengths = new_items(SINGLE, given.count, 0)
    fill_lengths(given.data, given.count, joints.dof, joints.unit, lengths.data)
    length = lengths.data[given.count - 1]
    if length < 1e-9:
        spline = Spline(limits, path[:1])
        return spline, np.array([len(path) - 1.0]), spline.knot_positions()
    for i, (low, high) in enumerate(extremes(path)):
        check_duration((high - low) / joints.speed[i])
    cells: cython.Py_ssize_t = int(length / spacing) + 4
    stations, even = new_items(SINGLE, cells + 1, 0), new_items(cells + 1, joints.dof, 0)
    place = 0.0
    for k in range(cells + 1):
        place = stations.data[k] = place_of(lengths.data, given.count, length * k / cells, place)
        point_at_place(given.data, given.count, joints.dof, place, even.at(k))
    copy_joints(given.data, even.data, joints.dof)
    copy_joints(given.at(given.count - 1), even.at(cells), joints.dof)
    grid = grid_over(cells)
    caps = rate_caps(grid, stations, least_times)
    share = 0.998
    while True:  # the tool's speed is bounded only at the grid, and before smoothing
        points, places = Parameterisation(limits, share, even, grid, caps).control_points()
        spline = Spline(limits, points)
        knots, peak = spline.knots_and_overspeed()
        if peak <= 1.0:
            break
        share *= 0.998 / peak
    along, place = as_vector(places, "places", len(places)), 0.0
    for k in range(len(places)):
        distance = length * (along.data[k] / cells)
        place = along.data[k] = place_of(lengths.data, given.count, distance, place)
    return spline, places, knots


@cython.cfunc
def grid_over(cells: cython.Py_ssize_t) -> Items:
    """It is finer at both ends, where a slow motion reaches its speed within one interval."""
    parts: cython.Py_ssize_t = (MIN_INTERVALS + cells - 1) // cells
    grid = new_items(cells * parts + 2 * HALVINGS + 1, 1, 0)
    for k in range(cells * parts + 1):
        grid.data[HALVINGS + k] = cython.cast(cython.double, k) / parts
    for k in range(HALVINGS, -1, -1):
        grid.data[k] = 0.5 * grid.data[k + 1] if k else 0.0
        grid.data[grid.count - 1 - k] = cells - grid.data[k]
    return grid


@cython.cfunc
def rate_caps(grid: Items, stations: Items, least_times: Any) -> Any:
    """Return the highest ṡ² at each point of the grid that the cells beside it allow."""
    if least_times is None:
        return INFINITY
    check_duration(least_times.sum())
    times = as_vector(np.append(0.0, least_times.cumsum()), "times", len(least_times) + 1)
    count, cells = len(times.array), len(stations.array) - 1
    caps = new_items(grid.count, 1, 0)
    for k in range(grid.count):
        longest = 1e-15
        first: cython.Py_ssize_t = max(cython.cast(cython.Py_ssize_t, ceil(grid.data[k])) - 1, 0)
        last: cython.Py_ssize_t = min(cython.cast(cython.Py_ssize_t, grid.data[k]), cells - 1)
        for cell in range(first, last + 1):
            end = value_at_place(times.data, count, stations.data[cell + 1])
            longest = max(longest, end - value_at_place(times.data, count, stations.data[cell]))
        caps.data[k] = 1.0 / (longest * longest)
    return caps.array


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

    It uses a `share` of the speed limits, and `caps` bounds each ṡ² from above.
    """

    limits: object
    joints: Joints
    share: cython.double
    path: Items
    grid: Items
    squares: Items  # ṡ²

    def __init__(self, limits: Limits, share: float, path: Items, grid: Items, caps: Any) -> None:
        self.limits, self.joints = limits, joints_in(limits)
        self.share, self.path, self.grid = share, path, grid
        self.squares = new_items(grid.count, 1, 0)
        self.squares.array[:] = caps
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
            piece = cubic_piece(d0, d1, d2, x)
            point.q[i] = here[0] + piece.offset
            point.tangent[i], point.curvature[i] = piece.slope, piece.curvature

    @kernel
    def constrain(self, k: cython.Py_ssize_t, out: ConstraintsPointer) -> cython.void:
        """Write the joints' speed and acceleration constraints on the interval after point k."""
        a = cython.declare(PathPoint)
        b = cython.declare(PathPoint)
        self.evaluate(self.grid.data[k], cython.address(a))
        self.evaluate(self.grid.data[k + 1], cython.address(b))
        width = self.grid.data[k + 1] - self.grid.data[k]
        out.count, out.cap, rate = 0, INFINITY, 0.5 / width
        for i in range(self.joints.dof):
            middle = a.tangent[i] + 0.5 * width * a.curvature[i]
            steepest = max(fabs(a.tangent[i]), fabs(middle), fabs(b.tangent[i]), 1e-30)
            top = self.share * self.joints.speed[i] / steepest
            out.cap = min(out.cap, top * top)
            scale = 1.0 / self.joints.acceleration[i]
            t0, t1, t2 = rate * a.tangent[i], rate * middle, rate * b.tangent[i]
            c0, c1 = a.curvature[i], b.curvature[i]
            add_constraint(out, scale * (c0 - t0), scale * t0)
            add_constraint(out, scale * (0.5 * c1 - t1), scale * (0.5 * c0 + t1))
            add_constraint(out, scale * -t2, scale * (c1 + t2))

    @kernel
    def bound_speeds(self) -> cython.void:
        point = cython.declare(PathPoint)
        for k in range(self.grid.count):
            self.evaluate(self.grid.data[k], cython.address(point))
            q, tangent = cython.address(point.q[0]), cython.address(point.tangent[0])
            ratio = twist_ratio(self.joints, tool_twist(self.joints, q, tangent)) / self.share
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
        times, squares = new_items(self.grid.count, 1, 0), self.squares.data
        times.data[0] = 0.0
        k: cython.Py_ssize_t
        for k in range(1, times.count):
            width = self.grid.data[k] - self.grid.data[k - 1]
            times.data[k] = times.data[k - 1] + 2 * width / (
                sqrt(squares[k]) + sqrt(squares[k - 1])
            )
        duration = times.data[times.count - 1]
        check_duration(duration)
        steps = cython.cast(cython.Py_ssize_t, ceil(duration / KNOT_STEP))
        points = new_items(steps + 1, self.joints.dof, 0)
        places = new_items(SINGLE, steps + 1, 0)
        point = cython.declare(PathPoint)
        k = 0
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
        copy_joints(self.path.data, points.data, self.joints.dof)
        copy_joints(self.path.at(self.path.count - 1), points.at(steps), self.joints.dof)
        places.data[0], places.data[steps] = 0.0, self.path.count - 1
        return points.array, places.array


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
