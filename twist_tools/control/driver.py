"""Who may move the arm, and when it must stop."""

from collections.abc import Callable, Iterable
from concurrent.futures import Executor, Future
from dataclasses import fields, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from twist_tools.control.evidence import ControllerState, Judge, Start
from twist_tools.control.evidence.judge import UNMOVED
from twist_tools.control.execution import Execution
from twist_tools.control.joint_order import JointOrder
from twist_tools.control.modes import GOALS, STREAMS, TRANSITIONS, Mode
from twist_tools.control.outputs import OUTPUTS, Message
from twist_tools.control.requests.collision_guard import CollisionGuard, SceneArgument
from twist_tools.control.requests.goals import GoalHandle, GoalQueue
from twist_tools.control.requests.stream_gate import StreamGate
from twist_tools.control.requests.streams import (
    StreamMessage,
    joints_message,
    pose_message,
    twist_message,
)
from twist_tools.control.requests.tracker import GoalTracker
from twist_tools.control.servo import Margins, Servo
from twist_tools.control.settings import DriveSettings
from twist_tools.control.step_clock import StepClock
from twist_tools.errors import InvalidInputError, as_flag
from twist_tools.kinematics import Chain, Status
from twist_tools.kinematics._forward import checked_pose, checked_vector
from twist_tools.planning import Goal, Limits, LimitSettings, Outcome, Plan, Waypoint, plan_goal
from twist_tools.spatial import FloatArray

RETURN_TIME = 1.0  # s that a silent stream has to return to the last target, if it has passed it
REST_WAIT = 0.3  # s for which a goal waits for the arm to be seen at rest

STOP = Outcome(Status.STOPPED, "stopped on request")
CANCELLED = Outcome(Status.STOPPED, "cancelled")
OTHER_CLIENT = Outcome(Status.PREEMPTED, "another client has commanded the controller")
SILENCE = Outcome(Status.STOPPED, "the stream fell silent")


