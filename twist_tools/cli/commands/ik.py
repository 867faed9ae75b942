"""Find joint positions that put a URDF arm's tip at a goal, clear of collisions.

The exit status is 0 for a solution, 1 for a goal that was not reached, and 2 for bad input.
"""

import argparse
import json
import math

from twist_tools.cli.arguments import (
    add_chain_arguments,
    add_goal_arguments,
    add_scene_arguments,
    chain_from,
    goal_from,
    print_warnings,
    scene_from,
)
from twist_tools.errors import GeometryError
from twist_tools.kinematics import IKSolver


def configure(parser: argparse.ArgumentParser) -> None:
    add_chain_arguments(parser)
    add_goal_arguments(parser)
    add_scene_arguments(parser)
    add = parser.add_argument
    add("--seed", nargs="+", type=float, metavar="Q", help="where to start (default: mid-range)")
    for name, unit in ("position", "M"), ("orientation", "RAD"):
        text = "one bound, or one for each of the goal's axes, where inf frees it (default: 1e-5)"
        add(f"--{name}-tolerance", nargs="+", type=float, default=[1e-5], metavar=unit, help=text)
    add("--free-axis", choices=("x", "y", "z"), help="let the tip spin about this axis of its own")
    add("--max-joint-change", type=float, default=math.inf, metavar="RAD", help="from the seed")
    add("--nearest", action="store_true", help="search on for the solution nearest the seed")
    add("--rest-posture", nargs="+", type=float, metavar="Q", help="what spare freedom is drawn to")
    add("--json", action="store_true", help="print the result as JSON")


def run(arguments: argparse.Namespace) -> int:
    chain = chain_from(arguments)
    T_base_goal, position_only = goal_from(arguments)
    tolerances = arguments.position_tolerance, arguments.orientation_tolerance
    position, orientation = (values if values[1:] else values[0] for values in tolerances)
    print_warnings(chain.robot.warnings)
    try:
        scene, caveat = scene_from(arguments, chain), ""
    except GeometryError as error:
        scene, caveat = None, f"; the answer is unchecked: {error}"
    print_warnings(scene.notes if scene else ())
    solver = IKSolver(
        chain,
        position,
        orientation,
        position_only=position_only,
        free_axis=arguments.free_axis,
        max_joint_change=arguments.max_joint_change,
        nearest=arguments.nearest,
        rest_posture=arguments.rest_posture,
        scene=scene,
    )
    result = solver.solve(T_base_goal, arguments.seed)
    message = solver.explain(result) + caveat
    if arguments.json:
        fields = {
            "success": result.success,
            "status": result.status.name,
            "message": message,
            "joint_names": chain.joint_names,
            "q": result.q.tolist(),
            "position_error": result.position_error,
            "orientation_error": result.orientation_error,
            "iterations": result.iterations,
            "collision_checked": scene is not None,
            "colliding": result.colliding,
        }
        print(json.dumps(fields, indent=2))
    else:
        print(f"{result.status.name}: {message}")
        width = max(map(len, chain.joint_names))
        for name, value in zip(chain.joint_names, result.q, strict=True):
            print(f"  {name:{width}}  {value: .6f}")
    return 0 if result.success else 1
