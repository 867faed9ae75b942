"""What is drawn, against Pinocchio's placements and assimp's meshes."""

import coal
import numpy as np
import pinocchio as pin
import pytest

from support.robots import ARMS, ROBOTS
from twist_tools import Chain, spatial
from twist_tools.urdf.geometry import Geometry

trimesh = pytest.importorskip("trimesh", reason="needs the extra `view`")
from PIL import Image  # noqa: E402
from scipy.spatial import KDTree  # noqa: E402

from twist_tools.view.model import MAX_OUTLINE_TRIANGLES, MAX_TRIANGLES, Model  # noqa: E402


def model_of(link, extra="", **options):
    urdf = f"""<robot name="r">{extra}<link name="a"/><link name="b">{link}</link>
      <joint name="j" type="continuous"><parent link="a"/><child link="b"/></joint></robot>"""
    return Model(Chain.from_urdf(urdf, **options), {})


def element(shape, rest="", tag="visual"):
    return f"<{tag}><geometry>{shape}</geometry>{rest}</{tag}>"


def extents(model):
    return np.ptp(np.vstack([surface.vertices for surface in model.links["b"]]), axis=0)


@pytest.mark.parametrize("name", ["ur5", "panda", "so101"])
def test_the_meshes_are_where_pinocchio_puts_them(name):
    chain, oracle = ARMS[name].chain(), ARMS[name].oracle()
    model, q = Model(chain, {}), chain.random_configurations(1)[0]
    visuals = pin.buildGeomFromUrdf(
        oracle.model, str(ARMS[name].urdf), pin.VISUAL, package_dirs=[str(ROBOTS.parents[1])]
    )
    data = visuals.createData()
    pin.updateGeometryPlacements(oracle.model, oracle.data, visuals, data, oracle.configuration(q))
    expected = np.vstack(
        [
            item.geometry.vertices() @ T.rotation.T + T.translation
            for item, T in zip(visuals.geometryObjects, data.oMg, strict=True)
            if isinstance(item.geometry, coal.BVHModelBase)
        ]
    )
    drawn = [s for own in model.link_surfaces(q).values() for s in own]
    points = np.vstack([surface.vertices for surface in drawn])
    for a, b in (points, expected), (expected, points):
        assert KDTree(a).query(b[::20])[0].max() < 0.002
    assert not model.warnings and len({surface.rgba for surface in drawn}) > 1
    assert MAX_TRIANGLES / 3 < sum(len(surface.faces) for surface in drawn) <= MAX_TRIANGLES
    assert 1000 < sum(len(s.faces) for s in model.outlines().values()) <= MAX_OUTLINE_TRIANGLES


@pytest.mark.parametrize(
    ("shape", "size"),
    [
        ('<box size="1 2 3"/>', [1, 2, 3]),
        ('<sphere radius="0.5"/>', [1, 1, 1]),
        ('<cylinder radius="0.5" length="3"/>', [1, 1, 3]),
        ('<capsule radius="0.5" length="3"/>', [1, 1, 4]),
        ('<cylinder radius="0" length="0"/>', [0, 0, 0]),
        ('<box size="0 0 0"/>', [0, 0, 0]),
    ],
)
@pytest.mark.parametrize("tag", ["visual", "collision"])
def test_a_primitive_has_its_size(shape, size, tag):
    assert extents(model_of(element(shape, tag=tag))) == pytest.approx(size, rel=0.01)


def test_colours_are_given_in_place_or_by_name():
    ball, colour = '<sphere radius="1"/>', '<material name="{}"><color rgba="{}"/></material>'
    materials = [colour.format("x", "0 1 0 0.5"), '<material name="red"/>', '<material name="x"/>']
    link = "".join(element(ball, material) for material in [*materials, '<material name="?"/>'])
    link += element('<sphere radius="2"/>', tag="collision")
    model = model_of(link, colour.format("red", "1 0 0 1"))
    assert [surface.rgba for surface in model.links["b"]] == [(0, 1, 0, 0.5), (1, 0, 0, 1), None]
    assert len(model.links["b"][0].faces) == 2 * len(model.links["b"][1].faces)


