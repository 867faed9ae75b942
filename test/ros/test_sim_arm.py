"""sim_arm as a stand-in for ros2_control, and the trajectory's bytes."""

from types import SimpleNamespace

import numpy as np
import pytest
from builtin_interfaces.msg import Duration
from control_msgs.msg import JointTrajectoryControllerState
from hypothesis import given
from hypothesis import strategies as st
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, Float64MultiArray
from tf2_msgs.msg import TFMessage
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from support.robots import ARMS
from twist_tools import FrameTree, InvalidInputError
from twist_tools.control import Trajectory
from twist_tools.ros.common.tf_source import TF_STATIC_QOS
from twist_tools.ros.messages.commands import (
    read_controller_state,
    read_trajectory,
    trajectory_message,
    write_command,
)
from twist_tools.ros.messages.geometry import stamp_ns, xyz_xyzw
from twist_tools.ros.messages.wire import decode_joint_state

TIME = SimpleNamespace(epoch=5 * 10**9, seconds=lambda stamp: stamp / 1e9 - 5)
NAMES = st.lists(
    st.text(st.characters(min_codepoint=1, max_codepoint=0x3000)), min_size=1, unique=True
)


def point(seconds=1, **fields):
    return JointTrajectoryPoint(time_from_start=Duration(sec=seconds), **fields)


@given(NAMES, st.integers(1, 20))
def test_rclpy_reads_the_trajectorys_bytes(names, count):
    tables = np.random.default_rng(0).normal(size=(3, count, len(names)))
    trajectory = Trajectory(np.arange(count) * 0.3, *tables, start=-0.1)
    message = deserialize_message(write_command(trajectory, names, TIME), JointTrajectory)
    assert message.joint_names == names and stamp_ns(message.header.stamp) == 4_900_000_000
    assert message == trajectory_message(trajectory, names, TIME)
    read = read_trajectory(message, names[::-1], TIME)
    np.testing.assert_allclose(read.start + read.times, trajectory.times - 0.1, atol=1e-9)
    assert (
        np.array([read.positions, read.velocities, read.accelerations]) == tables[..., ::-1]
    ).all()


def test_a_trajectory_from_before_a_simulators_start_is_cut_short():
    ramp = np.arange(4.0)[:, None]
    trajectory = Trajectory(ramp[:, 0], ramp, np.ones((4, 1)), np.zeros((4, 1)), start=-6.5)
    message = deserialize_message(write_command(trajectory, ["a"], TIME), JointTrajectory)
    assert stamp_ns(message.header.stamp) == 1
    assert [entry.positions[0] for entry in message.points] == pytest.approx([1.5, 2, 3])


@given(NAMES, st.booleans())
def test_a_controllers_state_is_read_from_its_bytes(names, tells_its_time):
    q, v = np.random.default_rng(0).normal(size=(2, len(names)))
    message = JointTrajectoryControllerState(joint_names=names)
    message.header.stamp.sec = 7
    message.reference = point(1, positions=q.tolist(), velocities=v.tolist(), effort=[1.0])
    message.feedback = point(3 * tells_its_time, positions=v.tolist())
    data = serialize_message(message)
    state = read_controller_state(data, tuple(names[::-1]), TIME)
    assert (state.positions == q[::-1]).all() and (state.velocities == v[::-1]).all()
    assert (state.time, state.start, state.elapsed) == (2, -1 if tells_its_time else None, 1)
    with pytest.raises(InvalidInputError, match="ends early"):
        read_controller_state(data[:30], tuple(names), TIME)


def test_two_arms_on_one_urdf_publish_only_their_own_joints(start, probe):
    start("sim_arm", ARMS["baxter"].parameters)
    moving = probe.collect(TFMessage, "/tf", 1)
    children = {t.child_frame_id for t in probe.wait_for(lambda: moving)[0].transforms}
    assert len(children) == 7 and all(child.startswith("right_") for child in children)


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
        read_trajectory(message, ["a", "b"], TIME)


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


def test_arrays_and_joint_states_have_the_bytes_that_rclpy_gives_them():
    values = np.array([0.5, -1.25, 3.0])
    sent = deserialize_message(write_command(values, ["a", "b", "c"], TIME), Float64MultiArray)
    assert sent == Float64MultiArray(data=values.tolist())
    for names in ([], ["a"], ["shoulder", "é"]):
        state = JointState(name=names, position=values[: len(names)].tolist(), velocity=[1.0])
        state.header.stamp.sec, state.header.frame_id = 7, "base"
        data = serialize_message(state)
        assert decode_joint_state(data) == (7 * 10**9, names, list(state.position))
        with pytest.raises(InvalidInputError, match="ends early"):
            decode_joint_state(data[:24])
