"""Twists in any tf frame, and inverse kinematics for any URDF arm."""

import argparse
import io
import sys
from collections.abc import Sequence
from importlib import import_module

from twist_tools.errors import TwistToolsError

COMMANDS = ["demo", "inspect", "ik", "reach", "view", "convert", "check"]


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="twist-tools", description=__doc__)
    commands = parser.add_subparsers(title="commands", dest="command", required=True)
    for name in COMMANDS:
        module = import_module(f"twist_tools.cli.commands.{name}")
        summary = str(module.__doc__).partition("\n")[0]
        command = commands.add_parser(name, help=summary, description=module.__doc__)
        module.configure(command)
        command.set_defaults(run=module.run)
    arguments = parser.parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # as stderr, for an ASCII terminal
    try:
        return int(arguments.run(arguments))
    except TwistToolsError as error:
        print(f"twist-tools {arguments.command}: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
