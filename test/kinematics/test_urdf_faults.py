"""What cannot be read is named, and stops only the chains that use it."""

import re

import pytest

from support.urdfs import LIMIT, joint, random_arm, robot
from twist_tools import DEMO_URDF, Chain, URDFError
from twist_tools.urdf.document import MAX_BYTES, MAX_LINKS

GOOD = joint("good", "a", "b")


def mimic(name, parent, child, leader, extra=""):
    return joint(name, parent, child, inner=f'{LIMIT}<mimic joint="{leader}" {extra}/>')


# Each hangs the link c from b, starting on line 3.
FAULTS = [
    ([joint("j", "b", "c", inner='<limit lower="1" upper="-1"/>')], "'j' (line 3): its limits are"),
    ([joint("j", "b", "c", inner="")], "'j' (line 3): a revolute joint needs <limit"),
    ([joint("j", "b", "c", xyz="0 0 0,3")], '"0 0 0,3"> on line 3 has a comma'),
    ([joint("j", "b", "c", xyz="0 0")], "is not 3 numbers"),
    ([joint("j", "b", "c", xyz="0 0 nan")], "is not 3 numbers"),
    ([joint("j", "b", "c", xyz="0 0 1e200")], "is past the limit"),
    ([joint("j", "b", "c", xyz="0 0 1_0")], "is not 3 numbers"),
    ([joint("j", "b", "c", xyz="0 0 ${length}")], "on line 3 is unexpanded xacro"),
    ([joint("j", "b", "c", inner=LIMIT + "<xacro:insert_block/>")], "holds unexpanded xacro"),
    ([joint("j", "b", "c", axis="0 0 0")], "'j' (line 3): its axis is zero"),
    ([joint("j", "b", "c", "hinge")], "its type is 'hinge'"),
    ([joint("j", "b", "c", "planar")], "'j' (line 3) is planar"),
    ([joint("j", "b", "c", "floating")], "'j' (line 3) is floating"),
    ([joint("j", "b", "c"), joint("k", "a", "c")], "'c' has two parents"),
    ([joint("j", "b", "c"), joint("j", "c", "d")], "same name as that on line 3"),
    ([joint("j", "d", "c"), joint("k", "c", "d")], "closes a cycle"),
    ([mimic("j", "b", "c", "k"), mimic("k", "b", "d", "j")], "(line 3) is in a mimic loop"),
    ([mimic("j", "b", "c", "god")], "mimics the unknown joint 'god'"),
    ([mimic("j", "b", "c", "good", 'offset="5"')], "leave joint 'good' (line 2), which it"),
    ([joint("j", "d", "c")], "no joints connect 'a' to 'c'"),
]


@pytest.mark.parametrize(("joints", "text"), FAULTS)
def test_a_fault_is_named_on_the_chain_and_harmless_off_it(joints, text):
    urdf = robot(GOOD, *joints)
    with pytest.raises(URDFError, match=re.escape(text)):
        Chain.from_urdf(urdf, "a", "c")
    assert Chain.from_urdf(urdf, "a", "b").joint_names == ("good",)


@pytest.mark.parametrize(
    ("source", "ends", "text"),
    [
        ("no/such.urdf", (), "no/such.urdf: cannot read the file: No such file"),
        (DEMO_URDF.parent, (), "Is a directory"),
        ("", (), "empty"),
        (None, (), "expected a path or XML text"),
        ("\n<robot>\n<link>\n</robot>", (), "line 4 is not valid XML"),
        ("<sdf/>", (), "its root element is <sdf>"),
        (b'<robot>\n<link name="\xe9"/></robot>', (), "line 2 is not valid XML"),
        (b'<?xml version="1.0" encoding="klingon"?><robot/>', (), "unknown encoding: klingon"),
        (b'<?xml version="1.0" encoding="GB18030"?><robot/>', (), "save it as UTF-8"),
        ('<!DOCTYPE r [<!ENTITY a "b">]><robot/>', (), "entity 'a'"),
        (DEMO_URDF, ("base_link", "tool"), "the tip link 'tool' is unknown; did you mean 'tool0'"),
        (DEMO_URDF, ("wrist_3_link", "tool0"), "no joint moves between"),
        (robot(GOOD, joint("j", "a", "c")), (), "name the tip link: the tree ends in 'b', 'c'"),
        (robot(GOOD, joint("j", "b", "a")), (), "closes a cycle"),
        (robot(GOOD, joint("j", "b", "a")), ("a", "b"), "closes a cycle"),
        (robot(GOOD, joint("j", "c", "d")), (None, "d"), "both 'c' and 'a' have no parent"),
        (robot(GOOD, "<xacro:wrist/>"), (), "<xacro:wrist> on line 3 is unexpanded xacro"),
        (robot(GOOD, "<xacro:wrist/>"), ("a", "tool0"), "unexpanded xacro"),
        (robot(GOOD).replace('<link name="b"/>', ""), (), "'b'"),
        (random_arm(65, 0), (), "past the limit of 64"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_file_or_link_is_named(source, ends, text):
    with pytest.raises(URDFError, match=re.escape(text)):
        Chain.from_urdf(source, *ends)


def test_the_size_limits(tmp_path):
    path = tmp_path / "huge.urdf"
    with path.open("wb") as file:
        file.truncate(100 * MAX_BYTES)
    with pytest.raises(URDFError, match="limit of 16 MiB"):
        Chain.from_urdf(path)

    rod = [joint(f"j{i}", f"l{i}", f"l{i + 1}", "fixed") for i in range(MAX_LINKS - 2)]
    longest = [joint("j", "a", "l0"), *rod]
    assert Chain.from_urdf(robot(*longest)).pose([0])[2, 3] == pytest.approx(0.3 * len(longest))
    with pytest.raises(URDFError, match="limit of 10000 links"):
        Chain.from_urdf(robot(*longest, joint("k", "a", "extra")))
    for tag, text in ("<joint/>", "10000 joints"), ("<a/>", "500000 elements"):
        with pytest.raises(URDFError, match=f"limit of {text}"):
            Chain.from_urdf(robot(tag * 10**6))
