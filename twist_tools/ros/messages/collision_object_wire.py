"""MoveIt's collision objects from their bytes. As rclpy's objects, a large mesh takes seconds."""

from typing import Any, NamedTuple

from twist_tools.ros.messages.wire import Reader

Numbers = tuple[float, ...]


class ObjectMessage(NamedTuple):
    """A CollisionObject, with the `link` and the `touch_links` of an attached one.

    A pose is as from `pose_numbers`, a primitive is its type and its dimensions, and a mesh its
    vertices and its triangles.
    """

    link: str | None
    frame: str
    pose: Numbers
    id: str
    primitives: list[tuple[int, Numbers]]
    primitive_poses: list[Numbers]
    meshes: list[tuple[Any, Any]]
    mesh_poses: list[Numbers]
    planes: list[Numbers]
    plane_poses: list[Numbers]
    subframe_names: list[str]
    subframe_poses: list[Numbers]
    operation: bytes
    touch_links: list[str]

    @property
    def has_shapes(self) -> bool:
        return bool(self.primitives or self.meshes or self.planes)


def decode_object(data: bytes, is_attached: bool) -> ObjectMessage:
    """Read a CollisionObject, or an AttachedCollisionObject."""
    read = Reader(data, f"moveit_msgs/msg/{'Attached' * is_attached}CollisionObject")

    def primitive() -> tuple[int, Numbers]:
        kind, dimensions = read.table("u1", 1, 1).item(), read.doubles(read.count(), 1)[0]
        read.table("<f4", 3)  # a prism's polygon
        return kind, dimensions

    def mesh() -> tuple[Any, Any]:
        triangles = read.table("<u4", 3)
        return read.table("<f8", 3), triangles

    link = read.text() if is_attached else None
    frame, pose, name = read.header()[1], read.doubles(7, 1)[0], read.text()
    read.text(), read.text()  # its type in a database
    return ObjectMessage(
        link,
        frame,
        pose,
        name,
        primitives=read.sequence(primitive),
        primitive_poses=read.doubles(7),
        meshes=read.sequence(mesh),
        mesh_poses=read.doubles(7),
        planes=read.doubles(4),
        plane_poses=read.doubles(7),
        subframe_names=read.sequence(read.text),
        subframe_poses=read.doubles(7),
        operation=read.table("u1", 1, 1).tobytes(),
        touch_links=read.sequence(read.text) if is_attached else [],
    )
