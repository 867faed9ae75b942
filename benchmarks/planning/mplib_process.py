"""Time mplib's planner, and time paths by toppra, for `search.py`. Its Python has NumPy 1."""

import json
import sys
import time

import mplib
import numpy as np
import toppra
from mplib.collision_detection import fcl
from mplib.planning.ompl import OMPLPlanner

TIME_LIMIT = 3.0  # s of search; a problem that takes longer counts as that


def planning_time(arm, problem):
    """Return the CPU time of OMPL's RRT-Connect with its simplification, at OMPL's own range."""
    world = mplib.PlanningWorld([arm])
    shapes = {"box": fcl.Box, "cylinder": fcl.Cylinder, "sphere": fcl.Sphere}
    for i, (kind, size, T) in enumerate(problem["objects"]):
        body = fcl.CollisionObject(shapes[kind](*size), mplib.Pose(np.array(T)))
        world.add_object(f"object {i}", body)
    start, goal = np.array(problem["start"]), np.array(problem["goal"])
    arm.set_qpos(start)
    planner = OMPLPlanner(world)
    began = time.process_time()
    planner.plan(start, [goal], time=TIME_LIMIT)
    return time.process_time() - began


def toppra_duration(points, speeds, accelerations):
    path = toppra.SplineInterpolator(np.linspace(0, 1, len(points)), np.array(points))
    constraints = [
        toppra.constraint.JointVelocityConstraint(np.array(speeds)),
        toppra.constraint.JointAccelerationConstraint(np.array(accelerations)),
    ]
    grid = np.linspace(0, 1, 2 * len(points))
    return toppra.algorithm.TOPPRA(constraints, path, grid).compute_trajectory().duration


def main():
    job = json.load(sys.stdin)
    mplib.set_global_seed(1)
    arm = mplib.ArticulatedModel(job["urdf"], job["srdf"], convex=False)
    arm.set_move_group(job["tip"])
    times = [planning_time(arm, problem) for problem in job["problems"]]
    durations = [
        toppra_duration(p["path"], job["speeds"], job["accelerations"]) for p in job["problems"]
    ]
    print(f"\n{json.dumps([times, durations])}")


if __name__ == "__main__":
    main()
