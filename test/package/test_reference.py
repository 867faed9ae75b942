"""docs/reference.md and config/ agree with what the running nodes declare."""

import json
import re

import pytest
import yaml

from support.graph import parameters_of
from support.manual import ROOT
from twist_tools import DEMO_URDF

# What each node cannot start without, and its default.
REQUIRED = {
    "twist_transformer": ("target_frames", ["base_link"], []),
    "clik_server": ("urdf", DEMO_URDF, ""),
    "sim_arm": ("urdf", DEMO_URDF, ""),
}
# rclpy's own, and the one by which sim_arm tells its joints.
UNSETTABLE = re.compile(r"use_sim_time|start_type_description_service|qos_overrides\..*|joints")


def row(name, default, descriptor):
    """Return a parameter's row in the reference."""
    ranges = [*descriptor.floating_point_range, *descriptor.integer_range]
    allowed = [f"{r.from_value:g} to {r.to_value:g}" for r in ranges]
    allowed.append(descriptor.additional_constraints.removeprefix("one of "))
    meaning = descriptor.description.replace("<", "&lt;")
    return f"| `{name}` | `{json.dumps(default)}` | {''.join(allowed)} | {meaning} |"


def declared_by(node, start, probe):
    """Return each of a node's own parameters: its default and its descriptor."""
    required, given, default = REQUIRED[node]
    start(node, {required: given})
    probe.wait_for(lambda: probe.count_subscribers("/tf") + probe.count_publishers("/tf"), node)
    declared = {}
    for name, (value, descriptor) in parameters_of(probe, node).items():
        if not UNSETTABLE.fullmatch(name):
            declared[name] = default if name == required else value, descriptor
    return declared


@pytest.mark.parametrize("node", REQUIRED)
def test_every_parameter_is_documented_and_in_the_config_file(node, start, probe):
    declared = declared_by(node, start, probe)

    page = (ROOT / "docs/reference.md").read_text("utf-8")
    tables = re.findall(r"^Parameters of (.*):\n\n.*\n.*\n((?:\|.*\n)+)", page, re.M)
    documented = [line for nodes, rows in tables if node in nodes for line in rows.splitlines()]
    assert sorted(documented) == sorted(row(name, *entry) for name, entry in declared.items())

    text = (ROOT / f"config/{node}.yaml").read_text("utf-8")
    configured = yaml.safe_load(text)["/**"]["ros__parameters"]
    commented = set(re.findall(r"^ *# ([a-z_]+): ", text, re.M))
    assert configured == {name: declared[name][0] for name in declared.keys() - commented}
    assert commented <= declared.keys()


@pytest.mark.parametrize("node", REQUIRED)
def test_a_parameter_file_of_the_release_opens_whole(node, start, probe):
    path = ROOT / f"test/package/released/{node}.yaml"  # as shipped at commit 0ea5d41
    stored = yaml.safe_load(path.read_text("utf-8"))["/**"]["ros__parameters"]
    declared = declared_by(node, lambda *given: start(*given, "--params-file", str(path)), probe)
    assert stored and stored == {name: declared[name][0] for name in stored}
