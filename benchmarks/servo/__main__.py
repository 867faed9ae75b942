"""Streams on sixteen real arms: their lag, their safety and their cost.

The servo was not developed on the last eight. docs/benchmarks.md has the method of each table.
"""

import argparse

from benchmarks.servo import cost, following, node, safety
from support.streams import READY


def main() -> None:
    parts = {"following": following, "safety": safety, "cost": cost, "node": node}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.servo", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="fewer samples, rougher figures")
    parser.add_argument("--only", choices=parts, help="run one part")
    parser.add_argument("--arms", nargs="+", choices=READY, default=list(READY))
    arguments = parser.parse_args()
    for name, part in parts.items():
        if arguments.only in (None, name):
            part.report(0.2 if arguments.quick else 1.0, arguments.arms)


if __name__ == "__main__":
    main()
