"""Driving along a rehearsed joint path, as fast as the limits allow.

With s the path's length in joint space, a joint's velocity is q′ṡ and its acceleration is
q′s̈ + q″ṡ². Each point gets a highest ṡ; a pass from the end backwards then lowers it so that there
is always room to slow down for what lies ahead. Only the pace ever changes, never the shape.
"""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import fabs, sqrt

from twist_tools.control.command import Command
from twist_tools.control.kernels.limiter import (
    Joints,
    closing_speed,
    joint_length,
    joints_advance,
    joints_brake,
    joints_in,
    largest_ratio,
    room_ahead,
    speed_ratio,
)
from twist_tools.kinematics.kernels.arm import JointArray
from twist_tools.spatial.kernels.arrays import Items, as_items, new_items
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.types import FloatArray

SPACING = 0.01  # rad between points, at most

# Shares of the limits. What is left over is for the feedback that holds the command on the path.
SPEED_SHARE = cython.declare(cython.double, 0.95)
ACCELERATION_SHARE = cython.declare(cython.double, 0.85)
CURVE_SHARE = cython.declare(cython.double, 0.4)  # the part of that which q″ṡ² may take

CRAWL = cython.declare(cython.double, 0.01)  # rad/s; no point is slower, so every path ends
PATH_GAIN = cython.declare(cython.double, 20.0)  # 1/s
ADRIFT = cython.declare(cython.double, 1e-3)  # rad

Progress: Any = cython.struct(s=cython.double, speed=cython.double)


@cython.final
@cython.cclass
class PathFollower:
    """Takes a command from rest at the first of some points to the last."""

    command: object
    joints: Joints
    length: cython.double
    spacing: cython.double
    points: Items
    tangents: Items  # q′
    ceilings: Items  # the highest ṡ²
    pushes: Items  # the highest |s̈|
    now: Progress

    def __init__(self, command: Command, points: FloatArray) -> None:
        self.command, self.joints = command, joints_in(command)
        steps = np.linalg.norm(np.diff(points, axis=0) / command.unit, axis=1)
        s = np.append(0.0, steps.cumsum())
        self.length = s[-1]
        count = max(8, int(self.length / SPACING) + 2)
        self.spacing = max(self.length, 1e-9) / (count - 1)
        even = np.transpose([np.interp(np.linspace(0, s[-1], count), s, q) for q in points.T])
        self.points = as_items(even, "points", self.joints.dof, 0)
        self.tangents = as_items(np.gradient(even, self.spacing, axis=0), "q′", self.joints.dof, 0)
        self.ceilings, self.pushes = new_items(count, 1, 0), new_items(count, 1, 0)
        self.now = Progress(0.0, 0.0)
        self.plan_speeds()

    @cython.cfunc
    def plan_speeds(self) -> cython.void:
        joints = self.joints
        curve = cython.declare(JointArray)
        last = self.points.count - 1
        k: cython.Py_ssize_t
        for k in range(last, -1, -1):
            q, tangent = self.points.at(k), self.tangents.at(k)
            middle = self.points.at(min(max(k, 1), last - 1))
            for i in range(joints.dof):
                bend = middle[i - joints.dof] - 2.0 * middle[i] + middle[i + joints.dof]
                curve[i] = bend / (self.spacing * self.spacing)
            inertia = max(largest_ratio(joints, tangent, joints.acceleration), 1e-9)
            bending = max(largest_ratio(joints, curve, joints.acceleration), 1e-9)
            speed = min(
                SPEED_SHARE / max(speed_ratio(joints, q, tangent), 1e-9),
                max(
                    CRAWL, min(sqrt(CURVE_SHARE / bending), stoppable(joints, q, tangent, inertia))
                ),
            )
            push = (ACCELERATION_SHARE - min(CURVE_SHARE, bending * speed * speed)) / inertia
            self.pushes.data[k] = push
            self.ceilings.data[k] = 0.0
            if k < last:
                gain = 2.0 * min(push, self.pushes.data[k + 1]) * self.spacing
                self.ceilings.data[k] = min(speed * speed, self.ceilings.data[k + 1] + gain)

    @kernel
    def sample(self, table: Items, s: float, column: cython.int) -> float:
        place = min(max(s, 0.0), self.length) / self.spacing
        k: cython.Py_ssize_t = min(cython.cast(cython.Py_ssize_t, place), table.count - 2)
        before = table.at(k)[column]
        return before + (place - k) * (table.at(k + 1)[column] - before)

    @kernel
    def after(self, now: Progress, dt: float, pace: float) -> Progress:
        """Return the progress one step on."""
        change = self.sample(self.pushes, now.s, 0) * dt
        ceiling = sqrt(max(0.0, self.sample(self.ceilings, now.s + now.speed * dt, 0)))
        speed = min(ceiling, now.speed + change, max(pace * ceiling, now.speed - change))
        return Progress(min(self.length, now.s + 0.5 * (now.speed + speed) * dt), speed)

    @property
    def progress(self) -> float:
        """The share of the path that is done. It is exactly 1 within a step of the end."""
        return self.now.s / self.length if self.length - self.now.s > 1e-4 else 1.0

    def step(self, dt: float, pace: float) -> None:
        """Advance the command at a share of the planned speed. A pace of 0 brakes on the path."""
        joints = self.joints
        v = cython.declare(JointArray)
        self.fall_back_to_command()
        before = self.now
        self.now = self.after(before, dt, pace)
        if pace == 0.0 and self.now.speed == 0.0:
            joints_brake(joints, dt)
            return
        for i in range(joints.dof):
            v[i] = self.sample(self.tangents, self.now.s, i) * self.now.speed
            v[i] += PATH_GAIN * (self.sample(self.points, before.s, i) - joints.q[i])
        joints_advance(joints, v, dt)
        if before.s + before.speed * dt >= self.length:
            self.now.s = self.length

    @kernel
    def fall_back_to_command(self) -> cython.void:
        """Go on from where the command is, if the limits or a late step have held it back."""
        joints = self.joints
        off = cython.declare(JointArray)
        ahead = 0.0
        for i in range(joints.dof):
            off[i] = joints.q[i] - self.sample(self.points, self.now.s, i)
            tangent = self.sample(self.tangents, self.now.s, i)
            ahead += off[i] * tangent / (joints.unit[i] * joints.unit[i])
        speed = joint_length(joints, joints.v)
        if fabs(ahead) > ADRIFT or speed < 0.5 * self.now.speed - CRAWL:
            s = min(self.length, max(0.0, self.now.s + ahead))
            self.now = Progress(s, min(self.now.speed, speed))

    def rest_position(self) -> FloatArray:
        """Return where a pace of 0 from now on would end."""
        progress = self.now
        while progress.speed > 0.0:
            progress = self.after(progress, self.joints.longest_step / 1.5, 0.0)
        return np.array([self.sample(self.points, progress.s, i) for i in range(self.joints.dof)])


@kernel
def stoppable(
    joints: Joints, q: cython.p_double, tangent: cython.p_double, inertia: float
) -> float:
    """Return a ṡ that the limiter takes as safe: ṡ (ṡ · inertia + step) / 2 is short of a limit."""
    distance = 1e9
    for i in range(joints.dof):
        if fabs(tangent[i]) > 1e-9:
            distance = min(distance, room_ahead(joints, i, q[i], tangent[i]) / fabs(tangent[i]))
    return closing_speed(distance, 0.4 / joints.longest_step, 0.8 / inertia)
