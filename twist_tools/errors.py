"""The errors that twist_tools raises. Each names the value at fault and what was expected."""

from collections.abc import Collection, Iterator, Mapping, Set
from difflib import get_close_matches
from itertools import islice
from string import ascii_lowercase, digits

# These bound the work of `suggest`, which a node calls in its control loop.
MAX_EDITS = 3000  # about every single edit of a name of 38 characters
MAX_RANKED = 100  # known names that are ranked by their shared letter pairs
MAX_COMPARED = 4  # of those, the best that difflib then compares
MAX_NAME_LENGTH = 200
MAX_COMPARED_LENGTH = 32


class TwistToolsError(Exception):
    """Base class of every error raised for bad input."""


class InvalidInputError(TwistToolsError, ValueError):
    """An argument, parameter or message field has the wrong shape, type or value."""


class URDFError(InvalidInputError):
    """A robot's description cannot be read, or does not hold the chain that was asked for."""


class GeometryError(URDFError):
    """A robot's collision shapes cannot be loaded. Its kinematics are not affected."""


class GimbalLockError(TwistToolsError, ArithmeticError):
    """Euler angles have no finite rates here. Takes the text, and the `index` in the stack."""

    def __init__(self, text: str, index: int = 0) -> None:
        super().__init__(text)
        self.index = index


def as_flag(value: object, name: str) -> bool:
    """Check the argument `name`. Text such as "false" would otherwise count as true."""
    if hasattr(value, "__len__") or value not in (True, False):
        raise InvalidInputError(f"{name} is {value!r:.80}; expected True or False")
    return bool(value)


def shortened(name: str) -> str:
    """Return a name cut to a length that suits an error's text."""
    return name if len(name) <= MAX_NAME_LENGTH else f"{name[:MAX_NAME_LENGTH]}…"


def suggest(name: str, known: Collection[str]) -> str:
    """Return a phrase that lists the known names nearest to a misspelt one.

    For a set or a mapping, the time does not depend on the number or the length of the names:
    single edits of `name` are looked up in it (Norvig, "How to Write a Spelling Corrector"), and
    only its first `MAX_RANKED` names are searched for a looser match.
    """
    edits = islice(_single_edits(name) if len(name) <= MAX_NAME_LENGTH else (), MAX_EDITS)
    if isinstance(known, Set | Mapping):
        near = sorted(set(filter(known.__contains__, edits)))
    else:
        near = sorted(set(edits).intersection(known))
    first = list(islice(known, MAX_RANKED))
    if near := near[:MAX_COMPARED] or _similar(name, first):
        return f"did you mean {' or '.join(repr(shortened(entry)) for entry in near)}?"
    listed = ", ".join(map(repr, sorted(map(shortened, first))[:8]))
    more = f" and {len(known) - 8} more" if len(known) > 8 else ""
    return f"known names: {listed or 'none'}{more}"


def _single_edits(name: str) -> Iterator[str]:
    """Yield a name with one character deleted, swapped, replaced or inserted; the end first."""
    splits = [(name[:i], name[i:]) for i in range(len(name), -1, -1)]
    yield name.lower()
    for head, tail in splits:
        yield head + tail[1:]
        yield head + tail[1:2] + tail[:1] + tail[2:]
        yield head + tail[:1].swapcase() + tail[1:]
    for head, tail in splits:
        for rest in tail[1:], tail:
            yield from [head + letter + rest for letter in f"{ascii_lowercase}{digits}_"]


def _similar(name: str, known: list[str]) -> list[str]:
    """Return the names that difflib finds close, among those that share most letter pairs."""
    ends = {entry[-MAX_COMPARED_LENGTH:]: entry for entry in known}
    end = name[-MAX_COMPARED_LENGTH:]
    pairs = {end[i : i + 2] for i in range(len(end))}
    ranked = sorted(ends, key=lambda other: (-sum(map(other.__contains__, pairs)), len(other)))
    return [ends[match] for match in get_close_matches(end, ranked[:MAX_COMPARED], 4, 0.5)]
