"""The time of a single move, against TOPP-RA's on the same path and limits."""

from itertools import islice

import numpy as np
import toppra
from toppra.constraint import JointAccelerationConstraint, JointVelocityConstraintVarying

from benchmarks.tables import progress, table, verdict
from support.driving import DRIVEN_ARMS, nearby_goals, simulate
from support.robots import ARMS, random_configurations

SEED = 300
FAST = {
    "max_linear_speed": 5,
    "max_angular_speed": 10,
    "max_joint_speed": 10,
    "max_joint_acceleration": 10,
}


def their_time(chain, oracle, settings, points):
    """Time a spline through the path's points. The tool's limits become limits on the joints."""
    unit = np.where(chain.prismatic, 0.25, 1.0)
    s = np.append(0, np.linalg.norm(np.diff(points, axis=0) / unit, axis=1).cumsum())
    knots = np.linspace(0, s[-1], int(s[-1] / 0.02) + 5)
    path = toppra.SplineInterpolator(
        knots, np.transpose([np.interp(knots, s, q) for q in points.T])
    )
    speeds = np.minimum(chain.velocity_limits, settings.max_joint_speed * unit)

    def speed_limits(place):
        tangent = path(place, 1)
        twist = oracle.jacobian(path(place)) @ tangent
        share = max(
            np.linalg.norm(twist[:3]) / settings.max_linear_speed,
            np.linalg.norm(twist[3:]) / settings.max_angular_speed,
            1e-9,
        )
        return np.outer(np.minimum(speeds, abs(tangent) / share + 1e-6), [-1, 1])

    accelerations = np.outer(settings.max_joint_acceleration * unit, [-1, 1])
    constraints = (
        JointVelocityConstraintVarying(speed_limits),
        JointAccelerationConstraint(accelerations),
    )
    grid = np.linspace(0, s[-1], 500)
    solver = toppra.algorithm.TOPPRA(
        list(constraints), path, grid, parametrizer="ParametrizeConstAccel"
    )
    return solver.compute_trajectory().duration


def ratios(name, drive, count):
    """Return our time, less the jerk limit's share of 2 · acceleration / jerk, over theirs."""
    chain, oracle = ARMS[name].chain(), ARMS[name].oracle()
    far = random_configurations(chain, 2 * count, SEED).reshape(count, 2, -1)
    cases = [*islice(nearby_goals(name, SEED), count), *((q, chain.pose(end)) for q, end in far)]
    found = []
    for q, goal in cases:
        driver = simulate(chain, q, drive=drive).driver
        plan = driver.move_to(goal, 0.0, position_only=chain.dof < 6, allow_reconfigure=True).plan
        if plan.success:
            settings = driver.settings
            share = 2 * settings.max_joint_acceleration / settings.max_joint_jerk
            found.append((plan.duration - share) / their_time(chain, oracle, settings, plan.path))
    return found


def report(share):
    rows = []
    for name in DRIVEN_ARMS:
        progress(f"timing: {name}")
        cells = []
        for drive in ({}, FAST):
            found = ratios(name, drive, count := round(50 * share))
            text = f"{np.median(found):.3f} / {max(found):.3f} of {len(found)}"
            cells.append(verdict(text, max(found) <= 1.1 and len(found) >= 0.9 * 2 * count))
        rows.append([name, *cells])
    table(
        "A single move's time over TOPP-RA's, median / worst (target: at most 1.1)",
        ["arm", "default limits", "the URDF's speeds, and 10 rad/s²"],
        rows,
    )
