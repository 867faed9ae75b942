"""Draw axes_and_point.png: one motion, in two sets of axes and at two points."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.patches import FancyArrowPatch, Polygon

from twist_tools import spatial

POSES = {"odom": np.eye(4), "base_link": spatial.pose([3, 1, 0], rpy=[0, 0, np.pi / 2])}
TWIST = [1, 0, 0, 0, 0, 0.5]  # of base_link, in its own frame
PANELS = {  # (point, axes): how to ask for it
    ("base_link", "base_link"): "the input, in base_link",
    ("base_link", "odom"): "target odom, mode: rotate",
    ("odom", "base_link"): "target base_link, output_point: odom",
    ("odom", "odom"): "target odom (the default, adjoint)",
}
GREY, BLUE = "#8a8a8a", "#1558b0"


def arrow(plot, start, step, colour, width, **style):
    options = {"arrowstyle": "-|>", "mutation_scale": 13, "shrinkA": 0, "shrinkB": 0}
    plot.add_patch(FancyArrowPatch(start, start + step, color=colour, lw=width, **options, **style))


def draw(plot, point, axes):
    T_odom_view = POSES[axes].copy()
    T_odom_view[:3, 3] = POSES[point][:3, 3]
    v = spatial.transform_twist(spatial.inverse(T_odom_view) @ POSES["base_link"], TWIST)[:2]
    R, origin, robot = T_odom_view[:2, :2], T_odom_view[:2, 3], POSES["base_link"][:2, 3]

    outline = np.array([[-0.35, -0.45], [0.35, -0.45], [0.35, 0.25], [0, 0.5], [-0.35, 0.25]])
    plot.add_patch(Polygon(robot + outline, fc="#ececec", ec=GREY))
    plot.text(3, 0.25, "base_link", ha="center", color=GREY)
    plot.plot(0, 0, "+", color=GREY, ms=10)
    plot.text(-0.12, -0.3, "odom", ha="right", color=GREY)
    arrow(plot, robot + np.array([0.7, -0.3]), [0, 0.8], GREY, 1, connectionstyle="arc3,rad=0.4")
    plot.text(3.95, 1.05, "ω", color=GREY)
    if point == "odom":
        plot.plot([0, 3], [0, 1], ":", color=GREY)
        plot.text(1.7, 0.22, "lever arm", color=GREY, rotation=18.4, ha="center")
    arrow(plot, origin, R @ v, BLUE, 3)
    plot.text(*(origin + R @ v + [0.12, -0.1]), "v", color=BLUE, weight="bold")
    for direction, name, colour in zip(R.T, "xy", ("#c62828", "#2e7d32"), strict=True):
        arrow(plot, origin, 0.6 * direction, colour, 1.3)
        label = origin + 0.62 * direction + [-0.2 * direction[1], 0.18 * abs(direction[0])]
        plot.text(*label, name, color=colour, ha="center", va="center")
    plot.plot(*origin, "o", color="black", ms=5)
    plot.text(-0.9, 2.25, PANELS[point, axes], family="monospace")
    x, y = v.round(9) + 0.0
    plot.text(-0.9, 1.8, f"v = ({x:g}, {y:g}, 0)".replace("-", "−"), color=BLUE, size=13)
    plot.set(xlim=(-1.1, 4.4), ylim=(-0.8, 2.65), aspect="equal", xticks=[], yticks=[])


figure, plots = plt.subplots(2, 2, figsize=(8.6, 5.9), layout="constrained")
for plot, (point, axes) in zip(plots.flat, PANELS, strict=True):
    draw(plot, point, axes)
for index, frame in enumerate(["base_link", "odom"]):
    plots[0, index].set_title(f"in {frame}'s axes")
    plots[index, 0].set_ylabel(f"at {frame}'s origin", size=12)
figure.suptitle("One motion: a robot at (3, 1) drives at 1 m/s and turns at 0.5 rad/s")
figure.savefig(Path(__file__).with_suffix(".png"), dpi=110)
