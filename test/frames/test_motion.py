"""A frame's twist from its history, against differences of points on known paths."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from support.paths import T_BASE_TOOL, base_in_odom, camera_on_arm, differenced_twist, own_twist
from twist_tools import FrameTree, TransformError, spatial

PATHS = {
    "odom": lambda t: np.eye(4),
    "base": base_in_odom,
    "camera": lambda t: base_in_odom(t) @ camera_on_arm(t),
    "tool": lambda t: base_in_odom(t) @ T_BASE_TOOL,
}


@pytest.fixture(scope="module")
def tree():
    tree = FrameTree()
    tree.insert_static("base", "tool", T_BASE_TOOL)
    for step in range(100, 301):
        tree.insert("odom", "base", base_in_odom(step / 100), step * 10**7)
        tree.insert("base", "camera", camera_on_arm(step / 100), step * 10**7)
    return tree


@pytest.mark.parametrize("reference", ["odom", "tool"])
@pytest.mark.parametrize(
    ("axes", "point"), [("camera", "camera"), ("odom", "base"), ("tool", "odom")]
)
def test_any_axes_and_point(tree, reference, axes, point):
    def seen(frame):
        return lambda t: np.linalg.inv(PATHS[reference](t)) @ PATHS[frame](t)

    t = 2.0037
    expected = differenced_twist(seen("camera"), t, seen(axes)(t), seen(point)(t)[:3, 3])
    twist = tree.twist("camera", reference, round(t * 1e9), axes=axes, point=point)
    assert_allclose(twist, expected, atol=5e-4)


@pytest.mark.parametrize(("stamp", "middle"), [(0, 2.99), (3 * 10**9, 2.99), (10**9, 1.01)])
def test_at_the_ends_of_the_history_the_window_moves_inside(tree, stamp, middle):
    assert_allclose(tree.twist("base", "odom", stamp), own_twist(base_in_odom, middle), atol=1e-4)


def test_rigidly_joined_frames_do_not_move(tree):
    assert not tree.twist("tool", "base", 5, axes="base").any()


@pytest.mark.parametrize("stamp", [10**9 - 1, 3 * 10**9 + 1])
def test_it_is_not_extrapolated(tree, stamp):
    with pytest.raises(TransformError):
        tree.twist("base", "odom", stamp)


def test_one_sample_has_no_twist():
    tree = FrameTree()
    tree.insert("odom", "base", spatial.pose(), 10**9)
    with pytest.raises(TransformError):
        tree.twist("base", "odom")
