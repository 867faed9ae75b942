"""The values of `message_type`. A new one is a row here, and perhaps a function in `payloads`."""

from collections.abc import Callable
from dataclasses import dataclass

from geometry_msgs.msg import (
    Twist,
    TwistStamped,
    TwistWithCovarianceStamped,
    VelocityStamped,
    WrenchStamped,
)
from nav_msgs.msg import Odometry

from twist_tools.ros.messages import payloads
from twist_tools.spatial import FloatArray


@dataclass(frozen=True, slots=True)
class MessageKind:
    """A message's layout, as `wire.decode` takes it, and what its parts mean."""

    message_type: type
    topic: str
    id_count: int
    number_count: int
    transform: Callable[[FloatArray, FloatArray | None, FloatArray], tuple[FloatArray, bool]]
    frame_at: int = 0  # the id of the frame that the numbers are in
    body_at: int | None = None  # the id of the moving body, where the message names one
    can_stop: bool = False  # whether all zeros is a command to stop

    @property
    def type_name(self) -> str:
        return f"{self.message_type.__module__.split('.')[0]}/msg/{self.message_type.__name__}"


KINDS = {
    "twist_stamped": MessageKind(
        TwistStamped, "twist", 1, 6, payloads.transform_twist, can_stop=True
    ),
    "twist": MessageKind(Twist, "twist", 0, 6, payloads.transform_twist, can_stop=True),
    "twist_with_covariance_stamped": MessageKind(
        TwistWithCovarianceStamped, "twist", 1, 42, payloads.transform_twist_with_covariance
    ),
    "velocity_stamped": MessageKind(
        VelocityStamped, "twist", 3, 6, payloads.transform_twist, body_at=1
    ),
    "odometry": MessageKind(Odometry, "odom", 2, 85, payloads.transform_odometry, frame_at=1),
    "wrench_stamped": MessageKind(WrenchStamped, "wrench", 1, 6, payloads.transform_wrench),
}
