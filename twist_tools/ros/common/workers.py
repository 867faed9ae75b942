"""Threads for work that must not hold up a node's timers."""

import ctypes
import os
import platform
import struct
import sys
from concurrent.futures import ThreadPoolExecutor

SCHED_SETATTR = {"x86_64": 314, "aarch64": 274}  # Linux's call numbers
SLICE = 100_000  # ns; the default of some milliseconds is longer than a period at 500 Hz
NICENESS = 5


def background_worker() -> ThreadPoolExecutor:
    """Return one thread that gives way to the node's own, also when they share a core."""
    return ThreadPoolExecutor(1, initializer=give_way)


def give_way() -> None:
    """Ask for short time slices, which Linux grants from 6.12 on (sched_setattr(2)).

    The priority is lowered only a little, as a busy machine must not starve a thread with the GIL.
    """
    number = SCHED_SETATTR.get(platform.machine())
    if sys.platform == "linux" and number and os.sched_getscheduler(0) == os.SCHED_OTHER:
        niceness = min(os.nice(0) + NICENESS, 19)
        attributes = struct.pack("IIQiIQQQ", 48, os.SCHED_OTHER, 0, niceness, 0, SLICE, 0, 0)
        ctypes.CDLL(None).syscall(number, 0, attributes, 0)
