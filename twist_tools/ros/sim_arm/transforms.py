"""sim_arm's side of robot_state_publisher."""

from builtin_interfaces.msg import Time
from geometry_msgs.msg import TransformStamped
from rclpy.node import Node
from sensor_msgs.msg import JointState
from tf2_msgs.msg import TFMessage

from twist_tools.errors import URDFError
from twist_tools.kinematics import Chain
from twist_tools.ros.common.tf_source import TF_QOS, TF_STATIC_QOS
from twist_tools.ros.messages.geometry import fill_pose
from twist_tools.spatial import FloatArray
from twist_tools.urdf.joint import Joint
from twist_tools.urdf.robot import Drive


class ArmTransforms:
    """The transforms of the fixed and the locked joints, and of those that some joints move.

    Any other joint may be another arm's, whose own node publishes it.
    """

    def __init__(self, node: Node, chain: Chain, joints: tuple[str, ...], prefix: str) -> None:
        self._locked = chain.route.locked
        self._moving: list[tuple[Joint, Drive, TransformStamped]] = []
        fixed = []
        for joint in chain.robot.joints.values():
            try:
                drive = chain.robot.drive(joint)
            except URDFError:  # off the chain, and warned of already
                continue
            transform = TransformStamped(child_frame_id=prefix + joint.child)
            transform.header.frame_id = prefix + joint.parent
            if joint.moves and drive.leader.name in (*joints, *self._locked):
                self._moving.append((joint, drive, transform))
            elif joint.kind == "fixed":
                fixed.append(_filled(transform, joint.origin, Time()))
        self._publisher = node.create_publisher(TFMessage, "/tf", TF_QOS)
        static = node.create_publisher(TFMessage, "/tf_static", TF_STATIC_QOS)
        static.publish(TFMessage(transforms=fixed))

    def publish(self, state: JointState) -> None:
        if not state.position:
            return
        positions = self._locked | dict(zip(state.name, state.position, strict=True))
        transforms = []
        for joint, (leader, multiplier, offset), transform in self._moving:
            T_parent_child = joint.transform(multiplier * positions[leader.name] + offset)
            transforms.append(_filled(transform, T_parent_child, state.header.stamp))
        self._publisher.publish(TFMessage(transforms=transforms))


def _filled(message: TransformStamped, T_parent_child: FloatArray, stamp: Time) -> TransformStamped:
    fill_pose(message.transform.translation, message.transform.rotation, T_parent_child)
    message.header.stamp = stamp
    return message
