"""Whether goals are accepted, and arrive within the limits and on the line."""

from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import islice

import numpy as np

from benchmarks.tables import progress, table, verdict
from support.driving import (
    COMMAND_TYPES,
    DRIVEN_ARMS,
    commands,
    is_followable,
    limits_passed,
    nearby_goals,
    off_line,
    simulate,
    tool_down_goals,
)
from support.robots import ARMS, random_configurations

SEED = 100  # none that the tests use
TIGHT = (1e-4, 1e-3)
DEFAULT = (1e-3, 1e-2)
ADVICE = "allow_reconfigure would get there"
ROUGH = {"noise": 1e-4, "sag": 1e-2}


class Trials:
    """One arm's motions under one command type, counted by kind."""

    def __init__(self, name, command_type):
        self.chain, self.oracle = ARMS[name].chain(), ARMS[name].oracle()
        self.command_type = command_type
        self.counts = Counter()
        self.off_line = 0.0

    def run(self, kind, q, goal, tolerances, arm=None, **options):
        simulation = simulate(self.chain, q, self.command_type, **(arm or {}))
        distance, angle = tolerances
        motion = simulation.move_to(
            goal, position_tolerance=distance, orientation_tolerance=angle, **options
        )
        self.counts[kind, "tried"] += 1
        if not motion.plan.success:
            simulation.run(0.05)
            self.counts["faults"] += any(s.message is not None for s in simulation.samples)
            if kind == "zero" and ADVICE in motion.outcome.message:
                self.run("advised", q, goal, tolerances, arm, allow_reconfigure=True, **options)
            return False
        angle = np.pi if options.get("position_only") else angle
        arrived = self.oracle.confirms(simulation.arm.q, goal, distance, angle)
        self.counts[kind, "accepted"] += 1
        self.counts[kind, "arrived"] += arrived and motion.outcome.success
        self.counts["faults"] += bool(limits_passed(simulation))
        if kind == "tight":
            path = self.chain.pose(commands(simulation))[:, :3, 3]
            deviation = off_line(path, self.oracle.pose(q)[:3, 3], goal[:3, 3])
            self.off_line = max(self.off_line, deviation)
        return True


def drive_arm(share, name):
    """Return the counts and the greatest deviation for each command type."""
    count = round(200 * share)
    each = [Trials(name, command_type) for command_type in COMMAND_TYPES]
    chain, oracle = each[0].chain, each[0].oracle
    position_only = chain.dof < 6
    for q, goal in islice(nearby_goals(name, SEED), 2 * count):
        followable = is_followable(oracle, q, goal, 3 if position_only else 6)
        for trials in each:
            accepted = trials.run("tight", q, goal, TIGHT, position_only=position_only)
            rough = trials.run("rough", q, goal, DEFAULT, ROUGH, position_only=position_only)
            trials.counts["followable", "tried"] += followable
            trials.counts["followable", "accepted"] += followable and accepted
            trials.counts["followable", "accepted rough"] += followable and rough
        if min(each[0].counts[kind, "accepted"] for kind in ("tight", "rough")) >= count:
            break
    zero = np.clip(np.zeros(chain.dof), chain.lower, chain.upper)
    far = random_configurations(chain, 2 * count, SEED + 1).reshape(count, 2, -1)
    for trials in each:
        for q, q_goal in far:
            trials.run("far", q, chain.pose(q_goal), DEFAULT, allow_reconfigure=True)
        for q_goal in random_configurations(chain, count // 5, SEED + 2):
            trials.run("zero", zero, oracle.pose(q_goal), DEFAULT, position_only=position_only)
        if name == "ur5":
            for goal in tool_down_goals(count, SEED):
                trials.run("front", zero, goal, DEFAULT)
    progress(f"driving: {name} done")
    return [(trials.counts, trials.off_line) for trials in each]


def share_of(part, whole, target):
    return verdict(f"{part:,} of {whole:,}", part >= target * whole > 0)


def report(share):
    with ProcessPoolExecutor() as pool:
        by_arm = list(pool.map(partial(drive_arm, share), DRIVEN_ARMS))
    columns = []
    for results in zip(*by_arm, strict=True):
        c = sum((counts for counts, _ in results), Counter())
        deviation = max(deviation for _, deviation in results)
        columns.append(
            [
                share_of(c["tight", "arrived"], c["tight", "accepted"], 1.0),
                share_of(c["rough", "arrived"], c["rough", "accepted"], 1.0),
                share_of(c["far", "arrived"], c["far", "tried"], 0.999),
                share_of(c["followable", "accepted"], c["followable", "tried"], 0.99),
                share_of(c["followable", "accepted rough"], c["followable", "tried"], 0.99),
                verdict(c["faults"], not c["faults"]),
                verdict(f"{1e3 * deviation:.2f} mm", deviation < 1e-3),
                share_of(c["zero", "arrived"] + c["advised", "arrived"], c["zero", "tried"], 1.0),
                c["zero", "arrived"],
                share_of(c["front", "arrived"], c["front", "tried"], 0.9),
            ]
        )
    measures = [
        ("accepted nearby goals that arrive, at 0.1 mm and 1 mrad", "100 %"),
        ("the same at the defaults, with 1e-4 rad of noise and 1e-2 of sag", "100 %"),
        ("far goals reached with `allow_reconfigure`", "99.9 %"),
        ("followable nearby goals that are accepted", "99 %"),
        ("the same at the defaults, with that noise and sag", "99 %"),
        ("motions with a command past a limit, or after a refusal", "none"),
        ("commanded path off the straight line, at worst", "under 1 mm"),
        ("from all zeros: a far goal arrives, at once or as the refusal advises", "100 %"),
        ("those that arrive at once", ""),
        ("from all zeros: a UR5 reaches a tool-down goal in front", "90 %"),
    ]
    rows = [[*measure, *cells] for measure, *cells in zip(measures, *columns, strict=True)]
    table("Goals on five arms", ["measure", "target", *COMMAND_TYPES], rows)
