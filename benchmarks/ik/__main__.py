"""Inverse kinematics on ten real arms, against its peers.

Goals are the poses of random joint values within the limits. A cold solve starts at mid-range; a
warm one within 0.05 rad of a solution. Every solver is called from Python, one goal a call, with
its arguments made beforehand, and failures count in the time. Pinocchio checks each answer: 1e-5 m,
1e-5 rad, within the limits. Solvers take turns in blocks, so that they share the machine's moods.
A paced call follows 10 ms of sleep, and so meets cold caches. The ratios are against whichever of
ik_LM, OptIK and TRAC-IK is fastest on that arm and measure; `peers.py` has their settings.
The solver's constants were chosen on the UR5, Panda, SO-101 and Kinova only.
"""

import argparse
from pathlib import Path

from benchmarks.ik import calls, service, solving
from benchmarks.ik.chart import draw


def main() -> None:
    parts = ("solving", "calls", "service")
    parser = argparse.ArgumentParser(prog="python -m benchmarks.ik", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="fewer samples, rougher figures")
    parser.add_argument("--only", choices=parts, help="run one part")
    parser.add_argument("--chart", type=Path, default=Path("build/ik.png"), help="where to draw")
    arguments = parser.parse_args()
    share = 0.1 if arguments.quick else 1.0
    if arguments.only in (None, "solving"):
        draw(solving.report(share), arguments.chart)
    if arguments.only in (None, "calls"):
        calls.report(share)
    if arguments.only in (None, "service"):
        service.report(share)


if __name__ == "__main__":
    main()
