"""The frame tree answers as tf2 does. As a script, it checks the oracle's cases from stdin."""

import json
import random
import sys
from pathlib import Path

import numpy as np

from support import tf2_oracle
from support.upstream import needs_tf2_ros
from twist_tools import FrameTree, TransformError, spatial


def as_pose(numbers):
    return spatial.pose(numbers[:3], quat_xyzw=numbers[3:])


def check(cases):
    """Return how many transforms and how many refusals agreed."""
    agreed = refused = 0
    for index, case in enumerate(cases):
        tree = FrameTree(report=lambda *_: None)
        for parent, child, stamp, pose in case["transforms"]:
            assert tree.extend([parent], [child], [stamp or 0], [pose], stamp is None) == 1
        for question, answer in zip(case["questions"], case["answers"], strict=True):
            target, source, stamp = question
            try:
                T = tree.lookup(*question)
            except TransformError as error:
                assert answer is None, f"case {index}, {question}: {error}"
                refused += 1
                continue
            assert answer is not None, f"case {index}, {question}: tf2 refuses"
            assert np.allclose(T, as_pose(answer[0]), rtol=0, atol=1e-8), (index, question)
            if not stamp and target != source:
                assert tree.latest(target, source) == answer[1], (index, question)
            agreed += 1
    assert agreed > len(cases) * 15 and refused > len(cases) * 5
    return agreed, refused


def test_recorded_answers():
    check(json.loads(Path(__file__).with_name("tf2_answers.json").read_text("utf-8")))


@needs_tf2_ros
def test_live_answers_of_tf2_ros(monkeypatch):
    from geometry_msgs.msg import TransformStamped
    from tf2_ros import Buffer, TransformException

    from support.twists import time_message

    class Pruned(Buffer):
        def set_transform(self, *arguments):
            """Some versions prune before they insert, and so keep over 10 s until the next call."""
            super().set_transform(*arguments)
            super().set_transform(*arguments)

    monkeypatch.setattr(tf2_oracle, "START", 1_700_000_000 * 10**9)
    rng = random.Random(1)
    ros = TransformStamped, time_message, TransformException
    check([tf2_oracle.answer(tf2_oracle.random_case(rng), Pruned(), *ros) for _ in range(300)])


if __name__ == "__main__":
    print("{} transforms and {} refusals agree with tf2".format(*check(json.load(sys.stdin))))
