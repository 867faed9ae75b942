"""Where the arm is, and the command that keeps it there."""

import math

import numpy as np

from twist_tools.control.command import Command
from twist_tools.control.goal import Outcome
from twist_tools.control.settings import DriveSettings
from twist_tools.kinematics import Status
from twist_tools.spatial import FloatArray

UNMOVED = 2e-3  # rad or m; a joint this near to where it was left is still held by our command
OVERRUN = 0.1  # rad outside its limit from which a joint may still move back in


class Stance:
    """The latest joint states, of the joints `names`, of which the chain's come first."""

    def __init__(self, command: Command, names: tuple[str, ...], settings: DriveSettings) -> None:
        self.positions: FloatArray | None = None
        self._hold = np.zeros(len(names))  # the commands that keep the joints where they are
        self._command, self._names, self._settings = command, names, settings
        self._max_sag = np.full(len(names), settings.max_trim + UNMOVED)
        self._max_sag[: len(command.unit)] *= command.unit
        self._received = -math.inf
        self._absence = "no joint states have come"
        self._left_at: FloatArray | None = None  # the positions when the last movement ended

    def observe(self, positions: FloatArray, now: float) -> None:
        if not 0.0 <= now - self._received <= self._settings.joint_state_timeout:
            self._left_at = None  # the arm may have been restarted
        self.positions, self._received = positions, now
        if not math.isfinite(sum(positions.tolist())):
            worst = np.argmin(np.isfinite(positions))
            self._absence = f"the position of joint {self._names[worst]!r} is {positions[worst]}"
            self.positions = None

    def fault(self, now: float) -> Outcome | None:
        """Return why the joint states cannot be used, if so."""
        if self.positions is None:
            return Outcome(Status.NO_JOINT_STATE, self._absence)
        if not 0.0 <= now - self._received <= self._settings.joint_state_timeout:
            late = f"over joint_state_timeout, {self._settings.joint_state_timeout:g} s"
            return Outcome(Status.NO_JOINT_STATE, f"no joint states have come for {late}")
        return None

    def take_hold(self) -> FloatArray:
        """Return the hold that `resume` found, for a movement that now begins."""
        self._left_at = None
        return self._hold

    def leave(self, offset: FloatArray) -> None:
        """Note that the controller is left holding the command, plus an offset."""
        self._hold[: len(offset)] = self._command.q + offset
        self._left_at = self.positions

    def resume(self) -> Outcome | None:
        """Put the command where the arm is, or return why it cannot start from there.

        A joint that has not moved keeps its last hold. Commanding its measured position instead
        would let it sag anew with every movement.
        """
        command, positions = self._command, self.positions
        assert positions is not None
        chain = command.chain
        q = positions[: chain.dof]
        outside = np.maximum(chain.lower - q, q - chain.upper) / command.unit
        if outside[i := outside.argmax()] > OVERRUN:
            return Outcome(
                Status.JOINT_LIMIT,
                f"joint {chain.joint_names[i]!r} is at {q[i]:.3f}, far outside the URDF's limits "
                f"of {chain.lower[i]:.3f} to {chain.upper[i]:.3f}",
            )
        if self._left_at is None:
            self._hold = positions.copy()
        else:
            sag = self._hold - positions
            sag[: chain.dof] -= chain.continuous * math.tau * np.round(sag[: chain.dof] / math.tau)
            moved = (abs(positions - self._left_at) > UNMOVED) | (abs(sag) > self._max_sag)
            self._hold = np.where(moved, positions, self._hold)
            self._left_at = np.where(moved, np.inf, self._left_at)
        offset = self._hold[: chain.dof] - q
        command.q[:], command.v[:] = q, 0.0
        command.lower[:], command.upper[:] = chain.lower - offset, chain.upper - offset
        return None
