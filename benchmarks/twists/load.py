"""Feeds a relay with transforms and messages, and measures what it costs and gives."""

import sys
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import reduce
from pathlib import Path

import numpy as np
from rclpy.serialization import serialize_message
from tf2_msgs.msg import TFMessage

from benchmarks.tables import progress
from benchmarks.twists.recipes import adjoint, centred
from support.twists import SECOND, transform
from twist_tools import spatial
from twist_tools.cli.processes import Process, private_domain, start_node
from twist_tools.relay.kinds import ACCELERATION, IMU, KINDS, ODOMETRY, TF, WRENCH
from twist_tools.relay.wire import decode, encode
from twist_tools.ros.common.probe import Probe
from twist_tools.ros.messages.recoding import message_class, recode

NEAR = "link_2", ["link_1", "link_0", "base"]  # a source, and targets 1 to 3 transforms away
FAR = "link_5", ["base", "link_2", "link_8"]  # 3 to 9
ROOT = str(Path(__file__).parents[2])
SIX = [0.4, -0.1, 0.2, 0.1, 0.3, -0.5]
LEAD_IN = 0.08  # s of input that is not measured, in which the fits fill their windows
LAG = SECOND // 20  # of a message's stamp behind tf, so that no relay has to wait for it
DEPTH = 4000  # of the subscriptions to the outputs
MARK = 0x12345678  # seconds, by which the stamps are found in the bytes


class TfStream:
    """Arms of six moving links on one base. The bytes are made once and stamped in place."""

    def __init__(self, count):
        rng = np.random.default_rng(0)
        xyz, rpy = rng.uniform(-0.5, 0.5, size=(2, count, 3))
        names = [(f"link_{i - 1}" if i % 6 else "base", f"link_{i}") for i in range(count)]
        self._phases, self._poses = [], []
        self.held = None  # a phase at which the links stand still
        for phase in range(8):
            poses = spatial.pose(xyz, rpy=rpy + 0.01 * np.sin(phase * np.pi / 4))
            edges = [
                transform(*pair, T, MARK * SECOND) for pair, T in zip(names, poses, strict=True)
            ]
            self._poses.append(poses)
            self._phases.append(bytearray(serialize_message(TFMessage(transforms=edges))))
        self._seconds = np.flatnonzero(np.frombuffer(self._phases[0], np.uint32) == MARK)
        assert len(self._seconds) == count

    def at(self, index, stamp):
        data = self._phases[index % 8 if self.held is None else self.held]
        words = np.frombuffer(data, np.uint32)
        words[self._seconds], words[self._seconds + 1] = divmod(stamp, SECOND)
        return bytes(data)

    def held_pose(self, frame):
        """Return T_base_frame."""
        if frame == "base":
            return np.eye(4)
        i = int(frame.removeprefix("link_"))
        return reduce(np.matmul, self._poses[self.held][i - i % 6 : i + 1])


@dataclass
class Run:
    cpu: float  # of one core
    rate: float  # of the input, as sent
    lost: int
    latencies: np.ndarray  # s, from before the input is published until an output has arrived


def sample(kind, source):
    """Return a message's frame ids and numbers."""
    numbers = np.zeros(kind.number_count)
    if kind is IMU:
        numbers[3], numbers[13:16], numbers[25:28] = 1.0, SIX[3:], SIX[:3]
        numbers[16:25:4] = numbers[28::4] = 0.01
    elif kind is ODOMETRY:
        numbers[6], numbers[43:49] = 1.0, SIX
    elif kind.transform:
        numbers[:6] = SIX
    else:
        numbers[6:7] = 1.0
    has_pose = kind is ODOMETRY or not kind.transform
    return ["odom", source][: kind.id_count] if has_pose else [source] * kind.id_count, numbers


def expected(kind, numbers, T):
    """Return where an output's vectors are, and their values. T is T_target_source, at rest."""
    if kind is IMU:
        return np.r_[25:28, 13:16], np.hstack(centred(T, SIX[:3], SIX[3:], np.zeros(3)))
    if kind is ACCELERATION:  # the gyro's rates equal the angular acceleration
        return np.r_[:6], np.r_[centred(T, SIX[:3], SIX[3:], SIX[3:])[0], T[:3, :3] @ SIX[3:]]
    if kind is WRENCH:
        return np.r_[3:6, :3], adjoint(T) @ np.roll(SIX, 3)
    if kind is ODOMETRY or not kind.transform:
        twist = adjoint(T) @ SIX if kind is ODOMETRY else np.zeros(6)
        return np.r_[:3, 43:49], np.r_[np.linalg.inv(T)[:3, 3], twist]
    return np.r_[:6], adjoint(T) @ numbers[:6]


