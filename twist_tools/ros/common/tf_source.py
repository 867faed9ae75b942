"""A node's view of /tf and /tf_static, from either value of `tf_buffer`.

    tf = open_tf_source(node, declare(node, TfSettings))
    T_target_source = tf.lookup(target, source, stamp_ns)  # never blocks; raises TransformError
    tf.listeners.append(retry)  # called after each tf message, in the node's executor

A caller that gets a `TransformError` may keep retrying for `tf.settings.tf_timeout`.
"""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any

from rclpy.clock import JumpThreshold
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from tf2_msgs.msg import TFMessage

from twist_tools.errors import InvalidInputError
from twist_tools.frames import FrameTree, TransformError
from twist_tools.frames.settings import TfSettings
from twist_tools.frames.types import BAD_TRANSFORM, TIME_JUMP
from twist_tools.relay.wire import decode_transforms
from twist_tools.ros.common.runner import pass_message_info
from twist_tools.ros.common.stock_buffer import StockBuffer
from twist_tools.ros.common.tally import Tally
from twist_tools.ros.messages.geometry import stamp_ns, xyz_xyzw
from twist_tools.ros.messages.recoding import recode
from twist_tools.spatial import FloatArray

TF_QOS = QoSProfile(depth=100)
TF_STATIC_QOS = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class TfSource:
    """The base class of both buffers. It satisfies `Transforms`.

    Ages and timeouts are on the steady clock, which a missing or paused /clock cannot stop.
    """

    lookup: Callable[..., FloatArray]

    def __init__(self, node: Node, settings: TfSettings) -> None:
        self.settings = settings
        self.listeners: list[Callable[[], object]] = []
        self.faults = Tally(lambda text: node.get_logger().warning(f"tf: {text}"))
        self.tree = FrameTree(max_age=settings.max_tf_age, report=self._report)
        self.latest = self.tree.latest
        backward = JumpThreshold(
            min_forward=None, min_backward=Duration(nanoseconds=-1), on_clock_change=False
        )
        self._jump_handle = node.get_clock().create_jump_callback(
            backward, post_callback=lambda _: self._forget_motion()
        )

    def _report(self, kind: str, text: str) -> None:
        self.faults.add(kind, text)

    def _forget_motion(self) -> None:
        self.tree.forget_motion()

    def _notify(self) -> None:
        for listener in tuple(self.listeners):
            listener()


class BuiltinSource(TfSource):
    """Reads the messages' bytes straight into a frame tree."""

    def __init__(self, node: Node, settings: TfSettings) -> None:
        super().__init__(node, settings)
        self.lookup = self.tree.lookup
        for topic, qos, static in ("/tf", TF_QOS, False), ("/tf_static", TF_STATIC_QOS, True):
            read = partial(self._read, static)
            pass_message_info(node.create_subscription(TFMessage, topic, read, qos, raw=True))

    def _read(self, static: bool, data: Any, _info: object = None) -> None:
        try:
            parents, children, stamps, rows = decode_transforms(
                data[0] if type(data) is tuple else data, recode
            )
            self.tree.extend(parents, children, stamps, rows, static)
        except InvalidInputError as error:
            self._report(BAD_TRANSFORM, str(error))
        if self.listeners:
            self._notify()


class StockSource(TfSource):
    """Looks up in a `tf2_ros.Buffer` that a `tf2_ros.TransformListener` fills.

    A frame tree gets the same transforms, to detect what tf2 does not: stale transforms, jumps
    back in time, and a parent that keeps changing.
    """

    def __init__(self, node: Node, settings: TfSettings) -> None:
        from tf2_ros import Buffer, TransformListener

        super().__init__(node, settings)
        self._buffer = Buffer()
        self._stock = StockBuffer(self._buffer)
        self._static: dict[str, object] = {}
        self._moving: set[str] = set()  # the frames with history in the buffer
        self._jumped = False
        self.lookup = self._lookup
        read = self._read

        class Listener(TransformListener):
            def callback(self, message: TFMessage) -> None:
                read(False, message)

            def static_callback(self, message: TFMessage) -> None:
                read(True, message)

        self._listener = Listener(self._buffer, node)

    def _lookup(self, target: str, source: str, stamp: int = 0) -> FloatArray:
        T_target_source = self.tree.lookup(target, source, stamp)
        try:
            return self._stock.lookup(target, source, stamp)
        except TransformError:  # tf2 clears all frames at once, also those that did not jump
            return T_target_source

    def _report(self, kind: str, text: str) -> None:
        super()._report(kind, text)
        self._jumped |= kind == TIME_JUMP

    def _forget_motion(self) -> None:
        super()._forget_motion()
        self._clear_buffer()

    def _clear_buffer(self) -> None:
        self._buffer.clear()
        self._moving.clear()
        for transform in self._static.values():
            self._buffer.set_transform_static(transform, "tf_static")

    def _read(self, static: bool, message: TFMessage) -> None:
        for transform in message.transforms:
            header, child = transform.header, transform.child_frame_id.removeprefix("/")
            row = xyz_xyzw(transform.transform)
            self._jumped = False
            if not self.tree.extend(
                [header.frame_id], [child], [stamp_ns(header.stamp)], [row], static
            ):
                continue
            if self._jumped and child in self._moving:
                self._clear_buffer()
            q = transform.transform.rotation  # tf2 does not normalise it
            length = sum(part * part for part in row[3:]) ** 0.5
            q.x, q.y, q.z, q.w = (part / length for part in row[3:])
            if static:
                self._static[child] = transform
                self._buffer.set_transform_static(transform, "tf_static")
            else:
                self._static.pop(child, None)
                self._moving.add(child)
                self._buffer.set_transform(transform, "tf")
        self._notify()


def open_tf_source(node: Node, settings: TfSettings) -> TfSource:
    """Subscribe `node` to /tf and /tf_static."""
    if settings.tf_buffer == "builtin":
        return BuiltinSource(node, settings)
    if find_spec("tf2_ros") is None:
        raise InvalidInputError(
            "tf_buffer is 'tf2_ros', which is not installed; source a ROS 2 install that has it, "
            "or use 'builtin'"
        )
    return StockSource(node, settings)
