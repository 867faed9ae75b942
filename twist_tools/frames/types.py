"""The `Transforms` protocol and its errors."""

from typing import NamedTuple, Protocol

from twist_tools.errors import InvalidInputError, TwistToolsError, shortened, suggest
from twist_tools.spatial import FloatArray

JUMP_BACK = 500_000_000  # ns; a stamp that goes back by more than this is a jump back in time

# What a frame tree reports about its input.
BAD_TRANSFORM = "bad transform"
TIME_JUMP = "time jump"
CHANGING_PARENT = "changing parent"
TWO_PARENTS = "two parents"


class Parent(NamedTuple):
    """A frame's parent. If it is not static: the newest stamp, and the seconds since a sample."""

    name: str
    static: bool
    stamp: int
    age: float


class NotFiniteError(InvalidInputError):
    """A message holds NaN or infinity where it must have numbers, or its result would."""


class TransformError(TwistToolsError, LookupError):
    """A transform is not known, or not yet. The text names the frames and the cure."""


class UnknownFrameError(TransformError):
    """Takes (target, source, unknown frame, the set of known frames). Its text is made lazily."""

    def __str__(self) -> str:
        target, source, name, known = self.args
        hint = suggest(name, known) if known else "no transform has come at all"
        target, source, name = map(shortened, (target, source, name))
        return (
            f"no transform from {source!r} to {target!r}: the frame {name!r} is unknown; "
            f"publish it on /tf or /tf_static, or correct the name ({hint})"
        )


class Transforms(Protocol):
    """A `FrameTree`, or an adapter of a stock tf2 buffer."""

    def lookup(self, target: str, source: str, stamp: int = 0) -> FloatArray:
        """Return T_target_source at a stamp in ns (0: the latest), or raise `TransformError`."""

    def latest(self, target: str, source: str) -> int:
        """Return the newest stamp that all moving transforms between two frames have; 0 if none."""
