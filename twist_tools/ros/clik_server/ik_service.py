"""The ~/solve_ik service."""

import math
from array import array
from concurrent.futures import Future
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, NamedTuple

from rclpy.node import Node
from twist_tools_msgs.srv import SolveIK

from twist_tools.errors import InvalidInputError
from twist_tools.kinematics import Chain, IKResult, IKSolver, Status
from twist_tools.ros.clik_server.goals import UNFILLED, GoalResolver, checked_pose, read_goal
from twist_tools.ros.clik_server.joint_states import JointStates, read_positions
from twist_tools.ros.clik_server.live_scene import LiveScene
from twist_tools.ros.common.replies import serve
from twist_tools.ros.common.workers import background_worker
from twist_tools.ros.messages.geometry import pose_numbers
from twist_tools.settings import Settings, setting
from twist_tools.spatial import FloatArray

INLINE_ITERATIONS = 300  # about 0.1 ms; a longer solve moves to a thread, to spare the timers
MAX_BACKLOG = 1000


@dataclass(frozen=True)
class IKSettings(Settings):
    ik_position_tolerance: float = setting(
        1e-5,
        "Distance within which IK has succeeded, unless its request says (m).",
        limits=(1e-12, 10.0),
    )
    ik_orientation_tolerance: float = setting(
        1e-5,
        "Angle within which IK has succeeded, unless its request says (rad).",
        limits=(1e-12, 3.2),
    )
    ik_max_iterations: int = setting(
        0, "Budget of one solve; 0 for the one that lasts a few milliseconds.", limits=(0, 10**6)
    )


class Options(NamedTuple):
    """The fields of a request that shape its solver."""

    position_tolerance: float
    orientation_tolerance: float
    axis_tolerances: tuple[float, ...]
    position_only: bool
    free_axis: str
    max_joint_change: float
    nearest: bool
    rest_posture: tuple[float, ...]
    tool: tuple[float, ...]


class Solvers(NamedTuple):
    """One solver at two budgets. They agree on a solve that takes under half of the smaller."""

    inline: IKSolver
    full: IKSolver


