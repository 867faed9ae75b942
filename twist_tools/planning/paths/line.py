"""Following a straight line on the model, without time: the joint path that CLIK takes."""

from typing import Any, NamedTuple

import cython
from cython.cimports.libc.math import INFINITY, fabs
from numpy.typing import ArrayLike

from twist_tools.kinematics.kernels.pose_error import PoseError, pose_error
from twist_tools.planning.kernels.clik import ClikOptions, clik_rates, held_axes
from twist_tools.planning.kernels.limits import Joints, joint_length, joints_in, tool_pose
from twist_tools.planning.limits import PRISMATIC_UNIT, Limits
from twist_tools.spatial.kernels.arrays import as_items, as_pose, new_items
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.lie import se3_exp, so3_log
from twist_tools.spatial.kernels.motion import Vec6
from twist_tools.spatial.kernels.poses import SE3, se3_between, se3_compose, se3_store
from twist_tools.spatial.kernels.vectors import (
    Vec3,
    vec_add_scaled,
    vec_dot,
    vec_norm,
    vec_scale,
    vec_sub,
    vec_zero,
)
from twist_tools.spatial.types import FloatArray

MAX_POINTS = 6000  # bounds the time of a trace; the travel of prismatic joints adds to it
MAX_SLIDE = 1000.0  # m
JOINT_STEP = cython.declare(cython.double, 0.004)  # rad between points, at most
PATIENCE = cython.declare(cython.int, 30)  # steps without progress at the end of the line


class Corridor(NamedTuple):
    """Where a trace gives up: m and rad off the line, and rad of any joint from its start."""

    distance: float
    angle: float
    swing: float
    position_tolerance: float
    orientation_tolerance: float


class Trace(NamedTuple):
    """A joint path, up to the goal or to where it failed."""

    points: FloatArray
    arrived: bool
    progress: float
    """The share of the line that it covers."""
    pinned: int
    """A joint that was held at its limit at the end, or −1."""


