"""The room below a pair's floor, which lets an arm go along a body whose surface is not even."""

import cython

from twist_tools.control.servo.kernels.programme import rates_dot, rates_norm
from twist_tools.control.servo.kernels.state import StatePointer
from twist_tools.control.servo.kernels.surroundings import WatchedPairPointer
from twist_tools.spatial.kernels.decorator import kernel

SPARE_SHARE = cython.declare(cython.double, 0.05)  # of the floor
SLIPPED_SHARE = cython.declare(cython.double, 0.88)  # of it, down to which streams may have left it
GRAZING_RATE = cython.declare(cython.double, 0.1)  # 1/s from which an arm has all the spare room


@cython.final
@cython.cclass
class SpareRoom:
    """Within the margin it is granted once, or each stream would close in further.

    The record is one distance, so it holds whatever the bodies are called and however they shift.
    Bodies that touch have no spare room.
    """

    granted: cython.double  # m; the highest floor within a margin that has had it

    def __init__(self, granted: float) -> None:
        self.granted = granted

    @kernel
    def note_within(self, pair: WatchedPairPointer) -> cython.void:
        """Take a pair that is found within its margin. Just under `granted`, it is held to that."""
        if SLIPPED_SHARE * self.granted < pair.held < self.granted:
            pair.held = min(self.granted, pair.margin)
        self.granted = max(self.granted, pair.held)

    @kernel
    def usable(
        self,
        state: StatePointer,
        pair: WatchedPairPointer,
        a: cython.p_double,
        free: cython.p_double,
    ) -> float:
        """Return the room that a contact has now, where aᵀ x is the speed at which it closes.

        A moving arm has it all. So has one at rest that this room would let go faster still, or it
        could not back out of where it has grazed. One that is pushed straight at a body has none.
        """
        n, spare = state.joints.dof, SPARE_SHARE * pair.floor
        if pair.floor < pair.margin:
            left = pair.floor - (1.0 - SPARE_SHARE) * self.granted
            spare = 0.0 if pair.depth else min(spare, max(0.0, left))
        possible = spare / state.horizon * rates_norm(n, free) / max(rates_dot(n, a, free), 1e-150)
        return spare * min(1.0, max(rates_norm(n, state.x), possible - GRAZING_RATE) / GRAZING_RATE)
