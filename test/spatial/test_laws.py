"""Group laws and physical invariants, also close to the identity."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose

from twist_tools import spatial

sixes = st.builds(
    np.multiply, arrays(float, 6, elements=st.floats(-1.8, 1.8)), st.sampled_from([1, 1e-3, 1e-9])
)
poses = sixes.map(spatial.exp6)


@given(sixes)
def test_log6_undoes_exp6(twist):
    assert_allclose(spatial.log6(spatial.exp6(twist)), twist, atol=1e-12)


@given(poses, poses)
def test_adjoints_compose_as_poses_do(T_a_b, T_b_c):
    composed = spatial.adjoint(T_a_b) @ spatial.adjoint(T_b_c)
    assert_allclose(spatial.adjoint(T_a_b @ T_b_c), composed, atol=1e-12)


@given(poses, sixes, sixes)
def test_power_is_the_same_in_every_frame(T, twist, wrench):
    power = spatial.transform_twist(T, twist) @ spatial.transform_wrench(T, wrench)
    assert power == pytest.approx(twist @ wrench, abs=1e-12)


@given(poses, sixes)
def test_a_transformed_twist_is_the_same_motion(T_b_a, twist_a):
    moved = spatial.exp6(spatial.transform_twist(T_b_a, twist_a)) @ T_b_a
    assert_allclose(moved, T_b_a @ spatial.exp6(twist_a), atol=1e-12)
