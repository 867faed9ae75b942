"""~/solve_ik, called from another process, with Pinocchio checking the answers."""

import math

import numpy as np
import pytest
from geometry_msgs.msg import Point, Pose, PoseStamped, Quaternion, TransformStamped
from sensor_msgs.msg import JointState
from tf2_msgs.msg import TFMessage
from twist_tools_msgs.srv import SolveIK

from support.robots import ARMS, random_configurations
from support.upstream import TF_BUFFERS
from twist_tools import IKSolver, Scene, Status, spatial
from twist_tools.ros.messages.geometry import pose_stamped

DEMO = ARMS["demo"]
CHAIN = DEMO.chain()
BENT = np.array([0.3, 0.5, 1.0, -0.4, 0.8, 0.2])
GOAL = CHAIN.pose(BENT)


def request_for(T=GOAL, frame="", seconds=0, **fields):
    request = SolveIK.Request(goal=pose_stamped(T), **fields)
    request.goal.header.frame_id = frame
    request.goal.header.stamp.sec = seconds
    return request


def joints(q, names=CHAIN.joint_names):
    return JointState(name=list(names), position=[float(value) for value in q])


def table_at(x, seconds, parent="base_link"):
    transform = TransformStamped(child_frame_id="table")
    transform.header.frame_id = parent
    transform.header.stamp.sec = seconds
    transform.transform.translation.x = x
    return TFMessage(transforms=[transform])


@pytest.fixture
def server(start, probe):
    """Return a function that starts the node and returns a client."""

    def server(arm=DEMO, **parameters):
        start("clik_server", arm.parameters | parameters)
        return probe.connect(SolveIK, "/clik_server/solve_ik")

    return server


@pytest.mark.parametrize("name", ["ur5", "panda"])
def test_a_goal_alone_is_solved_on_a_real_arm(server, probe, name):
    client, chain, oracle = server(ARMS[name]), ARMS[name].chain(), ARMS[name].oracle()
    scene, drawn = Scene(chain), random_configurations(chain, 400)
    clear = drawn[~scene.collides(drawn)]
    assert len(clear) >= 100
    for q in clear[:100]:
        reply = probe.call(client, request_for(oracle.pose(q)))
        assert reply.success and reply.status == Status.SUCCESS, reply.message
        assert reply.collision_checked and not scene.collides(reply.solution.position)
        assert tuple(reply.solution.name) == chain.joint_names
        assert oracle.confirms(reply.solution.position, oracle.pose(q))
        errors = oracle.errors(reply.solution.position, oracle.pose(q))
        assert (reply.position_error, reply.orientation_error) == pytest.approx(errors, abs=1e-9)


def test_each_bad_request_is_named_and_the_next_is_served(server, probe):
    def with_pose(**fields):
        return SolveIK.Request(goal=PoseStamped(pose=Pose(**fields)))

    near = Point(x=0.4, z=0.4)
    invalid = [
        (SolveIK.Request(), "nothing filled in"),
        (with_pose(position=Point(y=math.nan)), "goal.pose.position.y is nan"),
        (with_pose(position=near, orientation=Quaternion(z=math.inf)), "orientation.z is inf"),
        (with_pose(position=near, orientation=Quaternion(x=1.0)), "w is 1 unless it is given"),
        (with_pose(position=near, orientation=Quaternion(w=0.0)), "has length 0"),
        (request_for(position_tolerance=-1.0), "position_tolerance is -1.0"),
        (request_for(orientation_tolerance=math.nan), "orientation_tolerance is nan"),
        (request_for(axis_tolerances=[0.1]), "axis_tolerances is [0.1]"),
        (request_for(free_axis="w"), "free_axis is 'w'"),
        (request_for(max_joint_change=-0.1), "max_joint_change is -0.1"),
        (request_for(tool=Pose(orientation=Quaternion(x=1.0))), "tool.orientation"),
        (request_for(seed=joints([0.0], [])), "seed has 1 positions"),
        (request_for(seed=joints([0.0], ["elbo"])), "did you mean 'elbow'"),
        (request_for(seed=joints([0.0, 1.0], ["elbow"] * 2)), "twice"),
        (request_for(rest_posture=joints([math.nan], ["elbow"])), "'elbow' at nan"),
    ]
    cases = [(request, Status.INVALID_REQUEST, text) for request, text in invalid] + [
        (request_for(frame="nowhere"), Status.NO_TRANSFORM, "'nowhere'"),
        (request_for(max_joint_change=0.1), Status.NO_JOINT_STATE, "needs a seed"),
        (request_for(spatial.pose([2, 0, 0])), Status.OUT_OF_REACH, "out of reach"),
        (request_for(spatial.pose([1e300, 0, 0])), Status.OUT_OF_REACH, "out of reach"),
        (request_for(spatial.pose([0, 0, 0.35])), Status.NOT_CONVERGED, "one may exist"),
    ]
    client = server()
    for request, status, text in cases:
        reply = probe.call(client, request)
        assert (reply.success, reply.status) == (False, status), reply.message
        assert text in reply.message
        assert probe.call(client, request_for()).success

    typed = with_pose(position=near, orientation=Quaternion(y=0.71, w=0.71))
    goal = spatial.pose([0.4, 0, 0.4], rpy=[0, math.pi / 2, 0])
    assert DEMO.oracle().confirms(probe.call(client, typed).solution.position, goal)


