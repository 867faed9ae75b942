"""The time-indexed frame tree."""

import logging
import time
from collections.abc import Callable, Sequence
from math import inf
from numbers import Real
from typing import Any, SupportsFloat, SupportsIndex

import cython
from cython.cimports.libc.math import INFINITY, isfinite
from numpy.typing import ArrayLike

from twist_tools.errors import InvalidInputError
from twist_tools.frames.kernels.history import (
    MAX_LATENESS,
    TfSample,
    history_add,
    history_hide,
    history_newest,
    history_settle,
    history_truncate,
)
from twist_tools.frames.kernels.paths import Path, TfFrame
from twist_tools.frames.kernels.payload import as_stamp
from twist_tools.frames.motion import WINDOW, Name, relative_twist
from twist_tools.frames.types import (
    BAD_TRANSFORM,
    CHANGING_PARENT,
    TIME_JUMP,
    TWO_PARENTS,
    Parent,
    UnknownFrameError,
)
from twist_tools.spatial.kernels.arrays import as_doubles, as_pose, pose_array, wrap_items
from twist_tools.spatial.kernels.poses import se3_identity
from twist_tools.spatial.kernels.rotations import Quat, quat_from_rotation, quat_is_near_unit
from twist_tools.spatial.kernels.vectors import vec_dot, vec_load
from twist_tools.spatial.types import FloatArray


def log_report(kind: str, text: str) -> None:
    logging.getLogger("twist_tools").warning("%s: %s", kind, text)


@cython.cfunc
def as_frame_name(name: Name) -> str:
    text = str(name).removeprefix("/") if isinstance(name, str) else ""
    if not text:
        raise InvalidInputError(f"a frame's name is {name!r}; expected text that is not empty")
    return text


@cython.cfunc
def as_seconds(value: Any, name: str) -> float:
    if not isinstance(value, Real) or not float(value) > 0.0:
        raise InvalidInputError(f"{name} is {value!r}; expected a positive number of seconds")
    return float(value)


