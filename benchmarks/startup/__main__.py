"""Time each command, and each node's start, on a small and a large robot.

A command is timed as a whole process. A node is timed from its launch until another process sees
its last topic, so that includes DDS discovery. Each figure is the best of three. The first row of
each table is the floor: Python with NumPy, and a node that does nothing.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.tables import progress, table
from support.robots import ARMS, Arm
from support.urdfs import joint, robot
from twist_tools import spatial
from twist_tools.cli.processes import Process, private_domain, start_node
from twist_tools.control.simulation import bent_pose
from twist_tools.ros.common.probe import Probe

EMPTY_NODE = (
    "import rclpy, std_msgs.msg as m; rclpy.init(); node = rclpy.create_node('empty'); "
    "node.create_publisher(m.Empty, 'ready', 1); rclpy.spin(node)"
)


def crowd(folder):
    """Return one arm of a robot that has 100, of ten joints each."""
    axes = "0 0 1", "0 1 0", "1 0 0"
    joints = [
        joint(f"j{a}_{i}", f"l{a}_{i - 1}" if i else "base", f"l{a}_{i}", axis=axes[i % 3])
        for a in range(100)
        for i in range(10)
    ]
    path = Path(folder, "crowd.urdf")
    path.write_text(robot(*joints))
    return Arm(path, "base", "l0_9")


def command_time(words, folder):
    began = time.perf_counter()
    subprocess.run([sys.executable, *map(str, words)], cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - began


def commands(arm):
    chain = arm.chain()
    T = chain.pose(bent_pose(chain) + 0.1 * ~chain.prismatic)
    goal = ["--xyz", *T[:3, 3], "--quat", *spatial.quat_xyzw(T)]
    main, where = ["-m", "twist_tools.cli.main"], [arm.urdf, "--base", arm.base, "--tip", arm.tip]
    reach = [*main, "reach", *where, *goal, "--allow-reconfigure"]
    return {
        "`python -c 'import numpy'`": ["-c", "import numpy"],
        "`inspect`": [*main, "inspect", *where],
        "`ik`": [*main, "ik", *where, *goal],
        "`reach`": reach,
        "`reach --plot`": [*reach, "--plot", "motion.png"],
        "`demo`": [*main, "demo", "--urdf", *where],
    }


def nodes(arm):
    targets = list(arm.chain().robot.links)[:100]
    relay = {"target_frames": targets}
    return {
        "an empty rclpy node": (lambda: Process([sys.executable, "-c", EMPTY_NODE]), "/ready"),
        "`clik_server`": (lambda: start_node("clik_server", arm.parameters), "/clik_server/status"),
        "`sim_arm`": (lambda: start_node("sim_arm", arm.parameters), "/tf_static"),
        "`twist_transformer`, a target for each link up to 100": (
            lambda: start_node("twist_transformer", relay),
            "/diagnostics",
        ),
    }


def node_time(launch, topic):
    with private_domain(), Probe() as probe:
        began = time.perf_counter()
        with launch():
            probe.wait_for(lambda: probe.count_publishers(topic), topic)
            return time.perf_counter() - began


def report(title, arms, jobs_of, measure, repeats):
    columns = []
    for name, arm in arms.items():
        progress(f"{title}: {name}")
        jobs = jobs_of(arm)
        columns.append([min(measure(job) for _ in range(repeats)) for job in jobs.values()])
    rows = [
        [job, *(f"{t:.2f} s" for t in times)] for job, *times in zip(jobs, *columns, strict=True)
    ]
    table(title, ["", *arms], rows)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.startup", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="time each once")
    repeats = 1 if parser.parse_args().quick else 3
    with tempfile.TemporaryDirectory() as folder:
        arms = {"demo arm, 8 links": ARMS["demo"], "PR2": ARMS["pr2"], "1,001 links": crowd(folder)}
        report("Commands", arms, commands, lambda words: command_time(words, folder), repeats)
        report("Node start-up", arms, nodes, lambda job: node_time(*job), repeats)


if __name__ == "__main__":
    main()
