"""Soundness on real arms' full meshes, with Pinocchio and coal as the oracle."""

from functools import cache

import numpy as np
import pytest

from support.collisions import CoalScene, near_contact
from support.robots import random_configurations

cluttered = cache(CoalScene.cluttered)
LIGHT = ["demo", "ur5", "panda", "tiago"]  # coal's distances take 0.1 s and more on the others


@pytest.mark.parametrize("name", [*LIGHT, "xarm7", "baxter", "pr2"])
def test_no_collision_is_missed_and_none_is_made_up(name):
    scene, coal = cluttered(name)
    q = np.vstack([random_configurations(scene.chain, 300), near_contact(scene, 300)])
    ours, theirs = scene.collides(q), np.array([coal.collides(x) for x in q])
    assert 30 < theirs.sum() < 570
    assert not (theirs & ~ours).any()
    assert all(coal.is_within(x, 0.0005) for x in q[ours & ~theirs])


@pytest.mark.parametrize("name", LIGHT)
def test_closest_has_coals_distance_and_a_point_on_each_body(name):
    scene, coal = cluttered(name)
    q = random_configurations(scene.chain, 200, seed=1)
    q = np.vstack([q[~scene.collides(q)][:15], near_contact(scene, 10)])
    stack = scene.closest(q)
    for i, x in enumerate(q):
        distance, names, points = scene.closest(x)
        assert distance == pytest.approx(coal.distance(x), abs=3e-5)
        assert np.linalg.norm(points[0] - points[1]) == pytest.approx(distance, abs=1e-5)
        assert max(map(coal.distance_from, names, points)) < 3e-5
        assert (stack.distance[i], stack.names[i]) == (distance, names)


@pytest.mark.parametrize("name", LIGHT)
def test_a_segment_is_clear_only_if_all_of_it_is(name):
    scene, coal = cluttered(name)
    q = random_configurations(scene.chain, 1500, seed=2)
    starts, ends = np.split(q[~scene.collides(q)][:300], 2)
    ends = starts + 0.4 * (ends - starts)
    hit = scene.collides_between(starts, ends)
    assert 15 < hit.sum() < 135
    for start, end in zip(starts[~hit], ends[~hit], strict=True):
        samples = np.linspace(start, end, 400)
        assert not any(coal.collides(x) for x in samples[scene.collides(samples)])
    for start, end in zip(starts[hit][:15], ends[hit], strict=False):
        contact = scene.check_path([start, end])
        assert coal.is_within(contact.q, 0.0005)
        before = np.linspace(start, start + max(contact.along - 0.002, 0) * (end - start), 30)
        assert not any(map(coal.collides, before))
