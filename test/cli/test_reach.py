"""`twist-tools reach`."""

import subprocess
import sys

import pytest

from twist_tools import DEMO_URDF
from twist_tools.cli.main import main

DOWN = ["--rpy", "3.1416", "0", "0"]


def reach(*arguments):
    return main(["reach", str(DEMO_URDF), *map(str, arguments)])


def test_it_arrives_and_plots_without_ros(tmp_path):
    script = "import sys; sys.modules['rclpy'] = None; from twist_tools.cli.main import main; "
    plot = tmp_path / "motion.svg"
    arguments = ["reach", DEMO_URDF, "--xyz", "0.4", "0.2", "0.2", *DOWN, "--plot", plot]
    command = [sys.executable, "-c", script + "sys.exit(main())", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 0 and done.stdout.startswith("SUCCESS"), done.stderr
    assert all(label in plot.read_text("utf-8") for label in ("wrist_3", "mrad", "upper limit"))


def test_a_refusal_exits_with_1_and_its_path_is_plotted(tmp_path, capsys):
    behind = ["--xyz", -0.4, -0.1, 0.3, *DOWN, "--start", 2.9, 0.3, 1.8, 0, 1.1, 0]
    assert reach(*behind, "--plot", tmp_path / "motion.svg") == 1
    assert "allow_reconfigure would get there" in capsys.readouterr().out
    assert "point of the path" in (tmp_path / "motion.svg").read_text("utf-8")
    assert reach(*behind, "--allow-reconfigure") == 0
    assert "in joint space" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--start", 0, 0], "--start has"),
        (["--speed-scaling", 50], "expected 0 to 1"),
        (["--speed-scaling", 0], "would wait for ever"),
        (["--plot", "no/such/folder.png"], "cannot write the plot"),
        (["--plot", "motion.docx"], "not supported"),
    ],
)
def test_bad_input_gets_one_line(arguments, words, capsys):
    assert reach("--xyz", 0.4, 0, 0.3, *arguments) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert words in line
