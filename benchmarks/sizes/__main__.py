"""Time scenes, paths, the view, recordings and the node's services, on small and large inputs.

The arm is an xArm 7, on which no constant was chosen. Times are the CPU time of all threads, for
one call. A service's is its round trip, while the node drives the arm by positions at 100 Hz; its
pause is the longest time between two commands meanwhile. The view's start is on the wall clock.
MoveIt's services and topics need moveit_msgs, and the view's start needs viser.
"""

import argparse
from importlib import import_module


def main() -> None:
    parts = "library", "view", "services"  # each needs other packages
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sizes", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a tenth of the large size")
    parser.add_argument("--only", choices=parts, help="run one part")
    arguments = parser.parse_args()
    for name in [arguments.only] if arguments.only else parts:
        import_module(f"benchmarks.sizes.{name}").report((50, 500 if arguments.quick else 5000))


if __name__ == "__main__":
    main()
