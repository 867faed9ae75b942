"""Each job yields its name when its input is ready, and None when its work is done."""

import io
import time
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.sizes.inputs import ARM, HOME, duration, helix, places, ring
from benchmarks.tables import progress, table
from support import bags
from support.jobs import READY
from support.robots import ARMS
from twist_tools import IKSolver, Planner, Scene, Status, Waypoint, spatial
from twist_tools.cli.main import main
from twist_tools.collision.scene_editor import SceneEditor
from twist_tools.view.model import Model
from twist_tools.view.session import Session

CHAIN = ARM.chain()
HERE = CHAIN.pose(HOME)
TURNED = HOME + 2.0 * np.eye(7)[0]


def scene_file(count, folder):
    shapes = (
        "box: {{size: [{0}, 0.01, 0.02]}}",
        "sphere: {{radius: {0}}}",
        "cylinder: {{radius: {0}, length: 0.02}}",
    )
    lines = [
        f"  o{i}: {{{shapes[i % 3].format(0.005 + 1e-6 * i)}, xyz: {xyz}}}\n"
        for i, xyz in enumerate(places(count).tolist())
    ]
    (file := folder / "cell.yaml").write_text("objects:\n" + "".join(lines))
    return file


def command(*words):
    with redirect_stdout(io.StringIO()):
        assert main(list(map(str, words))) == 0


def scenes(count, folder):
    file, scene, mesh = scene_file(count, folder), Scene(CHAIN), ring(count)
    yield "`Scene.load` of *n* objects, and the first query"
    scene.load(file)
    assert not scene.collides(HOME)
    yield "among them: `add_box`, `attach`, `allow` and `detach`, each with a query"
    for change in (
        lambda: scene.add_box("part", [0.02] * 3, HERE @ spatial.pose([0, 0, 0.05])),
        lambda: scene.attach("part", q=HOME),
        lambda: scene.allow("part", "o1"),
        lambda: scene.detach("part", HOME),
    ):
        change()
        assert not scene.collides(HOME)
    yield None
    scene.remove("part")
    scene.add_sphere("ball", 0.05, CHAIN.pose((HOME + TURNED) / 2))
    solver, planner = IKSolver(CHAIN, scene=scene), Planner(CHAIN, scene=scene)
    scene.snapshot()
    yield "among them: `closest`, `collides_between` and `solve`"
    assert scene.closest(HOME).distance > 0 and scene.collides_between(HOME, TURNED)
    assert solver.solve(HERE)
    yield None
    away = np.linspace(HOME, 2 * HOME - TURNED, count)
    yield "among them: `check_path` through *n* configurations"
    assert scene.check_path(away) is None
    yield "among them: `solve_all`"
    assert solver.solve_all(HERE)
    yield "among them: free motion round one"
    assert planner.plan(HOME, [Waypoint(joints=TURNED)]).success
    yield "`add_mesh` of 20 *n* triangles"
    scene.add_mesh("ring", mesh, spatial.pose([2, 0, 0]))
    yield None


def paths(count, folder):
    poses, scene = helix(HERE, count), Scene(CHAIN)
    planner, solver = Planner(CHAIN, scene=scene), IKSolver(CHAIN, scene=scene)
    scene.snapshot()
    yield "`solve_path` of *n* poses"
    assert solver.solve_path(poses, HOME).success
    yield "`plan`, a curve of *n* poses"
    assert planner.plan(HOME, [Waypoint(T) for T in poses]).success
    yield "`plan`, *n* blended corners"
    corners = [Waypoint(T, blend=0.005) for T in [*helix(HERE, 5)] * (count // 5)]
    assert planner.plan(HOME, corners).success
    yield None
    panda, q = ARMS["panda"].chain(), READY["panda"]
    spins = spatial.pose(rpy=np.outer(np.linspace(0, 12, count + 1)[1:], [0, 0, 1]))
    waypoints = [Waypoint(T) for T in helix(panda.pose(q), count) @ spins]
    planner = Planner(panda, scene=False)
    yield "`plan` refuses such a curve at a Panda's joint limit"
    assert planner.plan(q, waypoints).status == Status.JOINT_LIMIT
    yield None
    lines = [f"- {{xyz: {xyz}, position_only: true}}\n" for xyz in poses[:, :3, 3].tolist()]
    (file := folder / "job.yaml").write_text("waypoints:\n" + "".join(lines))
    arm = ARM.urdf, "--base", ARM.base, "--tip", ARM.tip, "--start", *HOME
    yield "`reach --waypoints --csv`, *n* poses"
    command("reach", *arm, "--waypoints", file, "--csv", folder / "job.csv")
    yield None


def view(count, folder):
    file, model = scene_file(count, folder), Model(CHAIN, {})
    yield "the view: reading and meshing *n* objects"
    session = Session(CHAIN, HOME, editor := SceneEditor(Scene(CHAIN), file), file=file)
    assert all(map(model.object_surfaces, editor.objects.values()))
    yield "the view: a click"
    target = editor.objects["o0"].T_link_shape[:3, 3]
    session.select(model.pick(editor.objects, HOME, [0, 0, 0.5], target - [0, 0, 0.5]))
    assert session.selected
    yield "the view: a step of dragging an object into the arm"
    session.move_selected(HERE)
    assert session.contacts()
    yield "the view: saving"
    session.save()
    yield None


def recordings(count, folder):
    """The odometry is at 50 Hz."""
    bag = bags.write(folder / "drive.mcap", bags.camera_drive(count / 5))
    options = "-p", "input_topic:=/camera/odom", "-p", "target_frames:=base_link"
    yield "`check`, 10 *n* odometry messages"
    command("check", bag)
    yield "`convert` of those, with `twist_from_pose`"
    command("convert", bag, folder / "out", *options, "-p", "twist_from_pose:=true")
    yield None


def timed(job):
    """Yield each name of a job, and the CPU time from there to its next `yield`."""
    name = next(job)
    while True:
        began = time.process_time()
        following = next(job, StopIteration)
        if name:
            yield name, time.process_time() - began
        if following is StopIteration:
            return
        name = following


def report(counts):
    rows = []
    for job in scenes, paths, view, recordings:
        progress(job.__name__)
        columns = []
        for count in counts[0], *counts:  # the first run imports what is needed
            with TemporaryDirectory() as folder:
                columns.append(dict(timed(job(count, Path(folder)))))
        rows += [[name, *(duration(column[name]) for column in columns[1:])] for name in columns[0]]
    table("Functions and commands, CPU time", ["", *(f"*n* = {n:,}" for n in counts)], rows)