class Driver:
    """The closed loop. `now` is in seconds, on a clock that is never set, as `time.monotonic`.

    Call `observe` with each joint state, `observe_controller` with each state of a trajectory
    controller that has them, and `step` at `settings.rate`, also while idle. Send what `step`
    returns to the controller; it is None whenever there is nothing new to command.

    Goals are planned on `planner`, an executor; without one, within `move_to` or `step`. They are
    kept clear in `scene`, by default `Scene(chain)`; False turns that off.
    """

    def __init__(
        self,
        chain: Chain,
        settings: DriveSettings | None = None,
        planner: Executor | None = None,
        *,
        scene: SceneArgument = None,
    ) -> None:
        self.chain = chain
        self._guard = CollisionGuard(chain, scene, threaded=planner is not None)
        self.scene = self._guard.scene
        self.execution: Execution | None = None
        self.last = Outcome(Status.SUCCESS, "")
        """How the last goal or stream ended, or why it was refused."""
        self.fault: Outcome | None = None
        """What the execution is ending on."""
        self.veto: Callable[[bool], Outcome | None] = lambda is_stream: None
        """Returns why nothing may start now, for causes that only the caller knows."""
        self._mode = Mode.IDLE
        self._planner = planner
        self._queue, self._gate = GoalQueue(self._note_refused), StreamGate()
        self._ending: tuple[GoalHandle, Outcome] | None = None  # told when the arm is at rest
        self._outdated: Execution | None = None  # one that began before the last `adjust`
        self._margins: Margins | None = None  # of the last stream
        self.configure(DriveSettings.or_default(settings))

    def configure(self, settings: DriveSettings) -> None:
        """Take other settings while idle, as for another controller. It observes the arm anew."""
        if self.execution:
            raise InvalidInputError("the settings cannot change while the arm is being driven")
        self.order = JointOrder(self.chain, settings.controller_joints)
        self.settings, self.limits = settings, Limits(self.chain, settings)
        self.judge = Judge(self.chain, self.order, settings)
        self._output_type = OUTPUTS[settings.command_type]
        self._clock = StepClock(settings, self._output_type.needs_every_step)
        self._queue.plan_anew(self.chain)

    def adjust(self, chain: Chain | None = None, **limits: Any) -> None:
        """Take the same chain with another tool, or other values for fields of `LimitSettings`.

        It may be called at any time. A motion that is under way keeps what it began with.
        """
        if unknown := limits.keys() - {entry.name for entry in fields(LimitSettings)}:
            raise InvalidInputError(f"{min(unknown)} is no limit, so only `configure` changes it")
        if chain is not None and chain.route is not self.chain.route:
            raise InvalidInputError(f"{chain} is not this driver's chain with another tool")
        self.settings, self.chain = replace(self.settings, **limits), chain or self.chain
        self.limits, self._outdated = Limits(self.chain, self.settings), self.execution
        self._queue.plan_anew(self.chain)

    @property
    def state(self) -> Mode:
        return self._mode

    @property
    def now(self) -> float:
        """The last time that it was told."""
        return self._clock.now

    @property
    def held_back_by(self) -> str:
        """What slows the motion, if anything does."""
        if not (execution := self.execution):
            return ""
        if execution.servo and execution.servo.held_back_by:
            return execution.servo.held_back_by
        return "the arm" if execution.output.is_held_back else ""

    def observe(self, positions: ArrayLike, now: float, stamp: float | None = None) -> None:
        """Take the measured positions of `order.state_names`, and their time on the arm's clock."""
        self._tell_time(now)
        measured = np.array(positions, dtype=float)
        if measured.shape != (count := len(self.order.state_names),):
            raise InvalidInputError(f"positions has shape {measured.shape}; expected ({count},)")
        if stamp is not None:
            self.judge.controller.note_stamp(stamp, now)
        is_believed = self.judge.observe(measured, now)
        if not (execution := self.execution):
            return
        if not is_believed:
            self.fail(self.judge.state_fault(now) or STOP)
            return
        execution.tracking.observe(measured, now, now - execution.stepped)
        if execution.tracker and (
            outcome := execution.tracker.observe(execution.tracking.measured, now)
        ):
            self._end(outcome)

    def observe_controller(self, state: ControllerState, now: float) -> None:
        """Take a trajectory controller's state, which is the truth about what it commands."""
        self._tell_time(now)
        self.judge.controller.observe(state, now)
        if self.execution:
            self.execution.output.observe_controller(state)

    def observe_command(self, values: ArrayLike, now: float) -> None:
        """Take what another client has sent to the active forward controller. It ends a motion."""
        command = checked_vector(values, "values", len(self.order.names))
        self._tell_time(now)
        self.judge.last_command.overhear(command[self.order.to_state], now)
        self.lose_controller(OTHER_CLIENT)

    def step(self, now: float) -> Message | None:
        """Return the message for the controller, if there is one."""
        self._tell_time(now)
        dt = self._clock.step(now)
        self._serve_goals(now)
        if not (execution := self.execution) or not dt:
            return None
        if self._mode is Mode.STOPPING and execution.is_over(now):
            self._let_go(execution.output.hold)
            return None
        try:
            self._supervise(execution, now)
            outcome = execution.step(now, dt)
            if outcome and self._mode is Mode.SETTLING:
                self.fail(outcome)
            elif outcome:  # it was planned again, and refused
                self._end(outcome)
            elif self._mode is Mode.MOVING and execution.tracker and execution.tracker.is_played:
                self._enter(Mode.SETTLING)
            return execution.message(dt)
        except Exception as error:
            self.fail(Outcome(Status.STOPPED, f"internal error: {error!r}"))
            raise

    def move_to(
        self,
        T_base_goal: ArrayLike,
        now: float,
        *,
        position_tolerance: float | None = None,
        orientation_tolerance: float | None = None,
        position_only: bool = False,
        allow_reconfigure: bool = False,
        free_axis: str | None = None,
        tool: ArrayLike | None = None,
        speed_scale: float = 1.0,
        plan_only: bool = False,
    ) -> GoalHandle:
        """Plan a goal and, unless it is refused, start for it. A refusal changes nothing."""
        pose = checked_pose(T_base_goal, "T_base_goal")
        waypoint = Waypoint(pose, position_only=position_only, free_axis=free_axis, tool=tool)
        tolerances = self._tolerances(position_tolerance, orientation_tolerance)
        reconfigures = as_flag(allow_reconfigure, "allow_reconfigure")
        goal = Goal(self.chain, [waypoint], *tolerances, speed_scale, reconfigures)
        return self._request(GoalHandle(goal, now), plan_only)

    def move_through(
        self,
        waypoints: Iterable[Waypoint],
        now: float,
        *,
        position_tolerance: float | None = None,
        orientation_tolerance: float | None = None,
        speed_scale: float = 1.0,
        plan_only: bool = False,
    ) -> GoalHandle:
        """Do as `move_to`, through a list of waypoints. The tolerances are those at the last."""
        tolerances = self._tolerances(position_tolerance, orientation_tolerance)
        goal = Goal(self.chain, waypoints, *tolerances, speed_scale)
        return self._request(GoalHandle(goal, now), plan_only)

    def _tolerances(self, metres: float | None, radians: float | None) -> tuple[float, float]:
        metres = metres or self.settings.goal_position_tolerance
        return metres, radians or self.settings.goal_orientation_tolerance

    def _request(self, handle: GoalHandle, plan_only: bool) -> GoalHandle:
        if as_flag(plan_only, "plan_only"):
            return self._plan_only(handle, handle.requested)
        self._tell_time(now := handle.requested)
        self._queue.add(handle)
        self._serve_goals(now)
        return handle

    def _plan_only(self, handle: GoalHandle, now: float) -> GoalHandle:
        """Plan from the measured positions, beside any motion. It needs no controller."""
        refusal = self._guard.refusal or self.veto(False)
        if not refusal or refusal.status == Status.NO_CONTROLLER:
            refusal = self.judge.state_fault(now)
        if refusal or (measured := self.judge.positions) is None:
            handle.outcome = refusal
            return handle
        handle.is_plan_only = True
        handle.planning = self._plan(*self._planning_start(Start(measured, measured)), handle)
        handle.planning.add_done_callback(lambda _: handle.end_with_plan())
        return handle

    def jog(
        self,
        twist: ArrayLike,
        now: float,
        *,
        in_tool_axes: bool | tuple[bool, bool] = False,
        pivot: ArrayLike = (0.0, 0.0, 0.0),
        stamp: float | None = None,
    ) -> Outcome | None:
        """Move with a twist in the base's or the tool's axes, at a point in the tool's frame.

        A pair for `in_tool_axes` gives the linear part's axes, and then the angular part's.
        It lasts for `stream_timeout`. A zero twist is silence, and so is one that raises. `stamp`
        is when it was made. Return why it is refused, if it is.
        """
        return self._steer(twist_message(twist, in_tool_axes, pivot), now, stamp)

    def jog_joints(
        self, velocities: ArrayLike, now: float, *, stamp: float | None = None
    ) -> Outcome | None:
        """Do as `jog`, with a velocity for each of the chain's joints."""
        return self._steer(joints_message(velocities, self.chain.dof), now, stamp)

    def follow(
        self,
        T_base_target: ArrayLike,
        now: float,
        *,
        position_only: bool = False,
        free_axis: str | None = None,
        stamp: float | None = None,
    ) -> Outcome | None:
        """Head for a target for `stream_timeout`. Return why it is refused, if it is."""
        made = now if stamp is None else stamp
        message = pose_message(T_base_target, position_only, free_axis, made, now)
        return self._steer(message, now, stamp)

    def refuse_stream(self, kind: Mode, refusal: Outcome, now: float) -> None:
        """Note a message of a stream that cannot be used. It is not silence."""
        if self._mode == kind:
            self.stop(refusal)
        elif self._mode not in STREAMS:
            self._gate.heard = now
            if not self._gate.is_locked:  # or else what stopped the arm would go untold
                self.last = refusal

    def stop(self, outcome: Outcome = STOP) -> None:
        """Brake and hold, and refuse the goals that wait. A stream must then pause."""
        self._gate.lock(self._clock.now)
        self._queue.refuse_all(outcome)
        self._end(outcome)

    def cancel(self, handle: GoalHandle) -> None:
        """Brake and hold, if that goal is under way; withdraw it, if it waits."""
        tracker = self.execution and self.execution.tracker
        if handle.is_plan_only:
            handle.outcome = handle.outcome or CANCELLED
        elif handle in self._queue.waiting:
            self._queue.refuse(handle, CANCELLED)
        elif tracker and tracker.handle is handle:
            self._end(CANCELLED)

    def fail(self, fault: Outcome) -> None:
        """Stop on a fault, and refuse to move again until the arm is at rest."""
        if self.execution and not self.fault:
            self.fault, was_stopping = fault, self._mode is Mode.STOPPING
            self.stop(fault)
            self.execution.distrust()
            if was_stopping and fault.status in (Status.TRACKING_ERROR, Status.NO_CONTROLLER):
                self.restate_fault(fault)  # the stop has not gone as it should

    def lose_controller(self, fault: Outcome) -> None:
        """Command no more, because the controller has refused, given up or gone.

        This cause replaces any that was found before, as it is the controller's own.
        """
        if self.execution:
            self.execution.output.fault = fault
            self.fail(fault)
            self.restate_fault(fault)

    def restate_fault(self, fault: Outcome) -> None:
        """Replace the cause of the stop that is under way with one that is better known."""
        self.fault = self.last = fault
        self._ending = self._ending and (self._ending[0], fault)

    def abandon(self, fault: Outcome) -> Message | None:
        """Let go at once, when there is no time in which to brake. Send what it returns."""
        if not (execution := self.execution):
            self.stop(fault)
            return None
        self.fail(fault)
        message = execution.output.last_word()
        self._let_go(None)
        return message

    def _enter(self, mode: Mode) -> None:
        assert mode in TRANSITIONS[self._mode], f"no transition from {self._mode} to {mode}"
        self._mode = mode

    def _tell_time(self, now: float) -> None:
        if jump := self._clock.tell(now):
            self._gate.heard = now
            self.judge.controller.forget_clock()
            fault = Outcome(Status.STOPPED, f"time jumped by {jump:+.3f} s")
            if self.execution:
                self.execution.output.advance(now, max(jump, 0.0) * self._clock.jumps_pass)
            self.fail(fault)
            self._queue.refuse_all(fault)

    def _supervise(self, execution: Execution, now: float) -> None:
        fault = execution.output.fault or self.judge.silence(now)
        if fault := fault or self._clock.fault() or self.judge.tracking_fault():
            self.fail(fault)
        elif execution.servo and self._is_silent(execution.servo, now):
            self._end(SILENCE)
        elif execution.servo:
            self._guard.refresh(execution.servo, execution.output.setpoint.limits.chain)
        elif execution.tracker and (fault := self._guard.supervise(execution.tracker.handle)):
            self.fail(fault)

    def _is_silent(self, servo: Servo, now: float) -> bool:
        overdue = now - self._gate.heard - self.settings.stream_timeout
        return overdue > 0.0 and (overdue > RETURN_TIME or not servo.has_overrun)

    def _refusal(self, now: float, is_stream: bool) -> Outcome | None:
        """Return why nothing may start now, if so."""
        if self.fault:
            return Outcome(self.fault.status, f"still stopping, because {self.fault.message}")
        refusal = self._guard.refusal or self.veto(is_stream)
        refusal = refusal or self.judge.state_fault(now) or self._clock.fault()
        return refusal or (None if self.execution else self.judge.other_client(now))

    def _serve_goals(self, now: float) -> None:
        """Take the waiting goals in turn, each as far as it can go now."""
        while handle := self._queue.first():
            refusal = self._refusal(now, is_stream=False)
            if not refusal and self._mode in STREAMS:
                refusal = Outcome(Status.PREEMPTED, "a stream is driving the arm; stop it first")
            if not (refusal or self.execution):
                refusal = self.judge.unrest()
                if refusal and now - handle.requested < REST_WAIT:
                    return
            start = refusal or (None if self.execution else self.judge.start(now))
            if isinstance(start, Outcome):
                self._queue.refuse(handle, start)
            elif handle.plan and self.execution and self.execution is self._outdated:
                self._end(Outcome(Status.PREEMPTED, "a new goal took over"))
                return
            elif handle.plan:
                self._accept(self._queue.pop(), start, now)
            else:
                handle.planning = self._plan(*self._planning_start(start), handle)

    def _planning_start(self, start: Start | None) -> tuple[Limits, FloatArray]:
        """Return the limits of a new plan, and where the command will be at rest for it."""
        if start:
            self._guard.note_joints(dict(zip(self.order.state_names, start.measured, strict=True)))
            limits = self._output_type.limits_from(self.limits, start)
            return limits, start.measured[: self.chain.dof]
        assert self.execution
        setpoint = self.execution.output.setpoint.copy()
        setpoint.brake(self.execution.output.fixed_knot())
        if self.execution is self._outdated:
            at_rest = Start(setpoint.end, setpoint.end)
            return self._output_type.limits_from(self.limits, at_rest), setpoint.end
        return setpoint.limits, setpoint.end

    def _plan(self, limits: Limits, q_start: FloatArray, handle: GoalHandle) -> Future[Plan]:
        max_trim = self.settings.max_trim * self._output_type.holds_position
        arguments = limits, q_start, handle.goal, max_trim, self.scene, lambda: bool(handle.outcome)
        if self._planner:
            return self._planner.submit(plan_goal, *arguments)
        planned: Future[Plan] = Future()
        planned.set_result(plan_goal(*arguments))
        return planned

    def _accept(self, handle: GoalHandle, start: Start | None, now: float) -> None:
        assert handle.plan
        if start:  # noise in the joint states is no reason to plan again
            planned = np.append(handle.plan.path[0], start.measured[self.chain.dof :])
            if (abs(planned - start.measured) < UNMOVED * self.order.units).all():
                start = Start(planned, np.where(start.hold == start.measured, planned, start.hold))
        execution = self._take_over(Mode.MOVING, "a new goal", start, now)
        execution.take_over(
            tracker=GoalTracker(handle, execution.output, self.judge, self._plan, self.settings)
        )

    def _steer(self, message: StreamMessage, now: float, stamp: float | None) -> Outcome | None:
        kind, aim, is_silence = message
        if is_silence:
            if self._mode is kind:
                self._end(SILENCE)
            return None
        self._tell_time(now)
        if self._mode in STREAMS and self._mode is not kind:
            return Outcome(Status.PREEMPTED, f"the arm is {self._mode} for another stream")
        if refusal := self._gate.refusal(now, stamp, self.settings.max_command_age):
            return refusal
        if self.execution and self.execution.servo:
            aim(self.execution.servo)
            return None
        start: Start | Outcome | None = self._refusal(now, is_stream=True)
        if not start and self.execution and self.execution is self._outdated:
            self._end(Outcome(Status.PREEMPTED, "a stream took over"))
            return Outcome(Status.ARM_BUSY, "the arm comes to rest first, to take the new settings")
        if not (start or self.execution):
            start = self.judge.unrest() or self.judge.start(now)
        if isinstance(start, Outcome):
            return start
        if start:
            self._guard.note_joints(dict(zip(self.order.state_names, start.measured, strict=True)))
        snapshot = self._guard.snapshot(self.chain)
        execution = self._take_over(kind, "a stream", start, now)
        setpoint, measured = execution.output.setpoint, execution.tracking.measured
        servo = Servo(setpoint, measured, snapshot, self._margins)
        aim(servo)
        execution.take_over(servo=servo)
        return None

    def _take_over(self, mode: Mode, successor: str, start: Start | None, now: float) -> Execution:
        """End whatever is under way and tell its caller, or else begin an execution."""
        if start:
            output = self._output_type(self.limits, start, self.order, self.judge, self.settings)
            self.execution = Execution(output, self.judge, self.settings.arm_lag, now)
        self._end(Outcome(Status.PREEMPTED, f"{successor} took over"))
        self._tell_caller()
        self._enter(mode)
        assert self.execution
        return self.execution

    def _end(self, outcome: Outcome) -> None:
        """Bring the command to rest, if a goal or a stream is driving it."""
        execution = self.execution
        if not execution or self._mode not in GOALS | STREAMS:
            return
        self._enter(Mode.STOPPING)
        self.last, servo = outcome, execution.servo
        if execution.tracker:
            self._ending = (execution.tracker.handle, outcome)
        if outcome is SILENCE:
            execution.slow_down()
        else:
            execution.brake()
        if servo:
            self._margins = servo.margins

    def _let_go(self, hold: FloatArray | None) -> None:
        assert self.execution
        self._enter(Mode.IDLE)
        self.judge.end(self.execution.output.setpoint.end, hold)
        self.execution = self.fault = None
        self._tell_caller()

    def _tell_caller(self) -> None:
        if self._ending:
            handle, outcome = self._ending
            handle.conclude(outcome, self.judge.positions)
            self._ending = None

    def _note_refused(self, handle: GoalHandle, refusal: Outcome) -> None:
        self.last = refusal
        handle.conclude(refusal, self.judge.positions)
