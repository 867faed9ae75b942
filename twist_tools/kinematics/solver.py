"""Inverse kinematics, by damped least squares (Wampler, 1986; Nakamura and Hanafusa, 1986).

The damping grows with the squared error, as in Sugihara, "Solvability-unconcerned inverse
kinematics by the Levenberg-Marquardt method", 2011.
"""

import math
from itertools import compress
from numbers import Integral
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from twist_tools.errors import InvalidInputError, as_flag
from twist_tools.kinematics._solve import (
    Batch,
    IKResult,
    SingleSolver,
    SolutionSampler,
    pack_setup,
)
from twist_tools.kinematics.batch import IKResults, in_chunks
from twist_tools.kinematics.chain import Chain
from twist_tools.kinematics.path.following import IKPath, solve_path
from twist_tools.kinematics.reach import BoundingSphere
from twist_tools.kinematics.region import (
    AXES,
    Region,
    check_free_axis,
    make_region,
    positive_numbers,
)
from twist_tools.kinematics.status import Status

ERROR_PER_SIZE = 3.0  # a position error of the arm's own size weighs as much as this angle (rad)
MAX_SOLUTIONS = 64


class SceneLike(Protocol):
    """A `Scene` or a `Snapshot`. What it returns has the `validity` hook, and `touching(q)`."""

    def snapshot(self, chain: Chain | None = None) -> Any: ...


