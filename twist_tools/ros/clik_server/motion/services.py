"""~/move_to_pose, ~/reach_pose, ~/move_through, ~/follow_waypoints and ~/stop."""

import math
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import rclpy.task
from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.node import Node
from std_srvs.srv import Trigger
from twist_tools_msgs.action import FollowWaypoints, ReachPose
from twist_tools_msgs.srv import MoveThrough, MoveToPose

from twist_tools.control import GoalHandle, Mode, Outcome
from twist_tools.control.driver import CANCELLED, STOP
from twist_tools.control.requests.goals import MAX_QUEUED
from twist_tools.errors import InvalidInputError
from twist_tools.kinematics import Status
from twist_tools.planning import Goal, Plan
from twist_tools.ros.clik_server.control_loop import ControlLoop
from twist_tools.ros.clik_server.goals import GoalResolver, StampedGoal, read_goal
from twist_tools.ros.clik_server.motion import requests
from twist_tools.ros.clik_server.motion.replies import feedback, fill_reply
from twist_tools.ros.common.intake import Intake
from twist_tools.ros.common.replies import serve
from twist_tools.ros.common.workers import background_worker
from twist_tools.ros.messages.geometry import stamp_ns
from twist_tools.spatial import FloatArray

FEEDBACK_PERIOD = 0.05  # s
RESULT_TIMEOUT = 60  # s for which an action's result can be fetched
OVERTAKEN = Outcome(Status.PREEMPTED, "a new goal came before its transform")
BUSY = Outcome(Status.ARM_BUSY, f"{MAX_QUEUED} requests for a plan are waiting already")


@dataclass(eq=False)
class Job:
    """A request of any kind, from its arrival until `done` has its `reply`.

    The worker has it while it is `reading` its waypoints, and while it is `writing` its reply.
    """

    request: Any
    reply: Any
    handle: ServerGoalHandle | None = None
    reading: Future[Any] | None = None
    motion: GoalHandle | None = None
    shown: Plan | None = None
    writing: Future[Outcome] | None = None
    done: Future[Any] = field(default_factory=Future)


