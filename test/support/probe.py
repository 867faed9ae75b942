"""A node through which a test talks to the nodes under test."""

import time

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node


class Probe(Node):
    """Single-threaded: its callbacks and timers run only inside `wait_for` and `spin_for`."""

    def __init__(self, name="probe", **options):
        context = rclpy.Context()
        context.init(args=[])
        super().__init__(name, context=context, **options)
        self._spinner = SingleThreadedExecutor(context=context)
        self._spinner.add_node(self)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._spinner.shutdown()
        self.destroy_node()
        self.context.try_shutdown()

    def wait_for(self, condition, what="the condition", timeout=30.0):
        """Spin until `condition()` is true, and return its value."""
        deadline = time.monotonic() + timeout
        while not (value := condition()):
            assert time.monotonic() < deadline, f"timed out waiting for {what}"
            self._spinner.spin_once(timeout_sec=0.01)
        return value

    def spin_for(self, seconds):
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            self._spinner.spin_once(timeout_sec=left)

    def collect(self, message_type, topic, qos=1000):
        """Subscribe, and return the list to which the messages are appended."""
        messages = []
        self.create_subscription(message_type, topic, messages.append, qos)
        return messages

    def connect(self, service_type, name):
        """Return a client, once the service is there."""
        client = self.create_client(service_type, name)
        self.wait_for(client.service_is_ready, name)
        return client

    def result(self, future, timeout=60.0):
        self.wait_for(future.done, "a reply", timeout)
        return future.result()

    def call(self, client, request, timeout=60.0):
        return self.result(client.call_async(request), timeout)
