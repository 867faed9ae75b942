"""The same robot and objects in MuJoCo, which takes each mesh's convex hull, and in mplib."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import coal
import mujoco
import numpy as np

from twist_tools import spatial

MPLIB_PYTHON = Path(sys.prefix, "numpy1/bin/python")  # mplib needs NumPy 1; see the Makefile


def placement(T):
    return {"pos": T[:3, 3], "quat": np.roll(spatial.quat_xyzw(T), 1)}


def frame_positions(scene, q):
    """Return the position of each joint that the chain moves, mimics included."""
    segments = [frame.segment for frame in scene.snapshot().layout.frames]
    return np.column_stack([s.multiplier * q[:, s.variable] + s.offset for s in segments])


def mujoco_spec(scene, objects):
    """Return the scene's bodies for MuJoCo, and those of its frames. Joints are named by number."""
    spec, layout = mujoco.MjSpec(), scene.snapshot().layout
    spec.compiler.boundmass = spec.compiler.boundinertia = 1.0
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_FILTERPARENT
    frames, links, joints = [spec.worldbody], {}, mujoco.mjtJoint
    for i, (parent, segment) in enumerate(layout.frames):
        frames.append(frames[parent].add_body(**placement(segment.origin)))
        kind = joints.mjJNT_SLIDE if segment.prismatic else joints.mjJNT_HINGE
        frames[-1].add_joint(name=str(i), type=kind, axis=[0, 0, 1])

    def add_geom(body, kind, dimensions, T, **options):
        size = np.zeros(3)
        size[: len(dimensions)] = np.multiply(dimensions, 0.5)
        size[0] *= 1 if kind == "box" else 2
        kind = getattr(mujoco.mjtGeom, f"mjGEOM_{kind.upper()}")
        body.add_geom(type=kind, size=size, **placement(T), **options)

    for i, (link, kind, dimensions, filename, T, *_) in enumerate(scene.chain.robot.collisions()):
        frame, T_frame_link = layout.mounts[link]
        if link not in links:
            links[link] = frames[frame].add_body(name=link, **placement(T_frame_link))
        if kind == "mesh":
            path = str(scene.chain.robot.packages.resolve(filename))
            vertices = coal.MeshLoader().load(path, np.array(dimensions)).vertices()
            spec.add_mesh(name=str(i), uservert=vertices.ravel())
            add_geom(links[link], kind, (), T, meshname=str(i))
        else:
            add_geom(links[link], kind, dimensions, T)
    for kind, dimensions, T in objects:
        add_geom(spec.worldbody, kind, dimensions, T)
    if scene.floor:
        links["floor"] = spec.worldbody.add_body(name="floor")
        add_geom(links["floor"], "plane", (1, 1, 1), np.eye(4))
    for a, b in scene.skipped:
        if a in links and b in links:
            spec.add_exclude(bodyname1=a, bodyname2=b)
    return spec, frames


def mujoco_check(scene, objects, q):
    """Return a function that runs MuJoCo's collision stage, and its arguments for q."""
    model = mujoco_spec(scene, objects)[0].compile()
    data = mujoco.MjData(model)
    qpos, positions = data.qpos, np.empty((len(q), model.nq))
    addresses = [model.joint(str(i)).qposadr[0] for i in range(model.nq)]
    positions[:, addresses] = frame_positions(scene, q)

    def collides(position):
        qpos[:] = position
        mujoco.mj_kinematics(model, data)
        mujoco.mj_collision(model, data)
        return data.ncon > 0

    return collides, positions


def mplib_time(scene, objects, q):
    """Return mplib's mean time (µs), from a process of its own; None if it cannot load the arm."""
    robot, snapshot = scene.chain.robot, scene.snapshot()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        text = Path(robot.label).read_text("utf-8")
        for collision in robot.collisions():
            if collision.filename:
                path = robot.packages.resolve(collision.filename)
                text = text.replace(f'"{collision.filename}"', f'"{os.path.relpath(path, folder)}"')
        (folder / "arm.urdf").write_text(text, "utf-8")
        checked = {
            frozenset((snapshot.names[a], snapshot.names[b]))
            for a, b in np.argwhere(snapshot.rules)
        }
        floor = [("box", (8.0, 8.0, 4.0), spatial.pose([0, 0, -2.0]))] if scene.floor else []
        T_root_base = spatial.inverse(scene.link_pose(robot.roots[0], scene.chain.mid_range))
        job = {
            "checked": list(map(list, checked)),
            "joints": scene.chain.joint_names,
            "others": scene.joints,
            "q": q.tolist(),
            "objects": [
                (
                    f"object {i}" if i < len(objects) else "floor",
                    kind,
                    list(size),
                    (T_root_base @ T).tolist(),
                )
                for i, (kind, size, T) in enumerate([*objects, *floor])
            ],
        }
        script = Path(__file__).with_name("mplib_process.py")
        run = subprocess.run(
            [MPLIB_PYTHON, script, folder / "arm.urdf"],
            input=json.dumps(job),
            env={"PATH": os.environ["PATH"]},
            capture_output=True,
            text=True,
        )
    if run.returncode:
        print(f"mplib: {run.stderr.strip()[-300:]}", file=sys.stderr)
        return None
    return float(run.stdout.split()[-1])
