"""A path that starts in contact may leave it, and may not go deeper."""

import numpy as np
import pytest

from support.collisions import CoalScene
from support.meshes import torus
from support.robots import ARMS
from support.urdfs import gantry
from twist_tools import Chain, IKSolver, Scene, spatial

SUNK = np.array([0.0, 0.0, 0.045])  # the ball is 5 mm into what ends at z = 0


@pytest.fixture(params=["floor", "box", "plate", "mesh", "padded", "held"])
def scene(request):
    kind = request.param
    radius = 0.01 if kind == "held" else 0.05
    chain = Chain.from_urdf(gantry(f'<sphere radius="{radius}"/>'))
    scene = Scene(chain, floor=kind in ("floor", "held"), padding=0.02 * (kind == "padded"))
    if kind == "held":
        scene.add_mesh("part", torus(0.1, 0.05), link="head")
    elif kind == "mesh":
        scene.add_mesh("sheet", ([[-9, -9, 0], [9, -9, 0], [0, 9, 0]], [[0, 1, 2]]))
    elif kind != "floor":
        thickness = 0.001 if kind == "plate" else 1.0
        scene.add_box(
            "table", [4, 4, thickness], spatial.pose([0, 0, -thickness / 2 - scene.padding])
        )
    assert scene.collides(SUNK)
    return scene


@pytest.mark.parametrize(
    "moves",
    [[[0, 0, 0.2]], [[0.2, 0.1, 0.05]], [[0, 0, 0.002]], [[0.05, 0, 0]], [[0, 0, 0]]],
    ids=["up", "slanting", "part of the way", "along", "nowhere"],
)
def test_it_may_leave(scene, moves):
    assert scene.check_path([SUNK, *(SUNK + moves)]) is None


@pytest.mark.parametrize(
    "moves",
    [
        [[0, 0, -0.0001]],
        [[0, 0, -0.001], [0, 0, 0.2]],
        [[0, 0, -0.3]],
        [[0.3, 0, -0.002]],
        [[0, 0, 0.1], [0, 0, 0.002]],
    ],
    ids=["a little deeper", "deeper and then out", "through", "slanting", "out and in again"],
)
def test_it_may_not_go_deeper(scene, moves):
    assert scene.check_path([SUNK, *(SUNK + moves)])


def test_a_deep_contact_can_be_left_too(probe_scene):
    probe_scene.add_box("crate", [2, 2, 1])
    assert probe_scene.check_path([[0, 0, 0.1], [0, 0, 1]]) is None
    assert probe_scene.check_path([[0, 0, 0.1], [0, 0, -1]])


def test_other_pairs_are_still_checked(scene):
    scene.add_box("lid", [1, 1, 0.001], spatial.pose([0, 0, 0.3]))
    contact = scene.check_path([SUNK, [0, 0, 0.1], [0, 0, 1]])
    assert contact.names[1] == "lid" and "touches 'lid' at joint positions (0, 0, 0.2" in str(
        contact
    )
    assert contact.q[2] == pytest.approx(0.25 - scene.padding, abs=0.002)


def test_an_arm_that_touches_itself_can_unfold_and_not_fold_further():
    arm = ARMS["ur5"]
    scene = Scene(arm.chain(), floor=False)
    upright, folded = np.array([[0, -1.5, 1.5, 0, 0, 0], [0, -1.5, 3.1, 0, 0, 0]])
    elbow = np.eye(6)[2]
    start = scene.check_path([upright, folded]).q + 0.015 * elbow
    assert CoalScene(arm.urdf, scene).collides(start)
    assert scene.check_path([start, upright]) is None
    assert scene.check_path([start, start + 0.01 * elbow])


def test_a_part_that_was_picked_from_a_table_can_be_lifted():
    chain = ARMS["panda"].chain()
    scene, solver = Scene(chain), IKSolver(chain)

    def vertical(*heights):
        path = [[0, 0, 0, -2, 0, 2, 0.8]]
        for z in np.linspace(*heights, 20):
            path.append(solver.solve(spatial.pose([0.5, 0, z], rpy=[np.pi, 0, 0]), path[-1]).q)
        return path[1:]

    scene.add_box("table", [0.5, 0.5, 0.1], spatial.pose([0.5, 0, 0.05]))
    scene.add_box("part", [0.04, 0.04, 0.06], spatial.pose([0.5, 0, 0.13]))
    scene.attach("part", q=vertical(0.14, 0.3)[0])
    assert scene.check_path(vertical(0.14, 0.3)) is None
    assert scene.check_path(vertical(0.14, 0.135)).names == ("part", "table")
