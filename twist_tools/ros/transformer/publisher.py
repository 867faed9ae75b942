"""One target frame's output, and the messages that wait for its transform."""

from collections.abc import Callable
from dataclasses import dataclass, field

from twist_tools.errors import InvalidInputError
from twist_tools.frames import TransformError
from twist_tools.frames.conversion import Conversion
from twist_tools.frames.waiting import WaitQueue
from twist_tools.ros.common.tally import Tally
from twist_tools.ros.common.tf_source import TfSource
from twist_tools.ros.messages.message_kinds import MessageKind
from twist_tools.ros.messages.payloads import NotFiniteError
from twist_tools.ros.messages.wire import encode, encode_transform
from twist_tools.spatial import FloatArray

# The stamp in ns, the frame ids, the numbers, and the frame that those are in.
Reading = tuple[int, list[str], FloatArray, str]

NO_TRANSFORM, NOT_FINITE, FULL_QUEUE, SUPERSEDED = "no transform", "NaN", "full queue", "superseded"
NOT_SENT = "not sent"


@dataclass(slots=True)
class Publisher:
    """Each message that it is given is published, in order, or counted in `drops`.

    Nothing goes out until `flush`: publishing to all targets back to back takes less CPU.
    """

    target: str
    kind: MessageKind
    conversion: Conversion
    tf: TfSource
    queue_size: int
    publish: Callable[[bytes], None]
    broadcast: Callable[[bytes], None] | None
    warn: Callable[[str], object]

    published: int = 0
    waiting: WaitQueue[Reading] = field(init=False)
    drops: Tally = field(init=False)
    _ready: list[tuple[bytes, bytes | None]] = field(default_factory=list)  # each with its tf
    _warned_of_variance: bool = False

    def __post_init__(self) -> None:
        self.drops = Tally(lambda text: self.warn(f"dropped for {self.target!r}: {text}"))
        timeout = self.tf.settings.tf_timeout
        self.waiting = WaitQueue(self._convert, self._give_up, timeout, ordered=True)

    def offer(self, reading: Reading) -> bool:
        """Convert a message now, or queue it and return False."""
        self.waiting.add(reading)
        self.waiting.retry()
        if len(self.waiting) > self.queue_size:
            self.waiting.entries.popleft()
            self.drops.add(FULL_QUEUE, f"over queue_size messages wait; {self.waiting.last_error}")
            self.waiting.retry()
        return not self.waiting

    def stop(self, reading: Reading) -> None:
        """Pass a zero twist on as it is. What still waits is older, and must not follow it."""
        if self.waiting:
            detail = f"a stop overtook messages that were waiting; {self.waiting.last_error}"
            self.drops.add(SUPERSEDED, detail, len(self.waiting.take_all()))
        stamp, ids, numbers, _ = reading
        self._ready.append((encode(stamp, ids and [self.target], numbers), None))

    def _give_up(self, _: Reading, error: TransformError) -> None:
        self.drops.add(NO_TRANSFORM, error)

    def flush(self) -> None:
        """Publish what is ready."""
        for data, edge in self._ready:
            try:
                if self.broadcast and edge:
                    self.broadcast(edge)
                self.publish(data)
                self.published += 1
            except RuntimeError as error:
                self.drops.add(NOT_SENT, f"{error}; is a subscriber stuck, with history keep_all?")
        self._ready.clear()

    def _convert(self, reading: Reading) -> None:
        """Raises `TransformError`."""
        stamp, ids, numbers, source = reading
        kind, target = self.kind, self.target
        body_at = kind.body_at if self.conversion.subtract_frame_motion else None
        body = "" if body_at is None else ids[body_at]
        try:
            T, V = self.conversion.resolve(self.tf, target, source, stamp, body)
            numbers, swamped = kind.transform(T, V, numbers)
        except InvalidInputError as error:
            reason = NOT_FINITE if isinstance(error, NotFiniteError) else NO_TRANSFORM
            self.drops.add(reason, f"from {source!r}: {error}")
            return
        if ids:
            ids = ids.copy()
            ids[kind.frame_at] = target
            if body_at is not None:
                ids[body_at] = target
        edge = encode_transform(stamp, ids[0], target, numbers[:7]) if self.broadcast else None
        self._ready.append((encode(stamp, ids, numbers), edge))
        if swamped and not self._warned_of_variance:
            self._warned_of_variance = True
            self.warn(
                f"a huge angular variance in {source!r} swamps a linear one in {target!r}, through "
                "the lever arm; give unmeasured rotations a realistic variance at their source"
            )
