"""Whether the joint states can be believed, whether the arm is at rest, and whether it follows."""

import math
from typing import NamedTuple

import numpy as np

from twist_tools.control.evidence.controller import ControllerFeed
from twist_tools.control.evidence.history import JointHistory
from twist_tools.control.evidence.last_command import CLAIM_TIME, RESPONSE_TIME, LastCommand
from twist_tools.control.evidence.tracking import Tracking
from twist_tools.control.joint_order import JointOrder
from twist_tools.control.settings import DriveSettings
from twist_tools.kinematics import Chain, Status
from twist_tools.planning import Limits, Outcome
from twist_tools.planning.limits import FAR_OUTSIDE
from twist_tools.spatial import FloatArray

DOUBT_TIME = 1.0  # s for which joint states must agree again, after two did not
CONFIRM_TIME = 0.02  # s for which a fault must last: after a late step, states may still be unread
STALL_TIME = 1.0  # s without headway after which the arm counts as blocked
BUSY_TIME = 0.1  # s for which the controller's reference must have stood still
UNMOVED = 2e-3  # rad; a joint this near to where it was left is still held by our command
VIBRATION = 1e-3  # rad from peak to peak that an arm at rest may have


class Start(NamedTuple):
    """Where a motion begins. Both arrays are in the order `JointOrder.state_names`."""

    measured: FloatArray
    hold: FloatArray
    """The commands that keep the joints there, which differ by their sag."""


