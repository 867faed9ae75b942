"""move_group's services and topics. The node's thread only notes the joint states for each."""

from collections.abc import Callable
from concurrent.futures import Executor, Future, wait
from functools import partial
from typing import Any

import numpy as np
from moveit_msgs.msg import AttachedCollisionObject, CollisionObject
from moveit_msgs.srv import GetCartesianPath, GetPositionFK, GetPositionIK, GetStateValidity
from rclpy.node import Node

from twist_tools.collision.contents import MAX_OBJECTS
from twist_tools.errors import InvalidInputError
from twist_tools.kinematics import Status
from twist_tools.planning import Goal, Plan
from twist_tools.ros.clik_server.control_loop import SHUTDOWN, ControlLoop
from twist_tools.ros.clik_server.goals import GoalResolver, StampedGoal
from twist_tools.ros.clik_server.ik_service import MAX_BACKLOG, IKSettings
from twist_tools.ros.clik_server.joint_states import JointStates
from twist_tools.ros.clik_server.live_scene import LiveScene
from twist_tools.ros.clik_server.moveit.cartesian import CartesianPaths
from twist_tools.ros.clik_server.moveit.group import Group, Measured
from twist_tools.ros.clik_server.moveit.objects import Objects
from twist_tools.ros.clik_server.moveit.queries import Queries
from twist_tools.ros.clik_server.moveit.refusals import MoveItError, error_code, refusing_as
from twist_tools.ros.common.intake import Intake
from twist_tools.ros.common.replies import QOS, serve
from twist_tools.ros.common.tally import Tally
from twist_tools.ros.common.workers import background_worker
from twist_tools.ros.messages.collision_object_wire import decode_object
from twist_tools.spatial import FloatArray

MAX_CHANGES = 2 * MAX_OBJECTS  # messages that wait to be applied

Handler = Callable[[Any, Any, Measured], None]


