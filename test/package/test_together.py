"""The three nodes at once."""

from itertools import permutations

import numpy as np
import pytest
from geometry_msgs.msg import TwistStamped
from twist_tools_msgs.srv import MoveToPose

from support.rig import BENT, PATIENT
from support.robots import ARMS
from support.soak import Soak
from twist_tools import Status, spatial
from twist_tools.ros.messages.geometry import pose_stamped, twist_numbers, twist_stamped

ARM = ARMS["demo"]
NODES = {
    "sim_arm": ARM.parameters | {"initial_positions": BENT},
    "clik_server": ARM.parameters | PATIENT,
    "twist_transformer": {"target_frames": ["base_link"]},
}


@pytest.mark.parametrize("order", list(permutations(NODES)), ids=" ".join)
def test_they_start_in_any_order(start, probe, order):
    for name in order:
        start(name, NODES[name])
        probe.wait_for(lambda name=name: name in probe.get_node_names(), name)

    T_tool_goal = spatial.pose([0, 0, 0.01])
    request = MoveToPose.Request(goal=pose_stamped(T_tool_goal, "tool0"))
    client = probe.connect(MoveToPose, "/clik_server/move_to_pose")
    undiscovered = Status.NO_JOINT_STATE, Status.NO_CONTROLLER, Status.NO_TRANSFORM
    reply = probe.wait_for(
        lambda: (reply := probe.call(client, request)).status not in undiscovered and reply
    )
    T_base_goal = ARM.oracle().pose(BENT) @ T_tool_goal
    assert ARM.oracle().confirms(reply.solution.position, T_base_goal, 1e-3, 1e-2), reply

    outputs = probe.collect(TwistStamped, "base_link/twist")
    publisher = probe.create_publisher(TwistStamped, "twist", 10)
    probe.create_timer(0.1, lambda: publisher.publish(twist_stamped([1, 0, 0, 0, 0, 0], "tool0")))
    output = probe.wait_for(lambda: outputs)[0]
    np.testing.assert_allclose(twist_numbers(output.twist)[:3], T_base_goal[:3, 0], atol=1e-2)


def test_under_load_every_request_is_answered_and_every_twist_accounted_for(start, probe):
    soak = Soak(start, probe)
    soak.run(4)
    soak.check()
