"""Every link of a robot, seen from the base of a chain."""

from collections.abc import Callable, Mapping
from numbers import Real
from typing import NamedTuple

import numpy as np

from twist_tools import spatial
from twist_tools.errors import InvalidInputError, suggest
from twist_tools.kinematics.route import Route, Segment, frame_along
from twist_tools.spatial import FloatArray
from twist_tools.urdf.joint import Joint

MAX_FRAMES = 256  # the size of the array in kernels/frames.py


class Frame(NamedTuple):
    """A frame that q moves. Frame 0 is the base link, and has no entry in a list of these."""

    parent: int
    segment: Segment


class Mount(NamedTuple):
    """Where a link is fixed."""

    frame: int
    T_frame_link: FloatArray


class Layout(NamedTuple):
    frames: list[Frame]
    mounts: dict[str, Mount]


class Step(NamedTuple):
    """A joint, crossed from the link `near` the base to the link `far` from it."""

    joint: Joint
    near: str
    far: str


class Tree:
    """The links that can be placed from a chain's base, and the joints off the chain.

    `defaults` has a position for each independent joint that is neither in q nor locked: 0, or
    the limit nearest to it. A link beyond a faulty joint is left out.
    """

    def __init__(self, route: Route) -> None:
        self.route = route
        self.steps = _walk(route)
        self._variables = {variable.joint: i for i, variable in enumerate(route.variables)}
        leaders = [route.robot.drive(step.joint).leader for step in self.steps]
        self.defaults = {
            joint.name: min(max(0.0, joint.lower), joint.upper)
            for joint in leaders
            if joint.moves and joint not in self._variables and joint.name not in route.locked
        }

    def checked_positions(self, positions: Mapping[str, float]) -> dict[str, float]:
        """Check an argument that gives positions to joints off the chain."""
        if not isinstance(positions, Mapping):
            raise InvalidInputError(f"got {positions!r:.80}; expected {{joint: position}}")
        for name, value in positions.items():
            if name not in self.defaults:
                raise InvalidInputError(f"the joint {name!r} {self._why_not_free(name)}")
            if not isinstance(value, Real) or not abs(float(value)) <= 1e9:
                raise InvalidInputError(f"{name!r} is at {value!r:.80}; expected a finite number")
        return {name: float(value) for name, value in positions.items()}

    def _why_not_free(self, name: str) -> str:
        joint = self.route.robot.joints.get(name)
        if joint is None:
            return f"is unknown; {suggest(str(name), self.defaults)}"
        if joint in self._variables:
            return "is on the chain, so q gives its position"
        if joint.mimics:
            return f"mimics {joint.mimics!r}; set that one"
        return "is locked" if name in self.route.locked else "has no position of its own"

    def hand(self, link: str) -> list[str]:
        """Return the links that are fixed to a link, and those that hang on them off the chain."""
        inward = {step.far: step for step in self.steps}
        while link in inward and not inward[link].joint.moves:
            link = inward[link].near
        return self.links_from(link, lambda joint: not (joint.moves and joint in self.route.joints))

    def links_from(self, link: str, crosses: Callable[[Joint], bool]) -> list[str]:
        """Return a link and those reached from it, away from the base, over joints that pass."""
        links = {link: None}
        for joint, near, far in self.steps:
            if near in links and crosses(joint):
                links[far] = None
        return list(links)

    def layout(self, positions: Mapping[str, float]) -> Layout:
        """Fold the joints off the chain into fixed transforms. Missing ones take `defaults`."""
        held = {**self.defaults, **positions, **self.route.locked}
        frames: list[Frame] = []
        mounts = {self.route.base: Mount(0, np.eye(4))}
        for joint, near, far in self.steps:
            frame, T = mounts[near]
            leader, multiplier, offset = self.route.robot.drive(joint)
            down = far == joint.child
            if joint.moves and multiplier and leader in self._variables:
                T_joint_axis = frame_along(joint.axis if down else -joint.axis)
                origin = (T @ joint.origin if down else T) @ T_joint_axis
                slides, variable = joint.kind == "prismatic", self._variables[leader]
                frames.append(Frame(frame, Segment(origin, slides, variable, multiplier, offset)))
                T = T_joint_axis.T if down else T_joint_axis.T @ spatial.inverse(joint.origin)
                frame = len(frames)
            else:
                position = multiplier * held.get(leader.name, 0.0) + offset
                T_parent_child = joint.transform(position) if position else joint.origin
                T = T @ (T_parent_child if down else spatial.inverse(T_parent_child))
            mounts[far] = Mount(frame, T)
        if len(frames) >= MAX_FRAMES:
            problem = f"the chain moves more than the limit of {MAX_FRAMES - 1} joints, with mimics"
            raise self.route.robot.error(problem)
        return Layout(frames, mounts)


def _walk(route: Route) -> list[Step]:
    """List the joints outward from the base, breadth first."""
    robot = route.robot
    links, seen, steps = [route.base], {route.base}, []
    for link in links:
        for joint in robot.joints_below(link) + robot.joints_above(link):
            far = joint.child if joint.parent == link else joint.parent
            if far not in seen and robot.is_valid(joint):
                seen.add(far)
                links.append(far)
                steps.append(Step(joint, link, far))
    return steps
