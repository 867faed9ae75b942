"""All three nodes under load: twists on the moving arm, twenty IK clients and goal after goal."""

import re
import time
from collections import Counter
from pathlib import Path

import numpy as np
from twist_tools_msgs.srv import SolveIK

from support import rig, twists
from support.robots import random_configurations
from twist_tools import Status, spatial
from twist_tools.ros.messages.geometry import pose_stamped, twist_stamped

CLIENTS, IK_RATE, TWIST_RATE = 20, 10, 200


def memory_mb(process):
    """Return its resident memory without mapped files, which the kernel may drop at any time."""
    status = Path(f"/proc/{process.popen.pid}/status").read_text()
    return int(re.search(r"RssAnon:\s+(\d+)", status)[1]) / 1024


class Soak:
    def __init__(self, start, probe):
        self.probe = probe
        self.arm = arm = rig.Rig(start, probe)
        self.relay = twists.Rig(start, probe, ["base_link"], tf_timeout=0.1, max_tf_age=2.0)
        self.nodes = {"clik_server": arm.server, "twist_transformer": self.relay.node}
        self.clients = [probe.connect(SolveIK, "/clik_server/solve_ik") for _ in range(CLIENTS)]
        self.solves, self.motions, self.twists = Counter(), Counter(), Counter()
        self._waiting = {}
        self._home = arm.pose()
        self._rng = np.random.default_rng(0)
        goals = arm.chain.pose(random_configurations(arm.chain, 97))
        goals = [*map(pose_stamped, goals), pose_stamped(spatial.pose([5, 0, 0]))]
        goals += [pose_stamped(self._home, "nowhere"), pose_stamped(np.eye(4))]
        self._requests = [SolveIK.Request(goal=goal) for goal in goals]

    def run(self, seconds):
        """Load the nodes, and then wait until every request is answered."""
        timers = [
            self.probe.create_timer(1 / TWIST_RATE, self._send_twist),
            self.probe.create_timer(1 / IK_RATE, self._ask_for_ik),
        ]
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            goal = spatial.pose(self._rng.uniform(-0.05, 0.05, 3)) @ self._home
            self.motions[Status(self.arm.move(goal).status)] += 1
        for timer in timers:
            self.probe.destroy_timer(timer)
        self.probe.wait_for(lambda: all(f.done() for f in self._waiting.values()), "IK replies")
        self._count_replies()
        self.arm.assert_still_and_quiet()
        self.relay.wait_for_count("input", "received", self.twists["sent"])
        self.probe.wait_for(lambda: not self.relay.counts("output base_link")["waiting"])
        outputs = self.relay.outputs["base_link"]
        self.twists["seen"] += len(outputs)
        for recorded in outputs, self.arm.states, self.arm.statuses, self.arm.commands:
            recorded.clear()

    def _send_twist(self):
        """Every hundredth twist is in an unknown frame."""
        self.twists["sent"] += 1
        frame = "tool0" if self.twists["sent"] % 100 else "nowhere"
        message = twist_stamped([0.1, 0, 0, 0, 0, 0.5], frame)
        message.header.stamp = self.probe.get_clock().now().to_msg()
        self.relay.input.publish(message)

    def _ask_for_ik(self):
        self._count_replies()
        for index, client in enumerate(self.clients):
            if index not in self._waiting:
                self._waiting[index] = client.call_async(self._requests[self._rng.integers(100)])

    def _count_replies(self):
        for index in [index for index, future in self._waiting.items() if future.done()]:
            self.solves[Status(self._waiting.pop(index).result().status)] += 1

    def check(self):
        """Assert that every twist was published or counted, and that every motion arrived."""
        counts = self.relay.counts("output base_link")
        assert sum(counts.values()) == self.twists["sent"], counts
        assert counts["published"] == self.twists["seen"] > 0, counts
        assert self.solves[Status.SUCCESS] > max(20, self.solves.total() / 3), self.solves
        assert set(self.motions) == {Status.SUCCESS}, self.motions
        for node in self.nodes.values():
            node.check_alive()
