"""Tell which axes, sign, unit and timing each twist in a recording really has.

Each twist is compared with the recording's poses or tf. The parameters that it prints mend the
twist, in twist_transformer and in `twist-tools convert`.
"""

import argparse
import json
from pathlib import Path
from typing import Any

from twist_tools.cli.extras import require
from twist_tools.cli.recordings import add_recording_arguments

UNITS = {"linear": "m/s", "angular": "rad/s"}


def configure(parser: argparse.ArgumentParser) -> None:
    add_recording_arguments(parser)
    add = parser.add_argument
    add("--topic", action="append", default=[], help="a topic to check (default: every twist)")
    add("--body", default="", metavar="FRAME", help="the frame that moves (default: the best fit)")
    add("--json", action="store_true", help="print an object by topic")
    add("--plot", type=Path, metavar="FILE", help="draw the twists beside those from the poses")


def run(arguments: argparse.Namespace) -> int:
    require("rosbags", "tqdm", *["matplotlib"] * bool(arguments.plot))
    from twist_tools.bags.check import check

    verdicts = check(arguments.bag, arguments.topic, arguments.body, arguments.tf_namespace)
    results = {topic: verdict.as_json() for topic, verdict in verdicts.items()}
    if arguments.json:
        print(json.dumps(results, indent=2))
    else:
        print("\n\n".join(_describe(topic, result) for topic, result in results.items()))
    if arguments.plot:
        from twist_tools.bags.check.plot import plot

        plot(verdicts, arguments.plot)
    return 0


def _as_yaml(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


def _describe(topic: str, result: dict[str, Any]) -> str:
    lines = [f"{topic}: {result['message_type']}, labelled {result['label']}"]
    if result["compared_with"]:
        lines.append(f"compared with {result['compared_with']}")
    for part, residuals in result["residuals"].items():
        figures = ", ".join(f"{name} {value:.3g}" for name, value in residuals.items())
        lines.append(
            f"{part} axes: {result[f'{part}_axes'] or 'cannot tell'}; "
            f"RMS {result['motion'][part]:.3g} {UNITS[part]}, residuals: {figures}"
        )
    lines += result["notes"]
    if mends := result["parameters"]:
        options = (f"-p {name}:={_as_yaml(value)}" for name, value in mends.items())
        lines.append(f"use: {' '.join(options)}")
    elif any(result[f"{part}_scale"] for part in UNITS):
        lines.append("found nothing to mend")
    return "\n  ".join(lines)
