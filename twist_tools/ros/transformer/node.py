"""The node that republishes twists, odometry or wrenches in other frames."""

import numpy as np
from rclpy.clock import Clock, ClockType
from rclpy.exceptions import NameValidationException, ParameterException
from rclpy.qos import InvalidQoSProfileException, QoSProfile
from tf2_msgs.msg import TFMessage

from twist_tools.errors import InvalidInputError
from twist_tools.frames.conversion import Conversion
from twist_tools.frames.types import JUMP_BACK
from twist_tools.ros.common.diagnostics import Diagnostics
from twist_tools.ros.common.parameters import declare
from twist_tools.ros.common.runner import ToolNode
from twist_tools.ros.common.tally import Tally
from twist_tools.ros.common.tf_source import TF_QOS, TfSettings, open_tf_source
from twist_tools.ros.common.tf_waiter import TfWaiter
from twist_tools.ros.messages.message_kinds import KINDS
from twist_tools.ros.messages.payloads import NotFiniteError, all_zero
from twist_tools.ros.messages.wire import decode
from twist_tools.ros.transformer.publisher import NOT_FINITE, Publisher, Reading
from twist_tools.ros.transformer.settings import OdometryConversion, TransformerSettings
from twist_tools.ros.transformer.subscriber import OVERRIDES, Subscriber

IDENTITY = np.eye(4)
OUTPUT_DEPTH = 100
DIAGNOSTICS_PERIOD = 1.0
MALFORMED, EMPTY_FRAME = "malformed", "empty frame"


class TwistTransformer(ToolNode):
    """Validates each input message once, and passes it to the `Publisher` of every target."""

    def __init__(self) -> None:
        super().__init__("twist_transformer")
        settings = declare(self, TransformerSettings)
        is_odometry = settings.message_type == "odometry"
        self._conversion = declare(self, OdometryConversion if is_odometry else Conversion)
        settings.check(self._conversion)
        self._kind = KINDS[settings.message_type]
        self._can_stop = self._kind.can_stop and not self._conversion.subtract_frame_motion
        self._publish_tf = settings.publish_tf
        self._received = self._last_stamp = self._revision = 0
        self._faults = Tally(lambda text: self._warn(f"input: {text}"))
        self._tf = open_tf_source(self, declare(self, TfSettings))
        self._waiter = TfWaiter(self, self._tf, self._retry)
        try:
            self._outputs = self._open_publishers(settings)
            self._subscriber = Subscriber(self, self._kind, self._receive, self._faults)
        except (RuntimeError, ParameterException, InvalidQoSProfileException) as error:
            raise InvalidInputError(f"bad parameter in qos_overrides: {error}") from None
        self._diagnostics = Diagnostics(self)

        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(DIAGNOSTICS_PERIOD, self._report, clock=steady)
        self.get_logger().info(
            f"republishing {self._kind.type_name} from {self._subscriber.topic} on "
            f"{', '.join(map(self.resolve_topic_name, settings.topics))}"
        )

    def _open_publishers(self, settings: TransformerSettings) -> list[Publisher]:
        users = {self.resolve_topic_name(self._kind.topic): "the input, which it would feed"}
        broadcast = None
        if settings.publish_tf:
            broadcast = self.create_publisher(TFMessage, "/tf", TF_QOS).handle.publish_raw
        publishers = []
        for target, topic in zip(settings.target_frames, settings.topics, strict=True):
            try:
                self._validate_topic_or_service_name(topic)
            except NameValidationException as error:
                raise InvalidInputError(
                    f"the output topic {topic!r} is not valid: {str(error).splitlines()[0]}"
                ) from None
            if (name := self.resolve_topic_name(topic)) in users:
                raise InvalidInputError(
                    f"the output for {target!r}, {name}, is also {users[name]}; "
                    "name another in output_topics"
                )
            users[name] = f"the output for {target!r}"
            publisher = self.create_publisher(
                self._kind.message_type,
                topic,
                QoSProfile(depth=OUTPUT_DEPTH),
                qos_overriding_options=OVERRIDES,
            )
            publishers.append(
                Publisher(
                    target,
                    self._kind,
                    self._conversion,
                    self._tf,
                    settings.queue_size,
                    publisher.handle.publish_raw,
                    broadcast,
                    self._warn,
                )
            )
        return publishers

    def _receive(self, data: bytes) -> None:
        self._received += 1
        kind = self._kind
        try:
            stamp, ids, numbers = decode(data, kind.message_type, kind.id_count, kind.number_count)
            kind.transform(IDENTITY, None, numbers)  # refuses now what no transform could convert
        except InvalidInputError as error:
            reason = NOT_FINITE if isinstance(error, NotFiniteError) else MALFORMED
            self._faults.add(reason, f"dropped a message on {self._subscriber.topic}: {error}")
            return
        if 0 < stamp < self._last_stamp - JUMP_BACK:  # tf may still be that of the run before
            self._tf.tree.expect_jump_to(stamp, self._revision)
        self._revision = self._tf.tree.revision
        self._last_stamp = stamp or self._last_stamp
        source = ids[kind.frame_at].removeprefix("/") if ids else ""
        reading: Reading = stamp, ids, numbers, source or self._conversion.source_frame
        if self._can_stop and all_zero(numbers):
            for publisher in self._outputs:
                publisher.stop(reading)
        elif not reading[3]:
            field = "child_frame_id" if kind.frame_at else "header.frame_id"
            self._faults.add(EMPTY_FRAME, f"dropped a message with no {field}; set source_frame")
        elif self._publish_tf and not ids[0]:
            self._faults.add(EMPTY_FRAME, "dropped a message: publish_tf needs a header.frame_id")
        else:
            for publisher in self._outputs:
                if not publisher.offer(reading):
                    self._waiter.wake()
        self._flush()

    def _retry(self) -> bool:
        for publisher in self._outputs:
            publisher.waiting.retry()
        self._flush()
        return any(publisher.waiting for publisher in self._outputs)

    def _flush(self) -> None:
        for publisher in self._outputs:
            publisher.flush()

    def _report(self) -> None:
        self._subscriber.inspect()
        parts = {"input": ({"received": self._received}, self._faults), "tf": ({}, self._tf.faults)}
        for publisher in self._outputs:
            counts = {"published": publisher.published, "waiting": len(publisher.waiting)}
            parts[f"output {publisher.target}"] = counts, publisher.drops
        self._diagnostics.publish(parts)

    def _warn(self, text: str) -> None:
        self.get_logger().warning(text)
