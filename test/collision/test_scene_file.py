"""The scene file, as people write it."""

import numpy as np
import pytest

from support.urdfs import gantry, joint
from twist_tools import Chain, InvalidInputError, Scene, spatial

CELL = """\
version: 1
objects:
  wall:
    box: {size: [0.2, 1, 4]}
    xyz: [0, 2, 0]
    rpy: [0, 0, !degrees 90]
  no:  # a name that YAML 1.1 takes for false
    sphere: {radius: 1e-1}
    xyz: [2, 0, 0]
  1:
    cylinder: {radius: .1, length: 1}
    xyz: [-2, 0, 0]
    quat_xyzw: [0, 0.7071, 0, 0.7071]
  sheet:
    mesh: {filename: parts/sheet.obj, scale: 0.001}
    xyz: [0, -2, 0]
  part:
    capsule: {radius: 0.06, length: 0.2}
    attached_to: head
allow:
  - [part, wall]
"""
DISTANCES = {(0, 1, 0): 0.85, (1, 0, 0): 0.84, (-1, 0, 0): 0.44, (0, -1.2, 0): 0.24}


@pytest.fixture
def load(tmp_path, probe_scene):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/sheet.obj").write_text("v 0 500 0\nv 99 0 0\nv 0 0 99\nf 1 2 3\n")

    def load(content, *lookup):
        data = content.encode() if isinstance(content, str) else content
        (tmp_path / "cell.yaml").write_bytes(data)
        probe_scene.load(tmp_path / "cell.yaml", *lookup)
        return probe_scene

    return load


@pytest.mark.parametrize(
    "content",
    [
        CELL,
        CELL.replace("\n", "\r\n"),
        CELL.encode("utf-8-sig"),
        CELL.encode("utf-16"),
        f"---\n{CELL[11:]}",
    ],
    ids=["plain", "crlf", "bom", "utf-16", "no version"],
)
def test_every_field(load, content):
    scene = load(content)
    assert scene.objects == {"wall": None, "no": None, "1": None, "sheet": None, "part": "head"}
    distances = scene.closest(list(DISTANCES)).distance
    assert distances == pytest.approx(list(DISTANCES.values()), abs=1e-4)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("version: 1", "version: 2\nlights: []", "line 1: version is 2"),
        ("objects", "object", "line 2: 'object' is unknown.*did you mean 'objects'"),
        ("rpy", "ryp", "line 6: 'ryp' is unknown in wall; did you mean 'rpy'"),
        ("[0.2, 1, 4]", "[0,2, 1, 4]", "line 4: size is a list of 4; expected .3 numbers"),
        ("[0, 2, 0]", "0 2 0", "line 5: xyz is '0 2 0'"),
        ("1e-1", "10cm", "line 8: radius is '10cm'"),
        ("1e-1", "-1", "in no, the sphere's size"),
        ("{size: [0.2, 1, 4]}", "[0.2, 1, 4]", r"line 4: expected box: \{size: \[x, y, z\]\}"),
        ("  no:", "  wall:", "line 7: 'wall' is given twice"),
        ("    xyz: [2", "\txyz: [2", "line 9 is not valid YAML.*not tabs"),
        ("sheet.obj", "shet.obj", "'sheet': the mesh .*shet.obj: cannot read"),
        ("attached_to", "frame", "for a link that moves, write attached_to"),
        ("[part, wall]", "[part, wal]", "line 21: .*did you mean 'wall'"),
        ("  - [part, wall]", "  [part, wall]", "a pair of names"),
        ("[0, 2, 0]", "[" * 100_000, "nest"),
        (CELL, "", "it is empty"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_a_slip_is_named_and_nothing_is_added(load, probe_scene, old, new, cause):
    with pytest.raises(InvalidInputError, match=f"cell.yaml: .*{cause}"):
        load(CELL.replace(old, new))
    assert not probe_scene.objects


def test_frames_are_fixed_links_or_come_from_the_lookup(tmp_path):
    mount = joint("mount", "world", "base", "fixed", xyz="0 0 1")
    urdf = gantry().replace("</robot>", f'<link name="world"/>{mount}</robot>')
    scene = Scene(Chain.from_urdf(urdf, "base"), floor=False)
    (tmp_path / "cell.yaml").write_text(
        "objects:\n  a: &ball {sphere: {radius: 0.1}, frame: world}\n  b: {<<: *ball, frame: map}\n"
    )
    scene.load(tmp_path / "cell.yaml", {"map": spatial.pose([3, 0, 0])}.get)
    assert scene.collides([[0, 0, -1], [3, 0, 0], np.zeros(3)]).tolist() == [True, True, False]
