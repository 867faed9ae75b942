"""Options that several commands share."""

import argparse
import re
import sys
from collections.abc import Iterable
from dataclasses import fields

from twist_tools import spatial
from twist_tools.collision import Scene, SceneSettings
from twist_tools.kinematics import Chain, Robot
from twist_tools.planning import LimitSettings
from twist_tools.spatial import FloatArray
from twist_tools.urdf.assignments import parse_assignments, parse_locks

XYZ = ("X", "Y", "Z")
RPY = ("ROLL", "PITCH", "YAW")
NEGATIVE_NUMBER = re.compile(r"-(\.?\d|inf$)")


def add_chain_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the URDF and the options that choose a chain in it."""
    parser.add_argument("urdf", metavar="URDF", help="a URDF or .xacro file")
    add = parser.add_argument
    add("--base", metavar="LINK", help="the chain's first link (default: the root)")
    add("--tip", metavar="LINK", help="the chain's last link (default: the only end)")
    add("--tool-xyz", nargs=3, type=float, metavar=XYZ, help="the tool's point in the tip link (m)")
    add("--tool-rpy", nargs=3, type=float, metavar=RPY, help="the tool's axes in it (rad)")
    add("--lock", action="append", default=[], metavar="JOINT:=POSITION", help="hold a joint")
    add("--arg", action="append", default=[], metavar="NAME:=VALUE", help="an argument for xacro")
    add("--package-path", action="append", default=[], metavar="DIR", help="has ROS packages in it")
    add("--joint-limits", metavar="YAML", help="a MoveIt joint_limits.yaml")
    # Before Python 3.13, argparse takes -1e-3 for an option.
    parser._negative_number_matcher = NEGATIVE_NUMBER


def robot_from(arguments: argparse.Namespace) -> Robot:
    return Robot.from_urdf(
        arguments.urdf,
        parse_assignments(arguments.arg),
        package_paths=arguments.package_path,
        joint_limits=arguments.joint_limits,
    )


def chain_from(arguments: argparse.Namespace, robot: Robot | None = None) -> Chain:
    tool = spatial.pose(arguments.tool_xyz or (0, 0, 0), rpy=arguments.tool_rpy)
    robot = robot or robot_from(arguments)
    return Chain(
        robot, arguments.base, arguments.tip, tool=tool, locked=parse_locks(arguments.lock)
    )


def add_scene_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of collision checking."""
    add = parser.add_argument_group("collisions").add_argument
    add("--scene", default="", metavar="YAML", help="a file of objects")
    add("--srdf", default="", metavar="SRDF", help="a MoveIt SRDF, with the pairs of links to skip")
    add("--padding", type=float, default=0.0, metavar="M", help="distance to keep from obstacles")
    add("--no-floor", action="store_true", help="let the arm go behind its base link's xy plane")
    add("--no-collisions", action="store_true", help="check nothing")


def scene_from(arguments: argparse.Namespace, chain: Chain) -> Scene | None:
    """Return None if collisions are not to be checked. It may raise `GeometryError`."""
    if arguments.no_collisions:
        return None
    settings = SceneSettings(
        floor=not arguments.no_floor, padding=arguments.padding, srdf=arguments.srdf
    )
    scene = settings.empty_scene(chain)
    if arguments.scene:
        scene.load(arguments.scene)
    return scene


def add_limit_arguments(parser: argparse.ArgumentParser) -> None:
    """Add an option for each field of `LimitSettings`."""
    add = parser.add_argument_group("limits").add_argument
    for entry in fields(LimitSettings):
        text = f"{entry.metadata['rule'].description} Default: {entry.default}."
        add(f"--{entry.name.replace('_', '-')}", type=float, metavar="X", help=text)


def print_warnings(warnings: Iterable[str]) -> None:
    for warning in warnings:
        print(f"warning: {warning}", file=sys.stderr)


def add_goal_arguments(parser: argparse.ArgumentParser, required: bool = True) -> None:
    """Add the options that give a goal in the base link. One with no orientation leaves it free."""
    parser.add_argument(
        "--xyz", nargs=3, type=float, metavar=XYZ, required=required, help="the goal's position (m)"
    )
    add = parser.add_mutually_exclusive_group().add_argument
    add("--rpy", nargs=3, type=float, metavar=RPY, help="its orientation (rad; default: free)")
    add("--quat", nargs=4, type=float, metavar=(*XYZ, "W"), help="the same as a quaternion")


def goal_from(arguments: argparse.Namespace) -> tuple[FloatArray, bool]:
    """Return T_base_goal, and whether only its position was given."""
    T_base_goal = spatial.pose(arguments.xyz, rpy=arguments.rpy, quat_xyzw=arguments.quat)
    return T_base_goal, not (arguments.rpy or arguments.quat)
