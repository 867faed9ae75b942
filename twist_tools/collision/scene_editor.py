"""Changes to a scene that can be saved as a scene file."""

import os
import re
import shutil
import uuid
from bisect import bisect_right
from collections import defaultdict
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from numpy.typing import ArrayLike

from twist_tools import spatial
from twist_tools.collision.scene import Scene
from twist_tools.collision.scene_file import VERSION, find_mesh, load_scene
from twist_tools.errors import InvalidInputError
from twist_tools.spatial import FloatArray
from twist_tools.urdf.geometry import Geometry
from twist_tools.urdf.packages import Packages
from twist_tools.urdf.yaml_file import LOADER, MAX_BYTES, Entry, parse_yaml

DECIMALS = 6  # of the numbers that are written: a micrometre, or a microradian
DUMPER = getattr(yaml, "CSafeDumper", yaml.SafeDumper)

Place = tuple[str, ...]  # (section,), ("objects", name), or () for the top of the file


class SceneEditor:
    """Loads a file into a scene, edits its objects, and writes it back.

    What is not edited is written as it was read, with its comments. `objects` has each object's
    shape, and its pose in the link that the file gives it in.
    """

    def __init__(self, scene: Scene, path: str | os.PathLike[str] | None = None) -> None:
        self.scene = scene
        self.path: Path | None = None
        self.objects: dict[str, Geometry] = {}
        self.is_saved = True
        self._sections: dict[str, Entry] = {}
        self._fields: dict[str, dict[str, Any]] = {}
        self._comments: dict[Place, list[str]] = {}
        self._known: dict[Path, bytes] = {}  # what was read or written, and so may be replaced
        if path:
            self.path, data, root, self.objects = load_scene(scene, path, None)
            self._known[self.path.resolve()] = data
            self._sections = root.mapping()
            entries = self._sections["objects"].mapping() if self.objects else {}
            self._fields = {name: dict(entry.mapping()) for name, entry in entries.items()}
            self._comments = _find_comments(data, root)

    def add_box(self, name: str, size: ArrayLike, pose: ArrayLike) -> None:
        """Add a box in the base link."""
        if name in self.objects:
            raise InvalidInputError(f"there is an object named {name!r} already")
        self.scene.add_box(name, size, pose)
        self.objects[name] = Geometry(self.scene.chain.base, "box", (), "", np.array(pose, float))
        self._fields[name] = {}
        self.resize(name, size)
        self.move(name, pose)

    def move(self, name: str, T_link_object: ArrayLike) -> None:
        T = np.array(T_link_object, float)
        self.scene.move(name, self._scene_pose(name, T))
        self.objects[name] = self.objects[name]._replace(T_link_shape=T)
        fields = self._fields[name]
        fields.pop("quat_xyzw", None)
        fields.update(xyz=_rounded(T[:3, 3]), rpy=_rounded(spatial.euler_angles(T)))
        if not any(fields["rpy"]):
            del fields["rpy"]
        self.is_saved = False

    def resize(self, name: str, size: ArrayLike) -> None:
        """Give a box other side lengths."""
        box, fields = self.objects[name], self._fields[name]
        if box.kind != "box":
            raise InvalidInputError(f"{name!r} is a {box.kind}; only a box can be resized")
        touches = fields["touch_links"].items() if "touch_links" in fields else []
        held = {"link": self.scene.holder(name), "touch_links": [link.text() for link in touches]}
        self.scene.add_box(name, size, self._scene_pose(name, box.T_link_shape), **held)
        fields["box"] = {"size": _rounded(size)}
        self.objects[name] = box._replace(dimensions=tuple(fields["box"]["size"]))
        self.is_saved = False

    def remove(self, name: str) -> None:
        """Remove an object, and what was allowed for it."""
        self.scene.remove(name)
        del self.objects[name], self._fields[name]
        if allow := self._sections.get("allow"):
            kept = [p.node for p in allow.items() if name not in map(Entry.text, p.items())]
            self._sections["allow"] = Entry(yaml.SequenceNode(allow.node.tag, kept), "allow")
            if not kept:
                del self._sections["allow"]
        self.is_saved = False

    def destination(self, path: str | os.PathLike[str]) -> Path:
        """Return `path` or, if it holds what was not read or written here, a free name by it."""
        file = Path(os.path.expanduser(path))
        for number in count(2):
            if not os.path.exists(file):
                break
            with suppress(OSError):
                if (known := self._known.get(file.resolve())) and known == file.read_bytes():
                    break
            file = file.parent / f"{Path(path).stem}_{number}{Path(path).suffix}"
        return file

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the file at `destination(path)`, whole or not at all, and return where that is."""
        file = self.destination(path)
        data = self._text(Path(os.path.abspath(file)).parent).encode()
        if len(data) > MAX_BYTES:
            raise InvalidInputError(f"{file} would be past the limit of {MAX_BYTES >> 20} MiB")
        try:
            _replace(file.resolve(), data)
        except OSError as error:
            raise InvalidInputError(f"cannot write {file}: {error.strerror}") from None
        self._known[file.resolve()] = data
        self.is_saved = True
        return file

    def _scene_pose(self, name: str, T_link_object: FloatArray) -> FloatArray:
        """A scene takes a held part's pose in its link, and any other in the base link."""
        if self.scene.holder(name):
            return T_link_object
        return self.scene.fixed_frames[self.objects[name].link] @ T_link_object

    def _text(self, folder: Path) -> str:
        objects = {name: self._fields_from(folder, name) for name in self.objects}
        root = _node({"version": VERSION, **self._sections, "objects": objects})
        text = yaml.serialize(root, Dumper=DUMPER, allow_unicode=True, width=2**30)
        return _with_comments(text, self._comments)

    def _fields_from(self, folder: Path, name: str) -> dict[str, Any]:
        """Return an object's fields, with a mesh's address that leads to it from `folder`."""
        fields, packages = self._fields[name], self.scene.chain.robot.packages
        if "mesh" not in fields:
            return fields
        mesh, file = fields["mesh"].mapping(), Path(self.objects[name].filename).resolve()
        with suppress(InvalidInputError):
            found = find_mesh(mesh["filename"].text(), Packages(packages.paths, folder), packages)
            if found.resolve() == file:
                return fields
        return fields | {"mesh": mesh | {"filename": os.path.relpath(file, folder.resolve())}}


