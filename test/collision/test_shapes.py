"""Each kind of shape against each other, and mesh files as they come."""

import struct
from itertools import product

import coal
import numpy as np
import pytest

from support.meshes import obj, torus
from support.urdfs import gantry
from twist_tools import DEMO_URDF, Chain, GeometryError, InvalidInputError, Scene, spatial

KINDS = ["box", "sphere", "cylinder", "capsule", "mesh"]
WEDGE = (
    np.array([[0, 0, 0], [1, 0, 0], [0, 2, 0], [0, 0, 3]], float),
    np.array([[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]]),
)


def add_random(scene, name, kind, rng, **held):
    """Add a shape at a random pose, and return it as coal has it."""
    size = rng.uniform(0.02, 0.4, 3)
    T = spatial.pose(rng.uniform(-0.2, 0.2, 3), rpy=rng.uniform(-3, 3, 3))
    if kind == "mesh":
        vertices, triangles = torus(size[0] + 0.1, 0.01, 12, 5)
        scene.add_mesh(name, (vertices, triangles), T, **held)
        shape = coal.BVHModelOBBRSS()
        shape.beginModel(len(triangles), len(vertices))
        shape.addVertices(vertices)
        shape.addTriangles(triangles)
        shape.endModel()
    else:
        numbers = {"box": size, "sphere": size[:1]}.get(kind, size[:2])
        getattr(scene, f"add_{kind}")(name, *([size] if kind == "box" else numbers), T, **held)
        shape = getattr(coal, kind.title())(*numbers)
    return shape, T


@pytest.mark.parametrize(("held", "standing"), list(product(KINDS, repeat=2)))
def test_distances_are_coals(probe_scene, held, standing):
    rng = np.random.default_rng(0)
    request, hits = coal.DistanceRequest(), 0
    request.gjk_tolerance = 1e-9
    for _ in range(60):
        a, T_a = add_random(probe_scene, "a", held, rng, link="head")
        b, T_b = add_random(probe_scene, "b", standing, rng)
        probe_scene.allow("head", "b")
        q = rng.uniform(-0.35, 0.35, 3)
        poses = [coal.Transform3s(T[:3, :3], T[:3, 3]) for T in (spatial.pose(q) @ T_a, T_b)]
        distance = max(coal.distance(a, poses[0], b, poses[1], request, coal.DistanceResult()), 0)
        assert probe_scene.closest(q).distance == pytest.approx(distance, abs=3e-5)
        assert probe_scene.collides(q) == (distance < 3e-4)
        hits += distance == 0
    assert 0 < hits < 60


def test_faces_that_are_parallel_or_meet_exactly():
    scene = Scene(Chain.from_urdf(gantry('<box size="0.1 0.1 0.1"/>')), floor=False)
    scene.add_box("cube", [0.1, 0.1, 0.1])
    for q in product([0.0, 0.05, 0.1, -0.1, 0.102, -0.25], repeat=3):
        distance = np.linalg.norm(np.maximum(np.abs(q) - 0.1, 0))
        assert scene.closest(q).distance == pytest.approx(distance, abs=2e-6)
        assert scene.collides(q) == (distance == 0)


def test_a_closed_mesh_is_solid_and_its_hole_is_not(probe_scene):
    vertices, triangles = torus(1.0, 0.3)
    for scale in [1, 1, 1], [1, -1, 1]:
        probe_scene.add_mesh("ring", (vertices, triangles), scale=scale)
        assert probe_scene.collides([1, 0, 0]) and probe_scene.closest([1, 0, 0]).distance == 0
        assert not probe_scene.collides_between([0, 0, -1], [0, 0, 1])
    for surface in triangles[:, ::-1], triangles[:-1]:  # facing inward, and open
        probe_scene.add_mesh("ring", (vertices, surface))
        assert not probe_scene.collides([1, 0, 0])


def binary_stl(vertices, triangles):
    rows = (struct.pack("<12fH", 0, 0, 0, *corners.ravel(), 0) for corners in vertices[triangles])
    return b"solid, as some exporters begin".ljust(80) + struct.pack("<I", 4) + b"".join(rows)


def text_stl(vertices, triangles):
    facet = (
        "facet normal 0 0 0\r\nouter loop\r\n"
        + "vertex {} {} {}\r\n" * 3
        + "endloop\r\nendfacet\r\n"
    )
    facets = "".join(facet.format(*corners.ravel()) for corners in vertices[triangles])
    return f"solid wedge\r\n{facets}endsolid wedge\r\n".encode()


def dae(vertices, triangles):
    """In millimetres, and with an up axis, which ROS ignores."""
    positions, indices = (" ".join(map(str, a.ravel())) for a in (1000 * vertices, triangles))
    return f"""<?xml version="1.0"?>
<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
<asset><unit name="millimeter" meter="0.001"/><up_axis>Z_UP</up_axis></asset>
<library_geometries><geometry id="g"><mesh><source id="s">
<float_array id="a" count="12">{positions}</float_array><technique_common>
<accessor source="#a" count="4" stride="3"><param name="X" type="float"/>
<param name="Y" type="float"/><param name="Z" type="float"/></accessor></technique_common></source>
<vertices id="v"><input semantic="POSITION" source="#s"/></vertices>
<triangles count="4"><input semantic="VERTEX" source="#v" offset="0"/><p>{indices}</p></triangles>
</mesh></geometry></library_geometries>
<library_visual_scenes><visual_scene id="w"><node><instance_geometry url="#g"/></node>
</visual_scene></library_visual_scenes><scene><instance_visual_scene url="#w"/></scene>
</COLLADA>""".encode()


