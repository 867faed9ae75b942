"""clik_server finds out what its controller is, and refuses one that does not fit."""

import os

import numpy as np
import pytest
from std_msgs.msg import Float64MultiArray, String

from support.controllers import BACKENDS, FORWARD_BACKENDS, HOME, JOINTS, Recorder, mock_urdf
from support.rig import Rig
from twist_tools import Status
from twist_tools.ros.common.description import LATCHED
from twist_tools.ros.messages.geometry import twist_stamped


@pytest.mark.skipif("TWIST_TOOLS_NO_SKIPS" not in os.environ, reason="ros2_control is optional")
def test_the_real_controllers_are_among_those_tested():
    assert BACKENDS == ["sim", "ros2_control", "ur"]


@pytest.mark.parametrize("backend", BACKENDS)
def test_auto_with_no_other_argument_drives_a_ur(plant, start, probe):
    server = start("clik_server", {"controller": "auto", "joint_state_timeout": 2.0})
    probe.create_publisher(String, "/robot_description", LATCHED).publish(String(data=mock_urdf()))
    probe.wait_for(lambda: "waiting for the controller" in server.output)
    plant()
    rig = Rig.around(server, probe, "ur5")
    rig.wait_until_ready()
    assert "world to tool0" in server.output
    goal = rig.shifted(0.05, 0, 0.05)
    reply = rig.move(goal)
    assert reply.success and rig.oracle.confirms(rig.q(), goal, 1e-3, 1e-2), reply.message


@pytest.mark.parametrize("backend", FORWARD_BACKENDS)
@pytest.mark.parametrize("command_type", ["position", "velocity"])
def test_a_forward_controllers_name_gives_its_type_order_and_rate(
    plant, serve, probe, command_type
):
    arm, rig = plant(command_type), serve()
    assert f"{command_type} commands go to /arm/commands at {arm.rate} Hz" in rig.server.output
    sent = Recorder(probe, Float64MultiArray, "/arm/commands")
    probe.spin_for(0.3)
    goal = rig.shifted(0.1, 0, 0.1)
    reply = rig.move(goal)
    assert reply.success and rig.oracle.confirms(rig.q(), goal, 1e-3, 1e-2), reply.message
    gaps = np.diff(sent.sending_times()) / 1e9
    print(f"commands: {len(gaps)} at {1 / gaps.mean():.0f} Hz")
    assert 1 / np.median(gaps) == pytest.approx(arm.rate, rel=0.1)
    with rig.streaming(twist_stamped([0, 0, -0.05, 0, 0, 0])):
        rig.wait_for_travel(0.01)
    rig.assert_still_and_quiet()
    np.testing.assert_allclose(rig.pose()[:2], goal[:2], atol=2e-3)


@pytest.mark.parametrize("backend", FORWARD_BACKENDS)
@pytest.mark.parametrize(
    ("takes", "sends", "joints", "by_hand", "words"),
    [
        ("velocity", "position", JOINTS[::-1], False, "is position, but /arm takes velocity"),
        ("position", "velocity", JOINTS[::-1], True, "is velocity, but /arm takes position"),
        ("position", "position", JOINTS, True, "but /arm has [wrist_3_joint, wrist_2_joint"),
        ("position", "position", JOINTS, False, "but /arm has [wrist_3_joint, wrist_2_joint"),
    ],
)
def test_a_mismatch_is_named_and_moves_nothing(plant, serve, takes, sends, joints, by_hand, words):
    rig = serve(
        *["joint_commands:=/arm/commands"] * by_hand,
        ready=False,
        controller="" if by_hand else "arm",
        command_type=sends,
        controller_joints=joints,
    )
    with rig.streaming(twist_stamped([0, 0, -0.05, 0, 0, 0])):  # also while it is being found
        plant(takes)
        rig.wait_for_refusal(Status.NO_CONTROLLER, words)
        rig.probe.spin_for(0.5)
    np.testing.assert_allclose(rig.q(), HOME, atol=1e-9)


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_topic_that_is_remapped_by_hand_finds_its_controller_and_sees_it_inactive(plant, serve):
    arm, rig = plant(), serve("joint_trajectory:=/arm/joint_trajectory", controller="")
    goal = rig.shifted(0, 0, 0.02)
    arm.switch(off=["arm"])
    rig.probe.spin_for(0.5)
    reply = rig.move(goal)
    assert reply.status == Status.NO_CONTROLLER
    assert "/arm is inactive; the active controllers that can be driven are: none" in reply.message
    arm.switch(on=["arm"])
    rig.wait_until_ready()
    assert rig.move(goal).success


@pytest.mark.parametrize("backend", FORWARD_BACKENDS)
@pytest.mark.parametrize("command_type", ["position", "velocity"])
def test_another_clients_command_ends_a_motion(plant, serve, probe, command_type):
    plant(command_type)
    rig, other = serve(), probe.create_publisher(Float64MultiArray, "/arm/commands", 1)
    probe.wait_for(lambda: other.get_subscription_count() == 2)
    motion = rig.send(rig.shifted(0, 0, 0.2), speed_scale=0.05)
    rig.wait_for_travel(0.002)
    other.publish(Float64MultiArray(data=rig.q()[::-1] * (command_type == "position")))
    reply = probe.result(motion)
    assert reply.status == Status.PREEMPTED and "another client" in reply.message
    rig.assert_still_and_quiet()


@pytest.mark.parametrize("backend", FORWARD_BACKENDS)
def test_a_command_to_an_inactive_controller_is_not_taken_up(plant, serve, probe):
    arm, rig = plant("position"), serve()
    other = probe.create_publisher(Float64MultiArray, "/arm/commands", 1)
    sent, home = Recorder(probe, Float64MultiArray, "/arm/commands"), rig.pose()
    probe.wait_for(lambda: other.get_subscription_count() == 3)
    probe.wait_for(lambda: rig.move(home).success and sent.take(), "the recorder to be found")
    arm.switch(off=["arm"])
    other.publish(Float64MultiArray(data=np.add(HOME, 0.02)[::-1]))
    rig.wait_for_refusal(Status.NO_CONTROLLER, "inactive")
    arm.switch(on=["arm"])
    rig.wait_until_ready()
    sent.take()
    assert rig.move(rig.shifted(0, 0, 0.01)).success
    np.testing.assert_allclose(sent.take()[0].data[::-1], HOME, atol=1e-3)
