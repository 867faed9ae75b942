"""Collision checking on ten real arms, each among a dozen boxes, cylinders and spheres.

The reference is Pinocchio with coal on the full meshes, with the same pairs, stopping at the first
contact. Every library is called from Python, one configuration a call, with its arguments made
beforehand. Times are CPU times. The constants were chosen on the UR5, Panda, SO-101, Baxter and
PR2 only.
"""

import argparse

from benchmarks.collisions import checking, scaling, solving, soundness

PARTS = {
    module.__name__.rpartition(".")[2]: module for module in (checking, solving, scaling, soundness)
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.collisions", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="fewer samples, rougher figures")
    parser.add_argument("--only", choices=PARTS, help="run one part")
    arguments = parser.parse_args()
    for name in [arguments.only] if arguments.only else PARTS:
        PARTS[name].report(0.1 if arguments.quick else 1.0)


if __name__ == "__main__":
    main()