def scene_of(folder, filename, scale="1 1 1"):
    (folder / "arm.urdf").write_text(gantry(f'<mesh filename="{filename}" scale="{scale}"/>'))
    return Scene(Chain.from_urdf(folder / "arm.urdf"))


@pytest.mark.parametrize(
    ("name", "writer"),
    [("a.stl", binary_stl), ("b c.STL", text_stl), ("d.obj", obj), ("e.DAE", dae)],
)
def test_each_format_with_a_mirroring_scale(tmp_path, cache, name, writer):
    (tmp_path / name).write_bytes(writer(*WEDGE))
    scene = scene_of(tmp_path, name, "0.5 2 -0.1")
    assert scene.closest([0, 0, 1]).distance == pytest.approx(0.7, abs=1e-5)
    scene.add_sphere("inside", 0.01, spatial.pose([0.1, 0.5, 0.95]))
    assert scene.collides([0, 0, 1])
    scene.add_sphere("inside", 0.0, spatial.pose([0, 4.2, 1]))
    assert scene.closest([0, 0, 1]).distance == pytest.approx(0.2, abs=1e-5)


def test_a_meshs_path_may_start_at_home(probe_scene, tmp_path, cache, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "a.stl").write_bytes(binary_stl(*WEDGE))
    probe_scene.add_mesh("wedge", "~/a.stl", scale=0.2)
    assert probe_scene.closest([0, 0, 1]).distance == pytest.approx(1 - 0.6 - 0.05, abs=1e-5)


def test_the_cache_follows_the_file_and_survives_damage(tmp_path, cache):
    def height():
        return scene_of(tmp_path, "a.stl", "1 1 -0.1").closest([0, 0, 1]).distance

    (tmp_path / "a.stl").write_bytes(binary_stl(*WEDGE))
    assert height() == pytest.approx(0.7, abs=1e-5)
    [entry] = cache.iterdir()
    whole = entry.read_bytes()
    for damaged in whole[:-50], whole[:200] + bytes(40) + whole[240:]:
        entry.write_bytes(damaged)
        assert height() == pytest.approx(0.7, abs=1e-5)
        assert len(entry.read_bytes()) == len(whole) and entry.read_bytes() != damaged
    (tmp_path / "a.stl").write_bytes(binary_stl(2 * WEDGE[0], WEDGE[1]))
    assert height() == pytest.approx(0.4, abs=1e-5)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("gone.stl", None, "No such file"),
        ("package://absent/a.stl", None, "the package 'absent' is not in package_paths"),
        ("empty.stl", b"", "not a readable mesh"),
        ("cut.stl", binary_stl(*WEDGE)[:-30], "not a readable mesh"),
        ("cut.dae", dae(*WEDGE)[:500], "not a readable mesh"),
        ("lfs.stl", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("part.step", b"ISO-10303-21;", "expected .stl, .dae, .obj"),
        ("huge.stl", 60 * 2**20, "limit of 48 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_mesh_is_named_with_both_cures(tmp_path, cache, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(bytes(content))
    with pytest.raises(GeometryError) as raised:
        scene_of(tmp_path, name)
    for words in name, "'head'", cause, "package_paths", "collision_checking:=false":
        assert words in str(raised.value)
    assert Chain.from_urdf(tmp_path / "arm.urdf").dof == 3


@pytest.mark.parametrize(
    ("mesh", "cause"),
    [
        ((WEDGE[0], WEDGE[1] + 1), "outside 0 to 3"),
        ((WEDGE[0] * np.nan, WEDGE[1]), "not finite"),
        ((WEDGE[0], WEDGE[1] * 1.0), "whole numbers"),
        ((WEDGE[0], []), "rows of three"),
        ((WEDGE[0], np.zeros((1_000_001, 3), int)), "limit of 1,000,000"),
        (7, "expected a path"),
    ],
)
def test_bad_arrays_are_refused(probe_scene, mesh, cause):
    with pytest.raises(InvalidInputError, match=f"the object 'it'.*{cause}"):
        probe_scene.add_mesh("it", mesh)


def test_degenerate_triangles_count_as_what_they_are(probe_scene):
    probe_scene.add_mesh("wire", ([[0, 0, 0], [1, 0, 0], [2, 0, 0]], [[0, 1, 2], [1, 1, 1]] * 50))
    assert probe_scene.closest([1.5, 0.2, 0]).distance == pytest.approx(0.15, abs=2e-5)


def test_a_mesh_that_the_scene_has_no_room_for_is_refused_before_it_is_built(monkeypatch):
    monkeypatch.setattr("twist_tools.collision.scene.MAX_TRIANGLES", 200)
    scene, ring = Scene(Chain.from_urdf(DEMO_URDF)), torus(1.0, 0.3, 12, 5)
    scene.add_mesh("ring", ring)
    scene.add_mesh("ring", ring)  # it replaces the first
    monkeypatch.delattr("twist_tools.collision.shapes.shape.hull_tree")
    with pytest.raises(InvalidInputError, match=r"120 triangles.* room for 80"):
        scene.add_mesh("another", ring)