class MoveItServer:
    """Changes are applied in order. A request is answered after the changes that came before it."""

    def __init__(
        self,
        node: Node,
        group_name: str,
        ik_settings: IKSettings,
        frame_prefix: str,
        *,
        intake: Intake,
        loop: ControlLoop,
        live: LiveScene,
        frames: GoalResolver,
        joint_states: JointStates,
        show: Callable[[Plan, Goal], None],
    ) -> None:
        self._node, self._live, self._frames, self._joint_states = node, live, frames, joint_states
        self._is_closing = False
        self._requests: set[Future[Any]] = set()
        self._changes: set[Future[Any]] = set()
        self._last_change: list[Future[Any]] = []
        self._unbuilt: set[str] = set()  # the lacking objects whose shapes were refused
        self._refusals = Tally(lambda text: node.get_logger().error(text))
        group = Group(group_name, loop.driver.chain, live, frame_prefix, self._look_up)
        self._objects = live.scene and Objects(group, live.scene)
        object_id = self._objects.id_of if self._objects else str
        queries = Queries(group, ik_settings, lambda: node.get_clock().now().to_msg(), object_id)
        paths = CartesianPaths(group, loop.driver, loop.time.ros, show, lambda: self._is_closing)
        quick, slow, self._editor = (background_worker() for _ in range(3))
        for kind, name, worker, handler in (
            (GetPositionIK, "compute_ik", quick, queries.compute_ik),
            (GetPositionFK, "compute_fk", quick, queries.compute_fk),
            (GetStateValidity, "check_state_validity", quick, queries.check_state_validity),
            (GetCartesianPath, "compute_cartesian_path", slow, paths.compute),
        ):
            offer = intake.serve if worker is slow else partial(serve, node)
            offer(kind, name, partial(self._take_request, name, worker, handler))
        for kind, name in (
            (CollisionObject, "collision_object"),
            (AttachedCollisionObject, "attached_collision_object"),
        ):
            take = partial(self._take_change, kind is AttachedCollisionObject)
            node.create_subscription(kind, name, take, QOS, raw=True)
        node.get_logger().info(f"answering MoveIt's clients for the group {group_name!r}")

    def wind_down(self) -> bool:
        """Refuse what waits, and return whether all has been answered."""
        self._is_closing = True
        self._frames.refuse_waiting(*SHUTDOWN)
        return not (self._requests or self._changes)

    def _submit(self, worker: Executor, backlog: set[Future[Any]], work: Any) -> Future[Any]:
        states = self._joint_states
        states.update()
        self._live.refresh()
        measured = {
            name: q for name in states.positions if (q := states.position(name)) is not None
        }
        future = worker.submit(work, measured)
        backlog.add(future)
        future.add_done_callback(backlog.discard)
        return future

    def _take_request(
        self, name: str, worker: Executor, handler: Handler, request: Any, response: Any
    ) -> Any:
        if len(self._requests) >= MAX_BACKLOG:
            busy = MoveItError("FAILURE", f"{MAX_BACKLOG:,} requests are waiting already")
            return self._refuse(name, response, busy)
        earlier = self._last_change

        def answer(measured: Measured) -> Any:
            if self._changes:
                wait(earlier)
            try:
                if self._is_closing:
                    raise MoveItError("PREEMPTED", SHUTDOWN.message)
                with refusing_as("FAILURE"):
                    handler(request, response, measured)
            except MoveItError as error:
                self._refuse(name, response, error)
            return response

        return self._submit(worker, self._requests, answer)

    def _refuse(self, name: str, response: Any, error: MoveItError) -> Any:
        """Log it too: Humble's error codes have no text, and check_state_validity has no code."""
        self._refusals.add(f"{name} is refused with {error.code}", error)
        if hasattr(response, "error_code"):
            response.error_code = error_code(error.code, str(error))
        return response

    def _take_change(self, is_attached: bool, data: bytes) -> None:
        if not self._objects:
            self._refusals.add("a collision object is refused", self._live.why_none)
        elif len(self._changes) >= MAX_CHANGES:
            self._note_lacking("", f"over {MAX_CHANGES:,} messages were waiting", True)
        else:
            work = partial(self._change, is_attached, data)
            self._last_change = [self._submit(self._editor, self._changes, work)]

    def _change(self, is_attached: bool, data: bytes, measured: Measured) -> None:
        objects, scene, lacking = self._objects, self._live.scene, self._live.lacking
        if not (objects and scene) or self._is_closing:
            return
        try:
            message = decode_object(data, is_attached)
        except InvalidInputError as error:
            return self._note_lacking("", str(error), True)
        name, removes = message.id, message.operation == CollisionObject.REMOVE
        forgets = removes and not is_attached
        try:
            objects.change(message, measured)
        except Exception as error:  # whatever the cause, the scene lacks the change
            if not removes:
                return self._note_lacking(name, str(error), message.has_shapes)
            if not (forgets and name in lacking):
                return self._refusals.add("a removal is refused", f"{name!r}: {error}")
        if len(self._changes) <= 1:
            scene.snapshot()  # built here, and not on the control thread
        for each in list(lacking) if forgets and not name else [name]:
            if forgets or message.has_shapes or each not in self._unbuilt:
                self._unbuilt.discard(each)
                lacking.pop(each, None)

    def _note_lacking(self, name: str, cause: str, had_shapes: bool) -> None:
        """No reply can tell the sender, so nothing moves until the object is sent right."""
        cure = "it is sent again or removed" if name else "all objects are removed"
        text = f"the collision object {name!r} was refused: {cause}; nothing moves until {cure}"
        if had_shapes or not name:
            self._unbuilt.add(name)
        self._live.lacking[name] = text
        self._refusals.add("a collision object is refused", text)

    def _look_up(self, frame: str) -> FloatArray:
        """Have the node's thread find T_base_frame, and wait for that."""
        found: Future[FloatArray] = Future()

        def refuse(_: Status, text: str) -> None:
            found.set_exception(MoveItError("FRAME_TRANSFORM_FAILURE", text))

        goal = StampedGoal(np.eye(4), frame, 0)
        self._node.executor.create_task(self._frames.resolve, goal, found.set_result, refuse)
        while not wait([found], 0.1).done:
            if self._is_closing:
                raise InvalidInputError(SHUTDOWN.message)
        return found.result()
