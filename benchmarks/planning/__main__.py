"""Free motion on MotionBenchMaker's problems, a pick and place, a seam, and `solve_path`.

Times are CPU times. The search's constants were chosen on the Panda only.
"""

import argparse

from benchmarks.planning import ik_paths, jobs, search

PARTS = {module.__name__.rpartition(".")[2]: module for module in (search, jobs, ik_paths)}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.planning", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="fewer samples, rougher figures")
    parser.add_argument("--only", choices=PARTS, help="run one part")
    arguments = parser.parse_args()
    for name in [arguments.only] if arguments.only else PARTS:
        PARTS[name].report(arguments.quick)


if __name__ == "__main__":
    main()
