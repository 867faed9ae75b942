"""The cost of a control period, and of planning a goal."""

import time
from itertools import islice

import numpy as np

from benchmarks.tables import progress, table, verdict
from support.driving import COMMAND_TYPES, DRIVEN_ARMS, nearby_goals, simulate
from support.robots import ARMS, random_configurations


def our_step(chain, cases, command_type):
    """Return the mean seconds that the driver takes in one period of a stream, all told."""
    seconds, steps = [0.0], 0

    def timed(method):
        def call(*arguments):
            began = time.perf_counter()
            result = method(*arguments)
            seconds[0] += time.perf_counter() - began
            return result

        return call

    for q, goal in cases:
        simulation = simulate(chain, q, command_type)
        driver = simulation.driver
        for name in ("observe", "observe_controller", "follow", "step"):
            setattr(driver, name, timed(getattr(driver, name)))
        simulation.run(1.0, lambda s=simulation, T=goal: s.driver.follow(T, s.now))
        assert driver.state == "following"
        steps += len(simulation.samples)
    return seconds[0] / steps


def plannings(chain, count):
    """Return the seconds that `move_to` takes for far goals, and how many it accepts."""
    times, accepted = [], 0
    for q, q_goal in random_configurations(chain, 2 * count, 7).reshape(count, 2, -1):
        driver, goal = simulate(chain, q).driver, chain.pose(q_goal)
        began = time.perf_counter()
        motion = driver.move_to(goal, 0.0, allow_reconfigure=True)
        times.append(time.perf_counter() - began)
        accepted += motion.plan.success
    return times, accepted


def report(share):
    rows = []
    for name in DRIVEN_ARMS:
        progress(f"a step: {name}")
        chain = ARMS[name].chain()
        cases = list(islice(nearby_goals(name, 200), round(50 * share)))
        seconds = [our_step(chain, cases, kind) for kind in COMMAND_TYPES]
        times, accepted = plannings(chain, round(500 * share))
        median, worst = 1e3 * np.percentile(times, [50, 100])
        planned = verdict(f"{accepted} of {len(times)}", accepted >= 0.999 * len(times))
        periods = (f"{1e6 * s:.0f} µs" for s in seconds)
        rows.append([name, *periods, f"{median:.1f} / {worst:.1f} ms", planned])
    table(
        "A period of a stream, all told, and planning a far goal",
        ["arm", *COMMAND_TYPES, "planning, median / worst", "accepted (99.9 %)"],
        rows,
    )
