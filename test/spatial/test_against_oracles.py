"""The spatial functions against Pinocchio, mpmath and finite differences."""

import mpmath
import numpy as np
import pinocchio as pin
import pytest
from numpy.testing import assert_allclose
from transforms3d.axangles import axangle2mat

from twist_tools import ReferenceFrame, spatial

RNG = np.random.default_rng(1)
TWISTS = RNG.normal(size=(200, 6))
POSES = np.array([pin.exp6(pin.Motion(twist)).homogeneous for twist in RNG.normal(size=(200, 6))])


def close(actual, expected, tolerance=1e-9):
    assert_allclose(actual, expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize(
    ("function", "oracle"),
    [
        (spatial.adjoint, lambda M: M.action),
        (spatial.inverse, lambda M: M.inverse().homogeneous),
        (spatial.log6, lambda M: pin.log6(M).vector),
        (spatial.jlog6, pin.Jlog6),
    ],
)
def test_functions_of_a_pose_match_pinocchio(function, oracle):
    expected = [oracle(pin.SE3(T)) for T in POSES]
    close(function(POSES), expected)
    close([function(T) for T in POSES], expected)


def test_exp6_matches_pinocchio():
    close(spatial.exp6(TWISTS), [pin.exp6(pin.Motion(twist)).homogeneous for twist in TWISTS])


@pytest.mark.parametrize(
    ("function", "kind"),
    [(spatial.transform_twist, pin.Motion), (spatial.transform_wrench, pin.Force)],
)
def test_transforms_match_pinocchio(function, kind):
    expected = [pin.SE3(T).act(kind(six)).vector for T, six in zip(POSES, TWISTS, strict=True)]
    close(function(POSES, TWISTS), expected)


def test_covariance_matches_pinocchios_adjoint():
    covariance = np.cov(TWISTS.T)
    expected = [pin.SE3(T).action @ covariance @ pin.SE3(T).action.T for T in POSES]
    close(spatial.transform_covariance(POSES, covariance), expected)


@pytest.mark.parametrize("source", ReferenceFrame)
@pytest.mark.parametrize("target", ReferenceFrame)
def test_reference_frames_match_pinocchio(source, target):
    model = pin.buildSampleModelManipulator()
    data = model.createData()
    pin.forwardKinematics(model, data, TWISTS[0], TWISTS[1])
    before, after = (
        pin.getVelocity(model, data, 6, getattr(pin, frame.name)).vector
        for frame in (source, target)
    )
    close(spatial.change_reference_frame(data.oMi[6].homogeneous, before, source, target), after)


def test_pose_matches_pinocchio():
    for xyz, rpy in TWISTS.reshape(-1, 2, 3):
        expected = pin.SE3(pin.rpy.rpyToMatrix(3 * rpy), xyz)
        quaternion = pin.Quaternion(expected.rotation).coeffs().copy()
        close(spatial.pose(xyz, rpy=3 * rpy), expected.homogeneous)
        close(spatial.pose(xyz, quat_xyzw=quaternion), expected.homogeneous)
        close(spatial.quat_xyzw(expected.homogeneous), quaternion * np.sign(quaternion[3]))


def precise_exp(twist):
    vx, vy, vz, x, y, z = twist
    return mpmath.expm(mpmath.matrix([[0, -z, y, vx], [z, 0, -x, vy], [-y, x, 0, vz], [0] * 4]))


def precise_jlog(twist):
    """Invert the central differences of exp6, taken in the moving frame."""
    step = mpmath.mpf("1e-15")
    back = precise_exp(twist) ** -1
    columns = []
    for i in range(6):
        change = step * mpmath.eye(6)[:, i]
        D = back * (precise_exp(twist + change) - precise_exp(twist - change)) / (2 * step)
        columns.append([D[0, 3], D[1, 3], D[2, 3], D[2, 1], D[0, 2], D[1, 0]])
    return mpmath.matrix(columns).T ** -1


@pytest.mark.parametrize("angle", [0, 1e-12, 1e-8, 1e-5, 1e-3, 0.0999, 0.1001, 1, np.pi - 1e-7])
def test_small_and_large_angles_match_mpmath(angle):
    twist = np.array([1.5, -2.0, 0.7, *(angle * np.array([2, -3, 6]) / 7)])
    with mpmath.workdps(50):
        precise = mpmath.matrix(twist.tolist())
        T = np.array(precise_exp(precise).tolist(), dtype=float)
        J = np.array(precise_jlog(precise).tolist(), dtype=float)
    close(spatial.exp6(twist), T, 1e-12)
    close(spatial.log6(T), twist, 1e-12)
    close(spatial.jlog6(T), J, 1e-12)


@pytest.mark.parametrize("short_of_pi", [0, 1e-15, 1e-10, 1e-6])
def test_exp6_undoes_log6_at_a_half_turn(short_of_pi):
    for axis in [*np.eye(3), [1, 1, 0], [1, -1, 1], *TWISTS[:30, :3]]:
        T = spatial.pose([0.3, -1.0, 2.0])
        T[:3, :3] = axangle2mat(axis, np.pi - short_of_pi)
        close(spatial.exp6(spatial.log6(T)), T, 1e-12)
