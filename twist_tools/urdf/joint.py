"""One <joint> element."""

import math
from dataclasses import dataclass, field

import numpy as np

from twist_tools import spatial
from twist_tools.errors import InvalidInputError, URDFError
from twist_tools.spatial import FloatArray
from twist_tools.urdf.attributes import EXPAND_XACRO, read_numbers, read_origin
from twist_tools.urdf.document import Element

MOVING_KINDS = ("revolute", "continuous", "prismatic")
KINDS = (*MOVING_KINDS, "fixed", "planar", "floating")


@dataclass(eq=False)
class Joint:
    """A joint of the tree. If `fault` is set, only its name, kind and links are valid."""

    name: str
    kind: str
    parent: str
    child: str
    line: int
    origin: FloatArray = field(default_factory=spatial.pose)  # T_parent_child at position 0
    axis: FloatArray = field(default_factory=lambda: np.array([1.0, 0.0, 0.0]))  # unit, in child
    lower: float = -math.inf
    upper: float = math.inf
    velocity: float = math.inf  # inf where the URDF gives none
    acceleration: float = math.inf
    jerk: float = math.inf
    mimics: str | None = None  # position = multiplier · that joint's + offset
    multiplier: float = 1.0
    offset: float = 0.0
    fault: str | None = None
    warnings: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return f"joint {self.name!r} (line {self.line})"

    @property
    def moves(self) -> bool:
        """Whether one number gives this joint's position."""
        return self.kind in MOVING_KINDS

    def transform(self, position: float = 0.0) -> FloatArray:
        """Return T_parent_child at a position in radians or metres."""
        twist = np.zeros((2, 3))
        if self.moves:
            twist[0 if self.kind == "prismatic" else 1] = position * self.axis
        return self.origin @ spatial.exp6(twist.ravel())


def read_joint(element: Element) -> Joint:
    """Read a joint. An error goes in `fault`, and is raised only if a chain uses the joint."""
    joint = Joint(
        element.attributes.get("name", ""),
        element.attributes.get("type", "").strip(),
        _link(element, "parent"),
        _link(element, "child"),
        element.line,
    )
    try:
        _check_outline(joint, element)
        if origin := element.find("origin"):
            joint.origin = read_origin(origin)
        if joint.moves:
            _read_axis(joint, element.find("axis"))
            _read_limits(joint, element.find("limit"))
            _read_soft_limits(joint, element.find("safety_controller"))
            _read_mimic(joint, element.find("mimic"))
    except InvalidInputError as error:
        joint.fault = f"{joint}: {error}"
    return joint


def _link(element: Element, role: str) -> str:
    found = element.find(role)
    return found.attributes.get("link", "") if found else ""


def _check_outline(joint: Joint, element: Element) -> None:
    names = joint.name + joint.kind + joint.parent + joint.child
    if "${" in names or "$(" in names or any(c.tag.startswith("xacro:") for c in element.children):
        raise URDFError(f"it holds {EXPAND_XACRO}")
    if not joint.name:
        raise URDFError("it has no name")
    if joint.kind not in KINDS:
        raise URDFError(f"its type is {joint.kind!r}; expected one of {', '.join(KINDS)}")
    if not joint.parent or not joint.child:
        raise URDFError('it needs both <parent link="..."/> and <child link="..."/>')


def _read_axis(joint: Joint, axis: Element | None) -> None:
    if axis:
        direction = read_numbers(axis, "xyz", 1.0, 0.0, 0.0)
        if not any(direction):
            raise URDFError("its axis is zero; expected a direction")
        joint.axis = np.array(direction) / math.hypot(*direction)


def _read_limits(joint: Joint, limit: Element | None) -> None:
    if joint.kind != "continuous":
        if not limit:
            raise URDFError(f'a {joint.kind} joint needs <limit lower="..." upper="..."/>')
        [joint.lower] = read_numbers(limit, "lower", 0.0, largest=math.inf)
        [joint.upper] = read_numbers(limit, "upper", 0.0, largest=math.inf)
        if joint.lower > joint.upper or math.inf in (joint.lower, -joint.upper):
            raise URDFError(
                f"its limits are inverted: lower {joint.lower:g}, upper {joint.upper:g}"
            )
    if limit:
        joint.velocity = _rate(limit, "velocity")
        joint.acceleration = min(_rate(limit, "acceleration"), _rate(limit, "deceleration"))
        joint.jerk = _rate(limit, "jerk")


def _read_soft_limits(joint: Joint, safety: Element | None) -> None:
    """Narrow the limits as MoveIt does. Exporters write 0 and 0 for no soft limits."""
    if safety and joint.kind != "continuous":
        [lower] = read_numbers(safety, "soft_lower_limit", -math.inf, largest=math.inf)
        [upper] = read_numbers(safety, "soft_upper_limit", math.inf, largest=math.inf)
        if max(lower, joint.lower) < min(upper, joint.upper):
            joint.lower, joint.upper = max(lower, joint.lower), min(upper, joint.upper)
        elif (lower or upper) and joint.lower < joint.upper:
            joint.warnings.append(f"the soft limits of {joint} leave it no room, and are ignored")


def _rate(limit: Element, name: str) -> float:
    """Read a rate limit. Exporters write 0 or −1 for an unknown one, which becomes inf."""
    [value] = read_numbers(limit, name, 0.0, largest=math.inf)
    return value if value > 0.0 else math.inf


def _read_mimic(joint: Joint, mimic: Element | None) -> None:
    if mimic:
        joint.mimics = mimic.attributes.get("joint", "")
        [joint.multiplier] = read_numbers(mimic, "multiplier", 1.0)
        [joint.offset] = read_numbers(mimic, "offset", 0.0)