class MotionServices:
    """Passes each request to the driver, and answers it after the step in which it ends.

    Lists come by the intake's thread. Other requests wait for those, so that all keep their order.
    """

    def __init__(
        self,
        node: Node,
        intake: Intake,
        loop: ControlLoop,
        goals: GoalResolver,
        show: Callable[[Plan, Goal], None],
    ) -> None:
        self._intake, self._show = intake, show
        self._loop, self._driver, self._goals = loop, loop.driver, goals
        self._worker = background_worker()
        self._stops: list[Callable[[], None]] = []  # each sends the reply to one
        self._early_stops = 0  # that requests in the intake may have come before
        self._jobs: list[Job] = []  # each that has not been answered
        self._actions: dict[bytes, Job] = {}
        self._next_feedback = self._last_answer = -math.inf
        loop.listeners.append(self._after_step)
        serve(node, MoveToPose, "~/move_to_pose", self._move_to_pose)
        intake.serve(MoveThrough, "~/move_through", lambda *call: self._begin(Job(*call)).done)
        serve(node, Trigger, "~/stop", self._stop)
        list_action = intake.resolve("~/follow_waypoints")
        self._action_servers = [
            ActionServer(
                host,
                action,
                name,
                self._execute,
                handle_accepted_callback=partial(self._accept, action, post),
                cancel_callback=self._take_cancel,
                result_timeout=RESULT_TIMEOUT,
            )
            for host, action, name, post in (
                (node, ReachPose, "~/reach_pose", intake.in_turn),
                (intake.node, FollowWaypoints, list_action, intake.to_owner),
            )
        ]

    def wind_down(self, outcome: Outcome) -> bool:
        """Return whether every request has been answered, and the answers had time to leave."""
        self._withdraw(outcome)
        is_waited_for = self._jobs or self._stops or self._early_stops
        return not is_waited_for and time.monotonic() > self._last_answer + 0.1

    def _move_to_pose(self, request: Any, reply: Any) -> Future[Any]:
        job = Job(request, reply)
        self._intake.in_turn(self._begin, job)
        return job.done

    def _begin(self, job: Job) -> Job:
        if job.done.done():  # cancelled before its turn
            return job
        self._jobs.append(job)
        request = job.request
        try:
            if self._early_stops:
                self._refuse(job, *STOP)
            elif request.plan_only and sum(j.request.plan_only for j in self._jobs) > MAX_QUEUED:
                self._refuse(job, *BUSY)
            elif hasattr(request, "waypoints"):
                frames = requests.frames_of(request)
                self._overtake(job)
                self._find_frames(job, frames, {})
            else:
                goal = read_goal(request.goal, request.position_only)
                start = partial(
                    self._start, job, self._driver.move_to, requests.pose_options(request)
                )
                self._overtake(job)
                self._goals.resolve(goal, start, partial(self._refuse, job))
        except InvalidInputError as error:
            self._refuse(job, Status.INVALID_REQUEST, str(error))
        return job

    def _overtake(self, job: Job) -> None:
        """Refuse the motions that have yet to reach the driver, so none follows a newer one."""
        for other in () if job.request.plan_only else tuple(self._jobs):
            if not (other is job or other.motion or other.request.plan_only):
                self._refuse(other, *OVERTAKEN)

    def _withdraw(self, outcome: Outcome) -> None:
        """End every request that the driver's own stop does not."""
        self._goals.refuse_waiting(*outcome)
        for job in tuple(self._jobs):
            if not job.motion:
                self._refuse(job, *outcome)
            elif job.motion.is_plan_only:
                self._driver.cancel(job.motion)

    def _find_frames(self, job: Job, frames: list[str], found: dict[str, FloatArray]) -> None:
        """Wait for the transform of each frame in turn, and then read the waypoints."""
        if job.done.done():
            return
        if not frames:
            job.reading = self._worker.submit(requests.read_waypoints, job.request, found)
            return
        self._goals.resolve(
            StampedGoal(np.eye(4), frames[0], stamp_ns(job.request.header.stamp)),
            lambda T: self._find_frames(job, frames[1:], found | {frames[0]: T}),
            partial(self._refuse, job),
        )

    def _start(
        self, job: Job, move: Callable[..., GoalHandle], options: dict[str, Any], goal: Any
    ) -> None:
        if job.done.done():  # refused while it waited
            return
        try:
            goal = goal.result() if isinstance(goal, Future) else goal
            job.motion = move(goal, self._loop.now(), **options)
        except InvalidInputError as error:
            self._refuse(job, Status.INVALID_REQUEST, str(error))

    def _after_step(self) -> None:
        if not (self._jobs or self._stops):
            return
        now = time.monotonic()
        gives_feedback = now >= self._next_feedback
        for job in tuple(self._jobs):
            if job.motion and (plan := job.motion.plan) and plan is not job.shown:
                job.shown = plan
                self._show(plan, job.motion.goal)
            if job.writing:
                if job.writing.done():
                    self._answer(job, job.writing.result())
            elif not job.motion:
                if job.reading and job.reading.done():
                    options = requests.shared_options(job.request)
                    self._start(job, self._driver.move_through, options, job.reading)
            elif job.motion.outcome:
                job.writing = self._worker.submit(
                    fill_reply, job.reply, job.motion, self._loop.time.ros
                )
            elif job.handle and gives_feedback and (q := self._driver.judge.positions) is not None:
                self._next_feedback = now + FEEDBACK_PERIOD
                message = feedback(job.motion, q[: self._driver.chain.dof])
                self._on_its_thread(job, job.handle.publish_feedback, message)
        while self._stops and self._driver.state is not Mode.STOPPING:
            self._last_answer = now
            self._stops.pop()()

    def _on_its_thread(self, job: Job, function: Callable[[Any], object], argument: Any) -> None:
        """An action server is locked while it takes a goal, so only its own thread calls it."""
        if hasattr(job.request, "waypoints"):
            self._intake.to_thread(function, argument)
        else:
            function(argument)

    def _refuse(self, job: Job, status: Status, text: str) -> None:
        if not job.done.done():
            job.reply.position_error = job.reply.orientation_error = math.nan
            if not job.request.plan_only:
                self._driver.last = Outcome(status, text)
            if job.reading:
                job.reading.cancel()
            self._answer(job, Outcome(status, text))

    def _answer(self, job: Job, outcome: Outcome) -> None:
        job.reply.success, job.reply.message = outcome.success, outcome.message
        job.reply.status = int(outcome.status)
        self._last_answer = time.monotonic()
        self._jobs = [other for other in self._jobs if other is not job]
        job.done.set_result(job.reply)

    def _stop(self, _: Trigger.Request, response: Trigger.Response) -> Any:
        """Brake at once. Answer when the arm is at rest, and the earlier requests are refused."""
        self._driver.stop()
        self._withdraw(STOP)
        response.success = True
        response.message = "stopped" if self._driver.execution else "the arm was not being driven"
        reply: Future[Any] = Future()

        def take_turn() -> None:
            self._early_stops -= 1
            self._stops.append(partial(reply.set_result, response))

        self._early_stops += 1
        self._intake.in_turn(take_turn)
        return reply

    def _accept(self, action: Any, post: Callable[..., None], handle: ServerGoalHandle) -> None:
        job = self._actions[bytes(handle.goal_id.uuid)] = Job(
            handle.request, action.Result(), handle
        )
        post(self._begin, job)
        handle.execute()

    async def _execute(self, handle: ServerGoalHandle) -> Any:
        key = bytes(handle.goal_id.uuid)
        job, answered = self._actions[key], rclpy.task.Future()
        job.done.add_done_callback(lambda _: self._on_its_thread(job, answered.set_result, True))
        await answered
        reply = self._actions.pop(key).reply
        if reply.success:
            handle.succeed()
        elif handle.is_cancel_requested:
            handle.canceled()
        else:
            handle.abort()
        return reply

    def _take_cancel(self, handle: ServerGoalHandle) -> CancelResponse:
        if job := self._actions.get(bytes(handle.goal_id.uuid)):
            self._intake.to_owner(self._cancel, job)
        return CancelResponse.ACCEPT

    def _cancel(self, job: Job) -> None:
        if job.motion:
            self._driver.cancel(job.motion)
        else:
            self._refuse(job, *CANCELLED)
