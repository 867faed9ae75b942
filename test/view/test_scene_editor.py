"""A scene file that is edited and saved reads back whole."""

import os

import numpy as np
import pytest
import yaml
from twist_tools_msgs.srv import SolveIK

from twist_tools import DEMO_URDF, Chain, InvalidInputError, Scene, spatial
from twist_tools.cli.main import main
from twist_tools.collision.scene_editor import SceneEditor
from twist_tools.ros.messages.geometry import pose_stamped

CELL = """\
# The cell by the window
version: 1
objects:
  # measured on Monday
  table: &slab
    box: {size: [0.4, 1.0, 0.04]}  # without its legs
    xyz: [0.5, 0, 0.08]
  shelf:
    <<: *slab
    xyz: [-0.6, 0, 5e-1]
  no:
    cylinder: {length: 0.6, radius: 0.03}
    frame: mount
    rpy: [0, !degrees 10, 0]
  "Tür #1: <b>":
    mesh: {filename: meshes/part.stl, scale: [1, 2, 1]}
    xyz: [0, -0.5, 0.3]
    quat_xyzw: [0, 0, 0.6, 0.8]
  camera:
    box: {size: [0.03, 0.08, 0.03]}
    attached_to: tool0
    touch_links: [wrist_2_link]
    xyz: [0.05, 0, 0]
allow:
  - [camera, wrist_1_link]
  - [table, forearm_link]
joints: {door: 0.25}
# the end
"""
COMMENTS = "# The cell by the window", "# measured on Monday", "# without its legs", "# the end"
EXTRAS = """<link name="mount"/><link name="leaf"/>
<joint name="m" type="fixed"><parent link="base_link"/><child link="mount"/>
  <origin xyz="0.3 0.5 0.3" rpy="0 0 1"/></joint>
<joint name="door" type="continuous"><parent link="mount"/><child link="leaf"/></joint></robot>"""
URDF = DEMO_URDF.read_text().replace("</robot>", EXTRAS)
CHAIN = Chain.from_urdf(URDF, tip="tool0")
Q = CHAIN.random_configurations(300)


@pytest.fixture
def cell(tmp_path):
    (tmp_path / "meshes").mkdir()
    corners = ["0 0 0", "0.2 0 0", "0 0.1 0.3"]
    facet = "".join(f"vertex {corner}\n" for corner in corners)
    stl = f"solid a\nfacet normal 0 0 1\nouter loop\n{facet}endloop\nendfacet\nendsolid a\n"
    (tmp_path / "meshes/part.stl").write_text(stl)
    (tmp_path / "cell.yaml").write_text(CELL, "utf-8")
    return tmp_path / "cell.yaml"


def edit(path=None):
    return SceneEditor(Scene(CHAIN), path)


def assert_reads_back(editor, path):
    scene = Scene(CHAIN)
    scene.load(path)
    assert (scene.objects, scene.joints) == (editor.scene.objects, editor.scene.joints)
    assert scene.closest(Q).distance == pytest.approx(editor.scene.closest(Q).distance, abs=1e-5)
    for name, shape in edit(path).objects.items():
        held = editor.objects[name]
        assert shape[:3] == held[:3]
        assert shape.T_link_shape == pytest.approx(held.T_link_shape, abs=2e-6)


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_what_is_not_edited_is_kept(cell, encoding, newline):
    cell.write_bytes(CELL.replace("\n", newline).encode(encoding))
    editor = edit(cell)
    editor.add_box("crate", [0.1, 0.2, 0.3], spatial.pose([0, 0.6, 0.15], rpy=[0.1, 0.2, 0.3]))
    assert not editor.is_saved
    assert editor.save(cell) == cell and editor.is_saved
    assert_reads_back(editor, cell)
    text = cell.read_text("utf-8")
    for kept in *COMMENTS, "!degrees", "5e-1", "meshes/part.stl", "[camera, wrist_1_link]":
        assert text.count(kept) == 1
    assert "  # measured on Monday\n  # without its legs\n  table:" in text
    edit(cell).save(cell)
    assert cell.read_text("utf-8") == text


@pytest.mark.parametrize("name", ["table", "shelf", "no", "Tür #1: <b>", "camera"])
@pytest.mark.parametrize("pitch", [0.4, np.pi / 2])
def test_an_object_moves_alone_and_in_its_own_frame(cell, name, pitch):
    editor, before = edit(cell), edit(cell).objects
    pose = spatial.pose([0.1, 0.02, 0.15], rpy=[0.3, pitch, -2.0])
    editor.move(name, pose)
    assert_reads_back(editor, editor.save(cell))
    for other, shape in edit(cell).objects.items():
        expected = pose if other == name else before[other].T_link_shape
        assert shape.T_link_shape == pytest.approx(expected, abs=2e-6)
        assert shape.link == before[other].link


