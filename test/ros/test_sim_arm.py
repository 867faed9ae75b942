"""sim_arm as a stand-in for ros2_control, and the trajectory's bytes."""

from types import SimpleNamespace

import numpy as np
import pytest
from builtin_interfaces.msg import Duration
from hypothesis import given
from hypothesis import strategies as st
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64
from tf2_msgs.msg import TFMessage
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from support.robots import ARMS
from twist_tools import FrameTree, InvalidInputError
from twist_tools.ros.common.tf_source import TF_STATIC_QOS
from twist_tools.ros.messages.commands import read_trajectory
from twist_tools.ros.messages.geometry import stamp_ns, xyz_xyzw
from twist_tools.ros.messages.trajectory_wire import encode_trajectory

TIME = SimpleNamespace(seconds=lambda stamp: stamp / 1e9)
NAMES = st.lists(
    st.text(st.characters(min_codepoint=1, max_codepoint=0x3000)), min_size=1, unique=True
)


def point(seconds=1, **fields):
    return JointTrajectoryPoint(time_from_start=Duration(sec=seconds), **fields)


@given(NAMES, st.integers(1, 20))
def test_rclpy_reads_the_trajectorys_bytes(names, count):
    times = np.arange(count) * 0.3 - 0.1
    positions, velocities = np.random.default_rng(0).normal(size=(2, count, len(names)))
    data = encode_trajectory(5 * 10**9, names, times, positions, velocities)
    message = deserialize_message(data, JointTrajectory)
    assert message.joint_names == names and stamp_ns(message.header.stamp) == 4_900_000_000
    read = read_trajectory(message, names[::-1], TIME, 0.0)
    np.testing.assert_allclose(read.times, 5 + times)
    assert (read.positions[:, ::-1] == positions).all()
    assert (read.velocities[:, ::-1] == velocities).all()


def test_points_from_before_a_simulators_start_are_left_out():
    data = encode_trajectory(0, ["a"], [-0.1, 0, 0.1, 0.2], [[1], [2], [3], [4]], np.zeros((4, 1)))
    message = deserialize_message(data, JointTrajectory)
    assert stamp_ns(message.header.stamp) == 10**8
    assert [entry.positions[0] for entry in message.points] == [3, 4]


@pytest.mark.parametrize(
    ("names", "fields", "words"),
    [
        (["a"], {"positions": [0.0]}, "not exactly"),
        (["a", "c"], {"positions": [0.0, 0.0]}, "not exactly"),
        (["a", "b"], {"velocities": [0.0, 0.0]}, "a position for each"),
        (["a", "b"], {"positions": [0.0, 0.0], "velocities": [0.0]}, "all or none"),
        (["a", "b"], {"positions": [0.0, 0.0], "effort": [0.0, 0.0]}, "no effort"),
        (["a", "b"], {"positions": [0.0, np.nan]}, "not finite"),
    ],
)
def test_a_malformed_trajectory_is_refused(names, fields, words):
    message = JointTrajectory(joint_names=names, points=[point(**fields)])
    with pytest.raises(InvalidInputError, match=words):
        read_trajectory(message, ["a", "b"], TIME, 0.0)


def test_it_obeys_a_plain_trajectory_and_its_tf_matches_its_joint_states(start, probe):
    panda = ARMS["panda"]
    chain = panda.chain()
    process = start("sim_arm", panda.parameters | {"speed_scaling": 0.0, "frame_prefix": "left/"})
    states = probe.collect(JointState, "/joint_states", 1)
    moving = probe.collect(TFMessage, "/tf", 1)
    fixed = probe.collect(TFMessage, "/tf_static", TF_STATIC_QOS)
    publisher = probe.create_publisher(JointTrajectory, "/joint_trajectory", 10)
    slider = probe.create_publisher(Float64, "/sim_arm/speed_scaling", 10)
    probe.wait_for(lambda: states and fixed)
    q = np.array(states[-1].position) + 0.1
    probe.wait_for(lambda: publisher.publish(JointTrajectory()) or "not exactly" in process.output)
    publisher.publish(
        JointTrajectory(
            joint_names=chain.joint_names[::-1], points=[point(positions=q[::-1].tolist())]
        )
    )
    probe.spin_for(0.2)
    assert np.allclose(states[-1].position, q - 0.1)
    full_speed = Float64(data=1.0)
    probe.wait_for(lambda: slider.publish(full_speed) or abs(states[-1].position - q).max() < 1e-9)
    arrived = stamp_ns(states[-1].header.stamp)
    probe.wait_for(lambda: moving and stamp_ns(moving[-1].transforms[0].header.stamp) > arrived)
    tree = FrameTree()
    for t in fixed[0].transforms + moving[-1].transforms:
        tree.extend([t.header.frame_id], [t.child_frame_id], [0], [xyz_xyzw(t.transform)], True)
    T_base_tip = tree.lookup(f"left/{chain.base}", f"left/{chain.tip}")
    np.testing.assert_allclose(T_base_tip, panda.oracle().pose(q), atol=1e-8)
