"""The stock `tf2_geometry_msgs`, where that is installed, plus twists, odometry and IMU data.

    import twist_tools.tf2_geometry_msgs as tf2_geometry_msgs

Importing it registers the stamped types with tf2_ros, so that `buffer.transform(twist, "odom")`
works. Every `do_transform_*` applies the full adjoint: the result is in the axes of the
transform's frame and about that frame's origin. Results share nothing with the arguments.
"""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, TypeVar

if not TYPE_CHECKING and find_spec("tf2_geometry_msgs"):
    from tf2_geometry_msgs import *  # noqa: F403

from geometry_msgs.msg import (
    AccelStamped,
    Transform,
    TransformStamped,
    TwistStamped,
    TwistWithCovarianceStamped,
    VelocityStamped,
    WrenchStamped,
)
from nav_msgs.msg import Odometry
from numpy.typing import ArrayLike
from rclpy.duration import Duration
from sensor_msgs.msg import Imu

from twist_tools.errors import InvalidInputError
from twist_tools.frames import FrameTree, _quantities
from twist_tools.frames.conversion import Conversion
from twist_tools.frames.sensors import imu_motion
from twist_tools.ros.common.stock_buffer import StockBuffer
from twist_tools.ros.messages.geometry import stamp_ns, transform_pose
from twist_tools.ros.messages.message_objects import MessageLayout, layout_of

Message = TypeVar("Message")


def do_transform_twist(twist: Message, transform: TransformStamped | Transform) -> Message:
    """Return a twist of any type, stamped or bare, with or without covariance, in another frame.

    ω′ = R ω, v′ = R v + t × ω′ and Σ′ = Ad Σ Adᵀ. A stamped result has the transform's frame and
    the input's stamp, or the transform's stamp where the input's is zero.
    """
    return _transform(twist, transform)


def do_transform_twist_stamped(twist: TwistStamped, transform: TransformStamped) -> TwistStamped:
    """Return `do_transform_twist` of a TwistStamped."""
    return _transform(twist, transform)


def do_transform_twist_with_covariance_stamped(
    twist: TwistWithCovarianceStamped, transform: TransformStamped
) -> TwistWithCovarianceStamped:
    """Return `do_transform_twist`. A covariance marked unknown (first entry −1) is copied."""
    return _transform(twist, transform)


def do_transform_velocity_stamped(
    velocity: VelocityStamped, transform: TransformStamped
) -> VelocityStamped:
    """Return `do_transform_twist`, taking the header frame's origin as the reference point."""
    return _transform(velocity, transform)


def do_transform_wrench_stamped(
    wrench: WrenchStamped, transform: TransformStamped
) -> WrenchStamped:
    """Return f′ = R f and τ′ = R τ + t × f′, with the header of `do_transform_twist`."""
    return _transform(wrench, transform)


def do_transform_odometry(odometry: Odometry, transform: TransformStamped) -> Odometry:
    """Return the odometry of the transform's frame, for a transform from the child frame.

    For one from the header's frame, as `buffer.transform` looks up, return the same child's
    odometry with its pose in the transform's frame.
    """
    return _transform(odometry, transform)


def do_transform_imu(
    imu: Imu, transform: TransformStamped, angular_acceleration: ArrayLike | None = None
) -> Imu:
    """Return what an IMU fixed at the transform's frame would measure.

    The tangential term needs `angular_acceleration`, in the given IMU's axes; it defaults to zero.
    """
    V = None if angular_acceleration is None else imu_motion(angular_acceleration)
    return _transform(imu, transform, V)


def do_transform_accel_stamped(
    accel: AccelStamped, transform: TransformStamped, angular_velocity: ArrayLike | None = None
) -> AccelStamped:
    """Return the acceleration at the transform's origin, which needs ω in the message's axes."""
    return _transform(accel, transform, angular_velocity)


