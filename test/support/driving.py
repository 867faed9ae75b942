"""Goals for driving, and checks on the commands that use none of the controller's own code."""

import numpy as np
import pinocchio as pin

from support.robots import ARMS, random_configurations
from twist_tools.control import ArmSettings, DriveSettings, Simulation, Trajectory

COMMAND_TYPES = ("trajectory", "position", "velocity")

# Six joints, seven, five, three continuous ones, and eight with a prismatic one.
DRIVEN_ARMS = ("ur5", "panda", "so101", "kinova", "tiago")


def simulate(chain, q_start=(), command_type="trajectory", drive=None, **arm):
    """Return a simulation with 30 ms of lag and 10 ms of delay."""
    arm = ArmSettings(**{"lag": 0.03, "delay": 0.01, "initial_positions": tuple(q_start), **arm})
    return Simulation(chain, DriveSettings(command_type=command_type, **(drive or {})), arm)


def commands(simulation):
    """Return the positions that were commanded at each step of one movement, with no gap in it."""
    sent = [sample for sample in simulation.samples if sample.message is not None]
    if isinstance(sent[0].message, Trajectory):
        return np.array([sample.message.positions[-3] for sample in sent])
    values = np.array([sample.message for sample in sent])
    if simulation.driver.settings.command_type == "position":
        return values
    return sent[0].q + values.cumsum(axis=0) / simulation.driver.settings.rate


def limits_passed(simulation):
    """Return the names of the limits that any message passes. The steps must have been even."""
    chain, settings = simulation.driver.chain, simulation.driver.settings
    messages = [sample.message for sample in simulation.samples if sample.message is not None]
    start = simulation.arm.settings.initial_positions or simulation.samples[0].q
    q = commands(simulation)
    if settings.command_type == "trajectory":
        points = np.vstack([np.column_stack(message) for message in messages])
        dt, steps = np.diff(points[:, :1], axis=0), np.diff(points[:, 1:], axis=0)
        within = dt[:, 0] > 0  # and not from one message to the next
        q, v = np.hsplit(points[:, 1:], 2)
        dq, dv = np.hsplit(steps[within] / dt[within], 2)
        # A cubic's acceleration is greatest at one of its ends.
        a = abs(dv) + 6 * abs(dq - (v[1:] + v[:-1])[within] / 2) / dt[within]
        at = q
    elif settings.command_type == "position":
        v = np.diff(q, axis=0) * settings.rate
        a = np.diff(v, axis=0, append=0) * settings.rate
        at = (q[1:] + q[:-1]) / 2
    else:
        v = np.array(messages)
        a = np.diff(v, axis=0, prepend=0, append=0) * settings.rate
        at = q
        if simulation.arm.settings.sag or simulation.arm.speed_scaling < 1:  # it is not at ∫v then
            q = np.array([sample.q for sample in simulation.samples if sample.message is not None])
            at = q if simulation.arm.speed_scaling < 1 else at
    unit = np.where(chain.prismatic, 0.25, 1.0)
    twists = (chain.jacobian(at) @ v[..., None])[..., 0]
    slack = 1e-9 + 5 * simulation.arm.settings.noise  # a start at a limit is measured past it
    shares = {
        "speed": abs(v) / np.minimum(chain.velocity_limits, settings.max_joint_speed * unit),
        "acceleration": abs(a) / (settings.max_joint_acceleration * unit),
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
