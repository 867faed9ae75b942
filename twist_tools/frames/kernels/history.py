"""One frame's recent poses in its parent, in the order of their stamps."""

from typing import Any

import cython
from cython.cimports.cpython.mem import PyMem_Realloc
from cython.cimports.libc.string import memmove

from twist_tools.frames.types import JUMP_BACK
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.lie import se3_exp, so3_log
from twist_tools.spatial.kernels.motion import Vec6
from twist_tools.spatial.kernels.poses import SE3
from twist_tools.spatial.kernels.rotations import Quat, quat_to_rotation
from twist_tools.spatial.kernels.vectors import (
    Vec3,
    mat_multiply,
    mat_transpose,
    vec_add_scaled,
    vec_scale,
    vec_sub,
    vec_zero,
)

MAX_SAMPLES = cython.declare(cython.Py_ssize_t, 65536)
MAX_LATENESS = cython.declare(cython.longlong, JUMP_BACK)
MAX_LATE_RUN = cython.declare(cython.int, 5)  # late samples in rising order that count as a jump

# T_parent_child at `stamp` (ns). `received` is in seconds, on the tree's own clock.
TfSample: Any = cython.struct(
    stamp=cython.longlong, received=cython.double, parent=cython.Py_ssize_t, t=Vec3, q=Quat
)
TfSamplePointer: Any = cython.typedef(cython.pointer(TfSample))

# `samples` points into `block`. After its `count` samples come `hidden` more, which may date from
# before a jump back in time. The last `late_run` samples came out of order, with stamps from
# `late_start` to `late_end`. `end` repeats the last sample's stamp, hidden or not, or is 0.
# Adding a sample then need not read the last, which has left the processor's cache by then.
History: Any = cython.struct(
    block=TfSamplePointer,
    capacity=cython.Py_ssize_t,
    samples=TfSamplePointer,
    count=cython.Py_ssize_t,
    hidden=cython.Py_ssize_t,
    end=cython.longlong,
    late_run=cython.int,
    late_start=cython.longlong,
    late_end=cython.longlong,
)
HistoryPointer: Any = cython.typedef(cython.pointer(History))


@kernel
def history_newest(history: HistoryPointer) -> cython.longlong:
    """Return the newest stamp, or 0 if there is none."""
    if not history.hidden:
        return history.end
    return history.samples[history.count - 1].stamp if history.count else 0


@kernel
def history_truncate(history: HistoryPointer, count: cython.Py_ssize_t) -> cython.void:
    """Keep the oldest samples, and no hidden one."""
    history.count, history.hidden = count, 0
    history.end = history.samples[count - 1].stamp if count else 0


@kernel
def history_rank(history: HistoryPointer, stamp: cython.longlong) -> cython.Py_ssize_t:
    """Return the number of samples at or before `stamp`. The search starts from the newest."""
    high: cython.Py_ssize_t = history.count
    low: cython.Py_ssize_t = high
    step: cython.Py_ssize_t = 1
    while low > 0 and history.samples[low - 1].stamp > stamp:
        high = low - 1
        low = max(low - step, 0)
        step *= 2
    while low < high:
        middle: cython.Py_ssize_t = (low + high) // 2
        if history.samples[middle].stamp <= stamp:
            low = middle + 1
        else:
            high = middle
    return low


@cython.cfunc
@cython.exceptval(-1)
def history_make_room(history: HistoryPointer) -> cython.int:
    """Ensure that one more sample fits at the end, where none are hidden."""
    start: cython.Py_ssize_t = history.samples - history.block
    if start + history.count < history.capacity:
        return 0
    if 4 * start <= history.capacity:
        capacity: cython.Py_ssize_t = history.capacity + history.capacity // 2 + 1
        block = PyMem_Realloc(history.block, capacity * cython.sizeof(TfSample))
        if not block:
            raise MemoryError
        history.block = cython.cast(TfSamplePointer, block)
        history.capacity = capacity
    memmove(history.block, history.block + start, history.count * cython.sizeof(TfSample))
    history.samples = history.block
    return 0


@cython.cfunc
@cython.exceptval(-1)
def history_place(history: HistoryPointer, sample: TfSample) -> cython.Py_ssize_t:
    """Insert a sample in order, replacing one of equal stamp. Return how many are newer."""
    is_last: cython.bint = not history.count or sample.stamp > history.end
    rank = history.count if is_last else history_rank(history, sample.stamp)
    newer: cython.Py_ssize_t = history.count - rank
    if is_last:
        history.end = sample.stamp
    if is_last or not rank or history.samples[rank - 1].stamp != sample.stamp:
        history_make_room(history)
        memmove(history.samples + rank + 1, history.samples + rank, newer * cython.sizeof(TfSample))
        history.count += 1
    history.samples[history.count - newer - 1] = sample
    return newer


@kernel
def history_hide(history: HistoryPointer, count: cython.Py_ssize_t) -> cython.void:
    """Exclude the newest samples from lookups, until `history_settle`."""
    history.count -= count
    history.hidden += count


@kernel
def history_settle(history: HistoryPointer, stamp: cython.longlong) -> cython.Py_ssize_t:
    """Restore the hidden samples if the next stamp follows them, or else return how many are lost.

    The stamps resume after a single late sample, but not after a jump back in time.
    """
    lost = history.hidden if stamp < history.end else 0
    if history.hidden:
        history_truncate(history, history.count + history.hidden - lost)
    return lost


@cython.cfunc
@cython.exceptval(-1)
def history_add(history: HistoryPointer, sample: TfSample, span: cython.longlong) -> cython.bint:
    """Add a sample to a settled history of `span` ns. Return whether time has jumped back."""
    before = history_newest(history)
    late: cython.bint = history.count > 0 and sample.stamp < before
    if not late:
        history.late_run = 0
    elif history.late_run and sample.stamp > history.late_end:
        history.late_run += 1
    else:
        history.late_run = 1
        history.late_start = sample.stamp
    history.late_end = sample.stamp

    jumped: cython.bint = history.late_run == MAX_LATE_RUN
    if jumped:  # the samples from before and after the jump are mixed by now
        history_truncate(history, history_rank(history, history.late_start - 1))
    newer = history_place(history, sample)
    if late and before - sample.stamp > MAX_LATENESS:
        jumped = True
        history_hide(history, newer)

    # One stamp far in the future must not push all the others out.
    newest = history_newest(history)
    oldest = (before if newest - before > span else newest) - span
    while history.count > MAX_SAMPLES or (history.count > 1 and history.samples[0].stamp < oldest):
        history.samples += 1
        history.count -= 1
    if jumped:
        history.late_run = 0
    return jumped


@kernel
def sample_pose(sample: TfSamplePointer) -> SE3:
    return SE3(quat_to_rotation(sample.q), sample.t)


@kernel
def pose_interpolate(T_start: SE3, T_end: SE3, ratio: float) -> SE3:
    """Move along the straight line and the shortest arc: tf2's lerp and slerp."""
    turn = so3_log(mat_multiply(mat_transpose(T_start.R), T_end.R)).omega
    return SE3(
        mat_multiply(T_start.R, se3_exp(Vec6(vec_zero(), vec_scale(ratio, turn))).R),
        vec_add_scaled(T_start.t, ratio, vec_sub(T_end.t, T_start.t)),
    )
