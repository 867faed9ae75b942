"""The path through a robot's tree from a base link to a tip link, as a serial arm."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import NamedTuple

import numpy as np

from twist_tools import spatial
from twist_tools.errors import InvalidInputError, suggest
from twist_tools.spatial import FloatArray
from twist_tools.urdf.joint import Joint
from twist_tools.urdf.robot import Drive, Robot

MAX_JOINTS = 64  # the sizes of the arrays in kernels/arm.py
MAX_SEGMENTS = 128


class Segment(NamedTuple):
    """A fixed transform, then a motion about or along z by multiplier · q[index] + offset."""

    origin: FloatArray
    prismatic: bool
    variable: int
    multiplier: float
    offset: float

    def transform(self, value: float) -> FloatArray:
        """Return the whole transform when the variable has this value."""
        twist = np.zeros(6)
        twist[2 if self.prismatic else 5] = self.multiplier * value + self.offset
        return self.origin @ spatial.exp6(twist)


class Variable(NamedTuple):
    """An independent joint, with its limits narrowed by those of its mimics on the chain."""

    joint: Joint
    lower: float = -math.inf
    upper: float = math.inf
    velocity: float = math.inf
    acceleration: float = math.inf
    jerk: float = math.inf

    def narrowed(self, follower: Joint, drive: Drive) -> "Variable":
        """Return this variable within the limits of a joint that it drives."""
        if drive.multiplier == 0.0:
            return self
        ends = [(end - drive.offset) / drive.multiplier for end in (follower.lower, follower.upper)]
        return self._replace(
            lower=max(self.lower, min(ends) + 0.0),  # the sum turns −0 into 0
            upper=min(self.upper, max(ends) + 0.0),
            velocity=min(self.velocity, follower.velocity / abs(drive.multiplier)),
            acceleration=min(self.acceleration, follower.acceleration / abs(drive.multiplier)),
            jerk=min(self.jerk, follower.jerk / abs(drive.multiplier)),
        )


class Route:
    """The segments from `base` to `tip`, the variables that move them, and `T_last_tip`."""

    def __init__(
        self, robot: Robot, base: str | None, tip: str | None, locked: Mapping[str, float]
    ) -> None:
        if not isinstance(locked, Mapping):
            raise InvalidInputError(f"locked is {locked!r:.80}; expected {{joint: position}}")
        self.robot = robot
        self.base, self.tip = _find_ends(robot, base, tip)
        self.locked = {name: _check_lock(robot, name, value) for name, value in locked.items()}
        self.segments: list[Segment] = []
        self.variables: list[Variable] = []
        self.T_last_tip = np.eye(4)
        self.warnings: list[str] = []
        up, down = robot.path(self.base, self.tip)
        self.joints = up + down
        for joint in up:
            self._add_motion(joint, -1.0)
            self.T_last_tip = self.T_last_tip @ spatial.inverse(joint.origin)
        for joint in down:
            self.T_last_tip = self.T_last_tip @ joint.origin
            self._add_motion(joint, 1.0)
        if not self.variables:
            raise robot.error(f"no joint moves between {self.base!r} and {self.tip!r}")
        self.variables = list(map(self._narrow, self.variables))
        self._warn()

    def _add_motion(self, joint: Joint, direction: float) -> None:
        self.robot.check_joint(joint)
        if joint.kind == "fixed":
            return
        if not joint.moves:
            raise self.robot.error(
                f"{joint} is {joint.kind}, which a chain cannot hold; "
                f"choose a base link past it, such as {joint.child!r}"
            )
        leader, multiplier, offset = self.robot.drive(joint)
        T_joint_axis = frame_along(direction * joint.axis)
        leaders = [variable.joint for variable in self.variables]
        index = leaders.index(leader) if leader in leaders else len(leaders)
        origin = self.T_last_tip @ T_joint_axis
        segment = Segment(origin, joint.kind == "prismatic", index, multiplier, offset)
        if leader.name in self.locked or not leader.moves or multiplier == 0.0:
            self.T_last_tip = segment.transform(self.locked.get(leader.name, 0.0)) @ T_joint_axis.T
            return
        if leader not in leaders:
            self.variables.append(Variable(leader))
        self.segments.append(segment)
        self.T_last_tip = T_joint_axis.T
        if len(self.variables) > MAX_JOINTS or len(self.segments) > MAX_SEGMENTS:
            raise self.robot.error(
                f"the chain from {self.base!r} to {self.tip!r} is past the limit of "
                f"{MAX_JOINTS} independent joints, or {MAX_SEGMENTS} with mimics"
            )

    def _narrow(self, variable: Variable) -> Variable:
        """Apply the limits of a joint and of its mimics on the chain. Warn of those off it."""
        on_chain = {variable.joint, *self.joints}
        for joint in sorted(self.robot.driven_by(variable.joint), key=lambda j: j not in on_chain):
            narrowed = variable.narrowed(joint, self.robot.drive(joint))
            if joint in on_chain:
                variable = narrowed
                if narrowed.lower > narrowed.upper:
                    raise self.robot.error(
                        f"the limits of {joint} leave {variable.joint}, which it mimics, no room"
                    )
            elif narrowed.lower > variable.lower or narrowed.upper < variable.upper:
                self.warnings.append(
                    f"off the chain, {joint} passes its limits within the range of "
                    f"{variable.joint}, which it mimics; they are ignored"
                )
        return variable

    def is_periodic(self, variable: int) -> bool:
        """Tell whether a whole turn of a variable leaves the tip where it is."""
        driven = (segment for segment in self.segments if segment.variable == variable)
        turns = self.variables[variable].joint.kind != "prismatic"
        return turns and all(not s.prismatic and s.multiplier.is_integer() for s in driven)

    def _warn(self) -> None:
        for variable in self.variables:
            joint = variable.joint
            self.warnings += joint.warnings
            if variable.lower == variable.upper:
                self.warnings.append(f"{joint} is locked at {variable.lower:g} by its limits")
            elif (variable.lower, variable.upper) != (joint.lower, joint.upper):
                self.warnings.append(
                    f"{joint} is narrowed to [{variable.lower:g}, {variable.upper:g}] by a mimic"
                )
            if variable.velocity == math.inf:
                self.warnings.append(f"{joint} has no velocity limit")
        self.warnings += self.robot.warnings
        self.warnings += [f"off the chain, {fault}" for fault in self.robot.faults]
        if self.robot.unexpanded:
            self.warnings.append(self.robot.unexpanded)


def frame_along(z: FloatArray) -> FloatArray:
    """Return a rotation, as a pose, whose z axis is the given unit vector."""
    least = np.argmin(np.abs(z))
    x = np.eye(3)[least] - z[least] * z
    x /= math.hypot(*x)
    T = np.eye(4)
    T[:3, :3] = np.transpose([x, np.cross(z, x), z])
    return T


def _check_lock(robot: Robot, name: str, position: object) -> float:
    if name not in robot.joints:
        raise robot.error(f"the locked joint {name!r} is unknown; {suggest(name, robot.joints)}")
    joint = robot.joints[name]
    robot.check_joint(joint)
    if not joint.moves or joint.mimics is not None:
        raise robot.error(f"{joint} cannot be locked: it does not move on its own")
    value = float(position) if isinstance(position, Real) else math.nan
    if not (math.isfinite(value) and joint.lower <= value <= joint.upper):
        raise robot.error(
            f"{joint} is locked at {position!r}; expected {joint.lower:g} to {joint.upper:g}"
        )
    return value


def _find_ends(robot: Robot, base: str | None, tip: str | None) -> tuple[str, str]:
    """Check the two links, and find each that is not given if it has only one answer."""
    if robot.unexpanded and not (base and tip):
        raise robot.error(robot.unexpanded)
    if base:
        robot.check_link(base, "base")
    if tip:
        robot.check_link(tip, "tip")
    else:
        tip = _only_tip(robot, base)
    if not base:
        links, fault = robot.ancestry(tip)
        if fault:
            raise robot.error(fault)
        base = links[-1]
        if robot.roots[1:]:
            _check_detached(robot, base)
    return base, tip


def _check_detached(robot: Robot, root: str) -> None:
    """Refuse to guess the base of a URDF with several trees: a joint may be missing."""
    others = [link for link in robot.roots if link != root and robot.joints_below(link)]
    if others:
        problem = f"both {root!r} and {others[0]!r} have no parent, so name the base link"
        raise robot.error("; ".join([problem, *robot.faults[:1]]))


def _only_tip(robot: Robot, base: str | None) -> str:
    tips = robot.moving_ends(base)
    if len(tips) == 1:
        return tips[0]
    if tips:
        listed = ", ".join(map(repr, tips[:12])) + (", ..." if tips[12:] else "")
        problem = f"name the tip link: the tree ends in {listed}"
        raise robot.error("; ".join([problem, *robot.faults[:1]]))
    fault = robot.ancestry(base or robot.links[-1])[1] or next(iter(robot.faults), None)
    raise robot.error(fault or f"no joint moves below {repr(base) if base else 'the root'}")
