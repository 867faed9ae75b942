"""Solve rates, jumps and times of single calls."""

import time
from statistics import geometric_mean, median
from typing import NamedTuple

import numpy as np

from benchmarks.ik.peers import RIVALS, SOLVERS, Ours
from benchmarks.tables import progress, table, verdict
from support.robots import ARMS, REAL_ARMS, near, random_configurations, with_two_at_limits
from twist_tools import IKSolver

GOALS = 10_000
PACED_GOALS = 100
BLOCKS = 10
PAUSE = 0.01  # s


class Timing(NamedTuple):
    """Times are in µs."""

    cold_mean: float
    solved: float
    warm_median: float
    paced_median: float


def timed(solver, goals, seeds, pause=0.0):
    """Return the time and the result of each call."""
    call, clock, runs = solver.call, time.perf_counter, []
    for arguments in list(map(solver.arguments, goals, seeds)):
        if pause:
            time.sleep(pause)
        start = clock()
        result = call(*arguments)
        runs.append((1e6 * (clock() - start), result))
    return runs


def in_turns(solvers, goals, seeds, pause=0.0):
    """Return, for each solver, the time, result and goal of each call."""
    runs = {solver: [] for solver in solvers}
    for block in np.array_split(np.arange(len(goals)), BLOCKS):
        for solver in solvers:
            part = block[: max(1, round(solver.share * len(block)))]
            calls = timed(solver, goals[part], seeds[part], pause)
            runs[solver] += [(*call, goal) for call, goal in zip(calls, goals[part], strict=True)]
    return runs


def time_arm(arm, share):
    chain, oracle = arm.chain(), arm.oracle()
    solvers = [solver for kind in SOLVERS if (solver := kind(arm, chain)).call]
    q = random_configurations(chain, round(share * GOALS), seed=11)
    goals, seeds = chain.pose(q), near(chain, q, 0.05)
    cold = in_turns(solvers, goals, np.tile(chain.mid_range, (len(q), 1)))
    warm = in_turns(solvers, goals, seeds)
    count = max(round(share * PACED_GOALS), 2 * BLOCKS)
    racing = [solver for solver in solvers if isinstance(solver, (Ours, *RIVALS))]
    paced = in_turns(racing, goals[:count], seeds[:count], PAUSE)

    def is_solved(solver, result, goal):
        return any(oracle.confirms(answer, goal) for answer in solver.answers(result))

    ours = next(solver for solver in solvers if isinstance(solver, Ours))
    for runs in warm[ours], paced[ours]:
        misses = sum(not is_solved(ours, *run[1:]) for run in runs)
        assert misses <= len(runs) / 10_000, f"{misses} of {len(runs)} warm calls are not solved"
    return {
        solver.name: Timing(
            np.mean([run[0] for run in cold[solver]]),
            100 * np.mean([is_solved(solver, *run[1:]) for run in cold[solver]]),
            np.median([run[0] for run in warm[solver]]),
            np.median([run[0] for run in paced[solver]]) if solver in paced else np.nan,
        )
        for solver in solvers
    }


def check_arm(arm, share):
    """Return the cells for the solve rates, the jumps and the slowest failure."""
    chain, oracle = arm.chain(), arm.oracle()
    solver = Ours(arm, chain)
    q = random_configurations(chain, round(share * GOALS), seed=12)
    cells = []
    for goals, target in (chain.pose(q), 99.99), (chain.pose(with_two_at_limits(chain, q)), 99.9):
        rate = 100 * sum(oracle.confirms(solver.call(T).q, T) for T in goals) / len(goals)
        cells.append(verdict(f"{rate:.2f} %", rate >= target))
    seeds = near(chain, q, 0.05)
    warm = IKSolver(chain).solve_batch(chain.pose(q), seeds)
    jumps = np.sum((np.abs(warm.q - seeds).max(axis=1) > 0.5) | ~warm.success)
    cells.append(verdict(f"{jumps} in {len(q):,}", jumps <= len(q) / 10_000))
    hard = chain.pose(q[:100])
    hard[:, :3, 3] = hard[::-1, :3, 3] * 1.1
    repeats = [timed(solver, hard, [None] * len(hard)) for _ in range(3)]
    failed = [not result.success for _, result in repeats[0]]
    slowest = np.median([[run[0] for run in runs] for runs in repeats], axis=0)[failed].max() / 1000
    return [*cells, verdict(f"{slowest:.1f} ms", slowest <= 5)]


def lead(timings, measure):
    """Return how many times faster we are than the fastest rival."""
    fastest = min(
        getattr(timings[rival.name], measure) for rival in RIVALS if rival.name in timings
    )
    return fastest / getattr(timings[Ours.name], measure)


def report(share):
    """Print the tables, and return the timings by arm and solver."""
    checks, timings = [], {}
    for number, name in enumerate(REAL_ARMS, 1):
        progress(f"IK on {name} ({number} of {len(REAL_ARMS)})")
        checks.append([name, ARMS[name].chain().dof, *check_arm(ARMS[name], share)])
        timings[name] = time_arm(ARMS[name], share)
    headings = "solved (99.99 %)", "two joints at a limit (99.9 %)", "warm jumps (1 in 10,000)"
    table("IK: answers (target)", ["arm", "joints", *headings, "slowest failure (5 ms)"], checks)

    targets = {"cold_mean": 5, "warm_median": 4, "paced_median": 2}
    leads = {name: [lead(timings[name], measure) for measure in targets] for name in REAL_ARMS}
    by_measure = list(zip(*leads.values(), strict=True))
    for name, average in ("median arm", median), ("geometric mean", geometric_mean):
        leads[name] = list(map(average, by_measure))
    rows = []
    for name, values in leads.items():
        wanted = targets.values() if name in REAL_ARMS else (10, 4, 2)
        pairs = zip(values, wanted, strict=True)
        rows.append([name, *(verdict(f"{value:.1f}×", value >= least) for value, least in pairs)])
    headings = "cold mean (5×; 10× overall)", "warm median (4×)", "paced at 100 Hz (2×)"
    table("IK: speed against the fastest rival (target)", ["arm", *headings], rows)

    solvers = [kind.name for kind in SOLVERS]
    for title, cell in (
        ("cold mean in µs (solved)", "{0.cold_mean:,.1f} ({0.solved:.1f} %)"),
        ("warm median in µs", "{0.warm_median:,.1f}"),
    ):
        rows = [
            [name, *(cell.format(found[s]) if s in found else "none" for s in solvers)]
            for name, found in timings.items()
        ]
        table(f"IK: {title}", ["arm", *solvers], rows)
    return timings
