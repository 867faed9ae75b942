"""Inverse kinematics."""

import math
from numbers import Integral

from numpy.typing import ArrayLike

from twist_tools.errors import InvalidInputError
from twist_tools.kinematics._solve import IKResult, pack_plan, solve_one
from twist_tools.kinematics.chain import Chain
from twist_tools.kinematics.reach import Leash
from twist_tools.kinematics.region import AXES, Region, make_region, positive_numbers

ERROR_PER_SIZE = 3.0  # the radians of error that missing by the arm's own size counts as
MAX_ITERATIONS = 10**8


class IKSolver:
    """Closed-loop inverse kinematics within the joint limits, for one chain and one kind of goal.

    A solver never changes: the same input gives the same answer on every call, from any thread.

    - `position_tolerance` (m), `orientation_tolerance` (rad): the greatest distance and angle
      from the goal, or one bound for each of the goal's x, y and z axes. `math.inf` frees an axis.
    - `position_only` frees the orientation, and `free_axis` the spin about the tip's "x", "y" or
      "z". Both are short for infinite tolerances.
    - `max_joint_change`: how far each joint may be from the seed; one number, or one a joint.
    - `nearest`: search on after the first solution, for the one nearest the seed.
    - `rest_posture`: a configuration toward which any spare freedom is used.
    - `max_iterations`: the budget of a solve. The default lasts a few milliseconds.
    """

    def __init__(
        self,
        chain: Chain,
        position_tolerance: ArrayLike = 1e-5,
        orientation_tolerance: ArrayLike = 1e-5,
        *,
        position_only: bool = False,
        free_axis: str | None = None,
        max_joint_change: ArrayLike = math.inf,
        nearest: bool = False,
        rest_posture: ArrayLike | None = None,
        max_iterations: int | None = None,
    ) -> None:
        if not isinstance(chain, Chain):
            raise InvalidInputError(f"chain is {chain!r:.80}; expected a Chain")
        if free_axis is not None and not (isinstance(free_axis, str) and free_axis in AXES):
            raise InvalidInputError(f"free_axis is {free_axis!r}; expected 'x', 'y' or 'z'")
        if max_iterations is None:
            max_iterations = 60_000 // (len(chain.route.segments) + 4)
        if not (isinstance(max_iterations, Integral) and 1 <= max_iterations <= MAX_ITERATIONS):
            raise InvalidInputError(
                f"max_iterations is {max_iterations!r}; expected 1 to {MAX_ITERATIONS}"
            )
        free = AXES if position_only else [free_axis or ""]
        self.chain = chain
        self.position: Region = make_region(position_tolerance, "position_tolerance")
        self.orientation: Region = make_region(orientation_tolerance, "orientation_tolerance", free)
        self.max_joint_change = positive_numbers(max_joint_change, "max_joint_change", chain.dof)
        self.nearest = bool(nearest)
        self.rest_posture = (
            None if rest_posture is None else chain.configuration(rest_posture, "rest_posture")
        )
        self.max_iterations = int(max_iterations)
        leashes = map(self._slacken, (chain.reach.tip, chain.reach.wrist))
        self._plan: bytes = pack_plan(self, leashes, ERROR_PER_SIZE / chain.reach.size)

    def _slacken(self, leash: Leash) -> Leash:
        """Lengthen a leash by as much as the tolerances, or rounding, can move its point."""
        swing = min(self.orientation.extent, 2.0) * math.hypot(*leash.point)
        return leash._replace(radius=leash.radius * (1 + 1e-9) + self.position.extent + swing)

    def solve(self, T_base_goal: ArrayLike, seed: ArrayLike | None = None) -> IKResult:
        """Return joint positions that put the tip at the goal, near `seed` or else mid-range."""
        return solve_one(self._plan, T_base_goal, seed)
