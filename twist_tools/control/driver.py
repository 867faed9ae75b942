"""Who may move the arm, and when it must stop."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from twist_tools.control.command import Command
from twist_tools.control.goal import Goal, Outcome
from twist_tools.control.motion import Motion, Pursuit
from twist_tools.control.movement import Movement, StraightStop
from twist_tools.control.outputs import OUTPUTS, JointOrder, Message
from twist_tools.control.path import PathFollower
from twist_tools.control.rehearsal import rehearse
from twist_tools.control.servo import Servo
from twist_tools.control.settings import DriveSettings
from twist_tools.control.stance import Stance
from twist_tools.errors import InvalidInputError
from twist_tools.kinematics import Chain, Status

RELEASE_TIME = 0.5  # s of silence that a stream owes after a stop
STALL_TIME = 1.0  # s without headway after which the arm counts as blocked
TIME_JUMP = 0.5  # s; a longer way forward between two calls is a jump, as is any way back

STOP = Outcome(Status.STOPPED, "stopped on request")
CANCELLED = Outcome(Status.STOPPED, "cancelled")
SILENCE = Outcome(Status.STOPPED, "the stream fell silent")


class Driver:
    """The closed loop. It knows no clock: `now` is in seconds, the same clock for every call.

    Call `observe` with each joint state, and `step` at `settings.rate`, also while idle. Send what
    `step` returns to the controller; it is None whenever there is nothing to command.
    """

    def __init__(self, chain: Chain, settings: DriveSettings | None = None) -> None:
        self.chain = chain
        self.settings = DriveSettings.or_default(settings)
        self.order = JointOrder(chain, self.settings.controller_joints)
        self.command = Command(chain, self.settings)
        self.stance = Stance(self.command, self.order.state_names, self.settings)
        self.movement: Movement | None = None
        self.last = Outcome(Status.SUCCESS, "")
        """How the last goal or stream ended, or why it was refused."""
        self._output_type = OUTPUTS[self.settings.command_type]
        self._max_trim = self.settings.max_trim if self._output_type.holds_position else 0.0
        self._ending: tuple[Motion, Outcome] | None = None  # told when the arm is at rest
        self.fault: Outcome | None = None  # what the movement is ending on
        self._stream = ""  # "jogging" or "following", while a Servo is the law
        self._heard = -math.inf  # when a stream last asked for motion
        self._locked_out = False
        self._now: float | None = None
        self._longest_gap = max(TIME_JUMP, self.settings.joint_state_timeout)

    @property
    def state(self) -> str:
        """One of idle, moving, settling, jogging, following and stopping."""
        if not self.movement:
            return "idle"
        law = self.movement.law
        if isinstance(law, Pursuit):
            return "settling" if law.settling else "moving"
        return self._stream or "stopping"

    @property
    def held_back_by(self) -> str:
        """What slows the motion, if anything does."""
        if not self.movement:
            return ""
        law = self.movement.law
        obstacle = law.held_back_by if isinstance(law, Servo) else ""
        return obstacle or ("the arm" if self.movement.monitor.pace < 1.0 else "")

    def observe(self, positions: ArrayLike, now: float) -> None:
        """Take the measured positions of `order.state_names`."""
        self._tell_time(now)
        measured = np.array(positions, dtype=float)
        if measured.shape != (count := len(self.order.state_names),):
            raise InvalidInputError(f"positions has shape {measured.shape}; expected ({count},)")
        self.stance.observe(measured, now)
        if not (movement := self.movement):
            return
        if fault := self.stance.fault(now):
            self.fail(fault)
            return
        movement.observe(measured[: self.chain.dof], now)
        law = movement.law
        if isinstance(law, Pursuit):
            outcome = law.judge(movement.monitor.measured, now)
            if outcome and outcome.success:
                self._end(outcome)
            elif outcome:
                self.fail(outcome, retreat=movement.monitor.pace < 1.0)

    def step(self, now: float) -> Message | None:
        """Return the message for the controller, if there is one."""
        self._tell_time(now)
        if not (movement := self.movement):
            return None
        if movement.is_over:
            if movement.output.holds_position:
                self.stance.leave(movement.output.offset)
            self._let_go()
            return None
        self._supervise(movement, now)
        try:
            return movement.step(now)
        except Exception as error:
            self.fail(Outcome(Status.STOPPED, f"internal error: {error!r}"))
            movement.braking = None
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
    ) -> Motion:
        """Rehearse a goal and, unless it is refused, start for it. A refusal changes nothing."""
        self._tell_time(now)
        goal = Goal(
            np.array(T_base_goal),
            position_tolerance or self.settings.goal_position_tolerance,
            orientation_tolerance or self.settings.goal_orientation_tolerance,
            position_only,
            allow_reconfigure,
        )
        motion = Motion(goal)
        refusal = self._obstacle(now)
        if not refusal and self._stream:
            refusal = Outcome(Status.PREEMPTED, "a stream is driving the arm; stop it first")
        if not refusal:
            braking = self._stop_before_goal()
            motion.plan = plan = rehearse(
                self.command, braking.rest_position(), goal, self._max_trim
            )
            refusal = plan.refusal
        if refusal:
            self.last = refusal
            self._conclude(motion, refusal)
            return motion
        pursuit = Pursuit(self.command, motion, plan, self._max_trim, self._output_type.proof_time)
        movement = self._take_over(now, "a new goal")
        movement.braking, movement.law = braking if self.command.braking_time else None, pursuit
        return motion

    def jog(
        self,
        twist: ArrayLike,
        now: float,
        *,
        in_tool_axes: bool = False,
        pivot: ArrayLike = (0.0, 0.0, 0.0),
    ) -> Outcome | None:
        """Move with a twist in the base's or the tool's axes, at a point in the tool's frame.

        It lasts for `stream_timeout`. A zero twist is silence. Return why it is refused, if it is.
        """
        if not np.any(twist):
            if self._stream == "jogging":
                self._end(SILENCE)
            return None
        return self._steer("jogging", now, lambda servo: servo.jog(twist, in_tool_axes, pivot))

    def follow(self, T_base_target: ArrayLike, now: float) -> Outcome | None:
        """Head for a target for `stream_timeout`. Return why it is refused, if it is."""
        return self._steer("following", now, lambda servo: servo.follow(T_base_target))

    def refuse_stream(self, kind: str, refusal: Outcome, now: float) -> None:
        """Note a "jogging" or "following" message that cannot be used. It is not silence."""
        if self._stream == kind:
            self.stop(refusal)
        elif not self._stream:
            self._heard = now
            if not self._locked_out:  # or else what stopped the arm would go untold
                self.last = refusal

    def stop(self, outcome: Outcome = STOP) -> None:
        """Brake and hold. A stream must then be silent for a while before it counts again."""
        self._locked_out = True
        if self._now is not None:
            self._heard = self._now
        self._end(outcome)

    def cancel(self, motion: Motion) -> None:
        """Brake and hold, if that motion is still under way."""
        law = self.movement and self.movement.law
        if isinstance(law, Pursuit) and law.motion is motion:
            self._end(CANCELLED)

    def fail(self, fault: Outcome, *, retreat: bool = False) -> None:
        """Stop on a fault, and refuse to move again until the arm is at rest."""
        if self.movement and not self.fault:
            self.fault = fault
            self.movement.trusts_states = False
            self.movement.retreats = retreat and self.movement.output.holds_position
            self.stop(fault)

    def abandon(self, fault: Outcome) -> Message | None:
        """Let go at once, when there is no time in which to brake. Send what it returns."""
        if not (movement := self.movement):
            return None
        self.fail(fault)
        self._let_go()
        return movement.output.last_word()

    def _tell_time(self, now: float) -> None:
        before, self._now = self._now, now
        if before is None or 0.0 <= now - before <= self._longest_gap:
            return
        self._heard = now
        self.fail(Outcome(Status.STOPPED, f"time jumped by {now - before:+.3f} s"))
        if self.movement and now < before:
            self.movement.set_clock(now)

    def _supervise(self, movement: Movement, now: float) -> None:
        monitor = movement.monitor
        if fault := self.stance.fault(now):
            self.fail(fault)
        elif monitor.worst > self.settings.max_tracking_error or monitor.stalled_for > STALL_TIME:
            name = self.chain.joint_names[monitor.worst_joint]
            error = monitor.worst * self.command.unit[monitor.worst_joint]
            cause = "is the arm blocked, or its controller inactive or refusing the commands?"
            text = f"joint {name!r} is {error:.3f} from its command and does not follow: {cause}"
            self.fail(Outcome(Status.TRACKING_ERROR, text), retreat=True)
        elif self._stream and now - self._heard > self.settings.stream_timeout:
            self._end(SILENCE)

    def _obstacle(self, now: float) -> Outcome | None:
        """Return why nothing may start now, if so. An idle command is put where the arm is."""
        if self.fault:
            return Outcome(self.fault.status, f"still stopping, because {self.fault.message}")
        if fault := self.stance.fault(now):
            return fault
        return None if self.movement else self.stance.resume()

    def _stop_before_goal(self) -> PathFollower | StraightStop:
        """Return a way to bring the command to rest, of which the end is known beforehand."""
        law = self.movement and (self.movement.braking or self.movement.law)
        if isinstance(law, Pursuit) and not law.settling:
            return law.path
        return law if isinstance(law, PathFollower) else StraightStop(self.command)

    def _steer(self, kind: str, now: float, aim: Callable[[Servo], None]) -> Outcome | None:
        self._tell_time(now)
        if self._stream not in ("", kind):
            return Outcome(Status.PREEMPTED, f"the arm is {self._stream} for the other stream")
        self._locked_out &= now - self._heard < RELEASE_TIME
        self._heard = now
        if self._locked_out:
            silence = f"after a stop, a stream must be silent for {RELEASE_TIME:g} s"
            return Outcome(Status.STOPPED, silence)
        if self.movement and isinstance(self.movement.law, Servo):
            aim(self.movement.law)
            return None
        if refusal := self._obstacle(now):
            return refusal
        aim(servo := Servo(self.command))
        movement = self._take_over(now, "a stream")
        movement.braking, movement.law, self._stream = None, servo, kind
        return None

    def _take_over(self, now: float, successor: str) -> Movement:
        """End whatever is under way and tell its caller, or else begin a movement."""
        if not self.movement:
            output = self._output_type(
                self.command, self.settings, self.order, self.stance.take_hold()
            )
            self.movement = Movement(self.command, output, self.settings, now)
        self._end(Outcome(Status.PREEMPTED, f"{successor} took over"))
        self._tell_caller()
        return self.movement

    def _end(self, outcome: Outcome) -> None:
        """Have the law that is steering, if any, bring the command to rest."""
        if not (movement := self.movement) or not (law := movement.law):
            return
        if isinstance(law, Pursuit):
            self._ending = (law.motion, outcome)
            movement.braking = self._stop_before_goal()
        else:
            movement.braking = law
        movement.law, self._stream, self.last = None, "", outcome

    def _let_go(self) -> None:
        self.movement = self.fault = None
        self._tell_caller()

    def _tell_caller(self) -> None:
        if self._ending:
            self._conclude(*self._ending)
            self._ending = None

    def _conclude(self, motion: Motion, outcome: Outcome) -> None:
        if self.stance.positions is not None:
            motion.q = self.stance.positions[: self.chain.dof]
            errors = motion.goal.errors(self.chain.pose(motion.q))
            motion.position_error, motion.orientation_error = errors
        motion.outcome = outcome
