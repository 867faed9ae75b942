"""The queue for data that arrives before its transform."""

import time
from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

from twist_tools.frames.types import TransformError

Item = TypeVar("Item")


class WaitQueue(Generic[Item]):
    """Holds each item until `attempt(item)` raises no `TransformError`, or for `timeout` seconds.

    After the timeout the item goes to `give_up(item, error)`. Every item is attempted at least
    once. In an `ordered` queue, an item also waits for those ahead of it. The owner calls `retry`
    when a transform arrives and, while anything waits, periodically.
    """

    def __init__(
        self,
        attempt: Callable[[Item], object],
        give_up: Callable[[Item, TransformError], object],
        timeout: float,
        *,
        ordered: bool,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.entries: deque[tuple[Item, float, TransformError | None]] = deque()
        self.last_error: TransformError | None = None
        self._attempt = attempt
        self._give_up = give_up
        self._timeout = timeout
        self._ordered = ordered
        self._clock = clock

    def __len__(self) -> int:
        return len(self.entries)

    def add(self, item: Item, error: TransformError | None = None) -> None:
        """Queue an item. `error` is that of its first attempt, if the caller has made one."""
        if error is not None:
            self.last_error = error.with_traceback(None)
        self.entries.append((item, self._clock() + self._timeout, error))

    def retry(self) -> None:
        """Attempt the waiting items, and give up on those that are overdue."""
        now, entries = self._clock(), self.entries
        for _ in range(len(entries)):
            if not entries:  # a callback has emptied the queue
                return
            item, deadline, error = entries.popleft()
            if error is None or now < deadline:
                try:
                    self._attempt(item)
                    continue
                except TransformError as failure:
                    error = self.last_error = failure.with_traceback(None)
            if now >= deadline:
                self._give_up(item, error)
            elif self._ordered:
                entries.appendleft((item, deadline, error))
                return
            else:
                entries.append((item, deadline, error))

    def take_all(self) -> list[Item]:
        """Empty the queue, and return its items."""
        items = [entry[0] for entry in self.entries]
        self.entries.clear()
        return items
