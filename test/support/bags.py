"""Recordings of a body on a known path, written and read by rosbags' own serialisation."""

import dataclasses

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from support.paths import T_BASE_CAMERA, base_in_odom, own_twist
from twist_tools import spatial

ROS2 = get_typestore(Stores.ROS2_JAZZY)
ROS1 = get_typestore(Stores.ROS1_NOETIC)
ROS1.register(
    get_types_from_msg("geometry_msgs/TransformStamped[] transforms", "tf2_msgs/msg/TFMessage")
)
START = 1_700_000_000


def new(name, *fields):
    package, _, name = name.rpartition("/")
    return ROS2.types[f"{package or 'geometry_msgs'}/msg/{name}"](*fields)


def header(t, frame):
    stamp = new("builtin_interfaces/Time", *divmod(START * 10**9 + round(t * 1e9), 10**9))
    return new("std_msgs/Header", stamp, frame)


def halves(T, first):
    return new(first, *T[:3, 3]), new("Quaternion", *spatial.quat_xyzw(T))


def twist(six):
    return new("Twist", new("Vector3", *six[:3]), new("Vector3", *six[3:]))


def twist_stamped(t, frame, six):
    return new("TwistStamped", header(t, frame), twist(six))


def pose_stamped(t, frame, T):
    return new("PoseStamped", header(t, frame), new("Pose", *halves(T, "Point")))


def odometry(t, T, six, child="base_link"):
    covariance = 0.01 * np.eye(6).ravel()
    pose = new("PoseWithCovariance", new("Pose", *halves(T, "Point")), covariance)
    return new(
        "nav_msgs/Odometry",
        header(t, "odom"),
        child,
        pose,
        new("TwistWithCovariance", twist(six), covariance),
    )


def imu(t, frame, six):
    parts = new("Quaternion", 0, 0, 0, 1), new("Vector3", *six[3:]), new("Vector3", *six[:3])
    return new(
        "sensor_msgs/Imu", header(t, frame), *(x for part in parts for x in (part, np.zeros(9)))
    )


def tf(t, parent, child, T):
    edge = new(
        "TransformStamped", header(t, parent), child, new("Transform", *halves(T, "Vector3"))
    )
    return new("tf2_msgs/TFMessage", [edge])


def write(path, entries):
    """Write (seconds, topic, message), as a .bag, .mcap or .db3 file or else as a folder."""
    is_ros1, folder = path.suffix == ".bag", path.with_suffix("")
    storage = rosbag2.StoragePlugin.SQLITE3 if path.suffix == ".db3" else rosbag2.StoragePlugin.MCAP
    writer = (
        rosbag1.Writer(path)
        if is_ros1
        else rosbag2.Writer(folder, version=9, storage_plugin=storage)
    )
    connections = {}
    with writer:
        for t, topic, message in sorted(entries, key=lambda entry: entry[0]):
            name = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(
                    topic, name, typestore=ROS1 if is_ros1 else ROS2
                )
            data = ROS2.serialize_cdr(message, name)
            data = ROS2.cdr_to_ros1(data, name) if is_ros1 else data
            writer.write(connections[topic], START * 10**9 + round(t * 1e9), data)
    if not is_ros1 and path.suffix:
        (folder / path.name).rename(path)
    return path


def read(path):
    """Return each topic's messages."""
    topics = {}
    with AnyReader([path]) as reader:
        for connection, _, data in reader.messages():
            topics.setdefault(connection.topic, []).append(
                reader.deserialize(data, connection.msgtype)
            )
    return topics


def numbers_of(part):
    """Return the numbers of a Twist, a Pose or a Transform."""
    rows = dataclasses.astuple(part)[:2]
    return np.array([value for row in rows for value in row if not isinstance(value, str)])


def camera_drive(seconds=3.0):
    """Return the entries of a camera's odometry. Its static transform is recorded late."""

    def camera_at(t):
        return base_in_odom(t) @ T_BASE_CAMERA

    times = np.arange(0, seconds, 0.02)
    return [
        (1.5, "/tf_static", tf(0, "base_link", "camera", T_BASE_CAMERA)),
        *(
            (t, "/camera/odom", odometry(t, camera_at(t), own_twist(camera_at, t), "camera"))
            for t in times
        ),
    ]
