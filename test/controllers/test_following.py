"""A stream of poses on a trajectory controller."""

import time

import numpy as np
import pytest

from support.controllers import SLIDER_BACKENDS, largest_step
from support.streams import FAST, sine
from twist_tools import spatial
from twist_tools.ros.messages.geometry import pose_stamped


@pytest.mark.parametrize("backend", SLIDER_BACKENDS)
@pytest.mark.parametrize("slider", [1.0, 0.5])
def test_a_sine_is_followed_without_a_step(plant, serve, slider):
    """The lag depends on how busy the machine is, so it is printed and only loosely bounded."""
    arm, rig = plant(), serve(**FAST)
    arm.set_slider(slider)
    arm.record()
    start, began = rig.pose(), time.time()
    with rig.streaming(lambda: pose_stamped(spatial.pose(0.5 * sine(time.time() - began)) @ start)):
        rig.probe.spin_for(1.0)
        arm.reference()
        rig.probe.spin_for(2.0)
        times, positions, _ = reference = arm.reference()
        times = times + arm.recorded_from - began
    way = (rig.chain.pose(positions) - start)[:, 1, 3]
    waves = np.column_stack([np.sin(np.pi * times), -np.cos(np.pi * times)])
    fit = np.linalg.lstsq(waves, way, rcond=None)[0]
    height, lag = np.hypot(*fit), np.arctan2(fit[1], fit[0]) / np.pi
    step = largest_step(reference, slider)
    print(f"a sine at {slider}: {1e3 * lag:.0f} ms behind, {height:.4f} m, {step:.5f} rad")
    assert 0.0 < lag < 0.3 and 0.035 < height < 0.055 and step < 0.005
