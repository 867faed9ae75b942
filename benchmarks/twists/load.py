"""Feeds a relay with transforms and messages, and measures what it costs and gives."""

import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rclpy.serialization import serialize_message
from tf2_msgs.msg import TFMessage

from support.twists import SECOND, make, transform
from twist_tools import spatial
from twist_tools.cli.processes import Process, private_domain, start_node
from twist_tools.ros.common.probe import Probe
from twist_tools.ros.messages.message_kinds import KINDS
from twist_tools.ros.messages.wire import decode, encode

SOURCE, TARGETS = "link_5", ["base", "link_2", "link_8"]
LAG = SECOND // 20  # of a message's stamp behind tf, so that no relay has to wait for it
DEPTH = 4000  # of the subscriptions to the outputs
MARK = 0x12345678  # seconds, by which the stamps are found in the bytes


class TfStream:
    """Arms of six moving links on one base. The bytes are made once and stamped in place."""

    def __init__(self, count):
        rng = np.random.default_rng(0)
        xyz, rpy = rng.uniform(-0.5, 0.5, size=(2, count, 3))
        names = [(f"link_{i - 1}" if i % 6 else "base", f"link_{i}") for i in range(count)]
        self._phases = []
        for phase in range(8):
            poses = spatial.pose(xyz, rpy=rpy + 0.01 * np.sin(phase * np.pi / 4))
            edges = [
                transform(*pair, T, MARK * SECOND) for pair, T in zip(names, poses, strict=True)
            ]
            self._phases.append(bytearray(serialize_message(TFMessage(transforms=edges))))
        self._seconds = np.flatnonzero(np.frombuffer(self._phases[0], np.uint32) == MARK)
        assert len(self._seconds) == count

    def at(self, index, stamp):
        data = self._phases[index % 8]
        words = np.frombuffer(data, np.uint32)
        words[self._seconds], words[self._seconds + 1] = divmod(stamp, SECOND)
        return bytes(data)


@dataclass
class Run:
    cpu: float  # of one core
    rate: float  # of the input, as sent
    lost: int
    latencies: np.ndarray  # s, from before the input is published until an output has arrived


class Load:
    def __init__(self, probe, process, kind_name, frames, tf_rate):
        self.process, self.kind, self.tf_rate = process, KINDS[kind_name], tf_rate
        kind = self.kind
        self.stream = TfStream(frames)
        self.tf = probe.create_publisher(TFMessage, "/tf", 100)
        self.input = probe.create_publisher(kind.message_type, kind.topic, 1000)
        self.outputs = [  # read directly, without an executor
            probe.create_subscription(
                kind.message_type, f"{t}/{kind.topic}", print, DEPTH, raw=True
            )
            for t in TARGETS
        ]
        probe.wait_for(
            lambda: self.tf.get_subscription_count() * self.input.get_subscription_count()
        )
        message = make([0.4, -0.1, 0.2, 0.1, 0.3, -0.5], SOURCE, 0, kind.message_type)
        _, self.ids, self.numbers = self.decode(serialize_message(message))
        deadline = time.monotonic() + 60
        while self.run(100, 0.4).lost:
            assert time.monotonic() < deadline, f"the relay does not answer:\n{process.output}"

    def decode(self, data):
        return decode(data, self.kind.message_type, self.kind.id_count, self.kind.number_count)

    def cpu_seconds(self):
        return time.clock_gettime(~self.process.popen.pid << 3 | 2)  # Linux's clock of a process

    def take(self, arrivals):
        for output in self.outputs:
            while taken := output.handle.take_message(self.kind.message_type, True):
                arrivals.append((taken[0], taken[1]["received_timestamp"]))

    def send(self, index, sent):
        """Publish a message that can be told by its stamp or, if it has none, by |ω|."""
        now = time.time_ns()
        key = now - LAG if self.ids else index + 1
        if not self.ids:
            self.numbers[3:] = 0, 0, key
        data = encode(key, self.ids, self.numbers)
        sent[key] = time.time_ns()
        self.input.publish(data)

    def run(self, rate, seconds, grace=0.1):
        """Send for `seconds`. What has not come `grace` seconds later is lost."""
        sent, arrivals, transforms = {}, [], 0
        count, start = round(rate * seconds), time.monotonic() + 0.15  # tf starts first
        before = end = None
        while end is None or time.monotonic() < end + grace:
            now = time.monotonic() - start
            next_tf = transforms / self.tf_rate - 0.1503  # off the beat of the messages
            next_input = len(sent) / rate if end is None else np.inf
            if next_tf <= now:
                self.tf.publish(self.stream.at(transforms, time.time_ns()))
                transforms += 1
            elif next_input <= now:
                before = before or self.cpu_seconds()
                self.send(len(sent), sent)
                if count > DEPTH and len(sent) % 100 == 0:  # not otherwise: it delays an output
                    self.take(arrivals)
                if len(sent) == count:
                    end, cpu = time.monotonic(), self.cpu_seconds() - before
            else:
                time.sleep(min(next_tf, next_input) - now)
        self.take(arrivals)
        latencies = []
        for data, received in arrivals:
            stamp, _, numbers = self.decode(data)
            if (key := stamp or round(np.linalg.norm(numbers[3:]))) in sent:
                latencies.append((received - sent[key]) / SECOND)
        lost = count * len(TARGETS) - len(latencies)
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
def loaded(relay, kind_name, frames=30, tf_rate=200):
    """Start "ours", or the baseline on the "default" or "events" executor, and feed it."""
    with private_domain(), Probe(enable_rosout=False) as probe:
        if relay == "ours":
            options = {"target_frames": TARGETS, "message_type": kind_name, "source_frame": SOURCE}
            process = start_node("twist_transformer", options)
        else:
            script = str(Path(__file__).with_name("baseline.py"))
            process = Process([sys.executable, script, kind_name, relay, SOURCE, *TARGETS])
        with process:
            yield Load(probe, process, kind_name, frames, tf_rate)


def take_turns(loads, rate, turns, seconds=0.4):
    """Return a `Run` for each load. Short turns share out the drift of the machine's speed."""
    rounds = [[load.run(rate, seconds) for load in loads] for _ in range(turns)]
    return [
        Run(
            np.mean([run.cpu for run in runs]),
            np.mean([run.rate for run in runs]),
            sum(run.lost for run in runs),
            np.concatenate([run.latencies for run in runs]),
        )
        for runs in zip(*rounds, strict=True)
    ]
