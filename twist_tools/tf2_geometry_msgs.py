"""The stock `tf2_geometry_msgs`, where that is installed, plus twists and wrenches.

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
    Transform,
    TransformStamped,
    TwistStamped,
    TwistWithCovarianceStamped,
    VelocityStamped,
    WrenchStamped,
)
from rclpy.duration import Duration

from twist_tools.errors import InvalidInputError
from twist_tools.frames import FrameTree
from twist_tools.frames.conversion import Conversion
from twist_tools.ros.common.stock_buffer import StockBuffer
from twist_tools.ros.messages import message_objects
from twist_tools.ros.messages.geometry import stamp_ns, transform_pose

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


def transform_twist(
    buffer: Any,
    twist: Message,
    target_frame: str,
    *,
    mode: str = "adjoint",
    input_point: str = "",
    output_point: str = "",
    source_frame: str = "",
    subtract_frame_motion: bool = False,
    timeout: Duration | float = 0.0,
) -> Message:
    """Return a twist in `target_frame`, looked up at its stamp in a tf2_ros Buffer or a FrameTree.

    The options are those of the node `twist_transformer`. A Buffer may block for `timeout`, in
    seconds, and then something else must be filling it. Raises `TransformError`.
    """
    conversion = Conversion(mode, input_point, output_point, source_frame, subtract_frame_motion)
    message: Any = twist
    shape = message_objects.shape_of(message)
    if subtract_frame_motion and shape.is_wrench:
        raise InvalidInputError("subtract_frame_motion is for twists; leave it out for wrenches")
    source = (shape.stamped and message.header.frame_id) or source_frame
    if not source:
        raise InvalidInputError(f"the {type(twist).__name__} names no frame; give source_frame")
    frames = buffer if isinstance(buffer, FrameTree) else StockBuffer(buffer, timeout)
    stamp = stamp_ns(message.header.stamp) if shape.stamped else 0
    names_body = subtract_frame_motion and isinstance(message, VelocityStamped)
    body = message.body_frame_id if names_body else ""
    T, V = conversion.resolve(frames, target_frame, source, stamp, body)
    stamp = stamp or frames.latest(target_frame, source)
    result = message_objects.transform(message, shape, T, V, target_frame, stamp)
    if names_body:
        result.body_frame_id = target_frame
    return result


def _transform(message: Any, transform: Any) -> Any:
    shape = message_objects.shape_of(message)
    if isinstance(transform, Transform) and not shape.stamped:
        return message_objects.transform(message, shape, transform_pose(transform), None, "", 0)
    if not isinstance(transform, TransformStamped):
        raise InvalidInputError(
            f"transform is a {type(transform).__name__}; expected a TransformStamped"
        )
    target, source, stamp = transform.header.frame_id, transform.child_frame_id, 0
    if shape.stamped:
        frame = message.header.frame_id
        if frame and source and frame != source and frame.lstrip("/") != source.lstrip("/"):
            raise InvalidInputError(
                f"the message is in {frame!r}, but the transform takes {source!r} to {target!r}; "
                f"expected that of lookup_transform(target, {frame!r}, ...)"
            )
        stamp = stamp_ns(message.header.stamp) or stamp_ns(transform.header.stamp)
    T_target_source = transform_pose(transform.transform)
    return message_objects.transform(message, shape, T_target_source, None, target, stamp)


if find_spec("tf2_ros"):
    import tf2_ros

    for _type, _function in (
        (TwistStamped, do_transform_twist_stamped),
        (TwistWithCovarianceStamped, do_transform_twist_with_covariance_stamped),
        (VelocityStamped, do_transform_velocity_stamped),
        (WrenchStamped, do_transform_wrench_stamped),
    ):
        tf2_ros.TransformRegistration().add(_type, _function)
