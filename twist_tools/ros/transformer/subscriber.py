"""A subscription to raw bytes that connects to every publisher and notices what it misses."""

from collections.abc import Callable
from copy import copy
from importlib.util import find_spec
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.qos_overriding_options import QoSOverridingOptions, QoSPolicyKind
from rclpy.subscription import Subscription

from twist_tools.ros.common.tally import Tally
from twist_tools.ros.messages.message_kinds import KINDS, MessageKind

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
BATCH = 1 if find_spec("rclpy.experimental") else 32
WRONG_TYPE, WRONG_QOS, LOST = "wrong type", "wrong QoS", "lost in transit"


class Subscriber:
    """Reliable at first, so that a lossy network cannot lose a stop.

    It turns best-effort, which connects to both kinds, when a best-effort publisher appears.
    A QoS override of the reliability is final.
    """

    def __init__(
        self, node: Node, kind: MessageKind, receive: Callable[[bytes], None], faults: Tally
    ) -> None:
        self.topic: str = node.resolve_topic_name(kind.topic)
        self._node = node
        self._kind = kind
        self._receive = receive
        self._faults = faults
        self._unnumbered = 0  # messages read without their sequence number
        self._positions: dict[bytes, int] = {}  # each publisher's last number, less those
        self._subscription = self._subscribe(QoSProfile(depth=DEPTH), OVERRIDES)
        reliability = f"qos_overrides.{self.topic}.subscription.reliability"
        self._may_relax = reliability not in node._parameter_overrides

    def inspect(self) -> None:
        """Report publishers of another type, which the middleware passes over in silence."""
        publishers = self._node.get_publishers_info_by_topic(self.topic)
        if len(self._positions) > 2 * len(publishers):
            self._positions.clear()
        for publisher in publishers:
            if publisher.topic_type != self._kind.type_name:
                self._faults.add(WRONG_TYPE, self._wrong_type(publisher))

    def _subscribe(self, qos: QoSProfile, overrides: QoSOverridingOptions | None) -> Subscription:
        return self._node.create_subscription(
            self._kind.message_type,
            self._kind.topic,
            self._read,
            qos,
            raw=True,
            qos_overriding_options=overrides,
            event_callbacks=SubscriptionEventCallbacks(
                incompatible_qos=self._meet_mismatch,
                use_default_callbacks=False,
            ),
        )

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

    def _read(self, data: bytes) -> None:
        self._receive(data)
        self._unnumbered += 1
        self._take(BATCH)

    def _take(self, limit: int) -> None:
        for _ in range(limit):
            taken = self._subscription.handle.take_message(self._kind.message_type, True)
            if taken is None:
                return
            self._receive(taken[0])
            self._note_gap(taken[1])

    def _note_gap(self, info: dict[str, Any]) -> None:
        """Count the messages that never came, by their sequence numbers.

        The events executor cannot pass on a raw message's number, so only batches have them. The
        middleware's own `message_lost` event misses overflow, and can deadlock Fast DDS.
        """
        publisher, number = info.get("publisher_gid"), info.get("publication_sequence_number")
        if publisher and number:  # from Kilted on
            position = number - self._unnumbered
            missed = position - self._positions.get(publisher["data"], position) - 1
            self._positions[publisher["data"]] = position
            if missed > 0:
                detail = f"messages on {self.topic} were lost on the way, or came too fast to read"
                self._faults.add(LOST, f"{detail}; check the network and the rate", missed)

    def _wrong_type(self, publisher: Any) -> str:
        names = [name for name, kind in KINDS.items() if kind.type_name == publisher.topic_type]
        cure = f"set message_type to {names[0]!r}" if names else "remap one of the two"
        return (
            f"{publisher.node_name} publishes {publisher.topic_type} on {self.topic}, but this "
            f"node reads {self._kind.type_name} and gets none of it; {cure}"
        )
