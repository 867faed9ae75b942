"""The recent joint states: whether they agree with one another, and whether they stand still."""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import M_PI, fabs, remainder, sqrt

from twist_tools.planning.kernels.limits import numbers_in
from twist_tools.spatial.kernels.arrays import Items, new_items
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.types import FloatArray

CAPACITY = cython.declare(cython.int, 512)  # samples
TOP_SPEED = cython.declare(cython.double, 10.0)  # rad/s that no joint exceeds
TOP_ACCELERATION = cython.declare(cython.double, 50.0)  # rad/s²
JITTER = cython.declare(cython.double, 0.02)  # s by which the states' delay may vary
SCATTER = cython.declare(cython.double, 0.02)  # rad that noise never spans
REST_WINDOW = cython.declare(cython.double, 0.1)  # s
REST_SPEED = cython.declare(cython.double, 0.005)  # rad/s


@cython.final
@cython.cclass
class JointHistory:
    """A ring of samples, each a time and the positions, with continuous joints unwrapped."""

    __dict__: dict[str, Any]
    count = cython.declare(cython.Py_ssize_t, visibility="readonly")  # since the last `clear`
    width: cython.int
    rows: Items
    unit: cython.p_double
    wraps: cython.p_double
    reported: cython.p_double  # the last positions, as they came
    turns: cython.p_double  # rad that unwrapping adds to them
    has_reported: cython.bint

    def __init__(self, units: FloatArray, continuous: Any) -> None:
        self.width = len(units)
        self.rows = new_items(CAPACITY, 1 + self.width, 0)
        self.table = np.array([units, continuous, 0 * units, 0 * units], float)
        self.unit = numbers_in(self.table)
        self.wraps, self.reported = self.unit + self.width, self.unit + 2 * self.width
        self.turns = self.unit + 3 * self.width

    @kernel
    def back(self, age: cython.Py_ssize_t) -> cython.p_double:
        return self.rows.at((self.count - 1 - age) % CAPACITY)

    def clear(self) -> None:
        """Forget the samples, but not which turn each continuous joint is on."""
        self.count = 0

    def add(self, positions: FloatArray, now: float) -> int:
        """Take finite positions. Return a joint for which they cannot follow the last, or −1."""
        given = numbers_in(positions)
        self.count += 1
        row = self.back(0)
        row[0] = now
        for i in range(self.width):
            if self.wraps[i] and self.has_reported:
                self.unwrap(i, given[i])
            self.reported[i], row[1 + i] = given[i], given[i] + self.turns[i]
        self.has_reported = True
        if self.count < 2:
            return -1
        last, earlier = self.back(1), self.back(min(2, self.count - 1))
        dt = now - earlier[0]
        for i in range(self.width):
            step = (row[1 + i] - last[1 + i]) / self.unit[i]
            before = (last[1 + i] - earlier[1 + i]) / self.unit[i]
            spike = min(fabs(step), fabs(before)) if step * before < 0.0 else 0.0
            if (
                fabs(step) > TOP_SPEED * (dt + JITTER)
                or spike > SCATTER + 0.125 * TOP_ACCELERATION * dt * dt
            ):
                return i
        return -1

    @kernel
    def unwrap(self, i: cython.int, position: float) -> cython.void:
        """Count a wrap. A change of turn away from the seam is a restart, which counts anew."""
        change = position - self.reported[i]
        turned = remainder(change, 2.0 * M_PI)
        at_seam: cython.bint = fabs(remainder(self.reported[i], M_PI)) < SCATTER + fabs(turned)
        if fabs(change) > M_PI:
            self.turns[i] = self.turns[i] + turned - change if at_seam else 0.0

    @kernel
    def window(self) -> cython.Py_ssize_t:
        """Return how many samples span REST_WINDOW, at least three; 0 if too few have come."""
        for age in range(2, min(self.count, CAPACITY)):
            if self.back(0)[0] - self.back(age)[0] >= REST_WINDOW - 1e-9 or age == CAPACITY - 1:
                return age + 1
        return 0

    @property
    def is_enough(self) -> bool:
        return self.window() > 0

    def moving_joint(self, vibration: float) -> int:
        """Return a joint that is not at rest over the window and over its newer half, or −1.

        A trend that adds up to less than `vibration` (rad) does not count.
        """
        count = self.window()
        for i in range(self.width):
            if self.moves(i, count, vibration) or self.moves(i, max(3, count // 2), vibration):
                return i
        return -1

    @kernel
    def moves(self, i: cython.int, count: cython.Py_ssize_t, vibration: float) -> cython.bint:
        """Fit a line by least squares, and test its slope at four standard errors."""
        newest = self.back(0)
        st, sx, stt, stx, sxx = 0.0, 0.0, 0.0, 0.0, 0.0
        for age in range(count):
            t = self.back(age)[0] - newest[0]
            x = (self.back(age)[1 + i] - newest[1 + i]) / self.unit[i]
            if fabs(x) > SCATTER:
                return True
            st, sx, stt, stx, sxx = st + t, sx + x, stt + t * t, stx + t * x, sxx + x * x
        stt, stx, sxx = stt - st * st / count, stx - st * sx / count, sxx - sx * sx / count
        if stt < 1e-12:
            return False
        slope = stx / stt
        variance = max(0.0, sxx - slope * stx) / (count - 2)
        floor = max(REST_SPEED, vibration / (newest[0] - self.back(count - 1)[0]))
        return fabs(slope) > floor + 4.0 * sqrt(variance / stt)

    def median(self) -> FloatArray:
        """Return each joint's median over the window."""
        ordered = np.sort(self.recent(), axis=0)
        return ordered[len(ordered) // 2]

    def noise(self) -> float:
        """Return the largest standard deviation of any joint over the window, in rad."""
        return float((self.recent().std(axis=0) / self.table[0]).max())

    def recent(self) -> FloatArray:
        ages = np.arange(max(1, self.window()))
        return self.rows.array[(self.count - 1 - ages) % CAPACITY, 1:]
