"""One <joint> element."""

import math
import re
from dataclasses import dataclass, field

import numpy as np

from twist_tools import spatial
from twist_tools.errors import InvalidInputError, URDFError
from twist_tools.spatial import FloatArray
from twist_tools.urdf.document import Element

MOVING_KINDS = ("revolute", "continuous", "prismatic")
KINDS = (*MOVING_KINDS, "fixed", "planar", "floating")
NUMBER = re.compile(r"[+-]?((\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?|inf(inity)?)", re.ASCII | re.IGNORECASE)
EXPAND_XACRO = "unexpanded xacro: give the file the suffix .xacro, or run xacro on it first"


@dataclass(eq=False)
class Joint:
    """A joint of the tree. If `fault` is set, only its name, kind and links are to be trusted."""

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
    """Read a joint. What is wrong with it goes in `fault`, since no chain may ever use it."""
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
            joint.origin = _read_origin(origin)
        if joint.moves:
            _read_axis(joint, element.find("axis"))
            _read_limits(joint, element.find("limit"))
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


def _numbers(element: Element, name: str, *default: float, largest: float = 1e9) -> list[float]:
    """Read an attribute that holds as many numbers as `default` does."""
    text = element.attributes.get(name)
    if text is None:
        return list(default)
    words = text.split()
    if len(words) == len(default) and all(map(NUMBER.fullmatch, words)):
        values = [float(word) for word in words]
        if max(map(abs, values)) <= largest:
            return values
        problem = f"is past the limit of ±{largest:g}"
    elif "$" in text:
        problem = f"is {EXPAND_XACRO}"
    elif "," in text:
        problem = "has a comma; write decimals with a point, and put only spaces between numbers"
    else:
        problem = f"is not {len(default)} numbers" if default[1:] else "is not a number"
    raise URDFError(f'<{element.tag} {name}="{text:.80}"> on line {element.line} {problem}')


def _read_origin(origin: Element) -> FloatArray:
    xyz = _numbers(origin, "xyz", 0.0, 0.0, 0.0)
    if "quat_xyzw" not in origin.attributes:
        return spatial.pose(xyz, rpy=_numbers(origin, "rpy", 0.0, 0.0, 0.0))
    if "rpy" in origin.attributes:
        raise URDFError("its <origin> has both rpy and quat_xyzw; expected at most one")
    return spatial.pose(xyz, quat_xyzw=_numbers(origin, "quat_xyzw", 0.0, 0.0, 0.0, 1.0))


def _read_axis(joint: Joint, axis: Element | None) -> None:
    if axis:
        direction = _numbers(axis, "xyz", 1.0, 0.0, 0.0)
        if not any(direction):
            raise URDFError("its axis is zero; expected a direction")
        joint.axis = np.array(direction) / math.hypot(*direction)


def _read_limits(joint: Joint, limit: Element | None) -> None:
    if joint.kind != "continuous":
        if not limit:
            raise URDFError(f'a {joint.kind} joint needs <limit lower="..." upper="..."/>')
        [joint.lower] = _numbers(limit, "lower", 0.0, largest=math.inf)
        [joint.upper] = _numbers(limit, "upper", 0.0, largest=math.inf)
        if joint.lower > joint.upper or math.inf in (joint.lower, -joint.upper):
            raise URDFError(
                f"its limits are inverted: lower {joint.lower:g}, upper {joint.upper:g}"
            )
    if limit:
        joint.velocity = _rate(limit, "velocity")
        joint.acceleration = min(_rate(limit, "acceleration"), _rate(limit, "deceleration"))
        joint.jerk = _rate(limit, "jerk")


def _rate(limit: Element, name: str) -> float:
    """Read a limit for which exporters write 0 or −1 when they do not know it."""
    [value] = _numbers(limit, name, 0.0, largest=math.inf)
    return value if value > 0.0 else math.inf


def _read_mimic(joint: Joint, mimic: Element | None) -> None:
    if mimic:
        joint.mimics = mimic.attributes.get("joint", "")
        [joint.multiplier] = _numbers(mimic, "multiplier", 1.0)
        [joint.offset] = _numbers(mimic, "offset", 0.0)
