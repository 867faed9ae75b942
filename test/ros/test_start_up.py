"""What every node does with the slips that people make when they start it."""

import pytest

from twist_tools import DEMO_URDF

ARM = {"urdf": DEMO_URDF}
RELAY = {"target_frames": ["base"]}


def last_line(process):
    assert process.popen.wait(60) == 1
    assert "Traceback" not in process.output
    return process.output.splitlines()[-1]


@pytest.mark.parametrize(
    ("node", "parameters", "arguments", "complaint"),
    [
        ("clik_server", ARM | {"max_linear_velocity": 0.01}, [], "mean 'max_linear_speed'"),
        ("twist_transformer", RELAY | {"mdoe": "rotate"}, [], "did you mean 'mode'"),
        ("twist_transformer", {"target_frames": "a,b"}, [], "as in [base_link, odom]"),
        ("twist_transformer", RELAY | {"use_sim_time": 1}, [], "use_sim_time"),
        ("twist_transformer", RELAY, ["--params-file", "nowhere.yaml"], "nowhere.yaml"),
        ("twist_transformer", RELAY, ["-p", "mode=rotate"], "mode=rotate"),
        ("twist_transformer", RELAY, ["--no-such-flag"], "--no-such-flag"),
    ],
)
def test_a_slip_is_named(start, node, parameters, arguments, complaint):
    assert complaint in last_line(start(node, parameters, *arguments))


def test_a_list_of_mixed_numbers_gets_its_cure(start, tmp_path):
    file = tmp_path / "tool.yaml"
    file.write_text("/**:\n  ros__parameters:\n    tool_xyz: [0, 0, 0.1]\n")
    assert "with a point" in last_line(start("clik_server", ARM, "--params-file", str(file)))


def test_another_nodes_parameter_is_warned_of(start, probe):
    node = start("twist_transformer", RELAY | {"robot_description_semantic": "x"})
    probe.wait_for(lambda: "lacks: robot_description_semantic" in node.output)
    assert node.stop() == 0
