"""The node that republishes twists, odometry, IMU data and wrenches in other frames."""

import time
from functools import partial

from rclpy.clock import Clock, ClockType
from rclpy.exceptions import NameValidationException, ParameterException
from rclpy.qos import InvalidQoSProfileException, QoSProfile

from twist_tools.errors import InvalidInputError
from twist_tools.frames.settings import TfSettings
from twist_tools.relay.input import Relay
from twist_tools.relay.kinds import IMU, TF
from twist_tools.relay.settings import check_topics, read_inputs
from twist_tools.relay.types import GAP, Host, Publish, Report
from twist_tools.ros.common.parameters import declare
from twist_tools.ros.common.runner import ToolNode
from twist_tools.ros.common.tally import Tally
from twist_tools.ros.common.tf_source import TF_QOS, TF_STATIC_QOS, open_tf_source
from twist_tools.ros.common.tf_waiter import TfWaiter
from twist_tools.ros.messages.recoding import message_class, recode
from twist_tools.ros.transformer.diagnostics import Diagnostics
from twist_tools.ros.transformer.subscriber import OVERRIDES, WRONG_TYPE, Subscriber

OUTPUT_DEPTH = 100
TF_TOPICS = {"/tf": TF_QOS, "/tf_static": TF_STATIC_QOS}
DIAGNOSTICS_PERIOD = 1.0  # s
WATCH_PERIOD = 0.25  # s; a tick that is late by as much again shows a pause of the process


class TwistTransformer(ToolNode):
    """Connects a `Relay` for each input to its topics, and all of them to one tf listener."""

    signal_period = 0.25  # it has nothing to brake, and each tick costs as much as a message

    def __init__(self) -> None:
        super().__init__("twist_transformer")
        inputs = read_inputs(partial(declare, self))
        check_topics(inputs, self._resolve)
        self._tf = open_tf_source(self, declare(self, TfSettings))
        self._waiter = TfWaiter(self, self._tf, self._retry)
        self._readers: list[Subscriber] = []
        tf = self._tf
        host = Host(
            tf,
            tf.tree,
            tf.settings,
            time.monotonic,
            self._advertise,
            recode,
            self._tally,
            self._warn,
        )
        try:
            self._relays = [self._connect(Relay(given, host)) for given in inputs]
        except (RuntimeError, ParameterException, InvalidQoSProfileException) as error:
            raise InvalidInputError(f"bad parameter in qos_overrides: {error}") from None
        self._diagnostics = Diagnostics(self)
        self._ticked = 0.0
        self._pause = 0.0  # s; its length, if the last tick came after one
        self._counts = [0] * len(inputs)  # of the messages received before that

        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(WATCH_PERIOD, self._watch_for_pause, clock=steady)
        self.create_timer(DIAGNOSTICS_PERIOD, self._report, clock=steady)
        for given in inputs:
            self.get_logger().info(
                f"republishing {given.kind.type_name} from {self._resolve(given.topic)} on "
                f"{', '.join(map(self._resolve, given.output_topics))}"
            )

    def _resolve(self, topic: str) -> str:
        try:
            self._validate_topic_or_service_name(topic)
        except NameValidationException as error:
            reason = str(error).splitlines()[0]
            raise InvalidInputError(f"the topic {topic!r} is not valid: {reason}") from None
        return str(self.resolve_topic_name(topic))

    def _advertise(self, topic: str, type_name: str) -> Publish:
        qos = TF_TOPICS.get(topic) or QoSProfile(depth=OUTPUT_DEPTH)
        overrides = None if topic in TF_TOPICS else OVERRIDES
        publisher = self.create_publisher(
            message_class(type_name), topic, qos, qos_overriding_options=overrides
        )
        return publisher.handle.publish_raw

    def _connect(self, relay: Relay) -> Relay:
        given, wake = relay.given, self._waiter.wake
        if given.kind is TF:
            self._tf.listeners.append(lambda: relay.follow_tf() and wake())
        else:
            reader = Subscriber(self, given.topic, given.kind, relay.receive, wake, relay.faults)
            self._readers.append(reader)
        if topic := given.settings.gyro_topic:
            self._readers.append(
                Subscriber(self, topic, IMU, relay.receive_gyro, wake, relay.faults)
            )
        return relay

    def _retry(self) -> bool:
        return sum(relay.retry() for relay in self._relays) > 0

    def _watch_for_pause(self) -> None:
        """Report a pause during which messages came. Not every middleware numbers its messages."""
        now, last = time.monotonic(), self._ticked
        self._ticked = now
        if last and now - last > 2 * WATCH_PERIOD:
            self._pause = now - last
            return
        for relay, before in zip(self._relays, self._counts, strict=True):
            if self._pause and relay.received > before:
                relay.faults.add(
                    GAP,
                    f"the node did not run for about {self._pause:.1f} s; of the messages sent "
                    "meanwhile, any beyond their publisher's queue are lost",
                )
        self._pause, self._counts = 0.0, [relay.received for relay in self._relays]

    def _inspect_outputs(self, relay: Relay) -> None:
        """Report a publisher of another type on an output, which splits its subscribers."""
        ours = relay.given.output_kind.type_name
        for topic in relay.given.output_topics:
            if self.count_publishers(self.resolve_topic_name(topic)) < 2:  # the far cheaper call
                continue
            for other in self.get_publishers_info_by_topic(topic):
                if other.topic_type != ours:
                    relay.faults.add(
                        WRONG_TYPE,
                        f"{other.node_name} publishes {other.topic_type} on {self._resolve(topic)}"
                        f", where this node puts {ours}; name another topic in output_topics",
                    )

    def _report(self) -> None:
        for reader in self._readers:
            reader.inspect()
        parts: Report = {"tf": ({}, self._tf.faults)}
        for relay in self._relays:
            self._inspect_outputs(relay)
            parts |= relay.report()
        self._diagnostics.publish(parts)

    def _tally(self, label: str) -> Tally:
        return Tally(lambda text: self._warn(f"{label}: {text}"))

    def _warn(self, text: str) -> None:
        self.get_logger().warning(text)
