"""Collision-free IK against `ik_LM` retried under coal, and `solve_all` against EAIK."""

from statistics import geometric_mean

import numpy as np

from benchmarks.collisions.timing import in_turns, mean_time
from benchmarks.ik.peers import EAIK, ToolboxLM
from benchmarks.tables import progress, table, verdict
from support.collisions import CoalScene
from support.robots import ARMS, REAL_ARMS, random_configurations
from twist_tools import IKSolver

GOALS = 5000
RIVAL_SHARE = 0.1
RETRIES = 100


def retried(arm, chain, coal):
    """Return a function that calls `ik_LM` from mid-range, then from random seeds, until clear."""
    solver, seeds = (
        ToolboxLM(arm, chain),
        [chain.mid_range.copy(), *random_configurations(chain, RETRIES)],
    )

    def solve(goal):
        for seed in seeds:
            result = solver.call(*solver.arguments(goal, seed))
            if result.success and not coal.collides(result.q):
                return True
        return False

    return solve


def solve_arm(name, share):
    scene, coal = CoalScene.cluttered(name)
    chain, count = scene.chain, round(share * GOALS)
    q = random_configurations(chain, 30 * count, seed=41)
    goals = chain.pose(q[~scene.collides(q)][:count])
    (ours, results), (theirs, rival) = in_turns(
        (IKSolver(chain, scene=scene).solve, goals),
        (retried(ARMS[name], chain, coal), goals[: round(RIVAL_SHARE * count)]),
    )
    solved = 100 * np.mean(
        [
            result.success and coal.oracle.confirms(result.q, goal) and not coal.collides(result.q)
            for result, goal in zip(results, goals, strict=True)
        ]
    )
    rate = verdict(f"{solved:.2f} %", solved >= 99.9)
    return [rate, f"{ours:.1f}", f"{theirs:,.0f} ({100 * np.mean(rival):.1f} %)"], theirs / ours


def report_all_solutions(share):
    arm = ARMS["ur5"]
    chain, oracle = arm.chain(), arm.oracle()
    eaik, goals = (
        EAIK(arm, chain),
        chain.pose(random_configurations(chain, round(share * 10_000), 42)),
    )
    time, found = mean_time(IKSolver(chain).solve_all, goals)
    complete = extra = 0
    for ours, goal in zip(found, goals, strict=True):
        assert all(oracle.confirms(q, goal) for q in ours.q), goal
        result = eaik.call(*eaik.arguments(goal, None))
        exact = result.Q[~np.array(result.is_LS, bool)]
        apart = np.abs(np.angle(np.exp(1j * (exact[:, None] - ours.q)))).max(axis=2)
        complete += len(exact) > 0 and bool((apart < 1e-3).any(axis=1).all())
        extra += len(ours) > len(exact)
    rate = 100 * complete / len(goals)
    row = [f"{len(goals):,}", verdict(f"{rate:.2f} %", rate >= 99.9), extra, f"{time:.0f} µs"]
    headings = "goals", "all of EAIK's found (99.9 %)", "goals with more than EAIK's", "mean time"
    table("`solve_all` on a UR5 (target)", headings, [row])


def report(share):
    rows, ratios = [], []
    for name in REAL_ARMS:
        progress(f"collision-free IK on {name}")
        cells, ratio = solve_arm(name, share)
        ratios.append(ratio)
        rows.append([name, *cells, verdict(f"{ratio:.0f}×", ratio >= 20)])
    mean = geometric_mean(ratios)
    rows.append(["geometric mean", "", "", "", verdict(f"{mean:.0f}×", mean >= 20)])
    headings = "solved (99.9 %)", "mean, µs", "`ik_LM` and coal, µs (solved)", "ratio (20×)"
    table("Collision-free IK (target)", ["arm", *headings], rows)
    report_all_solutions(share)
