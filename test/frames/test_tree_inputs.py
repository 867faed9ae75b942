"""Bad input to the frame tree is named, and costs nothing else."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from twist_tools import FrameTree, InvalidInputError, TransformError, spatial

POSE = spatial.pose([1, 2, 3])


@pytest.mark.parametrize(
    ("call", "text"),
    [
        (lambda tree: tree.insert("", "b", POSE, 1), "name is ''"),
        (lambda tree: tree.insert("a", None, POSE, 1), "name is None"),
        (lambda tree: tree.insert("a", "/a", POSE, 1), "its own parent"),
        (lambda tree: tree.insert("a", "b", POSE * np.nan, 1), "contains nan"),
        (lambda tree: tree.insert("a", "b", POSE, 1.5), "whole nanoseconds"),
        (lambda tree: tree.lookup("a", "b", 10**30), "whole nanoseconds"),
        (lambda tree: tree.lookup(["a"], "b"), r"name is \['a'\]"),
        (lambda tree: tree.extend(["a"], ["b"], [1], [[0] * 6]), r"shape \(1, 6\)"),
        (lambda tree: tree.twist("a", "b", window=0), "window is 0"),
        (lambda tree: FrameTree(history=-1), "history is -1"),
    ],
)
def test_refusals(call, text):
    with pytest.raises(InvalidInputError, match=text):
        call(FrameTree())


def test_a_bad_row_is_reported_and_the_others_are_kept():
    reports = []
    tree = FrameTree(report=lambda _, text: reports.append(text))
    rows = [[np.nan, 0, 0, 0, 0, 0, 1], [0, 0, 0, 1, 0, 0, 1], [1, 0, 0, 0, 0, 0.71, 0.71]]
    assert tree.extend(["a"] * 3, ["b", "c", np.str_("d")], np.arange(3), rows, static=True) == 1
    assert tree.names == ["a", "d"]
    assert_allclose(
        tree.lookup("a", "/d"), spatial.pose([1, 0, 0], rpy=[0, 0, np.pi / 2]), atol=1e-15
    )
    assert [text.split(":")[0] for text in reports] == ["ignored 'a' → 'b'", "ignored 'a' → 'c'"]


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("bse", "did you mean 'base'"),
        ("cup", "separate trees, under 'table' and 'odom'"),
        ("hen", "its own ancestor"),
    ],
)
def test_a_failed_lookup_says_why(source, text):
    tree = FrameTree()
    for edge in ("odom", "base"), ("table", "cup"), ("hen", "egg"), ("egg", "hen"):
        tree.insert_static(*edge, POSE)
    with pytest.raises(TransformError, match=f"from '{source}' to 'odom'.*{text}"):
        tree.lookup("odom", source)


def test_the_optical_frame():
    tree = FrameTree()
    tree.insert_static("camera", "optical", spatial.pose(rpy=[-np.pi / 2, 0, -np.pi / 2]))
    assert_allclose(tree.lookup("optical", "camera") @ [2, 0.5, 0.3, 1], [-0.5, -0.3, 2, 1])
