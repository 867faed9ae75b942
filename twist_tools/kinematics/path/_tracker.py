"""Predictor-corrector continuation from each pose of a path to the next."""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import M_PI, fabs, sin
from cython.cimports.libc.stdlib import free, malloc
from numpy.typing import ArrayLike

from twist_tools.kinematics.kernels.arm import JointArray
from twist_tools.kinematics.kernels.descent import Search, Tactic, attempt, copy_joints, evaluate
from twist_tools.kinematics.kernels.frames import SE3Pointer
from twist_tools.kinematics.kernels.setup import SolverSetupPointer
from twist_tools.kinematics.kernels.validity import is_allowed, validity_in
from twist_tools.spatial.kernels.arrays import (
    SINGLE,
    Items,
    as_items,
    as_vector,
    new_items,
    pose_at,
)
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.lie import se3_exp
from twist_tools.spatial.kernels.motion import Vec6
from twist_tools.spatial.kernels.poses import SE3, se3_compose, se3_inverse
from twist_tools.spatial.kernels.vectors import vec_scale, vec_weigh, vec_zero

# No joint may swing farther than this many radians, plus this many for each radian of the motion.
# A distance of half the arm's size counts as a radian.
FREE_SWING, SWING_RATIO = 0.35, 4.0
NEAR_LIMIT = 0.02  # rad

STRIDE = cython.declare(cython.double, 0.2)  # rad that one correction may move a joint
FINEST = cython.declare(cython.double, 1e-3)  # the least share of an interval that is tried


@kernel
def cycloid(x: float) -> float:
    return x - sin(2.0 * M_PI * x) / (2.0 * M_PI)


