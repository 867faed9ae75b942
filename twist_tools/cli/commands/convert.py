"""Convert a recording as twist_transformer would, into a new bag or a CSV file.

It takes the node's parameters. input_topic or message_type may be left out where the bag shows it.
"""

import argparse
import signal
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from twist_tools.cli.extras import require
from twist_tools.cli.recordings import add_recording_arguments
from twist_tools.errors import InvalidInputError
from twist_tools.relay.types import Report

SECTIONS = "/**", "**", "/*", "twist_transformer", "/twist_transformer"


def configure(parser: argparse.ArgumentParser) -> None:
    add_recording_arguments(parser)
    add = parser.add_argument
    add("output", metavar="OUTPUT", type=Path, help="a new .csv, .mcap, .db3, .bag or folder")
    add("-p", "--param", action="append", default=[], metavar="NAME:=VALUE", help="a parameter")
    add("--params-file", type=Path, metavar="FILE", help="the node's YAML file; -p overrides it")
    add("--keep", action="store_true", help="also copy every message of the input")


def run(arguments: argparse.Namespace) -> int:
    require("rosbags", "tqdm")
    from twist_tools.bags.convert import NothingConvertedError, convert

    parameters = _read_file(arguments.params_file) if arguments.params_file else {}
    for text in arguments.param:
        name, found, value = text.partition(":=")
        if not found:
            raise InvalidInputError(f"-p has {text!r}; expected NAME:=VALUE")
        parameters[name] = _parse(value, f"the value of {name}") if value else ""
    # Ends as for Ctrl-C, which removes the unfinished output.
    former = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        options = {"keep": arguments.keep, "tf_namespace": arguments.tf_namespace}
        _print(convert(arguments.bag, arguments.output, parameters, **options))
    except NothingConvertedError as error:
        _print(error.report)
        print(f"twist-tools convert: {error}", file=sys.stderr)
        return 1
    finally:
        signal.signal(signal.SIGTERM, former)
    print(f"wrote {arguments.output}")
    return 0


def _parse(source: str | bytes, what: str) -> Any:
    from ruamel.yaml import YAML, YAMLError  # comes with rosbags; reads 1e-3 as ROS does

    try:
        return YAML(typ="safe", pure=True).load(source)
    except YAMLError as error:
        raise InvalidInputError(f"{what} is not YAML: {' '.join(str(error).split())}") from None


def _read_file(path: Path) -> dict[str, object]:
    """Return the parameters of a ROS parameter file's sections for the node."""
    try:
        flat = _flattened(_parse(path.read_bytes(), str(path)))
    except OSError as error:
        raise InvalidInputError(f"cannot read {path}: {error.strerror}") from None
    parameters = {
        name.removeprefix(prefix): value
        for prefix in (f"{section}.ros__parameters." for section in SECTIONS)
        for name, value in flat.items()
        if name.startswith(prefix)
    }
    if not parameters:
        raise InvalidInputError(f"{path} has no ros__parameters under '/**' or 'twist_transformer'")
    return parameters


def _flattened(tree: object, path: str = "") -> dict[str, object]:
    if not isinstance(tree, Mapping):
        return {path.removeprefix("."): tree}
    return {k: v for key in tree for k, v in _flattened(tree[key], f"{path}.{key}").items()}


def _print(report: Report) -> None:
    for part, (counts, faults) in report.items():
        shown = {key: n for key, n in counts.items() if n or key in ("received", "published")}
        if shown or faults.counts:
            print(f"{part}:", ", ".join(f"{n:,} {key}" for key, n in shown.items()))
        for reason, count in faults.counts.items():
            print(f"  {count:,} {reason}, first: {faults.texts[reason]}")
