"""What a forward controller is left commanding, which it does not report."""

import math

import numpy as np

from twist_tools.spatial import FloatArray

CLAIM_TIME = 0.2  # s after another client's command for which that client has the arm
RESPONSE_TIME = 1.0  # s within which a joint begins to answer a command, also a gripper's


class LastCommand:
    """A joint sags below its command, and a gripper squeezes by being commanded past its part.

    To command the measured positions would let the one sag anew and the other let go. So a command
    counts for each joint until that moves from where it came to rest. Arrays are in the order
    `JointOrder.state_names`, of which the first `dof` may rest `greatest_sag` from their commands.
    """

    def __init__(self, dof: int, greatest_sag: FloatArray) -> None:
        self.heard = -math.inf
        """When another client's command last came, until the arm has come to rest after it."""
        self._dof = dof
        self._greatest_sag = np.where(np.arange(len(greatest_sag)) < dof, greatest_sag, np.inf)
        self._command = np.full(len(greatest_sag), np.nan)  # NaN where it is not known
        self._rested = self._command.copy()

    def leave(self, command: FloatArray, measured: FloatArray) -> None:
        """Take a command under which the arm has come to rest."""
        self._command, self._rested, self.heard = command.copy(), measured, -math.inf

    def overhear(self, command: FloatArray, now: float) -> None:
        self._command, self._rested, self.heard = command.copy(), np.nan * command, now

    def settle(self, measured: FloatArray) -> None:
        self.leave(self._command, measured)

    def doubt(self) -> None:
        """Forget a recent command of another client, which the controller may not have taken."""
        if self.heard > -math.inf:
            self._command[:], self.heard = np.nan, -math.inf

    def forget_chain(self) -> None:
        self._command[: self._dof] = np.nan

    def hold(self, measured: FloatArray, unmoved: FloatArray) -> FloatArray:
        """Return the commands that keep each joint as it is."""
        self._command[abs(measured - self._rested) > unmoved] = np.nan
        fits = abs(measured - self._command) <= self._greatest_sag + unmoved
        return np.where(fits, self._command, measured)