@cython.final
@cython.auto_pickle(False)
@cython.cclass
class Tracker:
    """Follows some poses with a solver's tolerances and free axes.

    - `q`: a configuration for each pose. The caller writes the first.
    - `drift`: a joint motion for each pose, whose part in the null space is added on the way there.
    - `stuck`: the configuration that was tried last.
    """

    q = cython.declare(object, visibility="readonly")
    drift = cython.declare(object, visibility="readonly")
    stuck = cython.declare(object, visibility="readonly")
    packed: bytes
    rows: Items
    drifts: Items
    times: Items
    rates: Items
    is_scheduled: cython.bint
    trial: Items
    goals: SE3Pointer
    search: Search
    unit: JointArray  # what counts as a radian
    half_size: cython.double
    free_swing: cython.double
    swing_ratio: cython.double
    flip: cython.double  # a joint's step between poses that are nearer than this themselves
    margin: cython.double

    def __init__(self, packed: bytes, goals: ArrayLike, size: float) -> None:
        self.packed, self.half_size, self.swing_ratio = packed, 0.5 * size, SWING_RATIO
        self.flip = FREE_SWING
        setup = cython.cast(SolverSetupPointer, cython.cast(cython.p_char, packed))
        self.search.setup = setup
        poses = as_items(goals, "goals", 4, 4)
        self.goals = cython.cast(SE3Pointer, malloc((poses.length() + 1) * cython.sizeof(SE3)))
        if not self.goals:
            raise MemoryError
        for k in range(poses.length()):
            self.goals[k] = pose_at(poses, k)
        self.rows = new_items(poses.length(), setup.arm.dof, 0)
        self.drifts = as_items(np.zeros_like(self.rows.array), "drift", setup.arm.dof, 0)
        self.trial = new_items(SINGLE, setup.arm.dof, 0)
        self.q, self.drift, self.stuck = self.rows.array, self.drifts.array, self.trial.array
        for i in range(setup.arm.dof):
            self.unit[i] = self.half_size if setup.arm.joints[i].prismatic else 1.0

    def __dealloc__(self) -> None:
        free(self.goals)

    def set_schedule(self, schedule: Any) -> None:
        """Have it fail where the joints would pass the limits of a `Schedule`, if one is given."""
        self.is_scheduled = schedule is not None
        if self.is_scheduled:
            self.times = as_vector(np.append(0.0, schedule.times), "times", self.rows.count)
            self.rates = as_items(
                [schedule.speed, schedule.acceleration], "limits", self.rows.step, 0
            )

    def track(self, first: cython.Py_ssize_t, hook: Any, careful: bool) -> int:
        """Solve the poses from `first` on. Return the first that fails, or else their number.

        If `careful`, it also fails where a joint nears a limit, or speeds up near a singularity.
        """
        if first < 1:
            raise IndexError(first)
        self.search.validity = validity_in(hook)
        self.free_swing = 1e-3 if careful else FREE_SWING
        self.margin = NEAR_LIMIT if careful else -1.0
        with cython.nogil:
            while first < self.rows.count and self.advance(first):
                first += 1
        return first

    def try_motion(
        self,
        motion: ArrayLike,
        along: Any,
        span: float,
        reached: cython.Py_ssize_t,
        hook: Any,
        careful: bool,
    ) -> tuple[int, int]:
        """Spread a joint motion as a cycloid over the `span` before the pose that is not `reached`.

        `along` has each pose's distance from the first. The drift is kept if `track` then gets
        farther. Return how far that is, and how many poses were tried.
        """
        dof = self.search.setup.arm.dof
        whole, at = as_vector(motion, "motion", dof), as_vector(along, "along", self.rows.count)
        begin, end = max(at.data[reached - 1] - span, 0.0), at.data[reached] + 0.3 * span
        first: cython.Py_ssize_t = reached
        last: cython.Py_ssize_t = reached
        while at.data[first - 1] > begin:
            first -= 1
        while last < self.rows.count and at.data[last] <= end:
            last += 1
        kept = self.q[first:reached].copy(), self.drift[first:last].copy()
        before = cycloid((at.data[first - 1] - begin) / (end - begin))
        for k in range(first, last):
            share = cycloid((at.data[k] - begin) / (end - begin))
            for i in range(dof):
                self.drifts.at(k)[i] += (share - before) * whole.data[i]
            before = share
        farther = self.track(first, hook, careful)
        if farther <= reached:
            self.q[first:reached], self.drift[first:last] = kept
        return farther, farther - first + 1

    @kernel
    def advance(self, k: cython.Py_ssize_t) -> cython.bint:
        """Go from the last pose to pose k, in steps that are halved until none is a jump."""
        search = cython.address(self.search)
        setup, dof = search.setup, search.setup.arm.dof
        before, q, trial = self.rows.at(k - 1), self.rows.at(k), self.trial.data
        drift = self.drifts.at(k)
        search.T_goal_base = se3_inverse(self.goals[k])
        evaluate(search, before, setup.axes)
        shift = vec_weigh(setup.axes.held.linear, search.T_goal_tip.t)
        turn = search.error.vector.angular
        extent = search.error.distance / self.half_size + search.error.angle
        copy_joints(before, q, dof)
        for i in range(dof):
            search.bounds.lower[i] = min(setup.arm.joints[i].lower, before[i])
            search.bounds.upper[i] = max(setup.arm.joints[i].upper, before[i])
        left, share = 1.0, 1.0
        while left > 0.0:
            share = min(share, left)
            T_goal_target = se3_exp(Vec6(vec_zero(), vec_scale(left - share, turn)))
            T_goal_target.t = vec_scale(left - share, shift)
            search.T_goal_base = se3_inverse(se3_compose(self.goals[k], T_goal_target))
            for i in range(dof):
                trial[i] = q[i] + share * drift[i]
                trial[i] = min(max(trial[i], search.bounds.lower[i]), search.bounds.upper[i])
            search.iterations, search.closest.cost = 1, 0.0
            solved = attempt(search, trial, cython.address(search.bounds), Tactic(3, False, False))
            if solved and self.swing(q, trial) <= STRIDE:
                copy_joints(trial, q, dof)
                left, share = left - share, 2.0 * share
            elif share < FINEST / max(1.0, extent):
                return False
            else:
                share *= 0.5
        swing = self.swing(before, q)
        if swing > self.free_swing + self.swing_ratio * extent or swing > self.flip > extent:
            return False
        if self.is_scheduled and not self.keeps_rate_limits(k):
            return False
        return not self.nears_limit(before, q) and is_allowed(search.validity, q)

    @kernel
    def keeps_rate_limits(self, k: cython.Py_ssize_t) -> cython.bint:
        times, q, n = self.times.data, self.rows.at(k), self.rows.step
        for i in range(n):
            speed = (q[i] - q[i - n]) / times[k]
            before = (q[i - n] - q[i - 2 * n]) / times[k - 1] if k > 1 else speed
            change = self.rates.at(1)[i] * 0.5 * (times[k] + times[k - 1])
            is_steady: cython.bint = fabs(times[k] - times[k - 1]) < 0.5 * times[k]
            if fabs(speed) > self.rates.data[i] or (is_steady and fabs(speed - before) > change):
                return False
        return True

    @kernel
    def swing(self, a: cython.p_double, b: cython.p_double) -> float:
        farthest = 0.0
        for i in range(self.search.setup.arm.dof):
            farthest = max(farthest, fabs(b[i] - a[i]) / self.unit[i])
        return farthest

    @kernel
    def nears_limit(self, before: cython.p_double, q: cython.p_double) -> cython.bint:
        for i in range(self.search.setup.arm.dof):
            joint = self.search.setup.arm.joints[i]
            room = joint.upper - q[i] if q[i] > before[i] else q[i] - joint.lower
            if q[i] != before[i] and room < self.margin * self.unit[i]:
                return True
        return False
