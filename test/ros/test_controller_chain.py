"""Without a tip link, the chain is the controller's."""

import pytest

from support.robots import ARMS
from twist_tools import URDFError
from twist_tools.ros.clik_server.controller.selection import chain_ends


def test_it_ends_at_tool0_or_at_the_only_end_and_starts_past_other_joints():
    ur5, tiago = ARMS["ur5"].chain(), ARMS["tiago"].chain()
    assert chain_ends(ur5.robot, "", ur5.joint_names[::-1]) == ("", "tool0")
    assert chain_ends(ur5.robot, "base", ur5.joint_names) == ("base", "tool0")
    base, tip = chain_ends(tiago.robot, "", tiago.joint_names[1:])
    assert base == "torso_lift_link" and "arm_7_link" in tiago.robot.ancestry(tip)[0]


def test_several_ends_and_unknown_joints_are_listed():
    panda = ARMS["panda"].chain()
    with pytest.raises(URDFError, match=r"name the tip link.*'panda_hand_tcp', 'panda_leftfinger'"):
        chain_ends(panda.robot, "", panda.joint_names)
    with pytest.raises(URDFError, match="lacks the controller's elbow"):
        chain_ends(panda.robot, "", ("elbow",))
