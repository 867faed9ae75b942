"""Faults, counted by their reason and logged at a limited rate."""

import math
import time
from collections import Counter
from collections.abc import Callable

LOG_PERIOD = 5.0  # s, for each reason


class Tally:
    """Counts every fault. `texts` has the one last logged for each reason."""

    def __init__(self, log: Callable[[str], object]) -> None:
        self.counts: Counter[str] = Counter()
        self.texts: dict[str, str] = {}
        self._log = log
        self._logged: dict[str, float] = {}

    def add(self, reason: str, detail: object, count: int = 1) -> None:
        """Count a fault. `detail` is turned into text only if it is logged."""
        self.counts[reason] += count
        now = time.monotonic()
        if now - self._logged.get(reason, -math.inf) >= LOG_PERIOD:
            self._logged[reason] = now
            self.texts[reason] = str(detail)
            self._log(f"{reason} ({self.counts[reason]} so far): {self.texts[reason]}")
