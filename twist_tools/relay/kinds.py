"""The values of `message_type`. A new one is a row here, and a function in `frames/_quantities`."""

from dataclasses import dataclass

from twist_tools.frames import _quantities
from twist_tools.frames.conversion import Transform

TF_TYPE = "tf2_msgs/msg/TFMessage"

# Where the parts are among a message's numbers.
POSE, POSE_COVARIANCE = slice(0, 7), slice(7, 43)
ODOMETRY_TWIST, ODOMETRY_TWIST_COVARIANCE = slice(43, 49), slice(49, 85)
IMU_RATES, IMU_RATES_AND_COVARIANCE = slice(13, 16), slice(13, 25)


@dataclass(frozen=True, slots=True)
class MessageKind:
    """A message's layout, as `wire.decode` takes it, and what its parts mean."""

    type_name: str
    topic: str
    id_count: int
    number_count: int
    transform: Transform | None  # None for a pose, which becomes odometry first
    frame_at: int = 0  # the id of the frame that the numbers are in
    body_at: int | None = None  # the id of the moving body, where the message names one
    can_command: bool = False  # whether it is a command, unless the settings say otherwise


def _geometry(name: str) -> str:
    return f"geometry_msgs/msg/{name}"


ODOMETRY = MessageKind("nav_msgs/msg/Odometry", "odom", 2, 85, _quantities.transform_odometry, 1)
IMU = MessageKind("sensor_msgs/msg/Imu", "imu", 1, 37, _quantities.transform_imu)
ACCELERATION = MessageKind(
    _geometry("AccelStamped"), "accel", 1, 6, _quantities.transform_acceleration
)
WRENCH = MessageKind(_geometry("WrenchStamped"), "wrench", 1, 6, _quantities.transform_wrench)
TF = MessageKind(TF_TYPE, "/tf", 0, 0, None)

KINDS = {
    "twist_stamped": MessageKind(
        _geometry("TwistStamped"), "twist", 1, 6, _quantities.transform_twist, can_command=True
    ),
    "twist": MessageKind(
        _geometry("Twist"), "twist", 0, 6, _quantities.transform_twist, can_command=True
    ),
    "twist_with_covariance_stamped": MessageKind(
        _geometry("TwistWithCovarianceStamped"), "twist", 1, 42, _quantities.transform_twist
    ),
    "velocity_stamped": MessageKind(
        _geometry("VelocityStamped"), "twist", 3, 6, _quantities.transform_twist, body_at=1
    ),
    "odometry": ODOMETRY,
    "wrench_stamped": WRENCH,
    "imu": IMU,
    "accel_stamped": ACCELERATION,
    "pose_stamped": MessageKind(_geometry("PoseStamped"), "pose", 1, 7, None),
    "pose_with_covariance_stamped": MessageKind(
        _geometry("PoseWithCovarianceStamped"), "pose", 1, 43, None
    ),
}
NAMES_BY_TYPE = {kind.type_name: name for name, kind in KINDS.items()}
