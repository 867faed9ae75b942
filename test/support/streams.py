"""Streams on an ideal arm, and measures of the commanded path that use Pinocchio's poses."""

from typing import NamedTuple

import numpy as np

from support.robots import ARMS
from twist_tools import spatial
from twist_tools.control import Driver, DriveSettings

FAST = {
    "max_linear_speed": 2.0,
    "max_angular_speed": 4.0,
    "max_joint_speed": 3.0,
    "max_joint_acceleration": 15.0,
}

# Postures from which the tool is free to move 0.1 m along ±y. The servo was developed on the first
# eight arms, and only measured on the others.
READY = {
    "ur5": [0.0, -1.2, 1.5, -1.87, -1.57, 0.0],
    "panda": [0.0, -0.3, 0.0, -2.2, 0.0, 1.9, 0.8],
    "so101": [0.0, 0.0, 0.2, 0.8, 0.0],
    "z1": [0.0, 1.3, -1.1, 0.5, 0.0, 0.0],
    "kinova": [0.0, 2.9, 1.3, 4.2, 1.4, 0.0],
    "xarm7": [0.0, -0.2, 0.0, 1.0, 0.0, 1.2, 0.0],
    "romeo5": [0.5, 0.5, -0.2, -1.3, -1.6],
    "g1_5": [1.4, 1.1, -1.5, -0.6, 0.6],
    "ur10_5": [-1.0, -2.1, -2.1, -1.4, -0.6],
    "ur10": [-0.7, -1.0, 2.0, -2.2, -1.3, 2.1],
    "centauro6": [0.8, 0.6, 0.6, -2.0, 0.1, -0.7],
    "centauro5": [-1.3, 0.9, -1.6, -2.0, 1.7],
    "ur3": [-3.6, 2.7, 2.0, -3.2, 1.8, 4.1],
    "baxter": [0.4, 0.0, 1.6, 1.7, 0.2, 0.7, -1.7],
    "romeo7": [-0.8, 0.5, 0.1, -1.3, -1.1, 0.2, -0.3],
    "g1_7": [1.1, 1.0, -1.3, -0.5, -1.2, -0.2, -0.2],
}


class IdealArm:
    """A driver whose positions come back at once as the joint states. `path` has one a period."""

    def __init__(self, chain, q, scene=False, **settings):
        settings = DriveSettings(command_type="position", **settings)
        self.chain, self.driver = chain, Driver(chain, settings, scene=scene)
        self.period, self.now, self.path = 1 / settings.rate, 0.0, [np.array(q, float)]
        for back in range(12, -1, -1):
            self.driver.observe(q, -0.01 * back)

    @property
    def q(self):
        return self.path[-1]

    @property
    def times(self):
        return self.period * np.arange(len(self.path))

    def run(self, seconds, each_step=lambda now: None, until_idle=False):
        for _ in range(round(seconds / self.period)):
            if until_idle and self.driver.state == "idle":
                break
            self.now = self.period * len(self.path)
            self.driver.observe(self.q, self.now)
            each_step(self.now)
            command = self.step()
            self.path.append(self.q if command is None else command)

    def step(self):
        return self.driver.step(self.now)

    def jog(self, twist, seconds, **options):
        self.run(seconds, lambda now: self.driver.jog(twist, now, **options))

    def follow(self, target, seconds, **options):
        """Send a pose, or a function of the time, at every step."""
        pose_at = target if callable(target) else lambda now: target
        self.run(seconds, lambda now: self.driver.follow(pose_at(now), now, **options))

    def play(self, samples, seconds, **options):
        """Send each sample, without a stamp, when it arrives."""
        waiting = list(reversed(samples))

        def deliver(now):
            while waiting and waiting[-1].arrival <= now:
                sample = waiting.pop()
                self.driver.follow(sample.pose, sample.arrival, **options)

        for _ in range(round(seconds / self.period)):
            deliver(self.period * len(self.path))
            self.run(self.period)


class PoseSample(NamedTuple):
    arrival: float
    pose: np.ndarray


def sampled(start, shift_at, rate, seconds, seed=0, jitter=0.2, noise=0.0):
    """Sample a shift of a pose regularly. Each sample is late by up to `jitter` periods or 5 ms."""
    random = np.random.default_rng(seed)
    times = (np.arange(round(seconds * rate)) + random.uniform()) / rate
    arrivals = times + random.uniform(0, min(jitter / rate, 0.005), len(times))
    return [
        PoseSample(arrival, spatial.pose(shift_at(time) + random.normal(0, noise, 3)) @ start)
        for time, arrival in zip(times, arrivals, strict=True)
    ]


def along_y(distance):
    return np.array([0.0, distance, 0.0])


def sine(time):
    """A sine of 10 cm at 0.5 Hz."""
    return along_y(0.1 * np.sin(np.pi * time))


def shifts(name, path):
    """Return how far the tool is from where it began, at each point of a path."""
    oracle = ARMS[name].oracle()
    points = np.array([oracle.pose(q)[:3, 3] for q in path])
    return points - points[0]


def rms(vectors):
    return np.sqrt(np.mean(np.sum(np.square(vectors), axis=1)))


def played(name, shift_at, rate, seconds, limits=FAST, q=None, **sampling):
    """Return an ideal arm that has followed samples of a shift, and the samples."""
    chain, q = ARMS[name].chain(), q or READY[name]
    arm = IdealArm(chain, q, **limits)
    samples = sampled(chain.pose(q), shift_at, rate, seconds, **sampling)
    arm.play(samples, seconds, position_only=chain.dof < 6)
    return arm, samples


def sine_figures(name, path, period=0.01):
    """Return the RMS error (m) and the joints' RMS jerk, after the first second."""
    skipped = round(1 / period)
    wanted = np.array([sine(period * k) for k in range(len(path))])
    jerks = np.diff(path, 3, axis=0) / period**3
    return rms((shifts(name, path) - wanted)[skipped:]), rms(jerks[skipped:])


def step_overshoot(name, height, rate, limits=FAST, seed=0):
    arm, _ = played(name, lambda t: along_y(height * (t > 0.3)), rate, 2.0, limits, seed=seed)
    way = shifts(name, arm.path)[:, 1]
    assert abs(way[-1] - height) < 1e-4
    return way.max() - height


def stop_overshoot(name, rate, limits=FAST, seed=0, seconds=1.5):
    """Return how far the tool passes a target that stops dead from 0.2 m/s."""
    arm, _ = played(name, lambda t: along_y(min(0.2 * t, 0.12)), rate, seconds, limits, seed=seed)
    way = shifts(name, arm.path)[:, 1]
    assert abs(way[-1] - 0.12) < 1e-4
    return way.max() - 0.12


def sine_stop_overshoot(name, rate, limits=FAST, seed=0):
    """Return the same for the sine at 0.2 m/s: as it speeds up or, for an odd seed, slows down."""
    end = 2 - (-1) ** seed * np.arccos(2 / np.pi) / np.pi
    arm, _ = played(name, lambda t: sine(min(t, end)), rate, end + 1, limits, seed=seed)
    return shifts(name, arm.path)[round(end / arm.period) :, 1].max() - sine(end)[1]


def shake(name, rate, limits=FAST, seed=0):
    """Return the tool's RMS motion over that of a still target with 0.5 mm of noise."""
    arm, samples = played(name, lambda t: np.zeros(3), rate, 4.0, limits, seed=seed, noise=5e-4)
    start = ARMS[name].oracle().pose(arm.path[0])
    return rms(shifts(name, arm.path)) / rms([(s.pose - start)[:3, 3] for s in samples])
