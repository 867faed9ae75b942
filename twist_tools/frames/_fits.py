"""Rates from noisy samples: a twist from poses, and an angular acceleration from a gyro."""

from numbers import Real
from typing import Any

import cython
from cython.cimports.libc.math import INFINITY
from cython.cimports.libc.string import memcpy, memset
from numpy.typing import ArrayLike

from twist_tools.errors import InvalidInputError
from twist_tools.frames.kernels.payload import as_stamp, copy_numbers
from twist_tools.frames.kernels.polynomial import (
    Slope,
    Window,
    window_add,
    window_is_ready,
    window_newest,
    window_prepare,
    window_slope,
)
from twist_tools.frames.kernels.propagation import block_diagonal, block_map_covariance
from twist_tools.spatial.kernels.arrays import SINGLE, as_pose, new_items
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.lie import se3_log
from twist_tools.spatial.kernels.motion import Vec6, six_add_scaled, six_load, six_scale, six_store
from twist_tools.spatial.kernels.poses import SE3, se3_between
from twist_tools.spatial.kernels.vectors import Vec3, mat_transpose, vec_add_scaled, vec_norm
from twist_tools.spatial.types import FloatArray

JUMP_FACTOR = cython.declare(cython.double, 5.0)  # about 8σ for Gaussian noise
SMALLEST_JUMP = cython.declare(cython.double, 1e-3)  # m or rad
USUAL_ACCELERATION = cython.declare(
    cython.double, 3.0
)  # m/s² or rad/s²; what it explains is no jump
SCATTER_MEMORY = cython.declare(cython.int, 50)  # fits over which the residuals are averaged

# The last 64 prediction errors, and how many there have been.
Innovations: Any = cython.struct(sizes=cython.double[64], count=cython.longlong)
InnovationsPointer: Any = cython.typedef(cython.pointer(Innovations))


@kernel
def is_jump(past: InnovationsPointer, size: float, seconds: float) -> cython.bint:
    """Record a prediction error, and tell whether it is far over the recent 90th percentile.

    This is Rohling's ordered-statistic CFAR detector, so the threshold follows the noise.
    """
    count: cython.int = min(past.count, 64)
    comparable: cython.int = 0
    i: cython.int
    for i in range(count):
        comparable += JUMP_FACTOR * past.sizes[i] >= size
    past.sizes[past.count % 64] = size
    past.count += 1
    smallest: float = max(SMALLEST_JUMP, USUAL_ACCELERATION * seconds * seconds)
    return count > 0 and size > smallest and comparable <= count // 10


@kernel
def innovation(step: Vec3, seconds: float, fitted: Vec3, previous: Vec3, change: Vec3) -> float:
    """Return a step's distance from the nearest of three predictions.

    They are the fitted velocity, the previous step's, and that after the same change again. A
    sudden change of velocity or of acceleration then stands out for one step only.
    """
    off_fit = vec_norm(vec_add_scaled(step, -seconds, fitted))
    off = vec_add_scaled(step, -seconds, previous)
    return min(off_fit, vec_norm(off), vec_norm(vec_add_scaled(off, -seconds, change)))


@cython.cfunc
def as_width(window: Any) -> cython.longlong:
    if not isinstance(window, Real) or not 1e-6 <= float(window) <= 1e6:
        raise InvalidInputError(f"window is {window!r}; expected 1e-06 to 1e+06 seconds")
    return round(1e9 * float(window))


