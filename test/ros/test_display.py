"""~/scene and ~/path, as rclpy reads them."""

import numpy as np
import pytest
from geometry_msgs.msg import Point
from nav_msgs.msg import Path
from shape_msgs.msg import MeshTriangle
from twist_tools_msgs.msg import SceneChange
from twist_tools_msgs.srv import UpdateScene
from visualization_msgs.msg import Marker, MarkerArray

from support.meshes import torus
from support.rig import Rig
from support.scene_changes import ball
from support.urdfs import gantry
from twist_tools import spatial
from twist_tools.collision import shapes
from twist_tools.collision.contents import SceneObject
from twist_tools.ros.clik_server.display.drawings import MAX_DRAWN, Painter
from twist_tools.ros.common.description import LATCHED
from twist_tools.ros.messages.geometry import pose_numbers, pose_stamped

CELL = """
objects:
  table: {box: {size: [1, 2, 0]}, xyz: [2, 0, 1], rpy: [0, 0, 3.141592653589793]}
  pôle: {cylinder: {radius: 0.1, length: 3}, xyz: [3, 0, 0]}
  pill: {capsule: {radius: 0.1, length: 1}, xyz: [4, 0, 0], rpy: [0, 1.5707963267948966, 0]}
"""


def xyz(vector):
    return vector.x, vector.y, vector.z


def shown(message):
    """Return the markers that RViz has after a message, whatever it had before."""
    eraser, *markers = message.markers
    assert (eraser.action, eraser.ns) == (Marker.DELETEALL, "")
    assert all(m.action == Marker.ADD and m.frame_locked and m.color.a > 0 for m in markers)
    by_id = {(marker.ns, marker.id): marker for marker in markers}
    assert len(by_id) == len(markers)
    return by_id


def test_a_late_subscriber_gets_every_shape(start, probe, tmp_path):
    (tmp_path / "cell.yaml").write_text(CELL, "utf-8")
    scene = {"scene": tmp_path / "cell.yaml", "frame_prefix": "left/"}
    start("clik_server", {"robot_description": gantry()} | scene)
    wedge = SceneChange(operation="add", name="wedge", pose=pose_stamped(spatial.pose([0, 3, 0])))
    wedge.mesh.vertices = [Point(z=2.0), Point(x=2.0, z=2.0), Point(y=4.0, z=2.0)]
    wedge.mesh.triangles = [MeshTriangle(vertex_indices=[0, 1, 2])]
    updater = probe.connect(UpdateScene, "/clik_server/update_scene")
    early = probe.collect(MarkerArray, "/clik_server/scene", LATCHED)
    assert probe.call(updater, UpdateScene.Request(changes=[wedge])).success
    probe.wait_for(lambda: early and ("wedge", 0) in shown(early[-1]))
    messages = probe.collect(MarkerArray, "/clik_server/scene", LATCHED)
    markers = shown(probe.wait_for(lambda: messages)[0])
    expected = {
        ("table", 0): (Marker.CUBE, 2, 0, 1, 1, 2, 1e-4),
        ("pôle", 0): (Marker.CYLINDER, 3, 0, 0, 0.2, 0.2, 3),
        ("pill", 0): (Marker.CYLINDER, 4, 0, 0, 0.2, 0.2, 1),
        ("pill", 1): (Marker.SPHERE, 3.5, 0, 0, 0.2, 0.2, 0.2),
        ("pill", 2): (Marker.SPHERE, 4.5, 0, 0, 0.2, 0.2, 0.2),
        ("wedge", 0): (Marker.TRIANGLE_LIST, 0, 3, 0, 1, 1, 1),
    }
    assert markers.keys() == expected.keys()
    for key, marker in markers.items():
        found = marker.type, *xyz(marker.pose.position), *xyz(marker.scale)
        assert found == pytest.approx(expected[key], abs=1e-9), key
        assert marker.header.frame_id == "left/base"
    assert abs(markers["table", 0].pose.orientation.z) == pytest.approx(1)
    corners = [xyz(point) for point in markers["wedge", 0].points]
    np.testing.assert_allclose(corners, [(0, 0, 2), (2, 0, 2), (0, 4, 2)], atol=1e-6)
    probe.spin_for(0.5)
    assert len(messages) == 1


