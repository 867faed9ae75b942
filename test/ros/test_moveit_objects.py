"""collision_object, attached_collision_object and check_state_validity, on a gantry."""

import pytest

pytest.importorskip("moveit_msgs", reason="needs moveit_msgs; runs under colcon test")

from geometry_msgs.msg import Point, Point32, Polygon
from moveit_msgs.msg import (
    AttachedCollisionObject,
    CollisionObject,
    Constraints,
    ContactInformation,
    JointConstraint,
)
from shape_msgs.msg import Mesh, MeshTriangle, Plane, SolidPrimitive
from twist_tools_msgs.srv import UpdateScene

from support.meshes import torus
from support.moveit import Client, at, code, collision_object, robot_state, sphere
from support.rig import Rig
from support.twists import Broadcaster
from support.urdfs import gantry_and_lift
from twist_tools import Status, spatial
from twist_tools.ros.messages.geometry import twist_stamped

APPEND, MOVE, REMOVE = CollisionObject.APPEND, CollisionObject.MOVE, CollisionObject.REMOVE


class Gantry(Client):
    """Its head is a ball of radius 0.05, and stands at (0, 0, 1)."""

    def __init__(self, start, probe):
        arm = {"robot_description": gantry_and_lift(), "tip_link": "head"}
        self.server = start("clik_server", arm | {"moveit_group": "arm", "tf_timeout": 1.0})
        super().__init__(probe)
        self.updater = probe.connect(UpdateScene, "/clik_server/update_scene")
        state = robot_state({"x": 0, "y": 0, "z": 1, "lift": 0.2}).joint_state
        states = probe.create_publisher(type(state), "joint_states", 1)
        probe.wait_for(lambda: states.publish(state) or self.check({}).valid, "joint states")

    def contact(self, *xyz, **others):
        reply = self.check(dict(zip("xyz", xyz, strict=True)) | others)
        assert not (reply.valid and reply.contacts)
        return reply.contacts[0] if reply.contacts else reply.valid

    def hits(self, *xyz, **others):
        """Return the bodies that touch there, or None if the request is refused."""
        found = self.contact(*xyz, **others)
        if isinstance(found, bool):
            return set() if found else None
        return {found.contact_body_1, found.contact_body_2}

    def until(self, bodies, *xyz):
        self.probe.wait_for(lambda: self.hits(*xyz) == bodies, f"{bodies} at {xyz}", 10.0)

    def send(self, name, frame="", **fields):
        self.world.publish(collision_object(name, frame, **fields))

    def hold(self, name, link, frame="", touch_links=(), **fields):
        item = collision_object(name, frame, **fields)
        self.hand.publish(
            AttachedCollisionObject(link_name=link, object=item, touch_links=touch_links)
        )

    def objects(self):
        return self.probe.call(self.updater, UpdateScene.Request()).objects


@pytest.fixture
def gantry(start, probe):
    return Gantry(start, probe)


def test_a_state_is_checked_with_its_own_joints_off_the_chain(gantry):
    assert gantry.hits(1, 0, 2) == set()
    assert gantry.hits(1, 0, 2, lift=2) == {"head", "other"}
    assert gantry.hits(1, 0, 2) == set()
    floor = gantry.contact(0, 0, 0.04)
    assert (floor.contact_body_2, floor.body_type_2) == ("floor", ContactInformation.WORLD_OBJECT)
    assert gantry.check({}, group_name="arm").valid
    assert not gantry.check({}, group_name="leg").valid
    constraints = Constraints(joint_constraints=[JointConstraint(joint_name="x")])
    assert not gantry.check({}, constraints=constraints).valid
    assert "joint_constraints are not supported" in gantry.server.output


def test_an_object_of_several_shapes_is_added_moved_replaced_and_removed(gantry):
    vertices, triangles = torus(0.5, 0.1)
    ring = Mesh(
        vertices=[Point(x=x, y=y, z=z) for x, y, z in vertices],
        triangles=[MeshTriangle(vertex_indices=row) for row in triangles.tolist()],
    )
    cone = SolidPrimitive(type=SolidPrimitive.CONE, dimensions=[1.0, 0.4])
    shapes = {"primitives": [sphere(0.1), cone], "primitive_poses": [at(0, 1, 0), at(0, 2, 0)]}
    gantry.send("rack", pose=at(2, 0, 1), meshes=[ring], **shapes)
    gantry.until({"head", "rack"}, 2, 1, 1)
    for xyz in (2.5, 0, 1), (2, 2, 1.54), (2.44, 2, 0.5), (2, 2, 0.8):
        assert gantry.hits(*xyz) == {"head", "rack"}, xyz
    for xyz in (2, 0, 1), (2, 2, 1.56), (2.46, 2, 0.5), (2.2, 2, 1.4):
        assert gantry.hits(*xyz) == set(), xyz
    gantry.send("rack", operation=MOVE, pose=at(-2, 0, 1))
    gantry.until({"head", "rack"}, -2, 1, 1)
    assert gantry.hits(-2.5, 0, 1) and gantry.hits(2.5, 0, 1) == set()
    poses = {"primitive_poses": [at(0, 3, 0), at(0, 2, 0)], "mesh_poses": [at(0, 0, 0)]}
    gantry.send("rack", operation=MOVE, pose=at(-2, 0, 1), **poses)
    gantry.until({"head", "rack"}, -2, 3, 1)
    assert gantry.objects() == ["rack", "rack#2", "rack#3"]

    gantry.send("rack", primitives=[sphere(0.1)], primitive_poses=[at(3, 0, 1)])
    gantry.until({"head", "rack"}, 3, 0, 1)
    assert gantry.objects() == ["rack"]
    gantry.send("rack", operation=MOVE, pose=at(0, 3, 1))  # its one shape's pose was the object's
    gantry.until({"head", "rack"}, 0, 3, 1)
    gantry.send("rack", operation=REMOVE)
    gantry.until(set(), 0, 3, 1)
    assert not gantry.objects()


