"""Frames, and the path between two of them through their common ancestor."""

import cython
from cython.cimports.cpython.mem import PyMem_Free

from twist_tools.frames.kernels.history import (
    History,
    TfSamplePointer,
    history_newest,
    history_rank,
    pose_interpolate,
    sample_pose,
)
from twist_tools.frames.types import TransformError
from twist_tools.spatial.kernels.poses import SE3, se3_between, se3_compose, se3_identity


@cython.final
@cython.internal
@cython.auto_pickle(False)
@cython.cclass
class TfFrame:
    """A frame and the edge to its parent."""

    name: str
    index: cython.Py_ssize_t
    history: History
    static: cython.bint
    parent: cython.Py_ssize_t  # in the sample that came last; −1 for a root
    parent_changes: cython.int  # in quick succession, up to the time `parent_changed`
    parent_changed: float
    static_parent: cython.Py_ssize_t  # −1 if none; kept when another parent sends a moving pose

    # On the tree's clock: when the last sample came, and when the newest stamp last changed.
    received: float
    advanced: float

    # The tree's revision at the last sample, and before and after the last jump back in time.
    revision: cython.longlong
    run_ended: cython.longlong
    run_started: cython.longlong

    # Set by the last `Path.climb` that visited this frame.
    visit: cython.longlong
    above: cython.Py_ssize_t
    rank: cython.Py_ssize_t  # how many samples are at or before the climb's stamp

    def __dealloc__(self) -> None:
        PyMem_Free(self.history.block)