@cython.final
@cython.cclass
class Line:
    """The tip goes straight from where q_start has it to a goal, and turns by the shortest way."""

    length = cython.declare(cython.double, visibility="readonly")  # m
    angle = cython.declare(cython.double, visibility="readonly")  # rad
    limits: Any
    q_start: object
    joints: Joints
    position_only: cython.bint
    T_base_start: SE3
    shift: Vec3  # in the base's axes
    turn: Vec3  # a rotation vector, in the tip's axes

    def __init__(
        self, limits: Limits, q_start: ArrayLike, T_base_goal: ArrayLike, position_only: bool
    ) -> None:
        self.limits, self.joints = limits, joints_in(limits)
        start = as_items(q_start, "q_start", self.joints.dof, 0)
        self.q_start, self.position_only = start.array.copy(), position_only
        self.T_base_start = tool_pose(self.joints, start.data)
        goal = as_pose(T_base_goal, "T_base_goal")
        self.shift = vec_sub(goal.t, self.T_base_start.t)
        self.turn = vec_zero()
        if not position_only:
            self.turn = so3_log(se3_between(self.T_base_start, goal).R).omega
        self.length, self.angle = vec_norm(self.shift), vec_norm(self.turn)

    @kernel
    def at(self, u: float) -> SE3:
        """Return T_base_reference at a share u of the way."""
        T = se3_compose(self.T_base_start, se3_exp(Vec6(vec_zero(), vec_scale(u, self.turn))))
        return SE3(T.R, vec_add_scaled(T.t, u, self.shift))

    @kernel
    def error(self, u: float, T_base_tip: SE3) -> PoseError:
        return pose_error(se3_between(self.at(u), T_base_tip), held_axes(self.position_only))

    @kernel
    def deviation(self, T_base_tip: SE3) -> PoseError:
        """Return the distance to the nearest point of the line, and the angle to the turn's."""
        along = share_along(vec_sub(T_base_tip.t, self.T_base_start.t), self.shift)
        turned = share_along(so3_log(se3_between(self.T_base_start, T_base_tip).R).omega, self.turn)
        error = self.error(along, T_base_tip)
        error.angle = min(error.angle, self.error(turned, T_base_tip).angle)
        return error

    def poses(self, intervals: cython.Py_ssize_t) -> FloatArray:
        """Return the poses that part it into so many equal intervals."""
        out = new_items(intervals + 1, 4, 4)
        for k in range(out.count):
            se3_store(self.at(cython.cast(cython.double, k) / intervals), out.at(k))
        return out.array

    def deviations(self, points: ArrayLike) -> FloatArray:
        """Return the metres and radians by which each configuration is off the line."""
        stack = as_items(points, "points", self.joints.dof, 0)
        out = new_items(stack.count, 2, 0)
        with cython.nogil:
            for k in range(stack.length()):
                error = self.deviation(tool_pose(self.joints, stack.at(k)))
                out.at(k)[0], out.at(k)[1] = error.distance, error.angle
        return out.array

    def trace(self, corridor: Corridor, damping: float, avoidance: float, margin: float) -> Trace:
        """Move the reference along the line, as slowly as the joints need, and track it.

        It has arrived within half of the tolerances, and goes on to a twentieth if it can.
        """
        joints = self.joints
        options = ClikOptions(self.position_only, damping, damping, avoidance, margin)
        max_distance: float = corridor.distance
        max_angle: float = corridor.angle
        max_swing: float = corridor.swing
        near: float = corridor.position_tolerance
        aligned: float = corridor.orientation_tolerance
        chain = self.limits.chain
        slide = min(self.length, (chain.upper - chain.lower)[chain.prismatic].sum(), MAX_SLIDE)
        points = new_items(MAX_POINTS + int(4 * slide / PRISMATIC_UNIT / JOINT_STEP), joints.dof, 0)
        points.array[0] = self.q_start
        longest = 0.5 * JOINT_STEP / max(self.length / joints.size, 0.5 * self.angle, 1e-9)
        u, du, miss = 0.0, 0.1 * longest, INFINITY
        best: cython.int = 0
        pinned: cython.int = -1
        k: cython.int
        with cython.nogil:
            for k in range(1, points.count):
                u = min(1.0, u + du)
                q = points.at(k)
                pinned = clik_rates(joints, options, points.at(k - 1), self.at(u), q)
                asked = take_step(joints, points.at(k - 1), q)
                du = min(longest, du * min(1.2, max(0.5, 0.8 / max(asked, 1e-9))))
                du = max(du, 1e-4 * longest)
                T_base_tip = tool_pose(self.joints, q)
                error = self.error(u, T_base_tip)
                if u < 1.0:
                    best = k
                else:
                    ratio = max(error.distance / near, error.angle / aligned)
                    if ratio < 0.999 * miss:
                        best, miss = k, ratio
                    if miss < 0.05 or k > best + PATIENCE:
                        break
                    options.damping = min(damping, max(0.1 * error.distance / joints.size, 1e-10))
                    options.turn_damping = options.damping
                if not (error.distance <= max_distance and error.angle <= max_angle):
                    error = self.deviation(T_base_tip)  # it may merely be behind
                strayed: cython.bint = not (
                    error.distance <= max_distance and error.angle <= max_angle
                )
                if strayed or swing(joints, points.at(0), q) > max_swing:
                    best = best if miss <= 0.5 else k
                    break
        return Trace(points.array[: best + 1].copy(), miss <= 0.5, u, pinned)


@kernel
def share_along(x: Vec3, whole: Vec3) -> float:
    """Return the share of `whole`, 0 to 1, that is nearest to x."""
    return min(1.0, max(0.0, vec_dot(x, whole) / max(vec_dot(whole, whole), 1e-30)))


@kernel
def take_step(joints: Joints, q: cython.p_double, step: cython.p_double) -> float:
    """Replace a step by where it leads from q, if it is cut to JOINT_STEP and at the limits.

    Return its former length, in units of JOINT_STEP.
    """
    asked = joint_length(joints, step) / JOINT_STEP
    for i in range(joints.dof):
        moved = q[i] + step[i] / max(1.0, asked)
        step[i] = min(max(moved, min(q[i], joints.lower[i])), max(q[i], joints.upper[i]))
    return asked


@kernel
def swing(joints: Joints, q_start: cython.p_double, q: cython.p_double) -> float:
    farthest = 0.0
    for i in range(joints.dof):
        farthest = max(farthest, fabs(q[i] - q_start[i]) / joints.unit[i])
    return farthest
