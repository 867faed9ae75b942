"""Replies that the middleware drops."""

import time

from rclpy.action import ActionClient
from rclpy.qos import DurabilityPolicy, QoSProfile
from twist_tools_msgs.action import ReachPose
from twist_tools_msgs.srv import SolveIK

from support.robots import ARMS
from twist_tools.ros.common.resending import DELAYS, DROPPED

# Requests arrive, but no server's replies match such a client.
DEAF = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def test_a_dropped_reply_is_sent_again_and_its_loss_is_logged(start, probe):
    node = start("clik_server", ARMS["demo"].parameters)
    name = "/clik_server/solve_ik"
    deaf = probe.create_client(SolveIK, name, qos_profile=DEAF)
    action = ActionClient(
        probe, ReachPose, "/clik_server/reach_pose", goal_service_qos_profile=DEAF
    )
    client = probe.connect(SolveIK, name)
    probe.call(client, SolveIK.Request())
    probe.spin_for(2.0)  # such a client cannot tell when the server has found it
    sent = time.monotonic()
    deaf.call_async(SolveIK.Request())
    action.send_goal_async(ReachPose.Goal())
    probe.wait_for(lambda: node.output.count("a reply is lost") == 2, "both losses")
    assert time.monotonic() - sent > sum(DELAYS)
    assert DROPPED not in node.output
    assert probe.call(client, SolveIK.Request()).message
    action.destroy()
