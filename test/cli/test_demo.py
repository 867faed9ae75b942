"""`twist-tools demo`, as a process."""

import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from support.robots import ARMS

MAIN = "from twist_tools.cli.main import main; sys.exit(main())"


def demo(folder, *arguments, prelude="pass"):
    return subprocess.Popen(
        [sys.executable, "-c", f"import sys; {prelude}; {MAIN}", "demo", *map(str, arguments)],
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # as in a terminal
    )


def survivors(process):
    """Return the live processes in the demo's session."""
    found = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            state, _, _, session, *_ = path.read_text().rpartition(")")[2].split()
        except OSError:
            continue
        if int(session) == process.pid and state != "Z":
            found.append(path.parent.name)
    return found


@pytest.mark.parametrize("arm", [None, "panda", "so101"])
def test_it_passes_and_leaves_no_process(tmp_path, arm):
    urdf, base, tip = ARMS[arm or "demo"]
    process = demo(tmp_path, *(["--urdf", urdf, "--base", base, "--tip", tip] if arm else []))
    output = process.communicate()[0]
    assert process.returncode == 0, output
    assert len(re.findall(": ok$", output, re.MULTILINE)) == (5 if arm else 7)
    assert not survivors(process)


def test_a_wrong_result_fails_it(tmp_path):
    # Exchange the two transformers' outputs.
    prelude = "import twist_tools.cli.tour as tour; tour.MODES = tour.MODES[::-1]"
    process = demo(tmp_path, prelude=prelude)
    assert re.search("from the formulas .*: WRONG", process.communicate()[0])
    assert process.returncode == 1


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_its_nodes_end_when_it_is_interrupted(tmp_path, number, status):
    with demo(tmp_path) as process:
        assert any(line.startswith("3. Driving") for line in process.stdout)
        assert len(survivors(process)) == 5
        process.send_signal(number)
        output = process.communicate()[0]
    assert process.returncode == status, output
    deadline = time.monotonic() + 20
    while survivors(process):
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_without_ros_it_simulates_a_motion(tmp_path):
    process = demo(tmp_path, prelude="sys.modules['rclpy'] = None")
    output = process.communicate()[0]
    assert "rclpy is not installed" in output
    assert "SUCCESS" in output
    assert process.returncode == 0


def test_an_unknown_link_gets_one_line(tmp_path):
    process = demo(tmp_path, "--tip", "tool")
    (line,) = process.communicate()[0].splitlines()
    assert "'tool0'" in line
    assert process.returncode == 2
