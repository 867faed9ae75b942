"""A simulated arm, behind a controller that takes commands by ros2_control's rules."""

import math
from collections import deque

import numpy as np

from twist_tools import spatial
from twist_tools.collision import Scene
from twist_tools.control.evidence import ControllerState
from twist_tools.control.joint_order import JointOrder
from twist_tools.control.outputs import Message
from twist_tools.control.settings import ArmSettings
from twist_tools.control.simulation.controller import TrajectoryController
from twist_tools.errors import GeometryError, InvalidInputError
from twist_tools.kinematics import Chain, IKSolver
from twist_tools.planning import Trajectory
from twist_tools.planning.limits import joint_units
from twist_tools.spatial import FloatArray

TOOL_DOWN = (math.pi, 0.0, 0.0)


class SimulatedArm:
    """First-order servos on the joints `order.state_names`, which stop at their limits.

    `speed_scaling` is a pendant's slider: it slows a trajectory's time, or else the servos. It and
    `blocked`, a mask of the joints that cannot move, may be changed at any time.
    """

    def __init__(self, chain: Chain, settings: ArmSettings | None = None, now: float = 0.0) -> None:
        self.settings = settings = ArmSettings.or_default(settings)
        self.order = JointOrder(chain, settings.controller_joints)
        self.speed_scaling = settings.speed_scaling
        others = [chain.robot.joints[name] for name in self.order.state_names[chain.dof :]]
        self._lower = np.append(chain.lower, [joint.lower for joint in others])
        self._upper = np.append(chain.upper, [joint.upper for joint in others])
        self._speed = np.append(chain.velocity_limits, [joint.velocity for joint in others])
        self._unit = np.append(joint_units(chain), np.zeros(len(others)))
        q = bent_pose(chain)
        if settings.initial_positions:
            q = chain.configuration(settings.initial_positions, "initial_positions")
        self.q = np.append(q, [min(max(0.0, joint.lower), joint.upper) for joint in others])
        """The true positions."""
        self.v = np.zeros_like(self.q)
        self.blocked = np.zeros(len(self.q), bool)
        self._lower, self._upper = np.minimum(self._lower, self.q), np.maximum(self._upper, self.q)
        self._takes_velocity = settings.command_type == "velocity"
        self._setpoint = self.v if self._takes_velocity else self.q + self._sag()
        self._rate = self.v  # a velocity servo's own state
        self._on_the_way: deque[tuple[float, FloatArray]] = deque()  # setpoints, by when due
        self._now = now
        self._age = 0.0  # a clock that never jumps back
        self._random = np.random.default_rng(0)
        self.command = self._setpoint[self.order.from_state]
        """What the controller last wrote to the servos, in the order `order.names`."""
        self.active = True
        """Whether the controller is active. Change it with `activate` and `deactivate`."""
        self.controller = None
        if settings.command_type == "trajectory":
            self.controller = TrajectoryController(self.command, now)

    def send(self, message: Message, now: float) -> None:
        """Take a command in the order `order.names`. Raise if the controller would refuse it."""
        self.step(now)
        if isinstance(message, Trajectory) != bool(self.controller):
            raise InvalidInputError(f"the controller takes a {self.settings.command_type} command")
        if not self.active:
            return
        if isinstance(message, Trajectory):
            assert self.controller
            self.controller.accept(message, now)
        elif len(message) != len(self.q):
            raise InvalidInputError(f"{len(message)} numbers came for {len(self.q)} joints")
        elif not np.isfinite(message).all():
            raise InvalidInputError(f"the command {message.tolist()} is not finite")
        else:
            self._set(message)

    def activate(self) -> None:
        """Have the controller take commands again. It holds what it last wrote."""
        self.active = True
        if self.controller:
            self.controller.hold(self.command, self._now)

    def deactivate(self) -> None:
        """Have the controller ignore commands and report nothing."""
        self.active = False
        if self._takes_velocity:
            self._set(0 * self.command)

    def controller_state(self) -> ControllerState | None:
        """Return the state of a trajectory controller that is active."""
        return self.controller.state(self._now) if self.controller and self.active else None

    def step(self, now: float) -> None:
        """Let time pass, and end a cycle of the controller, unless the clock has jumped back."""
        dt, self._now = now - self._now, now
        if dt <= 0.0:
            return
        before = self.q
        controller = self.controller if self.active else None
        # A real controller samples far more often; the middle of each part stands for all of it.
        parts = min(math.ceil(dt / 0.0101), 100) if controller else 1
        for _ in range(parts):
            if controller:
                self._set(controller.play(self.speed_scaling * dt / parts))
            self._move_for(dt / parts)
        self.v = (self.q - before) / dt
        if controller:
            joints = self.order.from_state
            controller.switch(now, self.q[joints], self.v[joints])
            self.command = controller.state(now).positions

    def _move_for(self, dt: float) -> None:
        end = self._age + dt
        while self._on_the_way and self._on_the_way[0][0] < end:
            due, setpoint = self._on_the_way.popleft()
            self._move_until(due)
            self._setpoint = setpoint
        self._move_until(end)

    def measure(self) -> FloatArray:
        """Return the positions as the encoders read them."""
        if not self.settings.noise:
            return self.q.copy()
        return self.q + self.settings.noise * self._unit * self._random.standard_normal(len(self.q))

    def _set(self, setpoint: FloatArray) -> None:
        self.command = setpoint
        self._on_the_way.append((self._age + self.settings.delay, setpoint[self.order.to_state]))

    def _sag(self) -> FloatArray | float:
        return self.settings.sag and self.settings.sag * self._unit * np.cos(self.q)

    def _move_until(self, age: float) -> None:
        dt, lag = age - self._age, self.settings.lag
        if dt < 1e-9:
            return
        self._age = age
        caught_up = -math.expm1(-dt / lag) if lag else 1.0
        if self._takes_velocity:
            change = caught_up * (self._setpoint - self._rate)
            self._rate = self._rate + change
            move = self._setpoint * dt - lag * change
        else:
            move = caught_up * (self._setpoint - self._sag() - self.q)
        scaling = 1.0 if self.controller else self.speed_scaling
        move *= scaling / max(1.0, (abs(move) / self._speed).max() / dt)
        move[self.blocked] = 0.0
        self.q = np.minimum(np.maximum(self.q + move, self._lower), self._upper)