@cython.final
@cython.internal
@cython.auto_pickle(False)
@cython.cclass
class Path:
    """The path between two frames at one stamp. A tree reuses one for all its lookups."""

    frames: list
    span: cython.longlong  # ns; a longer gap is not interpolated
    visit: cython.longlong
    target: TfFrame
    source: TfFrame
    top: TfFrame
    contested: cython.Py_ssize_t  # a frame on the path with a static and a moving parent, or −1
    stamp: cython.longlong  # 0 for each frame's newest sample

    @cython.cfunc
    def name_at(self, index: cython.Py_ssize_t) -> str:
        return cython.cast(TfFrame, self.frames[index]).name

    @cython.cfunc
    def two_parents(self, frame: TfFrame) -> str:
        return (
            f"{frame.name!r} has two parents, {self.name_at(frame.static_parent)!r} on /tf_static "
            f"and {self.name_at(frame.parent)!r} on /tf; stop one of the two or, for a sensor's "
            "odometry, mount the sensor under another name and give that as child_frame"
        )

    @cython.cfunc
    def error(self, reason: str) -> object:
        if self.contested >= 0:
            reason = self.two_parents(self.frames[self.contested])
        ends = f"from {self.source.name!r} to {self.target.name!r}"
        return TransformError(f"no transform {ends}: {reason}")

    @cython.cfunc
    def edge_error(self, frame: TfFrame, reason: str) -> object:
        return self.error(f"{self.up(frame).name!r} → {frame.name!r} {reason}")

    @cython.cfunc
    @cython.inline
    def up(self, frame: TfFrame) -> TfFrame:
        return cython.cast(TfFrame, self.frames[frame.above])

    @cython.cfunc
    def climb(self, frame: TfFrame, goal: TfFrame) -> TfFrame:
        """Follow parents to `goal`, a root, or a frame that the last climb visited; return it."""
        self.visit += 1
        while frame.visit != self.visit - 1:
            if frame.visit == self.visit:
                raise self.error(f"{frame.name!r} is its own ancestor; remove one of the parents")
            frame.visit = self.visit
            if frame is goal or frame.parent < 0:
                break
            if frame.static_parent >= 0 and not frame.static:
                self.contested = frame.index
            history = cython.address(frame.history)
            timeless: cython.bint = frame.static or not self.stamp
            frame.rank = history.count if timeless else history_rank(history, self.stamp)
            frame.above = history.samples[frame.rank - 1].parent if frame.rank else frame.parent
            frame = self.up(frame)
        return frame

    @cython.cfunc
    def trace(self, target: TfFrame, source: TfFrame, stamp: cython.longlong) -> cython.void:
        """Find the common ancestor, `top`."""
        self.target, self.source, self.stamp = target, source, stamp
        self.contested = -1
        self.visit += 1
        source_root = self.climb(source, target)
        self.top = self.climb(target, source)
        if self.top.visit == self.visit:
            raise self.error(
                f"they are in separate trees, under {source_root.name!r} and {self.top.name!r}; "
                "publish a transform that joins them"
            )

    @cython.cfunc
    def latest_below_top(self, frame: TfFrame, latest: cython.longlong) -> cython.longlong:
        while frame is not self.top:
            if not frame.history.count:
                raise self.gap_error(frame)
            newest = history_newest(cython.address(frame.history))
            if newest and (newest < latest or not latest):
                latest = newest
            frame = self.up(frame)
        return latest

    @cython.cfunc
    def latest(self) -> cython.longlong:
        """Return the oldest of the moving edges' newest stamps, or 0 if all are static."""
        return self.latest_below_top(self.target, self.latest_below_top(self.source, 0))

    @cython.cfunc
    def check_age(self, frame: TfFrame, age: float, max_age: float) -> cython.void:
        if age > max_age:
            raise self.edge_error(
                frame,
                f"came {age:.3g} s ago, more than max_tf_age ({max_age:g} s); "
                "keep every moving transform coming, and put fixed ones on /tf_static",
            )

    @cython.cfunc
    def frozen_below_top(self, frame: TfFrame, now: float, max_age: float) -> cython.bint:
        frozen: cython.bint = False
        while frame is not self.top:
            if not frame.static:
                self.check_age(frame, now - frame.received, max_age)
                frozen |= now - frame.advanced > max_age
            frame = self.up(frame)
        return frozen

    @cython.cfunc
    def has_frozen_stamp(self, now: float, max_age: float) -> cython.bint:
        """Tell whether an edge has repeated one stamp for `max_age`. Raise if one is silent."""
        frozen = self.frozen_below_top(self.source, now, max_age)
        return self.frozen_below_top(self.target, now, max_age) or frozen

    @cython.cfunc
    def gap_error(self, frame: TfFrame) -> object:
        """Explain why a frame's history does not cover the stamp."""
        if not frame.history.count:
            return self.edge_error(frame, "has not come since time jumped back; is it published?")
        sample = frame.history.samples + max(frame.rank - 1, 0)
        offset: float = 1e-9 * (self.stamp - sample.stamp)
        if not frame.rank:
            reason = f"starts {-offset:.6g} s after the stamp; stamp the data on the same clock"
        elif offset < 1.0:
            reason = f"ends {offset:.6g} s before the stamp; publish it sooner or raise tf_timeout"
        else:
            reason = f"ends {offset:.6g} s before the stamp; is it published, on the same clock"
        return self.edge_error(frame, reason + ("" if 0.0 < offset < 1.0 else " (use_sim_time)"))

    @cython.cfunc
    def edge_pose(self, frame: TfFrame, now: float, max_age: float) -> SE3:
        """Return T_parent_frame. Refuse a moving one that came over `max_age` before `now`."""
        if not frame.rank:
            raise self.gap_error(frame)
        older: TfSamplePointer = frame.history.samples + frame.rank - 1
        if frame.static:
            return sample_pose(older)
        newer = older
        if self.stamp and self.stamp != older.stamp:
            newer += 1
            if frame.rank == frame.history.count or newer.stamp - older.stamp > self.span:
                raise self.gap_error(frame)
        self.check_age(frame, now - newer.received, max_age)
        if newer == older or newer.parent != older.parent:
            return sample_pose(older)
        ratio = cython.cast(cython.double, self.stamp - older.stamp) / (newer.stamp - older.stamp)
        return pose_interpolate(sample_pose(older), sample_pose(newer), ratio)

    @cython.cfunc
    def pose_in_top(self, frame: TfFrame, now: float, max_age: float) -> SE3:
        T_top_frame = se3_identity()
        while frame is not self.top:
            T_top_frame = se3_compose(self.edge_pose(frame, now, max_age), T_top_frame)
            frame = self.up(frame)
        return T_top_frame

    @cython.cfunc
    def pose(self, now: float, max_age: float) -> SE3:
        """Return T_target_source = T_top_target⁻¹ T_top_source."""
        T_top_source = self.pose_in_top(self.source, now, max_age)
        return se3_between(self.pose_in_top(self.target, now, max_age), T_top_source)
