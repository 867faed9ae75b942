"""The cost of a control step, against one of Pink's, and of a rehearsal."""

import time
from itertools import islice

import numpy as np
import pink
import pinocchio as pin

from benchmarks.tables import progress, table, verdict
from support.driving import COMMAND_TYPES, DRIVEN_ARMS, nearby_goals, simulate
from support.robots import ARMS, random_configurations
from twist_tools.control import Driver


def pink_step(name, cases):
    """Return the mean seconds of `solve_ik`, on the way to each goal."""
    chain, oracle = ARMS[name].chain(), ARMS[name].oracle()
    others = [i for i, n in enumerate(oracle.model.names) if i and n not in chain.joint_names]
    model = pin.buildReducedModel(oracle.model, others, oracle.neutral)
    task = pink.FrameTask(chain.tip, position_cost=1.0, orientation_cost=1.0)
    times = []
    for q, goal in cases:
        start = pin.integrate(model, pin.neutral(model), q)
        configuration = pink.Configuration(model, model.createData(), start)
        T_world_base = configuration.get_transform_frame_to_world(chain.base)
        task.set_target(T_world_base * pin.SE3(goal))
        for _ in range(50):
            began = time.perf_counter()
            velocity = pink.solve_ik(
                configuration, [task], 0.01, "quadprog", damping=1e-4, safety_break=False
            )
            times.append(time.perf_counter() - began)
            configuration.integrate_inplace(0.02 * velocity, 0.01)
    return np.mean(times)


def our_step(chain, cases, command_type, streams):
    """Record motions, then replay their joint states to a new driver.

    Return the mean seconds of `step`, and of all that the driver does, for each step.
    """
    stepping, whole, steps = 0.0, 0.0, 0
    for q, goal in cases:
        simulation = simulate(chain, q, command_type)
        if streams:
            simulation.run(1.0, lambda s=simulation, T=goal: s.driver.follow(T, s.now))
        elif simulation.move_to(goal, position_only=chain.dof < 6).plan.refusal:
            continue
        driver = Driver(chain, simulation.driver.settings, scene=False)
        driver.observe(q, 0.0)
        began = time.perf_counter()
        if streams:
            driver.follow(goal, 0.0)
        else:
            driver.move_to(goal, 0.0, position_only=chain.dof < 6)
        for now, measured, _ in simulation.samples:
            driver.observe(measured, now)
            if streams:
                driver.follow(goal, now)
            before = time.perf_counter()
            driver.step(now)
            stepping += time.perf_counter() - before
        whole += time.perf_counter() - began
        steps += len(simulation.samples)
        assert driver.state == simulation.driver.state
    return stepping / steps, whole / steps


def rehearsals(chain, count):
    """Return the seconds that `move_to` takes for far goals, whether or not it accepts them."""
    times = []
    for q, q_goal in random_configurations(chain, 2 * count, 7).reshape(count, 2, -1):
        driver, goal = Driver(chain), chain.pose(q_goal)
        driver.observe(q, 0.0)
        began = time.perf_counter()
        driver.move_to(goal, 0.0, allow_reconfigure=True)
        times.append(time.perf_counter() - began)
    return times


def report(share):
    rows = []
    for name in DRIVEN_ARMS:
        progress(f"a step: {name}")
        chain = ARMS[name].chain()
        cases = list(islice(nearby_goals(name, 200), round(50 * share)))
        theirs = pink_step(name, cases)
        cells = []
        for streams in (False, True):
            ours, whole = max(our_step(chain, cases, kind, streams) for kind in COMMAND_TYPES)
            cells.append(verdict(f"{1e6 * ours:.1f} µs, {theirs / ours:.1f}×", theirs >= 10 * ours))
            cells.append(f"{1e6 * whole:.1f} µs")
        median, worst = 1e3 * np.percentile(rehearsals(chain, round(500 * share)), [50, 100])
        rows.append([name, f"{1e6 * theirs:.0f} µs", *cells, f"{median:.1f} / {worst:.1f} ms"])
    table(
        "A control step, under the slowest command type (target: 10× Pink)",
        [
            "arm",
            "Pink",
            "to a goal",
            "all told",
            "on a stream",
            "all told",
            "rehearsal, median / worst",
        ],
        rows,
    )
