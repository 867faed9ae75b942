"""A subscription to raw bytes that connects to every publisher and notices what it misses."""

from collections.abc import Callable
from copy import copy
from importlib.util import find_spec
from typing import Any

import cython
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.qos_overriding_options import QoSOverridingOptions, QoSPolicyKind
from rclpy.subscription import Subscription

from twist_tools.relay.kinds import NAMES_BY_TYPE, MessageKind
from twist_tools.relay.types import Faults
from twist_tools.ros.common.runner import pass_message_info
from twist_tools.ros.messages.recoding import message_class

try:
    from rclpy.event_handler import SubscriptionEventCallbacks
except ImportError:  # Humble
    from rclpy.qos_event import SubscriptionEventCallbacks

OVERRIDES = QoSOverridingOptions(
    (
        QoSPolicyKind.HISTORY,
        QoSPolicyKind.DEPTH,
        QoSPolicyKind.RELIABILITY,
        QoSPolicyKind.DURABILITY,
    )
)
DEPTH = 1000
# How many more messages to take in one callback. That spares the default executor's overhead. The
# events executor queues an event for each message even so, and tf would starve behind those.
BATCH = cython.declare(cython.int, 0 if find_spec("rclpy.experimental") else 32)
WRONG_TYPE, WRONG_QOS, LOST = "wrong type", "wrong QoS", "lost in transit"


@cython.final
@cython.auto_pickle(False)
@cython.cclass
class Subscriber:
    """Reliable at first, so that a lossy network cannot lose a stop.

    It turns best-effort, which connects to both kinds, when a best-effort publisher appears.
    A QoS override of the reliability is final. `wake` is called if `receive` returns True.
    """

    topic: str  # resolved
    _given_topic: str
    _node: Any
    _kind: Any
    _type: Any
    _receive: Any
    _wake: Any
    _faults: Any
    _subscription: Any
    _last_numbers: dict  # the last sequence number of each publisher
    _has_one_publisher: cython.bint
    _may_relax: cython.bint

    def __init__(
        self,
        node: Node,
        topic: str,
        kind: MessageKind,
        receive: Callable[[bytes], bool],
        wake: Callable[[], None],
        faults: Faults,
    ) -> None:
        self.topic = node.resolve_topic_name(topic)
        self._given_topic = topic
        self._node = node
        self._kind = kind
        self._type = message_class(kind.type_name)
        self._receive = receive
        self._wake = wake
        self._faults = faults
        self._last_numbers = {}
        self._has_one_publisher = True
        reliability = f"qos_overrides.{self.topic}.subscription.reliability"
        self._may_relax = reliability not in node._parameter_overrides
        self._subscription = self._subscribe(QoSProfile(depth=DEPTH), OVERRIDES)

    def inspect(self) -> None:
        """Report publishers of another type, which the middleware ignores without a message."""
        publishers = self._node.get_publishers_info_by_topic(self._given_topic)
        self._has_one_publisher = len(publishers) <= 1
        if len(self._last_numbers) > 2 * len(publishers):
            self._last_numbers.clear()
        for publisher in publishers:
            if publisher.topic_type != self._kind.type_name:
                self._faults.add(WRONG_TYPE, self._wrong_type(publisher))

    def _subscribe(self, qos: QoSProfile, overrides: QoSOverridingOptions | None) -> Subscription:
        subscription = self._node.create_subscription(
            self._type,
            self._given_topic,
            self._read,
            qos,
            raw=True,
            qos_overriding_options=overrides,
            event_callbacks=SubscriptionEventCallbacks(
                incompatible_qos=self._meet_mismatch,
                use_default_callbacks=False,
            ),
        )
        pass_message_info(subscription)
        return subscription

    def _meet_mismatch(self, event: Any) -> None:
        policy = QoSPolicyKind(event.last_policy_kind)
        qos = copy(self._subscription.qos_profile)
        if policy != QoSPolicyKind.RELIABILITY or not self._may_relax:
            self._faults.add(
                WRONG_QOS,
                f"a publisher on {self.topic} offers less {policy.name.lower()} than "
                "qos_overrides asks for, so none of its messages come; change one of the two",
            )
        elif qos.reliability != ReliabilityPolicy.BEST_EFFORT:
            qos.reliability = ReliabilityPolicy.BEST_EFFORT
            self._take(DEPTH)
            self._node.destroy_subscription(self._subscription)
            self._subscription = self._subscribe(qos, None)

    def _read(self, data: Any, info: dict[str, Any] | None = None) -> None:
        if type(data) is tuple:
            data, info = data
        self._handle(data, info)
        if BATCH:
            self._take(BATCH)

    def _take(self, limit: int) -> None:
        for _ in range(limit):
            taken = self._subscription.handle.take_message(self._type, True)
            if taken is None:
                return
            self._handle(taken[0], taken[1])

    @cython.cfunc
    def _handle(self, data: object, info: dict | None) -> cython.void:
        """Pass a message on, and count those that never came by its sequence number.

        The middleware's own `message_lost` event misses overflow, and can deadlock Fast DDS.
        """
        if self._receive(data):
            self._wake()
        if info and (number := info.get("publication_sequence_number")):
            gid = info.get("publisher_gid")  # from Kilted on
            publisher = gid and gid["data"]
            missed = number - self._last_numbers.get(publisher, number) - 1
            self._last_numbers[publisher] = number
            if missed > 0 and (publisher or self._is_alone()):
                detail = f"messages on {self.topic} were lost on the way, or came too fast to read"
                self._faults.add(LOST, f"{detail}; check the network and the rate", missed)

    def _is_alone(self) -> bool:
        """Tell whether all numbers are one publisher's, where messages do not name theirs."""
        self._has_one_publisher = (
            self._has_one_publisher and self._node.count_publishers(self.topic) <= 1
        )
        return self._has_one_publisher

    def _wrong_type(self, publisher: Any) -> str:
        name = NAMES_BY_TYPE.get(publisher.topic_type)
        cure = f"set message_type to {name!r}" if name else "remap one of the two"
        return (
            f"{publisher.node_name} publishes {publisher.topic_type} on {self.topic}, but this "
            f"node reads {self._kind.type_name} and gets none of it; {cure}"
        )
