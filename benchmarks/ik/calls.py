"""Poses, Jacobians and SE(3) calls against Pinocchio's; batches; and start-up."""

import subprocess
import sys
import timeit
import tracemalloc
from collections import deque

import numpy as np
import pinocchio as pin

from benchmarks.tables import progress, table, verdict
from support.robots import ARMS, random_configurations
from twist_tools import IKSolver, spatial
from twist_tools.kinematics.batch import usable_cores

STACK = 1000
BATCH = 100_000
START_UP = """
import sys, time, numpy
start = time.perf_counter()
import twist_tools
twist_tools.IKSolver(twist_tools.Chain.from_urdf(*sys.argv[1:]))
print(time.perf_counter() - start)
"""


def arm_calls(name):
    """Yield each call's name, ours, our arguments, Pinocchio's, and its arguments.

    A Jacobian also has the matrix that takes the whole robot's columns to the chain's.
    """
    chain, oracle = ARMS[name].chain(), ARMS[name].oracle()
    model, data, tip, aligned = oracle.model, oracle.data, oracle.tip, pin.LOCAL_WORLD_ALIGNED
    q = random_configurations(chain, STACK)
    whole = [oracle.configuration(item) for item in q]

    def pose(q):
        pin.forwardKinematics(model, data, q)
        return pin.updateFramePlacement(model, data, tip)

    yield f"`pose`, {name}", chain.pose, [q], pose, [whole]
    fixed = [[value] * STACK for value in (model, data, tip, aligned)]
    theirs = [*fixed[:2], whole, *fixed[2:]]
    yield (
        f"`jacobian`, {name}",
        chain.jacobian,
        [q],
        pin.computeFrameJacobian,
        theirs,
        oracle.gearing,
    )


def spatial_calls():
    """Yield the same, with Pinocchio given its own types and left to return them."""
    twists = np.random.default_rng(0).normal(size=(STACK, 6))
    T = spatial.exp6(twists[::-1])
    poses, motions, forces = (
        [*map(pin.SE3, T)],
        [*map(pin.Motion, twists)],
        [*map(pin.Force, twists)],
    )
    yield "`exp6`", spatial.exp6, [twists], pin.exp6, [motions]
    yield "`log6`", spatial.log6, [T], pin.log6, [poses]
    yield "`jlog6`", spatial.jlog6, [T], pin.Jlog6, [poses]
    yield "`inverse`", spatial.inverse, [T], pin.SE3.inverse, [poses]
    yield "`adjoint`", spatial.adjoint, [T], pin.SE3.toActionMatrix, [poses]
    yield "`transform_twist`", spatial.transform_twist, [T, twists], pin.SE3.act, [poses, motions]
    yield "`transform_wrench`", spatial.transform_wrench, [T, twists], pin.SE3.act, [poses, forces]


def best_of(jobs, repeats):
    """Return the least time of each job, run in turns."""
    return np.min([[timeit.timeit(job, number=1) for job in jobs] for _ in range(repeats)], axis=0)


def each(call, arguments):
    """Make the calls one by one, with no loop in Python to blur the difference."""
    deque(map(call, *arguments), maxlen=0)


def compare(name, ours, stacks, theirs, lists, gearing=None):
    items = [list(stack) for stack in stacks]
    expected = np.array([np.array(result) for result in map(theirs, *lists)])
    expected = expected if gearing is None else expected @ gearing
    for found in list(map(ours, *items)), ours(*stacks):
        np.testing.assert_allclose(found, expected, atol=1e-9, err_msg=name)
    jobs = lambda: each(ours, items), lambda: ours(*stacks), lambda: each(theirs, lists)
    single, stacked, reference = 1e6 * best_of(jobs, 30) / STACK
    return [
        name,
        *(f"{value:.3f}" for value in (reference, single, stacked)),
        verdict(f"{reference / single:.1f}×", single <= reference),
        verdict(f"{reference / stacked:.1f}×", 5 * stacked <= reference),
    ]


def batch_rows(name, share):
    chain = ARMS[name].chain()
    solver = IKSolver(chain)
    goals = chain.pose(random_configurations(chain, round(share * BATCH)))
    items, oracle = list(goals), ARMS[name].oracle()
    for answers in [solver.solve(T).q for T in items], solver.solve_batch(goals).q:
        solved = sum(oracle.confirms(q, T) for q, T in zip(answers, items, strict=True))
        assert solved >= 0.9999 * len(items), f"{name}: {solved} of {len(items)} are solved"
    loop, batch = best_of(
        [lambda: each(solver.solve, [items]), lambda: solver.solve_batch(goals)], 3
    )
    figure = verdict(f"{loop / batch:.2f}×", loop / batch >= 1.7)
    yield f"`solve_batch` against our own loop, {name}, {usable_cores()} cores", figure, "1.7×"
    sizes = []
    for part in goals[: len(goals) // 10], goals:
        tracemalloc.start()
        solver.solve_batch(part)
        sizes.append(tracemalloc.get_traced_memory()[1] / len(part))
        tracemalloc.stop()
    figure = verdict("{:.0f} and {:.0f} bytes".format(*sizes), sizes[1] <= 1.1 * sizes[0])
    yield "its peak memory a goal, for a tenth of the goals and for all", figure, "linear"


def start_up_row(name):
    command = [sys.executable, "-c", START_UP, *map(str, ARMS[name])]
    taken = 1000 * np.median([float(subprocess.check_output(command)) for _ in range(5)])
    figure = verdict(f"{taken:.0f} ms", taken < 100)
    return f"`import twist_tools` and loading {name}, after NumPy", figure, "100 ms"


def report(share):
    progress("single calls and stacks")
    calls = [*arm_calls("so101"), *arm_calls("ur5"), *arm_calls("pr2"), *spatial_calls()]
    headings = "call", "Pinocchio", "singly", "in a stack", "singly (1×)", "in a stack (5×)"
    table("Kinematics: µs an item (target)", headings, [compare(*call) for call in calls])
    progress("batches and start-up")
    rows = [*batch_rows("ur5", share), *batch_rows("baxter", share)]
    rows += map(start_up_row, ("ur5", "pr2"))
    table("IK: batches and start-up", ["measure", "figure", "target"], rows)
