"""One input: each of its messages is decoded and checked once, and offered to every target."""

from typing import Any

import cython
import numpy as np
from cython.cimports import numpy as cnp

from twist_tools.errors import InvalidInputError
from twist_tools.frames import RateFit, TransformError
from twist_tools.frames._quantities import map_parts, transform_command
from twist_tools.frames.types import JUMP_BACK, NotFiniteError
from twist_tools.relay.gyro import Gyro
from twist_tools.relay.kernels.output import TargetOutput
from twist_tools.relay.kinds import IMU, IMU_RATES, ODOMETRY, TF
from twist_tools.relay.poses import Differentiator, Origin, as_odometry, pose_numbers
from twist_tools.relay.settings import Input
from twist_tools.relay.types import (
    EMPTY_FRAME,
    GAP,
    MALFORMED,
    NO_TRANSFORM,
    NOT_FINITE,
    Host,
    Report,
)
from twist_tools.relay.wire import decode
from twist_tools.spatial.kernels.arrays import all_finite

IDENTITY = cython.declare(object, np.eye(4))

# A step between stamps is a gap if it is over both of these.
GAP_PERIODS = cython.declare(cython.double, 10.0)
SHORTEST_GAP = cython.declare(cython.longlong, 100_000_000)  # ns
PERIOD_MEMORY = cython.declare(cython.int, 32)  # steps over which the period is averaged


@cython.cfunc
def is_finite(numbers: cnp.ndarray) -> cython.bint:
    return all_finite(cython.cast(cython.p_double, numbers.data), cnp.PyArray_SIZE(numbers))


@cython.cfunc
def is_stop(twist: cnp.ndarray) -> cython.bint:
    values = cython.cast(cython.p_double, twist.data)
    return not (values[0] or values[1] or values[2] or values[3] or values[4] or values[5])


