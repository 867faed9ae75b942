"""A request's round trip, and the longest pause in the node's commands meanwhile."""

import time
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from geometry_msgs.msg import Point
from rclpy.action import ActionClient
from shape_msgs.msg import Mesh, MeshTriangle
from std_msgs.msg import Float64MultiArray
from twist_tools_msgs.action import FollowWaypoints
from twist_tools_msgs.msg import SceneChange, Waypoint
from twist_tools_msgs.srv import MoveThrough, UpdateScene

from benchmarks.sizes.inputs import HOME, NAME, duration, helix, places, ring
from benchmarks.tables import progress, table
from support.controllers import Recorder
from support.meshes import obj
from support.rig import Rig
from support.scene_changes import ball
from twist_tools import IKSolver, spatial
from twist_tools.cli.processes import private_domain, start_node
from twist_tools.ros.common.probe import Probe
from twist_tools.ros.messages.geometry import pose_stamped

HAS_MOVEIT = bool(find_spec("moveit_msgs"))


def requests(rig, count, folder):
    """Yield each request's name, and a function that makes it and tells whether it succeeded."""
    probe, poses = rig.probe, helix(rig.chain.pose(HOME), count)

    def calling(kind, name, **fields):
        client = probe.connect(kind, f"/clik_server/{name}")
        return lambda: probe.call(client, kind.Request(**fields)).success

    plan = {"waypoints": [Waypoint(pose=pose_stamped(T).pose) for T in poses], "plan_only": True}
    yield "`~/move_through`, planning *n* poses", calling(MoveThrough, "move_through", **plan)
    action = ActionClient(probe, FollowWaypoints, "/clik_server/follow_waypoints")
    probe.wait_for(action.server_is_ready)

    def follow():
        handle = probe.result(action.send_goal_async(FollowWaypoints.Goal(**plan)))
        return probe.result(handle.get_result_async()).result.success

    yield "`~/follow_waypoints`, the same", follow
    vertices, triangles = ring(count)
    mesh = SceneChange(operation="add", name="ring", pose=pose_stamped(spatial.pose([2, 0, 0])))
    mesh.mesh.vertices = [Point(x=x, y=y, z=z) for x, y, z in vertices.tolist()]
    mesh.mesh.triangles = [MeshTriangle(vertex_indices=row) for row in triangles.tolist()]
    balls = [ball(f"o{i}", 0.005, xyz) for i, xyz in enumerate(places(count))]
    (folder / "ring.obj").write_bytes(obj(vertices + np.random.uniform(0, 1e-3), triangles))
    file = SceneChange(operation="add", name="ring", pose=mesh.pose, mesh_file=f"{folder}/ring.obj")
    updates = {"20 *n* triangles": [mesh], "those as a new file": [file], "*n* objects": balls}
    for name, changes in updates.items():
        yield f"`~/update_scene`, {name}", calling(UpdateScene, "update_scene", changes=changes)
    if HAS_MOVEIT:
        from support.moveit import Client, code

        client, state = Client(probe), dict(zip(rig.chain.joint_names, HOME, strict=True))

        def ask():
            replies = client.ik(poses[0], avoid_collisions=True), client.fk([rig.chain.tip], state)
            return client.check(state).valid and {*map(code, replies)} == {"SUCCESS"}

        yield "among them: `compute_ik`, `compute_fk` and `check_state_validity`", ask
        yield "`compute_cartesian_path`, *n* poses", lambda: client.path(state, poses).fraction == 1
        yield from object_topics(client, rig.chain, count)


def object_topics(client, chain, count):
    """Yield the same. A topic has no reply, so each waits until a state touches the new object."""
    from moveit_msgs.msg import AttachedCollisionObject

    from support.moveit import at, collision_object

    def small_ring(name, frame, scale, pose):
        vertices, triangles = ring(count)
        mesh = Mesh(
            vertices=[Point(x=x, y=y, z=z) for x, y, z in (scale * vertices).tolist()],
            triangles=[MeshTriangle(vertex_indices=row) for row in triangles.tolist()],
        )
        return collision_object(name, frame, meshes=[mesh], pose=pose)

    def sending(publisher, message, name, q):
        state = dict(zip(chain.joint_names, q, strict=True))
        assert client.check(state).valid

        def send():
            publisher.publish(message)
            (contact,) = client.probe.wait_for(lambda: client.check(state).contacts[:1], name)
            return name in (contact.contact_body_1, contact.contact_body_2)

        return send

    turned, lowered = HOME + 2.0 * np.eye(7)[0], chain.pose(HOME)
    hoop = small_ring("hoop", chain.base, 0.1, at(*chain.pose(turned)[:3, 3]))
    send = sending(client.world, hoop, "hoop", turned)
    yield "among them: `collision_object`, 20 *n* triangles", send
    part = small_ring("part", chain.tip, 0.11, at(0, 0, 0.1))
    held = AttachedCollisionObject(link_name=chain.tip, object=part)
    lowered[2, 3] = 0.1  # which puts the part in the floor
    send = sending(client.hand, held, "part", IKSolver(chain).solve(lowered, HOME).q)
    yield "among them: `attached_collision_object`, the same", send


def measure(count):
    with private_domain(), ExitStack() as stack:
        probe = stack.enter_context(Probe())
        rig = Rig(
            lambda *node: stack.enter_context(start_node(*node)),
            probe,
            NAME,
            both={"command_type": "position"},
            arm={"initial_positions": HOME.tolist()},
            **{"moveit_group": "arm"} if HAS_MOVEIT else {},
        )
        probe.destroy_subscription(rig.command_subscription)
        sent, cells = Recorder(probe, Float64MultiArray, "/joint_commands"), {}
        motion = rig.send(rig.shifted(0, 0.2, 0), speed_scale=0.004)
        rig.wait_for_travel(0.0002)
        folder = Path(stack.enter_context(TemporaryDirectory()))
        for name, call in requests(rig, count, folder):
            probe.spin_for(0.3)
            sent.take()
            began = time.monotonic()
            assert call(), name
            taken = time.monotonic() - began
            probe.spin_for(0.3)
            assert not motion.done(), f"{name}: {motion.result().message}"
            cells[name] = duration(taken), duration(1e-9 * np.diff(sent.sending_times()).max())
        return cells


def report(counts):
    progress("services")
    small, large = map(measure, counts)
    rows = [[name, small[name][0], *large[name]] for name in small]
    table(
        "Services, round trip", ["", *(f"*n* = {n:,}" for n in counts), "its longest pause"], rows
    )
