"""One frame's twist relative to another, from the history of their poses."""

from typing import Any

import cython
import numpy as np

from twist_tools import spatial
from twist_tools.errors import InvalidInputError
from twist_tools.frames.types import TransformError, Transforms
from twist_tools.spatial.kernels.arrays import SINGLE, as_pose, new_items
from twist_tools.spatial.kernels.lie import se3_log
from twist_tools.spatial.kernels.motion import six_scale, six_store
from twist_tools.spatial.kernels.poses import se3_compose
from twist_tools.spatial.types import FloatArray

Name = Any  # a frame's name; annotated `str`, Cython would raise TypeError for subclasses

WINDOW = 0.02  # s; short against a robot's motion, long against the jitter of stamps


def change_of_view(
    frames: Transforms,
    target: Name,
    source: Name,
    stamp: Any,
    output_point: Name,
    input_point: Name,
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
    body: Name,
    reference: Name,
    stamp: Any = 0,
    *,
    axes: Name = "",
    point: Name = "",
    window: Any = WINDOW,
) -> FloatArray:
    """Return the twist (v, ω) of the frame `body` relative to the frame `reference`.

    It is in the axes of the frame `axes` and about the origin of the frame `point`; both default
    to `body`. In those, it is log6(T(t₀)⁻¹ T(t₁)) / (t₁ − t₀) for T = T_reference_body. The
    `window` t₁ − t₀, in seconds, is centred on the stamp as far as the history allows.
    """
    if not 1e-6 <= window <= 1e6:
        raise InvalidInputError(f"window is {window!r}; expected 1e-06 to 1e+06 seconds")
    twist = body_twist(frames, body, reference, stamp, window)
    twist = np.zeros(6) if twist is None else twist
    axes, point = axes or body, point or body
    if axes == point == body:
        return twist
    return spatial.transform_twist(change_of_view(frames, axes, body, stamp, point, body), twist)


def body_twist(
    frames: Transforms, body: Name, reference: Name, stamp: cython.longlong, window: float = WINDOW
) -> FloatArray | None:
    """Return `relative_twist` in the body's own axes, or None if the two are fixed together."""
    newest: cython.longlong = frames.latest(reference, body)
    if not newest:
        return None
    if not 0 < stamp <= newest:
        frames.lookup(reference, body, stamp)  # raises for a stale transform or a future stamp
    stamp = stamp or newest
    width = cython.cast(cython.longlong, 1e9 * window + 0.5)
    end: cython.longlong = min(stamp + width // 2, newest)
    start: cython.longlong = max(end - width, 1)
    try:
        T_start_reference = frames.lookup(body, reference, start)
    except TransformError:
        if stamp == newest:
            raise
        start, end = stamp, min(stamp + width, newest)
        T_start_reference = frames.lookup(body, reference, start)
    T_reference_end = as_pose(frames.lookup(reference, body, end), "T")
    step = se3_log(se3_compose(as_pose(T_start_reference, "T"), T_reference_end))
    twist = new_items(SINGLE, 6, 0)
    six_store(six_scale(1e9 / max(end - start, 1), step), twist.data, 1)
    return twist.array