def _rounded(values: ArrayLike) -> list[float]:
    return list((np.round(np.asarray(values, float), DECIMALS) + 0.0).tolist())


def _node(value: Any) -> Any:
    """Return the YAML node of plain data, in which an `Entry` stands for what was read."""
    if isinstance(value, Entry):
        return value.node
    if isinstance(value, dict):
        pairs = [(_node(key), _node(item)) for key, item in value.items()]
        return yaml.MappingNode("tag:yaml.org,2002:map", pairs, flow_style=False)
    return yaml.representer.SafeRepresenter(default_flow_style=True).represent_data(value)


def _keys(root: Entry) -> list[tuple[Any, Place]]:
    """Return the start of each section's key and each object's, in the order of the file."""
    keys: list[tuple[Any, Place]] = []
    for section, content in root.node.value if root.is_mapping else []:
        keys.append((section.start_mark, (section.value,)))
        if section.value == "objects" and isinstance(content, yaml.MappingNode):
            keys += [(name.start_mark, ("objects", name.value)) for name, _ in content.value]
    return sorted(keys, key=lambda key: key[0].index)


def _find_comments(data: bytes, root: Entry) -> dict[Place, list[str]]:
    """Return each comment under the entry that it is in or, on a line of its own, before."""
    text = data.decode(yaml.reader.Reader(data).encoding).removeprefix("\ufeff")
    keys = _keys(root)
    lines = [mark.line for mark, _ in keys]
    comments: dict[Place, list[str]] = defaultdict(list)
    last = None
    for token in yaml.scan(text, LOADER):
        if token.start_mark.index == token.end_mark.index < len(text):
            continue  # it stands for indentation, and has no text
        gap = text[last.index if last else 0 : token.start_mark.index]
        for number, line in enumerate(gap.splitlines()):
            if comment := re.search("#.*", line):
                mark = last if last and not number else token.start_mark
                index = bisect_right(lines, mark.line)
                comments[keys[index - 1][1] if last and index else ()].append(comment[0].rstrip())
        last = token.end_mark
    return comments


def _with_comments(text: str, comments: dict[Place, list[str]]) -> str:
    """Put comments above their entries. Those that have lost theirs go to the top."""
    left, lines = dict(comments), text.splitlines(keepends=True)
    for mark, place in reversed(_keys(parse_yaml(text.encode()))):
        lines[mark.line : mark.line] = [f"{' ' * mark.column}{c}\n" for c in left.pop(place, [])]
    return "".join([*(f"{c}\n" for group in left.values() for c in group), *lines])


def _replace(file: Path, data: bytes) -> None:
    """Write beside a file and rename, so that it is never half written."""
    draft = file.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as stream:
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        if file.exists():
            file.open("ab").close()  # a rename alone would replace a read-only file
            shutil.copymode(file, draft)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
