"""Random streams aimed through obstacles, the arm itself, its limits and its singularities."""

from functools import cache
from time import thread_time

import numpy as np

from support.collisions import CoalScene, clutter, scene_with
from support.driving import passed_by_positions
from support.robots import ARMS
from support.streams import FAST, IdealArm
from twist_tools import spatial
from twist_tools.control import Driver

LIMITS = {
    "default": {},
    "fast": FAST,
    "fastest": {
        "max_linear_speed": 5.0,
        "max_angular_speed": 10.0,
        "max_joint_speed": 10.0,
        "max_joint_acceleration": 50.0,
        "max_joint_jerk": 5000.0,
    },
    "fast, with weak brakes": {**FAST, "max_joint_acceleration": 2.0, "max_joint_jerk": 30.0},
}
MARGIN = 0.005  # m that a stream keeps between bodies
KINDS = ("pose", "twist", "joints")


@cache
def cluttered(name):
    chain = ARMS[name].chain()
    objects = clutter(chain, 20)
    scene = scene_with(chain, objects)
    return scene, CoalScene(ARMS[name].urdf, scene, objects), objects


def swings(values, height):
    """Return the most times that a column turns back by more than a height."""
    most = 0
    for column in values.T.tolist():
        count, extreme, sense = 0, column[0], 0.0
        for value in column:
            change = value - extreme
            if change * sense > 0:
                extreme = value
            elif abs(change) > height:
                count, extreme, sense = count + bool(sense), value, change
        most = max(most, count)
    return most


