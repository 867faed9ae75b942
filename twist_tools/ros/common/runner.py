"""Runs a node as a process: start-up errors, the executor, and shutdown."""

import inspect
import re
import signal
import time
import traceback
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

import rclpy
from rclpy.clock import Clock, ClockType
from rclpy.exceptions import ParameterException
from rclpy.executors import Executor, SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.subscription import Subscription
from rclpy.task import Future

from twist_tools.errors import InvalidInputError
from twist_tools.ros.common.parameters import check_unknown
from twist_tools.ros.common.resending import resend_dropped_replies

WIND_DOWN_TIMEOUT = 4.0  # s; launch escalates its signal after 5

_signals: list[int] = []


class ToolNode(Node):
    """A node that may have something to finish before its process ends."""

    signal_period = 0.05  # s; the longest that a signal waits to be handled

    def __init__(self, name: str) -> None:
        try:
            super().__init__(name)
        except ParameterException as error:  # one of rclpy's own, such as use_sim_time
            raise InvalidInputError(f"bad parameter: {error}") from None

    def create_timer(self, period: float, callback: Any, *others: Any, **options: Any) -> Any:
        """The events executor asks for a callback's signature each time, so it is made once."""
        ready = partial(callback)
        ready.__signature__ = inspect.signature(callback)  # type: ignore[attr-defined]
        return super().create_timer(period, ready, *others, **options)

    def wind_down(self) -> bool:
        """Return True once it is safe to exit.

        After a signal or an exception this is called repeatedly, while the node goes on spinning.
        """
        return True


def exit_if_signalled() -> None:
    """Let Ctrl-C or SIGTERM end a node that is still waiting in its constructor."""
    if _signals:
        raise SystemExit(0)


def make_executor() -> Executor:
    """Return the events executor, which costs a fifth of the default's CPU, where it exists."""
    try:
        from rclpy.experimental import EventsExecutor
    except ImportError:  # Humble
        return SingleThreadedExecutor()
    return EventsExecutor()


def pass_message_info(subscription: Subscription) -> None:
    """Have a callback take `(data, info)`. The events executor passes those as one tuple.

    That executor reads the `value` of two enum members for each message, which runs Python code.
    Plain attributes answer sooner. Humble passes the data alone.
    """
    subscription.CallbackType = SimpleNamespace(MessageOnly=SimpleNamespace(value=0))
    subscription._callback_type = SimpleNamespace(value=1)


def _start_ros() -> None:
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        text = " ".join(re.sub(r", at \S+:\d+", "", str(error)).split())
        if "same type" in text:
            text += "; in a list, write every number with a point, as in [0.0, 0.1]"
        raise InvalidInputError(f"ROS refuses the arguments: {text}") from None


def _spin_until_signalled(executor: Executor, node: ToolNode) -> None:
    """Spin in long calls, with a timer that lets Python's signal handlers run.

    The events executor's plain spin() can hang, and each spin_once() leaks a few bytes.
    """
    ended = Future()

    def check() -> None:
        if _signals and not ended.done():
            ended.set_result(True)

    node.create_timer(node.signal_period, check, clock=Clock(clock_type=ClockType.STEADY_TIME))
    while not _signals:
        executor.spin_until_future_complete(ended, timeout_sec=3600.0)


def run_node(make_node: Callable[[], ToolNode]) -> None:
    """Spin a node until Ctrl-C or SIGTERM. ROS stays up until the node has wound down."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: _signals.append(received))
    _start_ros()
    resend_dropped_replies()
    try:
        node = make_node()
        check_unknown(node)
        executor = make_executor()
        executor.add_node(node)
        try:
            _spin_until_signalled(executor, node)
        finally:
            deadline = time.monotonic() + WIND_DOWN_TIMEOUT
            while not node.wind_down() and time.monotonic() < deadline:
                try:
                    executor.spin_once(timeout_sec=0.01)
                except Exception:  # a callback that keeps failing must not cut the braking short
                    node.get_logger().error(traceback.format_exc(), once=True)
            executor.shutdown()
            node.destroy_node()
    finally:
        rclpy.try_shutdown()
