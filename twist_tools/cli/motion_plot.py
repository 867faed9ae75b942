"""The picture that `twist-tools reach` draws."""

import textwrap
from importlib.util import find_spec
from typing import Any

import numpy as np

from twist_tools.control import GoalHandle, Simulation
from twist_tools.errors import InvalidInputError, TwistToolsError
from twist_tools.kinematics import Chain
from twist_tools.planning import Goal, Plan
from twist_tools.spatial import FloatArray


def plot_motion(simulation: Simulation, motion: GoalHandle, plan: Plan, file: str) -> None:
    """Draw the path, both errors and the joints. For a refused goal, draw how far planning got."""
    if find_spec("matplotlib") is None:
        raise TwistToolsError("a plot needs matplotlib; install it with pip or apt")
    from matplotlib.figure import Figure

    chain, goal = simulation.driver.chain, motion.goal
    if not plan.success:
        q, x, label = plan.path, np.arange(len(plan.path), dtype=float), "point of the path"
    else:
        q = np.array([sample.q[: chain.dof] for sample in simulation.samples])
        x, label = np.array([sample.time for sample in simulation.samples]), "time (s)"
    poses = goal.tool_pose(q)
    figure = Figure(figsize=(11, 6.5), layout="constrained")
    assert motion.outcome
    title = f"{chain.tip}: {motion.outcome.status.name}, {motion.outcome.message}"
    figure.suptitle(textwrap.fill(title, 110), parse_math=False)
    axes = figure.subplot_mosaic(
        [["path", "distance"], ["path", "angle"], ["path", "joints"], ["path", "joints"]]
    )
    place = axes["path"].get_subplotspec()
    axes["path"].remove()
    _draw_path(figure.add_subplot(place, projection="3d"), poses, goal)
    errors = 1e3 * np.array([goal.errors(positions) for positions in q])
    _draw_error(axes["distance"], x, errors[:, 0], 1e3 * goal.position_tolerance, "mm")
    _draw_error(axes["angle"], x, errors[:, 1], 1e3 * goal.orientation_tolerance, "mrad")
    _draw_joints(axes["joints"], x, q, chain)
    axes["joints"].set_xlabel(label)
    try:
        figure.savefig(file, dpi=100)
    except (OSError, ValueError) as error:
        raise InvalidInputError(f"cannot write the plot: {error}") from None


def _draw_path(axes: Any, poses: FloatArray, goal: Goal) -> None:
    points = poses[:, :3, 3]
    ends = np.array([points[0], goal.T_base_goal[:3, 3]])
    axes.plot(*points.T, linewidth=3, label="the tip")
    if not goal.is_list:
        axes.plot(*ends.T, "k--", linewidth=1, label="the straight line")
    elif passed := [w.pose[:3, 3] for w in goal.waypoints if w.pose is not None]:
        axes.scatter(*np.transpose(passed), color="k", s=8, label="the waypoints")
    axes.scatter(*ends[1], color="C3", label="the goal")
    low, high = np.percentile(np.vstack([points, ends]), [0, 100], axis=0)
    half = 0.55 * max((high - low).max(), 0.01)
    for name, middle in zip("xyz", (low + high) / 2, strict=True):
        axes.set(**{f"{name}lim": (middle - half, middle + half), f"{name}label": f"{name} (m)"})
    dx, dy, _ = ends[1] - ends[0]
    axes.view_init(20, np.degrees(np.arctan2(dy, dx)) - 70)  # nearly across the line
    axes.locator_params(nbins=4)
    axes.set_box_aspect((1, 1, 1), zoom=0.9)
    axes.legend(loc="upper left")


def _draw_error(axes: Any, x: Any, errors: FloatArray, tolerance: float, unit: str) -> None:
    axes.semilogy(x, np.maximum(errors, 0.01 * tolerance))
    axes.axhline(tolerance, color="C3", linestyle=":", label="tolerance")
    axes.set_ylabel(f"error ({unit})")
    axes.legend(loc="lower left", fontsize="small")


def _draw_joints(axes: Any, x: Any, q: FloatArray, chain: Chain) -> None:
    """Draw each joint within its range. A continuous joint's is taken as ±π around its start."""
    limited = np.isfinite(chain.upper - chain.lower)
    half = np.where(limited, np.maximum(chain.upper - chain.lower, 1e-9) / 2, np.pi)
    shares = (q - np.where(limited, chain.mid_range, q[0])) / half
    for name, share, has_limits in zip(chain.joint_names, shares.T, limited, strict=True):
        axes.plot(x, share, "-" if has_limits else "--", label=name)
    for limit in (-1, 1):
        axes.axhline(limit, color="C3", linestyle=":")
    axes.set_yticks([-1, 0, 1], ["lower limit", "middle", "upper limit"])
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize="small")
