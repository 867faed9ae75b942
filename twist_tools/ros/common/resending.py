"""Sends a reply again if the middleware has dropped it.

A new client's request can arrive before the server has discovered where that client listens. The
middleware then waits for 0.1 s and drops the reply, and rclpy reports that only as a warning. A
later attempt succeeds (ros2/rmw_fastrtps#467). rclpy has no hook, so its senders are wrapped.
"""

import threading
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from rclpy.impl.implementation_singleton import rclpy_implementation as _rclpy
from rclpy.logging import get_logger

DROPPED = "failed to send response"
DELAYS = (0.5, 2.0, 5.0)  # s before each further attempt; few, as one that fails holds the GIL
SENDERS = (
    (_rclpy.Service, "service_send_response"),
    (_rclpy.ActionServer, "send_goal_response"),
    (_rclpy.ActionServer, "send_cancel_response"),
    (_rclpy.ActionServer, "send_result_response"),
)

_attempt = threading.local()


def resend_dropped_replies() -> None:
    """Apply to every service and action of this process."""
    show = warnings.showwarning

    def note(message: Warning | str, *others: Any) -> None:
        if str(message).startswith(DROPPED):
            _attempt.is_dropped = True
        else:
            show(message, *others)

    warnings.filterwarnings("always", DROPPED, RuntimeWarning)
    warnings.showwarning = note  # type: ignore[assignment]
    for kind, name in SENDERS:
        setattr(kind, name, _with_resending(getattr(kind, name), DELAYS))


def _with_resending(send: Callable[..., None], delays: Sequence[float]) -> Callable[..., None]:
    def again(*arguments: Any) -> None:
        with suppress(_rclpy.RCLError):  # the node has ended
            _with_resending(send, delays[1:])(*arguments)

    def attempt(*arguments: Any) -> None:
        _attempt.is_dropped = False
        send(*arguments)
        if _attempt.is_dropped and delays:
            timer = threading.Timer(delays[0], again, arguments)
            timer.daemon = True
            timer.start()
        elif _attempt.is_dropped:
            get_logger("twist_tools").error(
                f"a reply is lost after {len(DELAYS) + 1} attempts: its client cannot be reached"
            )

    return attempt
