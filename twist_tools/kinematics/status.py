"""How a request ended."""

from enum import IntEnum


class Status(IntEnum):
    """The outcome of a solve or a motion. The values are those of the ROS replies."""

    SUCCESS = 0
    INVALID_REQUEST = 1
    NO_TRANSFORM = 2
    NO_JOINT_STATE = 3
    NO_CONTROLLER = 4
    NOT_CONVERGED = 5
    OUT_OF_REACH = 6
    JOINT_LIMIT = 7
    SINGULAR = 8
    TRACKING_ERROR = 9
    PREEMPTED = 10
    STOPPED = 11
    COLLISION = 12
    ARM_BUSY = 13
