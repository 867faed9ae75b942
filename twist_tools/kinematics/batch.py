"""Many solves at once, on every core."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twist_tools.kinematics._solve import make_result
from twist_tools.kinematics.status import Status
from twist_tools.spatial import FloatArray

CHUNK = 256  # goals that a thread takes at a time; the size of the array in `Batch.solve`


@dataclass(frozen=True, eq=False)
class IKResults:
    """The fields of `IKResult`, as arrays with one entry a result.

    An index gives an `IKResult`; a slice, a mask or a list of indices gives `IKResults`. It is
    true if it has results and every one is a success.
    """

    success: NDArray[np.bool_]
    status: NDArray[np.int32]
    q: FloatArray
    position_error: FloatArray
    orientation_error: FloatArray
    iterations: NDArray[np.int32]
    _snapshot: Any = field(default=None, repr=False)  # names the bodies of a collision

    @classmethod
    def from_outcomes(cls, q: FloatArray, outcomes: Any, snapshot: Any) -> "IKResults":
        distances, angles, iterations, status = (outcomes[name] for name in outcomes.dtype.names)
        return cls(status == Status.SUCCESS, status, q, distances, angles, iterations, snapshot)

    def __len__(self) -> int:
        return len(self.q)

    def __bool__(self) -> bool:
        return bool(len(self) and self.success.all())

    def __getitem__(self, i: Any) -> Any:
        arrays = self.status, self.q, self.position_error, self.orientation_error, self.iterations
        status, q, distance, angle, iterations = (array[i] for array in arrays)
        if np.ndim(status) == 0:
            return make_result(status, q, distance, angle, iterations, self._snapshot)
        return IKResults(self.success[i], status, q, distance, angle, iterations, self._snapshot)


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
