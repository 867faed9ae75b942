"""Goals for driving, and checks on the commands that use none of the controller's own code."""

import numpy as np
import pinocchio as pin

from support.robots import ARMS, random_configurations
from twist_tools.control import ArmSettings, DriveSettings, Simulation, Trajectory

COMMAND_TYPES = ("trajectory", "position", "velocity")

# Six joints, seven, five, three continuous ones, and eight with a prismatic one.
DRIVEN_ARMS = ("ur5", "panda", "so101", "kinova", "tiago")


def simulate(chain, q_start=(), command_type="trajectory", drive=None, scene=False, **arm):
    """Return a simulation with 30 ms of lag and 10 ms of delay, by default without collisions."""
    arm = ArmSettings(**{"lag": 0.03, "delay": 0.01, "initial_positions": tuple(q_start), **arm})
    return Simulation(
        chain, DriveSettings(command_type=command_type, **(drive or {})), arm, scene=scene
    )


def commands(simulation):
    """Return the positions that the controller commanded at each step."""
    values = np.array([sample.command for sample in simulation.samples])
    if simulation.driver.settings.command_type != "velocity":
        return values
    return simulation.samples[0].q + values.cumsum(axis=0) / simulation.driver.settings.rate


def quintic_jerks(trajectory):
    """Return the jerks at both ends of each of a trajectory's pieces."""
    h = np.diff(trajectory.times)[:, None]
    q, v, a = trajectory.positions, trajectory.velocities, trajectory.accelerations
    rise = 60 * np.diff(q, axis=0) / h**3
    first = rise - (36 * v[:-1] + 24 * v[1:]) / h**2 - (9 * a[:-1] - 3 * a[1:]) / h
    last = rise - (24 * v[:-1] + 36 * v[1:]) / h**2 - (3 * a[:-1] - 9 * a[1:]) / h
    return np.vstack([first, last])


def limits_passed(simulation):
    """Return the names of the limits that the commands pass. The steps must have been even.

    What the controller wrote is differenced, and each trajectory is checked at its own points too.
    """
    chain, settings, arm = simulation.driver.chain, simulation.driver.settings, simulation.arm
    start = arm.settings.initial_positions or simulation.samples[0].q
    q = commands(simulation)
    if settings.command_type == "velocity":
        v = np.array([sample.command for sample in simulation.samples])
        at = q
        if arm.settings.sag or arm.speed_scaling < 1:  # it is not at ∫v then
            q = np.array([sample.q for sample in simulation.samples])
            at = q if arm.speed_scaling < 1 else at
    else:
        v, at = np.diff(q, axis=0) * settings.rate, (q[1:] + q[:-1]) / 2
    a = np.diff(v, axis=0) * settings.rate
    jerk = np.diff(a, axis=0) * settings.rate
    if sent := [s.message for s in simulation.samples if isinstance(s.message, Trajectory)]:
        q, at = (np.vstack([x, *(message.positions for message in sent)]) for x in (q, at))
        v = np.vstack([v, *(message.velocities for message in sent)])
        a = np.vstack([a, *(message.accelerations for message in sent)])
        jerk = np.vstack([jerk, *map(quintic_jerks, sent)])
    if (
        settings.command_type == "trajectory"
    ):  # the tool is where the joints are, below by their sag
        at = at - (simulation.samples[0].command - simulation.samples[0].q)
    slack = 1e-9 + 5 * arm.settings.noise  # a start at a limit is measured past it
    return _passed(chain, settings, start, slack, q, at, v, a, jerk)


def passed_by_positions(chain, settings, q):
    """Return the names of the limits that positions pass, which are a period apart."""
    v, a, jerk = (np.diff(q, order, axis=0) * settings.rate**order for order in (1, 2, 3))
    return _passed(chain, settings, q[0], 1e-9, q, (q[1:] + q[:-1]) / 2, v, a, jerk)


