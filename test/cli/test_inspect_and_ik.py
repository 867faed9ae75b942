"""`twist-tools inspect` and `twist-tools ik`."""

import json

import pytest

from support.robots import ARMS, ROBOTS
from support.urdfs import joint, robot
from twist_tools import DEMO_URDF, spatial
from twist_tools.cli.main import main

UR5 = ARMS["ur5"]


@pytest.fixture
def run(capsys):
    def run(command, urdf, options=""):
        return main([command, str(urdf), *options.split()]), *capsys.readouterr()

    return run


def test_inspect_prints_the_tree_the_limits_and_warnings(run, tmp_path):
    path = tmp_path / "arm.urdf"
    path.write_text(robot(joint("j", "a", "b"), joint("k", "a", "c", xyz="0,5 0 0")))
    status, out, _ = run("inspect", path, "--tip b")
    assert status == 0
    assert "a\n|- b  (j, revolute)\n`- c  (k, revolute)\n" in out
    assert ["j", "rad", "-2", "2", "1", "none"] in [line.split() for line in out.splitlines()]
    assert "warning: off the chain, joint 'k' (line 3)" in out


def test_inspect_lists_the_tips_to_choose_from(run):
    status, out, _ = run("inspect", UR5.urdf)
    assert status == 0 and "The tree ends in: ee_link, tool0" in out


def test_ik_as_json(run):
    options = "--base base_link --tip tool0 --xyz 0.4 -1e-1 0.3 --rpy 3 0 -.5 --tool-xyz 0 0 0.1"
    status, out, _ = run("ik", UR5.urdf, f"{options} --json")
    result = json.loads(out)
    assert (status, result["status"]) == (0, "SUCCESS")
    T_base_tip = spatial.pose([0.4, -0.1, 0.3], rpy=[3, 0, -0.5]) @ spatial.pose([0, 0, -0.1])
    assert UR5.oracle().confirms(result["q"], T_base_tip, 2e-5)


def test_ik_without_an_orientation_leaves_it_free(run):
    status, out, _ = run("ik", DEMO_URDF, "--xyz 0.8 0 0.3 --lock wrist_1:=0")
    assert status == 0 and "elbow" in out and "wrist_1" not in out


def test_a_miss_and_bad_input_have_their_own_statuses(run):
    status, out, _ = run("ik", DEMO_URDF, "--xyz 3 0 0")
    assert status == 1 and out.startswith("OUT_OF_REACH")
    status, out, error = run("ik", DEMO_URDF, "--xyz 0.3 0 0.3 --seed 0 0")
    assert (status, out) == (2, "") and "seed has shape (2,)" in error


def test_inspect_lists_what_is_skipped_and_assumed(run):
    status, out, _ = run("inspect", ARMS["tiago"].urdf, "--tip arm_tool_link")
    assert status == 0
    assert "arm_1_link and arm_2_link: neighbours" in out
    assert "arm_6_link and wrist_ft_link: always within 5 mm" in out
    assert "collision checks assume" in out and "head_1_joint = 0" in out


def test_ik_checks_collisions_unless_told_not_to(run, tmp_path):
    (tmp_path / "cell.yaml").write_text(
        "objects: {ball: {sphere: {radius: 0.1}, xyz: [0.4, 0, 0.3]}}"
    )
    for goal, body, off in (
        ("--xyz 0.4 0 -0.05", "floor", "--no-floor"),
        (f"--xyz 0.4 0 0.3 --scene {tmp_path}/cell.yaml", "ball", "--no-collisions"),
    ):
        status, out, _ = run("ik", DEMO_URDF, f"{goal} --json")
        reply = json.loads(out)
        assert (status, reply["status"], reply["colliding"][1]) == (1, "COLLISION", body)
        assert run("ik", DEMO_URDF, f"{goal} {off}")[0] == 0


def test_ik_says_that_it_is_unchecked_without_the_meshes(run, tmp_path):
    (tmp_path / "arm.urdf").write_bytes(UR5.urdf.read_bytes())
    options = "--tip tool0 --xyz 0.4 0 0.3 --json"
    status, out, _ = run("ik", tmp_path / "arm.urdf", options)
    assert status == 0 and not json.loads(out)["collision_checked"]
    assert "unchecked" in out and "base.stl" in out
    _, out, _ = run("ik", tmp_path / "arm.urdf", f"{options} --package-path {ROBOTS.parent}")
    assert json.loads(out)["collision_checked"]
