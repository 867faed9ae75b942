"""A thread that receives large requests and sends their replies.

rclpy builds a request's objects before any callback sees it, which takes 0.3 s for 5,000 waypoints.
An executor serves whole nodes, so such services belong to a second, hidden node.
"""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor, TimeoutException
from rclpy.node import Node

from twist_tools.ros.common.replies import serve, when_ready


class Mailbox:
    """Calls functions on a node's executor, in the order given. Humble's tasks do not keep it."""

    def __init__(self, node: Node, afterwards: Callable[[], None] = lambda: None) -> None:
        self._node, self._afterwards = node, afterwards
        self._calls: deque[Callable[[], object]] = deque()
        self.count = 0

    def __call__(self, function: Callable[..., object], *arguments: Any) -> None:
        self._calls.append(partial(function, *arguments))
        self.count += 1
        self._node.executor.create_task(self.empty)

    def empty(self) -> None:
        while self._calls:
            self._calls.popleft()()
        self._afterwards()


class Intake:
    """`to_owner` makes a call on the owner's thread, and `to_thread` on that of `node`."""

    def __init__(self, owner: Node) -> None:
        self._owner = owner
        self.node = Node(
            f"_{owner.get_name()}_intake",
            namespace=owner.get_namespace(),
            use_global_arguments=False,
            enable_rosout=False,
            start_parameter_services=False,
        )
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)
        # Before Kilted, a coroutine whose future is done resumes only when its executor wakes.
        self.to_owner, self.to_thread = Mailbox(owner), Mailbox(self.node, self._executor.wake)
        self._behind: list[Callable[[], object]] = []
        self._is_closing = False
        self._thread = threading.Thread(target=self._run, daemon=True)
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._starter = owner.create_timer(0.001, self._start, clock=steady)

    def resolve(self, name: str) -> str:
        """Return a name as the owner expands and remaps it."""
        return str(self._owner.resolve_service_name(name))

    def serve(
        self,
        service_type: Any,
        name: str,
        handler: Callable[[Any, Any], Any],
        read: Callable[[Any], Any] = lambda request: request,
    ) -> None:
        """As `replies.serve`. The handler gets `read(request)`, and runs on the owner's thread."""

        def take(request: Any, response: Any) -> Future[Any]:
            reply: Future[Any] = Future()
            given, send = read(request), partial(self.to_thread, reply.set_result)
            self.to_owner(lambda: when_ready(handler(given, response), send))
            return reply

        serve(self.node, service_type, self.resolve(name), take)

    def in_turn(self, function: Callable[..., object], *arguments: Any) -> None:
        """Make a call on the owner's thread, after the handlers of the requests that have come."""
        self.to_thread(self._behind.append, partial(function, *arguments))

    def wind_down(self) -> bool:
        """Send the last replies, and return whether the thread has ended."""
        self._is_closing = True
        self.to_thread(lambda: None)  # ends its wait
        return not self._thread.is_alive()

    def _start(self) -> None:
        """The owner has an executor only once it spins."""
        self._starter.cancel()
        if self._thread.ident is None:
            self._thread.start()

    def _run(self) -> None:
        while not self._is_closing:
            try:
                self._spin()
            except Exception as error:  # it ends the node, as one on the owner's thread does
                self.to_owner(_raise, error)
        self.to_thread.empty()

    def _spin(self) -> None:
        """With calls waiting for their turn, take requests until a round brings none."""
        if not self._behind:
            self._executor.spin_once()
            return
        waiting, count = len(self._behind), self.to_owner.count
        with suppress(TimeoutException):
            while True:
                task = self._executor.wait_for_ready_callbacks(timeout_sec=0.0)[0]
                task()
                if error := task.exception():
                    raise error
        if count == self.to_owner.count:
            for _ in range(waiting):
                self.to_owner(self._behind.pop(0))


def _raise(error: Exception) -> None:
    raise error
