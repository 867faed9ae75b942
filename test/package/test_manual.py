"""What the manual prints works as it is printed."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.manual import PAGES, ROOT, blocks, commands
from support.upstream import needs_ros2_command
from twist_tools import DEMO_URDF
from twist_tools.cli.main import main
from twist_tools.cli.processes import Process

STARTERS = "ros2 launch", "ros2 run"
RUN_ELSEWHERE = "twist-tools demo", "twist-tools view"
STARTED = re.compile(r"\]: (republishing |\S+ to \S+: )|waiting for a URDF")


def every(*starts):
    return sorted({command for page in PAGES for command in commands(page, *starts)})


def pages(wanted):
    return pytest.mark.parametrize("page", list(filter(wanted, PAGES)), ids=lambda page: page.name)


def clients(page):
    return [command for command in commands(page, "ros2 ") if not command.startswith(STARTERS)]


@pytest.fixture
def folder(tmp_path):
    """A folder with the files that the manual takes its reader to have."""
    for name in "arm.urdf", "arm.urdf.xacro":
        shutil.copy(DEMO_URDF, tmp_path / name)
    for page in PAGES:
        for block in blocks(page, "yaml"):
            if name := re.match(r"# (\S+\.yaml)", block):
                (tmp_path / name[1]).write_text(block)
    return tmp_path


@pytest.fixture
def shell(keep, folder):
    def shell(command):
        return keep(
            command, Process(["bash", "-c", f"cd {shlex.quote(str(folder))}; exec {command}"])
        )

    return shell


@pages(lambda page: blocks(page, "python"))
def test_the_python_runs(page, folder):
    script = "\n".join(blocks(page, "python"))
    run = subprocess.run([sys.executable, "-c", script], cwd=folder, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr


@pytest.mark.parametrize(
    "command", [c for c in every("twist-tools ") if not c.startswith(RUN_ELSEWHERE)]
)
def test_the_command_line_works(command, folder, monkeypatch):
    monkeypatch.chdir(folder)
    if "drive.mcap" in command:
        bags = pytest.importorskip("support.bags", reason="needs the extra `bags`")
        bags.write(folder / "drive.mcap", bags.camera_drive())
    assert main(shlex.split(command.replace("\\\n", ""), comments=True)[1:]) == 0


@needs_ros2_command
@pytest.mark.parametrize("command", every(*STARTERS))
def test_the_nodes_start(command, shell, probe):
    process = shell(command)
    probe.wait_for(lambda: STARTED.search(process.output), "the node")
    probe.spin_for(1.0)
    assert process.popen.poll() is None
    assert not re.search("ERROR|Traceback", process.output)


@needs_ros2_command
@pages(clients)
def test_the_demo_answers(page, shell, probe):
    shell("ros2 launch twist_tools demo.launch.py")
    probe.wait_for(lambda: probe.count_publishers("/sim_arm/controller_state"), "the arm")
    probe.wait_for(lambda: probe.count_publishers("/clik_server/status"), "the server")
    try:
        shell("ros2 daemon start").popen.wait(60)  # a new one knows no node for `ros2 param`
        probe.spin_for(4.0)  # DDS may take three seconds to introduce them all to each other
        for command in clients(page):
            process = shell(command)
            assert process.popen.wait(60) == 0
            if command.startswith(("ros2 service call", "ros2 action send_goal")):
                assert re.search("success=True|success: true", process.output)
            probe.spin_for(1.0)  # until a stream has fallen silent
    finally:
        shell("ros2 daemon stop").popen.wait(60)


@pages(bool)
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = Path(os.path.normpath(page.parent / path)) if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall("^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_troubleshooting_quotes_messages_that_exist():
    paths = [*ROOT.glob("twist_tools/**/*.py"), *ROOT.glob("building/*.py")]
    source = re.sub(r'"\s+f?"', "", "".join(path.read_text("utf-8") for path in paths))
    page = (ROOT / "docs/troubleshooting.md").read_text("utf-8")
    quoted = re.findall(r"^\| `([^`]+)` \|", page, re.M)
    assert quoted
    missing = [part for text in quoted for part in text.split("…") if part.strip() not in source]
    assert not missing
