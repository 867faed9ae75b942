"""`twist-tools reach` with a file of waypoints, and the file's format."""

import numpy as np
import pytest

from support.robots import ARMS
from twist_tools import DEMO_URDF, InvalidInputError, Scene, spatial
from twist_tools.cli.main import main
from twist_tools.planning import read_waypoints

DEMO = ARMS["demo"].chain()
WALL = "objects:\n  wall: {box: {size: [0.5, 0.02, 0.25]}, xyz: [0.45, 0, 0.125]}\n"
NAMED = ", ".join(f"{name}: {0.1 * i:g}" for i, name in reversed(list(enumerate(DEMO.joint_names))))

# Every key of version 1. Later versions must read it the same.
VERSION_1 = f"""version: 1
defaults: {{max_linear_speed: 0.2, free_axis: z, tool: {{xyz: [0, 0, 0.02]}}}}
waypoints:
  - {{xyz: [0.4, 0.2, 0.1], rpy: [!degrees 180, 0, 0], path: free, blend: 5e-2}}
  - {{xyz: [0.4, -0.2, 0.1], quat_xyzw: [1, 0, 0, 0], path: free, free_axis: null, tool: ~}}
  - {{xyz: [0.4, -0.2, 0.2], position_only: true, max_angular_speed: 0.5, speed_scale: 0.9}}
  - joints: [0, 0.5, 1, 0, 0.8, 0]
  - joints: {{{NAMED}}}
"""


def written(folder, text, name="job.yaml"):
    (folder / name).write_text(text, "utf-8")
    return folder / name


def test_version_1_is_read(tmp_path):
    a, b, c, d, e = read_waypoints(written(tmp_path, VERSION_1), DEMO)
    np.testing.assert_allclose(a.pose, spatial.pose([0.4, 0.2, 0.1], rpy=[np.pi, 0, 0]), atol=1e-12)
    assert (a.path, a.blend, a.free_axis, a.tool[2, 3]) == ("free", 0.05, "z", 0.02)
    assert (b.free_axis, b.tool, b.max_linear_speed, b.pose[1, 1]) == (None, None, 0.2, -1)
    assert (c.path, c.position_only, c.max_angular_speed, c.speed_scale) == ("line", True, 0.5, 0.9)
    assert (d.path, d.free_axis, d.joints.tolist()) == ("free", None, [0, 0.5, 1, 0, 0.8, 0])
    np.testing.assert_allclose(e.joints, 0.1 * np.arange(6))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("version: 2\nlegs: []", "reads version 1"),
        ("- xyz: [0, 0, 1]", "expected a line `waypoints:`"),
        ("defaults:\n  max_linear_speed:", "line 2: max_linear_speed has no value"),
        ("waypoints:", "no waypoints"),
        ("waypoints:\n- xyz: [0, 0, 1]", "line 2: this waypoint needs rpy"),
        ("waypoints:\n- {xyz: [0, 0, 1], joints: [0]}", "either xyz"),
        ("waypoints:\n- joints: [0, 0]", r"expected \[6 numbers\]"),
        ("waypoints:\n- joints: {elbow: 0}", "lacks shoulder_pan"),
        ("waypoints:\n- {xyz: [0, 0, 1], rpy: [0, 0, 0], blnd: 1}", "did you mean 'blend'"),
        ("waypoints:\n- {xyz: [0, 0, 1], rpy: [0, 0, 0], speed_scale: 50}", "line 2.*at most 1"),
    ],
)
def test_a_bad_file_is_named_with_its_line(text, words, tmp_path):
    with pytest.raises(InvalidInputError, match=f"job.yaml: .*{words}"):
        read_waypoints(written(tmp_path, text), DEMO)


def test_the_csv_has_the_trajectory_round_the_scene(tmp_path, capsys):
    job, wall = written(tmp_path, VERSION_1), written(tmp_path, WALL, "wall.yaml")
    command = ["reach", DEMO_URDF, "--waypoints", job, "--csv", tmp_path / "out.csv"]
    scene, touches = Scene(DEMO), []
    scene.load(wall)
    for options in [], ["--scene", wall, "--plot", tmp_path / "out.svg"]:
        assert main(list(map(str, [*command, *options, "--max-joint-speed", 0.5]))) == 0
        header = (tmp_path / "out.csv").read_text("utf-8").partition("\n")[0].split(",")
        table = np.loadtxt(tmp_path / "out.csv", delimiter=",", skiprows=1)
        touches.append(scene.collides(table[:, 1:7]).any())
    assert touches == [True, False] and "through 5 waypoints" in capsys.readouterr().out
    assert header[::6] == [
        "time",
        *(f"wrist_3/{x}" for x in ("position", "velocity", "acceleration")),
    ]
    rates = np.gradient(table[:, 1:13], table[:, 0], axis=0)
    np.testing.assert_allclose(rates[:, :6], table[:, 7:13], atol=5e-3)
    np.testing.assert_allclose(table[-1, 1:7], 0.1 * np.arange(6), atol=1e-9)
    assert 0.49 < abs(table[:, 7:13]).max() <= 0.5


def test_it_takes_either_a_goal_or_waypoints(capsys):
    assert main(["reach", str(DEMO_URDF)]) == 2
    assert "either --xyz or --waypoints" in capsys.readouterr().err
