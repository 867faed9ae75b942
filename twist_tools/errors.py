"""The errors that twist_tools raises. Each names the value at fault and what was expected."""

from collections.abc import Iterable


class TwistToolsError(Exception):
    """Base class of every error raised for bad input."""


class InvalidInputError(TwistToolsError, ValueError):
    """An argument, parameter or message field has the wrong shape, type or value."""


class URDFError(InvalidInputError):
    """A robot's description cannot be read, or does not hold the chain that was asked for."""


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


def suggest(name: str, known: Iterable[str]) -> str:
    """Return a phrase that lists the known names nearest to a misspelt one."""
    from difflib import get_close_matches

    names = sorted(known)
    near = get_close_matches(name, names, n=4, cutoff=0.5)
    if near:
        return f"did you mean {' or '.join(map(repr, near))}?"
    more = f" and {len(names) - 8} more" if len(names) > 8 else ""
    return f"known names: {', '.join(map(repr, names[:8])) or 'none'}{more}"
