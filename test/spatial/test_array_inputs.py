"""What the spatial functions accept, and how they refuse the rest."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from twist_tools import ReferenceFrame, TwistToolsError, spatial

T = np.array([[0, -1, 0, 1], [1, 0, 0, 2], [0, 0, 1, 3], [0, 0, 0, 1]], dtype=float)
TWIST = np.array([1.0, 0, 0, 0, 0, 2])


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        lambda a: a.astype(np.float32),
        lambda a: a.astype(int),
        lambda a: a.astype(">f8"),
        lambda a: np.repeat(a, 2, axis=-1)[..., ::2],
        lambda a: np.broadcast_to(a, a.shape),
    ],
)
def test_any_array_of_numbers_works(convert):
    assert_array_equal(spatial.transform_twist(convert(T), convert(TWIST)), [4, -1, 0, 0, 0, 2])


@pytest.mark.parametrize("count", [0, 1, 3])
def test_a_single_item_goes_with_a_stack(count):
    expected = np.tile([4, -1, 0, 0, 0, 2], (count, 1))
    assert_array_equal(spatial.transform_twist(T, np.tile(TWIST, (count, 1))), expected)
    assert_array_equal(spatial.transform_twist(np.tile(T, (count, 1, 1)), TWIST), expected)


def test_rounded_rotations_are_made_exact_and_left_unmodified():
    exact = spatial.pose(rpy=[0.3, -0.8, 2.0])
    rounded = exact.round(3)
    R = spatial.inverse(rounded)[:3, :3]
    assert_allclose(R @ R.T, np.eye(3), atol=1e-14)
    assert_allclose(R.T, exact[:3, :3], atol=2e-3)
    assert_array_equal(rounded, exact.round(3))
    assert_allclose(spatial.pose([1, 2, 3], quat_xyzw=[0, 0, 0.71, 0.71]), T, atol=1e-15)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: spatial.exp6([1, 2, 3]), r"twist has shape \(3,\); expected \(6,\)"),
        (lambda: spatial.exp6(1.0), r"twist has shape \(\)"),
        (lambda: spatial.exp6(None), "twist is None; expected real numbers"),
        (lambda: spatial.exp6(["1"] * 6), "expected real numbers"),
        (lambda: spatial.exp6(TWIST * 1j), "expected real numbers"),
        (lambda: spatial.exp6([TWIST, TWIST * np.nan]), r"twist\[1\] contains nan"),
        (lambda: spatial.log6(np.eye(3)), r"T has shape \(3, 3\); expected \(4, 4\)"),
        (lambda: spatial.log6(T.T), "is it transposed"),
        (lambda: spatial.log6(np.diag([1, 1, -1, 1])), "not a rotation"),
        (lambda: spatial.log6([T, np.diag([2, 2, 2, 1])]), r"T\[1\] .* not a rotation"),
        (lambda: spatial.transform_twist([T] * 2, [TWIST] * 3), "stack of 2 and twist_a of 3"),
        (lambda: spatial.pose(quat_xyzw=[1, 0, 0, 1]), "length 1.414"),
        (lambda: spatial.pose(rpy=[0, 0, 0], quat_xyzw=[0, 0, 0, 1]), "at most one"),
        (
            lambda: spatial.change_reference_frame(T, TWIST, "local", ReferenceFrame.WORLD),
            "source is 'local'; expected one of ReferenceFrame.LOCAL,",
        ),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(TwistToolsError, match=message):
        call()
