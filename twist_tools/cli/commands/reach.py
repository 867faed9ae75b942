"""Drive a simulated arm to a goal or through waypoints, without ROS, and plot the motion.

It is clik_server's loop, on an arm with 30 ms of lag and 10 ms of delay. The exit status is 0 on
arrival, 1 for a goal that was refused or not reached, and 2 for bad input.
"""

import argparse
import csv

import numpy as np

from twist_tools.cli.arguments import (
    add_chain_arguments,
    add_goal_arguments,
    add_limit_arguments,
    add_scene_arguments,
    chain_from,
    goal_from,
    print_warnings,
    scene_from,
)
from twist_tools.errors import InvalidInputError
from twist_tools.planning import Plan
from twist_tools.planning.goal import span
from twist_tools.planning.waypoint_file import read_waypoints


def configure(parser: argparse.ArgumentParser) -> None:
    add_chain_arguments(parser)
    add_goal_arguments(parser, required=False)
    add_scene_arguments(parser)
    add = parser.add_argument
    add("--waypoints", metavar="YAML", help="a file of waypoints, in place of --xyz")
    add("--start", nargs="+", type=float, default=[], metavar="Q", help="default: a bent pose")
    add("--allow-reconfigure", action="store_true", help="go any clear way if no line leads there")
    add("--command-type", choices=("trajectory", "position", "velocity"), default="trajectory")
    add("--noise", type=float, default=0.0, metavar="RAD", help="on the joint states")
    add("--sag", type=float, default=0.0, metavar="RAD", help="of each joint below its command")
    add("--speed-scaling", type=float, default=1.0, metavar="SHARE", help="the pendant's slider")
    add("--csv", metavar="FILE", help="write the planned trajectory")
    add("--plot", metavar="FILE", help="draw the motion in a .png, .svg or .pdf file")
    add_limit_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from twist_tools.control import ArmSettings, DriveSettings, Simulation

    chain = chain_from(arguments)
    if bool(arguments.waypoints) == bool(arguments.xyz):
        raise InvalidInputError("expected either --xyz or --waypoints")
    if arguments.waypoints and (arguments.rpy or arguments.quat or arguments.allow_reconfigure):
        raise InvalidInputError("--rpy, --quat and --allow-reconfigure go with --xyz")
    if arguments.speed_scaling == 0 and arguments.command_type == "trajectory":
        raise InvalidInputError("at --speed-scaling 0, a trajectory would wait for ever")
    waypoints = arguments.waypoints and read_waypoints(arguments.waypoints, chain)
    if arguments.start:
        chain.configuration(arguments.start, "--start")
    arm = ArmSettings(
        initial_positions=arguments.start,
        lag=0.03,
        delay=0.01,
        noise=arguments.noise,
        sag=arguments.sag,
        speed_scaling=arguments.speed_scaling,
    )
    scene = scene_from(arguments, chain)
    print_warnings(chain.robot.warnings + (scene.notes if scene else []))
    drive = DriveSettings.from_parameters(
        {k: v for k, v in vars(arguments).items() if v is not None}
    )
    simulation = Simulation(chain, drive, arm, scene=scene or False)
    if waypoints:
        motion = simulation.move_through(waypoints)
    else:
        T_base_goal, position_only = goal_from(arguments)
        motion = simulation.move_to(
            T_base_goal, position_only=position_only, allow_reconfigure=arguments.allow_reconfigure
        )
    assert motion.outcome
    print(f"{motion.outcome.status.name}: {motion.outcome.message}")
    if (plan := motion.plan) and plan.success:
        way = "in joint space" if plan.reconfigured else "on the straight line"
        way = f"through {len(waypoints)} waypoints" if waypoints else way
        print(f"  path      {way}, for {simulation.now:.2f} s")
        print(f"  off line  {span(plan.position_deviation, plan.orientation_deviation)} at most")
        print(f"  travel    {plan.joint_travel:.3f} by the joint that goes farthest")
        print(f"  error     {span(motion.position_error, motion.orientation_error)}")
        for slowdown in plan.slowdowns:
            print(f"  slower    {slowdown}")
        if arguments.csv:
            _write_csv(plan, chain.joint_names, arguments.csv)
            print(f"  csv       {arguments.csv}")
    if arguments.plot and plan:
        from twist_tools.cli.motion_plot import plot_motion

        plot_motion(simulation, motion, plan, arguments.plot)
        print(f"  plot      {arguments.plot}")
    return 0 if motion.outcome.success else 1


def _write_csv(plan: Plan, names: tuple[str, ...], file: str) -> None:
    """Write the time, and each joint's position, velocity and acceleration, at every knot."""
    assert plan.spline
    kinds = ("position", "velocity", "acceleration")
    try:
        with open(file, "w", newline="", encoding="utf-8") as stream:
            writer = csv.writer(stream)
            writer.writerow(["time", *(f"{name}/{kind}" for kind in kinds for name in names)])
            states = plan.spline.knot_states()
            times = np.linspace(0, plan.duration, len(states)).round(6)
            writer.writerows(np.column_stack([times, states]).tolist())
    except OSError as error:
        raise InvalidInputError(f"cannot write {file}: {error.strerror}") from None