def bent_pose(chain: Chain) -> FloatArray:
    """Return a pose that is clear of singularities, limits and collisions; the same on every call.

    If the arm can, it holds its tool in front of it, pointing down.
    """
    reach, span = chain.reach, chain.upper - chain.lower
    draws = np.random.default_rng(0).uniform(-1, 1, (200, chain.dof))
    poses = chain.mid_range + np.minimum(0.3 * span, 1.6) * draws
    in_front = spatial.pose(reach.tip.centre + reach.size * np.array([0.5, 0, 0.15]), rpy=TOOL_DOWN)
    solved = IKSolver(chain, 1e-9, 1e-9, max_iterations=100).solve_batch(in_front, poses, threads=1)
    offsets = abs(solved.q - chain.mid_range)
    weakest = chain.unitless_singular_values(poses)[:, -1]
    clear = solved.success & (offsets <= 0.4 * span).all(axis=1)
    clear &= chain.unitless_singular_values(solved.q)[:, -1] >= 0.5 * weakest.max()
    pointing_down = solved.q[clear][np.linalg.norm(offsets[clear], axis=1).argsort(kind="stable")]
    candidates = np.vstack([pointing_down, poses[np.argsort(-weakest, kind="stable")]])
    try:
        colliding = Scene(chain, padding=min(0.1 * reach.size, 0.1)).collides(candidates)
    except GeometryError:
        return candidates[0]
    return candidates[colliding.argmin()]
