"""An IMU's recent angular velocities, for an input that lacks its own."""

from bisect import bisect_left
from typing import Any

import cython

from twist_tools.errors import InvalidInputError
from twist_tools.frames import TransformError
from twist_tools.frames.conversion import Rates
from twist_tools.frames.types import JUMP_BACK
from twist_tools.relay.kinds import IMU, IMU_RATES_AND_COVARIANCE
from twist_tools.relay.types import BAD_GYRO, Faults, Host
from twist_tools.relay.wire import decode

KEPT = 5000  # samples, at the least
MAX_GAP = 500_000_000  # ns; a longer one is not interpolated


class NoGyroError(TransformError):
    """The gyro has no sample for a stamp. A message waits for one as for a transform."""


@cython.final
@cython.auto_pickle(False)
@cython.cclass
class Gyro:
    """Interpolates ω to a stamp, and never extrapolates it."""

    _topic: Any
    _host: Any
    _faults: Any
    _frame: str
    _received: float
    _stamps: list
    _rates: list
    _last_asked: Any  # the stamp of `_last_answer`, which every target asks for
    _last_answer: Any

    def __init__(self, topic: Any, host: Host, faults: Faults) -> None:
        self._topic = topic
        self._host = host
        self._faults = faults
        self._frame = ""
        self._received = 0.0
        self._stamps, self._rates = [], []

    def receive(self, data: bytes) -> None:
        try:
            stamp, (frame,), numbers = decode(data, IMU, self._host.recode)
            rates = numbers[IMU_RATES_AND_COVARIANCE]
            if rates[3] == -1.0 or not frame.strip("/"):
                raise InvalidInputError("it has no angular velocity, or no header.frame_id")
        except InvalidInputError as error:
            self._faults.add(BAD_GYRO, f"ignored a message on {self._topic}: {error}")
            return
        stamps = self._stamps
        if stamps and (frame != self._frame or stamp < stamps[-1] - JUMP_BACK):
            del stamps[:], self._rates[:]
        elif len(stamps) >= 2 * KEPT:
            del stamps[:KEPT], self._rates[:KEPT]
        self._frame, self._received = frame, self._host.clock()
        self._last_asked = None
        at = len(stamps) if stamps and stamp > stamps[-1] else bisect_left(stamps, stamp)
        if at < len(stamps) and stamps[at] == stamp:
            self._rates[at] = rates
        else:
            stamps.insert(at, stamp)
            self._rates.insert(at, rates)

    def at(self, stamp: Any) -> Any:
        """Return the `Rates` at a stamp, or the latest for 0. Raises `NoGyroError`."""
        if not stamp or stamp != self._last_asked:
            self._last_answer = self._find(stamp)
            self._last_asked = stamp
        return self._last_answer

    @cython.cfunc
    def _find(self, stamp: Any) -> Any:
        stamps, rates = self._stamps, self._rates
        if not stamps:
            raise self._error("nothing has come; check the topic's name and type")
        if not stamp:
            if self._host.clock() - self._received > self._host.settings.max_tf_age:
                raise self._error("the last one came more than max_tf_age ago")
            return Rates(self._frame, rates[-1])
        after = len(stamps) - 1 if stamp == stamps[-1] else bisect_left(stamps, stamp)
        if after == len(stamps):
            late = 1e-9 * (stamp - stamps[-1])
            raise self._error(f"it ends {late:.3g} s before the stamp; check clocks and tf_timeout")
        if stamps[after] == stamp:
            return Rates(self._frame, rates[after])
        if not after or stamps[after] - stamps[after - 1] > MAX_GAP:
            raise self._error("it has no samples around the stamp")
        share = (stamp - stamps[after - 1]) / (stamps[after] - stamps[after - 1])
        between = rates[after].copy()
        between[:3] = share * between[:3] + (1.0 - share) * rates[after - 1][:3]
        return Rates(self._frame, between)

    def _error(self, reason: str) -> NoGyroError:
        return NoGyroError(f"no angular velocity from {self._topic}: {reason}")
