"""A client of clik_server's MoveIt adapters. It needs moveit_msgs."""

from array import array

from moveit_msgs.msg import AttachedCollisionObject, CollisionObject, MoveItErrorCodes, RobotState
from moveit_msgs.srv import GetCartesianPath, GetPositionFK, GetPositionIK, GetStateValidity
from sensor_msgs.msg import JointState
from shape_msgs.msg import SolidPrimitive

from twist_tools import spatial
from twist_tools.ros.common.replies import QOS
from twist_tools.ros.messages.geometry import pose_stamped


def code(reply):
    names = filter(str.isupper, dir(MoveItErrorCodes))
    return next(name for name in names if getattr(MoveItErrorCodes, name) == reply.error_code.val)


def robot_state(positions, **fields):
    joints = JointState(name=list(positions), position=array("d", positions.values()))
    return RobotState(joint_state=joints, **fields)


def at(*xyz):
    return pose_stamped(spatial.pose(xyz)).pose


def sphere(radius):
    return SolidPrimitive(type=SolidPrimitive.SPHERE, dimensions=[radius])


def collision_object(name, frame="", **fields):
    message = CollisionObject(id=name, **fields)
    message.header.frame_id = frame
    return message


class Client:
    """For a server whose `moveit_group` is "arm"."""

    def __init__(self, probe):
        self.probe = probe
        self.solver = probe.connect(GetPositionIK, "compute_ik")
        self.placer = probe.connect(GetPositionFK, "compute_fk")
        self.checker = probe.connect(GetStateValidity, "check_state_validity")
        self.planner = probe.connect(GetCartesianPath, "compute_cartesian_path")
        self.world = probe.create_publisher(CollisionObject, "collision_object", QOS)
        self.hand = probe.create_publisher(
            AttachedCollisionObject, "attached_collision_object", QOS
        )
        for publisher in self.world, self.hand:
            probe.wait_for(publisher.get_subscription_count, publisher.topic_name)

    def ik(self, T, frame="", **fields):
        request = GetPositionIK.Request()
        usual = {"group_name": "arm", "pose_stamped": pose_stamped(T, frame)}
        request.ik_request = type(request.ik_request)(**usual | fields)
        return self.probe.call(self.solver, request)

    def fk(self, links, positions, frame=""):
        request = GetPositionFK.Request(fk_link_names=links, robot_state=robot_state(positions))
        request.header.frame_id = frame
        return self.probe.call(self.placer, request)

    def check(self, positions, **fields):
        request = GetStateValidity.Request(robot_state=robot_state(positions), **fields)
        return self.probe.call(self.checker, request)

    def path(self, positions, poses, frame="", **fields):
        usual = {"group_name": "arm", "max_step": 0.01, "avoid_collisions": True}
        request = GetCartesianPath.Request(start_state=robot_state(positions), **usual | fields)
        request.header.frame_id, request.waypoints = frame, [pose_stamped(T).pose for T in poses]
        return self.probe.call(self.planner, request)
