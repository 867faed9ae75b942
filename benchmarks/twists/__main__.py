"""Time twist_transformer and the drop-in against what users write without them.

The baseline (baseline.py) deserialises each message and applies a NumPy adjoint. Each relay runs
as a process of its own, over DDS on loopback, with the same QoS; they take turns.
The load is 30 moving transforms
at 200 Hz, messages at 500 Hz, and three targets that are one to three transforms away. CPU is
that of all the relay's threads. Latency runs from before an input is published until DDS has
delivered an output. A rate is without loss if every output has come 0.1 s after the last input.
For odometry the node also subtracts the frames' motion, which the baseline does not.
"""

import argparse
import timeit
from contextlib import ExitStack
from importlib.util import find_spec

import numpy as np

from benchmarks.tables import progress, table, verdict
from benchmarks.twists import baseline, recordings
from benchmarks.twists.load import FAR, NEAR, four_inputs, loaded, take_turns
from support.soak import memory_mb
from support.twists import make, six_of, transform
from twist_tools import FrameTree, spatial, tf2_geometry_msgs
from twist_tools.relay.kinds import KINDS
from twist_tools.ros.messages.recoding import message_class

RATE = 500
PLAIN_KINDS = baseline.KINDS.keys() - {"imu", "accel_stamped"}  # which need no earlier messages


def versus(name, ours, theirs, unit, target, more_is_better=False):
    ratio = ours / max(theirs, 1e-9) if more_is_better else theirs / ours
    figures = [f"{value:,.{0 if value >= 100 else 1}f} {unit}" for value in (ours, theirs)]
    return [name, *figures, f"{target:g}×", verdict(f"{ratio:.2f}×", ratio >= target)]


def relays(kind, quick, route=NEAR, cpu_only=False, slowdown=1):
    progress(kind)
    names = ["ours", "default"]
    if find_spec("rclpy.experimental"):
        names += ["events", "bytes"] if kind in PLAIN_KINDS else ["events"]
    with ExitStack() as stack:
        loads = [
            stack.enter_context(loaded(name, kind, 30, 200 / slowdown, route)) for name in names
        ]
        runs = dict(
            zip(
                names,
                take_turns(loads, RATE / slowdown, 4 if quick else 10),
                strict=True,
            )
        )
        search = (1.0, 1) if quick else (1.2, 2)
        starts = zip(loads, () if cpu_only else (8000, 1000), strict=False)
        rates = [load.highest_rate(rate, *search) for load, rate in starts]
    ours, default = runs["ours"], runs["default"]
    rows = [versus("CPU", 100 * ours.cpu, 100 * default.cpu, "%", 6 if kind in PLAIN_KINDS else 5)]
    if "events" in runs:
        name = "CPU, baseline on the events executor"
        rows.append(versus(name, 100 * ours.cpu, 100 * runs["events"].cpu, "%", 2.5))
    if "bytes" in runs:
        least = runs["bytes"].cpu
        cells = (
            f"{100 * ours.cpu:.1f} %",
            f"{100 * least:.1f} %",
            "",
            f"{ours.cpu / least:.2f}× more",
        )
        rows.append(["CPU, against passing the bytes on unread", *cells])
    for name, rank in ("median", 50), ("99th percentile", 99):
        times = (1e6 * np.percentile(run.latencies, rank) for run in (ours, default))
        rows.append(versus(f"latency, {name}", *times, "µs", 2))
    if rates:
        rows.append(versus("highest rate without loss", *rates, "Hz", 3, True))
    title = f"`{kind}`" + ", targets three to nine transforms away" * (route is FAR)
    table(title, ["measure", "ours", "baseline", "target", "ratio"], rows)


def microseconds(function, *arguments):
    return min(timeit.repeat(lambda: function(*arguments), number=1000, repeat=5)) * 1e3


