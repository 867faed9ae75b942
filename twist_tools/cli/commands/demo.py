"""Run the real nodes on a simulated arm, and check what they answer.

The nodes run on loopback, in a ROS domain of their own. The exit status is 1 if a result is wrong.
Without ROS, one motion is simulated as by `reach`.
"""

import argparse
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from twist_tools import DEMO_URDF, Chain, spatial
from twist_tools.cli.commands import reach
from twist_tools.cli.nodes import NO_ROS, ros_is_installed
from twist_tools.spatial import FloatArray

# A busy machine may hold the simulated arm up for longer than a real one would be allowed.
PATIENCE = {"joint_state_timeout": 2.0, "max_clock_offset": 2.0}
SPEEDS = {"max_linear_speed": 0.8, "max_angular_speed": 2.0}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--urdf", default=DEMO_URDF, help="a URDF or .xacro file (default: the demo arm)")
    add("--base", metavar="LINK", help="the chain's first link (default: the root)")
    add("--tip", metavar="LINK", help="the chain's last link (default: the only end)")
    add("--no-collisions", action="store_true", help="check none, as for a URDF without its meshes")


def run(arguments: argparse.Namespace) -> int:
    urdf = Path(arguments.urdf).expanduser().resolve()
    chain = Chain.from_urdf(urdf, arguments.base, arguments.tip)
    goals = _goals(chain)
    if ros_is_installed():
        return _with_ros(urdf, chain, goals, not arguments.no_collisions)
    return _without_ros(urdf, chain, goals[0], not arguments.no_collisions)


def _goals(chain: Chain) -> list[FloatArray]:
    """Return poses that any arm can reach: those of joint positions near where it starts."""
    from twist_tools.control.simulation import bent_pose

    turns = 2.0 * np.arange(3)[:, None] + np.arange(chain.dof)
    q = bent_pose(chain) + np.where(chain.prismatic, 0.02, 0.15) * np.cos(turns)
    return list(chain.pose(np.clip(q, chain.lower, chain.upper)))


def _with_ros(urdf: Path, chain: Chain, goals: list[FloatArray], checked: bool) -> int:
    from twist_tools.cli.processes import private_domain, start_node
    from twist_tools.cli.tour import MODES, Tour
    from twist_tools.ros.common.probe import Probe

    arm = {"urdf": urdf, "base_link": chain.base, "tip_link": chain.tip}
    checking = {"collision_checking": checked}
    with ExitStack() as stack:
        domain = stack.enter_context(private_domain())
        print(f"Starting the nodes on loopback, in ROS domain {domain}.", flush=True)
        nodes = [
            stack.enter_context(start_node("sim_arm", arm)),
            stack.enter_context(start_node("clik_server", arm | PATIENCE | SPEEDS | checking)),
        ]
        for mode in MODES:
            twists = {"target_frames": [chain.base], "output_topics": [mode], "mode": mode}
            node = start_node("twist_transformer", twists, "-r", f"__node:={mode}")
            nodes.append(stack.enter_context(node))
        probe = stack.enter_context(Probe("demo"))
        for node in nodes:
            probe.create_timer(0.2, node.check_alive)
        try:
            right = Tour(probe, chain).run(goals, with_wall=urdf == DEMO_URDF.resolve())
        except (TimeoutError, ChildProcessError) as error:
            print(f"twist-tools demo: {error}", file=sys.stderr)
            right = False
        if not right:
            print("FAILED. The nodes said:", *(n.output for n in nodes), sep="\n", file=sys.stderr)
            return 1
    print("\nEvery result is right.")
    return 0


def _without_ros(urdf: Path, chain: Chain, T_base_goal: FloatArray, checked: bool) -> int:
    print(f"The nodes cannot run here: {NO_ROS}.\nSimulating one motion without them.\n")
    words = [str(urdf), f"--base={chain.base}", f"--tip={chain.tip}", "--allow-reconfigure"]
    words += [] if checked else ["--no-collisions"]
    words += ["--xyz", *map(str, T_base_goal[:3, 3])]
    words += ["--quat", *map(str, spatial.quat_xyzw(T_base_goal))]
    parser = argparse.ArgumentParser()
    reach.configure(parser)
    return reach.run(parser.parse_args(words))
