"""`twist-tools view`, and its page in a browser."""

import math
import re
import shlex
import sys
from importlib import import_module
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import yaml

from support.manual import ROOT, blocks, commands
from twist_tools import DEMO_URDF
from twist_tools.cli.main import main

pytest.importorskip("viser", reason="needs the extra `view`")
PANEL_WIDTH = import_module("twist_tools.view.page").PANEL_WIDTH
browser = pytest.importorskip("support.browser", reason="needs Playwright")
CHROMIUM, opened, serving, until = browser.CHROMIUM, browser.opened, browser.serving, browser.until

MARKUP = "<img src=x> *a* {b}"


def red(r, g, b):
    return (r > 130) & (g < 50) & (b < 45)


def brown(r, g, b):
    return (r > g) & (g > b + 25)


def where(mask):
    return mask.nonzero() if mask.sum() > 300 else None


@pytest.mark.alone
@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_a_user_drags_plans_and_saves(tmp_path, capsys):
    urdf, cell = tmp_path / "arm.urdf", tmp_path / "cell.yaml"
    urdf.write_text(DEMO_URDF.read_text().replace('"demo_arm"', '"&lt;img src=x>"'))
    cell.write_text(f"objects:\n  '{MARKUP}': {{sphere: {{radius: 0.05}}, xyz: [0.4, 0.3, 0.1]}}\n")
    with serving(urdf, "--scene", cell) as (process, url), opened(url, 900, 760) as tab:
        assert tab.canvas()["width"] < 900 - PANEL_WIDTH
        x, y, z = tab.numbers("xyz (m)")
        tab.drag_green_handle((-40, 10))
        tab.wait_for("pale arm")
        until(lambda: tab.numbers("xyz (m)")[1] < y - 0.06, "the goal's drag")
        assert tab.numbers("xyz (m)")[::2] == pytest.approx([x, z], abs=0.002)

        tab.press("Plan and play")
        duration = float(re.search(r"takes (\S+) s", tab.wait_for("Planned"))[1])
        until(lambda: tab.numbers("Time (s)")[-1] >= duration - 0.01 > 0, "the motion's end")
        tab.press("Next")
        tab.wait_for("Solution 2 of")

        assert tab.pixels(red).sum() < 20
        tab.type("xyz (m)", "0.4, 0.3, 0.1")
        tab.wait_for(f"wrist_3_link touches {MARKUP}")
        until(lambda: tab.pixels(red).sum() > 100, "red bodies")
        tab.press("Plan and play")
        assert MARKUP in tab.wait_for("Refused: COLLISION")

        tab.press("Add a box")
        tab.wait_for("Not saved")
        tab.type("Size (m)", "0.2, 0.2, 0.25")
        tab.type("xyz (m)", "0.4, -0.3, 0.2", index=1)
        tab.page.mouse.click(20, 20)
        tab.page.get_by_text("Size (m)").wait_for(state="hidden")
        rows, columns = until(lambda: where(tab.pixels(brown)[:, :200]), "the box")
        tab.page.mouse.click(columns.mean(), rows.mean())
        tab.page.get_by_text("Size (m)").wait_for()
        tab.drag_green_handle((0, -10), left_of=320)
        until(lambda: tab.numbers("xyz (m)", index=1)[2] > 0.205, "the box's drag")
        tab.press("Save the scene")
        tab.wait_for("Saved /")

        assert not tab.page.locator("img[src=x]").count() and not tab.errors
        hosts = {urlsplit(request.removeprefix("blob:")).netloc for request in tab.requests}
        assert hosts == {urlsplit(url).netloc}
        assert process.stop() == 0 and "Traceback" not in process.output
    assert MARKUP in cell.read_text() and "size: [0.2, 0.2, 0.25]" in cell.read_text()
    assert main(["reach", str(urdf), "--scene", str(cell), "--xyz", "0.4", "-0.3", "0.2"]) == 1
    assert "'box_1'" in capsys.readouterr().out


@pytest.mark.alone
@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_what_is_typed_key_by_key_is_what_is_saved(tmp_path):
    cell = tmp_path / "cell.yaml"
    with serving(DEMO_URDF, "--save", cell) as (_, url), opened(url, 900, 760) as tab:
        tab.press("Add a box")
        tab.wait_for("Not saved")
        for text, cause in ("0.2, 0.2", "takes three numbers"), ("0.2, 0.2, -1", "expected 0 to"):
            tab.type("Size (m)", text)
            tab.wait_for(cause)
            assert tab.field("Size (m)").input_value() == text
        tab.type("Size (m)", "0.25 0.35 0.15", delay=100)
        tab.type("xyz (m)", "[-0.45, -0.35, 0.125]", index=1, delay=100)
        tab.type("rpy (°)", "0, 0, 270", index=1)
        tab.press("Save the scene")
        tab.wait_for("Saved /")
        assert tab.field("rpy (°)", index=1).input_value() == "0, 0, 270"
        assert not tab.page.get_by_text("Refused").count()
    box = yaml.safe_load(cell.read_text())["objects"]["box_1"]
    assert box["box"]["size"] == [0.25, 0.35, 0.15] and box["xyz"] == [-0.45, -0.35, 0.125]
    assert box["rpy"] == pytest.approx([0, 0, -math.pi / 2], abs=1e-5)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_manuals_command_listens_on_loopback_only(tmp_path):
    (command,) = commands(ROOT / "docs/view.md", "twist-tools view")
    files = {"arm.urdf": DEMO_URDF, "cell.yaml": tmp_path / "cell.yaml"}
    files["cell.yaml"].write_text(blocks(ROOT / "docs/collisions.md", "yaml")[0])
    words = shlex.split(command, comments=True)[2:]
    with serving(*(files.get(word, word) for word in words)) as (_, url):
        tables = "".join(path.read_text() for path in Path("/proc/net").glob("tcp*"))
        listening = re.findall(rf"(\w+):{urlsplit(url).port:04X} \S+ 0A", tables)
        assert listening == ["0100007F"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--port", "70000"], "--port is 70000"),
        (["--start", "0"], "--start"),
        (["--save", "no/such/cell.yaml"], "a folder that exists"),
        (["--scene", "lost.yaml"], "lost.yaml: cannot read"),
        (["--no-collisions", "--scene", "cell.yaml"], "no scene to show"),
    ],
)
def test_bad_options_are_named(options, message, capsys):
    assert main(["view", str(DEMO_URDF), *options]) == 2
    assert message in capsys.readouterr().err


def test_a_missing_extra_is_named(monkeypatch, capsys):
    for module in "viser", "collada":
        monkeypatch.setitem(sys.modules, module, None)
    assert main(["view", str(DEMO_URDF)]) == 2
    assert "pip install viser pycollada" in capsys.readouterr().err
