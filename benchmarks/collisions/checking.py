"""The speed of `collides`, `closest` and `collides_between`."""

from statistics import geometric_mean

import numpy as np

from benchmarks.collisions.peers import mplib_time, mujoco_check
from benchmarks.collisions.timing import in_turns, mean_time
from benchmarks.tables import progress, table, verdict
from support.collisions import CoalScene, clutter
from support.robots import REAL_ARMS, random_configurations

CONFIGURATIONS = 5000
DISTANCES = 50  # coal needs up to half a second for each


def time_arm(name, share):
    scene, coal = CoalScene.cluttered(name)
    objects = clutter(scene.chain)
    q = random_configurations(scene.chain, round(share * CONFIGURATIONS), seed=31)
    whole = list(map(coal.configuration, q))
    (ours, hit), (theirs, coal_hit), (mujoco, hull_hit) = in_turns(
        (scene.collides, q), (coal.collides_at, whole), mujoco_check(scene, objects, q)
    )
    for x, says, coal_says in zip(q, hit, coal_hit, strict=True):
        if says != coal_says:  # ours has a margin, and coal's meshes are hollow
            assert says, f"{name}: a collision is missed at {x}"
            assert coal.is_within(x, 5e-4) or coal.encloses(x, scene.closest(x).names), (name, x)
    clear = np.flatnonzero(~np.array(hit))
    few = clear[: max(5, round(share * DISTANCES))]
    (closest, found), (distances, true) = in_turns(
        (scene.closest, np.repeat(q[few], 5, axis=0)), (coal.distance_at, [whole[i] for i in few])
    )
    np.testing.assert_allclose([f.distance for f in found], np.repeat(true, 5), atol=3e-5)
    starts, ways = q[clear[:-1]], np.diff(q[clear], axis=0)
    ends = starts + ways / np.linalg.norm(ways, axis=1, keepdims=True)
    segment, _ = mean_time(
        lambda ab: scene.collides_between(*ab), list(zip(starts, ends, strict=True))
    )
    wrong = 100 * np.mean(np.array(hull_hit) != hit)
    mplib = mplib_time(scene, objects, q[: len(q) // 5])
    times = [
        f"{100 * np.mean(hit):.0f} %",
        f"{ours:.1f}",
        f"{theirs:.0f}",
        f"{mujoco:.1f} ({wrong:.0f} %)",
        f"{mplib:.0f}" if mplib else "none",
        f"{closest:.0f}",
        f"{distances:,.0f}",
        f"{segment:.0f}",
    ]
    return times, (theirs / ours, distances / closest)


def report(share):
    times, ratios = [], {}
    for name in REAL_ARMS:
        progress(f"collision checks on {name}")
        cells, ratios[name] = time_arm(name, share)
        times.append([name, *cells])
    ratios["geometric mean"] = list(map(geometric_mean, zip(*ratios.values(), strict=True)))
    rows = [
        [
            name,
            verdict(f"{collides:.0f}×", collides >= (12 if name in REAL_ARMS else 25)),
            verdict(f"{closest:,.0f}×", closest >= 25),
        ]
        for name, (collides, closest) in ratios.items()
    ]
    headings = "`collides` (12×; 25× overall)", "`closest` (25×)"
    table("Collisions: speed against coal (target)", ["arm", *headings], rows)
    headings = (
        "`collides`",
        "coal",
        "MuJoCo (wrong)",
        "mplib",
        "`closest`",
        "coal",
        "a 1 rad segment",
    )
    table("Collisions: mean time in µs", ["arm", "colliding", *headings], times)
