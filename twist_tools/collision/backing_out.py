"""Paths that start in contact: the bodies may come apart, and may not go deeper.

The depth of a contact is the length of the shortest shift of one body that parts the two. While
they touch, the path is proved clear with that body so shifted, which bounds their depth by the
first. Once they have parted, they are checked like any other pair.
"""

from collections.abc import Sequence
from functools import partial
from itertools import product
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from twist_tools.collision._checker import Checker
from twist_tools.collision.parts import Part, Rule, list_checks
from twist_tools.spatial import FloatArray

if TYPE_CHECKING:
    from twist_tools.collision.snapshot import Snapshot

Found = tuple[float, int, int]  # a fractional index into a path, and two parts

DIRECTIONS = np.array(
    [np.divide(d, np.linalg.norm(d)) for d in product((0, 1, -1), repeat=3) if any(d)]
)
MAX_DEPTH = 10.0  # m; a contact that is deeper cannot be left
SLACK = 1e-4  # m that a contact may deepen on the way, though not by the end
PARTED = 1e-3  # m of gap from which a pair is checked as usual
SAMPLES = 64  # at least this many points of a path are tried for where a pair has parted


def first_contact(snapshot: "Snapshot", path: FloatArray) -> Found | None:
    """Return the first contact along a path, other than those that it backs out of."""
    checker: Checker = snapshot
    rules = snapshot.rules
    found = []
    while pair := checker.touching_parts(path[0]):
        a, b = pair
        found.append(_back_out(snapshot, a, b, path))
        if found[-1] and not found[-1][0]:
            return found[-1]
        rules = rules.copy()
        rules[a, b] = rules[b : b + 1, a] = Rule.SKIP
        checker = _checker(snapshot, snapshot.parts, rules)
    found.append(checker.contact_along(path))
    return min(filter(None, found), default=None)


def _checker(snapshot: "Snapshot", parts: Sequence[Part], rules: NDArray[np.uint8]) -> Checker:
    checks = list_checks(parts, rules)
    frames, padding = snapshot.layout.frames, snapshot.model.padding
    return Checker(snapshot.chain.dof, frames, list(parts), rules, checks, padding)


def _pair(snapshot: "Snapshot", a: int, b: int, shift: FloatArray) -> Checker:
    """Return a checker of two parts, with the second shifted in its own axes."""
    part, other = snapshot.parts[a], snapshot.parts[b]
    rules = np.array([[Rule.SKIP, snapshot.rules[a, b]]] * (2 if other.frame else 1), np.uint8)
    T_frame_part = other.T_frame_part.copy()
    T_frame_part[:3, 3] += T_frame_part[:3, :3] @ shift
    return _checker(snapshot, [part, other._replace(T_frame_part=T_frame_part)], rules)


def parting(snapshot: "Snapshot", a: int, b: int, q: FloatArray) -> tuple[float, FloatArray]:
    """Return the depth of two parts' contact, and the direction of the second's shift."""
    depths = _pair(snapshot, a, b, np.zeros(3)).parting_shifts(q, DIRECTIONS, MAX_DEPTH)
    return depths.min(), DIRECTIONS[depths.argmin()]


def _back_out(snapshot: "Snapshot", a: int, b: int, path: FloatArray) -> Found | None:
    """Check a path for one pair of parts, which touch at its start."""
    shifted = partial(_pair, snapshot, a, b)
    pair = shifted(np.zeros(3))
    depth, direction = parting(snapshot, a, b, path[0])
    if depth == np.inf:
        return 0.0, a, b
    steps = -(-SAMPLES // len(path))
    indices = np.arange((len(path) - 1) * steps + 1) / steps
    points = np.column_stack([np.interp(indices, np.arange(len(path)), q) for q in path.T])
    parted = next((i for i, q in enumerate(points) if not pair.touching_parts(q, PARTED)), None)
    touching = points if parted is None else points[: parted + 1]
    if deeper := shifted((depth + SLACK) * direction).contact_along(touching):
        return deeper[0] / steps, a, b
    if parted is None:
        ends_deeper = pair.collides(path[-1]) and shifted(depth * direction).collides(path[-1])
        return (len(path) - 1.0, a, b) if ends_deeper else None
    again = pair.contact_along(points[parted:])
    return again and ((parted + again[0]) / steps, a, b)
