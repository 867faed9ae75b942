"""MoveIt's joint_limits.yaml."""

import copy
import math
import os
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from typing import TYPE_CHECKING

from twist_tools.errors import InvalidInputError, URDFError, suggest
from twist_tools.urdf.joint import Joint

if TYPE_CHECKING:
    from twist_tools.urdf.yaml_file import Entry

# Each key, the flag that can turn it off, and the field of `Joint` that it sets.
LIMITS = {
    "min_position": ("has_position_limits", "lower"),
    "max_position": ("has_position_limits", "upper"),
    "max_velocity": ("has_velocity_limits", "velocity"),
    "max_acceleration": ("has_acceleration_limits", "acceleration"),
    "max_deceleration": ("has_deceleration_limits", "acceleration"),  # negative, for Pilz
    "max_jerk": ("has_jerk_limits", "jerk"),
}
KEYS = [*LIMITS, *(flag for flag, _ in LIMITS.values())]
UNUSED_KEYS = ["has_effort_limits", "max_effort", "has_soft_limits", "angle_wraparound"]
WRAPPERS = 3  # keys above `joint_limits` in a parameter file: node, ros__parameters, namespace


def apply_joint_limits(joints: Mapping[str, Joint], path: str | os.PathLike[str]) -> list[str]:
    """Tighten the joints' limits to those in a file, and return warnings."""
    from twist_tools.urdf.yaml_file import read_yaml

    if not isinstance(path, str | os.PathLike):
        raise URDFError(f"joint_limits is {path!r:.80}; expected the path of a YAML file")
    try:
        table = _find_table(read_yaml(path)).mapping()
        warnings = [
            f"the joint {name!r} is not in the URDF; {suggest(name, joints)}"
            for name in table
            if name not in joints
        ]
        if table and len(warnings) == len(table):
            raise InvalidInputError(f"it names no joint of this robot: {warnings[0]}")
        for name, entry in table.items():
            if name in joints:
                warnings += _tighten(joints[name], entry)
    except InvalidInputError as error:
        raise URDFError(f"{path}: {error}") from None
    return [f"{path}: {warning}" for warning in warnings]


def _find_table(root: "Entry") -> "Entry":
    entries = root.mapping()
    for _ in range(WRAPPERS):
        if len(entries) == 1 and "joint_limits" not in entries:
            [only] = entries.values()
            entries = only.mapping() if only.is_mapping else {}
    if "joint_limits" not in entries:
        raise InvalidInputError(f"it has no key joint_limits, only {', '.join(root.mapping())}")
    return entries["joint_limits"]


def _tighten(joint: Joint, limits: "Entry") -> Iterator[str]:
    entries, in_urdf = limits.mapping(), copy.copy(joint)
    for key, entry in entries.items():
        if key not in KEYS + UNUSED_KEYS and (near := get_close_matches(key, KEYS, 1, 0.8)):
            raise entry.error(f"{key!r} is unknown; did you mean {near[0]!r}?")
        values = [name for name, (flag, _) in LIMITS.items() if flag == key]
        if len(values) == 1 and entry.flag() and values[0] not in entries:
            yield f"{key} of {joint.name!r} is true, but it has no {values[0]}"
        flag, field = LIMITS.get(key, ("", ""))
        if not field or (flag in entries and not entries[flag].flag()):
            continue
        value = abs(entry.number()) if key == "max_deceleration" else entry.number()
        if field not in ("lower", "upper") and value <= 0.0:
            raise entry.error(f"{key} is {value:g}; expected a positive number, or {flag}: false")
        own, tighter = getattr(in_urdf, field), max if field == "lower" else min
        setattr(joint, field, tighter(getattr(joint, field), value))
        if key != "max_deceleration" and not math.isclose(tighter(own, value), value, rel_tol=1e-3):
            yield f"{key} of {joint.name!r} is {value:g}, past the URDF's {own:g}, which holds"
    if joint.lower > joint.upper or math.inf in (joint.lower, -joint.upper):
        raise limits.error(f"the position limits of {joint.name!r} leave it no room")
