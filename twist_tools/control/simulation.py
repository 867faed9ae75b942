"""A driver and a simulated arm, wired together without ROS, as fast as they will run."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from twist_tools.control.arm import SimulatedArm
from twist_tools.control.driver import Driver
from twist_tools.control.motion import Motion
from twist_tools.control.outputs import Message
from twist_tools.control.settings import ArmSettings, DriveSettings
from twist_tools.kinematics import Chain
from twist_tools.spatial import FloatArray


class Sample(NamedTuple):
    time: float
    q: FloatArray
    """The arm's true positions."""
    message: Message | None


class Simulation:
    """The arm gets the driver's controller settings. `samples` has an entry for each step."""

    def __init__(
        self, chain: Chain, drive: DriveSettings | None = None, arm: ArmSettings | None = None
    ) -> None:
        self.driver = Driver(chain, drive)
        drive = self.driver.settings
        arm = replace(
            ArmSettings.or_default(arm),
            command_type=drive.command_type,
            controller_joints=drive.controller_joints,
        )
        self.now = 0.0
        self.arm = SimulatedArm(chain, arm, self.now)
        self.samples: list[Sample] = []
        self.driver.observe(self.arm.measure(), self.now)

    def measure(self) -> FloatArray | None:
        """Return the joint states that reach the driver, if any."""
        return self.arm.measure()

    def step(self, dt: float | None = None) -> None:
        """Let one period pass, or `dt` seconds."""
        self.now += dt or 1.0 / self.driver.settings.rate
        self.arm.step(self.now)
        if (positions := self.measure()) is not None:
            self.driver.observe(positions, self.now)
        if (message := self.driver.step(self.now)) is not None:
            self.arm.send(message, self.now)
        self.samples.append(Sample(self.now, self.arm.q, message))

    def run(self, seconds: float, each_step: Callable[[], object] = lambda: None) -> None:
        for _ in range(round(seconds * self.driver.settings.rate)):
            each_step()
            self.step()

    def move_to(self, T_base_goal: ArrayLike, **options: Any) -> Motion:
        """Run `Driver.move_to` to its end."""
        motion = self.driver.move_to(T_base_goal, self.now, **options)
        while not motion.outcome:
            self.step()
        return motion
