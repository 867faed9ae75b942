"""A node through which a script talks to other nodes, one step at a time."""

import time
from collections.abc import Callable
from typing import Any

import rclpy
from rclpy.client import Client
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.task import Future

from twist_tools.ros.common.replies import QOS


class Probe(Node):
    """Single-threaded: its callbacks and timers run only inside `wait_for` and `spin_for`."""

    def __init__(self, name: str = "probe", **options: Any) -> None:
        context = rclpy.Context()
        context.init(args=[])
        super().__init__(name, context=context, **options)
        self._spinner = SingleThreadedExecutor(context=context)
        self._spinner.add_node(self)

    def __enter__(self) -> "Probe":
        return self

    def __exit__(self, *_: object) -> None:
        self._spinner.shutdown()
        self.destroy_node()
        self.context.try_shutdown()

    def wait_for(
        self, condition: Callable[[], Any], what: str = "the condition", timeout: float = 30.0
    ) -> Any:
        """Spin until `condition()` is true, and return its value. Raises `TimeoutError`."""
        deadline = time.monotonic() + timeout
        while not (value := condition()):
            if time.monotonic() > deadline:
                raise TimeoutError(f"timed out waiting for {what}")
            self._spinner.spin_once(timeout_sec=0.01)
        return value

    def spin_for(self, seconds: float) -> None:
        """rclpy takes callbacks in turn only while the timeout stays the same."""
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            self._spinner.spin_once(timeout_sec=min(left, 0.01))

    def collect(self, message_type: type, topic: str, qos: Any = 1000) -> list[Any]:
        """Subscribe, and return the list to which the messages are appended."""
        messages: list[Any] = []
        self.create_subscription(message_type, topic, messages.append, qos)
        return messages

    def connect(self, service_type: type, name: str, timeout: float = 30.0) -> Client:
        """Return a client, once the service is there."""
        client = self.create_client(service_type, name, qos_profile=QOS)
        self.wait_for(client.service_is_ready, name, timeout)
        return client

    def result(self, future: Future, timeout: float = 60.0) -> Any:
        self.wait_for(future.done, "a reply", timeout)
        return future.result()

    def call(self, client: Client, request: Any, timeout: float = 60.0) -> Any:
        return self.result(client.call_async(request), timeout)