@pytest.mark.parametrize("name", ["table", "camera"])
def test_a_resized_box_keeps_its_holder_and_what_it_may_touch(cell, name):
    editor = edit(cell)
    before = editor.scene.contents.objects[name]
    editor.resize(name, [0.2, 0.1, 0.12])
    assert editor.scene.contents.objects[name][2:] == before[2:]
    assert_reads_back(editor, editor.save(cell))
    objects = edit(cell).objects
    assert objects[name].dimensions == (0.2, 0.1, 0.12)
    assert objects["shelf"].dimensions == (0.4, 1.0, 0.04)


def test_a_removed_object_takes_its_pairs_along(cell):
    editor = edit(cell)
    editor.remove("table")
    assert_reads_back(editor, editor.save(cell))
    assert "forearm_link" not in cell.read_text("utf-8")
    assert "[camera, wrist_1_link]" in cell.read_text("utf-8")
    assert all(comment in cell.read_text("utf-8") for comment in COMMENTS)
    for name in list(editor.objects):
        editor.remove(name)
    saved = yaml.safe_load(editor.save(cell).read_bytes())
    assert saved == {"version": 1, "objects": {}, "joints": {"door": 0.25}}


def test_a_refused_edit_changes_nothing(cell):
    editor = edit(cell)
    with pytest.raises(InvalidInputError, match="size"):
        editor.resize("table", [1, -1, 1])
    with pytest.raises(InvalidInputError, match="only a box"):
        editor.resize("no", [1, 1, 1])
    with pytest.raises(InvalidInputError, match="already"):
        editor.add_box("no", [1, 1, 1], np.eye(4))
    with pytest.raises(InvalidInputError, match="1,000 km"):
        editor.move("table", spatial.pose([1e9, 0, 0]))
    assert editor.is_saved
    assert_reads_back(editor, cell)


def test_a_mesh_is_found_from_another_folder(cell, tmp_path):
    (tmp_path / "other").mkdir()
    editor = edit(cell)
    assert_reads_back(editor, editor.save(tmp_path / "other/copy.yaml"))
    assert "../meshes/part.stl" in (tmp_path / "other/copy.yaml").read_text("utf-8")


def test_a_file_that_holds_something_else_is_spared(cell):
    editor = edit(cell)
    cell.write_text("# changed meanwhile\n" + CELL, "utf-8")
    assert editor.save(cell).name == editor.save(cell).name == "cell_2.yaml"
    assert edit().save(cell).name == "cell_3.yaml"
    assert cell.read_text("utf-8") == "# changed meanwhile\n" + CELL


def test_a_failed_write_leaves_the_file_whole(cell, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    editor = edit(cell)
    editor.remove("table")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InvalidInputError, match=r"cannot write .*cell\.yaml: No space left"):
        editor.save(cell)
    assert cell.read_text("utf-8") == CELL and not editor.is_saved
    assert sorted(os.listdir(cell.parent)) == ["cell.yaml", "meshes"]


def test_a_link_and_the_permissions_are_kept(cell):
    link = cell.with_name("link.yaml")
    link.symlink_to(cell)
    cell.chmod(0o640)
    editor = edit(link)
    editor.remove("table")
    assert editor.save(link) == link and link.is_symlink()
    assert cell.stat().st_mode & 0o777 == 0o640 and "table" not in edit(cell).objects


def test_reach_reads_a_new_file(tmp_path, capsys):
    editor = edit()
    editor.add_box("crate", [0.1, 0.1, 0.1], spatial.pose([0.4, 0.2, 0.3]))
    file = editor.save(tmp_path / "scene.yaml")
    reach = ["reach", str(DEMO_URDF), "--xyz", "0.4", "0.2", "0.3"]
    assert main(reach) == 0
    assert main([*reach, "--scene", str(file)]) == 1
    assert "'crate'" in capsys.readouterr().out


def test_clik_server_reads_an_edited_file(cell, start, probe):
    editor = edit(cell)
    editor.add_box("crate", [0.1, 0.1, 0.1], spatial.pose([0, 0.5, 0.6]))
    arm = {"robot_description": URDF, "tip_link": "tool0"}
    start("clik_server", arm | {"scene": editor.save(cell)})
    solver = probe.connect(SolveIK, "/clik_server/solve_ik")
    for name, xyz in ("crate", [0, 0.5, 0.6]), ("shelf", [-0.6, 0, 0.5]), ("no", [0.3, 0.5, 0.3]):
        request = SolveIK.Request(goal=pose_stamped(spatial.pose(xyz)), position_only=True)
        assert name in probe.call(solver, request).colliding