class Judge:
    """Each verdict rests on several samples. `positions` are the last that were believed."""

    def __init__(self, chain: Chain, order: JointOrder, settings: DriveSettings) -> None:
        self.positions: FloatArray | None = None
        self.controller = ControllerFeed()
        self.tracking: Tracking | None = None
        self._chain, self._order, self._settings = chain, order, settings
        self._history = JointHistory(order.units, order.continuous)
        self._received = self._doubted = -math.inf
        self._latest = np.zeros(len(order.units))
        self._absence, self._contradiction = "no joint states have come", ""
        self._stale_since = math.inf
        self._left_at = np.full(chain.dof, np.nan)  # where the last setpoint ended
        self.last_command = LastCommand(chain.dof, settings.max_trim * order.units)

    def observe(self, positions: FloatArray, now: float) -> bool:
        """Take the measured positions, and return whether they are believed."""
        if now < self._received:
            self._history.clear()
            self._doubted = min(self._doubted, now)
            self.last_command.heard = min(self.last_command.heard, now)
        self._received, names = now, self._order.state_names
        if not math.isfinite(sum(positions.tolist())):
            worst = np.argmin(np.isfinite(positions))
            self._absence = f"the position of joint {names[worst]!r} is {positions[worst]}"
            self.positions = None
            self._history.clear()
            return False
        if (i := self._history.add(positions, now)) >= 0:
            self._doubted = now
            self._contradiction = (
                f"the joint states contradict one another: joint {names[i]!r} leaps from "
                f"{self._latest[i]:.3f} to {positions[i]:.3f}; is there a second publisher?"
            )
        self._latest = positions
        if believed := now - self._doubted >= DOUBT_TIME:
            self.positions = positions
        heard = self.last_command.heard
        if -math.inf < heard < now - RESPONSE_TIME and not self.unrest():
            self.last_command.settle(self._history.median())
        return believed

    def state_fault(self, now: float) -> Outcome | None:
        """Return why the joint states cannot be used, if so."""
        if self._is_stale(self._received, now) and self._received > -math.inf:
            late = f"over joint_state_timeout, {self._settings.joint_state_timeout:g} s"
            return Outcome(Status.NO_JOINT_STATE, f"no joint states have come for {late}")
        if self._received - self._doubted < DOUBT_TIME:
            return Outcome(Status.NO_JOINT_STATE, self._contradiction)
        return Outcome(Status.NO_JOINT_STATE, self._absence) if self.positions is None else None

    def silence(self, now: float) -> Outcome | None:
        """Return which source has fallen silent in mid-motion, once that is confirmed."""
        states = self._is_stale(self._received, now)
        controller = self.controller.state and self._is_stale(self.controller.received, now)
        self._stale_since = min(self._stale_since, now) if states or controller else math.inf
        if now - self._stale_since < CONFIRM_TIME:
            return None
        if states:
            return self.state_fault(now)
        return Outcome(Status.NO_CONTROLLER, "the controller no longer reports its state")

    def unrest(self, vibration: float = VIBRATION) -> Outcome | None:
        """Return why the arm is not known to be at rest, if so."""
        if not self._history.is_enough:
            return Outcome(Status.NO_JOINT_STATE, "too few joint states have come to trust them")
        if (i := self._history.moving_joint(vibration)) >= 0:
            name = self._order.state_names[i]
            return Outcome(Status.ARM_BUSY, f"joint {name!r} is being moved by something else")
        if self._received - self.last_command.heard < CLAIM_TIME:
            return Outcome(Status.ARM_BUSY, "another client is commanding the controller")
        return None

    def other_client(self, now: float) -> Outcome | None:
        """While this driver commands nothing: return how the controller shows that another does."""
        if self.controller.claimed or 0.0 <= now - self.controller.moved < BUSY_TIME:
            return Outcome(Status.ARM_BUSY, "the controller is executing another client's motion")
        return None

    def resting_positions(self) -> FloatArray:
        return self._history.median()

    def start(self, now: float) -> Start | Outcome:
        """Return where an arm at rest is and what holds it there, or why it cannot start.

        A joint within the noise of where it was left counts as there. Otherwise each start would
        add its error, and short jogs against a body would creep into it.
        """
        measured, chain, names = self._history.median(), self._chain, self._order.state_names
        noise, units = self._history.noise(), self._order.units
        is_there = abs(measured[: chain.dof] - self._left_at) <= 2.0 * noise * units[: chain.dof]
        np.copyto(measured[: chain.dof], self._left_at, where=is_there)
        state = self.controller.state
        if state and not self._is_stale(self.controller.received, now):
            hold = state.positions[self._order.to_state]
            turns = self._order.continuous * np.round((hold - measured) / math.tau)
            measured = measured + math.tau * turns
            apart = (abs(hold - measured) / units)[: chain.dof]  # a gripper's may be squeezing
            if apart[i := apart.argmax()] > self._settings.max_lead + self._settings.max_trim:
                return Outcome(
                    Status.TRACKING_ERROR,
                    f"joint {names[i]!r} is at {measured[i]:.3f}, but its controller holds "
                    f"{hold[i]:.3f}: check the joint states, or activate the controller anew",
                )
        elif state:
            return Outcome(Status.NO_CONTROLLER, "the controller no longer reports its state")
        else:
            hold = self.last_command.hold(measured, (UNMOVED + 4.0 * noise) * units)
        q = measured[: chain.dof]
        outside = np.maximum(chain.lower - q, q - chain.upper) / units[: chain.dof]
        if outside[i := outside.argmax()] > FAR_OUTSIDE:
            return Outcome(
                Status.JOINT_LIMIT,
                f"joint {names[i]!r} is at {q[i]:.3f}, far outside the URDF's limits "
                f"of {chain.lower[i]:.3f} to {chain.upper[i]:.3f}",
            )
        return Start(measured, hold)

    def begin(self, limits: Limits, q: FloatArray) -> Tracking:
        """Start to compare the arm with a command."""
        settings, self._stale_since = self._settings, math.inf
        self.last_command.forget_chain()
        self.tracking = Tracking(
            limits,
            q,
            settings.arm_lag,
            settings.max_lead,
            settings.max_tracking_error,
            self._history.noise(),
        )
        return self.tracking

    def end(self, q: FloatArray, hold: FloatArray | None) -> None:
        """Stop comparing at the setpoint q. `hold` is the controller's command, if known."""
        self.tracking, self._left_at = None, q.copy()
        if hold is not None and self._history.count:
            self.last_command.leave(hold, self._history.median())
            self.controller.moved = -math.inf

    def tracking_fault(self) -> Outcome | None:
        """Return why the arm counts as not following its command, if so."""
        if not (tracking := self.tracking):
            return None
        if tracking.deaf_joint >= 0:
            name = self._chain.joint_names[tracking.deaf_joint]
            text = "does not follow its velocities: is it blocked, or is its state frozen?"
            return Outcome(Status.TRACKING_ERROR, f"joint {name!r} {text}")
        if tracking.lost_for < CONFIRM_TIME and tracking.stalled_for <= STALL_TIME:
            return None
        i = tracking.worst_joint
        return Outcome(
            Status.TRACKING_ERROR,
            f"joint {self._chain.joint_names[i]!r} is {abs(tracking.errors[i]):.3f} from its "
            "command and does not follow: is the arm blocked, or its controller inactive?",
        )

    def _is_stale(self, received: float, now: float) -> bool:
        return not 0.0 <= now - received <= self._settings.joint_state_timeout
