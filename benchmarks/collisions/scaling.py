"""The time to build a scene, and how time and memory grow with it."""

import os
import subprocess
import sys
import tempfile
import time

from benchmarks.collisions.timing import mean_time
from benchmarks.tables import progress, table, verdict
from support.collisions import clutter, scene_with
from support.meshes import torus
from support.robots import ARMS, random_configurations
from twist_tools.collision import shapes

BUILD = """
import sys, time
from twist_tools import Chain, Scene
start = time.process_time()
chain = Chain.from_urdf(*sys.argv[1:])
Scene(chain).collides(chain.mid_range)
print(time.process_time() - start)
"""


def report_building():
    rows = []
    for name, limits in ("ur5", (1.0, 1.0)), ("so101", (5.0, 0.5)):
        with tempfile.TemporaryDirectory() as cache:
            command = [sys.executable, "-c", BUILD, *map(str, ARMS[name])]
            environment = os.environ | {"XDG_CACHE_HOME": cache}
            times = [float(subprocess.check_output(command, env=environment)) for _ in limits]
        pairs = zip(times, limits, strict=True)
        rows.append([name, *(verdict(f"{t:.2f} s ({most:g} s)", t < most) for t, most in pairs)])
    table(
        "Building a scene in a new process, in CPU time (target)", ["arm", "first", "second"], rows
    )


def report_objects(share):
    chain, rows = ARMS["ur5"].chain(), []
    q = random_configurations(chain, round(share * 20_000), seed=51)
    for count in 10, 100, 1000:
        scene = scene_with(chain, clutter(chain, count))
        snapshot, _ = mean_time(lambda _, scene=scene: scene.snapshot(), [None])
        clear = q[~scene.collides(q)]
        times = [mean_time(*job)[0] for job in ((scene.collides, q), (scene.collides, clear))]
        times += [mean_time(scene.closest, clear)[0], snapshot]
        rows.append([f"{count:,}", *(f"{value:,.1f}" for value in times)])
    headings = "`collides`", "`collides`, where clear", "`closest`, where clear", "after a change"
    table("A UR5 among ever more and smaller objects, in µs", ["objects", *headings], rows)


def report_triangles():
    rows = []
    for rings in 50, 160, 500:
        start = time.process_time()
        shape = shapes.mesh(*torus(0.3, 0.1, rings, rings // 5))
        seconds, size = time.process_time() - start, len(shape.nodes) + len(shape.points)
        rows.append([f"{shape.triangles:,}", f"{size / shape.triangles:.0f}", f"{seconds:.2f} s"])
    table("A torus of ever more triangles", ["triangles", "bytes a triangle", "build"], rows)


def report_threads(share):
    chain = ARMS["ur5"].chain()
    scene = scene_with(chain, clutter(chain))
    q = random_configurations(chain, round(share * 200_000), seed=52)
    start, cpu = time.perf_counter(), time.process_time()
    scene.collides(q)
    wall, cpu = time.perf_counter() - start, time.process_time() - cpu
    row = [f"{len(q):,}", f"{1e6 * wall / len(q):.2f} µs", f"{cpu / wall:.1f}"]
    table("A stack on a UR5", ["configurations", "wall time each", "cores in use"], [row])


def report(share):
    progress("scaling")
    report_building()
    report_objects(share)
    report_triangles()
    report_threads(share)
