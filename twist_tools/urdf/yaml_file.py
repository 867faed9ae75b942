"""YAML files, read by what each entry should be, with errors that give the line.

Scalars are not typed by YAML 1.1's rules, under which 1e-3 is text and the name `no` is false.
"""

import math
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import yaml

from twist_tools import spatial
from twist_tools.errors import InvalidInputError, suggest
from twist_tools.urdf.attributes import NUMBER
from twist_tools.urdf.document import read_file

MAX_BYTES = 2 * 2**20
MAX_DEPTH = 32
POSE_KEYS = {"xyz": 3, "rpy": 3, "quat_xyzw": 4}  # with the length of each one's list
HINTS = {
    "\t": "indent with spaces, not tabs",
    "\xa0": "replace the file's no-break spaces with plain ones",
    "```": "remove the ``` lines",
}
LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class Entry:
    """A YAML node, with the key that it stands under."""

    def __init__(self, node: Any, key: str) -> None:
        self.node, self.key = node, key

    def error(self, problem: str) -> InvalidInputError:
        return InvalidInputError(f"line {self.node.start_mark.line + 1}: {problem}")

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Put this entry's line before an error that has none."""
        try:
            yield
        except InvalidInputError as error:
            raise self.error(f"in {self.key}, {error}") from None

    def check_version(self, known: int) -> None:
        """Refuse a file whose `version` is another. One without it is of the first."""
        if (entry := self.mapping().get("version")) and entry.number() != known:
            raise entry.error(f"version is {entry.text()}; this twist_tools reads version {known}")

    def _mismatch(self, expected: str) -> InvalidInputError:
        kinds = {"sequence": f"a list of {len(self.node.value)}", "mapping": "a mapping"}
        found = kinds.get(self.node.id) or f"{self.node.value!r:.80}"
        return self.error(f"{self.key} is {found}; expected {expected}")

    @property
    def is_empty(self) -> bool:
        return bool(self.node.tag == "tag:yaml.org,2002:null")

    @property
    def is_scalar(self) -> bool:
        return isinstance(self.node, yaml.ScalarNode)

    @property
    def is_mapping(self) -> bool:
        return isinstance(self.node, yaml.MappingNode)

    def mapping(self, known: Collection[str] | None = None) -> dict[str, "Entry"]:
        """Return the entries by key. Given `known`, any other key is an error."""
        if self.is_empty:
            return {}
        if not self.is_mapping:
            raise self._mismatch("key: value pairs")
        entries: dict[str, Entry] = {}
        for key_node, value in self.node.value:
            key = Entry(key_node, f"a key of {self.key}")
            name = key.text()
            if name in entries:
                raise key.error(f"{name!r} is given twice")
            if known is not None and name not in known and name != "<<":
                raise key.error(f"{name!r} is unknown in {self.key}; {suggest(name, known)}")
            entries[name] = Entry(value, name)
        merged = entries.pop("<<").mapping(known) if "<<" in entries else {}
        return merged | entries

    def items(self) -> list["Entry"]:
        if self.is_empty:
            return []
        if not isinstance(self.node, yaml.SequenceNode):
            raise self._mismatch("a list")
        return [Entry(node, f"an entry of {self.key}") for node in self.node.value]

    def text(self) -> str:
        if not self.is_scalar or not self.node.value:
            raise self._mismatch("a name")
        return str(self.node.value)

    def flag(self) -> bool:
        flags = yaml.constructor.SafeConstructor.bool_values
        if not self.is_scalar or self.node.value.lower() not in flags:
            raise self._mismatch("true or false")
        return bool(flags[self.node.value.lower()])

    def number(self) -> float:
        """Return a number. As in xacro's YAML files, `!degrees` converts it to radians."""
        text = self.node.value.lower().replace(".inf", "inf") if self.is_scalar else ""
        if not NUMBER.fullmatch(text.strip()):
            raise self._mismatch("a number, with a point for decimals and no unit")
        if self.node.tag.startswith("!") and self.node.tag not in ("!degrees", "!radians"):
            raise self.error(f"the tag {self.node.tag} is unknown; expected !degrees or none")
        return math.radians(float(text)) if self.node.tag == "!degrees" else float(text)

    def numbers(self, count: int) -> list[float]:
        if not isinstance(self.node, yaml.SequenceNode) or len(self.node.value) != count:
            raise self._mismatch(f"[{count} numbers], with commas between and points for decimals")
        return [entry.number() for entry in self.items()]

    def pose(self, known: Collection[str] | None = None) -> spatial.FloatArray:
        """Return the pose that a mapping's `POSE_KEYS` give. `known` is as for `mapping`."""
        fields = self.mapping(known)
        numbers = {key: fields[key].numbers(n) for key, n in POSE_KEYS.items() if key in fields}
        with self.blamed():
            return spatial.pose(numbers.pop("xyz", (0.0, 0.0, 0.0)), **numbers)


def read_yaml(path: str | os.PathLike[str], max_bytes: int = MAX_BYTES) -> Entry:
    return parse_yaml(read_file(path, max_bytes))


def parse_yaml(data: bytes) -> Entry:
    try:
        depth = 0
        for event in yaml.parse(data, LOADER):  # libyaml's composer recurses without a limit
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_DEPTH:
                raise InvalidInputError(f"it is nested deeper than the limit of {MAX_DEPTH}")
        root = yaml.compose(data, LOADER)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = "".join(f"; {cure}" for text, cure in HINTS.items() if text.encode() in data)
        raise InvalidInputError(f"line {line} is not valid YAML: {error.problem}{hint}") from None
    except yaml.YAMLError as error:
        cause = str(error).splitlines()[0]
        raise InvalidInputError(f"it is not text ({cause}); save it as UTF-8") from None
    if root is None:
        raise InvalidInputError("it is empty")
    return Entry(root, "the file")
