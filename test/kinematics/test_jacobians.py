"""Jacobians against finite differences, and the two kinds of singularity."""

import numpy as np
import pytest
from transforms3d.euler import _AXES2TUPLE, mat2euler

from support.robots import ARMS, random_configurations
from twist_tools import GimbalLockError, InvalidInputError, ReferenceFrame, spatial

CHAIN = ARMS["tiago"].chain()
DEMO = ARMS["demo"].chain()
STACK = random_configurations(CHAIN, 4)
STEP = 1e-6
POINTING_DOWN = [0.3, 0.5, 1.0, 0.0, np.pi - 1.5, 0.2]  # locks ZYZ angles
STRETCHED = [0.3, 0.5, 0.0, 0.4, 0.8, 0.2]


def differences(change, q):
    steps = STEP * np.eye(len(q))
    return np.transpose([change(q - step, q + step) for step in steps]) / (2 * STEP)


@pytest.mark.parametrize("frame", ReferenceFrame)
def test_geometric(frame):
    def twist(before, after):
        local = spatial.log6(spatial.inverse(CHAIN.pose(before)) @ CHAIN.pose(after))
        T = CHAIN.pose((before + after) / 2)
        return spatial.change_reference_frame(T, local, ReferenceFrame.LOCAL, frame)

    for q, J in zip(STACK, CHAIN.jacobian(STACK, frame), strict=True):
        assert pytest.approx(differences(twist, q), abs=1e-8) == J
        assert (CHAIN.jacobian(q, frame) == J).all()


@pytest.mark.parametrize("axes", _AXES2TUPLE)
def test_analytical_and_the_way_back(axes):
    def coordinates(q):
        T = CHAIN.pose(q)
        return np.array([*T[:3, 3], *mat2euler(T[:3, :3], axes)])

    stack = CHAIN.analytical_jacobian(STACK, axes)
    for q, J in zip(STACK, stack, strict=True):
        expected = differences(lambda a, b: coordinates(b) - coordinates(a), q)
        assert pytest.approx(expected, abs=1e-6) == J
        assert (CHAIN.analytical_jacobian(q, axes) == J).all()
        assert CHAIN.euler_angles(q, axes) == pytest.approx(coordinates(q)[3:])
    assert CHAIN.geometric_jacobian(STACK, stack, axes) == pytest.approx(CHAIN.jacobian(STACK))


def test_the_textbook_determinants():
    angles = [0.3, 0.7, -1.1]
    assert np.linalg.det(spatial.euler_rate_matrix(angles, "rzyz")) == pytest.approx(-np.sin(0.7))
    assert np.linalg.det(spatial.euler_rate_matrix(angles, "sxyz")) == pytest.approx(np.cos(0.7))


def test_gimbal_lock_says_whether_the_arm_is_singular_too():
    with pytest.raises(GimbalLockError, match=r"representation is singular.*arm itself is not"):
        DEMO.analytical_jacobian(POINTING_DOWN, "rzyz")
    with pytest.raises(GimbalLockError, match=r"at index 1.*arm is singular there too"):
        DEMO.analytical_jacobian([STRETCHED, np.zeros(6)], "rzyz")
    assert np.abs(DEMO.analytical_jacobian(POINTING_DOWN, "sxyz")).max() < 2


def test_the_way_back_exists_at_gimbal_lock():
    assert np.linalg.matrix_rank(spatial.to_geometric(np.eye(6), [0, 0, 0], "rzyz")) == 5


def test_the_report_tells_the_arm_from_the_representation():
    report = DEMO.singularity([POINTING_DOWN, STRETCHED, np.zeros(6)], "rzyz")
    assert report.arm_singular.tolist() == [False, True, True]
    assert report.representation_singular.tolist() == [True, False, True]


def test_the_reports_figures():
    J = CHAIN.jacobian(STACK[0])
    report = CHAIN.singularity(STACK[0])
    assert report.manipulability == pytest.approx(np.sqrt(np.linalg.det(J @ J.T)))
    assert report.condition_number == pytest.approx(np.linalg.cond(J))
    assert np.linalg.norm(report.weakest_direction @ J) == pytest.approx(np.linalg.norm(J, -2))
    assert report.arm_singular is False


def test_a_five_joint_arm_is_not_always_singular():
    assert not ARMS["so101"].chain().singularity([0.1, 0.2, 0.3, 0.4, 0.5]).arm_singular


@pytest.mark.parametrize("axes", ["xyz", "sxxy", None])
def test_an_unknown_convention_is_named(axes):
    with pytest.raises(InvalidInputError, match="axes is"):
        DEMO.analytical_jacobian(STRETCHED, axes)