@cython.final
@cython.auto_pickle(False)
@cython.cclass
class Relay:
    """Its host calls `receive` for each message, or `follow_tf` after each on /tf if there is none.

    Those return True if something has to wait. The host then calls `retry` after each transform,
    and periodically, until that returns False.
    """

    given = cython.declare(object, visibility="readonly")
    faults = cython.declare(object, visibility="readonly")
    gyro = cython.declare(object, visibility="readonly")
    received = cython.declare(cython.longlong, visibility="readonly")

    host: Any
    tree: Any
    kind: Any
    validate: Any
    recode: Any
    scales: Any
    rate_fit: Any
    outputs: list
    differentiators: list  # one for the input or, from tf, one for each target
    followed: list  # from tf: each target's last stamp
    tf_error: Any
    child_frame: str
    source_frame: str
    frame_at: cython.int
    is_command: cython.bint
    is_pose: cython.bint
    has_orientation: cython.bint
    needs_header: cython.bint
    time_offset: cython.longlong
    last_stamp: cython.longlong
    jumped_from: cython.longlong  # the stamp before the last jump back
    revision: Any  # the tree's, at the last message
    period: float  # ns
    steps: cython.int

    def __init__(self, given: Input, host: Host) -> None:
        settings, kind = given.settings, given.kind
        self.given, self.host, self.tree, self.kind = given, host, host.tree, kind
        self.recode = host.recode
        self.faults = host.new_faults(f"{given.name}: input" if given.name else "input")
        self.is_command, self.is_pose = given.is_command, kind.transform is None
        self.validate = transform_command if self.is_command else given.output_kind.transform
        self.has_orientation = given.output_kind in (ODOMETRY, IMU)
        self.frame_at = given.output_kind.frame_at
        self.child_frame = settings.child_frame.removeprefix("/")
        self.source_frame = given.conversion.source_frame.removeprefix("/")
        has_origin = settings.origin != "input"
        self.needs_header = bool(settings.publish_tf or given.conversion.parent_frame) and not (
            has_origin and given.conversion.parent_frame
        )
        self.time_offset = round(1e9 * settings.time_offset)
        self.revision = 0
        if given.is_scaled:
            self.scales = np.eye(3) * settings.linear_scale, np.eye(3) * settings.angular_scale
        if kind is IMU:
            self.rate_fit = RateFit(settings.velocity_window)
        if settings.gyro_topic:
            self.gyro = Gyro(settings.gyro_topic, host, self.faults)
        origin = Origin(given.targets[0], settings.origin == "start_level") if has_origin else None
        self.outputs = [
            TargetOutput(given, target, topic, host, self.gyro, origin)
            for target, topic in zip(given.targets, given.output_topics, strict=True)
        ]
        count = len(self.outputs) if kind is TF else int(given.fits_twist)
        window = settings.velocity_window
        self.differentiators = [Differentiator(window, self.faults) for _ in range(count)]
        self.followed = [0] * count

    def receive(self, data: bytes) -> bool:
        """Take a serialised message."""
        self.received += 1
        ids: list
        output: TargetOutput
        try:
            stamp, ids, numbers = decode(data, self.kind, self.recode)
            if self.is_pose:
                numbers = as_odometry(numbers)
                ids.append("")
            if self.has_orientation or not is_finite(numbers):
                self.validate(IDENTITY, None, numbers)  # refuses what no transform could convert
        except InvalidInputError as error:
            reason = NOT_FINITE if isinstance(error, NotFiniteError) else MALFORMED
            self.faults.add(reason, f"dropped a message on {self.given.topic}: {error}")
            return False
        if stamp:
            if self.time_offset:
                stamp += self.time_offset
            self.watch_stamps(stamp)
        source = self.child_frame or (ids and ids[self.frame_at].removeprefix("/"))
        source = source or self.source_frame
        if self.is_command and is_stop(numbers):
            self.steps = 0  # silence after a stop is no gap
            for output in self.outputs:
                output.stop((stamp, ids, numbers, source, None))
            self.flush()
            return False
        if not source:
            field = "child_frame_id" if self.frame_at else "header.frame_id"
            self.faults.add(EMPTY_FRAME, f"dropped a message with no {field}; set source_frame")
            return False
        if self.needs_header and not ids[0].strip("/"):
            detail = "dropped a message: publish_tf and parent_frame need a header.frame_id"
            self.faults.add(EMPTY_FRAME, detail)
            return False
        if self.scales is not None:
            numbers = map_parts(self.scales[0], self.scales[1], numbers)
        motion = None if self.rate_fit is None else self.rate_fit.add(stamp, numbers[IMU_RATES])
        reading = (stamp, ids, numbers, source, motion)
        if not self.differentiators:
            return self.offer([reading], self.outputs)
        ids[1] = source
        return self.offer(self.differentiators[0].add(reading), self.outputs)

    def receive_gyro(self, data: bytes) -> bool:
        """Take a serialised Imu from `gyro_topic`."""
        self.gyro.receive(data)
        return self.retry()

    def follow_tf(self) -> bool:
        """Give odometry for each target whose pose in `parent_frame` has a new stamp."""
        parent, frames = self.given.conversion.parent_frame, self.host.transforms
        waits: cython.bint = False
        output: TargetOutput
        self.tf_error = None
        for i, output in enumerate(self.outputs):
            target = output.target
            try:
                if not (stamp := frames.latest(parent, target)):
                    raise TransformError(f"{target!r} is fixed to {parent!r}, so it has no stamps")
                if stamp == self.followed[i]:
                    continue
                pose = pose_numbers(frames.lookup(parent, target, stamp))
            except TransformError as error:
                self.tf_error = error.with_traceback(None)
                continue
            self.followed[i] = stamp
            self.received += 1
            reading = (stamp + self.time_offset, [parent, target], as_odometry(pose), target, None)
            waits |= self.offer(self.differentiators[i].add(reading), [output])
        return waits

    def retry(self) -> bool:
        """Convert what has become possible, and drop what is overdue."""
        waits: cython.bint = False
        output: TargetOutput
        for output in self.outputs:
            if output.entries:
                output.waiting.retry()
                waits |= bool(output.entries)
        self.flush()
        return waits

    def report(self) -> Report:
        """Return the counts of the input, of each output and of the broadcast."""
        if self.kind is TF:
            self.follow_tf()
            if self.tf_error is not None:
                self.faults.add(NO_TRANSFORM, self.tf_error)
        prefix = f"{self.given.name} " if self.given.name else ""
        counts = {"received": self.received}
        if self.differentiators:
            counts["held"] = sum([len(entry.held) for entry in self.differentiators])
            counts["delay_us"] = round(1e6 * self.differentiators[0].fit.delay)
        parts: Report = {f"{prefix}input": (counts, self.faults)}
        output: TargetOutput
        for output in self.outputs:
            counts = {"published": output.published, "waiting": len(output.waiting)}
            parts[f"{prefix}output {output.target}"] = counts, output.drops
            if broadcaster := output.broadcaster:
                parts[f"{prefix}publish_tf"] = {"published": broadcaster.sent}, broadcaster.faults
        return parts

    @cython.cfunc
    def offer(self, readings: list, outputs: list) -> cython.bint:
        waits: cython.bint = False
        output: TargetOutput
        for reading in readings:
            for output in outputs:
                waits |= not output.offer(reading)
        self.flush()
        return waits

    @cython.cfunc
    def flush(self) -> cython.void:
        output: TargetOutput
        for output in self.outputs:
            output.flush()

    @cython.cfunc
    def watch_stamps(self, stamp: cython.longlong) -> cython.void:
        """Notice a jump back in time, and a gap in a regular stream."""
        step = stamp - self.last_stamp
        if not self.last_stamp:
            self.steps = 0
        elif step < -JUMP_BACK:  # tf may still be that of the run before
            self.tree.expect_jump_to(stamp, self.revision)
            self.jumped_from = self.last_stamp
        elif step > JUMP_BACK and 0 < self.jumped_from <= stamp:  # those messages were only late
            self.tree.cancel_jump()
            self.jumped_from = 0
        elif step > 0:
            if stamp >= self.jumped_from:
                self.jumped_from = 0
            if self.steps > 2 and step > SHORTEST_GAP and step > GAP_PERIODS * self.period:
                self.faults.add(
                    GAP,
                    f"the stamps on {self.given.topic} skip {1e-9 * step:.3g} s, or about "
                    f"{step / self.period - 1:.0f} messages; their source paused or they were lost",
                )
            self.period += (step - self.period) / max(self.steps, 1)
            self.steps = min(self.steps + 1, PERIOD_MEMORY)
        self.last_stamp, self.revision = stamp, self.tree.revision
