"""The rates that a step heads for."""

from typing import Any

import cython

from twist_tools.control.servo.kernels.cost import JOINTS, TWIST, Cost
from twist_tools.control.servo.kernels.limits.collision import CollisionLimit
from twist_tools.control.servo.kernels.limits.curve import CurveLimit
from twist_tools.control.servo.kernels.limits.line import LineLimit
from twist_tools.control.servo.kernels.limits.position import PositionLimit
from twist_tools.control.servo.kernels.limits.singularity import SingularityLimit
from twist_tools.control.servo.kernels.optimiser import Optimiser
from twist_tools.control.servo.kernels.programme import (
    NOTHING,
    SINGULARITY,
    Cause,
    rates_dot,
    rates_scale,
)
from twist_tools.control.servo.kernels.solver import solve_free
from twist_tools.control.servo.kernels.state import (
    URGENT,
    StatePointer,
    braking_time,
    horizon_for,
    point_ahead,
    reachable_share,
    share_within,
    speed_share,
    urgent_horizon,
)
from twist_tools.kinematics.kernels.arm import JointArray
from twist_tools.spatial.kernels.decorator import kernel


@cython.final
@cython.cclass
class DesiredRates:
    """The rates that minimise the tasks' cost within the limits that lie ahead.

    Those are the joints' ends, singularities and bodies. The rates are then scaled, as a whole, to
    the speed limits and to what the arm can soon reach.
    """

    optimiser: Optimiser
    cost: Cost
    position_limit: PositionLimit
    singularity_limit: SingularityLimit
    line_limit: LineLimit
    curve_limit: CurveLimit
    collision_limit: CollisionLimit  # or None
    rates: JointArray
    is_swept: cython.bint  # whether the way ahead at those is known to be clear
    is_flat_out: cython.bint  # whether the speed limits take a tenth or more off the solution
    cause: Cause  # of what they lack

    def __init__(self, cost: Cost, collision_limit: Any) -> None:
        self.optimiser, self.cost, self.collision_limit = cost.optimiser, cost, collision_limit
        self.position_limit, self.singularity_limit = PositionLimit(), SingularityLimit()
        self.line_limit, self.curve_limit = LineLimit(), CurveLimit()

    @cython.cfunc
    def find(self, state: StatePointer, scale: float) -> cython.int:
        """Solve the programme that the cost has begun, for a share of the speed."""
        programme = cython.address(self.optimiser.programme)
        n, desired, bodies = programme.n, cython.address(self.rates[0]), self.collision_limit
        free = cython.declare(JointArray)
        self.cost.bend(state, self.curve_limit.bend)
        solve_free(cython.address(self.optimiser.solver), programme.g, free)
        self.cost.note_free(state, free)
        is_jog: cython.bint = self.cost.task == TWIST
        svd = cython.address(self.cost.svd)
        wanted = self.allowed_share(state, free) if is_jog else 1.0
        rates_scale(n, wanted, free, free)  # only a jog's speed can give way, so that comes first
        self.position_limit.add_to(programme, state)
        if self.cost.task != JOINTS:
            self.singularity_limit.add_to(programme, state, svd, self.cost.shift_values(state))
        if is_jog:
            self.line_limit.add_to(programme, state, self.cost.twist.strayed.linear)
        own_rows = programme.count
        for _ in range(8):  # each round watches another pair
            programme.count = own_rows
            if bodies is not None:
                bodies.add_to(programme, state, free)
            rates_scale(n, 1.0, free, desired)
            if not self.optimiser.solve(desired):
                rates_scale(n, 0.0, free, desired)
            allowed = self.allowed_share(state, desired)
            self.is_flat_out = allowed < 0.9
            share = min(scale * allowed, reachable_share(state, desired))
            on_curve = self.curve_limit.stopping_share(state, desired, svd) if is_jog else 1.0
            is_curbed: cython.bint = on_curve < 0.9 * share
            share = min(share, on_curve)
            seconds = horizon_for(state, share * braking_time(state, desired))
            self.is_swept = bodies is None or self.is_watched(state, share * seconds)
            if self.is_swept:
                break
        noticed = wanted * (1e-3 * rates_dot(n, programme.g, free) + 1e-4 * wanted)
        self.cause = self.optimiser.costliest(free, noticed)
        if self.cause.limit == NOTHING and self.cost.is_held_by_singularity(wanted):
            self.cause.limit = SINGULARITY
        if self.cause.limit == NOTHING and is_curbed:
            self.cause = self.curve_limit.cause
        self.cost.note_solution(state, desired, wanted)
        rates_scale(n, share, desired, desired)
        if bodies is not None and bodies.count:
            self.slow_for_watched(state)
        return 0

    @cython.cfunc
    def is_watched(self, state: StatePointer, seconds: float) -> cython.bint:
        """Tell whether all that comes near in some seconds is watched. If not, watch a pair."""
        ahead = cython.declare(JointArray)
        point_ahead(state, seconds, self.rates, ahead)
        if self.collision_limit.watch_ahead(state, state.start, ahead):
            return False
        is_curved = self.curve_limit.move_onto_curve(state, seconds, self.rates, ahead)
        return not (is_curved and self.collision_limit.watch_ahead(state, state.start, ahead))

    @kernel
    def allowed_share(self, state: StatePointer, x: cython.p_double) -> float:
        """Return the share of some rates that the speed limits and a jog's curve allow."""
        return min(speed_share(state, x), self.curve_limit.bending_share(state, x))

    @kernel
    def slow_for_watched(self, state: StatePointer) -> cython.void:
        """Slow the desired rates for what the rows of the watched pairs do not foresee."""
        ahead = cython.declare(JointArray)
        for j in range(self.optimiser.solver.active_count):
            self.collision_limit.note_binding(self.optimiser.active_cause(j))
        braking = braking_time(state, self.rates)
        seconds = urgent_horizon(state, braking)
        point_ahead(state, seconds, self.rates, ahead)
        room = self.collision_limit.free_ahead(state.start, ahead)
        if room < 1.0 and braking > 0.0:
            share = share_within(room * seconds, urgent_horizon(state, 0.0), URGENT * braking)
            rates_scale(state.joints.dof, share, self.rates, self.rates)
            self.cause = self.collision_limit.cause

    @kernel
    def give_up(self) -> cython.void:
        """Ask for rest, with no row for what lies ahead."""
        rates_scale(self.optimiser.programme.n, 0.0, self.rates, self.rates)
        self.optimiser.programme.count, self.is_swept = 0, False
