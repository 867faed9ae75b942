"""What a redundant arm does with its freedom."""

import numpy as np
import pytest
from scipy.optimize import minimize

from support.robots import ARMS
from twist_tools import spatial


@pytest.mark.parametrize("sign", [1, -1])
def test_a_panda_jogged_in_yaw_goes_as_far_as_any_self_motion_lets_it(ready, sign):
    arm, oracle = ready("panda"), ARMS["panda"].oracle()
    arm.jog([0, 0, 0, 0, 0, sign], 12.0)
    end = oracle.pose(arm.q)
    assert abs(end - oracle.pose(arm.path[0]))[:3, 2:].max() < 1e-4

    def miss(x):
        wanted = spatial.pose(end[:3, 3]) @ spatial.pose(rpy=[0, 0, sign * x[7]])
        wanted[:3, :3] = wanted[:3, :3] @ end[:3, :3]
        return spatial.log6(spatial.inverse(wanted) @ oracle.pose(x[:7]))

    bounds = [*zip(oracle.lower, oracle.upper, strict=True), (0, 1)]
    on_pose = {"type": "eq", "fun": miss}
    further = minimize(lambda x: -x[7], [*arm.q, 0], bounds=bounds, constraints=on_pose)
    assert further.success and np.degrees(further.x[7]) < 2


def test_it_leaves_a_limit_while_the_tool_moves_and_not_otherwise(ready):
    arm = ready("panda")
    arm.run(3.0, lambda now: arm.driver.jog_joints([0, 0, 0, 0, 0, 0, 1.0], now))
    arm.run(1.0)
    near, start = arm.q, arm.chain.pose(arm.q)
    arm.follow(start, 1.0)
    assert abs(arm.q - near).max() < 1e-5
    arm.follow(lambda now: spatial.pose([0, 0, 0.05 * np.sin(2 * np.pi * now)]) @ start, 3.0)
    assert near[6] > 2.88 and arm.q[6] < near[6] - 0.02
