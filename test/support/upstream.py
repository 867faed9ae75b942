"""Marks for the tests that need ROS's own tools, which pip lacks."""

import shutil
from importlib.util import find_spec

import pytest

needs_tf2_ros = pytest.mark.skipif(
    find_spec("tf2_ros") is None, reason="needs tf2_ros; runs under colcon test"
)
needs_ros2_command = pytest.mark.skipif(
    shutil.which("ros2") is None or find_spec("launch_ros") is None,
    reason="needs launch and the ros2 command; runs under colcon test",
)

TF_BUFFERS = ["builtin", pytest.param("tf2_ros", marks=needs_tf2_ros)]
