"""Time mplib on a job from `peers.mplib_time`. It runs in a Python that has NumPy 1."""

import json
import sys
from itertools import combinations

import mplib
import numpy as np
from mplib.collision_detection import fcl
from timing import mean_time


def main():
    job = json.load(sys.stdin)
    arm = mplib.ArticulatedModel(sys.argv[1], "", convex=False)
    world = mplib.PlanningWorld([arm])
    shapes = {"box": fcl.Box, "cylinder": fcl.Cylinder, "sphere": fcl.Sphere}
    for name, kind, size, T in job["objects"]:
        world.add_object(name, fcl.CollisionObject(shapes[kind](*size), mplib.Pose(np.array(T))))
    checked = set(map(frozenset, job["checked"]))
    bodies = [*arm.get_user_link_names(), *(entry[0] for entry in job["objects"])]
    for a, b in combinations(bodies, 2):
        world.get_allowed_collision_matrix().set_entry(a, b, {a, b} not in checked)
    model = arm.get_pinocchio_model()
    names = [n for i, n in enumerate(model.get_joint_names()) if model.get_joint_dim(i)]
    positions = [job["others"] | dict(zip(job["joints"], q, strict=True)) for q in job["q"]]

    def collides(q):
        arm.set_qpos(q, True)
        return world.is_state_colliding()

    time, hits = mean_time(collides, [np.array([q.get(n, 0.0) for n in names]) for q in positions])
    print(np.mean(hits), time)


if __name__ == "__main__":
    main()
