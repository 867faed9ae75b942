"""Misspelt elements and attributes, which ROS ignores silently."""

from collections.abc import Iterator
from difflib import get_close_matches
from functools import lru_cache

from twist_tools.urdf.document import Element
from twist_tools.urdf.geometry import DIMENSIONS

# For each element that shapes the arm: the names of its attributes, and of its children.
SCHEMA = {
    "robot": ("name version", "link joint material transmission gazebo ros2_control sensor"),
    "link": ("name type", "inertial visual collision collision_checking self_collision_checking"),
    "joint": ("name type", "origin parent child axis limit mimic safety_controller dynamics"),
    "collision": ("name", "origin geometry material"),
    "geometry": ("", " ".join([*DIMENSIONS, "mesh"])),
    "mesh": ("filename scale", ""),
    "origin": ("xyz rpy quat_xyzw", ""),
    "parent": ("link", ""),
    "child": ("link", ""),
    "axis": ("xyz", ""),
    "limit": ("lower upper effort velocity acceleration deceleration jerk", ""),
    "mimic": ("joint multiplier offset", ""),
    "safety_controller": ("soft_lower_limit soft_upper_limit k_position k_velocity", ""),
}
REPEATED = ("link", "joint", "collision")


def find_slips(element: Element, owner: str = "", version: str = "1.0") -> Iterator[str]:
    """Yield a warning for each unknown name that is close to a known one that is missing."""
    attributes, tags = SCHEMA[element.tag]
    if element.tag == "robot":
        version = element.attributes.get("version", version)
    elif element.tag in ("link", "joint"):
        owner = f"{element.tag} {element.attributes.get('name', '')!r}: "
    for name in element.attributes:
        near = _near_spelling(name, attributes)
        if near and near not in element.attributes:
            where = f"{name}= in <{element.tag}> on line {element.line}"
            yield f"{owner}{where} is ignored; did you mean {near}=?"
    if "quat_xyzw" in element.attributes and version.strip() == "1.0":
        yield (
            f"{owner}quat_xyzw on line {element.line} is used here, but ROS ignores it without "
            '<robot version="1.1">, so tf will differ; write rpy'
        )
    for child in element.children:
        near = _near_spelling(child.tag, tags)
        if near and (near in REPEATED or not element.find(near)):
            yield f"{owner}<{child.tag}> on line {child.line} is ignored; did you mean <{near}>?"
        elif child.tag in SCHEMA and child.tag in tags.split():
            yield from find_slips(child, owner, version)


@lru_cache(1024)
def _near_spelling(name: str, spaced_names: str) -> str | None:
    """Return the known name that an unknown one has the letters of, or nearly matches."""
    known = spaced_names.split()
    if name in known or ":" in name or len(name) > 40:
        return None
    shuffled = (other for other in known if sorted(other) == sorted(name.lower()))
    return next(shuffled, None) or next(iter(get_close_matches(name.lower(), known, 1, 0.66)), None)
