"""rviz:=true, with scripts that note their arguments in place of RViz and its URDF's publisher."""

import json
import os
import sys
from pathlib import Path

import pytest
import yaml
from rclpy.qos import DurabilityPolicy

from support.manual import ROOT
from support.robots import ARMS
from support.upstream import needs_ros2_command
from twist_tools import DEMO_URDF

SCRIPT = """#!{python}
import json, pathlib, sys
pairs = zip(sys.argv, sys.argv[1:])
files = [pathlib.Path(b).read_text() for a, b in pairs if a == "--params-file"]
note = pathlib.Path(__file__ + ".new")
note.write_text(json.dumps([sys.argv[1:], files]))
note.rename(note.with_suffix(".json"))
"""
CLIK = "launch", "twist_tools", "clik.launch.py"


@pytest.fixture
def started(domain, tmp_path, monkeypatch):
    """Return a function that gives a program's arguments and parameters, once it has started."""
    index = tmp_path / "share/ament_index/resource_index/packages"
    index.mkdir(parents=True)
    for name in "rviz2", "robot_state_publisher":
        (index / name).touch()
        (tmp_path / "lib" / name).mkdir(parents=True)
        (tmp_path / "lib" / name / name).write_text(SCRIPT.format(python=sys.executable))
        (tmp_path / "lib" / name / name).chmod(0o755)
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path), prepend=os.pathsep)

    def started(name):
        if not (note := tmp_path / "lib" / name / f"{name}.json").exists():
            return None
        arguments, files = json.loads(note.read_text())
        sections = [section for file in files for section in yaml.safe_load(file).values()]
        return arguments, {k: v for each in sections for k, v in each["ros__parameters"].items()}

    return started


def test_the_configuration_reads_what_the_server_publishes(start, probe):
    start("clik_server", {"urdf": DEMO_URDF})
    manager = yaml.safe_load((ROOT / "config/clik.rviz").read_text())["Visualization Manager"]
    types = {"MarkerArray": "MarkerArray", "Path": "Path", "Pose": "PoseStamped"}
    for display in (each for each in manager["Displays"] if "Topic" in each):
        topic = display["Topic"]
        (publisher,) = probe.wait_for(
            lambda topic=topic: probe.get_publishers_info_by_topic(topic["Value"])
        )
        assert publisher.topic_type.endswith("/" + types.pop(display["Class"].split("/")[1]))
        is_latched = publisher.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL
        assert is_latched == (topic.get("Durability Policy") == "Transient Local")
    assert not types


@needs_ros2_command
def test_a_real_arm_gets_rviz_alone_in_its_own_base_link(started, ros2, probe):
    panda = [f"urdf:={ARMS['panda'].urdf}", "tip_link:=panda_hand"]
    ros2(*CLIK, *panda, "rviz:=true", "use_sim_time:=true")
    arguments, parameters = probe.wait_for(lambda: started("rviz2"), "RViz")
    assert (arguments[0], *arguments[2:4]) == ("-d", "-f", "panda_link0")
    assert Path(arguments[1]).read_text() == (ROOT / "config/clik.rviz").read_text()
    assert "-r" not in arguments and parameters == {"use_sim_time": True}
    assert not started("robot_state_publisher")


@needs_ros2_command
def test_a_simulated_arm_is_shown_from_its_own_topics(started, ros2, probe, tmp_path):
    macro = '<robot xmlns:xacro="http://www.ros.org/wiki/xacro" '
    text = DEMO_URDF.read_text().replace("<robot ", macro).replace("base_link", "$(arg foot)")
    (tmp_path / "arm.xacro").write_text(text)
    values = {"urdf": str(tmp_path / "arm.xacro"), "xacro_args": ["foot:=plinth"]}
    (tmp_path / "arm.yaml").write_text(yaml.safe_dump({"/**": {"ros__parameters": values}}))
    ros2(*CLIK, f"params_file:={tmp_path}/arm.yaml", "sim:=true", "rviz:=true")
    arguments, _ = probe.wait_for(lambda: started("rviz2"), "RViz")
    assert arguments[2:4] == ["-f", "plinth"]
    moved = (
        "/tf:=/sim/tf",
        "/tf_static:=/sim/tf_static",
        "robot_description:=/sim/robot_description",
    )
    assert set(moved) <= set(arguments)
    arguments, parameters = probe.wait_for(lambda: started("robot_state_publisher"))
    assert {"__ns:=/sim", "/tf:=~/tf", "/tf_static:=~/tf_static"} <= set(arguments)
    assert '<link name="plinth"' in parameters["robot_description"]


@needs_ros2_command
def test_the_demo_is_shown_from_its_own_topics(started, ros2, probe):
    ros2("launch", "twist_tools", "demo.launch.py", "rviz:=true")
    arguments, _ = probe.wait_for(lambda: started("rviz2"), "RViz")
    assert {"/tf:=/demo/tf", "robot_description:=/demo/robot_description"} <= set(arguments)
    _, parameters = probe.wait_for(lambda: started("robot_state_publisher"))
    assert parameters["robot_description"] == DEMO_URDF.read_text()
