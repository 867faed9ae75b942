"""twist_tools.tf2_geometry_msgs, against Pinocchio and with the stock buffer."""

from copy import deepcopy

import numpy as np
import pinocchio
import pytest
from geometry_msgs import msg
from nav_msgs.msg import Odometry
from numpy.testing import assert_allclose
from sensor_msgs.msg import Imu

import twist_tools.tf2_geometry_msgs as drop_in
from support.paths import T_BASE_CAMERA, base_in_odom, camera_on_arm, differenced_twist, own_twist
from support.twists import make, ns, pose_of, six_of, stamp_of, transform, vectors_of
from support.upstream import TF_BUFFERS, needs_tf2_ros
from twist_tools import FrameTree, InvalidInputError, TransformError

SIX = np.array([0.4, -0.1, 0.2, 0.1, 0.3, -0.5])
MOUNT = pinocchio.SE3(T_BASE_CAMERA)
STAMPED = {
    msg.TwistStamped: drop_in.do_transform_twist_stamped,
    msg.TwistWithCovarianceStamped: drop_in.do_transform_twist_with_covariance_stamped,
    msg.VelocityStamped: drop_in.do_transform_velocity_stamped,
    msg.WrenchStamped: drop_in.do_transform_wrench_stamped,
}


def expected(kind):
    return MOUNT.act(
        (pinocchio.Force if kind is msg.WrenchStamped else pinocchio.Motion)(SIX)
    ).vector


@pytest.mark.parametrize("kind", [*STAMPED, msg.Twist, msg.TwistWithCovariance])
def test_values_and_that_nothing_is_changed_or_shared(kind):
    arguments = make(SIX, "camera", 5, kind), transform("base", "camera", T_BASE_CAMERA, 9)
    before = deepcopy(arguments)
    function = STAMPED.get(kind, drop_in.do_transform_twist)
    result = function(*arguments)
    assert type(result) is kind
    assert_allclose(six_of(result), expected(kind), atol=1e-12)
    first = deepcopy(result)
    vectors_of(result)[0].x = 99.0
    if kind in STAMPED:
        assert (result.header.frame_id, stamp_of(result)) == ("base", 5)
        result.header.stamp.sec = 99
    assert arguments == before
    assert function(*arguments) == first != result


def test_a_zero_stamp_takes_the_transforms():
    edge = transform("base", "camera", T_BASE_CAMERA, ns(9.5))
    result = drop_in.do_transform_twist(make(SIX, "camera"), edge)
    assert result.header == edge.header and result.header.stamp is not edge.header.stamp


def test_covariance():
    edge = transform("base", "camera", T_BASE_CAMERA).transform
    message = make(SIX, kind=msg.TwistWithCovariance)
    covariance = np.cov(np.random.default_rng(0).normal(size=(6, 20)))
    message.covariance[:] = covariance.ravel()
    result = drop_in.do_transform_twist(message, edge)
    message.covariance[0] = -1
    unknown = drop_in.do_transform_twist(message, edge)
    assert_allclose(result.covariance, (MOUNT.action @ covariance @ MOUNT.action.T).ravel())
    assert list(unknown.covariance) == list(message.covariance)
    assert not np.shares_memory(unknown.covariance, message.covariance)


def test_a_velocity_keeps_its_ids():
    message = make(SIX, "camera", 5, msg.VelocityStamped)
    message.body_frame_id, message.reference_frame_id = "tool", "odom"
    result = drop_in.do_transform_twist(message, transform("base", "camera", T_BASE_CAMERA))
    assert (result.body_frame_id, result.reference_frame_id) == ("tool", "odom")


def test_odometry_is_reattached_or_given_another_parent():
    T_odom_camera = base_in_odom(1) @ T_BASE_CAMERA
    message = make(SIX, "camera", 5, Odometry, T_odom_child=T_odom_camera)
    result = drop_in.do_transform_odometry(message, transform("base", "camera", T_BASE_CAMERA))
    assert (result.header, result.child_frame_id) == (message.header, "base")
    assert_allclose(pose_of(result), base_in_odom(1), atol=1e-12)
    assert_allclose(six_of(result), expected(Odometry), atol=1e-12)

    result = drop_in.do_transform_odometry(message, transform("map", "odom", T_BASE_CAMERA))
    assert (result.header.frame_id, result.child_frame_id) == ("map", "camera")
    assert_allclose(pose_of(result), T_BASE_CAMERA @ T_odom_camera, atol=1e-12)
    assert result.twist == message.twist

    tree = FrameTree()
    tree.insert_static("base", "camera", T_BASE_CAMERA)
    tree.insert_static("map", "odom", T_BASE_CAMERA)
    result = drop_in.transform_twist(tree, message, "base", parent_frame="map")
    assert (result.header.frame_id, result.child_frame_id) == ("map", "base")
    assert_allclose(pose_of(result), T_BASE_CAMERA @ base_in_odom(1), atol=1e-12)


def test_odometry_from_a_sensor_on_a_moving_arm_is_the_targets_own():
    tree = FrameTree()
    for step in range(90, 111):  # the base stands still, and the camera slides out at 0.5 m/s
        tree.insert("base", "camera", pinocchio.exp6(np.eye(6)[0] * step / 200).np, step * 10**7)
    message = make([0.5, 0, 0, 0, 0, 0], "camera", 10**9, Odometry)
    assert_allclose(six_of(drop_in.transform_twist(tree, message, "base")), 0, atol=1e-9)
    as_one_body = drop_in.transform_twist(tree, message, "base", subtract_frame_motion=False)
    assert_allclose(six_of(as_one_body), six_of(message), atol=1e-9)


