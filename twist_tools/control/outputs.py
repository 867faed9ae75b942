"""The three command types. Each turns the steps of a `Command` into a controller's messages.

A new type is a subclass of `Output`, an entry in `OUTPUTS` and one in `ros/messages/commands.py`.
"""

from dataclasses import replace
from typing import TypeAlias

import numpy as np

from twist_tools.control.command import Command
from twist_tools.control.monitor import Monitor
from twist_tools.control.settings import DriveSettings
from twist_tools.control.trajectory import Trajectory
from twist_tools.control.window import Window
from twist_tools.errors import InvalidInputError, suggest
from twist_tools.kinematics import Chain
from twist_tools.spatial import FloatArray

Message: TypeAlias = Trajectory | FloatArray

GRACE = 0.03  # s by which a step may be late and still go on as planned
HISTORY = 0.1  # s of a trajectory that lie in the past, for a controller whose clock is behind
CLEARANCE = 2e-5  # rad or m short of its limit at which a joint under velocity control ends


class JointOrder:
    """The controller's joints. `state_names` are the chain's, and then those off the chain."""

    def __init__(self, chain: Chain, controller_joints: tuple[str, ...]) -> None:
        self.names = controller_joints or chain.joint_names
        for name in self.names:
            if name not in chain.robot.joints:
                near = suggest(name, chain.robot.joints)
                raise InvalidInputError(f"controller_joints has the unknown joint {name!r}; {near}")
            if self.names.count(name) > 1:
                raise InvalidInputError(f"controller_joints has {name!r} more than once")
        if missing := [name for name in chain.joint_names if name not in self.names]:
            raise InvalidInputError(f"controller_joints lacks the chain's {', '.join(missing)}")
        self.state_names = tuple(dict.fromkeys(chain.joint_names + self.names))
        self.columns = np.array([self.names.index(name) for name in chain.joint_names])
        self.from_state = np.array([self.state_names.index(name) for name in self.names])


class Output:
    """What lasts from the start of a movement to its final hold.

    `hold` is where each of `order.state_names` is to be while the command stays where it is.
    """

    holds_position = True
    proof_time = 0.1
    """s for which an arm must be at its goal to count as staying there."""
    lookahead = 0.0
    """s by which the command runs ahead of the clock."""
    quiet = True
    """Whether the last message leaves the arm still, once the command is at rest."""

    def __init__(
        self, command: Command, settings: DriveSettings, order: JointOrder, hold: FloatArray
    ) -> None:
        self.command = command
        self.columns = order.columns
        self.offset = hold[: len(command.q)] - command.q
        self.held = hold[order.from_state]
        self.grace = max(GRACE, 2.5 / settings.rate)

    def start(self, time: float) -> None:
        """Take the command's present state as that at `time`, on a clock that may have jumped."""

    def coast(self, gap: float) -> None:
        """Put the command where the controller has taken it, left alone for `gap` s."""
        raise NotImplementedError

    def record(self, time: float, dt: float, monitor: Monitor | None) -> None:
        """Note a step of the command. Without a monitor, the joint states must not be used."""

    def message(self) -> Message:
        raise NotImplementedError

    def last_word(self) -> Message | None:
        """Return what must still be sent if there is no time to brake."""
        return None


class PositionOutput(Output):
    """For a forward position controller."""

    def coast(self, gap: float) -> None:
        self.command.v[:] = 0.0

    def message(self) -> Message:
        positions = self.held.copy()
        positions[self.columns] = self.command.q + self.offset
        return positions


class VelocityOutput(Output):
    """For a forward velocity controller. Feedback is added, and the sum is limited once more."""

    holds_position = False
    proof_time = 0.3  # under the feedback it may swing through the goal

    def __init__(
        self, command: Command, settings: DriveSettings, order: JointOrder, hold: FloatArray
    ) -> None:
        super().__init__(command, settings, order, hold)
        # The tool's speed depends on where the arm will be, which is not known exactly.
        cautious = replace(
            settings,
            max_linear_speed=max(0.001, 0.98 * settings.max_linear_speed),
            max_angular_speed=max(0.01, 0.98 * settings.max_angular_speed),
        )
        self._sent = Command(command.chain, cautious)
        self._sent.lower += CLEARANCE
        self._sent.upper -= CLEARANCE

    def coast(self, gap: float) -> None:
        self.command.q += self.command.v * gap

    def record(self, time: float, dt: float, monitor: Monitor | None) -> None:
        if monitor:
            monitor.correct(self._sent, dt)
        else:
            self._sent.brake(dt)
        self.quiet = self._sent.braking_time == 0.0

    def message(self) -> Message:
        velocities = np.zeros(len(self.held))
        velocities[self.columns] = self._sent.v
        return velocities

    def last_word(self) -> Message | None:
        return np.zeros(len(self.held))


class TrajectoryOutput(Output):
    """For a `joint_trajectory_controller`: the recent past, the near future, and a stop.

    The controller starts each message afresh. As each repeats the last where they overlap, and
    begins in the past, nothing is interpolated from the measured state and the motion is smooth.
    """

    def __init__(
        self, command: Command, settings: DriveSettings, order: JointOrder, hold: FloatArray
    ) -> None:
        super().__init__(command, settings, order, hold)
        self.lookahead = self.grace
        self._window = Window(command, self.held, self.columns, self.offset, HISTORY + self.grace)

    def start(self, time: float) -> None:
        self._window.move_to(time)

    def coast(self, gap: float) -> None:
        self._window.follow_stop(gap)

    def record(self, time: float, dt: float, monitor: Monitor | None) -> None:
        self._window.add(time)

    def message(self) -> Message:
        return self._window.trajectory()


OUTPUTS: dict[str, type[Output]] = {
    "trajectory": TrajectoryOutput,
    "position": PositionOutput,
    "velocity": VelocityOutput,
}
