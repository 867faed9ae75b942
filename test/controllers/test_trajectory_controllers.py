"""Whatever happens to a trajectory controller, or on the way to it, its reference makes no step."""

import signal

import numpy as np
import pytest
from builtin_interfaces.msg import Duration
from control_msgs.action import FollowJointTrajectory
from rclpy.action import ActionClient
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from support.controllers import (
    BACKENDS,
    FORWARD_BACKENDS,
    HOME,
    JOINTS,
    SLIDER_BACKENDS,
    STEP,
    largest_step,
    moving_time,
    under_way,
)
from twist_tools import Status
from twist_tools.ros.messages.geometry import twist_stamped

SIDEWAYS = twist_stamped([0, 0.1, 0, 0, 0, 0])
each_backend = pytest.mark.parametrize("backend", BACKENDS)


def jog_speed(rig, arm, seconds, twist=SIDEWAYS):
    """Jog, and return the reference's mean speed sideways, and its record."""
    with rig.streaming(twist):
        rig.wait_for_state("jogging")
        arm.reference()
        rig.probe.spin_for(seconds)
    rig.wait_for_state("idle")
    times, positions, _ = reference = arm.reference()
    y = np.interp([0.6 * seconds, 0.95 * seconds], times, rig.chain.pose(positions)[:, 1, 3])
    return (y[1] - y[0]) / (0.35 * seconds), reference


@pytest.mark.parametrize("backend", SLIDER_BACKENDS)
def test_the_slider_stretches_a_goal_and_pauses_it(plant, serve, probe):
    arm, rig = plant(), serve()
    arm.record()
    seconds = {}
    for slider, y in (1.0, 0.05), (0.5, -0.05), (0.1, 0.05):
        arm.set_slider(slider)
        arm.reference()
        assert rig.move(rig.shifted(0, y, 0)).success
        seconds[slider] = moving_time(reference := arm.reference())
        assert largest_step(reference, slider) < STEP
    print("seconds by slider:", seconds)
    assert seconds[0.5] / seconds[1.0] == pytest.approx(2, rel=0.1)
    assert seconds[0.1] / seconds[1.0] == pytest.approx(10, rel=0.1)

    arm.set_slider(0.5)
    goal, reply = rig.shifted(0, -0.15, 0), under_way(rig, -0.15)
    arm.set_slider(0.0)
    probe.spin_for(0.2)
    paused = rig.q()
    probe.spin_for(3.5)
    assert not reply.done() and abs(rig.q() - paused).max() < 1e-6
    arm.set_slider(1.0)
    assert probe.result(reply).success and rig.oracle.confirms(rig.q(), goal, 1e-3, 1e-2)
    assert largest_step(arm.reference()) < STEP


@pytest.mark.parametrize("backend", SLIDER_BACKENDS)
def test_a_stop_makes_no_step_at_any_slider_and_lasts_when_that_rises(plant, serve, probe):
    arm, rig = plant(), serve()
    arm.record()
    for slider, y in (1.0, 0.4), (0.5, -0.4), (0.0, 0.4):
        arm.set_slider(slider or 0.5)
        arm.reference()
        start, reply = rig.pose(), under_way(rig, y)
        rig.wait_for_travel(0.02)
        arm.set_slider(slider)
        assert rig.stop().success and probe.result(reply).message == "stopped on request"
        stopped = rig.q()
        arm.set_slider(1.0)
        probe.spin_for(0.3)
        np.testing.assert_allclose(rig.q(), stopped, atol=1e-3)
        assert abs(rig.pose() - start)[1, 3] < 0.3
        step = largest_step(arm.reference(), slider or 0.5)
        print(f"a stop at {slider}: {step:.5f} rad")
        assert step < STEP


@pytest.mark.parametrize("backend", SLIDER_BACKENDS)
def test_the_slider_slows_a_stream(plant, serve):
    arm, rig = plant(), serve()
    arm.record()
    for slider, seconds in (1.0, 1.0), (0.5, 1.5), (0.1, 3.0), (0.0, 1.5):
        arm.set_slider(slider)
        speed, reference = jog_speed(rig, arm, seconds)
        print(f"a jog at {slider}: {speed:.4f} m/s, {largest_step(reference, slider):.5f} rad")
        assert speed == pytest.approx(0.1 * slider, rel=0.2, abs=1e-4)
        assert largest_step(reference, slider) < STEP
        assert rig.statuses[-1].message == "the stream fell silent"
    stood = rig.q()
    arm.set_slider(1.0)
    rig.probe.spin_for(0.3)
    np.testing.assert_allclose(rig.q(), stood, atol=1e-6)


@each_backend
def test_a_controller_that_is_switched_off_and_on_ends_the_goal(plant, serve, probe):
    arm, rig = plant(), serve(max_linear_speed=0.1)
    arm.switch(on=[])
    arm.record()
    reply = under_way(rig)
    arm.switch(off=["arm"])
    arm.switch(on=["arm"])
    ended = probe.result(reply)
    assert ended.status == Status.NO_CONTROLLER and "deactivate" in ended.message, ended.message
    rig.assert_still_and_quiet()
    assert largest_step(arm.reference()) < STEP and ended.position_error > 0.2
    assert rig.move(rig.shifted(0, 0, 0.02)).success


