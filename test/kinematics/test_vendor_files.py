"""Packages, MoveIt's limits, soft limits, and slips of spelling."""

import pytest

from support.robots import ARMS
from support.urdfs import LIMIT, joint, robot
from twist_tools import Chain, InvalidInputError, Robot, URDFError

ARM = robot(joint("j1", "a", "b"), joint("j2", "b", "c"))


def package(folder, name=None):
    folder.mkdir(parents=True, exist_ok=True)
    if name:
        (folder / "package.xml").write_text(f"<package><name> {name} </name></package>")
    return folder


def test_packages_are_found_by_one_rule_in_its_order(tmp_path, monkeypatch):
    urdf = package(tmp_path / "src/Vendor-Repository/urdf") / "arm.urdf"
    urdf.write_text(ARM)
    monkeypatch.delenv("AMENT_PREFIX_PATH", raising=False)

    def find(*paths):
        return Robot.from_urdf(urdf, package_paths=paths).packages.resolve(
            "package://arm/a%20b.stl"
        )

    with pytest.raises(URDFError, match="'arm' is not in package_paths or the ament index"):
        find()
    assert package(tmp_path / "src/arm") / "a b.stl" == find()
    assert package(tmp_path / "src/other", "arm") / "a b.stl" == find()
    assert package(tmp_path / "src/Vendor-Repository", "arm") / "a b.stl" == find()
    (package(tmp_path / "opt/share/ament_index/resource_index/packages") / "arm").touch()
    monkeypatch.setenv("AMENT_PREFIX_PATH", f"/absent:{tmp_path}/opt")
    assert package(tmp_path / "opt/share/arm") / "a b.stl" == find()
    assert package(tmp_path / "ws/repo/sub", "arm") / "a b.stl" == find(tmp_path / "ws")
    with pytest.raises(InvalidInputError, match="which is not a folder"):
        find(tmp_path / "sw")


def test_files_and_relative_paths(tmp_path):
    (tmp_path / "arm.urdf").write_text(ARM)
    resolve = Robot.from_urdf(f"file://{tmp_path}/arm.urdf").packages.resolve
    assert (
        resolve("meshes/a.stl")
        == resolve(f"file://{tmp_path}/meshes/a.stl")
        == tmp_path / "meshes/a.stl"
    )
    with pytest.raises(URDFError, match="model:// is not read"):
        resolve("model://arm/a.stl")


def test_a_clone_of_xacro_files_loads_with_no_ros(tmp_path, monkeypatch):
    monkeypatch.delenv("AMENT_PREFIX_PATH", raising=False)
    clone = package(tmp_path / "Vendor_Description", "arm_description")
    head = '<robot name="arm" xmlns:xacro="http://www.ros.org/wiki/xacro">'
    (clone / "limits.yaml").write_text("reach: !degrees 90")
    (clone / "macro.xacro").write_text(
        ARM.replace('<robot name="test">', head).replace(
            'upper="2"', "upper=\"${xacro.load_yaml(path)['reach']}\""
        )
    )
    (package(clone / "urdf") / "arm.urdf.xacro").write_text(
        f'{head}<xacro:property name="path" value="$(find arm_description)/limits.yaml"/>'
        '<xacro:include filename="$(find arm_description)/macro.xacro"/></robot>'
    )
    assert Chain.from_urdf(clone / "urdf/arm.urdf.xacro").upper[0] == pytest.approx(
        1.5708, abs=1e-4
    )
    (clone / "package.xml").unlink()
    with pytest.raises(URDFError, match="the package 'arm_description' is not in package_paths"):
        Chain.from_urdf(clone / "urdf/arm.urdf.xacro")


LIMITS = """\
default_velocity_scaling_factor: 0.1
joint_limits:
  j1:
    has_velocity_limits: true
    max_velocity: 5e-1
    has_acceleration_limits: true
    max_acceleration: 3
    has_jerk_limits: true
    max_jerk: 100.0
    has_position_limits: true
    min_position: -1
    max_position: 3
  j2:
    has_velocity_limits: false
    max_velocity: 0
    has_acceleration_limits: false
    max_acceleration: 0
"""


