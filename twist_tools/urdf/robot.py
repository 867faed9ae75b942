"""A URDF's whole tree of links and joints."""

import os
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from twist_tools.errors import URDFError, suggest
from twist_tools.urdf.attributes import EXPAND_XACRO
from twist_tools.urdf.document import Document, Source, read_document
from twist_tools.urdf.geometry import Geometry, named_colours, read_shapes
from twist_tools.urdf.joint import Joint, read_joint
from twist_tools.urdf.moveit.joint_limits import apply_joint_limits
from twist_tools.urdf.packages import Paths
from twist_tools.urdf.spelling import find_slips


class Drive(NamedTuple):
    """What moves a joint: position = multiplier · the leader's + offset."""

    leader: Joint
    multiplier: float
    offset: float


class Robot:
    """The links and joints of a URDF. A fault in one is raised only when it is used.

    `links` and `joints` are in the file's order; `joints` is keyed by name. `warnings` lists what
    was ignored in the files.
    """

    def __init__(self, document: Document) -> None:
        self.label, root, self.packages, _ = document
        self._link_elements = [e for e in root.children if e.tag == "link"]
        self._colours = named_colours(root)
        self.name = root.attributes.get("name", "")
        self.links = tuple(e.attributes.get("name", "") for e in self._link_elements)
        self.joints: dict[str, Joint] = {}
        self._link_set = frozenset(self.links)
        self._above: dict[str, list[Joint]] = defaultdict(list)
        self._below: dict[str, list[Joint]] = defaultdict(list)
        self._mimics: dict[str | None, list[Joint]] = defaultdict(list)
        self._drives: dict[Joint, Drive] = {}
        self._all_joints = [read_joint(e) for e in root.children if e.tag == "joint"]
        for joint in self._all_joints:
            self._add(joint)
        for joint in self._all_joints:
            if joint.mimics is not None and joint.mimics not in self.joints:
                joint.fault = joint.fault or f"{joint} mimics the unknown joint {joint.mimics!r}"
        macro = next((e for e in root.children if e.tag.startswith("xacro:")), None)
        self.unexpanded = macro and f"<{macro.tag}> on line {macro.line} is {EXPAND_XACRO}"
        self.warnings = list(find_slips(root))
        if not self.links:
            raise self.error("; ".join(["it has no <link>", *self.warnings[:1]]))

    @classmethod
    def from_urdf(
        cls,
        source: Source,
        xacro_args: Mapping[str, object] | None = None,
        *,
        package_paths: Paths = (),
        joint_limits: str | os.PathLike[str] | None = None,
    ) -> "Robot":
        """Read the path of a URDF or .xacro file, or URDF text.

        `package_paths` are folders in which to look for ROS packages first. `joint_limits` is the
        path of a MoveIt joint_limits.yaml.
        """
        robot = cls(read_document(source, xacro_args or {}, package_paths))
        if joint_limits:
            robot.warnings += apply_joint_limits(robot.joints, joint_limits)
        return robot

    def collisions(self) -> list[Geometry]:
        """Read every link's <collision> elements. Meshes are named, and not opened."""
        return self._shapes("collision")

    def visuals(self) -> list[Geometry]:
        """The same for the <visual> elements, with their colours."""
        return self._shapes("visual")

    def _shapes(self, tag: str) -> list[Geometry]:
        try:
            links = self._link_elements
            return [shape for link in links for shape in read_shapes(link, tag, self._colours)]
        except URDFError as error:
            raise self.error(str(error)) from None

    def _add(self, joint: Joint) -> None:
        first = self.joints.setdefault(joint.name, joint)
        if first is not joint and joint.name:
            first.fault = joint.fault = f"{joint} has the same name as that on line {first.line}"
        for link in (joint.parent, joint.child):
            if link not in self._link_set and not joint.fault:
                joint.fault = f"{joint} names the link {link!r}, which is not defined"
        self._above[joint.child].append(joint)
        self._below[joint.parent].append(joint)
        self._mimics[joint.mimics].append(joint)

    def error(self, problem: str) -> URDFError:
        """Return an error that names the file."""
        note = f" ({self.unexpanded})" if self.unexpanded and "xacro" not in problem else ""
        return URDFError(f"{self.label}: {problem}{note}")

    @property
    def roots(self) -> list[str]:
        """The links that have no parent: one, in a valid URDF."""
        return [link for link in self.links if link not in self._above]

    @property
    def faults(self) -> list[str]:
        """What is wrong with single joints and links."""
        faults = [joint.fault for joint in self._all_joints if joint.fault]
        faults += [_two_parents(above) for above in self._above.values() if above[1:]]
        return list(dict.fromkeys(faults))

    def joints_below(self, link: str) -> list[Joint]:
        """Return the joints whose parent is `link`."""
        return self._below.get(link, [])

    def joints_above(self, link: str) -> list[Joint]:
        """Return the joints whose child is `link`: one, unless it is a root or has a fault."""
        return self._above.get(link, [])

    def is_valid(self, joint: Joint) -> bool:
        """Tell whether a joint, and those that it mimics, can be used."""
        try:
            self.drive(joint)
        except URDFError:
            return False
        return len(self._above[joint.child]) == 1

    def moving_ends(self, base: str | None = None) -> list[str]:
        """Return the leaves that some joint below `base`, or below any root, moves."""
        pending = [(link, False) for link in ([base] if base else self.roots)]
        seen = {link for link, _ in pending}
        ends = []
        while pending:
            link, moved = pending.pop()
            below = self.joints_below(link)
            if moved and not below:
                ends.append(link)
            for joint in below:
                if joint.child not in seen:
                    seen.add(joint.child)
                    pending.append((joint.child, moved or joint.kind != "fixed"))
        return sorted(ends)

    def check_link(self, link: object, role: str) -> None:
        if not isinstance(link, str) or link not in self._link_set:
            raise self.error(
                f"the {role} link {link!r} is unknown; {suggest(str(link), self.links)}"
            )

    def check_joint(self, joint: Joint) -> None:
        if joint.fault:
            raise self.error("; ".join([joint.fault, *self._slips_in(joint)]))

    def _slips_in(self, joint: Joint) -> list[str]:
        return [slip for slip in self.warnings if slip.startswith(f"joint {joint.name!r}:")]

    def drive(self, joint: Joint) -> Drive:
        """Follow mimics to the independent joint that moves `joint`, which may be itself."""
        followers: dict[Joint, None] = {}
        while joint not in self._drives:
            self.check_joint(joint)
            if joint.mimics is None:
                self._drives[joint] = Drive(joint, 1.0, 0.0)
            elif joint in followers:
                raise self.error(f"{joint} is in a mimic loop: it follows itself in the end")
            else:
                followers[joint] = None
                joint = self.joints[joint.mimics]
        drive = self._drives[joint]
        for follower in reversed(followers):
            offset = follower.multiplier * drive.offset + follower.offset
            drive = Drive(drive.leader, follower.multiplier * drive.multiplier, offset)
            self._drives[follower] = drive
        return drive

    def driven_by(self, leader: Joint) -> list[Joint]:
        """Return an independent joint, and each valid joint that follows it through mimics."""
        joints = [leader]
        for joint in joints:
            joints += [mimic for mimic in self._mimics.get(joint.name, []) if not mimic.fault]
        return joints

    def ancestry(self, link: str) -> tuple[list[str], str | None]:
        """Return `link` and the links above it, and the fault that cut the list short, if any."""
        links = {link: None}
        while above := self._above.get(link):
            if above[1:]:
                return list(links), _two_parents(above)
            link = above[0].parent
            if link in links:
                return list(links), f"{above[0]} closes a cycle: {link!r} is its own ancestor"
            links[link] = None
        return list(links), None

    def path(self, base: str, tip: str) -> tuple[list[Joint], list[Joint]]:
        """Return the joints passed on the way up from `base`, and then on the way down to `tip`."""
        over_base, base_fault = self.ancestry(base)
        over_tip, tip_fault = self.ancestry(tip)
        heights = {link: height for height, link in enumerate(over_base)}
        depth = next((i for i, link in enumerate(over_tip) if link in heights), None)
        if depth is None:
            apart = f"no joints connect {base!r} to {tip!r}, which hangs from {over_tip[-1]!r}"
            loose = [j.fault for j in self._all_joints if j.fault and j.child not in self._link_set]
            raise self.error(tip_fault or base_fault or "; ".join([apart, *loose[:1]]))
        up = [self._above[link][0] for link in over_base[: heights[over_tip[depth]]]]
        down = [self._above[link][0] for link in reversed(over_tip[:depth])]
        for links, fault in ((over_base, base_fault), (over_tip, tip_fault)):
            closing = self._above[links[-1]] if fault else []
            if len(closing) == 1 and closing[0].parent in {joint.child for joint in up + down}:
                raise self.error(str(fault))
        return up, down


def _two_parents(above: list[Joint]) -> str:
    return f"the link {above[0].child!r} has two parents, through {above[0]} and {above[1]}"
