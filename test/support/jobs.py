"""A pick and place, a seam and smooth paths, and checks on plans by finite differences."""

import numpy as np

from support.robots import ARMS
from twist_tools import IKSolver, Waypoint, spatial

READY = {
    "ur5": np.array([0.0, -1.2, 1.5, -1.9, -1.57, 0.0]),
    "panda": np.array([0.0, -0.785, 0.0, -2.356, 0.0, 1.571, 0.785]),
}
# The URDF's speeds are then the only ones that count.
UNHINDERED = {"max_linear_speed": 5.0, "max_angular_speed": 10.0, "max_joint_speed": 10.0}
CYCLE_LIMITS = UNHINDERED | {"max_joint_acceleration": 10.0}
SEAM_LIMITS = {"max_angular_speed": 3.0, "max_joint_speed": 10.0, "max_joint_acceleration": 7.5}
RAMP = 0.01  # m at each end of a seam in which the tool may be slower


def down(x, y, z):
    return spatial.pose([x, y, z], rpy=[np.pi, 0, 0])


def held_axes(waypoint):
    """Return the columns of a rotation that a waypoint fixes."""
    return [] if waypoint.position_only else ["xyz".index(a) for a in waypoint.free_axis or "xyz"]


def joints_at(name, T_base_goal):
    return IKSolver(ARMS[name].chain(), 1e-9, 1e-9).solve(T_base_goal, READY[name]).q


def pick_and_place(blend=0.05):
    """Return a UR5's start above the pick, and six moves that end there again."""
    above_pick, above_place = down(0.45, -0.25, 0.2), down(0.45, 0.25, 0.2)
    return joints_at("ur5", above_pick), [
        Waypoint(down(0.45, -0.25, 0.05)),
        Waypoint(above_pick, blend=blend),
        Waypoint(above_place, blend=blend),
        Waypoint(down(0.45, 0.25, 0.05)),
        Waypoint(above_place, blend=blend),
        Waypoint(above_pick),
    ]


def saddle(count):
    """Return poses around a 0.4 m seam, where an upright pipe meets a lying one of 10 cm radius.

    The torch leans 30° toward the upright pipe.
    """
    angles = np.linspace(0, 2 * np.pi, count)
    x, y = 0.062 * np.cos(angles), 0.062 * np.sin(angles)
    points = np.column_stack([0.45 + x, y, 0.1 + np.sqrt(0.1**2 - y**2)])
    lean = spatial.pose(rpy=[0, np.pi + np.radians(30), 0])
    return np.array(
        [spatial.pose(p, rpy=[0, 0, a]) @ lean for p, a in zip(points, angles, strict=True)]
    )


def seam(speed, count=200):
    """Return free motion to the saddle's start, and the rest of it at a speed."""
    first, *rest = saddle(count)
    along = [Waypoint(T, free_axis="z", max_linear_speed=speed) for T in rest]
    return [Waypoint(first, free_axis="z", path="free"), *along]


def speeds(times, tips):
    return np.linalg.norm(np.diff(tips, axis=0), axis=1) / np.diff(times)


def seam_errors(tips, shares):
    """Return the largest distance from the true saddle, and that of its speed's shares from 1."""
    true = saddle(4001)[:, :3, 3]
    nearest = np.array([np.linalg.norm(true - tip, axis=1).argmin() for tip in tips])
    tangents = np.gradient(true, axis=0)[nearest]
    off = np.cross(tips - true[nearest], tangents / np.linalg.norm(tangents, axis=1)[:, None])
    steps = np.linalg.norm(np.diff(tips, axis=0), axis=1)
    assert abs(steps.sum() - 0.4) < 0.005
    between = (steps.cumsum() > RAMP) & (steps.cumsum() < steps.sum() - RAMP)
    return np.linalg.norm(off, axis=1).max(), abs(shares[between] - 1).max()


def smooth_paths(chain, count, seed=0):
    """Yield joint paths of 100 points: sums of two slow sines, within the limits."""
    random = np.random.default_rng(seed)
    t = np.linspace(0, 1, 100)[:, None]
    lower, upper = np.maximum(chain.lower, -np.pi), np.minimum(chain.upper, np.pi)
    for _ in range(count):
        waves = sum(
            size * np.sin(random.uniform(0, rate, chain.dof) * t + random.uniform(0, 7, chain.dof))
            for size, rate in ((0.65, 2.0), (0.3, 4.0))
        )
        yield (lower + upper) / 2 + (upper - lower) / 2 * waves


def limits_passed(chain, settings, plan, step=0.002):
    """Return the names of the limits that a plan passes."""
    q = plan.positions_at(np.arange(-2 * step, plan.duration + 3 * step, step))
    unit = np.where(chain.prismatic, 0.25, 1.0)
    v, a, jerk = (np.diff(q, order, axis=0) / step**order for order in (1, 2, 3))
    poses = chain.pose(q)
    turns = spatial.log6(spatial.inverse(poses[:-1]) @ poses[1:])[:, 3:]
    shifts = np.diff(poses[:, :3, 3], axis=0)
    shares = {
        "speed": abs(v) / np.minimum(chain.velocity_limits, settings.max_joint_speed * unit),
        "acceleration": abs(a) / (settings.max_joint_acceleration * unit),
        "jerk": abs(jerk) / (settings.max_joint_jerk * unit),
        "linear speed": np.linalg.norm(shifts, axis=1) / step / settings.max_linear_speed,
        "angular speed": np.linalg.norm(turns, axis=1) / step / settings.max_angular_speed,
        "position": 1.0 + np.maximum(q - chain.upper, chain.lower - q),
    }
    return [name for name, share in shares.items() if not share.max() <= 1 + 1e-6]
