"""The relay that users write: message objects and a NumPy adjoint.

It takes its transforms from tf2_ros where that is installed, and otherwise keeps the latest ones
in a dict. Usage: baseline.py MESSAGE_TYPE default|events SOURCE TARGET...
"""

import sys
from importlib.util import find_spec

import numpy as np
import rclpy
from geometry_msgs import msg
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.task import Future
from tf2_msgs.msg import TFMessage
from transforms3d.quaternions import mat2quat, quat2mat


def matrix(t, q):
    T = np.eye(4)
    T[:3, :3] = quat2mat([q.w, q.x, q.y, q.z])
    T[:3, 3] = t.x, t.y, t.z
    return T


def skew(t):
    return np.array([[0, -t[2], t[1]], [t[2], 0, -t[0]], [-t[1], t[0], 0]])


def adjoint(T):
    Ad = np.zeros((6, 6))
    Ad[:3, :3] = Ad[3:, 3:] = T[:3, :3]
    Ad[:3, 3:] = skew(T[:3, 3]) @ T[:3, :3]
    return Ad


def apply(Ad, a, b, out_a, out_b):
    six = Ad @ np.array([a.x, a.y, a.z, b.x, b.y, b.z])
    out_a.x, out_a.y, out_a.z, out_b.x, out_b.y, out_b.z = six.tolist()


def twist(given, T, out):
    apply(adjoint(T), given.linear, given.angular, out.linear, out.angular)


def twist_with_covariance(given, T, out):
    Ad = adjoint(T)
    apply(Ad, given.twist.linear, given.twist.angular, out.twist.linear, out.twist.angular)
    out.covariance[:] = (Ad @ given.covariance.reshape(6, 6) @ Ad.T).ravel()


def wrench(given, T, out):
    apply(adjoint(T), given.torque, given.force, out.torque, out.force)


def odometry(given, T, out):
    T_odom_child = matrix(given.pose.pose.position, given.pose.pose.orientation)
    T_odom_target = T_odom_child @ np.linalg.inv(T)
    p, q = out.pose.pose.position, out.pose.pose.orientation
    p.x, p.y, p.z = T_odom_target[:3, 3].tolist()
    q.w, q.x, q.y, q.z = mat2quat(T_odom_target[:3, :3]).tolist()
    J = np.eye(6)
    J[:3, 3:] = skew(T_odom_child[:3, 3] - T_odom_target[:3, 3])
    out.pose.covariance[:] = (J @ given.pose.covariance.reshape(6, 6) @ J.T).ravel()
    twist_with_covariance(given.twist, T, out.twist)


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
}


class LatestTransforms:
    def __init__(self, node):
        self.edges = {}
        node.create_subscription(TFMessage, "/tf", self.keep, 100)

    def keep(self, message):
        for edge in message.transforms:
            self.edges[edge.child_frame_id] = edge

    def in_root(self, frame):
        T = np.eye(4)
        while edge := self.edges.get(frame):
            T = matrix(edge.transform.translation, edge.transform.rotation) @ T
            frame = edge.header.frame_id
        return T

    def lookup(self, target, source, _):
        return np.linalg.inv(self.in_root(target)) @ self.in_root(source)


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
        self.tf = (Tf2Transforms if find_spec("tf2_ros") else LatestTransforms)(self)
        self.outputs = {t: self.create_publisher(self.type, f"{t}/{topic}", 100) for t in targets}
        self.create_subscription(self.type, topic, self.relay, 1000)

    def relay(self, given):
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
                self.convert(getattr(given, self.field), T, getattr(out, self.field))
            else:
                self.convert(given, T, out)
            publisher.publish(out)


def main(kind, executor_name, source, *targets):
    rclpy.init()
    node = Relay(kind, source, targets)
    if executor_name == "default":
        rclpy.spin(node)
        return
    from rclpy.experimental import EventsExecutor

    executor = EventsExecutor()
    executor.add_node(node)
    while rclpy.ok():
        executor.spin_until_future_complete(Future(), timeout_sec=0.05)


if __name__ == "__main__":
    main(*sys.argv[1:])
