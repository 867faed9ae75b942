"""Settings that carry their own description and range, so that each is stated once.

A frozen dataclass derives from `Settings` and makes its fields with `setting`. The library
constructs it directly; a node declares its fields as parameters (`ros/common/parameters.py`).
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, TypeVar, get_args, get_origin

from twist_tools.errors import InvalidInputError

S = TypeVar("S", bound="Settings")

_KINDS: dict[type, tuple[type, str]] = {
    bool: (bool, "true or false"),
    int: (Integral, "a whole number"),
    float: (Real, "a number"),
    str: (str, "text (put it in quotes)"),
}


@dataclass(frozen=True)
class SettingRule:
    """What a setting means, and the values that it, or each entry of it, may take."""

    description: str
    limits: tuple[float, float] | None
    choices: tuple[str, ...]

    def check(self, name: str, kind: Any, value: object) -> Any:
        """Return `value` as `kind`: bool, int, float, str, or a tuple of one of those."""
        if get_origin(kind) is tuple:
            listed = not isinstance(value, str) and hasattr(value, "__iter__")
            entries: Any = value if listed else [value]
            return tuple(self.check(f"an entry of {name}", get_args(kind)[0], e) for e in entries)
        accepted, expected = _KINDS[kind]
        if not isinstance(value, accepted) or (isinstance(value, bool) and kind is not bool):
            raise InvalidInputError(f"{name} is {value!r}; expected {expected}")
        checked = kind(value)
        if self.limits and not self.limits[0] <= checked <= self.limits[1]:
            low, high = self.limits
            raise InvalidInputError(f"{name} is {value!r}; expected {low:g} to {high:g}")
        if kind is float and not math.isfinite(checked):
            raise InvalidInputError(f"{name} is {value!r}; expected a finite number")
        if self.choices and checked not in self.choices:
            choices = ", ".join(filter(None, self.choices))
            raise InvalidInputError(f"{name} is {value!r}; expected one of {choices}")
        return checked


def setting(
    default: Any,
    description: str,
    *,
    limits: tuple[float, float] | None = None,
    choices: tuple[str, ...] = (),
) -> Any:
    """Return a field for a `Settings` dataclass. Give the unit in the description."""
    return field(default=default, metadata={"rule": SettingRule(description, limits, choices)})


@dataclass(frozen=True)
class Settings:
    """Checks and converts every field on construction."""

    def __post_init__(self) -> None:
        for entry in fields(self):
            value = entry.metadata["rule"].check(entry.name, entry.type, getattr(self, entry.name))
            object.__setattr__(self, entry.name, value)

    @classmethod
    def from_parameters(cls: type[S], given: Mapping[str, object], group: str = "") -> S:
        """Take each field from `given`: as `group.field` if that is there, or else as `field`."""
        values = {
            entry.name: given[name]
            for entry in fields(cls)
            for name in (entry.name, f"{group}.{entry.name}")
            if name in given
        }
        try:
            return cls(**values)
        except InvalidInputError as error:
            where = f" of {group!r}" if group else ""
            raise InvalidInputError(f"bad parameter{where}: {error}") from None

    @classmethod
    def or_default(cls: type[S], given: object) -> S:
        """Check an optional argument that should be of this class."""
        if given is not None and not isinstance(given, cls):
            raise InvalidInputError(f"got a {type(given).__name__}; expected {cls.__name__}")
        return given or cls()