def test_without_a_scene_the_message_still_names_the_base(start, probe):
    start("clik_server", {"robot_description": gantry(), "collision_checking": False})
    messages = probe.collect(MarkerArray, "/clik_server/scene", LATCHED)
    assert not shown(probe.wait_for(lambda: messages)[0])
    assert messages[0].markers[0].header.frame_id == "base"


def test_a_part_follows_its_link_until_it_is_put_down_and_removed(start, probe):
    rig = Rig(start, probe)
    messages = probe.collect(MarkerArray, "/clik_server/scene", LATCHED)
    updater = probe.connect(UpdateScene, "/clik_server/update_scene")
    probe.wait_for(lambda: messages)

    def after(change):
        count = len(messages)
        assert probe.call(updater, UpdateScene.Request(changes=[change])).success
        return shown(probe.wait_for(lambda: messages[count:])[-1])

    def assert_at(markers, frame, position):
        assert markers["part", 0].header.frame_id == frame
        np.testing.assert_allclose(xyz(markers["part", 0].pose.position), position, atol=2e-3)

    place = (rig.pose() @ [0, 0, 0.05, 1])[:3]
    assert_at(after(ball("part", 0.01, place)), "base_link", place)
    assert_at(after(SceneChange(operation="attach", name="part")), "tool0", [0, 0, 0.05])
    assert rig.move(rig.shifted(0, 0, 0.05)).success
    lifted = np.add(place, [0, 0, 0.05])
    assert_at(after(SceneChange(operation="detach", name="part")), "base_link", lifted)
    assert not after(SceneChange(operation="remove", name="part"))


def test_the_path_is_the_last_plan_and_comes_before_the_motion_ends(start, probe):
    rig = Rig(start, probe)
    here, goal, tool = rig.pose(), rig.shifted(0, 0, 0.1), spatial.pose([0, 0, 0.03])

    def assert_line(path, T_base_start, T_base_end):
        assert {p.header.frame_id for p in [path, *path.poses]} == {"base_link"}
        numbers = np.array([pose_numbers(pose.pose) for pose in path.poses])
        ends = [spatial.pose(row[:3], quat_xyzw=row[3:]) for row in numbers[[0, -1]]]
        np.testing.assert_allclose(ends, [T_base_start, T_base_end], atol=2e-3)
        assert np.linalg.norm(np.diff(numbers[:, :3], axis=0), axis=1).max() < 0.006

    request = {"plan_only": True, "tool": pose_stamped(tool).pose}
    assert rig.move(goal @ tool, **request).success
    assert not rig.move(spatial.pose([9, 0, 0])).success
    paths = probe.collect(Path, "/clik_server/path", LATCHED)
    assert_line(probe.wait_for(lambda: paths)[0], here @ tool, goal @ tool)
    reply = rig.send(goal, speed_scale=0.05)
    assert_line(probe.wait_for(lambda: paths[1:])[0], here, goal)
    assert not reply.done()


@pytest.mark.parametrize(("count", "rings", "error"), [(1, 400, 0.003), (300, 40, 0.2)])
def test_large_meshes_are_coarsened_and_keep_their_form(count, rings, error):
    ring = shapes.mesh(*torus(1.0, 0.3, rings, rings // 4))
    assert count * ring.triangles > MAX_DRAWN
    objects = {str(i): SceneObject(ring, np.eye(4)) for i in range(count)}
    drawings = list(Painter("base", "").draw(objects))
    assert MAX_DRAWN / 8 < sum(len(drawing.points) for drawing in drawings) / 3 <= MAX_DRAWN
    x, y, z = drawings[0].points.T
    off_surface = np.hypot(np.hypot(x, y) - 1.0, z) - 0.3
    assert abs(off_surface).max() < error
    np.testing.assert_allclose([x.min(), x.max(), y.min(), y.max()], [-1.3, 1.3] * 2, atol=error)
