"""Take view.png: python docs/images/view.py, with the tests' requirements and Chromium."""

import io
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

sys.path.append(str(Path(__file__).parents[2] / "test"))

from support.browser import opened, serving, until
from support.robots import ARMS
from twist_tools import IKSolver, spatial

CELL = """objects:
  wall: {box: {size: [0.36, 0.04, 0.34]}, xyz: [0.55, 0, 0.17]}
  can: {cylinder: {radius: 0.035, length: 0.08}, xyz: [0.5, 0.34, 0.04]}
"""
CAMERA = "?fixedDpr=1&initialCameraPosition=1.55,0.95,0.85&initialCameraLookAt=0.36,0.02,0.32"

arm = ARMS["panda"]
start = IKSolver(arm.chain(), nearest=True).solve(
    spatial.pose([0.5, -0.32, 0.12], rpy=[np.pi, 0, 0]), [-0.5, 0.3, 0, -2, 0, 2.3, 0.3]
)
with tempfile.TemporaryDirectory() as folder:
    Path(folder, "cell.yaml").write_text(CELL)
    options = "--tip", arm.tip, "--scene", f"{folder}/cell.yaml", "--save", "cell.yaml"
    with (
        serving(arm.urdf, *options, "--start", *start.q) as (_, url),
        opened(url + CAMERA, 1200, 700, smooth=True) as tab,
    ):
        tab.type("xyz (m)", "0.5, 0.34, 0.14")
        tab.press("Plan and play")
        duration = float(tab.wait_for("Planned").split()[-2])
        until(lambda: tab.numbers("Time (s)")[-1] > duration - 0.02, "the motion's end")
        field = tab.field("Time (s)")
        field.fill(f"{0.45 * duration:.2f}")
        field.blur()
        tab.page.mouse.move(0, 0)
        time.sleep(5)
        image = Image.open(io.BytesIO(tab.page.screenshot())).convert("RGB")
image = image.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=3, dither=Image.Dither.NONE)
image.save(Path(__file__).with_suffix(".png"), optimize=True)
