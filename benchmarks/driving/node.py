"""Whether clik_server holds its rate on one core, also while it serves IK and plans goals."""

import os
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
from std_msgs.msg import Float64MultiArray
from twist_tools_msgs.srv import MoveToPose, SolveIK

from benchmarks.tables import progress, table, verdict
from support.controllers import Recorder
from support.rig import Rig
from support.robots import random_configurations
from twist_tools import spatial
from twist_tools.cli.processes import private_domain, start_node
from twist_tools.ros.common.probe import Probe
from twist_tools.ros.messages.geometry import pose_stamped


def pin_to(pid, cores):
    for thread in Path(f"/proc/{pid}/task").iterdir():
        with suppress(ProcessLookupError):  # it has just ended
            os.sched_setaffinity(int(thread.name), cores)


def cpu_seconds(pid):
    return time.clock_gettime(~pid << 3 | 2)  # Linux's clock of a process's CPU time


def loads(rig):
    """Return for each kind of load a client, and the requests that it sends one after another."""
    poses = rig.chain.pose(random_configurations(rig.chain, 100, 9))
    solver = rig.probe.connect(SolveIK, "/clik_server/solve_ik")
    # Inside the arm's own base: no bound proves that out of reach, so the whole budget is spent.
    hopeless = pose_stamped(spatial.pose([0, 0, 0.09], rpy=[0.1, 0, 0]))
    return {
        "none": (None, []),
        "IK": (solver, [SolveIK.Request(goal=pose_stamped(T)) for T in poses]),
        "IK that fails": (solver, [SolveIK.Request(goal=hopeless)]),
        "goals that are refused": (rig.mover, [MoveToPose.Request(goal=hopeless)]),
    }


def measure(rig, rate, client, requests, seconds, sent):
    probe, pid = rig.probe, rig.server.popen.pid
    home = rig.pose()
    motion = rig.send(rig.shifted(0, 0.02 * (seconds + 2), 0))
    rig.wait_for_travel(0.002)
    sent.take()
    began, cpu, calls, solved = time.monotonic(), cpu_seconds(pid), 0, 0
    while time.monotonic() < began + seconds:
        if client:
            solved += probe.call(client, requests[calls % len(requests)]).success
            calls += 1
        else:
            probe.spin_for(0.1)
    cpu, periods = cpu_seconds(pid) - cpu, 1e-6 * np.diff(sent.sending_times())
    assert not motion.done() and rig.move(home).success
    assert bool(solved) == (len(requests) > 1)  # a lone request is a hopeless one
    achieved = 1e3 / periods.mean()
    jitter = np.percentile(abs(periods - 1e3 / rate), [50, 99, 100])
    return [
        f"{calls / seconds:.0f}",
        verdict(f"{achieved:.1f} Hz", achieved >= 0.99 * rate),
        " / ".join(f"{value:.2f}" for value in jitter),
        f"{100 * cpu / seconds:.0f} %",
    ]


def report(share):
    rows = []
    cores = os.sched_getaffinity(0)
    own = {max(cores)}
    for rate in (100, 500):
        with private_domain(), ExitStack() as stack:
            probe = stack.enter_context(Probe())
            rig = Rig(
                lambda *node: stack.enter_context(start_node(*node)),
                probe,
                "ur5",
                both={"command_type": "position", "rate": float(rate)},
                max_linear_speed=0.02,
            )
            probe.destroy_subscription(rig.command_subscription)
            sent = Recorder(probe, Float64MultiArray, "/joint_commands")
            pin_to(rig.server.popen.pid, own)
            for pid in (rig.arm.popen.pid, os.getpid()):
                pin_to(pid, cores - own or own)
            stack.callback(pin_to, os.getpid(), cores)
            for load, (client, requests) in loads(rig).items():
                progress(f"the node at {rate} Hz, load: {load}")
                seconds = max(1.5, 5 * share)
                rows.append([rate, load, *measure(rig, rate, client, requests, seconds, sent)])
    table(
        "clik_server on one core, driving a UR5 by positions (target: 99 % of the rate)",
        ["rate (Hz)", "load", "calls/s", "achieved", "jitter: median / 99 % / worst (ms)", "CPU"],
        rows,
    )
