"""The waypoint file. docs/paths.md describes its format."""

import os
from typing import Any

from twist_tools.errors import InvalidInputError
from twist_tools.kinematics import Chain
from twist_tools.planning.waypoint import Waypoint, check_count
from twist_tools.urdf.yaml_file import POSE_KEYS, Entry, read_yaml

VERSION = 1
MAX_BYTES = 8 * 2**20
OPTIONS = {
    "path": Entry.text,
    "blend": Entry.number,
    "max_linear_speed": Entry.number,
    "max_angular_speed": Entry.number,
    "speed_scale": Entry.number,
    "position_only": Entry.flag,
    "free_axis": Entry.text,
    "tool": lambda entry: entry.pose(POSE_KEYS),
}


def read_waypoints(path: str | os.PathLike[str], chain: Chain) -> list[Waypoint]:
    """Return the waypoints of a YAML file, for a chain."""
    try:
        root = read_yaml(os.path.expanduser(path), MAX_BYTES)
        if not root.is_mapping:
            raise root.error("expected a line `waypoints:`, with the list below it")
        root.check_version(VERSION)
        sections = root.mapping(("version", "defaults", "waypoints"))
        defaults = _options(sections["defaults"].mapping(OPTIONS)) if "defaults" in sections else {}
        entries = sections["waypoints"].items() if "waypoints" in sections else []
        check_count(len(entries))
        return [_waypoint(entry, defaults, chain) for entry in entries]
    except InvalidInputError as error:
        raise InvalidInputError(f"{path}: {error}") from None


def _options(fields: dict[str, Entry]) -> dict[str, Any]:
    """An option that is `null` is unset, whatever the defaults say. One left blank is a slip."""
    given = {name: entry for name, entry in fields.items() if name in OPTIONS}
    for entry in given.values():
        if entry.is_empty and not entry.node.value:
            raise entry.error(f"{entry.key} has no value; to unset it, write null")
    return {name: None if e.is_empty else OPTIONS[name](e) for name, e in given.items()}


def _waypoint(entry: Entry, defaults: dict[str, Any], chain: Chain) -> Waypoint:
    fields = entry.mapping(("joints", *POSE_KEYS, *OPTIONS))
    options = dict(defaults)
    if "joints" in fields and not fields.keys() & POSE_KEYS:
        options |= {"joints": _joints(fields["joints"], chain)}
        options |= {"position_only": None, "free_axis": None, **_options(fields)}
    elif "xyz" in fields and "joints" not in fields:
        options |= {"pose": entry.pose(), **_options(fields)}
        if not (fields.keys() & {"rpy", "quat_xyzw"} or options.get("position_only")):
            raise entry.error("this waypoint needs rpy, quat_xyzw or position_only: true")
    else:
        raise entry.error("a waypoint takes either xyz and an orientation, or joints")
    with entry.blamed():
        return Waypoint(**{name: value for name, value in options.items() if value is not None})


def _joints(entry: Entry, chain: Chain) -> list[float]:
    if not entry.is_mapping:
        return entry.numbers(chain.dof)
    named = entry.mapping(chain.joint_names)
    if missing := [name for name in chain.joint_names if name not in named]:
        raise entry.error(f"joints lacks {', '.join(missing)}")
    return [named[name].number() for name in chain.joint_names]