def functions():
    six, T = [0.4, -0.1, 0.2, 0.1, 0.3, -0.5], spatial.pose([0.3, 0.1, 0.5], rpy=[0.4, -0.2, 1.1])
    arguments = make(six, "camera", 5), transform("base", "camera", T)
    rivals = tf2_geometry_msgs.do_transform_twist_stamped, baseline.do_transform_twist_stamped
    np.testing.assert_allclose(*(six_of(rival(*arguments)) for rival in rivals))
    times = np.min([[microseconds(rival, *arguments) for rival in rivals] for _ in range(5)], 0)
    row = versus("`do_transform_twist_stamped`", *times, "µs", 2)
    table("The drop-in", ["measure", "ours", "NumPy recipe", "target", "ratio"], [row])

    tree = FrameTree()
    for step, link in np.ndindex(1000, 6):
        tree.insert(
            f"{link}", f"{link + 1}", T @ spatial.exp6(np.full(6, step / 1e3)), step * 10**7
        )
    calls = {
        f"`do_transform_twist`, `{name}`": (
            tf2_geometry_msgs.do_transform_twist,
            make(six, "camera", 5, message_class(kind.type_name)),
            arguments[1],
        )
        for name, kind in KINDS.items()
        if kind.transform and name != "accel_stamped"
    } | {
        "`transform_twist`, six moving edges": (
            tf2_geometry_msgs.transform_twist,
            tree,
            make(six, "6", 5 * 10**9 + 1),
            "0",
        ),
        "`FrameTree.lookup`, six moving edges": (tree.lookup, "0", "6", 5 * 10**9 + 1),
        "`FrameTree.twist`, six moving edges": (tree.twist, "6", "0", 5 * 10**9 + 1),
    }
    rows = [[name, f"{microseconds(*call):.1f} µs"] for name, call in calls.items()]
    table("Single calls", ["call", "time"], rows)


def scaling(quick):
    progress("scaling")
    counts = 30, 165, 300
    with ExitStack() as stack:
        nodes = [stack.enter_context(loaded("ours", "twist_stamped", n, 100)) for n in counts]
        loads = [100 * run.cpu for run in take_turns(nodes, 10, 2 if quick else 5, 1.0)]
    linear = loads[2] / counts[2] <= loads[1] / counts[1] <= loads[0] / counts[0]
    row = [*(f"{cpu:.2f} %" for cpu in loads), verdict(f"{loads[2] / loads[0]:.1f}×", linear)]
    header = [*(f"{count} frames" for count in counts), "growth (at most linear)"]
    table("CPU, with tf at 100 Hz and messages at 10 Hz", header, [row])


def inputs(quick):
    progress("inputs")
    with four_inputs(["abcd"]) as one, four_inputs("abcd") as four:
        loads = [100 * run.cpu for run in take_turns([one, four], 100, 4 if quick else 10)]
    header = ["measure", "one node", "four nodes", "target", "ratio"]
    table("Four inputs at 100 Hz", header, [versus("CPU", *loads, "%", 2)])


def soak(minutes=10):
    rows, sizes = [], []
    with loaded("ours", "twist_stamped", 300, 100) as load:
        for minute in range(1, minutes + 1):
            progress(f"minute {minute}")
            run = load.run(RATE, 60, grace=1.0)
            sizes.append(memory_mb(load.process))
            rows.append([str(minute), f"{sizes[-1]:.1f} MB", f"{run.cpu:.1%}", str(run.lost)])
    header = ["minute", "memory", "CPU", "outputs lost"]
    table(f"300 frames at 100 Hz, messages at {RATE} Hz", header, rows)
    growth = sizes[-1] / sizes[0] - 1
    print(f"\nGrowth of memory (target: under 2%): {verdict(f'{growth:.1%}', growth < 0.02)}")


def main():
    parts = [
        *baseline.KINDS,
        "pose_stamped",
        "tf",
        "far",
        "inputs",
        "functions",
        "scaling",
        "convert",
    ]
    parser = argparse.ArgumentParser(prog="python -m benchmarks.twists", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="shorter runs, rougher figures")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts, help="the parts to run")
    parser.add_argument("--soak", action="store_true", help="run the ten-minute soak instead")
    parser.add_argument("--cpu-only", action="store_true", help="skip the search for the top rate")
    parser.add_argument(
        "--slowdown", type=float, default=1, help="divide the rates, if the baseline cannot keep up"
    )
    parser.add_argument("--euroc", metavar="CSV", help="instead, judge VelocityFit on ground truth")
    arguments = parser.parse_args()
    if arguments.euroc:
        return recordings.euroc(arguments.euroc)
    if arguments.soak:
        return soak()
    tf = "tf2_ros" if find_spec("tf2_ros") else "the latest transforms in a dict"
    print(f"## Twists\n\nThe baseline uses {tf}.")
    for part in arguments.only:
        if part == "functions":
            functions()
        elif part == "scaling":
            scaling(arguments.quick)
        elif part == "inputs":
            inputs(arguments.quick)
        elif part == "convert":
            recordings.converting(arguments.quick)
        elif part == "far":
            relays("twist_stamped", arguments.quick, FAR, arguments.cpu_only, arguments.slowdown)
        else:
            relays(part, arguments.quick, NEAR, arguments.cpu_only, arguments.slowdown)


if __name__ == "__main__":
    main()
