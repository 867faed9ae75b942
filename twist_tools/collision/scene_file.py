"""The scene file. docs/collisions.md describes its format."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from twist_tools.collision.contents import check_limits
from twist_tools.errors import InvalidInputError
from twist_tools.spatial import FloatArray
from twist_tools.urdf.document import read_file
from twist_tools.urdf.geometry import DIMENSIONS, Geometry
from twist_tools.urdf.packages import Packages
from twist_tools.urdf.yaml_file import MAX_BYTES, POSE_KEYS, Entry, parse_yaml

if TYPE_CHECKING:
    from twist_tools.collision.scene import Scene

VERSION = 1
SECTIONS = ("version", "objects", "allow", "joints")
SHAPES = (*DIMENSIONS, "mesh")
FIELDS = (*SHAPES, *POSE_KEYS, "frame", "attached_to", "touch_links")

Lookup = Callable[[str], FloatArray]  # from a frame's name to T_base_frame


class Loaded(NamedTuple):
    """A file that has been read. Each object's `link` is the frame that its pose is given in."""

    file: Path
    data: bytes
    root: Entry
    objects: dict[str, Geometry]


def load_scene(scene: "Scene", path: str | os.PathLike[str], lookup: Lookup | None) -> Loaded:
    if not isinstance(path, str | os.PathLike):
        raise InvalidInputError(f"the scene file is {path!r:.80}; expected a path")
    own = scene.chain.robot.packages
    try:
        file = own.resolve(str(path)) if "://" in str(path) else Path(os.path.expanduser(path))
        data = read_file(file, MAX_BYTES)
        root = parse_yaml(data)
        root.check_version(VERSION)
        sections = root.mapping(SECTIONS)
        objects = sections["objects"].mapping() if "objects" in sections else {}
        check_limits(objects=len(objects))
        packages = Packages(own.paths, Path(os.path.abspath(file)).parent)
        with scene.transaction():
            added = {
                name: _add_object(scene, name, entry, packages, lookup)
                for name, entry in objects.items()
            }
            for entry in sections["allow"].items() if "allow" in sections else []:
                _allow(scene, entry)
            for name, entry in sections["joints"].mapping().items() if "joints" in sections else []:
                position = entry.number()
                with entry.blamed():
                    scene.set_joints({name: position})
    except InvalidInputError as error:
        raise InvalidInputError(f"{path}: {error}") from None
    return Loaded(file, data, root, added)


def _allow(scene: "Scene", entry: Entry) -> None:
    names = [] if entry.is_scalar else [item.text() for item in entry.items()]
    if len(names) != 2:
        raise entry.error("each entry of allow is a pair of names, such as - [part, table]")
    with entry.blamed():
        scene.allow(names[0], names[1])


def _add_object(
    scene: "Scene", name: str, entry: Entry, packages: Packages, lookup: Lookup | None
) -> Geometry:
    fields = entry.mapping(FIELDS)
    kinds = [kind for kind in SHAPES if kind in fields]
    if len(kinds) != 1:
        raise entry.error(f"{name!r} has {len(kinds)} shapes; expected one of {', '.join(SHAPES)}")
    for first, second in ("rpy", "quat_xyzw"), ("frame", "attached_to"):
        if first in fields and second in fields:
            raise entry.error(f"{name!r} has both {first} and {second}; expected at most one")
    options = _read_shape(kinds[0], fields[kinds[0]])
    if "attached_to" in fields:
        options["link"] = fields["attached_to"].text()
    if "touch_links" in fields:
        options["touch_links"] = [link.text() for link in fields["touch_links"].items()]
    pose = entry.pose()
    frame = fields["frame"].text() if "frame" in fields else None
    with entry.blamed():
        place = _frame_pose(scene, frame, lookup) @ pose if frame else pose
        if "mesh" in options:
            options["mesh"] = find_mesh(options["mesh"], packages, scene.chain.robot.packages)
        getattr(scene, f"add_{kinds[0]}")(name, pose=place, **options)
    if "mesh" in options:
        dimensions = np.full(3, options.get("scale", 1.0))
    else:
        dimensions = np.hstack([options[key] for key in DIMENSIONS[kinds[0]]])
    link = frame or options.get("link") or scene.chain.base
    return Geometry(link, kinds[0], tuple(dimensions.tolist()), str(options.get("mesh", "")), pose)


def _read_shape(kind: str, entry: Entry) -> dict[str, Any]:
    """Return the arguments for the scene's method that adds this kind."""
    required = DIMENSIONS.get(kind, {"filename": 1})
    if not entry.is_mapping or not required.keys() <= entry.mapping().keys():
        example = ", ".join(
            f"{key}: {'[x, y, z]' if n > 1 else '…'}" for key, n in required.items()
        )
        raise entry.error(f"expected {kind}: {{{example}}}")
    if kind != "mesh":
        fields = entry.mapping(required)
        return {
            k: fields[k].numbers(n) if n > 1 else fields[k].number() for k, n in required.items()
        }
    fields = entry.mapping(("filename", "scale"))
    options: dict[str, Any] = {"mesh": fields["filename"].text()}
    if scale := fields.get("scale"):
        options["scale"] = scale.number() if scale.is_scalar else scale.numbers(3)
    return options


def find_mesh(address: str, near_file: Packages, near_robot: Packages) -> Path:
    """A package may lie beside the scene file or beside the robot's."""
    try:
        return near_file.resolve(address)
    except InvalidInputError:
        return near_robot.resolve(address)


def _frame_pose(scene: "Scene", frame: str, lookup: Lookup | None) -> FloatArray:
    fixed = scene.fixed_frames
    if frame in fixed:
        return fixed[frame]
    if lookup:
        return lookup(frame)
    raise InvalidInputError(
        f"the frame {frame!r} is no link that is fixed to {scene.chain.base!r}, and only a node "
        "has tf; for a link that moves, write attached_to"
    )
