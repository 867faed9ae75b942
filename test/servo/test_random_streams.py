"""Seeded random streams, and those which once showed a fault."""

import numpy as np
import pytest

from support.collisions import CoalScene
from support.random_streams import KINDS, RandomStream
from support.robots import ARMS, ROBOTS
from support.streams import FAST, IdealArm
from twist_tools import Chain, Scene


@pytest.mark.parametrize("name", ["ur5", "panda", "so101", "xarm7"])
@pytest.mark.parametrize("kind", KINDS)
def test_random_streams_move_and_have_no_fault(name, kind):
    streams = [RandomStream(name, seed) for seed in range(5000, 5012) if KINDS[seed % 3] == kind]
    assert [stream.faults() for stream in streams] == [[]] * 4
    assert sum(stream.travel() > 0.1 for stream in streams) >= 2


HARD_STREAMS = {
    "a stop's tool speed": ("panda", 10980),
    "the peak of a stop's tool speed": ("panda", 21576),
    "facets": ("panda", 10992),
    "a curve at a crawl": ("panda", 20902),
    "the cause at a crawl": ("z1", 20110),
    "a swerve in braking": ("ur5", 30508),
    "a swerve within a margin": ("z1", 30982),
    "the friction of self-motion": ("panda", 40111),
    "the end of unfolding": ("z1", 40918),
    "a peak of the least singular value": ("kinova", 40252),
    "a lost direction's name": ("ur5", 40093),
    "a short arm's stretched elbow": ("so101", 40912),
    "a short arm on its base's axis": ("so101", 50395),
    "stick and slip in self-motion": ("panda", 61435),
    "a small facet of a close link": ("panda", 70476),
    "the edge between two facets": ("so101", 80538),
    "a short arm that passes that axis": ("so101", 91456),
    "damping": ("kinova", 10470),
    "a short arm's line": ("so101", 10522),
    "a short arm's retreat": ("so101", 20878),
    "a short arm's halt": ("so101", 11215),
    "braking that begins at full acceleration": ("ur5", 200542),
    "two singular values that meet": ("ur5", 201162),
    "speeding up beside a joint's limit": ("so101", 202359),
    "a jog along facets": ("panda", 201751),
    "a pose along facets": ("so101", 400290),
    "a halt just past a corner": ("so101", 601123),
    "the way back round a singularity": ("panda", 600082),
    "the same with a turn": ("xarm7", 601249),
    "facets within the margin": ("kinova", 400988),
    "a pose between two bodies": ("kinova", 402282),
    "a short arm at the edge of its reach": ("g1_5", 1_100_190),
    "self-motion past a singularity": ("xarm7", 300868),
}


@pytest.mark.parametrize(("name", "seed"), HARD_STREAMS.values(), ids=HARD_STREAMS)
def test_a_hard_stream_has_no_fault(name, seed):
    stream = RandomStream(name, seed)
    assert stream.faults() == []
    assert stream.travel() > 0.01, "it has not moved"


@pytest.mark.parametrize("name", ["ur5", "so101", "xarm7"])
def test_random_streams_from_singular_starts_have_no_fault(name):
    streams = [RandomStream(name, seed, is_singular=True) for seed in range(5000, 5006)]
    assert [stream.faults() for stream in streams] == [[]] * 6
    assert sum(stream.travel() > 0.1 for stream in streams) >= 3


@pytest.mark.parametrize("seed", [800_031, 800_064])
def test_a_short_arm_that_is_pressed_against_two_singularities_does_not_swing(seed):
    stream = RandomStream("romeo5", seed, is_singular=True)
    assert stream.faults() == [] and stream.travel() > 0.1


def test_it_backs_out_of_where_it_has_grazed_a_body():
    stream = RandomStream("so101", 1_000_075, is_singular=True)
    assert " near " in stream.held_back_by and stream.backs_out and stream.travel() > 0.1


def test_a_crawl_just_short_of_a_singularity_names_it():
    urdf = ROBOTS / "alex_description/urdf/alex_nub_hands.urdf"
    chain = Chain.from_urdf(urdf, "Torso", "LeftGripperYawLink")
    arm = IdealArm(chain, [-0.857, 2.208, -0.851, -1.235, 2.604, 0.009, 0.097])
    arm.jog([3.942, -0.288, 3.062, 5.318, 0.992, 0.635], 1.0)
    assert abs(arm.path[-1] - arm.path[-2]).max() < 0.05 * arm.period
    assert arm.driver.held_back_by == "a singularity"


@pytest.mark.parametrize("speed", [0.15, 3.0])
def test_a_wrist_that_creeps_or_races_toward_a_close_link_halts_clear_of_it(speed):
    """The gap of such a pair is measured seldom, and bounded in between."""
    scene = Scene(ARMS["panda"].chain(), floor=False)
    coal, halts = CoalScene(ARMS["panda"].urdf, scene), 0
    for spin in np.linspace(-2.5, 2.5, 6):
        q = [0.0, -0.3, 0.0, -1.5, 0.0, 1.0, spin]
        assert not coal.collides(q)
        arm = IdealArm(scene.chain, q, scene, **FAST)
        arm.run(7.0, lambda now, a=arm: a.driver.jog_joints([0, 0, 0, 0, 0, -speed, 0], now))
        halts += "'panda_link5'" in arm.driver.held_back_by
        assert not any(map(coal.collides, arm.path[::5]))
    assert halts