@pytest.mark.parametrize("suffix", ["stl", "STL", "obj", "dae"])
def test_a_mesh_is_found_in_package_paths_and_scaled(tmp_path, suffix):
    (tmp_path / "parts").mkdir()
    file = tmp_path / f"parts/part.{suffix}"
    trimesh.creation.box([1, 2, 3]).export(file)
    shape = f'<mesh filename="package://parts/{file.name}" scale="2 -1 1"/>'
    model = model_of(element(shape), package_paths=[tmp_path])
    assert extents(model) == pytest.approx([2, 2, 3])


@pytest.mark.parametrize(
    ("material", "rgba"),
    [("", (1, 0, 0, 1)), ("usemtl blue", (0, 0, 1, 1)), ("usemtl painted", (0, 1, 0, 1))],
)
def test_an_obj_file_has_its_own_colour_or_else_the_urdfs(tmp_path, material, rgba):
    Image.new("RGB", (4, 4), (0, 255, 0)).save(tmp_path / "green.png")
    (tmp_path / "a.mtl").write_text("newmtl blue\nKd 0 0 1\nnewmtl painted\nmap_Kd green.png\n")
    corners = "v 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 0 1\n"
    (tmp_path / "a.obj").write_text(f"mtllib a.mtl\n{corners}{material}\nf 1/1 2/2 3/3\n")
    red = '<material name="red"><color rgba="1 0 0 1"/></material>'
    (surface,) = model_of(element(f'<mesh filename="{tmp_path}/a.obj"/>', red)).links["b"]
    assert surface.rgba == rgba


def test_a_collada_file_has_its_unit_and_its_colours(tmp_path):
    source = ROBOTS / "ur_description/meshes/ur5/visual/forearm.dae"
    text = source.read_text()
    assert 'meter="1"' in text
    (tmp_path / "mm.dae").write_text(text.replace('meter="1"', 'meter="0.001"'))
    red = '<material name="red"><color rgba="1 0 0 1"/></material>'
    metres, millimetres = (
        model_of(element(f'<mesh filename="{file}"/>', red))
        for file in (source, tmp_path / "mm.dae")
    )
    assert extents(millimetres) == pytest.approx(extents(metres) / 1000, rel=1e-4)
    assert (1, 0, 0, 1) not in [surface.rgba for surface in metres.links["b"]]


@pytest.mark.parametrize(
    ("shape", "cause"),
    [
        ('<mesh filename="package://lost/a.stl"/>', "the package 'lost'"),
        ('<mesh filename="{}/bad.dae"/>', "bad.dae: it "),
        ('<mesh filename="{}/bad.stl"/>', "bad.stl: it "),
        ("<cone/>", "<cone> is no shape"),
    ],
)
def test_a_visual_that_cannot_be_read_gives_way_to_the_collision_shape(tmp_path, shape, cause):
    for name in "bad.dae", "bad.stl":
        (tmp_path / name).write_text("no mesh")
    box = element('<box size="1 2 3"/>', tag="collision")
    model = model_of(element(shape.format(tmp_path)) + box)
    assert extents(model) == pytest.approx([1, 2, 3])
    (warning,) = model.warnings
    assert "drawn by collision shapes" in warning and cause in warning


def test_a_ray_picks_the_nearest_object():
    objects = {
        "near": Geometry("a", "box", (0.2, 0.2, 0.2), "", spatial.pose([1, 0, 0])),
        "far": Geometry("a", "sphere", (0.5,), "", spatial.pose([3, 0, 0])),
        "held": Geometry("b", "cylinder", (0.1, 0.3), "", spatial.pose([0, 1, 0])),
    }

    def pick(origin, direction, q=0.0):
        return model_of("").pick(objects, np.array([q]), origin, direction)

    assert pick([0, 0.09, 0.02], [1, 0, 0]) == "near"
    assert pick([0, 0.11, 0.02], [1, 0, 0]) == pick([2, 0.09, 0.02], [1, 0, 0]) == "far"
    assert pick([1.09, 0.09, 5], [0, 0, -3]) == "near"  # by its corner
    assert pick([0, 0.01, 0], [0, 0, 1]) is None
    assert model_of("").pick({}, np.zeros(1), [0, 0, 0], [1, 0, 0]) is None
    assert pick([0, 0.01, 0], [0, 0, 1], np.pi / 2) == "held"