class IKSolver(SingleSolver):
    """Closed-loop inverse kinematics within the joint limits, for one chain and one kind of goal.

    A solver never changes: the same input and the same scene give the same answer on every call,
    from any thread.

    - `position_tolerance` (m), `orientation_tolerance` (rad): the greatest distance and angle
      from the goal, or one bound for each of the goal's x, y and z axes. `math.inf` frees an axis.
    - `position_only` frees the orientation, and `free_axis` the spin about the tip's "x", "y" or
      "z". Both are short for infinite tolerances.
    - `max_joint_change`: how far each joint may be from the seed; one number, or one a joint.
    - `nearest`: search on after the first solution, for the one nearest the seed.
    - `rest_posture`: a configuration toward which any spare freedom is used.
    - `max_iterations`: the budget of a solve. The default lasts a few milliseconds.
    - `scene`: solutions must be clear in it, as it is at each call.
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
        scene: SceneLike | None = None,
    ) -> None:
        if not isinstance(chain, Chain):
            raise InvalidInputError(f"chain is {chain!r:.80}; expected a Chain")
        check_free_axis(free_axis)
        if scene is not None:
            if not hasattr(scene, "snapshot"):
                raise InvalidInputError(f"scene is {scene!r:.80}; expected a Scene")
            scene.snapshot(chain)  # refuses another arm's
        if max_iterations is None:
            max_iterations = 60_000 // (len(chain.route.segments) + 4)
        free = AXES if as_flag(position_only, "position_only") else [free_axis or ""]
        self.chain: Chain = chain
        self.scene: SceneLike | None = scene
        self.position: Region = make_region(position_tolerance, "position_tolerance")
        self.orientation: Region = make_region(orientation_tolerance, "orientation_tolerance", free)
        self.max_joint_change = positive_numbers(max_joint_change, "max_joint_change", chain.dof)
        self.nearest = as_flag(nearest, "nearest")
        self.rest_posture = (
            None if rest_posture is None else chain.configuration(rest_posture, "rest_posture")
        )
        self.max_iterations = _count(max_iterations, "max_iterations", 10**8)
        spheres = map(self._widen, (chain.reach.tip, chain.reach.wrist))
        self._setup = pack_setup(self, spheres, ERROR_PER_SIZE / chain.reach.size)

    def __setattr__(self, name: str, value: object) -> None:
        if self._setup:
            raise AttributeError(f"a solver cannot be changed; make another to set {name}")
        super().__setattr__(name, value)

    @property
    def is_redundant(self) -> bool:
        """Whether the arm has more joints than a goal has axes that are held."""
        return self.chain.dof > sum(self.position.held + self.orientation.held)

    def _widen(self, sphere: BoundingSphere) -> BoundingSphere:
        """Widen a bounding sphere by as much as the tolerances, or rounding, can move its point."""
        swing = min(self.orientation.extent, 2.0) * math.hypot(*sphere.point)
        return sphere._replace(radius=sphere.radius * (1 + 1e-9) + self.position.extent + swing)

    def solve_all(
        self,
        T_base_goal: ArrayLike,
        seed: ArrayLike | None = None,
        *,
        max_solutions: int = MAX_SOLUTIONS,
    ) -> IKResults:
        """Return the distinct solutions, nearest the seed first. There are none if `solve` fails.

        Whole turns of a joint do not make another. Where the solutions form a continuum, as on a
        redundant arm, these are samples of it that differ by over 0.3 rad in some joint.
        """
        start = self.chain.mid_range if seed is None else self.chain.configuration(seed, "seed")
        most = _count(max_solutions, "max_solutions", 1000)
        snapshot = self.scene and self.scene.snapshot(self.chain)
        sampler = SolutionSampler(self, snapshot, T_base_goal, start, max(most, MAX_SOLUTIONS))
        q = sampler.draw()
        order = np.argsort(np.linalg.norm(q - start, axis=1), kind="stable")[:most]
        return IKResults.from_outcomes(q[order], sampler.outcomes()[order], snapshot)

    def solve_path(self, goals: ArrayLike, seed: ArrayLike | None = None) -> IKPath:
        """Return a solution for each of a stack of poses, all on one branch, or where that fails.

        It starts as `solve` would, or else at the nearest other solution from which it can finish.
        """
        return solve_path(self, goals, seed)

    def solve_batch(
        self, goals: ArrayLike, seeds: ArrayLike | None = None, *, threads: int | None = None
    ) -> IKResults:
        """Return what `solve` would for each goal and seed. One of either goes with all the others.

        It releases the GIL, and uses every core unless `threads` says otherwise.
        """
        snapshot = self.scene and self.scene.snapshot(self.chain)
        batch = Batch(
            self._setup, goals, self.chain.mid_range if seeds is None else seeds, snapshot
        )
        in_chunks(
            batch.solve, len(batch.q), None if threads is None else _count(threads, "threads", 1024)
        )
        return IKResults.from_outcomes(batch.q, batch.outcomes, snapshot)

    def explain(self, result: IKResult) -> str:
        """Say in a sentence how one of this solver's solves ended."""
        errors = f"{result.position_error:.3g} m and {result.orientation_error:.3g} rad"
        if result.success:
            return f"solved to {errors} in {result.iterations} iterations"
        if result.status == Status.COLLISION:
            return (
                "the goal is in reach, but every solution found collides: in the first, "
                f"{result.colliding[0]!r} touches {result.colliding[1]!r}"
            )
        if result.status == Status.JOINT_LIMIT:
            return "the seed is further outside a joint's limits than max_joint_change"
        closest = f"the closest pose found is {errors} from the goal"
        if result.status == Status.OUT_OF_REACH:
            return f"the goal is out of reach: the links are too short; {closest}"
        chain = self.chain
        at_limit = (result.q == chain.lower) | (result.q == chain.upper)
        if names := list(compress(chain.joint_names, at_limit)):
            closest += f", with {', '.join(names)} at a limit"
        held = sum(self.position.held + self.orientation.held)
        if held > chain.dof:
            closest += (
                f"; {chain.dof} joints cannot meet most goals on {held} axes, "
                "so try position_only or free_axis"
            )
        if (self.max_joint_change < math.inf).any():
            closest += "; the search kept within max_joint_change of the seed"
        return f"no solution in {result.iterations} iterations, though one may exist; {closest}"


def _count(value: object, name: str, most: int) -> int:
    if not isinstance(value, Integral) or not 1 <= int(value) <= most:
        raise InvalidInputError(f"{name} is {value!r}; expected a whole number from 1 to {most}")
    return int(value)