class Load:
    """Sends each message on the input of every one of `spaces`, a list of namespaces."""

    def __init__(self, probe, processes, kind_name, frames, tf_rate, route, spaces=("",)):
        self.processes, self.process, self.tf_rate = processes, processes[0], tf_rate
        self.kind = kind = KINDS.get(kind_name, TF)
        self.output_kind = output = kind if kind.transform else ODOMETRY
        self.stream = TfStream(frames)
        self.tf = probe.create_publisher(TFMessage, "/tf", 100)
        self.inputs = [
            probe.create_publisher(message_class(kind.type_name), space + kind.topic, 1000)
            for space in spaces
        ]
        self.gyro = None
        if kind_name == "accel_stamped":
            self.gyro = probe.create_publisher(message_class(IMU.type_name), "gyro", 1000)
        self.output_type = message_class(output.type_name)
        self.outputs = [  # read directly, without an executor
            probe.create_subscription(
                self.output_type, f"{space}{t}/{output.topic}", print, DEPTH, raw=True
            )
            for space in spaces
            for t in route[1]
        ]
        self.source, self.targets, self.latest = route[0], route[1] * len(spaces), {}
        probe.wait_for(lambda: all(p.get_subscription_count() for p in (self.tf, *self.inputs)))
        self.ids, self.numbers = sample(kind, route[0])
        self.rates = sample(IMU, route[0])
        deadline = time.monotonic() + 60
        while self.run(100, 0.4).lost:
            assert time.monotonic() < deadline, f"the relay does not answer:\n{self.process.output}"

    def check_values(self):
        """Hold the links still, so that every relay has one right answer, and compare with it."""
        stream = self.stream
        stream.held = 2
        self.latest.clear()
        self.run(100, 0.6, grace=0.3)  # longer than the baseline's window of 50 poses
        for output, target in zip(self.outputs, self.targets, strict=True):
            T = np.linalg.solve(stream.held_pose(target), stream.held_pose(self.source))
            where, values = expected(self.kind, self.numbers, T)
            found = np.take(self.latest[output], where)
            np.testing.assert_allclose(found, values, atol=1e-6, err_msg=output.topic_name)
        stream.held = None

    def cpu_seconds(self):
        clocks = (~process.popen.pid << 3 | 2 for process in self.processes)  # Linux's CPU clocks
        return sum(map(time.clock_gettime, clocks))

    def take(self, arrivals):
        for output in self.outputs:
            while taken := output.handle.take_message(self.output_type, True):
                arrivals.append((output, taken[0], taken[1]["received_timestamp"]))

    def send(self, index, sent):
        """Publish a message that can be told by its stamp or, if it has none, by |ω|."""
        key = time.time_ns() - LAG if self.output_kind.id_count else max(index + 1, 0)
        if not self.output_kind.id_count:
            self.numbers[3:] = 0, 0, key
        if self.gyro:
            self.gyro.publish(encode(key, *self.rates))
        data = (
            self.stream.at(index, key) if self.kind is TF else encode(key, self.ids, self.numbers)
        )
        sent[key] = time.time_ns()
        for publisher in self.inputs:
            publisher.publish(data)

    def run(self, rate, seconds, grace=0.1):
        """Send for `seconds`. What has not come `grace` seconds later is lost."""
        sent, arrivals, transforms = {}, [], 0
        count, start = round(rate * seconds), time.monotonic() + 0.15  # tf starts first
        before = end = None
        index = -round(LEAD_IN * rate)
        while end is None or time.monotonic() < end + grace:
            now = time.monotonic() - start
            next_tf = transforms / self.tf_rate - 0.1503  # off the beat of the messages
            next_tf = np.inf if self.kind is TF else next_tf
            next_input = index / rate if end is None else np.inf
            if next_tf <= now:
                self.tf.publish(self.stream.at(transforms, time.time_ns()))
                transforms += 1
            elif next_input <= now:
                before = self.cpu_seconds() if index == 0 else before
                self.send(index, sent if index >= 0 else {})
                index += 1
                if (
                    count + LEAD_IN * rate > DEPTH and index % 100 == 0
                ):  # not otherwise: it delays an output
                    self.take(arrivals)
                if index == count:
                    end, cpu = time.monotonic(), self.cpu_seconds() - before
            else:
                time.sleep(min(next_tf, next_input, now + grace) - now)
        self.take(arrivals)
        latencies = []
        for output, data, received in arrivals:
            stamp, _, numbers = decode(data, self.output_kind, recode)
            self.latest[output] = numbers
            if (key := stamp or round(np.linalg.norm(numbers[3:]))) in sent:
                latencies.append((received - sent[key]) / SECOND)
        lost = count * len(self.outputs) - len(latencies)
        return Run(cpu / (end - start), count / (end - start), lost, np.array(latencies))

    def highest_rate(self, rate, seconds, halvings):
        """Return the highest rate at which all comes out, by doubling and then bisection."""
        low, high = 0.0, np.inf
        while halvings >= 0:
            run = self.run(rate, seconds)
            if run.lost or run.rate < 0.97 * rate:
                high = rate
                while self.run(50, 0.1).lost:  # until the backlog is gone
                    assert self.process.popen.poll() is None, self.process.output
            else:
                low = rate
            halvings -= high < np.inf and (low > 0 or rate < 10)
            rate = 2 * low if high == np.inf else (low + high) / 2
        return low


