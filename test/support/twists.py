"""Messages from arrays and back, and a rig around a running twist_transformer."""

import numpy as np
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import TransformStamped, TwistStamped
from rclpy.qos import DurabilityPolicy, QoSProfile
from tf2_msgs.msg import TFMessage

from twist_tools import spatial

SECOND = 1_000_000_000
LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def ns(seconds):
    return round(seconds * SECOND)


def time_message(stamp):
    return Time(sec=stamp // SECOND, nanosec=stamp % SECOND)


def stamp_of(message):
    return message.header.stamp.sec * SECOND + message.header.stamp.nanosec


def put(vector, values):
    for name, value in zip("xyzw", values, strict=False):
        setattr(vector, name, float(value))


def vectors_of(message):
    """Return the two three-vectors of any message that carries a twist or a wrench."""
    for name in ("twist", "velocity", "wrench", "accel"):
        if hasattr(message, name):
            return vectors_of(getattr(message, name))
    if hasattr(message, "force"):
        return message.force, message.torque
    if hasattr(message, "linear_acceleration"):
        return message.linear_acceleration, message.angular_velocity
    return message.linear, message.angular


def six_of(message):
    return np.array([[v.x, v.y, v.z] for v in vectors_of(message)]).ravel()


def pose_of(odometry):
    p, q = odometry.pose.pose.position, odometry.pose.pose.orientation
    return spatial.pose([p.x, p.y, p.z], quat_xyzw=[q.x, q.y, q.z, q.w])


def make(six, frame="", stamp=0, kind=TwistStamped, *, T_odom_child=None):
    """Return a message. Odometry has `frame` as its child, and is in `odom`."""
    message = kind()
    for vector, values in zip(vectors_of(message), (six[:3], six[3:]), strict=True):
        put(vector, values)
    if hasattr(message, "header"):
        message.header.frame_id, message.header.stamp = frame, time_message(stamp)
    if hasattr(message, "child_frame_id"):
        message.header.frame_id, message.child_frame_id = "odom", frame
    if T_odom_child is not None:
        put(message.pose.pose.position, T_odom_child[:3, 3])
        put(message.pose.pose.orientation, spatial.quat_xyzw(T_odom_child))
    return message


def transform(parent, child, T_parent_child, stamp=0):
    message = TransformStamped(child_frame_id=child)
    message.header.frame_id, message.header.stamp = parent, time_message(stamp)
    put(message.transform.translation, T_parent_child[:3, 3])
    put(message.transform.rotation, spatial.quat_xyzw(T_parent_child))
    return message


class Broadcaster:
    """Publishes on /tf and /tf_static, once someone listens."""

    def __init__(self, probe, prefix=""):
        self._probe = probe
        self._static = []
        self.moving = probe.create_publisher(TFMessage, f"{prefix}/tf", 100)
        self.latched = probe.create_publisher(TFMessage, f"{prefix}/tf_static", LATCHED)

    def send(self, *transforms):
        self._probe.wait_for(self.moving.get_subscription_count, "a tf listener")
        self.moving.publish(TFMessage(transforms=transforms))

    def move(self, parent, child, T_parent_child, stamp):
        self.send(transform(parent, child, T_parent_child, stamp))

    def fix(self, parent, child, T_parent_child):
        self._static.append(transform(parent, child, T_parent_child))
        self.latched.publish(TFMessage(transforms=self._static))


class Rig:
    """Starts the node and connects to it. By default messages wait long, for a loaded machine."""

    def __init__(
        self, start, probe, targets, kind=TwistStamped, topic="twist", output=(), **parameters
    ):
        """`output` is the outputs' type and topic, if those differ from the input's."""
        self.probe = probe
        defaults = {"target_frames": targets, "tf_timeout": 30.0, "max_tf_age": 60.0}
        self.node = start("twist_transformer", defaults | parameters)
        self.tf = Broadcaster(probe)
        self.input = self.tf.moving if topic == "/tf" else probe.create_publisher(kind, topic, 1000)
        kind, topic = output or (kind, topic)
        self.outputs = {target: probe.collect(kind, f"{target}/{topic}") for target in targets}
        self._reports = probe.collect(DiagnosticArray, "/diagnostics")
        probe.wait_for(self.input.get_subscription_count, "the node's subscription")
        probe.wait_for(lambda: self._reports, "the node's first report")

    def output(self, count=1, target=None):
        """Wait until a target, by default the first, has put out `count` messages in all."""
        messages = self.outputs[target or next(iter(self.outputs))]
        self.probe.wait_for(lambda: len(messages) >= count, f"output {count}")
        return messages[count - 1]

    def convert(self, message):
        """Send a message and return the first target's next output."""
        count = len(next(iter(self.outputs.values())))
        self.input.publish(message)
        return self.output(count + 1)

    def status(self, part):
        return next(s for s in self._reports[-1].status if s.name == f"twist_transformer: {part}")

    def counts(self, part):
        return {pair.key: int(pair.value) for pair in self.status(part).values}

    def wait_for_count(self, part, key, count):
        self.probe.wait_for(lambda: self.counts(part).get(key, 0) >= count, f"{count} of {key}")
        assert self.counts(part)[key] == count

    def wait_for_log(self, text):
        self.probe.wait_for(lambda: text in self.node.output, f"{text!r} in the log")
