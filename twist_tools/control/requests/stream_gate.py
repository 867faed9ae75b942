"""When a stream's message counts."""

import math

from twist_tools.kinematics import Status
from twist_tools.planning import Outcome

RELEASE_TIME = 0.5  # after a stop, a stream must pause this long (s)


class StreamGate:
    """`heard` is when a stream last asked for motion. It `is_locked` from a stop until a pause."""

    def __init__(self) -> None:
        self.heard = -math.inf
        self.is_locked = False

    def lock(self, now: float) -> None:
        self.is_locked, self.heard = True, now

    def refusal(self, now: float, stamp: float | None, max_age: float) -> Outcome | None:
        """Take a message, and return why it does not count, if so."""
        if stamp is not None and not abs(now - stamp) <= max_age:
            age = f"the message's stamp is {stamp - now:+.3f} s from now, past max_command_age"
            return Outcome(Status.INVALID_REQUEST, age)
        self.is_locked &= now - self.heard < RELEASE_TIME
        self.heard = now
        pause = f"after a stop, a stream must be silent for {RELEASE_TIME:g} s"
        return Outcome(Status.STOPPED, pause) if self.is_locked else None
