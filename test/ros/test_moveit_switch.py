"""The MoveIt adapters are off unless they are asked for, and need moveit_msgs only then."""

import os

from twist_tools_msgs.srv import SolveIK

from support.robots import ARMS


def test_nothing_answers_in_move_groups_place_by_default(start, probe):
    start("clik_server", ARMS["demo"].parameters)
    probe.call(probe.connect(SolveIK, "/clik_server/solve_ik"), SolveIK.Request())
    probe.spin_for(0.5)
    offered = probe.get_service_names_and_types() + probe.get_topic_names_and_types()
    assert not [name for name, types in offered if types[0].startswith("moveit_msgs")]


def test_without_moveit_msgs_the_parameter_gets_a_clear_error(start, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['moveit_msgs'] = None")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    server = start("clik_server", ARMS["demo"].parameters | {"moveit_group": "arm"})
    assert server.popen.wait(60) == 1
    assert "moveit_msgs is not installed" in server.output
    assert "Traceback" not in server.output
