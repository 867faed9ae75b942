"""A step of Pink and of mink: a frame task, a posture task, and the limits that each has.

Each is a function from a target to nothing, which takes the target, solves, integrates and brings
its kinematics up to date. `q()` gives the chain's positions.
"""

import mink
import mujoco
import numpy as np
import pink
import pinocchio as pin

from benchmarks.collisions.peers import mujoco_spec, placement
from support.robots import ARMS
from twist_tools.control import DriveSettings

STEP = 0.004  # s
GAIN = 0.07  # of the error a step, which is the servo's own rate
SETTINGS = DriveSettings()


class Pink:
    """It has limits on position, speed and acceleration."""

    def __init__(self, name, q, solver):
        chain, oracle = ARMS[name].chain(), ARMS[name].oracle()
        others = [i for i, n in enumerate(oracle.model.names) if i and n not in chain.joint_names]
        model = pin.buildReducedModel(oracle.model, others, oracle.neutral)
        model.velocityLimit = np.minimum(model.velocityLimit, SETTINGS.max_joint_speed)
        start = pin.integrate(model, pin.neutral(model), np.array(q))
        self.state = pink.Configuration(model, model.createData(), start)
        self.T_world_base = self.state.get_transform_frame_to_world(chain.base)
        self.tasks = [pink.FrameTask(chain.tip, 1.0, 0.1, gain=GAIN), pink.PostureTask(1e-3)]
        self.tasks[1].set_target(start)
        accelerations = np.full(model.nv, SETTINGS.max_joint_acceleration)
        self.limits = [
            pink.limits.ConfigurationLimit(model),
            pink.limits.VelocityLimit(model),
            pink.limits.AccelerationLimit(model, accelerations),
        ]
        self.solver, self.tip = solver, chain.tip

    def __call__(self, T_base_target):
        self.tasks[0].set_target(self.T_world_base * pin.SE3(T_base_target))
        try:
            velocity = pink.solve_ik(
                self.state, self.tasks, STEP, self.solver, 1e-6, self.limits, safety_break=False
            )
        except pink.exceptions.NoSolutionFound:  # it cannot brake in time for a joint's limit
            velocity = np.zeros(self.state.model.nv)
        self.limits[2].set_last_integration(velocity, STEP)
        self.state.integrate_inplace(velocity, STEP)

    def position(self):
        return self.T_world_base.actInv(
            self.state.get_transform_frame_to_world(self.tip)
        ).translation


class Mink:
    """It has limits on position and speed and, given a scene's objects, on collisions.

    Its bodies are the meshes' convex hulls, and its pairs the scene's, less those that the hulls
    make touch at the start. Its distances are at their defaults.
    """

    def __init__(self, scene, objects, q, solver, collisions):
        chain, layout = scene.chain, scene.snapshot().layout
        spec, frames = mujoco_spec(scene, objects if collisions else [])
        spec.compiler.degree = False
        frame, T_frame_tip = layout.mounts[chain.tip]
        frames[frame].add_site(name="tip", **placement(T_frame_tip))
        for joint in spec.joints:
            i = layout.frames[int(joint.name)].segment.variable
            if np.isfinite(chain.lower[i]):
                joint.range, joint.limited = [chain.lower[i], chain.upper[i]], True
        model = spec.compile()
        self.state = mink.Configuration(model, np.array(q))
        self.tasks = [
            mink.FrameTask("tip", "site", 1.0, 0.1, gain=GAIN),
            mink.PostureTask(model, 1e-3),
        ]
        self.tasks[1].set_target(np.array(q))
        speeds = dict.fromkeys(map(str, range(model.nq)), SETTINGS.max_joint_speed)
        self.limits = [mink.ConfigurationLimit(model), mink.VelocityLimit(model, speeds)]
        if collisions:
            self.limits.append(mink.CollisionAvoidanceLimit(model, self._pairs(scene, model)))
        self.solver = solver

    def _pairs(self, scene, model):
        names = [model.body(body).name for body in model.geom_bodyid]
        skipped = set(map(frozenset, scene.skipped))
        return [
            ([a], [b])
            for a in range(model.ngeom)
            for b in range(a)
            if {names[a], names[b]} not in skipped
            and mujoco.mj_geomDistance(model, self.state.data, a, b, 0.01, None) > 0.005
        ]

    def __call__(self, T_base_target):
        self.tasks[0].set_target(mink.SE3.from_matrix(T_base_target))
        velocity = mink.solve_ik(
            self.state, self.tasks, STEP, self.solver, 1e-6, limits=self.limits
        )
        self.state.integrate_inplace(velocity, STEP)

    def position(self):
        return self.state.data.site("tip").xpos