@pytest.mark.parametrize("backend", FORWARD_BACKENDS)
def test_so_does_a_forward_controller(plant, serve, probe):
    arm, rig = plant("position"), serve(max_linear_speed=0.1)
    arm.switch(on=[])
    reply = under_way(rig)
    arm.switch(off=["arm"])
    stood = rig.q()
    probe.spin_for(0.3)
    arm.switch(on=["arm"])
    assert probe.result(reply).status == Status.NO_CONTROLLER
    rig.assert_still_and_quiet()
    np.testing.assert_allclose(rig.q(), stood, atol=STEP)


@each_backend
@pytest.mark.parametrize("by_action", [True, False])
def test_another_clients_motion_is_left_alone(plant, serve, probe, by_action):
    arm, rig = plant(), serve()
    arm.record()
    end = np.add(HOME, 0.2).tolist()
    point = JointTrajectoryPoint(
        positions=end, velocities=[0.0] * 6, time_from_start=Duration(sec=3)
    )
    theirs = JointTrajectory(joint_names=JOINTS, points=[point])
    if by_action:
        client = ActionClient(probe, FollowJointTrajectory, "/arm/follow_joint_trajectory")
        probe.wait_for(client.server_is_ready)
        probe.spin_for(0.3)
        handle = probe.result(client.send_goal_async(FollowJointTrajectory.Goal(trajectory=theirs)))
    else:
        publisher = probe.create_publisher(JointTrajectory, "/arm/joint_trajectory", 1)
        probe.wait_for(publisher.get_subscription_count)
        probe.spin_for(0.3)
        publisher.publish(theirs)
    rig.wait_for_travel(0.001)
    assert rig.move(rig.shifted(0, 0, 0.02)).status == Status.ARM_BUSY
    with rig.streaming(SIDEWAYS):
        probe.wait_for(lambda: "ARM_BUSY" in rig.server.output)
    probe.wait_for(lambda: abs(rig.q() - end).max() < 1e-6, "their motion's end")
    assert largest_step(arm.reference()) < STEP
    if by_action:
        assert probe.result(handle.get_result_async()).result.error_code == 0
        client.destroy()
    rig.wait_until_ready()
    assert rig.move(rig.shifted(0, 0, 0.02)).success


@each_backend
def test_commands_that_are_held_up_make_no_step(plant, serve, probe):
    arm, rig = plant(), serve("/arm/joint_trajectory:=/held")
    arm.record()
    onward, held, is_held = (
        probe.create_publisher(JointTrajectory, "/arm/joint_trajectory", 100),
        [],
        [],
    )

    def relay(data=None):
        held.extend([data] if data else [])
        while held and not is_held:
            onward.publish(held.pop(0))

    def hold_the_network(seconds):
        is_held.append(True)
        probe.spin_for(seconds)
        is_held.clear()
        relay()

    def hold_the_node(seconds):
        rig.server.popen.send_signal(signal.SIGSTOP)
        probe.spin_for(seconds)
        rig.server.popen.send_signal(signal.SIGCONT)

    probe.create_subscription(JointTrajectory, "/held", relay, 100, raw=True)
    probe.spin_for(0.5)
    for hold, y in (hold_the_network, 0.1), (hold_the_node, -0.1):
        with rig.streaming(twist_stamped([0, y, 0, 0, 0, 0])):
            for seconds in (0.05, 0.1, 0.2, 0.4):
                rig.wait_for_travel(0.02)
                hold(seconds)
            rig.wait_for_travel(0.02)
        rig.wait_for_state("idle")
        step = largest_step(arm.reference())
        print(f"{hold.__name__}: {step:.5f} rad")
        assert step < STEP

    reply = under_way(rig)
    hold_the_node(0.2)
    stopped = rig.stopper.call_async(rig.stopper.srv_type.Request())
    hold_the_network(0.2)
    assert probe.result(stopped).success and probe.result(reply).position_error > 0.05
    step = largest_step(arm.reference())
    print(f"a stop that is held up: {step:.5f} rad")
    assert step < STEP


@each_backend
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_signal_brakes_on_the_path_and_a_kill_leaves_it_to_be_finished(plant, serve, number):
    arm, rig = plant(), serve()
    arm.record()
    goal, _ = rig.shifted(0, 0.4, 0), under_way(rig)
    rig.server.stop(number)
    rig.assert_still_and_quiet()
    assert rig.oracle.confirms(rig.q(), goal, 1e-3, 1e-2) == (number == signal.SIGKILL)
    np.testing.assert_allclose(rig.pose()[[0, 2]], goal[[0, 2]], atol=1e-3)
    assert largest_step(arm.reference()) < STEP


@each_backend
def test_the_reason_for_an_abort_is_in_the_reply(plant, serve):
    plant(tolerance=1e-6)
    rig = serve()
    reply = rig.move(rig.shifted(0, 0.2, 0))
    assert reply.status == Status.TRACKING_ERROR and "path tolerance" in reply.message, (
        reply.message
    )


@each_backend
def test_the_reason_for_a_refusal_is_in_the_reply(plant, serve):
    arm = plant()
    hidden = [f"{arm.manager}/list_controllers:=/hidden", "/arm/controller_state:=/unheard"]
    rig = serve(*hidden, tip_link="wrist_2_link")  # so that it sends too few joints
    reply = rig.move(rig.shifted(0, 0, 0), position_only=True, position_tolerance=0.2)
    assert reply.status == Status.NO_CONTROLLER and "refused the trajectory" in reply.message
    assert "don't match" in reply.message or "not exactly" in reply.message, reply.message
