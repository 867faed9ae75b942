"""`twist_transformer`'s relays, run over a recording. Their clock is the recording's."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

from twist_tools.bags.reading import Recording, absolute, open_recording, recode
from twist_tools.bags.writing import Sink, Write, create
from twist_tools.errors import InvalidInputError, TwistToolsError, suggest
from twist_tools.frames import FrameTree
from twist_tools.frames.conversion import Conversion
from twist_tools.frames.settings import TfSettings
from twist_tools.frames.types import BAD_TRANSFORM
from twist_tools.relay.input import Relay
from twist_tools.relay.kinds import IMU, KINDS, NAMES_BY_TYPE, TF, TF_TYPE
from twist_tools.relay.settings import Input, InputNames, InputSettings, check_topics, read_inputs
from twist_tools.relay.types import Host, Publish, Report
from twist_tools.relay.wire import decode_transforms

# No robot waits for these outputs, and a recorder may write tf well after the data.
DEFAULTS = {"tf_timeout": 1.0, "queue_size": 100_000}
NODE_ONLY = ("use_sim_time", "qos_overrides.")


class NothingConvertedError(TwistToolsError):
    """Every message was dropped. Takes the text and the `report`."""

    def __init__(self, text: str, report: Report) -> None:
        super().__init__(text)
        self.report = report


class FirstFaults:
    """Counts faults, and keeps the first text of each reason."""

    def __init__(self, _label: str = "") -> None:
        self.counts: Counter[str] = Counter()
        self.texts: dict[str, str] = {}

    def add(self, reason: str, detail: object, count: int = 1) -> None:
        if reason not in self.texts:
            self.texts[reason] = str(detail)
        self.counts[reason] += count


def convert(
    source: Path,
    output: Path,
    parameters: Mapping[str, object],
    *,
    keep: bool = False,
    tf_namespace: str = "",
    warn: Callable[[str], object] = print,
) -> Report:
    """Write what the node would publish with these parameters and, if `keep`, the input too."""
    if source.resolve() in (output.resolve(), *output.resolve().parents):
        raise InvalidInputError(f"{output} is the input, or inside it; name another output")
    with open_recording(source) as recording:
        given = _completed({**DEFAULTS, **parameters}, recording)
        inputs = read_inputs(lambda kind, name: kind.from_parameters(given, name))
        check_topics(inputs, absolute)
        with create(output) as sink:
            player = Player(recording, sink, TfSettings.from_parameters(given), tf_namespace, warn)
            report = player.play(inputs, keep)
            if not any(counts.get("published") for counts, _ in report.values()):
                raise NothingConvertedError(f"nothing came out, so {output} is not written", report)
    return report


def _completed(given: dict[str, object], recording: Recording) -> dict[str, object]:
    """Check the parameters' names, and fill in each input's topic or type from the recording."""
    names = InputNames.from_parameters(given).inputs
    own = [field.name for kind in (InputSettings, Conversion) for field in fields(kind)]
    known = {"inputs", *own, *(field.name for field in fields(TfSettings))}
    known |= {f"{name}.{field}" for name in names for field in own}
    for name in given:
        if name not in known and not name.startswith(NODE_ONLY):
            raise InvalidInputError(f"unknown parameter {name!r}; {suggest(name, known)}")
    for name in names or [""]:
        settings, prefix = InputSettings.from_parameters(given, name), f"{name}." if name else ""
        if not {"message_type", f"{prefix}message_type"} & given.keys():
            found = recording.types.get(absolute(settings.input_topic), "")
            given[f"{prefix}message_type"] = NAMES_BY_TYPE.get(found, settings.message_type)
        kind = KINDS.get(settings.message_type)
        if kind and not name and not settings.input_topic:
            topics = [topic for topic, found in recording.types.items() if found == kind.type_name]
            if len(topics) == 1:
                given["input_topic"] = topics[0]
    return given


class Player:
    """The host of the relays. It hands them the messages in the order of their recording."""

    def __init__(
        self,
        recording: Recording,
        sink: Sink,
        settings: TfSettings,
        tf_namespace: str,
        warn: Callable[[str], object],
    ) -> None:
        self._recording, self._sink = recording, sink
        self._now = 0  # ns
        self._tf_faults = FirstFaults()
        self._tf_topics = dict(
            zip(("/tf", "/tf_static"), recording.tf_topics(tf_namespace), strict=True)
        )
        self._tree = tree = FrameTree(
            max_age=settings.max_tf_age, clock=self._clock, report=self._tf_faults.add
        )
        self._host = Host(
            tree, tree, settings, self._clock, self._advertise, recode, FirstFaults, warn
        )
        self._relays: list[Relay] = []
        self._followers: list[Relay] = []  # those whose input is tf
        self._waits = False

    def play(self, inputs: list[Input], keep: bool) -> Report:
        recording = self._recording
        copies = self._copies(inputs) if keep else {}
        readers = self._readers(inputs)
        recording.load_static(self._tf_topics["/tf_static"], self._tree)
        connections = recording.connections if keep else recording.connections_on(readers)
        routes = {c.id: (readers.get(absolute(c.topic), []), copies.get(c.id)) for c in connections}
        for connection, self._now, data in recording.messages(connections, True):
            receivers, copy = routes[connection.id]
            if copy:
                copy(self._now, data)
            for receive in receivers:
                if receive(recording.in_cdr(connection, data)):
                    self._waits = True
        self._now += round(1e9 * self._host.settings.tf_timeout) + 1_000_000
        self._retry()
        report: Report = {"tf": ({}, self._tf_faults)}
        for relay in self._relays:
            report |= relay.report()
        return report

    def _copies(self, inputs: list[Input]) -> dict[int, Write]:
        recording = self._recording
        for topic in (absolute(topic) for given in inputs for topic in given.output_topics):
            if topic in recording.types:
                raise InvalidInputError(
                    f"{recording.path} has {topic} already; name another in output_topics"
                )
        return {c.id: self._sink.copy(recording, c) for c in recording.connections}

    def _readers(self, inputs: list[Input]) -> dict[str, list[Callable[[bytes], Any]]]:
        """Make the relays, and return what receives each topic's messages."""
        readers: dict[str, list[Callable[[bytes], Any]]] = {
            topic: [partial(self._read_tf, name == "/tf_static")]
            for name, topic in self._tf_topics.items()
        }
        for given in inputs:
            relay = Relay(given, self._host)
            self._relays.append(relay)
            if given.kind is TF:
                self._find(self._tf_topics["/tf"], TF_TYPE)
                self._followers.append(relay)
            else:
                topic = self._find(given.topic, given.kind.type_name)
                readers.setdefault(topic, []).append(relay.receive)
            if relay.gyro:
                topic = self._find(given.settings.gyro_topic, IMU.type_name)
                readers.setdefault(topic, []).append(relay.receive_gyro)
        return readers

    def _find(self, topic: str, type_name: str) -> str:
        topic, types = absolute(topic), self._recording.types
        if types.get(topic) != type_name:
            usable = [
                f"{name} ({NAMES_BY_TYPE[t]})" for name, t in types.items() if t in NAMES_BY_TYPE
            ]
            raise InvalidInputError(
                f"{self._recording.path} has no {type_name} on {topic}; set input_topic to one of "
                f"its topics: {', '.join(sorted(usable)) or 'none can be converted'}"
            )
        return topic

    def _read_tf(self, static: bool, data: bytes) -> bool:
        try:
            self._tree.extend(*decode_transforms(data, recode), static)
        except InvalidInputError as error:
            self._tf_faults.add(BAD_TRANSFORM, error)
        if self._waits:
            self._retry()
        return bool(self._followers) and sum(relay.follow_tf() for relay in self._followers) > 0

    def _retry(self) -> None:
        self._waits = sum(relay.retry() for relay in self._relays) > 0

    def _clock(self) -> float:
        return 1e-9 * self._now

    def _advertise(self, topic: str, type_name: str) -> Publish:
        write = self._sink.advertise(self._tf_topics.get(topic) or absolute(topic), type_name)
        return lambda data: write(self._now, data)
