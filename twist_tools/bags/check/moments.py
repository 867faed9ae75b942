"""Sums of products of a measured twist and one from poses, which take constant memory.

Both are resampled on one grid and smoothed alike. The sums are kept for every time offset, and
are enough for the least-squares residual in any axes that are fixed to the body or the world.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from twist_tools.spatial import FloatArray

STEP = 0.01  # s, of the grid
REACH = 50  # steps, of the largest time offset
OFFSETS = STEP * np.arange(-REACH, REACH + 1)
SMOOTHING = 21  # steps, of the moving average
STRIDE = 5  # steps between the points that are summed
MAX_STEPS = 60_000  # of one piece; stray stamps must not stretch the grid
MAX_GAP = 0.5  # s, or three periods of a slower stream; a longer one is not interpolated


class Series(NamedTuple):
    """Samples at times in seconds."""

    times: FloatArray
    values: FloatArray


class Excerpt(NamedTuple):
    """On one grid: the measured twist, and the poses' in the body's and in the world's axes."""

    times: FloatArray
    measured: FloatArray  # (N, 6)
    expected: FloatArray  # (N, 2, 6)


@dataclass
class Moments:
    """Indexed by part (linear, angular), base (body, world), offset and axes, in that order."""

    count: int = 0
    measured_axes: FloatArray = field(default_factory=lambda: np.zeros((2, 3)))  # 1 if not NaN
    measured: FloatArray = field(default_factory=lambda: np.zeros((2, 3)))
    cross: FloatArray = field(default_factory=lambda: np.zeros((2, 2, len(OFFSETS), 3, 3)))
    expected: FloatArray = field(default_factory=lambda: np.zeros((2, 2, len(OFFSETS), 3, 3)))
    sample: Excerpt | None = None  # the piece with the most motion, for a plot
    _sample_energy: float = -1.0

    def add(self, measured: Series, expected: Series) -> None:
        """Add a piece of the recording. `expected` has a body and a world twist in each row."""
        earliest = np.median(measured.times) - STEP * MAX_STEPS / 2
        start = max(measured.times.min(), expected.times.min(), earliest)
        end = min(measured.times.max(), expected.times.max())
        steps = min(int((end - start) / STEP), MAX_STEPS)
        if steps < len(OFFSETS) + SMOOTHING:
            return
        grid = start + STEP * np.arange(steps)
        present = np.isfinite(measured.values).any(0)
        m = _resampled(Series(measured.times, np.where(present, measured.values, 0.0)), grid)
        r = _resampled(expected, grid)
        windows = sliding_window_view(r, len(OFFSETS), 0)[::STRIDE]
        centres = m[REACH:-REACH:STRIDE]
        good = np.isfinite(windows).all((1, 2)) & np.isfinite(centres).all(1)
        by_part = windows[good].reshape(-1, 2, 2, 3, len(OFFSETS)).transpose(2, 1, 4, 0, 3)
        centres = centres[good].reshape(-1, 2, 3).transpose(1, 2, 0)
        self.count += int(good.sum())
        self.measured_axes = np.maximum(self.measured_axes, present.reshape(2, 3))
        self.measured += np.square(centres).sum(2)
        self.cross += centres[:, None, None] @ by_part
        self.expected += by_part.swapaxes(3, 4) @ by_part
        if (energy := float(np.nansum(np.square(r)))) > self._sample_energy:
            times = grid[SMOOTHING // 2 :][: len(m)]
            self.sample, self._sample_energy = Excerpt(times, m, r.reshape(-1, 2, 6)), energy


def _resampled(series: Series, grid: FloatArray) -> FloatArray:
    """Return a moving average on the grid, with NaN in and around gaps."""
    order = np.argsort(series.times, kind="stable")
    times, values = series.times[order], series.values[order]
    out = np.column_stack([np.interp(grid, times, column) for column in values.T])
    steps = np.diff(times)
    within = np.clip(np.searchsorted(times, grid) - 1, 0, len(steps) - 1)
    out[steps[within] > max(MAX_GAP, 3 * float(np.median(steps)))] = np.nan
    return np.asarray(sliding_window_view(out, SMOOTHING, 0).mean(2))
