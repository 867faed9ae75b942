"""Missed collisions and false alarms."""

import numpy as np

from benchmarks.tables import progress, table, verdict
from support.collisions import CoalScene, near_contact
from support.robots import REAL_ARMS, random_configurations

CONFIGURATIONS = 100_000


def report(share):
    rows = []
    for name in REAL_ARMS:
        progress(f"soundness on {name}")
        scene, coal = CoalScene.cluttered(name)
        half = round(share * CONFIGURATIONS / 2)
        q = np.vstack([random_configurations(scene.chain, half, 21), near_contact(scene, half, 22)])
        hit = scene.collides(q)
        missed = sum(map(coal.collides, q[~hit]))
        # coal takes a mesh for its surface, so it finds a body inside a link clear.
        alarms = [x for x in q[hit][::5] if not coal.is_within(x, 0.002)]
        inside = sum(coal.encloses(x, scene.closest(x).names) for x in alarms)
        false = len(alarms) - inside
        cells = verdict(missed, not missed), verdict(f"{false} in {len(q[hit][::5]):,}", not false)
        rows.append([name, f"{len(q):,}", f"{100 * hit.mean():.0f} %", *cells, inside])
    headings = "colliding", "missed (none)", "false at 2 mm (none)", "inside a link"
    table("Collisions: soundness (target)", ["arm", "configurations", *headings], rows)
