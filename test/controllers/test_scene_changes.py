"""A goal that collides moves nothing, and a scene that changes brakes the arm without a step."""

import numpy as np
import pytest
from twist_tools_msgs.msg import SceneChange
from twist_tools_msgs.srv import UpdateScene

from support.controllers import BACKENDS, STEP, largest_step
from support.scene_changes import ball
from twist_tools import Status


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_goal_is_refused_or_braked(plant, serve, probe):
    arm, rig = plant(), serve(max_linear_speed=0.05)
    updater = probe.connect(UpdateScene, "/clik_server/update_scene")

    def update(change):
        assert probe.call(updater, UpdateScene.Request(changes=[change])).success

    q, goal = rig.q(), rig.shifted(0, -0.3, 0)
    update(ball("ball", 0.01, goal[:3, 3]))
    reply = rig.move(goal)
    assert reply.status == Status.COLLISION and "touches 'ball'" in reply.message
    assert rig.q() == pytest.approx(q, abs=1e-9)

    update(SceneChange(operation="clear"))
    arm.record()
    motion = rig.send(goal)
    rig.wait_for_travel(0.01)
    update(ball("ball", 0.01, goal[:3, 3]))
    reply = probe.result(motion)
    assert reply.status == Status.COLLISION and "the scene changed" in reply.message
    assert np.linalg.norm(rig.pose()[:3, 3] - goal[:3, 3]) > 0.1
    assert largest_step(arm.reference()) < STEP
