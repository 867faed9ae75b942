"""What the commands for recordings share."""

import argparse
from importlib.util import find_spec
from pathlib import Path

from twist_tools.errors import TwistToolsError


def add_recording_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "bag", metavar="BAG", type=Path, help="a ROS 2 bag's folder, or a .mcap, .db3 or .bag file"
    )
    parser.add_argument(
        "--tf-namespace", default="", metavar="NAME", help="read NAME/tf and NAME/tf_static"
    )


def require(*packages: str) -> None:
    if missing := [name for name in packages if find_spec(name) is None]:
        names = " ".join(missing)
        raise TwistToolsError(f"an optional package is missing: python3 -m pip install {names}")
