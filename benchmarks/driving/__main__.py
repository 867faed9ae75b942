"""Drive five real arms in simulation, time a control period, and time the node.

The arms are a UR5, a Panda, an SO-101 (five joints; nearby goals by position only), a Kinova (three
continuous joints) and a TIAGo (a prismatic joint), with 30 ms of lag and 10 ms of delay. Starts are
random, and clear of singularities and limits. A nearby goal is 10 cm and 20° away; Newton
continuation in Pinocchio says whether it is followable. A far goal is the pose of random joint
values, and may be reached by reconfiguring. Pinocchio confirms each arrival on the arm's true
positions, and every message is checked against every limit by finite differences.

A single move's time is set against that of the toppra package, on the same path and limits.

A control step is all that the driver does in a period of 10 ms on a stream.

The node is pinned to one core, and its commands are timed by when DDS sent them.
"""

import argparse

from benchmarks.driving import arrival, node, step, timing


def main() -> None:
    parts = {"arrival": arrival, "timing": timing, "step": step, "node": node}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.driving", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="fewer samples, rougher figures")
    parser.add_argument("--only", choices=parts, help="run one part")
    arguments = parser.parse_args()
    for name, part in parts.items():
        if arguments.only in (None, name):
            part.report(0.1 if arguments.quick else 1.0)


if __name__ == "__main__":
    main()
