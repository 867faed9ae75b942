"""One pass over a recording, in pieces, which compares each twist with every likely track."""

from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from twist_tools.bags.check.moments import Moments, Series
from twist_tools.bags.check.tracks import Track, fixed_pose, tf_pairs
from twist_tools.bags.check.verdict import Comparison, Verdict, judge
from twist_tools.bags.reading import Recording, absolute, open_recording, recode
from twist_tools.errors import InvalidInputError, suggest
from twist_tools.frames import FrameTree, TransformError
from twist_tools.frames._quantities import known_pose, transform_twist
from twist_tools.relay.kinds import (
    IMU,
    IMU_RATES,
    KINDS,
    NAMES_BY_TYPE,
    ODOMETRY,
    ODOMETRY_TWIST,
    MessageKind,
)
from twist_tools.relay.wire import decode, decode_transforms
from twist_tools.spatial import FloatArray

PIECE_TIME = 30_000_000_000  # ns of the recording
PIECE_MESSAGES = 100_000
TF_HISTORY = 120.0  # s; more than a piece, also for a simulation faster than real time
DEFAULT_BODY = "base_link"  # for a pose and a twist that both name only the world


@dataclass
class Subject:
    """A topic of twists, and its comparisons so far by (source, world, body)."""

    label: str
    body: str  # as the user or the message gives it; else empty
    times: list[float] = field(default_factory=list)
    twists: list[FloatArray] = field(default_factory=list)
    comparisons: dict[tuple[str, str, str], Moments] = field(
        default_factory=lambda: defaultdict(Moments)
    )


def _has_twist(kind: MessageKind) -> bool:
    return kind in (ODOMETRY, IMU) or (kind.transform is transform_twist and kind.id_count > 0)


def check(
    path: Path, topics: Collection[str] = (), body: str = "", tf_namespace: str = ""
) -> dict[str, Verdict]:
    """Judge the given topics, or all that have a stamped twist. `body` names what they describe."""
    with open_recording(path) as recording:
        kinds = {
            t: KINDS[NAMES_BY_TYPE[n]] for t, n in recording.types.items() if n in NAMES_BY_TYPE
        }
        twists = [topic for topic, kind in kinds.items() if _has_twist(kind)]
        if not twists:
            raise InvalidInputError(f"{path} has no odometry, IMU or stamped twist to check")
        for topic in map(absolute, topics):
            if topic not in twists:
                raise InvalidInputError(f"{topic} has no stamped twist; {suggest(topic, twists)}")
        chosen = sorted(set(map(absolute, topics)) or twists)
        survey = Survey(recording, kinds, chosen, body.removeprefix("/"), tf_namespace)
        survey.run()
    return {topic: survey.verdict(topic) for topic in chosen}


class Survey:
    def __init__(
        self,
        recording: Recording,
        kinds: dict[str, MessageKind],
        chosen: list[str],
        body: str,
        tf_namespace: str,
    ) -> None:
        self._recording, self._kinds, self._chosen, self._body = recording, kinds, chosen, body
        self._tf, self._tf_static = recording.tf_topics(tf_namespace)
        self._tree = FrameTree(TF_HISTORY, report=lambda *_: None)
        self._tf_stamps: dict[str, list[int]] = defaultdict(list)  # in this piece, by child
        self._subjects: dict[str, Subject] = {}
        self._tracks: dict[str, Track] = {}  # by topic
        self._unreadable: dict[str, str] = {}

    def run(self) -> None:
        recording = self._recording
        recording.load_static(self._tf_static, self._tree)
        poses = [t for t, kind in self._kinds.items() if kind is ODOMETRY or not kind.transform]
        connections = recording.connections_on({self._tf, *self._chosen, *poses})
        start = count = 0
        for connection, time, data in recording.messages(connections, True):
            if time - start > PIECE_TIME or count > PIECE_MESSAGES:
                self._finish_piece()
                start, count = time, 0
            count += 1
            topic = absolute(connection.topic)
            try:
                self._read(topic, time, recording.in_cdr(connection, data))
            except InvalidInputError as error:
                self._unreadable.setdefault(topic, f"some messages were left out: {error}")
        self._finish_piece()

    def verdict(self, topic: str) -> Verdict:
        subject = self._subjects.get(topic) or Subject("", "")
        comparisons = [Comparison(*key, m) for key, m in subject.comparisons.items() if m.count]
        verdict = judge(topic, self._kinds[topic], subject.label, comparisons, self._tree)
        if topic in self._unreadable:
            verdict.notes.append(self._unreadable[topic])
        return verdict

    def _read(self, topic: str, time: int, data: bytes) -> None:
        if topic == self._tf:
            parents, children, stamps, rows = decode_transforms(data, recode)
            self._tree.extend(parents, children, stamps, rows)
            for child, stamp in zip(children, stamps, strict=True):
                self._tf_stamps[child.removeprefix("/")].append(stamp)
            return
        kind = self._kinds[topic]
        stamp, ids, numbers = decode(data, kind, recode)
        stamp, ids = stamp or time, [name.removeprefix("/") for name in ids]
        if topic in self._chosen:
            if topic not in self._subjects:
                body = self._body or (ids[kind.body_at] if kind.body_at else "")
                self._subjects[topic] = Subject(ids[kind.frame_at] or body or DEFAULT_BODY, body)
            self._subjects[topic].times.append(1e-9 * stamp)
            self._subjects[topic].twists.append(_twist_of(kind, numbers))
        if (kind is ODOMETRY or not kind.transform) and (T := known_pose(numbers)) is not None:
            if topic not in self._tracks:
                self._tracks[topic] = Track(topic, ids[0], "".join(ids[1:]))
            self._tracks[topic].add(stamp, T)

    def _finish_piece(self) -> None:
        for subject in self._subjects.values():
            if len(subject.times) > 1:
                measured = Series(np.array(subject.times), np.array(subject.twists))
                pairs = tf_pairs(self._tree, subject.label, subject.body)
                for track in *self._tracks.values(), *(self._tf_track(*pair) for pair in pairs):
                    body, T_body_frame = self._frame_on(track, subject)
                    if expected := track.series(T_body_frame):
                        subject.comparisons[track.source, track.world, body].add(measured, expected)
            del subject.times[:], subject.twists[:]
        for track in self._tracks.values():
            track.clear()
        self._tf_stamps.clear()

    def _tf_track(self, world: str, body: str, sampled: str) -> Track:
        track = Track(self._tf, world, body)
        for stamp in filter(None, self._tf_stamps[sampled]):
            with suppress(TransformError):
                track.add(stamp, self._tree.lookup(world, body, stamp))
        return track

    def _frame_on(self, track: Track, subject: Subject) -> tuple[str, FloatArray]:
        """Return the frame on a track's body that the twist would describe, and its pose there."""
        frame = subject.body or subject.label
        if not track.body:
            return DEFAULT_BODY if frame == track.world else frame, np.eye(4)
        T_body_frame = fixed_pose(self._tree, track.body, frame)
        return (track.body, np.eye(4)) if T_body_frame is None else (frame, T_body_frame)


def _twist_of(kind: MessageKind, numbers: FloatArray) -> FloatArray:
    if kind is IMU:
        return np.concatenate((np.full(3, np.nan), numbers[IMU_RATES]))
    return numbers[ODOMETRY_TWIST if kind is ODOMETRY else slice(6)].copy()
