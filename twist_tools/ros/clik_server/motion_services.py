"""~/move_to_pose, ~/reach_pose and ~/stop."""

import math
import time
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import rclpy.task
from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.node import Node
from std_srvs.srv import Trigger
from twist_tools_msgs.action import ReachPose
from twist_tools_msgs.srv import MoveToPose

from twist_tools.control import GoalHandle, Mode, Outcome
from twist_tools.control.driver import CANCELLED, STOP
from twist_tools.errors import InvalidInputError
from twist_tools.kinematics import Status
from twist_tools.ros.clik_server.control_loop import ControlLoop
from twist_tools.ros.clik_server.goals import GoalResolver, read_goal
from twist_tools.ros.common.replies import serve
from twist_tools.spatial import FloatArray

FEEDBACK_PERIOD = 0.05  # s
RESULT_TIMEOUT = 60  # s for which an action's result can be fetched


@dataclass(eq=False)
class Job:
    """A request of either kind, from its arrival until `done` has its `reply`."""

    request: Any
    reply: Any
    handle: ServerGoalHandle | None = None
    motion: GoalHandle | None = None
    done: Future[Any] = field(default_factory=Future)


class MotionServices:
    """Passes each request to the driver, and answers it after the step in which it ends."""

    def __init__(self, node: Node, loop: ControlLoop, goals: GoalResolver) -> None:
        self._loop, self._driver, self._goals = loop, loop.driver, goals
        self._stops: list[Future[Any]] = []
        self._running: list[Job] = []
        self._actions: dict[bytes, Job] = {}
        self._next_feedback = self._last_answer = -math.inf
        loop.listeners.append(self._after_step)
        serve(node, MoveToPose, "~/move_to_pose", lambda *call: self._begin(Job(*call)).done)
        serve(node, Trigger, "~/stop", self._stop)
        self._action_server = ActionServer(
            node,
            ReachPose,
            "~/reach_pose",
            self._execute,
            handle_accepted_callback=self._accept,
            cancel_callback=self._cancel,
            result_timeout=RESULT_TIMEOUT,
        )

    def wind_down(self, outcome: Outcome) -> bool:
        """Return whether every request has been answered, and the answers had time to leave."""
        self._goals.refuse_waiting(*outcome)
        return not (self._running or self._stops) and time.monotonic() > self._last_answer + 0.1

    def _begin(self, job: Job) -> Job:
        try:
            goal = read_goal(job.request.goal, job.request.position_only)
        except InvalidInputError as error:
            self._refuse(job, Status.INVALID_REQUEST, str(error))
        else:
            self._goals.refuse_waiting(Status.PREEMPTED, "a new goal came before its transform")
            self._goals.resolve(goal, partial(self._start, job), partial(self._refuse, job))
        return job

    def _start(self, job: Job, T_base_goal: FloatArray) -> None:
        if job.done.done():  # cancelled while it waited for its transform
            return
        request = job.request
        try:
            job.motion = self._driver.move_to(
                T_base_goal,
                self._loop.time.now(),
                position_tolerance=request.position_tolerance,
                orientation_tolerance=request.orientation_tolerance,
                position_only=request.position_only,
                allow_reconfigure=request.allow_reconfigure,
            )
        except InvalidInputError as error:
            self._refuse(job, Status.INVALID_REQUEST, str(error))
        else:
            self._running.append(job)

    def _after_step(self) -> None:
        now = time.monotonic()
        for job in tuple(self._running):
            assert job.motion
            if job.motion.outcome:
                self._running.remove(job)
                self._report(job, job.motion)
            elif job.handle and now >= self._next_feedback:
                self._next_feedback = now + FEEDBACK_PERIOD
                self._give_feedback(job.handle, job.motion)
        while self._stops and self._driver.state is not Mode.STOPPING:
            self._last_answer = now
            self._stops.pop().set_result(Trigger.Response(success=True, message="stopped"))

    def _report(self, job: Job, motion: GoalHandle) -> None:
        reply = job.reply
        reply.position_error = motion.position_error
        reply.orientation_error = motion.orientation_error
        if motion.q is not None:
            reply.solution.name = self._driver.chain.joint_names
            reply.solution.position = motion.q.tolist()
        if plan := motion.plan:
            reply.position_deviation = plan.position_deviation
            reply.orientation_deviation = plan.orientation_deviation
            reply.joint_travel, reply.reconfigured = plan.joint_travel, plan.reconfigured
        assert motion.outcome
        self._answer(job, motion.outcome)

    def _refuse(self, job: Job, status: Status, text: str) -> None:
        if not job.done.done():
            job.reply.position_error = job.reply.orientation_error = math.nan
            self._driver.last = Outcome(status, text)
            self._answer(job, self._driver.last)

    def _answer(self, job: Job, outcome: Outcome) -> None:
        job.reply.success, job.reply.message = outcome.success, outcome.message
        job.reply.status = int(outcome.status)
        self._last_answer = time.monotonic()
        job.done.set_result(job.reply)

    def _stop(self, _: Trigger.Request, response: Trigger.Response) -> Any:
        """Answer once the arm is at rest."""
        self._driver.stop()
        self._goals.refuse_waiting(*STOP)
        if self._driver.execution:
            self._stops.append(Future())
            return self._stops[-1]
        response.success, response.message = True, "the arm was not being driven"
        return response

    def _accept(self, handle: ServerGoalHandle) -> None:
        job = Job(handle.request, ReachPose.Result(), handle)
        self._actions[bytes(handle.goal_id.uuid)] = self._begin(job)
        handle.execute()

    async def _execute(self, handle: ServerGoalHandle) -> ReachPose.Result:
        key = bytes(handle.goal_id.uuid)
        answered = rclpy.task.Future()
        self._actions[key].done.add_done_callback(lambda _: answered.set_result(True))
        await answered
        reply = self._actions.pop(key).reply
        if reply.success:
            handle.succeed()
        elif handle.is_cancel_requested:
            handle.canceled()
        else:
            handle.abort()
        return reply

    def _cancel(self, handle: ServerGoalHandle) -> CancelResponse:
        if job := self._actions.get(bytes(handle.goal_id.uuid)):
            if job.motion:
                self._driver.cancel(job.motion)
            else:
                self._refuse(job, *CANCELLED)
        return CancelResponse.ACCEPT

    def _give_feedback(self, handle: ServerGoalHandle, motion: GoalHandle) -> None:
        if (positions := self._driver.judge.positions) is not None:
            chain = self._driver.chain
            distance, angle = motion.goal.errors(chain.pose(positions[: chain.dof]))
            handle.publish_feedback(
                ReachPose.Feedback(
                    progress=motion.progress, position_error=distance, orientation_error=angle
                )
            )