def limited(tmp_path, text):
    (tmp_path / "joint_limits.yaml").write_text(text)
    return Chain.from_urdf(ARM, joint_limits=tmp_path / "joint_limits.yaml")


@pytest.mark.parametrize("above", ["", "/**:\n ros__parameters:\n  robot_description_planning:\n"])
def test_moveits_limits_tighten_the_urdfs(tmp_path, above):
    chain = limited(tmp_path, above + "".join(f"   {line}\n" for line in LIMITS.splitlines()))
    assert (chain.lower.tolist(), chain.upper.tolist()) == ([-1, -2], [2, 2])
    assert chain.velocity_limits.tolist() == [0.5, 1]
    assert (chain.acceleration_limits[0], chain.jerk_limits[0]) == (3, 100)
    assert chain.acceleration_limits[1] == float("inf")
    [warning] = chain.warnings
    assert "max_position of 'j1' is 3, past the URDF's 2" in warning


def test_a_lower_deceleration_is_not_blamed_on_the_urdf(tmp_path):
    chain = limited(tmp_path, "joint_limits: {j1: {max_deceleration: -2, max_acceleration: 3}}")
    assert chain.acceleration_limits[0] == 2 and not chain.warnings


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("max_velocity: 5e-1", "max_velocty: 0.5", "line 5.*did you mean 'max_velocity'"),
        ("5e-1", "0,5", "line 5: max_velocity is '0,5'"),
        ("5e-1", "0", "expected a positive number"),
        ("min_position: -1", "min_position: 2.5", "leave it no room"),
        ("  j", "  ur_j", "names no joint of this robot"),
        ("joint_limits:", "limits:", "no key joint_limits"),
    ],
)
def test_a_slip_in_the_limits_is_named(tmp_path, old, new, cause):
    with pytest.raises(URDFError, match=f"joint_limits.yaml: .*{cause}"):
        limited(tmp_path, LIMITS.replace(old, new))


@pytest.mark.parametrize(
    ("soft", "limits"),
    [
        ('soft_lower_limit="-1.5" soft_upper_limit="3"', (-1.5, 2)),
        ('soft_upper_limit="1"', (-2, 1)),
        ('soft_lower_limit="0" soft_upper_limit="0"', (-2, 2)),
        ("", (-2, 2)),
    ],
)
def test_soft_limits_narrow_a_joint(soft, limits):
    inner = f'{LIMIT}<safety_controller k_velocity="1" {soft}/>'
    chain = Chain.from_urdf(robot(joint("j", "a", "b", inner=inner)))
    assert (chain.lower, chain.upper) == limits and not chain.warnings


@pytest.mark.parametrize(
    ("old", "new", "warning"),
    [
        ("<origin", "<Origin", "joint 'j1': <Origin> on line 2 is ignored; did you mean <origin>?"),
        (
            "<origin",
            '<origin ryp="0 0 1"',
            "ryp= in <origin> on line 2 is ignored; did you mean rpy=?",
        ),
        ("upper=", "uper=", "did you mean upper=?"),
        ("<axis", "<axes", "did you mean <axis>?"),
        ('<link name="b"/>', '<link name="b"><colision/></link>', "did you mean <collision>?"),
        ("<origin", '<origin quat_xyzw="0 0 0 1"', "ROS ignores it"),
    ],
)
def test_a_slip_is_named_with_its_near_spelling(old, new, warning):
    assert warning in Chain.from_urdf(ARM.replace(old, new, 1)).warnings[0]


def test_a_slip_that_breaks_a_joint_is_in_its_error():
    with pytest.raises(URDFError, match=r"needs <limit.*did you mean <limit>"):
        Chain.from_urdf(ARM.replace("<limit", "<limits", 1))


def test_correct_files_get_no_warning():
    newer = ARM.replace('"test"', '"test" version="1.1"').replace(
        "<origin", '<origin quat_xyzw="0 0 0 1"'
    )
    assert not any(
        Robot.from_urdf(urdf).warnings for urdf in [newer, *(a.urdf for a in ARMS.values())]
    )