def _passed(chain, settings, start, slack, q, at, v, a, jerk):
    """`at` has the positions at which the velocities are."""
    unit = np.where(chain.prismatic, 0.25, 1.0)
    twists = (chain.jacobian(at) @ v[..., None])[..., 0]
    shares = {
        "speed": abs(v) / np.minimum(chain.velocity_limits, settings.max_joint_speed * unit),
        "acceleration": abs(a) / (settings.max_joint_acceleration * unit),
        "jerk": abs(jerk) / (settings.max_joint_jerk * unit),
        "linear speed": np.linalg.norm(twists[:, :3], axis=1) / settings.max_linear_speed,
        "angular speed": np.linalg.norm(twists[:, 3:], axis=1) / settings.max_angular_speed,
    }
    passed = [name for name, share in shares.items() if not share.max() <= 1 + 1e-6]
    lower, upper = np.minimum(chain.lower, start), np.maximum(chain.upper, start)
    return passed + ["position"] * bool(np.any((q < lower - slack) | (q > upper + slack)))


def off_line(positions, start, end):
    """Return the greatest distance of some points from a segment."""
    way = end - start
    along = np.clip((positions - start) @ way / max(way @ way, 1e-30), 0, 1)
    return np.linalg.norm(positions - start - np.outer(along, way), axis=1).max()


def is_clear(oracle, q, rows, singular_value, margin):
    """Tell whether q is clear of singularities and limits. A prismatic margin is a quarter."""
    weakest = np.linalg.svd(oracle.jacobian(q)[:rows], compute_uv=False)[-1]
    margins = [margin / 4 if "JointModelP" in j.shortname() else margin for j in oracle.joints]
    return weakest >= singular_value and np.all(
        np.minimum(q - oracle.lower, oracle.upper - q) >= margins
    )


def is_followable(oracle, q, T_base_goal, rows):
    """Judge a straight line by Newton continuation in Pinocchio, over 100 equal steps."""
    T_base_start = oracle.pose(q)
    turn = pin.log3(T_base_start[:3, :3].T @ T_base_goal[:3, :3])
    for u in np.linspace(0.01, 1, 100):
        position = (1 - u) * T_base_start[:3, 3] + u * T_base_goal[:3, 3]
        rotation = T_base_start[:3, :3] @ pin.exp3(u * turn)
        for _ in range(10):
            T = oracle.pose(q)
            error = np.append(position - T[:3, 3], pin.log3(rotation @ T[:3, :3].T))[:rows]
            if np.linalg.norm(error) < 1e-4:
                break
            q = q + np.linalg.lstsq(oracle.jacobian(q)[:rows], error, rcond=None)[0]
        else:
            return False
        if not is_clear(oracle, q, rows, 0.05, 0.05):
            return False
    return True


def nearby_goals(name, seed=0):
    """Yield clear starts, each with a goal 10 cm and 20° away, which may or may not have a line."""
    chain, oracle = ARMS[name].chain(), ARMS[name].oracle()
    rows = 6 if chain.dof >= 6 else 3
    random = np.random.default_rng(seed)
    for q in random_configurations(chain, 200_000, seed):
        if is_clear(oracle, q, rows, 0.1, 0.2):
            shift, axis = (x / np.linalg.norm(x) for x in random.normal(size=(2, 3)))
            T_base_goal = oracle.pose(q)
            T_base_goal[:3, 3] += 0.1 * shift
            T_base_goal[:3, :3] = T_base_goal[:3, :3] @ pin.exp3(np.radians(20) * axis)
            yield q, T_base_goal


def tool_down_goals(count, seed=0):
    """Return goals in front of a UR5, with the tool pointing down and turned up to ±90°."""
    draws = np.random.default_rng(seed).uniform(
        [0.3, -0.3, 0.1, -np.pi / 2], [0.6, 0.3, 0.5, np.pi / 2], (count, 4)
    )
    return [pin.SE3(pin.rpy.rpyToMatrix(np.pi, 0, d[3]), d[:3].copy()).homogeneous for d in draws]
