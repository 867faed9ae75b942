"""~/scene and ~/path."""

import math
import threading
import time

import numpy as np
from nav_msgs.msg import Path
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from visualization_msgs.msg import MarkerArray

from twist_tools.collision import Scene
from twist_tools.collision.contents import SceneObject
from twist_tools.planning import Goal, Plan
from twist_tools.ros.clik_server.display.drawings import Painter
from twist_tools.ros.common.description import LATCHED
from twist_tools.ros.common.workers import give_way
from twist_tools.ros.messages.drawing_wire import encode_markers, encode_path

PERIOD = 0.1  # s between looks for something new
REST_RATIO = 9  # after drawing, the thread rests this many times as long
PATH_STEP = 0.02  # s between the poses of a path
MAX_POSES = 5000


class Display:
    """A thread of its own finds what has changed, and publishes the latest of it."""

    def __init__(self, node: Node, scene: Scene | None, base: str, frame_prefix: str) -> None:
        self._scene, self._frame = scene, (frame_prefix + base).removeprefix("/")
        self._painter = Painter(base, frame_prefix)
        self._markers = node.create_publisher(MarkerArray, "~/scene", LATCHED)
        self._paths = node.create_publisher(Path, "~/path", LATCHED)
        self._planned: tuple[Plan, Goal] | None = None
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._starter = node.create_timer(0.01, self._start, clock=steady)

    def _start(self) -> None:
        """Only a node that spins is wound down, so the thread waits for that."""
        self._starter.cancel()
        if self._thread.ident is None:
            self._thread.start()

    def show_plan(self, plan: Plan, goal: Goal) -> None:
        """Have the path of the goal's tool drawn, unless the plan was refused."""
        if plan.success:
            self._planned = plan, goal

    def wind_down(self) -> bool:
        self._closing.set()
        return not self._thread.is_alive()

    def _run(self) -> None:
        give_way()
        drawn: dict[str, SceneObject] | None = None
        shown, rest = None, 0.0
        while not self._closing.wait(rest):
            began = time.thread_time()
            if (planned := self._planned) and planned is not shown:
                shown = planned
                self._publish_path(*planned)
            objects = self._scene.contents.objects if self._scene else {}
            if drawn is None or not _are_same(objects, drawn):
                self._markers.publish(encode_markers(self._frame, [*self._painter.draw(objects)]))
            drawn = objects
            rest = max(PERIOD, REST_RATIO * (time.thread_time() - began))

    def _publish_path(self, plan: Plan, goal: Goal) -> None:
        count = min(math.ceil(plan.duration / PATH_STEP) + 1, MAX_POSES)
        poses = goal.tool_pose(plan.positions_at(np.linspace(0.0, plan.duration, count)))
        self._paths.publish(encode_path(self._frame, poses))


def _are_same(a: dict[str, SceneObject], b: dict[str, SceneObject]) -> bool:
    return a is b or (len(a) == len(b) and all(b.get(name) is item for name, item in a.items()))
