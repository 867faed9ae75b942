"""Counts on /diagnostics."""

from collections.abc import Mapping

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from twist_tools.relay.types import Faults


class Diagnostics:
    """Publishes one status for each part of a node. Its level is WARN if it has new faults."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._seen: dict[str, dict[str, int]] = {}

    def publish(self, parts: Mapping[str, tuple[Mapping[str, int], Faults]]) -> None:
        """Each part has a name, its plain counts, and its faults."""
        if not self._publisher.get_subscription_count():
            self._seen = {name: dict(faults.counts) for name, (_, faults) in parts.items()}
            return
        report = DiagnosticArray(status=[self._status(name, *parts[name]) for name in parts])
        report.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(report)

    def _status(self, name: str, counts: Mapping[str, int], faults: Faults) -> DiagnosticStatus:
        seen = self._seen.get(name, {})
        self._seen[name] = dict(faults.counts)
        fresh = [reason for reason, count in faults.counts.items() if count > seen.get(reason, 0)]
        return DiagnosticStatus(
            level=DiagnosticStatus.WARN if fresh else DiagnosticStatus.OK,
            name=f"{self._node.get_fully_qualified_name().removeprefix('/')}: {name}",
            message=" | ".join(f"{reason}: {faults.texts[reason]}" for reason in fresh) or "OK",
            values=[KeyValue(key=k, value=str(n)) for k, n in {**counts, **faults.counts}.items()],
        )
