"""Lists of name:=value, as command lines and parameters give them."""

from collections.abc import Iterable

from twist_tools.errors import InvalidInputError


def parse_assignments(entries: Iterable[str]) -> dict[str, str]:
    """Read entries of the form name:=value or name=value."""
    values = {}
    for entry in filter(None, entries):
        name, equals, value = entry.partition("=")
        if not equals:
            raise InvalidInputError(f"{entry!r} is not of the form name:=value")
        values[name.removesuffix(":").strip()] = value
    return values


def parse_locks(entries: Iterable[str]) -> dict[str, float]:
    """Read entries of the form joint:=position."""
    positions = {}
    for name, text in parse_assignments(entries).items():
        try:
            positions[name] = float(text)
        except ValueError:
            raise InvalidInputError(f"{name!r} is locked at {text!r}; expected a number") from None
    return positions
