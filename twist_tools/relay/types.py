"""What a relay needs from the node or the converter that runs it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Protocol

from twist_tools.frames import FrameTree, Transforms
from twist_tools.frames.settings import TfSettings
from twist_tools.spatial import FloatArray

# The stamp in ns, the frame ids, the numbers, the frame that those are in, and an IMU's α.
Reading = tuple[int, list[str], FloatArray, str, FloatArray | None]

Publish = Callable[[bytes], object]

# Why a message is dropped, or what is wrong with a stream.
MALFORMED, EMPTY_FRAME, NOT_FINITE = "malformed", "empty frame", "NaN"
NO_VELOCITY, POSE_JUMP, GAP, BAD_GYRO = "no velocity", "pose jump", "gap", "bad gyro"
NO_TRANSFORM, NO_GYRO, FULL_QUEUE = "no transform", "no gyro", "full queue"
SUPERSEDED, NOT_SENT, NOT_BROADCAST = "superseded", "not sent", "not broadcast"


class Faults(Protocol):
    """Counts faults by their reason. `detail` is turned into text only if it is shown."""

    @property
    def counts(self) -> Mapping[str, int]: ...

    @property
    def texts(self) -> Mapping[str, str]: ...

    def add(self, reason: str, detail: object, count: int = 1) -> None: ...


# For each part of a relay, by its name: its plain counts, and its faults.
Report = dict[str, tuple[dict[str, int], Faults]]


@dataclass(frozen=True, slots=True)
class Host:
    """`transforms` answers lookups, and `tree` holds the same transforms."""

    transforms: Transforms
    tree: FrameTree
    settings: TfSettings
    clock: Callable[[], float]  # in seconds; the tree's
    advertise: Callable[[str, str], Publish]  # takes a topic and the name of a type
    recode: Callable[[bytes, str], bytes]  # any encoding of a named type to little-endian CDR
    new_faults: Callable[[str], Faults]  # takes what to log before each text
    warn: Callable[[str], object]
