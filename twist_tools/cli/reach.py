"""Drive a simulated arm to a goal, without ROS, and plot the motion.

It is clik_server's loop, on an arm with 30 ms of lag and 10 ms of delay. The exit status is 0 on
arrival, 1 for a goal that was refused or not reached, and 2 for bad input.
"""

import argparse

from twist_tools.cli.arguments import (
    add_chain_arguments,
    add_goal_arguments,
    add_scene_arguments,
    chain_from,
    goal_from,
    print_warnings,
    scene_from,
)


def configure(parser: argparse.ArgumentParser) -> None:
    add_chain_arguments(parser)
    add_goal_arguments(parser)
    add_scene_arguments(parser)
    add = parser.add_argument
    add("--start", nargs="+", type=float, default=[], metavar="Q", help="default: a bent pose")
    add("--allow-reconfigure", action="store_true", help="go in joint space if no line leads there")
    add("--command-type", choices=("trajectory", "position", "velocity"), default="trajectory")
    add("--noise", type=float, default=0.0, metavar="RAD", help="on the joint states")
    add("--sag", type=float, default=0.0, metavar="RAD", help="of each joint below its command")
    add("--speed-scaling", type=float, default=1.0, metavar="SHARE", help="the pendant's slider")
    add("--plot", metavar="FILE", help="draw the motion in a .png, .svg or .pdf file")


def run(arguments: argparse.Namespace) -> int:
    from twist_tools.control import ArmSettings, DriveSettings, Simulation
    from twist_tools.planning.goal import span

    chain = chain_from(arguments)
    T_base_goal, position_only = goal_from(arguments)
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
    drive = DriveSettings(command_type=arguments.command_type)
    simulation = Simulation(chain, drive, arm, scene=scene or False)
    motion = simulation.move_to(
        T_base_goal, position_only=position_only, allow_reconfigure=arguments.allow_reconfigure
    )
    assert motion.outcome
    print(f"{motion.outcome.status.name}: {motion.outcome.message}")
    if (plan := motion.plan) and plan.success:
        way = "in joint space" if plan.reconfigured else "on the straight line"
        print(f"  path      {way}, for {simulation.now:.2f} s")
        print(f"  off line  {span(plan.position_deviation, plan.orientation_deviation)} at most")
        print(f"  travel    {plan.joint_travel:.3f} by the joint that goes farthest")
        print(f"  error     {span(motion.position_error, motion.orientation_error)}")
    if arguments.plot and plan:
        from twist_tools.cli.motion_plot import plot_motion

        plot_motion(simulation, motion, plan, arguments.plot)
        print(f"  plot      {arguments.plot}")
    return 0 if motion.outcome.success else 1
