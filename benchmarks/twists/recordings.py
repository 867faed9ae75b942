"""`twist-tools convert` against a script, and `VelocityFit` on a real flight."""

import subprocess
import sys
from collections import deque
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.tables import progress, table, verdict
from benchmarks.twists.load import NEAR, TfStream, sample
from twist_tools import spatial
from twist_tools.bags.reading import open_recording, recode
from twist_tools.bags.writing import create
from twist_tools.frames import VelocityFit
from twist_tools.relay.kinds import KINDS, TF_TYPE
from twist_tools.relay.wire import decode, encode, encode_transform

# Runs a module, and prints its costs. getrusage's peak would include this process's.
MEASURED = """
import atexit, re, runpy, sys, time
peak = lambda: int(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1]) / 1024
atexit.register(lambda: print(time.process_time(), peak()))
runpy.run_module(sys.argv.pop(1), run_name="__main__")
"""
SOURCE, TARGET = NEAR[0], "base"
STEP = 5_000_000  # ns; the messages come at 200 Hz


def record(path, kind, count, moving_frames):
    """Write messages and, with every fourth, tf. Without moving frames, the mount is static."""
    ids, numbers = sample(kind, SOURCE)
    stream = TfStream(moving_frames or 1)
    with create(path) as sink:
        write = sink.advertise(f"/{kind.topic}", kind.type_name)
        tf = sink.advertise("/tf" if moving_frames else "/tf_static", TF_TYPE)
        if not moving_frames:
            tf(STEP, encode_transform(0, TARGET, SOURCE, np.array([0.3, 0, 0.5, 0, 0.6, 0, 0.8])))
        for index in range(count):
            stamp = STEP * (index + 1)
            if moving_frames and index % 4 == 0:
                tf(stamp, stream.at(index // 4, stamp + 3 * STEP * (index > 0)))
            write(stamp, encode(stamp, ids, numbers))


def cost(*command):
    """Return a Python process's CPU seconds and peak memory in MB."""
    command = [sys.executable, "-c", MEASURED, *map(str, command)]
    run = subprocess.run(command, stdout=subprocess.PIPE, check=True)
    return tuple(map(float, run.stdout.split()[-2:]))


def ours(bag, output, kind):
    options = "-p", f"input_topic:=/{kind.topic}", "-p", f"target_frames:={TARGET}"
    options += "-p", "subtract_frame_motion:=false"  # which the script does not do
    return cost("twist_tools.cli.main", "convert", bag, output, *options)


def first_and_last(path, kind, count):
    """Return the numbers of those two messages, of a bag that must have `count`."""
    with open_recording(path) as recording:
        messages = (bytes(row[2]) for row in recording.messages(recording.connections, False))
        first = next(messages)
        ((found, last),) = deque(enumerate(messages, 2), maxlen=1)
    assert found == count, f"{found:,} of {count:,} messages were written"
    numbers = np.array([decode(data, kind, recode)[2] for data in (first, last)])
    if kind is KINDS["odometry"]:  # a quaternion has either sign
        numbers[:, 3:7] *= np.sign(numbers[:, 6:7])
    return numbers


def converting(quick):
    rows, count = [], 40_000 if quick else 120_000
    for name, moving_frames in ("odometry", 0), ("odometry", 30), ("twist_stamped", 30):
        progress(f"convert {name}")
        kind = KINDS[name]
        with TemporaryDirectory() as folder:
            bag, first, second = (Path(folder, name) for name in "abc")
            record(bag, kind, count, moving_frames)
            fast = ours(bag, first, kind)[0]
            slow = cost("benchmarks.twists.bag_baseline", bag, second, f"/{kind.topic}", TARGET)[0]
            np.testing.assert_allclose(
                *(first_and_last(p, kind, count) for p in (first, second)), atol=1e-9
            )
        tf = f"{moving_frames} moving frames" if moving_frames else "a static mount"
        ratio = verdict(f"{slow / fast:.1f}×", slow >= 5 * fast)
        rows.append([f"`{name}`, {tf}", f"{fast:.1f} s", f"{slow:.1f} s", ratio])
    table(f"`convert`, CPU for {count:,} messages", ["bag", "ours", "script", "ratio (5×)"], rows)

    rows, kind = [], KINDS["odometry"]
    for count in (20_000, 80_000) if quick else (70_000, 230_000, 700_000):
        progress(f"convert {count:,} messages")
        with TemporaryDirectory() as folder:
            bag = Path(folder, "in.mcap")
            record(bag, kind, count, 30)
            seconds, memory = ours(bag, Path(folder, "out"), kind)
            first_and_last(Path(folder, "out"), kind, count)
            size = bag.stat().st_size / 1e6
        rows.append(
            [
                f"{size:,.0f} MB",
                f"{seconds:.1f} s",
                f"{size / seconds:.0f} MB/s",
                f"{memory:.0f} MB",
            ]
        )
    table("`convert` against the bag's size", ["bag", "CPU", "rate", "peak memory"], rows)


def euroc(path):
    """Compare with the velocities in a EuRoC ground truth file, after adding 0.5 mm of noise."""
    data = np.loadtxt(path, delimiter=",")
    stamps = np.loadtxt(path, np.int64, delimiter=",", usecols=0)
    times, truth = 1e-9 * (stamps - stamps[0]), data[:, 8:11]
    xyz = data[:, 1:4] + np.random.default_rng(0).normal(0, 5e-4, truth.shape)
    poses = spatial.pose(xyz, quat_xyzw=data[:, [5, 6, 7, 4]])
    fit = VelocityFit()
    twists = np.array([fit.add(*pair) for pair in zip(stamps, poses, strict=True)][50:])
    turned_back = poses[50:] @ spatial.exp6(-fit.delay * twists)
    fitted = np.einsum("nij,nj->ni", turned_back[:, :3, :3], twists[:, :3])
    steps = round(2 * fit.delay / np.median(np.diff(times)))
    plain = (xyz[50:] - xyz[50 - steps : -steps]) / (times[50:] - times[50 - steps : -steps])[
        :, None
    ]
    then = np.column_stack([np.interp(times[50:] - fit.delay, times, column) for column in truth.T])
    errors = [1e3 * np.sqrt(np.square(v - then).sum(1).mean()) for v in (fitted, plain)]
    ratio = verdict(f"{errors[0] / errors[1]:.2f}", errors[0] <= 0.5 * errors[1])
    row = [f"{1e3 * fit.delay:.1f} ms", *(f"{error:.1f} mm/s" for error in errors), ratio]
    table("RMS error of a velocity", ["delay", "ours", "plain difference", "ratio (0.5)"], [row])