def transform_twist(
    buffer: Any,
    twist: Message,
    target_frame: str,
    *,
    mode: str = "adjoint",
    input_point: str = "",
    output_point: str = "",
    source_frame: str = "",
    subtract_frame_motion: bool | None = None,
    linear_axes: str = "",
    angular_axes: str = "",
    parent_frame: str = "",
    measured: bool = False,
    timeout: Duration | float = 0.0,
) -> Message:
    """Return a message in `target_frame`, looked up at its stamp in a Buffer or a FrameTree.

    The options and their defaults are those of the node `twist_transformer`. A Buffer may block for
    `timeout`, in seconds, and then something else must be filling it. Raises `TransformError`.
    """
    is_odometry = isinstance(twist, Odometry)
    if subtract_frame_motion is None:
        subtract_frame_motion = is_odometry
    conversion = Conversion(
        mode,
        input_point,
        output_point,
        source_frame,
        subtract_frame_motion,
        linear_axes,
        angular_axes,
        parent_frame,
    )
    message: Any = twist
    layout = layout_of(message)
    function = layout.transform
    conversion.check(function)
    if function is _quantities.transform_command and (measured or subtract_frame_motion):
        function = _quantities.transform_twist
    header_frame = message.header.frame_id if layout.stamped else ""
    source = (message.child_frame_id if is_odometry else header_frame) or source_frame
    if not source:
        raise InvalidInputError(f"the {type(twist).__name__} names no frame; give source_frame")
    frames = buffer if isinstance(buffer, FrameTree) else StockBuffer(buffer, timeout)
    stamp = stamp_ns(message.header.stamp) if layout.stamped else 0
    names_body = subtract_frame_motion and isinstance(message, VelocityStamped)
    body = message.body_frame_id if names_body else ""
    world = header_frame if is_odometry else ""
    numbers, _ = conversion.apply(
        frames, function, layout.numbers(message), target_frame, source, stamp, body, world
    )
    numbers = conversion.in_parent(frames, numbers, world, stamp)
    stamp = stamp or frames.latest(target_frame, source)
    result = _result(message, layout, numbers, target_frame, stamp)
    if names_body:
        result.body_frame_id = target_frame
    if parent_frame:
        result.header.frame_id = parent_frame
    return result


def _transform(message: Any, transform: Any, V: Any = None) -> Any:
    layout = layout_of(message)
    if isinstance(transform, Transform) and not layout.stamped:
        numbers, _ = layout.transform(transform_pose(transform), V, layout.numbers(message))
        return layout.build(numbers, "", 0)
    if not isinstance(transform, TransformStamped):
        raise InvalidInputError(
            f"transform is a {type(transform).__name__}; expected a TransformStamped"
        )
    target, source, stamp = transform.header.frame_id, transform.child_frame_id, 0
    T_target_source = transform_pose(transform.transform)
    if layout.stamped:
        stamp = stamp_ns(message.header.stamp) or stamp_ns(transform.header.stamp)
        frame = message.header.frame_id
        if isinstance(message, Odometry):
            if source and source.lstrip("/") == frame.lstrip("/"):
                numbers = _quantities.change_parent(T_target_source, layout.numbers(message))
                result = layout.build(numbers, target, stamp)
                result.child_frame_id = message.child_frame_id
                return result
            frame = message.child_frame_id
        if frame and source and frame != source and frame.lstrip("/") != source.lstrip("/"):
            raise InvalidInputError(
                f"the message is in {frame!r}, but the transform takes {source!r} to {target!r}; "
                f"expected that of lookup_transform(target, {frame!r}, ...)"
            )
    numbers, _ = layout.transform(T_target_source, V, layout.numbers(message))
    return _result(message, layout, numbers, target, stamp)


def _result(message: Any, layout: MessageLayout, numbers: Any, target: str, stamp: int) -> Any:
    """Return a new message in `target`, with the given one's other frame ids."""
    result = layout.build(numbers, target, stamp)
    if type(message) is VelocityStamped:
        result.body_frame_id = message.body_frame_id
        result.reference_frame_id = message.reference_frame_id
    elif type(message) is Odometry:
        result.header.frame_id, result.child_frame_id = message.header.frame_id, target
    return result


if find_spec("tf2_ros"):
    import tf2_ros

    for _type, _function in (
        (TwistStamped, do_transform_twist_stamped),
        (TwistWithCovarianceStamped, do_transform_twist_with_covariance_stamped),
        (VelocityStamped, do_transform_velocity_stamped),
        (WrenchStamped, do_transform_wrench_stamped),
        (Odometry, do_transform_odometry),
        (Imu, do_transform_imu),
    ):
        tf2_ros.TransformRegistration().add(_type, _function)
