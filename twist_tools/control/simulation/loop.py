"""A driver and a simulated arm, wired together without ROS, as fast as they will run."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from twist_tools.control.driver import Driver
from twist_tools.control.evidence import ControllerState
from twist_tools.control.outputs import Message
from twist_tools.control.requests.collision_guard import SceneArgument
from twist_tools.control.requests.goals import GoalHandle
from twist_tools.control.settings import ArmSettings, DriveSettings
from twist_tools.control.simulation.arm import SimulatedArm
from twist_tools.kinematics import Chain
from twist_tools.planning import Waypoint
from twist_tools.spatial import FloatArray


class Sample(NamedTuple):
    time: float
    q: FloatArray
    """The arm's true positions."""
    message: Message | None
    command: FloatArray
    """What the controller wrote to the servos."""


class Simulation:
    """The arm gets the driver's controller settings. `samples` has an entry for each step."""

    def __init__(
        self,
        chain: Chain,
        drive: DriveSettings | None = None,
        arm: ArmSettings | None = None,
        *,
        scene: SceneArgument = None,
    ) -> None:
        self.driver = Driver(chain, drive, scene=scene)
        drive = self.driver.settings
        arm = replace(
            ArmSettings.or_default(arm),
            command_type=drive.command_type,
            controller_joints=drive.controller_joints,
        )
        self.now = 0.0
        self.arm = SimulatedArm(chain, arm, self.now)
        self.samples: list[Sample] = []
        for back in range(12, -1, -1):  # the arm has been seen at rest before time 0
            self.driver.observe(self.arm.measure(), -0.01 * back)
        if state := self.arm.controller_state():
            self.driver.observe_controller(state, self.now)

    def measure(self) -> FloatArray | None:
        """Return the joint states that reach the driver, if any."""
        return self.arm.measure()

    def controller_state(self) -> ControllerState | None:
        """Return the controller's state that reaches the driver, if any."""
        return self.arm.controller_state()

    def deliver(self, message: Message | None) -> None:
        """Pass on to the controller what a step has returned."""
        if message is not None:
            self.arm.send(message, self.now)

    def step(self, dt: float | None = None) -> None:
        """Let one period pass, or `dt` seconds."""
        self.now += dt or 1.0 / self.driver.settings.rate
        self.arm.step(self.now)
        if (positions := self.measure()) is not None:
            self.driver.observe(positions, self.now)
        if state := self.controller_state():
            self.driver.observe_controller(state, self.now)
        self.deliver(message := self.driver.step(self.now))
        self.samples.append(Sample(self.now, self.arm.q, message, self.arm.command))

    def run(self, seconds: float, each_step: Callable[[], object] = lambda: None) -> None:
        for _ in range(round(seconds * self.driver.settings.rate)):
            each_step()
            self.step()

    def move_to(self, T_base_goal: ArrayLike, **options: Any) -> GoalHandle:
        """Run `Driver.move_to` to its end."""
        return self._finish(self.driver.move_to(T_base_goal, self.now, **options))

    def move_through(self, waypoints: Iterable[Waypoint], **options: Any) -> GoalHandle:
        """Run `Driver.move_through` to its end."""
        return self._finish(self.driver.move_through(waypoints, self.now, **options))

    def _finish(self, motion: GoalHandle) -> GoalHandle:
        while not motion.outcome:
            self.step()
        return motion