def test_changes_keep_their_order_while_one_waits_for_tf(gantry, probe):
    tf = Broadcaster(probe)
    tf.fix("base", "marker", spatial.pose())
    probe.wait_for(lambda: code(gantry.fk(["head"], {}, "marker")) == "SUCCESS")
    gantry.send("ball", "camera", primitives=[sphere(0.1)])
    gantry.send("ball", "camera", operation=MOVE, pose=at(0, 1, 0))
    gantry.send("ball", operation=MOVE, pose=at(0, 3, 1))
    gantry.send("last", "camera", primitives=[sphere(0.1)], operation=APPEND)
    probe.spin_for(0.2)
    tf.fix("base", "camera", spatial.pose([2, 0, 1]))
    assert gantry.hits(2, 0, 1) == {"head", "last"}  # it is answered after them
    assert gantry.hits(0, 3, 1) == {"head", "ball"}


def test_parts_are_attached_and_put_down(gantry):
    pair = {"primitives": [sphere(0.1)] * 2, "primitive_poses": [at(0, 0, 0), at(0, 0, -0.3)]}
    gantry.send("part", pose=at(0, 0, 0.9), **pair)
    gantry.until({"head", "part"}, 0, 0, 1)
    gantry.hold("part", "head")
    gantry.until(set(), 0, 0, 1)
    low = gantry.contact(0, 0, 0.45)
    assert (low.contact_body_1, low.body_type_1) == ("part", ContactInformation.ROBOT_ATTACHED)
    gantry.hold("probe", "head", "base", ["other"], primitives=[sphere(0.1)], pose=at(0, 1, 1))
    gantry.send("wall", primitives=[sphere(0.1)], pose=at(3, 1, 1))
    gantry.until({"probe", "wall"}, 3, 0, 1)
    assert gantry.hits(1, -1, 2, lift=2) == set()
    gantry.send("", operation=REMOVE)
    gantry.until(set(), 3, 0, 1)
    assert gantry.objects() == ["part", "part#2", "probe"]

    gantry.hold("part", "bridge", operation=REMOVE)
    gantry.probe.wait_for(lambda: "attached to 'head', and not" in gantry.server.output)
    gantry.hold("part", "", operation=REMOVE)
    gantry.until({"head", "part"}, 0, 0, 0.6)
    assert gantry.hits(0, 1, 1) == set()
    gantry.hold("", "", operation=REMOVE)
    gantry.until({"head", "probe"}, 0, 1, 1)


def test_a_refused_object_refuses_checks_until_it_is_mended(gantry):
    good = {"primitives": [sphere(0.1)], "pose": at(3, 0, 1)}
    prism = SolidPrimitive(type=SolidPrimitive.PRISM, polygon=Polygon(points=[Point32()] * 3))
    for fields, complaint in [
        ({"planes": [Plane()]}, "planes are not supported"),
        (good | {"subframe_names": ["tip"]}, "subframe_names are not supported"),
        (good | {"operation": APPEND}, "APPEND to an object is not supported"),
        (good | {"operation": b"\7"}, "the operation 7 is unknown"),
        (good | {"primitive_poses": [at(0, 0, 0)] * 2}, "2 primitive_poses for 1 shapes"),
        (good | {"frame": "nowhere"}, "nowhere"),
        ({"primitives": [prism, sphere(0.1)]}, "primitive.type is 5"),
        ({"primitives": [sphere(-1.0)]}, "the sphere's size"),
        ({}, "it has no shapes"),
    ]:
        gantry.send("ball", **good)
        gantry.until({"head", "ball"}, 3, 0, 1)
        gantry.send("ball", **fields)
        gantry.until(None, 0, 0, 1)
        reply = gantry.ik(spatial.pose([0, 0, 1]), avoid_collisions=True)
        assert code(reply) == "COLLISION_CHECKING_UNAVAILABLE"
        assert complaint in getattr(reply.error_code, "message", complaint)  # Humble has no text
    gantry.send("ball", planes=[Plane()])
    gantry.send("ball", operation=MOVE, pose=at(0, 3, 1))  # which does not bring its new shape
    gantry.probe.spin_for(0.3)
    assert gantry.hits(0, 0, 1) is None
    gantry.send("", operation=REMOVE)
    gantry.until(set(), 0, 3, 1)


def test_nothing_moves_while_a_refused_object_is_lacking(start, probe):
    rig, client = Rig(start, probe, moveit_group="arm"), Client(probe)
    with rig.streaming(twist_stamped([0, 0, -0.002, 0, 0, 0])):
        rig.wait_for_travel(0.001)
        client.world.publish(collision_object("wall", planes=[Plane()]))
        assert rig.wait_for_state("idle").status == Status.COLLISION
    rig.wait_for_refusal(Status.COLLISION, "the collision object 'wall' was refused: planes")
    client.world.publish(collision_object("wall", operation=REMOVE))
    rig.wait_until_ready()
    goal = rig.shifted(0, 0, 0.1)
    client.world.publish(collision_object("ball", primitives=[sphere(0.01)], pose=at(*goal[:3, 3])))
    probe.wait_for(lambda: "'ball'" in rig.move(goal, plan_only=True).message, "the obstacle")
    assert rig.server.stop() == 0
