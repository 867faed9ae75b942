"""Whether clik_server holds 500 Hz on a quarter of a core, on a stream among 20 objects."""

import os
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import yaml
from std_msgs.msg import Float64MultiArray

from benchmarks.driving.node import cpu_seconds, pin_to
from benchmarks.servo.cost import STEP, surroundings, targets
from benchmarks.tables import progress, table, verdict
from support.controllers import Recorder
from support.rig import Rig
from support.robots import ARMS
from support.streams import READY
from twist_tools import spatial
from twist_tools.cli.processes import private_domain, start_node
from twist_tools.ros.common.probe import Probe
from twist_tools.ros.messages.geometry import pose_stamped

RATE = 500


def scene_text(objects):
    entries = {}
    for i, (kind, dimensions, T) in enumerate(objects):
        sizes = list(map(float, dimensions))
        shape = (
            {"size": sizes}
            if kind == "box"
            else dict(zip(("radius", "length"), sizes, strict=False))
        )
        pose = {"xyz": T[:3, 3].tolist(), "quat_xyzw": spatial.quat_xyzw(T).tolist()}
        entries[f"object {i}"] = {kind: shape, **pose}
    return yaml.safe_dump({"objects": entries})


def row(name, seconds):
    progress(f"the node: {name}")
    chain, q = ARMS[name].chain(), READY[name]
    path = targets(chain, q, round((2 * seconds + 6) / STEP))
    cores = os.sched_getaffinity(0)
    own = {max(cores)}
    with private_domain(), ExitStack() as stack:
        file = Path(stack.enter_context(tempfile.TemporaryDirectory()), "scene.yaml")
        file.write_text(scene_text(surroundings(chain, q, path)))
        probe = stack.enter_context(Probe())
        rig = Rig(
            lambda *node: stack.enter_context(start_node(*node)),
            probe,
            name,
            both={"command_type": "position", "rate": float(RATE)},
            arm={"initial_positions": q},
            scene=str(file),
        )
        probe.destroy_subscription(rig.command_subscription)
        pid = rig.server.popen.pid
        pin_to(pid, own)
        for other in (rig.arm.popen.pid, os.getpid()):
            pin_to(other, cores - own or own)
        stack.callback(pin_to, os.getpid(), cores)
        messages, began = list(map(pose_stamped, path)), time.monotonic()
        with rig.streaming(lambda: messages[int((time.monotonic() - began) / STEP)]):
            time.sleep(1.0)
            poses = [rig.pose()]
            cpu = cpu_seconds(pid)
            time.sleep(seconds)
            cpu = (cpu_seconds(pid) - cpu) / seconds
            poses.append(rig.pose())
            # A second reader adds to the node's work, so the rate is taken afterward.
            sent = Recorder(probe, Float64MultiArray, "/joint_commands")
            time.sleep(1.0)
            sent.take()
            time.sleep(seconds)
            periods = 1e-9 * np.diff(sent.sending_times())
            poses.append(rig.pose())
        log = rig.server.output
    travels = np.linalg.norm(np.diff(poses, axis=0)[:, :3, 3], axis=1)
    assert travels.min() > 0.05 * chain.reach.size, f"it has moved by only {travels} m:\n{log}"
    assert periods.sum() > 0.95 * seconds, "the stream has ended"
    achieved = 1 / periods.mean()
    return [
        name,
        verdict(f"{achieved:.1f} Hz", achieved >= 0.99 * RATE),
        verdict(f"{100 * cpu:.1f} %", cpu <= 0.25),
    ]


def report(share, arms):
    table(
        "clik_server at 500 Hz among 20 objects, on targets at 100 Hz (target: 25 % of a core)",
        ["arm", "achieved", "CPU"],
        [row(name, max(2.0, 5 * share)) for name in arms],
    )
