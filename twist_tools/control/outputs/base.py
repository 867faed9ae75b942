"""What the command types share."""

import math
from abc import ABC, abstractmethod
from typing import TypeAlias

import numpy as np

from twist_tools.control.evidence import ControllerState, Judge, Start
from twist_tools.control.joint_order import JointOrder
from twist_tools.control.outputs.spreading import spread
from twist_tools.control.setpoint import Setpoint
from twist_tools.control.settings import DriveSettings
from twist_tools.planning import Limits, Outcome, Trajectory
from twist_tools.spatial import FloatArray

Message: TypeAlias = Trajectory | FloatArray

GRACE = 0.03  # s by which a step or a message may be late and still go on as planned


class Output(ABC):
    """Plays one setpoint, from a start at rest until the driver lets go.

    Each step calls `advance`, then changes the setpoint, and then calls `message`.
    """

    holds_position = True
    needs_every_step = True
    """Whether the arm moves properly only while `Driver.step` is called at its rate."""
    proof_time = 0.1
    """s for which an arm must be at its goal to count as staying there."""
    stream_smoothing = 0.5
    """The length of a stream's moving average, over that of a goal's."""

    def __init__(
        self, limits: Limits, start: Start, order: JointOrder, judge: Judge, settings: DriveSettings
    ) -> None:
        dof = limits.chain.dof
        window = math.ceil(self.stream_smoothing * limits.window)
        self.setpoint = Setpoint(self.limits_from(limits, start), start.measured[:dof], window)
        self.tracking = judge.begin(limits, start.measured[:dof])
        self.knot = 0.0
        """Where on the setpoint the controller is."""
        self.fault: Outcome | None = None
        """Why the controller no longer takes its commands, if so."""
        self.feedback = True
        """Whether the joint states may correct the commands."""
        self._settings = settings
        self._period = 1.0 / settings.rate
        self._offset, self._hold = (start.hold - start.measured)[:dof], start.hold
        self._bases = np.zeros(len(start.hold)), np.append(self._offset, start.hold[dof:])
        self._places = order.to_state.tolist()

    @classmethod
    def limits_from(cls, limits: Limits, start: Start) -> Limits:
        """Return the limits for a setpoint, to which the joints' sag is added when it is sent."""
        offset = (start.hold - start.measured)[: limits.chain.dof]
        return limits.within(limits.lower - offset, limits.upper - offset)

    @property
    def hold(self) -> FloatArray | None:
        """What the controller is left commanding, in the order `state_names`, if that is known."""
        hold = self._hold.copy()
        hold[: len(self._offset)] = self.setpoint.end + self._offset
        return None if self.fault else hold

    @property
    def finished(self) -> bool:
        """Whether the controller has been given the whole setpoint, and has played it."""
        return self.knot >= self.setpoint.rest_knot

    @property
    def is_held_back(self) -> bool:
        """Whether the arm, or its controller, slows the motion."""
        return self.tracking.speed_scale < 1.0

    @abstractmethod
    def advance(self, now: float, dt: float) -> None:
        """Bring `knot` up to `now`, which is `dt` seconds after the last step."""

    @abstractmethod
    def fixed_knot(self) -> int:
        """Return the last knot that it is too late to change."""

    @abstractmethod
    def stream_span(self) -> tuple[int, int] | None:
        """Return from which knot to which a stream is to be steered now, if at all."""

    @abstractmethod
    def play_path(self) -> None:
        """Take the setpoint on along its path, no faster than the arm follows."""

    @abstractmethod
    def message(self) -> Message | None: ...

    def commanded(self) -> FloatArray:
        """Return the setpoint's state that the last message has brought the controller to."""
        return self.setpoint.state(self.knot)

    def brake(self) -> None:
        """Have the setpoint stop as soon as it can, for good."""
        self.setpoint.brake(self.fixed_knot())
        self.note_stop()

    def note_stop(self) -> None:
        """Note that the setpoint now ends in a stop, which nothing is to follow."""
        self.setpoint.leave_path()

    @property
    def can_retreat(self) -> bool:
        return self.finished and self.holds_position

    def retreat(self, q: FloatArray) -> None:
        """Take the command back to where the arm stands."""
        self.setpoint.move_to(q)

    def observe_controller(self, state: ControllerState) -> None:  # noqa: B027
        """Take the controller's state, if it is of use."""

    def note_accepted(self) -> None:  # noqa: B027
        """Note that the controller has just accepted the last message."""

    def last_word(self) -> Message | None:
        """Return what must still be sent if there is no time to brake, or no controller."""
        return None

    def _for_controller(self, values: FloatArray, positions: bool = False) -> FloatArray:
        """Spread the chain's values over the controller's joints. The others hold their place."""
        return spread(values, len(self._offset), self._bases[positions], self._places)
