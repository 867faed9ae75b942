"""Random streams, judged by coal, Pinocchio and finite differences."""

from collections import Counter

import numpy as np

from benchmarks.tables import progress, table, verdict
from support.random_streams import RandomStream

FAULTS = ("collision", "limit", "chatter", "stuck", "unexplained")
FIRST_SEED = 1_100_000  # the servo was mended on only one from here on


def row(name, count, is_singular, least_moving):
    progress(f"random streams: {name}")
    faults, held, off_line, moving, times = Counter(), Counter(), 0.0, 0, []
    for seed in range(FIRST_SEED, FIRST_SEED + count):
        stream = RandomStream(name, seed, is_singular)
        if found := stream.faults():
            progress(f"  seed {seed}, {stream.kind}, {stream.limits} limits: {', '.join(found)}")
        faults.update(found)
        held["back"] += stream.meets_its_own_margin
        moving += stream.travel() > 0.1
        off_line = max(off_line, stream.off_line())
        times += stream.arm.step_times[: len(stream.out) - 1]
        held[
            next((w for w in (" near ", "limit", "singular") if w in stream.held_back_by), "")
        ] += 1
    return [
        name,
        count,
        verdict(f"{moving / count:.0%}", moving >= least_moving * count),
        " / ".join(str(held[word]) for word in (" near ", "limit", "singular")),
        held["back"],
        *(verdict(faults[fault], not faults[fault]) for fault in FAULTS),
        verdict(f"{1e3 * off_line:.2f} mm", not faults["strays"]),
        " / ".join(f"{1e3 * time:.2f}" for time in np.percentile(times, [50, 99, 100])),
    ]


def report(share, arms):
    for title, count, is_singular, moving in [
        ("Random streams among 20 objects", 834, False, 0.75),
        ("The same from singular starts", 167, True, 0.5),
    ]:
        table(
            f"{title} (targets: no fault; a jog within 1 mm of its line; {moving:.0%} move)",
            [
                "arm",
                "streams",
                "moving",
                "held by a body / limit / singularity",
                "back at its own margin",
                *FAULTS,
                "off the line",
                "CPU for 10 ms: median / 99 % / worst (ms)",
            ],
            [row(name, round(count * share**2), is_singular, moving) for name in arms],
        )
