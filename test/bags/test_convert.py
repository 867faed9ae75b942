"""twist-tools convert, with every format as its input and as its output."""

import csv
import subprocess
import sys
import tracemalloc

import numpy as np
import pinocchio
import pytest
from numpy.testing import assert_allclose

from support.motions import T_BASE_IMU, T_BASE_LIDAR, TURN, turning
from support.paths import base_in_odom, own_twist

pytest.importorskip("rosbags", reason="needs the extra `bags`")
from support import bags

BASE = "-p message_type:=odometry -p target_frames:=[base_link]"


@pytest.fixture
def bag(tmp_path):
    return bags.write(tmp_path / "in.mcap", bags.camera_drive())


@pytest.mark.parametrize(
    ("source", "output"),
    [("in", "out.bag"), ("in.mcap", "out.db3"), ("in.db3", "out"), ("in.bag", "out.mcap")],
)
def test_formats(command, tmp_path, source, output):
    bags.write(tmp_path / source, bags.camera_drive())
    status, text = command(f"convert {source} {output} {BASE} -p publish_tf:=true")
    assert status == 0 and "150 received" in text and "base_link: 150 published" in text
    topics = bags.read(tmp_path / output)
    assert {topic: len(got) for topic, got in topics.items()} == {
        "/base_link/odom": 150,
        "/tf": 150,
    }
    message, T = topics["/base_link/odom"][100], pinocchio.SE3(base_in_odom(2))
    assert (message.header.stamp.sec, message.child_frame_id) == (bags.START + 2, "base_link")
    found = pinocchio.XYZQUATToSE3(bags.numbers_of(message.pose.pose))
    assert_allclose(found.homogeneous, T.homogeneous, atol=1e-9)
    assert_allclose(bags.numbers_of(message.twist.twist), own_twist(base_in_odom, 2), atol=1e-8)
    assert not list(tmp_path.glob(".unfinished*"))


def test_several_inputs_from_a_parameter_file_into_a_csv(command, tmp_path):
    entries = [
        (0, "/robot/tf_static", bags.tf(0, "base", "lidar", T_BASE_LIDAR.homogeneous)),
        (0, "/robot/tf_static", bags.tf(0, "base", "imu", T_BASE_IMU.homogeneous)),
    ]
    for t in 0.1 * np.arange(10):
        entries += [
            (t, "/pose", bags.pose_stamped(t, "map", (turning(t) * T_BASE_LIDAR).homogeneous)),
            (
                t,
                "/dvl",
                bags.twist_stamped(t, "lidar", [*T_BASE_LIDAR.actInv(TURN).linear, 0, 0, 0]),
            ),
            (t + 0.05, "/gyro", bags.imu(t, "imu", T_BASE_IMU.actInv(TURN).vector)),
            (t, "/robot/tf", bags.tf(t, "odom", "base", turning(t).homogeneous)),
        ]
    bags.write(tmp_path / "in.db3", entries)
    (tmp_path / "sensors.yaml").write_text(
        "/**:\n  ros__parameters:\n    inputs: [slam, dvl, wheels]\n    target_frames: [base]\n"
        "    slam: {input_topic: /pose, child_frame: lidar, velocity_window: 2e-1}\n"
        "    wheels: {message_type: tf, parent_frame: odom}\n    dvl.input_topic: /dvl\n"
    )
    options = "--params-file sensors.yaml -p dvl.gyro_topic:=/gyro --tf-namespace robot"
    assert command(f"convert in.db3 out.csv {options}")[0] == 0
    with open(tmp_path / "out.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    fields = [f"{part}.{axis}" for part in ("linear", "angular") for axis in "xyz"]
    for topic in "/slam/base/odom", "/wheels/base/odom", "/dvl/base/twist":
        path = "twist." * (1 + topic.endswith("odom"))
        own = [row for row in rows if row["topic"] == topic]
        assert_allclose(
            [[float(row[path + f]) for f in fields] for row in own], [TURN.vector] * 10, atol=1e-7
        )
        assert own[1]["header.stamp"] == f"{bags.START}.100000000"


@pytest.mark.parametrize("suffix", [".mcap", ".bag"])
def test_keep_copies_the_input(command, tmp_path, suffix):
    source = bags.write(tmp_path / f"in{suffix}", bags.camera_drive())
    assert command(f"convert in{suffix} out{suffix} {BASE} --keep")[0] == 0
    before, after = bags.read(source), bags.read(tmp_path / f"out{suffix}")
    assert len(after.pop("/base_link/odom")) == 150
    assert repr(after) == repr(before)


@pytest.mark.parametrize(
    ("line", "status", "text"),
    [
        (f"in.mcap in.mcap {BASE}", 2, "is the input"),
        (f"in in/inner {BASE}", 2, "or inside it"),
        (f"in.mcap in {BASE}", 2, "exists already"),
        (f"in.mcap no/folder.csv {BASE}", 2, "cannot write no/folder.csv"),
        (f"cut.mcap out {BASE}", 2, "cannot read cut.mcap"),
        (f"absent.bag out {BASE}", 2, "cannot read absent.bag"),
        (f"in.mcap out.bag {BASE} --keep", 2, "--keep copies messages as they are"),
        (f"in.mcap out {BASE} -p orign:=start", 2, "did you mean 'origin'"),
        (f"in.mcap out {BASE} -p origin=start", 2, "expected NAME:=VALUE"),
        ("in.mcap out -p target_frames:=a", 2, "its topics: /camera/odom (odometry)"),
        ("in.mcap out -p input_topic:=camera/odom -p target_frames:=base_lnk", 1, "'base_link'?"),
    ],
)
def test_a_failure_names_its_cause_and_leaves_nothing(command, tmp_path, bag, line, status, text):
    (tmp_path / "cut.mcap").write_bytes(bag.read_bytes()[:-100])
    before = {path: path.is_dir() or path.read_bytes() for path in tmp_path.rglob("*")}
    result = command(f"convert {line}")
    assert result[0] == status and text in result[1]
    assert {path: path.is_dir() or path.read_bytes() for path in tmp_path.rglob("*")} == before


def test_it_imports_no_ros(bag, tmp_path):
    script = (
        "import sys; sys.modules.update(rclpy=None, geometry_msgs=None, tf2_msgs=None); "
        "from twist_tools.cli.main import main; "
        f"sys.exit(main('convert in.mcap out {BASE}'.split()) or main(['check', 'out']))"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_memory_does_not_grow_with_the_bag(command, tmp_path):
    message, peaks = bags.odometry(0, np.eye(4), np.ones(6)), []
    for count in 5_000, 20_000:
        bags.write(tmp_path / f"in{count}", ((i / 100, "/odom", message) for i in range(count)))
        tracemalloc.start()
        assert command(f"convert in{count} out{count} {BASE}")[0] == 0
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 1e6  # the further messages have 11 MB