def test_accelerations_get_their_centripetal_and_tangential_terms():
    edge = transform("base", "imu", pinocchio.SE3(np.eye(3), np.array([0.3, 0, 0])).homogeneous)
    imu = make([-1.2, 1.5, 9.8, 0, 0, 2], "imu", 5, Imu)
    result = drop_in.do_transform_imu(imu, edge, [0, 0, 5])
    assert result.header.frame_id == "base"
    assert_allclose(six_of(result), [0, 0, 9.8, 0, 0, 2], atol=1e-12)
    accel = make([-1.2, 1.5, 0, 0, 0, 5], "imu", 5, msg.AccelStamped)
    result = drop_in.do_transform_accel_stamped(accel, edge, [0, 0, 2])
    assert_allclose(six_of(result), [0, 0, 0, 0, 0, 5], atol=1e-12)
    with pytest.raises(InvalidInputError, match="depends on the angular velocity"):
        drop_in.do_transform_accel_stamped(accel, edge)


def test_refusals():
    edge = transform("base", "camera", T_BASE_CAMERA)
    bent = msg.TransformStamped()
    bent.transform.rotation.x = 1.0
    for message, given, text in [
        (msg.Pose(), edge, "is a Pose; expected one of Twist"),
        (make(SIX, "camera"), edge.transform, "expected a TransformStamped"),
        (make(SIX * np.nan, "camera"), edge, "holds NaN"),
        (make(SIX, "camera"), bent, "expected a unit quaternion"),
        (make(SIX, "base"), edge, "is in 'base', but the transform takes 'camera'"),
        (make(SIX, "lidar"), edge, r"lookup_transform\(target, 'lidar'"),
    ]:
        with pytest.raises(InvalidInputError, match=text):
            drop_in.do_transform_twist(message, given)


@pytest.fixture(params=TF_BUFFERS)
def buffer(request):
    edges = [
        (parent, child, path(t), ns(t))
        for t in np.linspace(1, 3, 201)
        for parent, child, path in (
            ("odom", "base", base_in_odom),
            ("base", "camera", camera_on_arm),
        )
    ]
    if request.param == "builtin":
        buffer = FrameTree()
        for edge in edges:
            buffer.insert(*edge)
        return buffer
    from tf2_ros import Buffer

    buffer = Buffer()
    for edge in edges:
        buffer.set_transform(transform(*edge), "test")
    return buffer


def test_transform_twist_takes_the_nodes_options(buffer):
    t = 2.0037
    body = own_twist(base_in_odom, t)
    in_world_axes = differenced_twist(base_in_odom, t, np.eye(4), base_in_odom(t)[:3, 3])
    measured = own_twist(lambda t: base_in_odom(t) @ camera_on_arm(t), t)
    for six, source, target, options, wanted in [
        (body, "base", "odom", {"mode": "rotate"}, in_world_axes),
        (body, "", "odom", {"output_point": "base", "source_frame": "base"}, in_world_axes),
        (in_world_axes, "odom", "base", {"input_point": "base"}, body),
        (measured, "camera", "base", {"subtract_frame_motion": True}, body),
    ]:
        result = drop_in.transform_twist(buffer, make(six, source, ns(t)), target, **options)
        assert (result.header.frame_id, stamp_of(result)) == (target, ns(t))
        assert_allclose(six_of(result), wanted, atol=2e-4)
    assert stamp_of(drop_in.transform_twist(buffer, make(SIX, "base"), "odom")) == ns(3)
    with pytest.raises(TransformError, match="'base' to 'odom'"):
        drop_in.transform_twist(buffer, make(SIX, "base", ns(4)), "odom", timeout=0.01)
    with pytest.raises(InvalidInputError, match="give source_frame"):
        drop_in.transform_twist(buffer, msg.Twist(), "odom")
    with pytest.raises(InvalidInputError, match="buffer is a NoneType"):
        drop_in.transform_twist(None, make(SIX, "base"), "odom")


def test_subtracting_from_a_velocity_uses_and_renames_its_body(buffer):
    def camera_at(t):
        return base_in_odom(t) @ camera_on_arm(t)

    six = differenced_twist(camera_at, 2.0, np.eye(4), np.zeros(3))
    message = make(six, "odom", ns(2), msg.VelocityStamped)
    message.body_frame_id = "camera"
    result = drop_in.transform_twist(buffer, message, "base", subtract_frame_motion=True)
    assert result.body_frame_id == "base"
    assert_allclose(six_of(result), own_twist(base_in_odom, 2.0), atol=2e-4)


@needs_tf2_ros
@pytest.mark.parametrize("kind", STAMPED)
def test_buffer_transform(kind):
    from tf2_ros import Buffer

    buffer = Buffer()
    buffer.set_transform_static(transform("base", "camera", T_BASE_CAMERA), "test")
    result = buffer.transform(make(SIX, "camera", ns(5), kind), "base")
    assert (result.header.frame_id, stamp_of(result)) == ("base", ns(5))
    assert_allclose(six_of(result), expected(kind), atol=1e-12)


@needs_tf2_ros
def test_all_of_the_stock_module_is_there():
    import tf2_geometry_msgs as stock

    names = {name for name in vars(stock) if not name.startswith("_")}
    assert "do_transform_point" in names and names <= set(vars(drop_in))
    assert drop_in.do_transform_pose_stamped is stock.do_transform_pose_stamped
