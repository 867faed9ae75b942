"""Random streams, judged by coal, Pinocchio and finite differences."""

from collections import Counter

from benchmarks.tables import progress, table, verdict
from support.random_streams import RandomStream

FAULTS = ("collision", "limit", "chatter", "stuck", "unexplained")
LEAST_MOVING = 0.75  # the share of the streams that take a joint 0.1 rad from its start


def row(name, count):
    progress(f"random streams: {name}")
    faults, held, off_line, moving = Counter(), Counter(), 0.0, 0
    for seed in range(90_000, 90_000 + count):
        stream = RandomStream(name, seed)
        if found := stream.faults():
            progress(f"  seed {seed}, {stream.kind}, {stream.limits} limits: {', '.join(found)}")
        faults.update(found)
        held["back"] += stream.meets_another_limit
        moving += stream.travel() > 0.1
        off_line = max(off_line, stream.off_line())
        held[
            next((w for w in (" near ", "limit", "singular") if w in stream.held_back_by), "")
        ] += 1
    return [
        name,
        count,
        verdict(f"{moving / count:.0%}", moving >= LEAST_MOVING * count),
        " / ".join(str(held[word]) for word in (" near ", "limit", "singular")),
        held["back"],
        *(verdict(faults[fault], not faults[fault]) for fault in FAULTS),
        verdict(f"{1e3 * off_line:.2f} mm", not faults["strays"]),
    ]


def report(share, arms):
    table(
        "Random streams among 20 objects (targets: none; a jog within 1 mm of its line)",
        [
            "arm",
            "streams",
            f"moving ({LEAST_MOVING:.0%})",
            "held by a body / limit / singularity",
            "another limit on the way back",
            *FAULTS,
            "off the line",
        ],
        [row(name, round(1667 * share**2)) for name in arms],
    )
