"""A stream of poses on each kind of controller."""

import time

import numpy as np
import pytest
from sensor_msgs.msg import JointState

from support.controllers import (
    FORWARD_BACKENDS,
    JOINTS,
    SLIDER_BACKENDS,
    STEP,
    Recorder,
    largest_step,
)
from support.streams import FAST, sine
from twist_tools import spatial
from twist_tools.ros.messages.geometry import pose_stamped, stamp_ns


def streaming_a_sine(rig, start, began):
    return rig.streaming(
        lambda: pose_stamped(spatial.pose(0.5 * sine(time.time() - began)) @ start)
    )


def height_and_lag(rig, start, times, positions):
    """Fit the tool's path with a sine of the stream's period."""
    way = (rig.chain.pose(positions) - start)[:, 1, 3]
    waves = np.column_stack([np.sin(np.pi * times), -np.cos(np.pi * times)])
    fit = np.linalg.lstsq(waves, way, rcond=None)[0]
    return np.hypot(*fit), np.arctan2(fit[1], fit[0]) / np.pi


@pytest.mark.parametrize("backend", SLIDER_BACKENDS)
@pytest.mark.parametrize("slider", [1.0, 0.5])
def test_a_sine_is_followed_without_a_step(plant, serve, slider):
    """The lag depends on how busy the machine is, so it is printed and only loosely bounded."""
    arm, rig = plant(), serve(**FAST)
    arm.set_slider(slider)
    arm.record()
    start, began = rig.pose(), time.time()
    with streaming_a_sine(rig, start, began):
        rig.probe.spin_for(1.0)
        arm.reference()
        rig.probe.spin_for(2.0)
        times, positions, _ = reference = arm.reference()
    height, lag = height_and_lag(rig, start, times + arm.recorded_from - began, positions)
    step = largest_step(reference, slider)
    print(f"a sine at {slider}: {1e3 * lag:.0f} ms behind, {height:.4f} m, {step:.5f} rad")
    assert 0.0 < lag < 0.3 and 0.035 < height < 0.055 and step < STEP


@pytest.mark.parametrize("backend", FORWARD_BACKENDS)
@pytest.mark.parametrize("command_type", ["position", "velocity"])
def test_a_forward_controller_follows_a_sine_from_rest(plant, serve, probe, command_type):
    """ros2_control runs at 500 Hz, where a period is shorter than a knot of the setpoint."""
    arm, rig = plant(command_type), serve(**FAST)
    recorder = Recorder(probe, JointState, "/joint_states")
    probe.wait_for(recorder.take, "joint states")
    start, began = rig.pose(), time.time()
    with streaming_a_sine(rig, start, began):
        rig.wait_for_state("following")
        moved_off = time.time()
        probe.spin_for(2.0)
        states = [s for s in recorder.take() if stamp_ns(s.header.stamp) > 1e9 * moved_off]
    times = np.array([stamp_ns(s.header.stamp) for s in states]) / 1e9 - began
    positions = [[s.position[s.name.index(name)] for name in JOINTS] for s in states]
    height, lag = height_and_lag(rig, start, times, positions)
    print(f"{command_type} at {arm.rate} Hz: {1e3 * lag:.0f} ms behind, {height:.4f} m")
    assert abs(lag) < 0.3 and 0.035 < height < 0.055
