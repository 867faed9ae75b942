"""`solve_path` against chained `solve` calls, on the poses of smooth joint paths.

Each starts from the joint path's own first point. A flip is a step of over 0.5 rad in a joint; the
joint paths' own steps are under 0.08 rad.
"""

import numpy as np

from benchmarks.tables import table, verdict
from support.jobs import smooth_paths
from support.robots import ARMS
from twist_tools import IKSolver

FLIP = 0.5


def flips(q):
    return len(q) > 1 and abs(np.diff(q, axis=0)).max() > FLIP


def row(name, count):
    chain, oracle = ARMS[name].chain(), ARMS[name].oracle()
    solver = IKSolver(chain)
    finished = flipped = chained_flips = moved = 0
    for truth in smooth_paths(chain, count):
        poses = chain.pose(truth)
        path = solver.solve_path(poses, truth[0])
        assert all(map(oracle.confirms, path.q, poses))
        finished += path.success and len(path.q) == len(poses)
        flipped += flips(path.q)
        moved += path.success and not np.allclose(path.q[0], truth[0])
        chained = [truth[0]]
        for T in poses[1:]:
            chained.append(solver.solve(T, chained[-1]).q)
        chained_flips += flips(chained)
    done = verdict(f"{finished} of {count}", finished >= 0.99 * count)
    return [name, done, moved, verdict(flipped, not flipped), chained_flips]


def report(quick):
    headings = ["arm", "finished; 99 % or more", "from another start", "flips", "chained flips"]
    names = "ur5", "panda", "xarm7", "kinova", "so101"
    table("Paths of poses", headings, [row(name, 50 if quick else 500) for name in names])
