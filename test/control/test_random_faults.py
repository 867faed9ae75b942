"""Random requests and faults: no limit is passed, nothing moves unasked, all is answered."""

from collections import Counter, deque
from concurrent.futures import Executor, Future
from contextlib import suppress
from itertools import count, groupby

import numpy as np
import pytest

from support.driving import COMMAND_TYPES, quintic_jerks, simulate
from support.robots import ARMS
from twist_tools import InvalidInputError, spatial
from twist_tools.control import Driver, Trajectory

FAULTS = ["none", "rogue", "gap", "frozen", "nan", "slider", "held", "late", "off", "blocked"]
REQUESTS = ["goal", "goal", "jog", "follow", "bad jog", "stop", "cancel", "nothing"]
LIMITS = [1.5, 4.0, 500.0]


class SlowPlanner(Executor):
    """Finishes one plan at each call of `work`."""

    def __init__(self):
        self.jobs = deque()

    def submit(self, function, *arguments):
        self.jobs.append((Future(), function, arguments))
        return self.jobs[-1][0]

    def work(self):
        if self.jobs:
            future, function, arguments = self.jobs.popleft()
            future.set_result(function(*arguments))


class Trial:
    """`asked` is how far the requests have asked the tool to go, all told."""

    def __init__(self, name, command_type, seed):
        self.chain, self.random = ARMS[name].chain(), np.random.default_rng(seed)
        self.simulation = simulation = simulate(self.chain, (), command_type)
        self.planner = SlowPlanner()
        simulation.driver = self.driver = Driver(
            self.chain, simulation.driver.settings, scene=False, planner=self.planner
        )
        self.arm, self.fault, self.held = simulation.arm, "none", deque()
        simulation.measure, simulation.deliver = self.measure, self.deliver
        self.handles, self.asked, self.steps = [], 0.0, count()
        self.frozen = self.arm.q
        self.timely = []  # for each sample, whether its step came on time

    def measure(self):
        q = self.arm.measure()
        rogue = q if next(self.steps) % 10 else 0 * q
        return {"rogue": rogue, "gap": None, "frozen": self.frozen, "nan": q * np.nan}.get(
            self.fault, q
        )

    def deliver(self, message):
        self.held.extend([] if message is None else [message])
        is_held = self.fault == "held" and self.arm.controller
        while self.held and not is_held:
            with suppress(InvalidInputError):  # it has expired
                self.arm.send(self.held.popleft(), self.simulation.now)

    def set_fault(self, fault):
        arm = self.arm
        self.fault, self.frozen = fault, arm.q
        arm.speed_scaling = self.random.choice([0.0, 0.1, 0.5]) if fault == "slider" else 1.0
        arm.blocked[:] = fault == "blocked"
        if fault == "off" and arm.controller:
            arm.deactivate()
        elif not arm.active:
            arm.activate()

    def run(self, seconds, each_step=lambda: None):
        for _ in range(round(100 * seconds)):
            each_step()
            if self.random.random() < 0.3:
                self.planner.work()
            is_late = self.fault == "late" and self.random.random() < 0.1
            self.simulation.step(self.random.uniform(0.02, 0.1) if is_late else 0.01)
            self.timely.append(not is_late)

    def request(self, kind):
        driver, simulation, seconds = self.driver, self.simulation, self.random.uniform(0.05, 0.7)
        way = self.random.normal(size=3)
        way *= 0.05 / np.linalg.norm(way)
        target, began = spatial.pose(way) @ self.chain.pose(self.arm.q), simulation.now

        def bad_jog():
            with suppress(InvalidInputError):
                driver.jog([np.nan] * 6, simulation.now)

        if kind == "goal":
            self.handles.append(driver.move_to(target, began, position_only=self.chain.dof < 6))
        elif kind == "stop":
            driver.stop()
        elif kind == "cancel" and self.handles:
            driver.cancel(self.handles[-1])
        streams = {
            "jog": lambda: driver.jog([*way, 0, 0, 0], simulation.now),
            "follow": lambda: driver.follow(target, simulation.now),
            "bad jog": bad_jog,
        }
        self.run(seconds, streams.get(kind, lambda: None))
        if kind in ("goal", "follow"):  # and back, from where an earlier motion comes to rest
            self.asked += 0.05 + (0.03 if self.asked else 0.0)
        elif kind == "jog":
            self.asked += 0.05 * (simulation.now - began + driver.settings.stream_timeout + 0.1)

    def episode(self):
        """Run a few requests among faults. Return how far the tool went, and how far was asked."""
        first, self.asked = len(self.simulation.samples), 0.0
        for _ in range(self.random.integers(1, 4)):
            self.set_fault(self.random.choice(FAULTS) if self.random.random() < 0.6 else "none")
            self.request(self.random.choice(REQUESTS))
        self.set_fault("none")
        for _ in range(100):
            self.run(0.2)
            if self.driver.state == "idle" and all(handle.outcome for handle in self.handles):
                break
        self.run(1.1)
        points = self.chain.pose([sample.q for sample in self.simulation.samples[first:]])[:, :3, 3]
        return np.linalg.norm(points - points[0], axis=1).max(), self.asked

    def derivatives(self):
        """Yield the positions and three derivatives, of each trajectory or run of commands."""
        samples = zip(self.simulation.samples, self.timely, strict=True)
        for sent, run in groupby(samples, lambda pair: pair[0].message is not None and pair[1]):
            messages = [sample.message for sample, _ in run] if sent else []
            for m in (m for m in messages if isinstance(m, Trajectory)):
                yield m.positions, m.velocities, m.accelerations, quintic_jerks(m)
            if messages and not self.arm.controller:
                rates = [
                    np.diff(np.array(messages), order, axis=0) * 100**order for order in range(4)
                ]
                is_velocity = self.arm.settings.command_type == "velocity"
                yield (self.arm.q[None], *rates[:3]) if is_velocity else rates


@pytest.mark.parametrize("command_type", COMMAND_TYPES)
@pytest.mark.parametrize(("name", "seed"), [("demo", 4), ("ur5", 9), ("panda", 14), ("so101", 3)])
def test_the_three_invariants(name, command_type, seed):
    trial = Trial(name, command_type, seed)
    slack = 0.05 if command_type == "velocity" else 0.02  # m, of frozen states or of a blocked trim
    for _ in range(25):
        went, asked = trial.episode()
        assert went <= (asked + slack if asked else 1e-6)
        assert trial.driver.state == "idle" and all(handle.outcome for handle in trial.handles)
    commanded = list(trial.derivatives())
    assert max(abs(v).max(initial=0) for _, v, *_ in commanded) > 0.1
    for q, *rates in commanded:
        assert (trial.chain.lower - 1e-9 <= q).all() and (q <= trial.chain.upper + 1e-9).all()
        for rate, limit in zip(rates, LIMITS, strict=True):
            assert abs(rate).max(initial=0) <= limit * (1 + 1e-6)
    ends = Counter(handle.outcome.success for handle in trial.handles)
    assert ends[True] >= 1 and ends[False] >= 1
