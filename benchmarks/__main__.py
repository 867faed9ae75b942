"""Run benchmarks, each in a process of its own, and print their tables as Markdown."""

import argparse
import pkgutil
import subprocess
import sys

import benchmarks


def main() -> int:
    known = [module.name for module in pkgutil.iter_modules(benchmarks.__path__) if module.ispkg]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(known)} (default: all)")
    parser.add_argument("--quick", action="store_true", help="fewer samples, rougher figures")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(known):
        parser.error(f"no benchmark {unknown.pop()!r}; expected any of {', '.join(known)}")
    options = ["--quick"] if arguments.quick else []
    statuses = [
        subprocess.call([sys.executable, "-m", f"benchmarks.{name}", *options])
        for name in arguments.names or known
    ]
    return int(any(statuses))


if __name__ == "__main__":
    sys.exit(main())