def chatters(path, period):
    """Tell whether a joint's velocity turns back six times in half a second.

    A turn counts from 0.02 rad/s, and from a quarter of the fastest joint's speed in that time.
    """
    velocities, span = np.diff(path, axis=0) / period, round(0.5 / period)
    if swings(velocities, 0.02) < 6:
        return False
    starts = range(0, len(velocities) - span + 1, span // 5)
    windows = (velocities[k : k + span] for k in starts)
    return any(swings(v, max(0.02, 0.25 * abs(v).max())) >= 6 for v in windows)


def singular(chain, starts, rows=6):
    """Return where Newton's method on the least singular value leads, if that is a singularity."""

    def least(q):
        return np.linalg.svd(chain.jacobian(q)[:, :rows], compute_uv=False)[:, -1]

    q, shifts = starts, 1e-8 * np.eye(chain.dof)
    for _ in range(12):
        values = least(q)
        slopes = np.transpose([least(q + shift) - values for shift in shifts]) / 1e-8
        steps = slopes * (values / (np.sum(slopes**2, axis=1) + 1e-12))[:, None]
        q = np.clip(q - np.clip(steps, -0.5, 0.5), chain.lower, chain.upper)
    return q[least(q) < 1e-6]


class TimedArm(IdealArm):
    """`step_times` has the CPU seconds of each period."""

    def __init__(self, *arguments, **settings):
        super().__init__(*arguments, **settings)
        self.step_times = []

    def step(self):
        began, command = thread_time(), super().step()
        self.step_times.append(thread_time() - began)
        return command


class RandomStream:
    """One command that is held for two seconds, a stop, and then one that leads back.

    If `is_singular`, it starts in a singularity or, as often, within 0.02 rad a joint of one.
    """

    def __init__(self, name, seed, is_singular=False):
        random = np.random.default_rng(seed)
        self.scene, self.coal, objects = cluttered(name)
        self.chain = chain = self.scene.chain
        self.oracle = ARMS[name].oracle()
        q = self._singular_start(random, seed) if is_singular else self._start(seed)
        self.kind, self.limits = KINDS[seed % 3], list(LIMITS)[seed // 3 % 4]
        self.arm = arm = TimedArm(chain, q, self.scene, **LIMITS[self.limits])
        tip = chain.pose(q)[:3, 3]
        aims = [
            objects[random.integers(len(objects))][2][:3, 3],
            chain.reach.tip.centre,
            tip + 2 * chain.reach.size * random.normal(size=3),
        ]
        way = aims[random.integers(3)] - tip
        turn = random.normal(size=3) * random.integers(2)
        self.twist = 5 * np.append(way / np.linalg.norm(way), turn)
        self.rates = 5 * random.normal(size=chain.dof)
        if self.kind == "pose":
            target = spatial.pose(1.2 * way) @ chain.pose(q) @ spatial.exp6([0, 0, 0, *turn])
            arm.follow(target, 2.0)
        else:
            self._jog(arm, 1.0, 2.0)
        self.out, self.is_explained = np.array(arm.path), bool(arm.driver.held_back_by)
        arm.run(arm.driver.settings.stream_timeout - 2 * arm.period)
        self.held_back_by = arm.driver.held_back_by
        arm.run(10.0, until_idle=True)
        self.backs_out = self._back_out()
        self.meets_its_own_margin = not self.backs_out and self._is_at_its_own_margin()
        arm.run(10.0, until_idle=True)

    def _start(self, seed):
        starts = self.chain.random_configurations(200, seed)
        return starts[~self.scene.collides(starts)][0]

    def _singular_start(self, random, seed):
        """An arm that has hardly any singularity starts in one of its position alone."""
        chain = self.chain
        offset = random.uniform(-0.02, 0.02, chain.dof) * random.integers(2)
        for count, rows in (200, 6), (2000, 6), (2000, 3):
            starts = singular(chain, chain.random_configurations(count, seed), rows)
            starts = np.clip(starts + offset, chain.lower, chain.upper)
            if len(starts := starts[~self.scene.collides(starts)]):
                break
        return starts[0]

    def _jog(self, arm, sign, seconds):
        if self.kind == "twist":
            arm.jog(sign * self.twist, seconds)
        else:
            arm.run(seconds, lambda now: arm.driver.jog_joints(sign * self.rates, now))

    def _back_out(self):
        """Tell whether it goes back by 1 cm or 0.02 rad, or else by half of its way out."""
        arm, end = self.arm, self.arm.q
        away = self._distances(arm.path, end)
        if away.max() < 1e-3:  # it has not gone anywhere
            return True
        earlier = arm.path[np.flatnonzero(away >= min(0.1, away.max()))[-1]]
        before, sent = self._distances([end], earlier)[0], len(arm.path)
        for _ in range(30):
            if self.kind == "pose":
                arm.follow(self.chain.pose(earlier), 0.1)
            else:
                self._jog(arm, -1.0, 0.1)
            # One step may cross all of a short way out, so the points between commands count too.
            back = np.linspace(arm.path[sent - 1 : -1], arm.path[sent:], 20).reshape(-1, len(end))
            if before - self._distances(back, earlier).min() >= min(0.02, before / 2):
                return True
            sent = len(arm.path)
        return False

    def _is_at_its_own_margin(self):
        """Tell whether the way back halts at a kind of margin that the stream began within.

        No stream may go back into that. A jog of some joint, or a pose, must then lead away.
        """
        chain, start, end = self.chain, self.out[0], self.arm.q
        J = chain.jacobian(start) / np.repeat([chain.reach.size, 1.0], 3)[:, None]
        parts = [J, J[:3]] if chain.dof < 6 else [J]
        began_within = {
            " near ": self.scene.closest(start).distance < MARGIN + 3e-4,  # where bodies touch
            "limit": np.minimum(chain.upper - start, start - chain.lower).min() < 0.005,
            "singular": min(np.linalg.svd(M, compute_uv=False)[-1] for M in parts) < 0.005,
        }
        if not any(began_within[w] for w in began_within if w in self.arm.driver.held_back_by):
            return False

        def leads_away(command, value):
            arm = IdealArm(chain, end, self.scene, **LIMITS[self.limits])
            arm.run(0.5, lambda now: command(arm.driver, value, now))
            return abs(arm.q - end).max() > 0.02

        rates = np.kron([[1], [-1]], np.eye(chain.dof))
        poses = spatial.pose(np.kron([[0.05], [-0.05]], np.eye(3))) @ chain.pose(end)
        return any(leads_away(Driver.jog_joints, r) for r in rates) or any(
            leads_away(Driver.follow, T) for T in poses
        )

    def _distances(self, path, q):
        """Return distances between the joints, or the tool's poses with 0.5 m as a radian."""
        if self.kind == "joints":
            return np.linalg.norm(np.subtract(path, q), axis=1)
        poses, pose = self.chain.pose(np.array(path)), self.chain.pose(q)
        turns = np.linalg.norm(spatial.log6(spatial.inverse(pose) @ poses)[:, 3:], axis=1)
        shifts = np.linalg.norm((poses - pose)[:, :3, 3], axis=1)
        return 2 * shifts + turns * (self.chain.dof >= 6)

    def off_line(self):
        """Return how far a jog without a turn has left its line, on the way out."""
        if self.kind != "twist" or self.twist[3:].any():
            return 0.0
        points = np.array([self.oracle.pose(q)[:3, 3] for q in self.out])
        across = np.cross(points - points[0], self.twist[:3] / np.linalg.norm(self.twist[:3]))
        return np.linalg.norm(across, axis=1).max()

    def retreat(self):
        """Return how far a jog without a turn has gone against its command, in m or rad."""
        if self.kind == "joints":
            progress = self.out @ self.rates / np.linalg.norm(self.rates)
        elif self.kind == "twist" and not self.twist[3:].any():
            progress = self.chain.pose(self.out)[:, :3, 3] @ self.twist[:3] / 5
        else:
            return 0.0
        return (np.maximum.accumulate(progress) - progress).max()

    def travel(self):
        """Return the farthest that a joint has gone on the way out."""
        return abs(self.out - self.out[0]).max()

    def halts_unexplained(self):
        """Tell whether a jog has ended at under 0.01 rad/s with no cause named."""
        speed = abs(self.out[-1] - self.out[-2]).max() / self.arm.period
        return self.kind != "pose" and speed < 0.01 and not self.is_explained

    def collides(self):
        """Ask coal at each command that has moved a joint by a milliradian."""
        asked = np.inf
        for q in self.arm.path:
            if abs(q - asked).max() > 1e-3 and self.coal.collides(asked := q):
                return True
        return False

    def faults(self):
        arm = self.arm
        found = {
            "collision": self.collides(),
            "limit": passed_by_positions(self.chain, arm.driver.settings, np.array(arm.path)),
            "chatter": chatters(self.out, arm.period),
            "stuck": not (self.backs_out or self.meets_its_own_margin),
            "unexplained": self.halts_unexplained(),
            "strays": max(self.off_line(), self.retreat()) >= 1e-3,
        }
        return [fault for fault, is_found in found.items() if is_found]
