"""The round trip of ~/solve_ik, against a service of the same type that does nothing.

Both run in processes of their own, on the same executor, and are called in turns.
"""

import sys
import time
from itertools import product

import numpy as np
import rclpy
from twist_tools_msgs.srv import SolveIK

from benchmarks.tables import progress, table, verdict
from support.robots import ARMS, random_configurations
from twist_tools import Scene
from twist_tools.cli.processes import Process, private_domain, start_node
from twist_tools.ros.common.runner import make_executor
from twist_tools.ros.messages.geometry import pose_stamped

CALLS = 3000
BLOCKS = 30
EMPTY_SERVER = """
from twist_tools.ros.common.runner import ToolNode, run_node
from twist_tools_msgs.srv import SolveIK

def make_node():
    node = ToolNode("empty")
    node.create_service(SolveIK, "~/solve_ik", lambda request, response: response)
    return node

run_node(make_node)
"""


def round_trips(arm, count, checked):
    """Return the times in µs of the calls to each service."""
    chain = arm.chain()
    q = random_configurations(chain, 5 * count)
    goals = chain.pose(q[~Scene(chain).collides(q)][:count])
    requests = [SolveIK.Request(goal=pose_stamped(T)) for T in goals]
    node = rclpy.create_node("caller")
    executor = make_executor()
    executor.add_node(node)
    times = {node.create_client(SolveIK, f"/{n}/solve_ik"): [] for n in ("clik_server", "empty")}
    parameters = arm.parameters | {"collision_checking": checked}
    with start_node("clik_server", parameters), Process([sys.executable, "-c", EMPTY_SERVER]):
        if not all(client.wait_for_service(30.0) for client in times):
            raise SystemExit("a service did not start")
        for block in range(BLOCKS):
            for client, taken in times.items():
                for request in requests[block::BLOCKS]:
                    start = time.perf_counter()
                    future = client.call_async(request)
                    executor.spin_until_future_complete(future, timeout_sec=10.0)
                    taken.append(1e6 * (time.perf_counter() - start))
                    if future.result().success == ("empty" in client.srv_name):
                        raise SystemExit(f"an unexpected reply: {future.result()}")
    executor.shutdown()
    node.destroy_node()
    return times.values()


def report(share):
    rows = []
    for name, checked in product(("ur5", "pr2"), (False, True)):
        progress(f"~/solve_ik on {name}")
        with private_domain():
            rclpy.init()
            ours, empty = map(np.median, round_trips(ARMS[name], round(share * CALLS), checked))
            rclpy.shutdown()
        ratio = verdict(f"{ours / empty:.2f}×", ours / empty <= 1.25)
        rows.append(
            [name + ", with collision checks" * checked, f"{ours:.0f}", f"{empty:.0f}", ratio]
        )
    headings = "arm", "`~/solve_ik`", "empty service", "ratio (at most 1.25×)"
    table("IK: median round trip in µs (target)", headings, rows)
