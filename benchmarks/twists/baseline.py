"""The relay that users write: message objects and a NumPy adjoint.

It takes its transforms from tf2_ros where that is installed, and otherwise keeps the latest ones
in a dict. It finds rates from poses and gyros by the plainest means: the difference of two samples.
"""

from collections import defaultdict, deque
from importlib.util import find_spec

import numpy as np
import rclpy
from geometry_msgs import msg
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.task import Future
from sensor_msgs.msg import Imu
from tf2_msgs.msg import TFMessage

from benchmarks.twists.recipes import (
    LatestTransforms,
    accel,
    array,
    fill_odometry,
    imu,
    matrix,
    odometry,
    seconds,
    twist,
    twist_with_covariance,
    wrench,
)


def do_transform_twist_stamped(given, transform):
    """The NumPy recipe."""
    out = msg.TwistStamped()
    out.header.stamp, out.header.frame_id = given.header.stamp, transform.header.frame_id
    T = matrix(transform.transform.translation, transform.transform.rotation)
    twist(given.twist, T, out.twist)
    return out


KINDS = {  # the type, its topic, the field to convert (None for all), and how
    "twist": (msg.Twist, "twist", None, twist),
    "twist_stamped": (msg.TwistStamped, "twist", "twist", twist),
    "twist_with_covariance_stamped": (
        msg.TwistWithCovarianceStamped,
        "twist",
        "twist",
        twist_with_covariance,
    ),
    "velocity_stamped": (msg.VelocityStamped, "twist", "velocity", twist),
    "odometry": (Odometry, "odom", None, odometry),
    "wrench_stamped": (msg.WrenchStamped, "wrench", "wrench", wrench),
    "imu": (Imu, "imu", None, imu),
    "accel_stamped": (msg.AccelStamped, "accel", "accel", accel),
}


def latest_transforms(node, then=None):
    transforms = LatestTransforms(then)
    node.create_subscription(TFMessage, "/tf", transforms.keep, 100)
    return transforms


class Tf2Transforms:
    def __init__(self, node):
        import tf2_ros

        self.buffer = tf2_ros.Buffer()
        self.listener = tf2_ros.TransformListener(self.buffer, node)
        self.failure = tf2_ros.TransformException

    def lookup(self, target, source, stamp):
        try:
            edge = self.buffer.lookup_transform(target, source, stamp).transform
        except self.failure:
            return None
        return matrix(edge.translation, edge.rotation)


class Relay(Node):
    def __init__(self, kind, source, targets):
        super().__init__("relay")
        self.type, topic, self.field, self.convert = KINDS[kind]
        self.source = source
        self.tf = (Tf2Transforms if find_spec("tf2_ros") else latest_transforms)(self)
        self.outputs = {t: self.create_publisher(self.type, f"{t}/{topic}", 100) for t in targets}
        self.create_subscription(self.type, topic, self.relay, 1000)
        self.extra, self.last = [], None
        if self.type is msg.AccelStamped:
            self.extra = [np.zeros(3)]
            self.create_subscription(Imu, "gyro", self.keep_rates, 1000)

    def keep_rates(self, given):
        self.extra = [array(given.angular_velocity)]

    def relay(self, given):
        if self.type is Imu:
            now = seconds(given.header), array(given.angular_velocity)
            last, self.last = self.last or now, now
            self.extra = [(now[1] - last[1]) / max(now[0] - last[0], 1e-9)]
        stamped = self.type is not msg.Twist
        stamp = given.header.stamp if stamped else rclpy.time.Time()
        for target, publisher in self.outputs.items():
            if (T := self.tf.lookup(target, self.source, stamp)) is None:
                continue
            out = self.type()
            if self.type is Odometry:
                out.header, out.child_frame_id = given.header, target
            elif stamped:
                out.header.stamp, out.header.frame_id = stamp, target
            if self.field:
                self.convert(getattr(given, self.field), T, getattr(out, self.field), *self.extra)
            else:
                self.convert(given, T, out, *self.extra)
            publisher.publish(out)


class PoseRelay(Node):
    """Odometry from poses of `source`, or for "tf" from the targets' transforms in it."""

    def __init__(self, kind, source, targets):
        super().__init__("relay")
        self.source, self.histories = source, defaultdict(lambda: deque(maxlen=50))
        self.outputs = {t: self.create_publisher(Odometry, f"{t}/odom", 100) for t in targets}
        self.tf = latest_transforms(self, self.publish if kind == "tf" else None)
        if kind != "tf":
            self.create_subscription(msg.PoseStamped, "pose", self.relay, 1000)

    def relay(self, given):
        self.publish(given.header, matrix(given.pose.position, given.pose.orientation))

    def publish(self, header, T_world_source=None):
        for target, publisher in self.outputs.items():
            out = Odometry(header=header, child_frame_id=target)
            T = self.tf.lookup(self.source, target, header.stamp)
            T = T if T_world_source is None else T_world_source @ T
            fill_odometry(out, T, self.histories[target])
            publisher.publish(out)


class BytesRelay(Node):
    """Receives tf and the input, and publishes the input's bytes unread: the least a relay does."""

    def __init__(self, kind, _, targets):
        super().__init__("relay")
        message_type, topic, *_ = KINDS[kind]
        outputs = (self.create_publisher(message_type, f"{t}/{topic}", 100) for t in targets)
        self.sends = [output.handle.publish_raw for output in outputs]
        self.create_subscription(message_type, topic, self.relay, 1000, raw=True)
        self.create_subscription(TFMessage, "/tf", lambda _: None, 100, raw=True)

    def relay(self, data):
        for send in self.sends:
            send(data)


def main(kind, executor_name, source, *targets):
    rclpy.init()
    relay = BytesRelay if executor_name == "bytes" else Relay if kind in KINDS else PoseRelay
    node = relay(kind, source, targets)
    if executor_name == "default":
        rclpy.spin(node)
        return
    from rclpy.experimental import EventsExecutor

    executor = EventsExecutor()
    executor.add_node(node)
    while rclpy.ok():
        executor.spin_until_future_complete(Future(), timeout_sec=0.25)