class IKService:
    """Answers `~/solve_ik`. It never moves the arm."""

    def __init__(
        self,
        node: Node,
        settings: IKSettings,
        chain: Chain,
        goals: GoalResolver,
        joint_states: JointStates,
        live: LiveScene,
    ) -> None:
        self._settings = settings
        self._chain = chain
        self._names = list(chain.joint_names)
        self._mid_range = chain.mid_range.tolist()
        self._goals = goals
        self._joint_states = joint_states
        self._live = live
        self._solvers = lru_cache(32)(self._make_solvers)
        self._worker = background_worker()
        self._backlog: set[Future[Any]] = set()
        serve(node, SolveIK, "~/solve_ik", self._handle)

    @property
    def idle(self) -> bool:
        """Whether every solve has been answered. The node must not end before then."""
        return not self._backlog

    def use_chain(self, chain: Chain) -> None:
        """Solve for the same chain with another tool from now on."""
        self._chain = chain
        self._solvers.cache_clear()

    def _handle(self, request: SolveIK.Request, response: SolveIK.Response) -> Any:
        refuse = partial(_refuse, response)
        try:
            goal = read_goal(request.goal, request.position_only)
            solvers = self._solvers(self._read_options(request))
            given = read_positions(request.seed, "seed", self._names, self._chain.robot)
        except InvalidInputError as error:
            return refuse(Status.INVALID_REQUEST, str(error))
        seed = given
        if None in given:
            self._joint_states.update()
            pairs = zip(self._names, given, strict=True)
            seed = [self._joint_states.position(n) if q is None else q for n, q in pairs]
            if request.max_joint_change and None in seed:
                name = self._names[seed.index(None)]
                text = f"max_joint_change needs a seed, and {name!r} has none and no joint state"
                return refuse(Status.NO_JOINT_STATE, text)
        accept = partial(self._solve, response, solvers, self._fill(seed))
        return self._goals.resolve(goal, accept, refuse)

    def _fill(self, positions: list[Any]) -> list[float]:
        """Put each joint that has no position at mid-range."""
        if None not in positions:
            return positions
        return [mid if q is None else q for q, mid in zip(positions, self._mid_range, strict=True)]

    def _read_options(self, request: SolveIK.Request) -> Options:
        rest = request.rest_posture
        posture = []
        if rest.name or rest.position:
            posture = read_positions(rest, "rest_posture", self._names, self._chain.robot)
        return Options(
            request.position_tolerance or self._settings.ik_position_tolerance,
            request.orientation_tolerance or self._settings.ik_orientation_tolerance,
            tuple(request.axis_tolerances),
            request.position_only,
            request.free_axis,
            request.max_joint_change or math.inf,
            request.nearest,
            tuple(self._fill(posture)),
            pose_numbers(request.tool),
        )

    def _make_solvers(self, options: Options) -> Solvers:
        chain = self._chain
        if options.tool not in UNFILLED:
            chain = chain.with_tool(checked_pose(options.tool, "tool"))
        make = partial(
            IKSolver,
            chain,
            *_tolerances(options),
            position_only=options.position_only,
            free_axis=options.free_axis or None,
            max_joint_change=options.max_joint_change,
            nearest=options.nearest,
            rest_posture=options.rest_posture or None,
            scene=self._live.scene,
        )
        full = make(max_iterations=self._settings.ik_max_iterations or None)
        return Solvers(make(max_iterations=min(INLINE_ITERATIONS, full.max_iterations)), full)

    def _solve(
        self, response: SolveIK.Response, solvers: Solvers, seed: list[float], goal: FloatArray
    ) -> Any:
        self._live.refresh()
        try:
            result = solvers.inline.solve(goal, seed)
        except InvalidInputError as error:  # the goal overflowed on its way into the base frame
            return _refuse(response, Status.INVALID_REQUEST, str(error))
        if 2 * result.iterations < INLINE_ITERATIONS or len(self._backlog) >= MAX_BACKLOG:
            return self._answer(response, solvers.inline, result)
        reply: Future[Any] = Future()
        self._backlog.add(reply)

        def finish() -> None:
            result = solvers.full.solve_batch([goal], seed)[0]  # releases the GIL
            reply.set_result(self._answer(response, solvers.full, result))
            self._backlog.remove(reply)

        self._worker.submit(finish)
        return reply

    def _answer(self, response: SolveIK.Response, solver: IKSolver, result: IKResult) -> Any:
        response.success = result.success
        response.status = int(result.status)
        response.message = "solved" if result.success else solver.explain(result)
        response.collision_checked = bool(self._live.scene and not self._live.fault)
        response.colliding = result.colliding or ()
        if self._live.fault:
            response.message += f"; the answer is unchecked: {self._live.fault[1]}"
        response.solution.name = self._names
        response.solution.position = array("d", result.q.tobytes())
        response.position_error = result.position_error
        response.orientation_error = result.orientation_error
        return response


def _tolerances(options: Options) -> list[Any]:
    """Return the tolerance of position and that of orientation: one number each, or three."""
    axes = options.axis_tolerances
    if len(axes) not in (0, 6) or not all(value >= 0.0 for value in axes):
        raise InvalidInputError(
            f"axis_tolerances is {list(axes)!r:.80}; expected none, or six that are not negative"
        )
    halves = (axes[:3], options.position_tolerance), (axes[3:], options.orientation_tolerance)
    return [[value or usual for value in half] if any(half) else usual for half, usual in halves]


def _refuse(response: SolveIK.Response, status: Status, text: str) -> SolveIK.Response:
    response.status = int(status)
    response.message = text
    response.position_error = response.orientation_error = math.nan
    return response