@cython.final
@cython.auto_pickle(False)
@cython.cclass
class VelocityFit:
    """A body's twist from its successive poses, over `window` seconds.

    The steps log6(T_before⁻¹ T_after) are summed, and the twist is the slope of that sum. A steady
    twist is therefore exact. A step that is a jump is left out, and a gap restarts the fit.
    """

    window: Window
    slope: Slope
    T_world_body: SE3
    fitted: Vec6
    previous: Vec6  # the last step's mean twist
    change: Vec6  # from the step before that
    linear: Innovations
    angular: Innovations
    scatter: cython.double[6]
    fits: cython.int
    jumped = cython.declare(cython.bint, visibility="readonly")  # at the last pose

    def __init__(self, window: Any = 0.1) -> None:
        self.window.width = as_width(window)

    @property
    def count(self) -> int:
        """The number of poses in the fit."""
        return self.window.count

    @property
    def delay(self) -> float:
        """How many seconds before the last pose the last twist holds."""
        return self.slope.delay

    def add(self, stamp: Any, T_world_body: ArrayLike) -> FloatArray | None:
        """Add a pose at a stamp in ns. Return the twist in the body's axes, at its origin.

        It is None until three poses cover half the window. A repeated stamp is ignored.
        """
        when, T = as_stamp(stamp), as_pose(T_world_body, "T_world_body")
        window = cython.address(self.window)
        self.jumped = False
        if not window.count or when != window_newest(window).stamp:
            window_prepare(window, when)
            self.extend(when, T)
        if not window_is_ready(window):
            return None
        twist = new_items(SINGLE, 6, 0)
        six_store(self.fitted, twist.data, 1)
        return twist.array

    def covariance(self, pose_covariance: ArrayLike | None = None) -> FloatArray:
        """Return the last twist's 6×6 covariance, for independent noise on the poses.

        The noise is `pose_covariance`, in the world's axes, if all its variances are positive and
        finite. Otherwise it is estimated from the fit's residuals.
        """
        out = new_items(SINGLE, 6, 6)
        stated: cython.bint = pose_covariance is not None
        i: cython.int
        if stated:
            given = copy_numbers(pose_covariance, 36)
            memcpy(out.data, given.data, 36 * cython.sizeof(cython.double))
            for i in range(6):
                stated &= 0.0 < out.data[7 * i] < INFINITY
        if stated:
            R_body_world = mat_transpose(self.T_world_body.R)
            block_map_covariance(block_diagonal(R_body_world, R_body_world), out.data)
        else:
            memset(out.data, 0, 36 * cython.sizeof(cython.double))
            for i in range(6):
                out.data[7 * i] = self.scatter[i]
        for i in range(36):
            out.data[i] *= self.slope.gain
        return out.array

    @cython.cfunc
    def extend(self, stamp: cython.longlong, T: SE3) -> cython.void:
        window = cython.address(self.window)
        path = cython.declare(cython.double[6], [0.0, 0.0, 0.0, 0.0, 0.0, 0.0])
        if window.count:
            last = window_newest(window)
            twist = self.step_twist(T, 1e-9 * (stamp - last.stamp))
            seconds: float = 1e-9 * (stamp - last.stamp)
            six_store(six_add_scaled(six_load(last.y, 1), seconds, twist), path, 1)
        self.T_world_body = T
        window_add(window, stamp, path)
        if window_is_ready(window):
            self.slope = window_slope(window, True)
            self.fitted = six_load(self.slope.value, 1)
            self.fits = min(self.fits + 1, SCATTER_MEMORY)
            i: cython.int
            for i in range(6):
                self.scatter[i] += (self.slope.scatter[i] - self.scatter[i]) / self.fits

    @cython.cfunc
    def step_twist(self, T: SE3, seconds: float) -> Vec6:
        """Return the mean twist since the last pose or, across a jump, the fitted one."""
        step = se3_log(se3_between(self.T_world_body, T))
        fitted, previous, change = self.fitted, self.previous, self.change
        if self.window.count > 1:
            off = innovation(step.linear, seconds, fitted.linear, previous.linear, change.linear)
            self.jumped = is_jump(cython.address(self.linear), off, seconds)
            off = innovation(
                step.angular, seconds, fitted.angular, previous.angular, change.angular
            )
            self.jumped |= is_jump(cython.address(self.angular), off, seconds)
        self.previous = six_scale(1.0 / seconds, step)
        self.change = six_add_scaled(self.previous, -1.0, previous)
        if not self.jumped and not window_is_ready(cython.address(self.window)):
            self.fitted = self.previous
        return self.fitted if self.jumped else self.previous


@cython.final
@cython.auto_pickle(False)
@cython.cclass
class RateFit:
    """The angular acceleration: the slope of a line through a gyro's last `window` seconds."""

    window: Window

    def __init__(self, window: Any = 0.1) -> None:
        self.window.width = as_width(window)

    def add(self, stamp: Any, angular_velocity: ArrayLike) -> FloatArray | None:
        """Add ω. Return α and then the ratio of its variance to ω's, or None as `VelocityFit`."""
        when, given = as_stamp(stamp), copy_numbers(angular_velocity, 3)
        window = cython.address(self.window)
        if not window.count or when != window_newest(window).stamp:
            rates = cython.declare(cython.double[6], [0.0, 0.0, 0.0, 0.0, 0.0, 0.0])
            memcpy(rates, given.data, 3 * cython.sizeof(cython.double))
            window_prepare(window, when)
            window_add(window, when, rates)
        if not window_is_ready(window):
            return None
        slope = window_slope(window, False)
        out = new_items(SINGLE, 4, 0)
        memcpy(out.data, slope.value, 3 * cython.sizeof(cython.double))
        out.data[3] = slope.gain
        return out.array
