"""Odometry's pose on /tf, unless that would give a frame two parents or close a loop."""

import math
from collections import deque

from twist_tools.frames._quantities import known_pose
from twist_tools.frames.types import Parent
from twist_tools.relay.kinds import POSE, TF_TYPE
from twist_tools.relay.poses import pose_numbers
from twist_tools.relay.types import NOT_BROADCAST, Host
from twist_tools.relay.wire import encode_transform
from twist_tools.spatial import FloatArray

REMEMBERED = 1000  # stamps, by which the tree's samples are recognised as our own


class Broadcaster:
    """Publishes parent → target for one target."""

    def __init__(self, target: str, host: Host, label: str) -> None:
        self.sent = 0
        self.faults = host.new_faults(label)
        self._target = target
        self._host = host
        self._publish = host.advertise("/tf", TF_TYPE)
        self._stamps: deque[int] = deque(maxlen=REMEMBERED)
        self._rival = ""  # the parent that another publisher gives the target
        self._rival_seen = -math.inf
        self._joined = False

    def send(self, stamp: int, parent: str, odometry: FloatArray) -> None:
        """Broadcast a pose, or count why not."""
        parent = parent.removeprefix("/")
        if refusal := self._refusal(parent, odometry):
            self.faults.add(NOT_BROADCAST, f"{parent!r} → {self._target!r}: {refusal}")
            return
        self._stamps.appendleft(stamp)
        self._publish(encode_transform(stamp, parent, self._target, odometry[POSE]))
        self.sent += 1

    def join(self, stamp: int, origin: str, frame: str, T_origin_frame: FloatArray) -> None:
        """Once, fix the input's own world frame to the origin, if it is the root of a tree."""
        if not self._joined:
            self._joined = True
            frame = frame.removeprefix("/")
            if not self._parent(frame) and frame not in self._lineage(origin):
                data = encode_transform(stamp, origin, frame, pose_numbers(T_origin_frame))
                self._host.advertise("/tf_static", TF_TYPE)(data)

    def _refusal(self, parent: str, odometry: FloatArray) -> str:
        target, now = self._target, self._host.clock()
        if known_pose(odometry) is None:
            return "the pose is unknown"
        if target in self._lineage(parent):
            return (
                f"that would close a loop, as {parent!r} is already at or below {target!r}; "
                "target the robot's base, and name its world in parent_frame"
            )
        edge = self._parent(target)
        if edge and edge.static:
            top = self._lineage(target, static_only=True)[-1]
            above = self._parent(top)
            also = f", once nothing else publishes {above.name!r} → {top!r}" if above else ""
            return f"{target!r} already has the parent {edge.name!r}; target {top!r} instead{also}"
        if edge and (edge.name != parent or (edge.stamp and edge.stamp not in self._stamps)):
            self._rival, self._rival_seen = edge.name, now - edge.age
        if now - self._rival_seen <= self._host.settings.max_tf_age:
            return (
                f"{target!r} already has the parent {self._rival!r} from another publisher; stop "
                "that one, target a frame without a parent, or leave out publish_tf"
            )
        return ""

    def _parent(self, frame: str) -> Parent | None:
        """Return a frame's parent, unless its publisher has gone silent."""
        edge = self._host.tree.parent(frame)
        return edge if edge and edge.age <= self._host.settings.max_tf_age else None

    def _lineage(self, frame: str, static_only: bool = False) -> list[str]:
        """Return a frame and its ancestors."""
        frames = [frame]
        while (edge := self._parent(frames[-1])) and edge.name not in frames:
            if static_only and not edge.static:
                break
            frames.append(edge.name)
        return frames
