"""The CPU time of a step, against Pink's and mink's."""

import numpy as np

from benchmarks.collisions.timing import in_turns
from benchmarks.servo.peers import SETTINGS, STEP, Mink, Pink
from benchmarks.tables import progress, table, verdict
from support.collisions import clutter, scene_with
from support.robots import ARMS
from support.streams import READY, IdealArm
from twist_tools import spatial
from twist_tools.control.servo import Servo
from twist_tools.control.setpoint import Setpoint
from twist_tools.planning import Limits

SOLVERS = ("daqp", "quadprog")


class Ours:
    """It takes the target, solves, and writes the next knot with the stop after it."""

    def __init__(self, chain, q, snapshot):
        limits = Limits(chain, SETTINGS)
        self.chain, self.setpoint = chain, Setpoint(limits, np.array(q), limits.window // 2)
        self.servo, self.knot = Servo(self.setpoint, self.setpoint.q, snapshot), 0

    def __call__(self, T_base_target):
        knot = self.knot = self.knot + 1
        self.servo.follow(T_base_target, knot * STEP, knot * STEP, 6, 2)
        self.servo.steer(knot, knot + 1, knot, knot * STEP, 1.0)

    def position(self):
        return self.chain.pose(self.setpoint.q)[:3, 3]


class WholePeriod:
    """All that a `Driver` does in a period of one step."""

    def __init__(self, chain, q, scene):
        self.arm = IdealArm(chain, q, scene, rate=1 / STEP)

    def __call__(self, T_base_target):
        self.arm.follow(T_base_target, STEP)

    def position(self):
        return self.arm.chain.pose(self.arm.q)[:3, 3]


def targets(chain, q, count):
    """Return a Lissajous figure, a fifth of the arm's size across, that begins at the tool."""
    phases = STEP * np.arange(count)[:, None] * [0.9, 1.3, 0.7]
    return [spatial.pose(0.1 * chain.reach.size * np.sin(p)) @ chain.pose(q) for p in phases]


def surroundings(chain, q, path):
    """Return 20 objects that leave the start clear. One is a ball that the targets graze."""
    size = chain.reach.size
    ball = spatial.pose(path[500][:3, 3] + [0.1 * size, 0, 0])
    clear = (
        item
        for seed in range(5)
        for item in [("sphere", [0.07 * size], ball)][seed:] + clutter(chain, 20, seed)
        if not scene_with(chain, [item], padding=0.01, floor=False).collides(q)
    )
    return [next(clear) for _ in range(20)]


def row(name, count, collisions):
    progress(f"a step: {name}")
    chain, q = ARMS[name].chain(), READY[name]
    path = targets(chain, q, count)
    objects = surroundings(chain, q, path) if collisions else []
    scene = scene_with(chain, objects)
    ours = Ours(chain, q, scene.snapshot() if collisions else None)
    minks = [Mink(scene, objects, q, solver, collisions) for solver in SOLVERS]
    pinks = [] if collisions else [Pink(name, q, solver) for solver in SOLVERS]
    racers = [ours, WholePeriod(chain, q, collisions and scene), *minks, *pinks]
    times = [time for time, _ in in_turns(*((racer, path) for racer in racers))]
    start, end = path[0][:3, 3], path[-1][:3, 3]
    # A racer must end nearer to the last target than halfway, unless an object holds back all.
    allowed = min(np.linalg.norm(end - start) / 2, np.inf if collisions else 0.03)
    ends = np.array([racer.position() for racer in racers])
    is_one_halt = np.ptp(ends, axis=0).max() < 0.02 < np.linalg.norm(ends[0] - start)
    assert np.linalg.norm(ends - end, axis=1).max() < allowed or (collisions and is_one_halt), name
    ratio = min(times[2:]) / times[0]
    return [
        name,
        f"{times[0]:.1f}",
        f"{min(times[2:4]):.0f}",
        *([f"{min(times[4:]):.0f}"] if pinks else []),
        verdict(f"{ratio:.1f}×", ratio >= (10 if collisions else 5)),
        f"{times[1]:.0f}",
    ]


def report(share, arms):
    count = max(1000, round(5000 * share))
    ends = ["over the faster", "a `Driver`'s whole period"]
    table(
        "A step, in µs (target: 5×)",
        ["arm", "ours", "mink", "Pink", *ends],
        [row(name, count, False) for name in arms],
    )
    table(
        "A step among 20 objects, in µs (target: 10×)",
        ["arm", "ours", "mink", *ends],
        [row(name, count, True) for name in arms],
    )
