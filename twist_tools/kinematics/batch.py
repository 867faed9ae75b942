"""Many solves at once, on every core."""

import os
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from twist_tools.kinematics._solve import IKResult, make_result
from twist_tools.spatial import FloatArray

CHUNK = 256  # goals that a thread takes at a time; the size of the array in `Batch.solve`


@dataclass(frozen=True, eq=False)
class IKResults:
    """The fields of `IKResult`, as arrays with one entry a goal. Indexing gives an `IKResult`."""

    success: NDArray[np.bool_]
    status: NDArray[np.int32]
    q: FloatArray
    position_error: FloatArray
    orientation_error: FloatArray
    iterations: NDArray[np.int32]

    def __len__(self) -> int:
        return len(self.q)

    def __getitem__(self, i: int) -> IKResult:
        errors = self.position_error[i], self.orientation_error[i]
        return make_result(self.status[i], self.q[i], *errors, self.iterations[i])


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_chunks(
    work: Callable[[int, int], None], count: int, threads: int | None = None, chunk: int = CHUNK
) -> None:
    """Call `work(start, stop)` for each chunk of `count` items, by default on every core."""
    starts = range(0, count, chunk)
    stops = (min(start + chunk, count) for start in starts)
    if threads == 1 or count <= chunk:
        list(map(work, starts, stops))
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(threads or usable_cores()) as pool:
        list(pool.map(work, starts, stops))
