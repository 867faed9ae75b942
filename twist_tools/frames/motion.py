"""One frame's twist relative to another, from the history of their poses."""

import numpy as np

from twist_tools import spatial
from twist_tools.errors import InvalidInputError
from twist_tools.frames.types import TransformError, Transforms
from twist_tools.spatial import FloatArray

WINDOW = 0.02  # s; short against a robot's motion, long against the jitter of stamps


def change_of_view(
    frames: Transforms, target: str, source: str, stamp: int, output_point: str, input_point: str
) -> FloatArray:
    """Return the pose whose adjoint changes a twist's axes and its reference point.

    The axes go from `source`'s to `target`'s, and the point from the origin of `input_point` to
    that of `output_point`: R = R_target_source and t = t_target_input − t_target_output.
    """
    T = frames.lookup(target, source, stamp)
    if input_point == output_point:
        T[:3, 3] = 0.0
        return T
    if input_point != source:
        T[:3, 3] = frames.lookup(target, input_point, stamp)[:3, 3]
    if output_point != target:
        T[:3, 3] -= frames.lookup(target, output_point, stamp)[:3, 3]
    return T


def relative_twist(
    frames: Transforms,
    body: str,
    reference: str,
    stamp: int = 0,
    *,
    axes: str = "",
    point: str = "",
    window: float = WINDOW,
) -> FloatArray:
    """Return the twist (v, ω) of the frame `body` relative to the frame `reference`.

    It is in the axes of the frame `axes` and about the origin of the frame `point`; both default
    to `body`. In those, it is log6(T(t₀)⁻¹ T(t₁)) / (t₁ − t₀) for T = T_reference_body. The
    `window` t₁ − t₀, in seconds, is centred on the stamp as far as the history allows.
    """
    if not 1e-6 <= window <= 1e6:
        raise InvalidInputError(f"window is {window!r}; expected 1e-06 to 1e+06 seconds")
    twist = _body_twist(frames, body, reference, stamp, round(window * 1e9))
    axes, point = axes or body, point or body
    if axes == point == body:
        return twist
    return spatial.transform_twist(change_of_view(frames, axes, body, stamp, point, body), twist)


def _body_twist(
    frames: Transforms, body: str, reference: str, stamp: int, width: int
) -> FloatArray:
    newest = frames.latest(reference, body)
    if not newest:
        return np.zeros(6)
    if not 0 < stamp <= newest:
        frames.lookup(reference, body, stamp)  # raises for a stale transform or a future stamp
    stamp = stamp or newest
    end = min(stamp + width // 2, newest)
    start = max(end - width, 1)
    try:
        T_start_reference = frames.lookup(body, reference, start)
    except TransformError:
        if stamp == newest:
            raise
        start, end = stamp, min(stamp + width, newest)
        T_start_reference = frames.lookup(body, reference, start)
    twist = spatial.log6(T_start_reference.dot(frames.lookup(reference, body, end)))
    twist *= 1e9 / max(end - start, 1)
    return twist
