"""What the commands for recordings share."""

import argparse
from pathlib import Path


def add_recording_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "bag", metavar="BAG", type=Path, help="a ROS 2 bag's folder, or a .mcap, .db3 or .bag file"
    )
    parser.add_argument(
        "--tf-namespace", default="", metavar="NAME", help="read NAME/tf and NAME/tf_static"
    )
