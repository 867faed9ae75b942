"""Print a URDF's tree, its chain and limits, what is checked for collisions, and any warnings."""

import argparse
import math
from collections import Counter
from collections.abc import Iterator

from twist_tools.cli.arguments import (
    add_chain_arguments,
    add_scene_arguments,
    chain_from,
    robot_from,
    scene_from,
)
from twist_tools.collision import Scene
from twist_tools.errors import GeometryError
from twist_tools.kinematics import Chain, Joint, Robot

MAX_INDENT = 40  # characters; deeper branches line up there
SAMPLES = 1000


def configure(parser: argparse.ArgumentParser) -> None:
    add_chain_arguments(parser)
    add_scene_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    robot = robot_from(arguments)
    print(f"robot {robot.name}: {len(robot.links)} links, {len(robot.joints)} joints\n")
    print(*tree_lines(robot), sep="\n", end="\n\n", flush=True)
    if not arguments.tip and len(tips := robot.moving_ends(arguments.base)) > 1:
        print(f"Choose a chain with --tip. The tree ends in: {', '.join(tips)}")
        warnings = robot.warnings + robot.faults
    else:
        chain = chain_from(arguments, robot)
        print(*chain_lines(chain), sep="\n")
        warnings = list(chain.warnings)
        try:
            if scene := scene_from(arguments, chain):
                print("", *scene_lines(scene), sep="\n")
                warnings += scene.notes
        except GeometryError as error:
            warnings.append(str(error))
    for warning in warnings:
        print(f"warning: {warning}")
    return 0


def tree_lines(robot: Robot) -> Iterator[str]:
    """Yield a line for each link. An only child stays in its parent's column."""
    seen = set()
    pending = [(root, root, "", "") for root in reversed(robot.roots)]
    while pending:
        link, text, lead, indent = pending.pop()
        yield lead + text
        below = [] if link in seen else robot.joints_below(link)
        seen.add(link)
        for joint in reversed(below):
            marks = ("`- ", "   ") if joint is below[-1] else ("|- ", "|  ")
            first, rest = marks if below[1:] else ("", "")
            text = f"{joint.child}  ({describe(joint)})"
            pending.append((joint.child, text, indent + first, (indent + rest)[:MAX_INDENT]))


def describe(joint: Joint) -> str:
    return f"{joint.name}, {joint.kind}" + (f", mimics {joint.mimics}" if joint.mimics else "")


def chain_lines(chain: Chain) -> Iterator[str]:
    yield f"chain {chain.base} to {chain.tip}: {chain.dof} joints"
    width = max(map(len, ("joint", *chain.joint_names)))
    headings = "lower", "upper", "velocity", "acceleration"
    yield f"  {'joint':{width}}  unit" + "".join(f"{heading:>14}" for heading in headings)
    columns = chain.lower, chain.upper, chain.velocity_limits, chain.acceleration_limits
    for name, prismatic, *limits in zip(chain.joint_names, chain.prismatic, *columns, strict=True):
        cells = (f"{limit:14.6g}" if math.isfinite(limit) else f"{'none':>14}" for limit in limits)
        yield f"  {name:{width}}  {'m' if prismatic else 'rad':4}" + "".join(cells)
    centre = ", ".join(f"{round(value, 3) + 0.0:g}" for value in chain.reach.tip.centre)
    if math.isfinite(chain.reach.tip.radius):
        yield f"the tip stays within {chain.reach.tip.radius:.3f} m of ({centre})"


def scene_lines(scene: Scene) -> Iterator[str]:
    floor = "a floor" if scene.floor else "no floor"
    yield f"collisions: {len(scene.links)} links with shapes, {len(scene.objects)} objects, {floor}"
    yield "  not checked: links that the chain does not move against each other, and these pairs"
    for (a, b), reason in scene.skipped.items():
        yield f"    {a} and {b}: {reason}"
    snapshot = scene.snapshot()
    contacts = [snapshot.touching(q) for q in scene.chain.random_configurations(SAMPLES)]
    counts = Counter(filter(None, contacts))
    yield f"  {counts.total()} of {SAMPLES} random configurations collide"
    for (a, b), count in counts.most_common(3):
        yield f"    {a} and {b}: {count}"