def test_options_give_what_they_give_in_the_library(server, probe):
    arm = ARMS["panda"]
    client, chain = server(arm, collision_checking=False), arm.chain()
    q, seed, rest = random_configurations(chain, 3)
    tool = spatial.pose([0, 0.02, 0.1], rpy=[0.3, 0, 0])
    goal = chain.pose(q)
    for fields, solver in [
        ({"position_only": True}, IKSolver(chain, position_only=True)),
        ({"free_axis": "z"}, IKSolver(chain, free_axis="z")),
        ({"position_tolerance": 0.1, "orientation_tolerance": 0.2}, IKSolver(chain, 0.1, 0.2)),
        (
            {"axis_tolerances": [0.0, 0.0, math.inf, 0.0, 0.0, 0.0]},
            IKSolver(chain, [1e-5, 1e-5, math.inf]),
        ),
        ({"max_joint_change": 0.01}, IKSolver(chain, max_joint_change=0.01)),
        ({"nearest": True}, IKSolver(chain, nearest=True)),
        ({"rest_posture": joints(rest, chain.joint_names)}, IKSolver(chain, rest_posture=rest)),
        ({"tool": pose_stamped(tool).pose}, IKSolver(chain.with_tool(tool))),
    ]:
        reply = probe.call(client, request_for(goal, seed=joints(seed, []), **fields))
        expected = solver.solve(goal, seed)
        assert expected.q != pytest.approx(IKSolver(chain).solve(goal, seed).q, abs=2e-3), fields
        assert reply.status == expected.status, fields
        assert reply.solution.position == pytest.approx(expected.q, abs=1e-3), fields


def test_the_seed_is_read_by_name_from_the_request_or_else_the_joint_states(server, probe):
    client = server()
    flipped = BENT + np.array([0, 0, 0, math.pi, -1.6, math.pi])

    def solves_to(q, request):
        return np.allclose(probe.call(client, request).solution.position, q, atol=1e-6)

    publisher = probe.create_publisher(JointState, "joint_states", 10)
    names = CHAIN.joint_names

    def follows_joint_states():
        publisher.publish(joints([*flipped[:2:-1], 0.0], [*names[:2:-1], "gripper"]))
        publisher.publish(joints(flipped[:3], names[:3]))
        return solves_to(flipped, request_for())

    probe.wait_for(follows_joint_states)
    assert solves_to(BENT, request_for(seed=joints([9.0, *BENT[::-1]], ["wheel", *names[::-1]])))
    assert solves_to(BENT, request_for(seed=joints(BENT[3:], names[3:])))


@pytest.mark.parametrize("tf_buffer", TF_BUFFERS)
def test_a_goal_waits_for_its_transform_while_others_are_served(server, probe, tf_buffer):
    client = server(tf_buffer=tf_buffer, tf_timeout=60.0, max_tf_age=60.0, frame_prefix="left/")
    publisher = probe.create_publisher(TFMessage, "/tf", 100)
    T_table_goal = spatial.pose([-0.1, 0, 0]) @ GOAL
    latest = client.call_async(request_for(T_table_goal, "table"))
    probe.wait_for(lambda: publisher.publish(table_at(0.0, 10, "left/base_link")) or latest.done())

    ahead = client.call_async(request_for(T_table_goal, "table", seconds=11))
    assert probe.call(client, request_for(frame="left/base_link")).success
    assert not ahead.done()
    publisher.publish(table_at(0.2, 12, "left/base_link"))
    assert DEMO.oracle().confirms(probe.result(ahead).solution.position, GOAL)


def test_slow_requests_are_all_answered_and_do_not_hold_up_a_quick_one(server, probe):
    client = server(ik_max_iterations=300_000)
    slow = [client.call_async(request_for(spatial.pose([0, 0, 0.35]))) for _ in range(8)]
    assert probe.call(client, request_for()).success
    assert not slow[-1].done()
    assert {probe.result(future).status for future in slow} == {Status.NOT_CONVERGED}
