"""The driver's state machine. docs/architecture.md draws it."""

from enum import Enum


class Mode(str, Enum):
    """What the driver is doing. Each compares equal to its value, which ~/status carries."""

    IDLE = "idle"
    MOVING = "moving"
    SETTLING = "settling"
    JOGGING = "jogging"
    JOGGING_JOINTS = "jogging_joints"
    FOLLOWING = "following"
    STOPPING = "stopping"

    def __str__(self) -> str:
        return self.value


GOALS = frozenset({Mode.MOVING, Mode.SETTLING})
STREAMS = frozenset({Mode.JOGGING, Mode.JOGGING_JOINTS, Mode.FOLLOWING})

# Whatever is under way ends by way of STOPPING, also when something else takes over.
TRANSITIONS = {
    Mode.IDLE: {Mode.MOVING, *STREAMS},
    Mode.MOVING: {Mode.SETTLING, Mode.STOPPING},
    Mode.SETTLING: {Mode.STOPPING},
    Mode.JOGGING: {Mode.STOPPING},
    Mode.JOGGING_JOINTS: {Mode.STOPPING},
    Mode.FOLLOWING: {Mode.STOPPING},
    Mode.STOPPING: {Mode.IDLE, Mode.MOVING, *STREAMS},
}