@contextmanager
def loaded(relay, kind_name, frames=30, tf_rate=200, route=NEAR):
    """Start and feed "ours", the baseline on the "default" or "events" executor, or "bytes"."""
    source, targets = route
    with private_domain(), Probe(enable_rosout=False) as probe:
        if relay == "ours":
            options = {"target_frames": targets, "message_type": kind_name, "source_frame": source}
            options |= {
                "tf": {"parent_frame": source},
                "accel_stamped": {"gyro_topic": "gyro"},
            }.get(kind_name, {})
            process = start_node("twist_transformer", options)
        else:
            start = f"import sys; sys.path.append({ROOT!r}); from benchmarks.twists import baseline"
            script = f"{start}; baseline.main(*sys.argv[1:])"
            process = Process([sys.executable, "-c", script, kind_name, relay, source, *targets])
        with process:
            load = Load(probe, [process], kind_name, frames, tf_rate, route)
            if relay != "bytes":
                load.check_values()
            yield load


@contextmanager
def four_inputs(groups):
    """Start a node for each group of names, and feed those inputs. Each has one target."""
    with private_domain(), Probe(enable_rosout=False) as probe, ExitStack() as stack:
        nodes = [
            stack.enter_context(
                start_node(
                    "twist_transformer",
                    {"inputs": list(group), "target_frames": ["base"]},
                    "-r",
                    f"__node:={group}",
                )
            )
            for group in groups
        ]
        spaces = [f"{name}/" for name in "".join(groups)]
        load = Load(probe, nodes, "twist_stamped", 30, 200, (NEAR[0], ["base"]), spaces)
        load.check_values()
        yield load


def take_turns(loads, rate, turns, seconds=0.4):
    """Return a `Run` for each load. Short turns share out the drift of the machine's speed.

    A relay that falls behind leaves work undone, so its CPU reads too low. Its round is repeated.
    """
    rounds = []
    for _ in range(4 * turns):
        runs = []
        for load in loads:
            runs.append(run := load.run(rate, seconds))
            if run.lost or np.median(run.latencies) > 1 / rate:
                break
        else:
            rounds.append(runs)
            if len(rounds) == turns:
                break
    if len(rounds) < turns:
        progress(f"the relays kept up in only {len(rounds)} rounds; try --slowdown")
    if not rounds:
        sys.exit(1)
    return [
        Run(
            np.mean([run.cpu for run in runs]),
            np.mean([run.rate for run in runs]),
            sum(run.lost for run in runs),
            np.concatenate([run.latencies for run in runs]),
        )
        for runs in zip(*rounds, strict=True)
    ]
