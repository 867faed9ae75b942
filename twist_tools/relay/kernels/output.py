"""One target frame's output, and the messages that wait for its transform."""

from typing import Any

import cython

from twist_tools.errors import InvalidInputError
from twist_tools.frames import TransformError
from twist_tools.frames._quantities import transform_command
from twist_tools.frames.motion import body_twist
from twist_tools.frames.types import NotFiniteError
from twist_tools.frames.waiting import WaitQueue
from twist_tools.relay.broadcast import Broadcaster
from twist_tools.relay.gyro import Gyro, NoGyroError
from twist_tools.relay.kinds import ACCELERATION, ODOMETRY
from twist_tools.relay.poses import Origin
from twist_tools.relay.settings import Input
from twist_tools.relay.types import (
    FULL_QUEUE,
    NO_GYRO,
    NO_TRANSFORM,
    NOT_FINITE,
    NOT_SENT,
    SUPERSEDED,
    Host,
    Reading,
)
from twist_tools.relay.wire import encode


@cython.final
@cython.internal
@cython.auto_pickle(False)
@cython.cclass
class TargetOutput:
    """Each reading that it is offered is published, in order, or counted in `drops`.

    Nothing goes out until `flush`: publishing to all targets back to back takes less CPU.
    """

    target: str
    published: cython.longlong
    waiting: Any
    drops: Any
    broadcaster: Any
    host: Any
    transforms: Any
    lookup: Any
    conversion: Any
    transform: Any
    gyro: Any
    origin: Any
    publish: Any
    entries: Any  # those of `waiting`
    ready: list
    queue_size: cython.Py_ssize_t
    frame_at: cython.int
    body_at: cython.int  # −1 unless the message names a body that becomes the target
    has_pose: cython.bint
    moves_pose: cython.bint  # whether `in_parent` has anything to do
    is_plain: cython.bint  # whether `Conversion.apply` can be cut short
    subtracts: cython.bint
    warned_of_variance: cython.bint

    def __init__(
        self,
        given: Input,
        target: Any,
        topic: Any,
        host: Host,
        gyro: Gyro | None,
        origin: Origin | None,
    ) -> None:
        kind, conversion = given.output_kind, given.conversion
        label = f"{given.name}: " if given.name else ""
        self.target, self.host, self.gyro, self.origin = target, host, gyro, origin
        self.transforms, self.conversion = host.transforms, conversion
        self.lookup = host.transforms.lookup
        self.transform = transform_command if given.is_command else kind.transform
        self.publish = host.advertise(topic, kind.type_name)
        self.drops = host.new_faults(f"{label}dropped for {target!r}")
        if given.settings.publish_tf:
            self.broadcaster = Broadcaster(target, host, f"{label}publish_tf")
        self.waiting = WaitQueue(
            self.attempt, self.give_up, host.settings.tf_timeout, ordered=True, clock=host.clock
        )
        self.entries, self.ready = self.waiting.entries, []
        self.queue_size = given.settings.queue_size
        self.subtracts = conversion.subtract_frame_motion
        self.frame_at = kind.frame_at
        self.body_at = kind.body_at if self.subtracts and kind.body_at else -1
        self.has_pose = kind is ODOMETRY
        self.moves_pose = bool(conversion.parent_frame or origin or self.broadcaster)
        self.is_plain = (
            conversion.is_plain and self.body_at < 0 and (gyro is None or kind is ACCELERATION)
        )

    @cython.cfunc
    def offer(self, reading: tuple) -> cython.bint:
        """Convert a reading now, or queue it and return False."""
        if self.entries:
            self.waiting.add(reading)
        else:
            try:
                self.convert(reading)
                return True
            except TransformError as error:
                self.waiting.add(reading, error)
        if len(self.entries) > self.queue_size:
            self.entries.popleft()
            self.drops.add(FULL_QUEUE, f"over queue_size messages wait; {self.waiting.last_error}")
        self.waiting.retry()
        return not self.entries

    @cython.cfunc
    def stop(self, reading: tuple) -> cython.void:
        """Pass a zero twist on as it is. What still waits is older, and must not follow it."""
        if self.entries:
            detail = f"a stop overtook messages that were waiting; {self.waiting.last_error}"
            self.drops.add(SUPERSEDED, detail, len(self.waiting.take_all()))
        self.ready.append(encode(reading[0], reading[1] and [self.target], reading[2]))

    @cython.cfunc
    def flush(self) -> cython.void:
        """Publish what is ready."""
        for data in self.ready:
            try:
                self.publish(data)
                self.published += 1
            except RuntimeError as error:
                self.drops.add(NOT_SENT, f"{error}; is a subscriber stuck, with history keep_all?")
        del self.ready[:]

    def attempt(self, reading: Reading) -> None:
        self.convert(reading)

    def give_up(self, _: Reading, error: Any) -> None:
        self.drops.add(NO_GYRO if isinstance(error, NoGyroError) else NO_TRANSFORM, error)

    @cython.cfunc
    def convert(self, reading: tuple) -> cython.void:
        """Make a reading ready to publish, or drop it. Raises `TransformError` if it must wait."""
        stamp, given_ids, _, source, _ = reading
        ids: list = list(given_ids)
        try:
            numbers, swamped = self.in_frame(self.target, reading)
            if self.moves_pose:
                numbers = self.in_parent(numbers, reading, ids)
        except InvalidInputError as error:
            reason = NOT_FINITE if isinstance(error, NotFiniteError) else NO_TRANSFORM
            self.drops.add(reason, f"from {source!r}: {error}")
            return
        if ids:
            ids[self.frame_at] = self.target
        if self.body_at >= 0:
            ids[self.body_at] = self.target
        self.ready.append(encode(stamp, ids, numbers))
        if swamped and not self.warned_of_variance:
            self.warned_of_variance = True
            self.host.warn(
                f"a huge angular variance in {source!r} swamps a linear one in {self.target!r}, "
                "through the lever arm; give unmeasured rotations a realistic variance at their "
                "source, or set gyro_topic"
            )

    @cython.cfunc
    def in_frame(self, target: str, reading: tuple) -> tuple:
        stamp, ids, numbers, source, motion = reading
        frames = self.transforms
        if self.is_plain:
            T_target_source = self.lookup(target, source, stamp)
            if self.subtracts:
                motion = body_twist(frames, target, source, stamp)
            elif self.gyro is not None:
                motion = self.gyro.at(stamp).in_axes(frames, source, stamp)
            return self.transform(T_target_source, motion, numbers)
        return self.conversion.apply(
            frames,
            self.transform,
            numbers,
            target,
            source,
            stamp,
            ids[self.body_at] if self.body_at >= 0 else "",
            ids[0] if self.has_pose else "",
            None if self.gyro is None else self.gyro.at(stamp),
            motion,
        )

    @cython.cfunc
    def in_parent(self, odometry: object, reading: tuple, ids: list) -> object:
        """Move the pose to `parent_frame` or the origin, name that in `ids`, and broadcast it."""
        stamp, world, origin = reading[0], ids[0], self.origin
        ids[0] = self.conversion.parent_frame or world
        if origin is None:
            odometry = self.conversion.in_parent(self.transforms, odometry, world, stamp)
        else:
            if origin.T_origin_odom is None:
                origin.place(self.in_frame(origin.target, reading)[0])
            odometry = origin.apply(odometry)
        if self.broadcaster is not None:
            if origin is not None and origin.T_origin_odom is not None and world:
                self.broadcaster.join(stamp, ids[0], world, origin.T_origin_odom)
            self.broadcaster.send(stamp, ids[0], odometry)
        return odometry
