"""How closely the commanded path follows a moving target, against IK with Ruckig."""

import numpy as np
import ruckig

from benchmarks.tables import progress, table, verdict
from support import streams
from support.robots import ARMS
from twist_tools import IKSolver

RATES = (10, 30, 100)


def ik_with_ruckig(name, samples, seconds, period=0.01):
    """Return the path that Ruckig takes toward the IK solution of the latest sample."""
    chain, limits = ARMS[name].chain(), streams.FAST
    solver = IKSolver(chain, position_only=chain.dof < 6)
    generator = ruckig.Ruckig(chain.dof, period)
    state, output = ruckig.InputParameter(chain.dof), ruckig.OutputParameter(chain.dof)
    state.current_position = state.target_position = goal = streams.READY[name]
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


def sine_row(name, rate, seconds):
    arm, samples = streams.played(name, streams.sine, rate, seconds)
    error, jerk = streams.sine_figures(name, arm.path)
    their_error, their_jerk = streams.sine_figures(name, ik_with_ruckig(name, samples, seconds))
    return [
        name,
        rate,
        f"{1e3 * error:.1f} / {1e3 * their_error:.1f} mm",
        verdict(f"{error / their_error:.2f}", error <= 0.5 * their_error),
        verdict(f"{jerk:.0f} / {their_jerk:.0f}", jerk < their_jerk),
    ]


def overshoot_row(name, rate, limits, seeds):
    heights = (0.002, 0.02, 0.1)
    step = max(streams.step_overshoot(name, height, rate, limits) for height in heights)
    stops = [streams.stop_overshoot(name, rate, limits, seed) for seed in range(seeds)]
    shake = streams.shake(name, rate, limits)
    return [
        verdict(f"{1e3 * max(step, 0):.2f}", step < 1e-3),
        verdict(f"{1e3 * np.median(stops):.1f} / {1e3 * max(stops):.1f}", max(stops) < 0.01),
        verdict(f"{shake:.2f}", shake < 1),
    ]


def report(share, arms):
    progress("following")
    table(
        "A sine: ours / IK with Ruckig (target: half the error, and less jerk)",
        ["arm", "Hz", "RMS error", "ratio", "RMS jerk (rad/s³)"],
        [sine_row(name, rate, 3 + round(18 * share)) for name in arms for rate in RATES],
    )
    table(
        "Overshoot in mm (targets: 1 and 10), and the tool's shake over the target's",
        ["arm", "limits", "Hz", "a step", "a dead stop: median / worst", "shake"],
        [
            [name, label, rate, *overshoot_row(name, rate, limits, max(5, round(20 * share)))]
            for name in arms
            for label, limits in (("fast", streams.FAST), ("default", {}))
            for rate in RATES
        ],
    )
