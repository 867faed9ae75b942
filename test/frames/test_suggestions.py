"""The search for near names finds a typo, and its work does not grow with the names."""

import tracemalloc
from collections.abc import Set

import pytest

from twist_tools import FrameTree, TransformError, spatial
from twist_tools.errors import MAX_EDITS, MAX_RANKED, suggest

NAMES = [f"robot_{i}/link" for i in range(40_000)] + ["left_camera_optical_frame"]
TYPOS = [
    "left_camera_optcal_frame",
    "left_camera_opticall_frame",
    "left_camera_optiacl_frame",
    "reft_camera_optical_frame",
    "Left_camera_optical_frame",
]


class Counted(Set):
    """A set that counts the names that are read from it or looked up in it."""

    def __init__(self, names):
        self.names, self.touched = dict.fromkeys(names), 0

    def __len__(self):
        return len(self.names)

    def __contains__(self, name):
        self.touched += 1
        return name in self.names

    def __iter__(self):
        for name in self.names:
            self.touched += 1
            yield name


@pytest.mark.parametrize("name", [*TYPOS, "nothing like them", "x" * 150, "x" * 10**6], ids=len)
def test_the_work_is_bounded(name):
    known = Counted(["y" * 10**6, *NAMES])
    text = suggest(name, known)
    assert known.touched <= MAX_EDITS + MAX_RANKED
    assert len(text) < 2000
    assert (text == "did you mean 'left_camera_optical_frame'?") == (name in TYPOS)


def test_a_looser_match_is_found_among_a_robots_names():
    assert suggest("wrist3", ["base", "elbow", "wrist_3_link"]) == "did you mean 'wrist_3_link'?"
    assert suggest("q", ["elbow", "base"]) == "known names: 'base', 'elbow'"


def test_the_tree_finds_a_typo_without_copying_its_names():
    tree = FrameTree()
    for name in NAMES:
        tree.insert_static("map", name, spatial.pose())
    tracemalloc.start()
    with pytest.raises(TransformError, match="did you mean 'left_camera_optical_frame'"):
        tree.lookup("map", TYPOS[0])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * len(NAMES)  # a copy takes 8 bytes a name
