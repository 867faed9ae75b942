"""The NumPy that users write, on message objects of rclpy or of rosbags."""

import numpy as np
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


def seconds(header):
    return header.stamp.sec + 1e-9 * header.stamp.nanosec


def array(vector):
    return np.array([vector.x, vector.y, vector.z])


def centred(T, a, omega, alpha):
    """Return a and ω at the target, in its axes."""
    R, t = T[:3, :3], skew(T[:3, 3])
    omega = R @ omega
    return R @ a + t @ R @ alpha + skew(omega) @ t @ omega, omega


def accel(given, T, out, omega):
    alpha = array(given.angular)
    out.linear.x, out.linear.y, out.linear.z = centred(T, array(given.linear), omega, alpha)[
        0
    ].tolist()
    out.angular.x, out.angular.y, out.angular.z = (T[:3, :3] @ alpha).tolist()


def imu(given, T, out, alpha):
    R, q = T[:3, :3], given.orientation
    a, w, turned = out.linear_acceleration, out.angular_velocity, out.orientation
    moved = centred(T, array(given.linear_acceleration), array(given.angular_velocity), alpha)
    (a.x, a.y, a.z), (w.x, w.y, w.z) = (part.tolist() for part in moved)
    turned.w, turned.x, turned.y, turned.z = mat2quat(quat2mat([q.w, q.x, q.y, q.z]) @ R.T).tolist()
    out.orientation_covariance[:] = given.orientation_covariance
    for name in "angular_velocity_covariance", "linear_acceleration_covariance":
        getattr(out, name)[:] = (R @ getattr(given, name).reshape(3, 3) @ R.T).ravel()


def fill_odometry(out, T, history):
    """Set a pose, and the twist since the oldest of `history`."""
    history.append((seconds(out.header), T))
    p, q, v, w = (
        out.pose.pose.position,
        out.pose.pose.orientation,
        out.twist.twist.linear,
        out.twist.twist.angular,
    )
    p.x, p.y, p.z = T[:3, 3].tolist()
    q.w, q.x, q.y, q.z = mat2quat(T[:3, :3]).tolist()
    step = np.linalg.solve(history[0][1], T) / max(history[-1][0] - history[0][0], 1e-9)
    v.x, v.y, v.z = step[:3, 3].tolist()
    w.x, w.y, w.z = step[[2, 0, 1], [1, 2, 0]].tolist()


class LatestTransforms:
    def __init__(self, then=None):
        self.edges, self.then = {}, then

    def keep(self, message):
        for edge in message.transforms:
            self.edges[edge.child_frame_id] = edge
        if self.then:
            self.then(message.transforms[0].header)

    def in_root(self, frame):
        T = np.eye(4)
        while edge := self.edges.get(frame):
            T = matrix(edge.transform.translation, edge.transform.rotation) @ T
            frame = edge.header.frame_id
        return T

    def lookup(self, target, source, _stamp=None):
        return np.linalg.inv(self.in_root(target)) @ self.in_root(source)