@cython.final
@cython.auto_pickle(False)
@cython.cclass
class FrameTree:
    """The poses of frames over time. It answers as tf2 does, and survives jumps back in time.

    Stamps are whole nanoseconds. Each moving frame keeps `history` seconds. A lookup at stamp 0
    refuses moving transforms that came more than `max_age` seconds ago, by `clock`.
    `report(kind, text)` is told of faults in the input, which by default are logged.
    """

    by_name: dict
    known: set  # the keys of by_name, which errors refer to without a copy
    path: Path
    added: cython.longlong
    max_age: float
    clock: Callable[[], float]
    report: Callable[[str, str], None]

    def __init__(
        self,
        history: SupportsFloat = 10.0,
        max_age: SupportsFloat = inf,
        *,
        clock: Callable[[], float] = time.monotonic,
        report: Callable[[str, str], None] = log_report,
    ) -> None:
        self.by_name = {}
        self.known = set()
        self.path = Path()
        self.path.frames = []
        self.path.span = round(min(as_seconds(history, "history"), 1e9) * 1e9)
        self.max_age = as_seconds(max_age, "max_age")
        self.clock = clock
        self.report = report

    @property
    def names(self) -> list[str]:
        """Every frame that has been seen, as a parent or as a child."""
        return sorted(self.by_name)

    @property
    def revision(self) -> int:
        """A number that grows with every change to the tree."""
        return self.added

    def parent(self, child: Name) -> Parent | None:
        """Return a frame's parent, or None for a root. Of two parents, return the static one."""
        frame = self.find(child)
        if frame is None or frame.parent < 0:
            return None
        if frame.static_parent >= 0:
            return Parent(self.path.name_at(frame.static_parent), True, 0, 0.0)
        stamp = history_newest(cython.address(frame.history))
        return Parent(self.path.name_at(frame.parent), False, stamp, self.clock() - frame.received)

    def insert(
        self, parent: Name, child: Name, T_parent_child: ArrayLike, stamp: SupportsIndex
    ) -> None:
        """Add the pose that a moving frame has at one time."""
        self.add_pose(parent, child, T_parent_child, as_stamp(stamp), False)

    def insert_static(self, parent: Name, child: Name, T_parent_child: ArrayLike) -> None:
        """Set the pose that a frame has at all times."""
        self.add_pose(parent, child, T_parent_child, 0, True)

    def extend(
        self,
        parents: Sequence[str],
        children: Sequence[str],
        stamps: Sequence[int],
        xyz_xyzw: ArrayLike,
        static: cython.bint = False,
    ) -> int:
        """Add N transforms, each a row of a translation and a quaternion. Return how many are good.

        A bad one is reported and left out.
        """
        count: cython.Py_ssize_t = len(children)
        array = as_doubles(xyz_xyzw, "xyz_xyzw")
        shape = cython.cast(object, array).shape
        if shape != (count, 7) or len(parents) != count or len(stamps) != count:
            raise InvalidInputError(
                f"xyz_xyzw has shape {shape}, for {len(parents)} parents, {count} children and "
                f"{len(stamps)} stamps; expected (N, 7) and N of each"
            )
        rows = wrap_items(array, count, 7)
        now: float = self.clock()
        good: cython.Py_ssize_t = 0
        for i in range(count):
            row = rows.at(i)
            t = vec_load(row, 1)
            q = Quat(vec_load(row + 3, 1), row[6])
            try:
                if not (isfinite(vec_dot(t, t)) and quat_is_near_unit(q)):
                    raise InvalidInputError(
                        f"it is {array[i].tolist()}; expected finite numbers and a unit quaternion"
                    )
                self.add(
                    parents[i], children[i], TfSample(as_stamp(stamps[i]), now, 0, t, q), static
                )
                good += 1
            except InvalidInputError as error:
                self.report(BAD_TRANSFORM, f"ignored {parents[i]!r} → {children[i]!r}: {error}")
        return good

    def forget_motion(self) -> None:
        """Drop the moving frames' history and keep the static ones, as when the clock is reset."""
        self.added += 1
        frame: TfFrame
        for frame in self.path.frames:
            if not frame.static:
                history_truncate(cython.address(frame.history), 0)
                frame.run_started = self.added

    def expect_jump_to(self, stamp: SupportsIndex, since: cython.longlong = 1 << 62) -> None:
        """Keep frames that are well ahead of a stamp from answering until their next sample.

        That sample shows whether their history still holds, or is from before a jump back in time.
        Frames that have jumped back after the `revision` `since` are already in the new run.
        """
        when = as_stamp(stamp)
        frame: TfFrame
        for frame in self.path.frames:
            history = cython.address(frame.history)
            in_doubt: cython.bint = not frame.static and frame.run_started <= since
            if in_doubt and history_newest(history) - when > MAX_LATENESS:
                history_hide(history, history.count)

    def cancel_jump(self) -> None:
        """Undo `expect_jump_to`, for frames that have had no sample since."""
        frame: TfFrame
        for frame in self.path.frames:
            history = cython.address(frame.history)
            if not history.count:
                history_settle(history, history.end)

    def lookup(self, target: Name, source: Name, stamp: SupportsIndex = 0) -> FloatArray:
        """Return T_target_source at a stamp, or at the `latest` one for 0.

        Moving transforms are interpolated and never extrapolated. Raises `TransformError`.
        """
        when = as_stamp(stamp)
        path = self.path
        now: float = 0.0 if when else self.clock()
        if not self.trace(target, source, when):
            return pose_array(se3_identity())
        if when:
            return pose_array(path.pose(now, INFINITY))
        latest = path.latest()
        # Where all stamps advance, an old sample is that of a transform which is dated ahead.
        max_age: float = self.max_age if path.has_frozen_stamp(now, self.max_age) else INFINITY
        path.trace(path.target, path.source, latest)
        return pose_array(path.pose(now, max_age))

    def latest(self, target: Name, source: Name) -> int:
        """Return the newest stamp that all moving transforms between two frames have; 0 if none."""
        return self.path.latest() if self.trace(target, source, 0) else 0

    def twist(
        self,
        body: Name,
        reference: Name,
        stamp: SupportsIndex = 0,
        *,
        axes: Name = "",
        point: Name = "",
        window: SupportsFloat = WINDOW,
    ) -> FloatArray:
        """Return the twist (v, ω) of the frame `body` relative to the frame `reference`.

        It is in the axes of the frame `axes` and about the origin of the frame `point`; both
        default to `body`. It is the mean over `window` seconds around the stamp.
        """
        seconds = as_seconds(window, "window")
        when = as_stamp(stamp)
        return relative_twist(self, body, reference, when, axes=axes, point=point, window=seconds)

    @cython.cfunc
    def find(self, name: Name) -> TfFrame:
        frame: Any = self.by_name.get(name) if type(name) is str else None
        if frame is None:
            frame = self.by_name.get(as_frame_name(name))
        return frame

    @cython.cfunc
    def trace(self, target: Name, source: Name, stamp: cython.longlong) -> cython.bint:
        """Find the path between two frames. Return False if they are the same, known or not."""
        target_frame = self.find(target)
        source_frame = self.find(source)
        if target_frame is None or source_frame is None:
            if as_frame_name(target) == as_frame_name(source):
                return False
            unknown = source if source_frame is None else target
            raise UnknownFrameError(target, source, unknown, self.known)
        self.path.trace(target_frame, source_frame, stamp)
        return True

    @cython.cfunc
    def find_or_create(self, name: Name) -> TfFrame:
        frame = self.find(name)
        if frame is None:
            frame = TfFrame()
            frame.name = as_frame_name(name)
            frame.index = len(self.path.frames)
            frame.parent = frame.static_parent = -1
            self.by_name[frame.name] = frame
            self.known.add(frame.name)
            self.path.frames.append(frame)
        return frame

    @cython.cfunc
    def add_pose(
        self, parent: Name, child: Name, pose: object, stamp: cython.longlong, static: cython.bint
    ) -> cython.void:
        T = as_pose(pose, "T_parent_child")
        now: float = self.clock()
        self.add(parent, child, TfSample(stamp, now, 0, T.t, quat_from_rotation(T.R)), static)

    @cython.cfunc
    def add(self, parent: Name, child: Name, sample: TfSample, static: cython.bint) -> cython.void:
        above = self.find_or_create(parent)
        frame = self.find_or_create(child)
        if above is frame:
            raise InvalidInputError(f"{frame.name!r} is its own parent; expected another frame")
        history = cython.address(frame.history)
        if static or frame.static:
            history_truncate(history, 0)
        if static:
            sample.stamp = 0
            frame.static_parent = above.index
        elif frame.static_parent == above.index:
            frame.static_parent = -1
        frame.static = static
        sample.parent = above.index
        before = history.end
        lost = history_settle(history, sample.stamp)
        jumped: cython.bint = lost > 0 and not history.count
        # A loop or a reset returns to the start of the history; late samples fall inside it.
        if lost > 1 and history.count <= 2:
            self.expect_jump_to(sample.stamp, frame.revision if jumped else frame.run_ended)
        newest = history_newest(history)
        jumped |= history_add(history, sample, self.path.span)
        self.added += 1
        if jumped:
            frame.run_ended, frame.run_started = frame.revision, self.added
        frame.revision, frame.received = self.added, sample.received
        if history_newest(history) != newest:
            frame.advanced = sample.received
        if not static and frame.static_parent >= 0:
            frame.parent = above.index
            self.report(TWO_PARENTS, self.path.two_parents(frame))
        elif frame.parent != above.index:
            self.change_parent(frame, above, sample.received)
        if jumped:
            self.report(
                TIME_JUMP,
                f"the stamps of {above.name!r} → {frame.name!r} went back by "
                f"{1e-9 * (before - sample.stamp):.6g} s; following the new ones",
            )

    @cython.cfunc
    def change_parent(self, frame: TfFrame, above: TfFrame, now: float) -> cython.void:
        """Record a new parent. Report three changes, each within 5 s of the last, as a conflict."""
        former = frame.parent
        frame.parent = above.index
        if former < 0:
            return
        frame.parent_changes = (
            min(frame.parent_changes + 1, 3) if now - frame.parent_changed < 5.0 else 1
        )
        frame.parent_changed = now
        if frame.parent_changes == 3:
            other = self.path.name_at(former)
            self.report(
                CHANGING_PARENT,
                f"the parent of {frame.name!r} keeps changing between {other!r} and "
                f"{above.name!r}; a frame has one parent, so stop one of the two publishers",
            )
