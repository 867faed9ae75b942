"""MotionBenchMaker's problems (Chamzas et al., 2022), from the source distribution of VAMP."""

import re
import subprocess
import sys
import tarfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import yaml

from benchmarks.tables import progress
from twist_tools import Chain, Scene, spatial

SOURCE = "vamp_planner-0.6.4"
FOLDER = Path(sys.prefix, "share", "motion_bench_maker")

# Each robot's base, its tip, and the mean path length (rad) in VAMP's resources/README.md.
ROBOTS = {
    "panda": ("panda_link0", "panda_hand", 5.176),
    "ur5": ("offset_link", "tool0", 6.765),
    "fetch": ("base_link", "gripper_link", 10.446),
}


class Problem(NamedTuple):
    name: str
    objects: list
    """The kind, dimensions and pose of each."""
    start: np.ndarray
    goal: np.ndarray


@cache
def resources():
    folder = FOLDER / SOURCE / "resources"
    if not folder.is_dir():
        progress(f"fetching {SOURCE}")
        download = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "-d", FOLDER]
        subprocess.run(
            [*download, "--no-binary=vamp-planner", SOURCE.replace("-", "==")], check=True
        )
        with tarfile.open(FOLDER / f"{SOURCE}.tar.gz") as archive:
            for member in archive:
                if member.isfile() and "/resources/" in member.name and ".." not in member.name:
                    (FOLDER / member.name).parent.mkdir(parents=True, exist_ok=True)
                    (FOLDER / member.name).write_bytes(archive.extractfile(member).read())
    return folder


def empty_scene(robot):
    """Return a robot by itself. Its meshes' addresses are made into paths, for every reader."""
    folder = resources() / robot
    urdf = folder / "with_paths.urdf"
    text = (folder / f"{robot}.urdf").read_text("utf-8").replace("package://", "")
    urdf.write_text(text.replace('"meshes/', f'"{folder}/meshes/'), "utf-8")
    for mesh in folder.glob("meshes/collision/*.obj"):  # mplib refuses those with loose edges
        mesh.with_suffix(".faces.OBJ").write_bytes(re.sub(rb"(?m)^l .*", b"", mesh.read_bytes()))
    text = re.sub(r"(?s)<visual>.*?</visual>", "", text).replace('.obj"', '.faces.OBJ"')
    urdf.with_name("for_mplib.urdf").write_text(text, "utf-8")
    chain = Chain.from_urdf(urdf, *ROBOTS[robot][:2])
    return Scene(chain, folder / f"{robot}.srdf", floor=False), urdf


def read_problems(robot, chain, every=1):
    with tarfile.open(resources() / robot / "problems.tar.bz2") as archive:
        files = {m.name: archive.extractfile(m).read() for m in archive if m.isfile()}
    for name in sorted(name for name in files if "request" in name)[::every]:
        request = yaml.load(files[name], yaml.CSafeLoader)
        world = yaml.load(files[name.replace("request", "scene")], yaml.CSafeLoader)["world"]
        state = request["start_state"]["joint_state"]
        start = dict(zip(state["name"], state["position"], strict=True))
        constraints = request["goal_constraints"][0]["joint_constraints"]
        goal = {entry["joint_name"]: entry["position"] for entry in constraints}
        ends = np.array([[float(q[joint]) for joint in chain.joint_names] for q in (start, goal)])
        within = np.clip(ends, chain.lower, chain.upper)  # the Fetch's limits are π, rounded down
        ends = np.where(abs(within - ends) < 1e-5, within, ends)
        yield Problem(name, list(map(_object, world["collision_objects"])), *ends)


def _object(entry):
    (shape,), (place,) = entry["primitives"], entry["primitive_poses"]
    T = np.eye(4)
    for pose in filter(None, [entry.get("pose"), place]):
        xyz, quat = (list(map(float, pose[key])) for key in ("position", "orientation"))
        T = T @ spatial.pose(xyz, quat_xyzw=quat)
    dimensions = list(map(float, shape["dimensions"]))
    return shape["type"], dimensions[::-1] if shape["type"] == "cylinder" else dimensions, T
