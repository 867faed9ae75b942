"""Which pairs are checked: neighbours, pairs that are always close, the SRDF and the floor."""

import pytest

from support.robots import ARMS, ROBOTS
from support.urdfs import gantry, joint, robot, with_shapes
from twist_tools import Chain, Scene, URDFError, spatial

BALL = '<sphere radius="0.05"/>'
UR5 = ARMS["ur5"].chain()


def srdf(*rules):
    return f'<robot name="arm">{"".join(rules)}</robot>'


def rule(kind, a, b):
    return f'<{kind}_collisions link1="{a}" link2="{b}" reason="Never"/>'


def test_a_ur5_skips_its_neighbours_only():
    skipped = Scene(UR5).skipped
    assert set(skipped.values()) == {"neighbours"} and len(skipped) == 6


def test_what_collides_at_the_zero_pose_is_still_checked():
    names = Scene(ARMS["panda"].chain()).snapshot().touching([0] * 7)
    assert names and "panda_link5" in names


@pytest.mark.parametrize(("gap", "skipped"), [(0.004, True), (0.007, False)])
def test_a_pair_that_is_always_close(gap, skipped):
    urdf = robot(
        joint("j1", "a", "b", xyz="0 0 1", axis="0 0 1"), joint("j2", "b", "c", xyz="0 0 0")
    )
    shapes = {"a": (BALL, f"0 0 {0.9 - gap}"), "b": (BALL, "1 0 0"), "c": BALL}
    scene = Scene(Chain.from_urdf(with_shapes(urdf, **shapes)))
    assert scene.skipped.get(("a", "c")) == ("always within 5 mm" if skipped else None)


def test_an_srdf_is_applied_in_moveits_order():
    urdf = robot(joint("j1", "a", "b"), joint("j2", "b", "c"))
    chain = Chain.from_urdf(with_shapes(urdf, a=BALL, b=BALL, c=(BALL, "0 0 -0.6")))

    def collides(*rules):
        return Scene(chain, srdf(*rules), floor=False).collides([0, 0])

    default = '<disable_default_collisions link="c"/>'
    assert collides() and not collides(default)
    assert collides(rule("enable", "a", "c"), default)
    assert not collides(rule("disable", "c", "a"), rule("enable", "a", "c"), default)


def test_a_vendors_srdf_gives_its_reasons():
    scene = Scene(ARMS["panda"].chain(), ROBOTS / "panda_description/srdf/panda.srdf")
    assert scene.skipped["panda_link0", "panda_link2"] == "SRDF: Never"


def test_an_srdf_for_another_robot_or_with_a_slip():
    with pytest.raises(URDFError, match="is it this robot's SRDF"):
        Scene(UR5, srdf(rule("disable", "a", "b")))
    with pytest.raises(URDFError, match="it is a URDF"):
        Scene(UR5, ARMS["ur5"].urdf)
    rules = rule("disable", "base_link", "finger"), '<disable_collision link1="a" link2="b"/>'
    slip, unknown = Scene(UR5, srdf(*rules)).warnings
    assert "did you mean 'disable_collisions'" in slip and "lacks 'finger'" in unknown


@pytest.mark.parametrize(("depth", "floor"), [(0.009, True), (0.011, False)])
def test_there_is_a_floor_unless_the_robot_stands_below_its_base(depth, floor):
    urdf = with_shapes(gantry(), base=(BALL, f"3 0 {0.05 - depth}"))
    scene = Scene(Chain.from_urdf(urdf))
    assert scene.floor == scene.collides([0, 0, 0.04]) == floor
    assert not scene.collides([0, 0, 0.06])


def test_the_floor_stops_the_tools_point_and_can_be_removed():
    chain = Chain.from_urdf(gantry(), tool=spatial.pose([0, 0, -0.2]))
    assert Scene(chain).closest([0, 0, 0.25])[:2] == (pytest.approx(0.05), ("tool point", "floor"))
    assert Scene(chain).collides([0, 0, 0.19])
    assert not Scene(chain, floor=False).collides([0, 0, -1])


def test_a_robot_without_shapes_says_so():
    scene = Scene(Chain.from_urdf(robot(joint("j", "a", "b"))))
    assert "no link that moves has a <collision>" in scene.warnings[0]
