"""URDF as people write and save it reads as the clean file does."""

import codecs
import math
import os

import numpy as np
import pytest

from support.robots import random_configurations
from support.urdfs import LIMIT, joint, robot
from twist_tools import DEMO_URDF, Chain, Robot, URDFError, spatial

TEXT = DEMO_URDF.read_text().replace('"elbow"', '"épaule"')
CLEAN = Chain.from_urdf(TEXT)
ROBOT_TAG = '<robot name="demo_arm">'
OTHER_JOINTS = '<joint name="épaule"><limit lower="0" upper="0"/></joint>'


def declaring(encoding):
    return TEXT.replace('"1.0"?>', f'"1.0" encoding="{encoding}"?>').encode(encoding)


def inserting(xml):
    return TEXT.replace(ROBOT_TAG, ROBOT_TAG + xml).encode()


FORMS = {
    "byte-order mark": codecs.BOM_UTF8 + TEXT.encode(),
    "CRLF": TEXT.replace("\n", "\r\n").encode(),
    "Latin-1": declaring("ISO-8859-1"),
    "Windows-1252": declaring("windows-1252"),
    "UTF-16": declaring("UTF-16"),
    "UTF-16 from a shell's redirection": TEXT.encode("utf-16"),
    "blank lines first": b"\n\n  " + TEXT.encode(),
    "a comment first": b"<!-- licence -->\n" + TEXT.encode(),
    "a default namespace": TEXT.replace("<robot ", '<robot xmlns="http://ros.org" ').encode(),
    "an unbound prefix": inserting('<gazebo><sensor:camera a:b="c"/></gazebo>'),
    "other joints": inserting(
        "".join(f"<{t}>{OTHER_JOINTS}</{t}>" for t in ("ros2_control", "transmission", "gazebo"))
    ),
    "axes not of unit length": TEXT.replace('"0 1 0"', '" 0\t+2.5E0\n-0. "').encode(),
    "a fixed joint with no axis": TEXT.replace('"fixed">', '"fixed"><axis xyz="0 0 0"/>').encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_read_as_the_clean_file(form, tmp_path):
    path = tmp_path / "mon bras 机器人.urdf"
    path.write_bytes(FORMS[form])
    sources = [path, os.fspath(path), FORMS[form]]
    if form != "an unbound prefix":  # which xacro refuses
        sources.append(path.with_suffix(".xacro"))
        sources[-1].write_bytes(FORMS[form])
    q = random_configurations(CLEAN, 3)
    for source in sources:
        chain = Chain.from_urdf(source)
        assert chain.joint_names == CLEAN.joint_names and "épaule" in chain.joint_names
        assert (chain.upper == CLEAN.upper).all()
        assert chain.pose(q) == pytest.approx(CLEAN.pose(q), abs=1e-15)


def one_joint(inner, kind="revolute"):
    ends = '<parent link="a"/><child link="b"/>'
    return Chain.from_urdf(robot(f'<joint name="j" type="{kind}">{ends}{inner}</joint>'))


def test_no_origin_is_the_identity_and_no_axis_is_x():
    assert one_joint(LIMIT).pose([0.5]) == pytest.approx(spatial.pose(rpy=[0.5, 0, 0]))


def test_missing_bounds_lock_the_joint_with_a_warning():
    chain = one_joint('<limit velocity="1"/>')
    assert chain.lower == chain.upper == 0
    assert "locked at 0" in chain.warnings[0]


def test_a_continuous_joint_has_no_bounds_and_zero_velocity_is_unknown():
    chain = one_joint('<limit lower="1" upper="-1" velocity="0"/>', "continuous")
    assert (chain.lower, chain.upper, chain.mid_range) == (-math.inf, math.inf, 0)
    assert chain.continuous and not chain.prismatic
    assert chain.velocity_limits == chain.acceleration_limits == math.inf


def test_quaternions_and_accelerations_of_later_versions():
    limit = '<limit lower="0" upper="1" acceleration="3" deceleration="2"/>'
    chain = one_joint(f'<origin quat_xyzw="0 0 0.707 0.707"/>{limit}', "prismatic")
    assert chain.pose([0.5]) == pytest.approx(spatial.pose([0, 0.5, 0], rpy=[0, 0, math.pi / 2]))
    assert chain.acceleration_limits == 2 and chain.prismatic


def test_xacro_with_arguments_and_includes(tmp_path):
    head = '<robot name="x" xmlns:xacro="http://www.ros.org/wiki/xacro">'
    body = joint("j", "a", "b", xyz="0 0 ${2 * length}")
    (tmp_path / "part.xacro").write_text(
        f'{head}<xacro:macro name="part" params="length">{body}</xacro:macro></robot>'
    )
    path = tmp_path / "arm.urdf.xacro"
    path.write_text(
        f'{head}<xacro:include filename="part.xacro"/><link name="a"/><link name="b"/>'
        '<xacro:part length="$(arg length)"/></robot>'
    )
    assert Chain.from_urdf(path, xacro_args={"length": 0.25}).pose([0])[2, 3] == 0.5
    with pytest.raises(URDFError, match=r"xacro failed.*length"):
        Chain.from_urdf(path)


def test_each_joint_of_the_tree_gives_its_transform():
    joints = Robot.from_urdf(TEXT).joints
    q = random_configurations(CLEAN, 1)[0]
    steps = [j.transform(x) for j, x in zip(joints.values(), [*q, 0.0], strict=True)]
    assert np.linalg.multi_dot(steps) == pytest.approx(CLEAN.pose(q))
