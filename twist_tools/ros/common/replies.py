"""Services that may answer later, without holding up the executor."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile

QOS = QoSProfile(depth=1000)  # the default of 10 loses requests from many clients at once


def serve(node: Node, service_type: Any, name: str, handler: Callable[[Any, Any], Any]) -> None:
    """Offer a service whose `handler(request, response)` returns the response or a Future of it.

    A coroutine could wait too, but would add the cost of a task to every reply.
    """
    service = node.create_service(service_type, name, handler, qos_profile=QOS)
    send = service.send_response
    service.send_response = lambda reply, header: when_ready(reply, lambda r: send(r, header))


def when_ready(value: Any, use: Callable[[Any], object]) -> None:
    """Call `use` with a value, or with a Future's result once it has one."""
    if isinstance(value, Future):
        value.add_done_callback(lambda future: use(future.result()))
    else:
        use(value)
