"""How closely the commanded path follows a moving target, against IK with Ruckig."""

import numpy as np
import ruckig

from benchmarks.tables import progress, table, verdict
from support import streams
from support.robots import ARMS
from twist_tools import IKSolver, spatial

RATES = (10, 30, 100)
SETTLING = 2.5  # s for a ramp and its stop; the default limits slow the G1's arm of five joints

# From its usual posture the sine asks more than the top speed of the Kinova's joints.
REACHING_OUT = {"kinova": [-2.0, 3.8, 1.8, 4.2, 1.4, 0.0]}


def ik_with_ruckig(name, q, samples, seconds, period=0.01):
    """Return the path that Ruckig takes toward the IK solution of the latest sample."""
    chain, limits = ARMS[name].chain(), streams.FAST
    solver = IKSolver(chain, position_only=chain.dof < 6)
    generator = ruckig.Ruckig(chain.dof, period)
    state, output = ruckig.InputParameter(chain.dof), ruckig.OutputParameter(chain.dof)
    state.current_position = state.target_position = goal = q
    state.max_velocity = np.minimum(chain.velocity_limits, limits["max_joint_speed"])
    state.max_acceleration = [limits["max_joint_acceleration"]] * chain.dof
    state.max_jerk = [500.0] * chain.dof
    path, waiting = [goal], list(reversed(samples))
    for step in range(1, round(seconds / period) + 1):
        while waiting and waiting[-1].arrival <= step * period:
            solution = solver.solve(waiting.pop().pose, goal)
            assert solution.success
            state.target_position = goal = solution.q
        generator.update(state, output)
        output.pass_to_input(state)
        path.append(output.new_position)
    return np.array(path)


def speed_share(name, q):
    """Return the most that the sine asks of any joint's top speed, as it passes its middle."""
    chain = ARMS[name].chain()
    rates = 0.1 * np.pi * np.linalg.pinv(chain.jacobian(q)[: 6 if chain.dof >= 6 else 3])[:, 1]
    return (abs(rates) / np.minimum(chain.velocity_limits, streams.FAST["max_joint_speed"])).max()


def without_lag(name, q, seconds, period=0.01):
    """Return the path of a follower that is told the sine at once, and has only speed limits."""
    chain = ARMS[name].chain()
    solver, start = IKSolver(chain, position_only=chain.dof < 6), chain.pose(q)
    longest = period * np.minimum(chain.velocity_limits, streams.FAST["max_joint_speed"])
    path = [goal := np.array(q)]
    for step in range(1, round(seconds / period) + 1):
        goal = solver.solve(spatial.pose(streams.sine(step * period)) @ start, goal).q
        way = goal - path[-1]
        path.append(path[-1] + way / max(1.0, (abs(way) / longest).max()))
    return np.array(path)


def sine_row(name, q, rate, seconds):
    arm, samples = streams.played(name, streams.sine, rate, seconds, q=q)
    error, jerk = streams.sine_figures(name, arm.path)
    their_error, their_jerk = streams.sine_figures(name, ik_with_ruckig(name, q, samples, seconds))
    least = streams.sine_figures(name, without_lag(name, q, seconds))[0]
    return [
        name,
        f"{speed_share(name, q):.0%}",
        rate,
        f"{1e3 * error:.1f} / {1e3 * their_error:.1f} mm",
        verdict(f"{error / their_error:.2f}", error <= 0.5 * their_error),
        f"{least / their_error:.2f}",
        verdict(f"{jerk:.0f} / {their_jerk:.0f}", jerk < their_jerk),
    ]


def overshoot_row(name, rate, limits, seeds):
    heights = (0.002, 0.02, 0.1)
    step = max(streams.step_overshoot(name, height, rate, limits) for height in heights)
    stops = [streams.stop_overshoot(name, rate, limits, seed, SETTLING) for seed in range(seeds)]
    eased = [streams.sine_stop_overshoot(name, rate, limits, seed) for seed in range(seeds)]
    shake = streams.shake(name, rate, limits)
    return [
        verdict(f"{1e3 * max(step, 0):.2f}", step < 1e-3),
        verdict(f"{1e3 * np.median(stops):.1f} / {1e3 * max(stops):.1f}", max(stops) < 0.01),
        f"{1e3 * np.median(eased):.1f} / {1e3 * max(eased):.1f}",
        verdict(f"{shake:.2f}", shake < 1),
    ]


def report(share, arms):
    progress("following")
    seconds = 3 + round(18 * share)
    postures = [
        (name, q) for name in arms for q in (streams.READY[name], REACHING_OUT.get(name)) if q
    ]
    table(
        "A sine: ours / IK with Ruckig (target: half the error, and less jerk)",
        ["arm", "of the joints' speed", "Hz", "RMS error", "ratio", "with no lag", "RMS jerk"],
        [sine_row(name, q, rate, seconds) for name, q in postures for rate in RATES],
    )
    table(
        "Overshoot in mm (targets: 1 and 10), and the tool's shake over the target's",
        [
            "arm",
            "limits",
            "Hz",
            "a step",
            "a dead stop: median / worst",
            "out of the sine",
            "shake",
        ],
        [
            [name, label, rate, *overshoot_row(name, rate, limits, max(5, round(20 * share)))]
            for name in arms
            for label, limits in (("fast", streams.FAST), ("default", {}))
            for rate in RATES
        ],
    )
