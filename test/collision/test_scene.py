"""Objects, held parts, the joints off the chain, and snapshots."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from support.robots import ARMS
from support.urdfs import gantry, gantry_and_lift, joint, robot, with_shapes
from twist_tools import Chain, InvalidInputError, Scene, spatial

PANDA = ARMS["panda"].chain()
READY = np.array([0, -0.785, 0, -2.356, 0, 1.571, 0.785])
BALL = '<sphere radius="0.05"/>'


def at(*xyz):
    return spatial.pose(xyz)


def test_objects_are_added_moved_replaced_and_removed(probe_scene):
    scene, q = probe_scene, [0, 0, 0]
    assert scene.closest(q)[:2] == (np.inf, ("", ""))
    scene.add_box("wall", size=[0.2, 1, 1], pose=at(0.5, 0, 0))
    distance, names, points = scene.closest(q)
    assert (distance, names) == (pytest.approx(0.35), ("head", "wall"))
    assert points == pytest.approx(np.array([[0.05, 0, 0], [0.4, 0, 0]]), abs=1e-5)
    scene.move("wall", at(0.1, 0, 0))
    assert scene.collides(q) is True
    scene.add_sphere("wall", 0.1, at(0, 1, 0))
    assert scene.closest(q).distance == pytest.approx(0.85)
    scene.remove("wall")
    assert not scene.objects and not scene.collides([0, 1, 0])


def test_a_millimetre_plate_stops_any_segment_through_it():
    scene = Scene(Chain.from_urdf(gantry('<sphere radius="0.0005"/>')), floor=False)
    scene.add_box("plate", [0.001, 20, 20], at(0.1234, 0, 0))
    starts, ends = np.random.default_rng(0).uniform(-5, 5, (2, 3000, 3))
    sides = np.array([starts[:, 0], ends[:, 0]]) - 0.1234
    crosses = (sides[0] * sides[1] < 0) | (np.abs(sides).min(axis=0) < 0.0013)
    assert (scene.collides_between(starts, ends) == crosses).all()
    assert not scene.collides_between([0.1214, -5, 0], [0.1214, 5, 0])


def test_a_turning_link_cannot_jump_a_wire():
    urdf = robot(
        joint("turn", "base", "hub", "continuous", "0 0 0", "0 0 1"),
        joint("slide", "hub", "rod", "prismatic", "0 0 0", "1 0 0"),
    )
    chain = Chain.from_urdf(with_shapes(urdf, rod=('<box size="0.1 0.001 0.001"/>', "1 0 0")))
    scene = Scene(chain, floor=False)
    scene.add_cylinder("wire", 0.0005, 1.0, at(2.5, 0, 0))
    for start in np.linspace(-3, -0.01, 50):
        assert scene.collides_between([start, 1.5], [2.0, 1.5])
        assert scene.collides_between([start, 1.5 + 0.4 * start], [1.0, 1.9])
        assert not scene.collides_between([start, 1.44], [2.0, 1.44])


def test_padding_is_for_obstacles_and_not_for_the_robot():
    chain = ARMS["ur5"].chain()
    q = [0, -1.2, 1.2, -1.5, -1.5, 0]
    scene = Scene(chain, padding=0.05)
    assert scene.closest(q).distance < 0.02 and not scene.collides(q)
    T = chain.pose(q) @ at(0, 0, 0.07)
    scene.add_sphere("ball", 0.01, T)
    assert not scene.collides(q)
    scene.add_sphere("ball", 0.03, T)
    assert scene.collides(q)


def test_a_held_part_follows_its_link_and_may_touch_the_fingers():
    scene = Scene(PANDA)
    scene.set_joints({"panda_finger_joint1": 0.019})
    T_grasp = PANDA.pose(READY)
    scene.add_box("part", [0.04, 0.04, 0.04], T_grasp)
    assert "finger" in scene.closest(READY).names[0] and scene.collides(READY)
    scene.attach("part", link="panda_hand", q=READY)
    assert not scene.collides(READY) and scene.objects == {"part": "panda_hand"}

    elsewhere = READY + np.eye(7)[0]
    scene.add_box("table", [0.3, 0.3, 0.02], PANDA.pose(elsewhere) @ at(0, 0, 0.029))
    assert scene.closest(elsewhere).names == ("part", "table") and scene.collides(elsewhere)
    scene.allow("part", "table")
    assert not scene.collides(elsewhere)
    scene.allow("table", "part", False)
    assert scene.collides(elsewhere)

    scene.detach("part", q=elsewhere)
    assert not scene.collides(READY)
    assert "part" in scene.closest(elsewhere).names


def test_a_held_part_is_checked_against_the_arm_and_the_floor():
    scene = Scene(PANDA)
    scene.add_cylinder("rod", 0.01, 1.2, at(0, 0, 0.6), link="panda_hand_tcp")
    assert scene.snapshot().touching(READY) == ("rod", "floor")
    scene.add_box("rod", [1.0, 0.02, 0.02], link="panda_hand_tcp")
    link = scene.snapshot().touching(READY)[1]
    assert link.startswith("panda_link")
    scene.add_box("rod", [1.0, 0.02, 0.02], link="panda_hand_tcp", touch_links=[link])
    assert link not in (scene.snapshot().touching(READY) or ())


def test_joints_off_the_chain_are_assumed_until_they_are_set():
    scene = Scene(Chain.from_urdf(gantry_and_lift(), tip="head"))
    assert scene.assumed == {"lift": 0.2} and "assume lift = 0.2" in scene.notes[0]
    assert scene.collides([1, 0, 0.2]) and not scene.collides([1, 0, 2])
    scene.set_joints({"lift": 2.0})
    assert scene.collides([1, 0, 2]) and not scene.collides([1, 0, 0.2]) and not scene.notes
    scene.add_sphere("part", 0.2, link="other")
    assert scene.snapshot().touching([1, 0, 1.8]) == ("head", "part")


def test_a_mimic_off_the_chain_moves_with_q():
    limit = '<limit lower="-9" upper="9" velocity="1" effort="1"/>'
    mimic = f'{limit}<mimic joint="z" multiplier="-1" offset="3"/>'
    extra = joint("rope", "base", "weight", "prismatic", "0 0 0", "0 0 1", mimic)
    urdf = gantry().replace("</robot>", f'{extra}<link name="weight"/></robot>')
    scene = Scene(Chain.from_urdf(with_shapes(urdf, weight=BALL), tip="head"))
    assert scene.closest([0, 0, 1.3]).distance == pytest.approx(0.3)
    assert scene.collides_between([0, 0, 1], [0, 0, 2])
    assert not scene.collides_between([0.11, 0, 1], [0.11, 0, 2])


def test_every_links_pose_is_pinocchios_on_a_chain_that_goes_up_the_tree():
    urdf = ARMS["baxter"].urdf
    chain = Chain.from_urdf(urdf, "left_gripper", "right_gripper")
    scene, [q] = Scene(chain), chain.random_configurations(1)
    assert scene.link_pose("right_gripper", q) == pytest.approx(chain.pose(q))
    oracle = type(ARMS["baxter"])(urdf, "left_gripper", "right_gripper").oracle()
    oracle.pose(q)
    for link in "head", "torso", "right_wrist", "left_lower_elbow":
        T = oracle.data.oMf[oracle.base].actInv(oracle.data.oMf[oracle.model.getBodyId(link)])
        assert scene.link_pose(link, q) == pytest.approx(T.homogeneous)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda s: s.add_box("b", [1, 1]), "size has shape"),
        (lambda s: s.add_box("b", [1, -1, 1]), "expected 0 to"),
        (lambda s: s.add_sphere("b", float("nan")), "expected 0 to"),
        (lambda s: s.add_sphere("b", "1"), "radius is '1'"),
        (lambda s: s.add_sphere("b", 1, [0, 0, 0]), "pose has shape"),
        (lambda s: s.add_sphere("", 1), "name is ''"),
        (lambda s: s.add_sphere("head", 1), "taken by a link"),
        (lambda s: s.add_sphere("b", 1, link="haed"), "did you mean 'head'"),
        (lambda s: s.remove("bal"), "did you mean 'ball'"),
        (lambda s: s.detach("ball", [0, 0, 0]), "not attached"),
        (lambda s: s.attach("ball", q=[0, 0]), "q has shape"),
        (lambda s: s.attach("ball", "head"), "attach needs q"),
        (lambda s: s.add_sphere("b", 1, touch_links=["head"]), "no link holds it"),
        (lambda s: s.allow("ball", "tabel"), "'tabel' is unknown"),
        (lambda s: s.set_joints({"x": 1}), "on the chain"),
        (lambda s: s.collides([0, np.nan, 0]), "q contains nan"),
        (lambda s: s.collides_between([0, 0, 0], [1e9, 0, 0]), "limit is 1000"),
        (lambda s: s.check_path(np.empty((0, 3))), "path is empty"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(probe_scene, change, cause):
    probe_scene.add_sphere("ball", 0.1)
    before = probe_scene.snapshot()
    with pytest.raises(InvalidInputError, match=cause):
        change(probe_scene)
    with pytest.raises(InvalidInputError, match=cause), probe_scene.transaction():
        probe_scene.add_sphere("first", 0.1)
        change(probe_scene)
    assert probe_scene.snapshot() is before


def test_a_transaction_sees_its_own_changes_and_other_threads_do_not(probe_scene):
    with probe_scene.transaction(), ThreadPoolExecutor(1) as pool:
        probe_scene.add_sphere("ball", 0.1)
        assert probe_scene.collides([0, 0, 0]) and "ball" in probe_scene.objects
        assert not pool.submit(probe_scene.collides, [0, 0, 0]).result()
    assert probe_scene.collides([0, 0, 0])


def test_the_limits_on_objects(probe_scene):
    with probe_scene.transaction():
        for i in range(10_000):
            probe_scene.add_sphere(str(i), 0.01, at(i % 100, i // 100, 0))
    with pytest.raises(InvalidInputError, match="10,001 objects are past"):
        probe_scene.add_sphere("more", 0.01)
    assert probe_scene.closest([3, 4.2, 0])[:2] == (pytest.approx(0.14), ("head", "403"))
    with pytest.raises(InvalidInputError, match="shapes that move"), probe_scene.transaction():
        for i in range(500):
            probe_scene.add_sphere(str(i), 0.01, link="head")


def test_a_snapshot_stays_while_another_thread_changes_the_scene(probe_scene):
    def swap(x):
        with probe_scene.transaction():
            probe_scene.add_sphere("a", 0.1, at(x, 0, 0))
            probe_scene.add_sphere("b", 0.1, at(1 - x, 0, 0))

    swap(0)
    first, q = probe_scene.snapshot(), np.tile([[0, 0, 0], [1, 0, 0], [2, 0, 0]], (800, 1))
    with ThreadPoolExecutor(1) as pool:
        changes = pool.map(swap, [0, 1] * 200 + [1])
        for _ in range(50):
            assert probe_scene.collides(q).tolist() == [True, True, False] * 800
        list(changes)
    assert (first.touching(q[0]), probe_scene.snapshot().touching(q[0])) == (
        ("head", "a"),
        ("head", "b"),
    )


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_a_copy_is_independent(probe_scene, clone):
    probe_scene.add_sphere("ball", 0.1)
    twin, snapshot = clone(probe_scene), clone(probe_scene.snapshot())
    probe_scene.remove("ball")
    assert twin.collides([0, 0, 0]) and snapshot.collides([0, 0, 0])
