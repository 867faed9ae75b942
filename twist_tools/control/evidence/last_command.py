"""What a forward position controller is left commanding, which it does not report."""

import math

import numpy as np

from twist_tools.spatial import FloatArray


class LastCommand:
    """A joint sags below its command, and a gripper squeezes by being commanded past its part.

    To command the measured positions would let the one sag anew and the other let go. So a command
    counts for each joint until that moves from where it came to rest. Arrays are in the order
    `JointOrder.state_names`, and `greatest_sag` is how far each may rest from its command.
    """

    def __init__(self, greatest_sag: FloatArray) -> None:
        self.changed = -math.inf
        """When another client's command last changed, until the arm has come to rest after it."""
        self._greatest_sag = greatest_sag
        self._command = self._rested = self._heard = self._before = np.zeros(len(greatest_sag))
        self.forget()

    def forget(self) -> None:
        self._rested = self._heard = np.full(len(self._command), np.inf)
        self.changed = -math.inf

    def leave(self, command: FloatArray, measured: FloatArray) -> None:
        """Take a command under which the arm has come to rest."""
        self._command, self._rested = command, measured

    def overhear(self, command: FloatArray, measured: FloatArray, now: float) -> None:
        """Take another client's command."""
        if (command != self._heard).any():
            self._before = measured if self.changed == -math.inf else self._before
            self._heard, self.changed = command, now

    def settle(self, measured: FloatArray, unmoved: FloatArray) -> None:
        """Take the rest after those. If nothing has moved, the controller may have ignored them."""
        if (abs(measured - self._before) > unmoved).any():
            self.leave(self._heard, measured)
        self.changed = -math.inf

    def hold(self, measured: FloatArray, unmoved: FloatArray) -> FloatArray:
        """Return the commands that keep each joint as it is."""
        moved = abs(measured - self._rested) > unmoved
        moved |= abs(measured - self._command) > self._greatest_sag + unmoved
        self._rested = np.where(moved, np.inf, self._rested)
        return np.where(moved, measured, self._command)
