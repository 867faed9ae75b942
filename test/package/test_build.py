"""The package under test is the compiled one, and is put together as the manual says."""

import ast
import os
import runpy
import subprocess
import sys
from collections import Counter
from importlib import import_module, metadata
from pathlib import Path
from xml.etree import ElementTree

import pytest

from twist_tools import Status

ROOT = Path(__file__).parents[2]
LAYERS = [
    "errors",
    "settings",
    "spatial",
    "frames",
    "relay",
    "bags",
    "urdf",
    "kinematics",
    "collision",
    "planning",
    "control",
    "view",
]
ROS_LAYERS = ["ros", "tf2_geometry_msgs", "cli"]
BUILDING = runpy.run_path(str(ROOT / "building/kernels.py"))
compiled_modules = BUILDING["compiled_modules"]


@pytest.mark.parametrize("name", compiled_modules(ROOT))
def test_the_module_is_compiled(name):
    assert import_module(name).__file__.endswith(".so")


def test_uncompiled_kernels_refuse_to_run():
    with pytest.raises(ImportError, match="not compiled"):
        import_module("twist_tools.spatial.kernels.vectors")


def test_a_python_without_wheels_is_refused_unless_ros_is_sourced(monkeypatch):
    requirements = runpy.run_path(str(ROOT / "building/requirements.py"))["build_requirements"]
    monkeypatch.delenv("ROS_DISTRO", raising=False)
    monkeypatch.setattr("platform.machine", lambda: "x86_64")
    monkeypatch.setattr(sys, "version_info", (3, 14, 8))
    assert "cmake" in requirements()
    monkeypatch.setattr(sys, "version_info", (3, 15, 0))
    with pytest.raises(SystemExit, match=r"make the venv with python3\.14"):
        requirements()
    monkeypatch.setenv("ROS_DISTRO", "rolling")
    assert "lark" in requirements()


def test_no_two_kernels_share_a_name():
    names = Counter()
    for path in ROOT.glob("twist_tools/**/kernels/*.py"):
        for node in ast.parse(path.read_text("utf-8")).body:
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                names[node.name] += 1
            elif isinstance(node, ast.Assign | ast.AnnAssign):
                names[ast.unparse(getattr(node, "target", None) or node.targets[0])] += 1
    assert len(names) > 100
    assert [name for name, count in names.items() if count > 1] == []


def test_expanding_kernels_moves_no_line():
    sources = {}
    BUILDING["gather"](ROOT, "twist_tools.kinematics._solve", sources)
    assert sum(text.count("noexcept nogil:") for text in sources.values()) > 50
    for module, text in sources.items():
        original = (ROOT / f"{module.replace('.', '/')}.py").read_text("utf-8").split("\n")
        for before, after in zip(original, text.split("\n"), strict=True):
            assert before == after or not before.lstrip().startswith("return")


def test_a_module_gets_the_kernels_that_it_reaches_and_no_others():
    sources = {}
    BUILDING["gather"](ROOT, "twist_tools.frames.motion", sources)
    kept = BUILDING["without_unused"](ROOT, sources)
    assert [t.count("\n") for t in kept.values()] == [t.count("\n") for t in sources.values()]
    before, after = "".join(sources.values()), "".join(kept.values())
    assert " se3_log(" in kept["twist_tools.spatial.kernels.lie"]
    assert "def mended_rotation(" in after  # by way of as_pose and pose_at
    assert " se3_exp(" in before and " se3_exp(" not in after


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_go_one_way():
    order = LAYERS + ROS_LAYERS
    modules = (path.relative_to(ROOT).with_suffix("") for path in ROOT.glob("twist_tools/**/*.py"))
    assert {module.parts[1] for module in modules} == {"__init__", *order}
    for rank, layer in enumerate(order):
        paths = [*ROOT.glob(f"twist_tools/{layer}.py"), *ROOT.glob(f"twist_tools/{layer}/**/*.py")]
        assert paths
        for path in paths:
            for name in imports_of(path):
                package, _, rest = name.partition(".")
                if package == "twist_tools":
                    assert rest.partition(".")[0] not in order[rank + 1 :], f"{path}: {name}"
                elif layer in LAYERS:
                    is_ros = package in ("rclpy", "tf2_ros") or package.endswith(("_msgs", "_srvs"))
                    assert not is_ros, f"{path}: {name}"


def test_the_version_is_the_same_everywhere():
    for manifest in "package.xml", "interfaces/twist_tools_msgs/package.xml":
        version = ElementTree.parse(ROOT / manifest).findtext("version")
        assert version == metadata.version("twist_tools")


def test_every_reply_has_the_librarys_statuses():
    from twist_tools_msgs.action import FollowWaypoints, ReachPose
    from twist_tools_msgs.srv import MoveThrough, MoveToPose, SolveIK

    replies = [service.Response for service in (SolveIK, MoveToPose, MoveThrough)]
    for reply in *replies, ReachPose.Result, FollowWaypoints.Result:
        assert [getattr(reply, status.name) for status in Status] == list(Status)


def test_messages_that_were_built_for_another_python_are_refused(monkeypatch):
    import twist_tools_msgs

    built_for = sys.implementation.cache_tag
    monkeypatch.setattr(sys.implementation, "cache_tag", "cpython-39")
    with pytest.raises(ImportError, match=f"built for {built_for}: run `make build`"):
        runpy.run_path(twist_tools_msgs.__file__)


@pytest.mark.parametrize(
    ("sabotage", "cure"),
    [
        ("os.environ['CC'] = 'no-such-cc'", "no-such-cc is missing: sudo apt install build-ess"),
        ("sysconfig.get_path = lambda *_, **__: '.'", "sudo apt install python3-dev"),
        ("sys.path.insert(0, '.')", "Cython 3 is needed (found: 0.29.28)"),
    ],
)
def test_a_missing_build_tool_gets_one_line(tmp_path, sabotage, cure):
    (tmp_path / "Cython.py").write_text("__version__ = '0.29.28'")
    script = (
        f"import os, runpy, setuptools, sys, sysconfig; sys.path.remove(''); {sabotage}; "
        f"runpy.run_path({str(ROOT / 'setup.py')!r})"
    )
    run = subprocess.run(
        [sys.executable, "-c", script, "--quiet", "build_ext"],
        cwd=tmp_path,
        env={**os.environ, "PYTHONWARNINGS": "ignore"},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 1
    (line,) = run.stderr.splitlines()
    assert cure in line


def test_the_build_goes_by_the_cython_that_it_imports(tmp_path):
    """While pip builds an sdist, importlib.metadata answers every name with this package's."""
    (tmp_path / "Cython-0.1.0.dist-info").mkdir()
    (tmp_path / "Cython-0.1.0.dist-info/METADATA").write_text("Name: Cython\nVersion: 0.1.0\n")
    script = (
        f"import sys; sys.path[:0] = {[str(tmp_path), str(ROOT)]}; "
        "from building.command import missing_tool; print(missing_tool())"
    )
    assert subprocess.check_output([sys.executable, "-B", "-c", script], text=True) == "None\n"
