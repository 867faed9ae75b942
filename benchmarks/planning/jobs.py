"""A pick and place and a seam, on the simulated arm with 30 ms of lag and 10 ms of delay."""

import time

import numpy as np

from benchmarks.tables import table, verdict
from support import jobs
from support.collisions import CoalScene
from support.driving import commands, limits_passed
from support.robots import ARMS
from twist_tools import Planner, Waypoint
from twist_tools.control import ArmSettings, DriveSettings, Simulation

SQUARE = (0.45, 0.0), (0.48, 0.0), (0.48, 0.03), (0.45, 0.03)


def drive(name, limits, q_start, waypoints):
    """Return the simulation and the plan, once coal and finite differences have passed them."""
    arm = ArmSettings(initial_positions=tuple(q_start), lag=0.03, delay=0.01)
    simulation = Simulation(ARMS[name].chain(), DriveSettings(**limits), arm)
    motion = simulation.move_through(waypoints)
    assert motion.outcome.success, motion.outcome
    oracle = CoalScene(ARMS[name].urdf, simulation.driver.scene)
    assert not any(map(oracle.collides, commands(simulation)))
    assert not limits_passed(simulation)
    return simulation, motion.plan


def passes_in_order(name, simulation, waypoints):
    """Tell whether the commands come within its blend, and 1 mm, of each waypoint in turn."""
    poses = map(ARMS[name].oracle().pose, commands(simulation))  # each search goes on from the last
    return all(
        any(np.linalg.norm((T - waypoint.pose)[:3, 3]) <= waypoint.blend + 1e-3 for T in poses)
        for waypoint in waypoints
    )


def seam_row(name, speed):
    _, plan = drive(name, jobs.SEAM_LIMITS, jobs.READY[name], jobs.seam(speed))
    times = np.arange(plan.waypoint_times[0], plan.duration, 0.01)
    tips = np.array([ARMS[name].oracle().pose(q)[:3, 3] for q in plan.positions_at(times)])
    distance, share = jobs.seam_errors(tips, jobs.speeds(times, tips) / speed)
    return [
        name,
        f"{1e3 * speed:g} mm/s",
        f"{times[-1] - times[0]:.2f} s",
        verdict(f"{1e3 * distance:.3f} mm", distance <= 2e-4),
        verdict(f"{100 * share:.1f} %", share <= 0.02),
    ]


def report(quick):
    rows = []
    for blend in 0.0, 0.05:
        q_start, waypoints = jobs.pick_and_place(blend)
        simulation, plan = drive("ur5", jobs.CYCLE_LIMITS, q_start, waypoints)
        assert passes_in_order("ur5", simulation, waypoints)
        cycle = f"{simulation.now:.2f} s"
        cycle = verdict(cycle, simulation.now <= 3.2) if blend else cycle
        rows.append([f"{100 * blend:g} cm", f"{plan.duration:.2f} s", cycle])
    table("Pick and place", ["blends", "trajectory", "cycle with settling; 3.2 s or less"], rows)
    headings = [
        "arm",
        "speed",
        "time",
        "off the seam; 0.2 mm or less",
        "off the speed; 2 % or less",
    ]
    table("Seam", headings, [seam_row(name, v) for name in jobs.READY for v in (0.02, 0.1)])
    planner, rows = Planner(ARMS["ur5"].chain(), DriveSettings(**jobs.SEAM_LIMITS)), []
    corners = [Waypoint(jobs.down(x, y, 0.2), blend=0.005) for x, y in SQUARE]
    for count in (100, 1000) if quick else (100, 1000, 10_000):
        rows.append([f"{count:,}"])
        for waypoints in jobs.seam(0.02, count), corners * (count // 4):
            began = time.process_time()
            assert planner.plan(jobs.READY["ur5"], waypoints).success
            rows[-1].append(f"{time.process_time() - began:.2f} s")
    table("Planning time", ["waypoints", "on the seam", "blended corners of a square"], rows)
