"""Keeps full garbage collections, which hold every thread, out of the arm's motions."""

import gc

from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from twist_tools.control import Driver

PERIOD = 1.0  # s
LONGEST_DELAY = 30  # times the usual wait for a full collection, which bounds memory in a stream


def collect_while_idle(node: Node, driver: Driver) -> None:
    """Call this after start-up, whose objects the collections then skip."""
    young, middle, usual = gc.get_threshold()
    gc.freeze()
    gc.set_threshold(young, middle, LONGEST_DELAY * usual)

    def collect() -> None:
        if not driver.execution and gc.get_count()[2] > usual:
            gc.collect()

    node.create_timer(PERIOD, collect, clock=Clock(clock_type=ClockType.STEADY_TIME))
