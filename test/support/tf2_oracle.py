"""Random frame trees and histories, and tf2's own answers about them.

As a script it needs only Debian's python3-tf2, and writes cases with their answers as JSON:

    /usr/bin/python3 test/support/tf2_oracle.py SEED COUNT > cases.json

test/frames/tf2_answers.json is seed 0, count 16. Numbers are rounded, to keep that file short.
"""

import json
import math
import random
import sys

START = 100 * 10**9  # ROS 1 interpolates in float seconds, which would blur today's stamps
MILLISECOND = 10**6


def random_pose(rng, near=None):
    """Return xyz and a quaternion of either sign, not quite of unit length."""
    q = [rng.gauss(0, 1) for _ in range(4)]
    if near:
        q = [a + 0.02 * b for a, b in zip(near[3:], q, strict=True)]
    scale = rng.choice([-1, 1]) / math.hypot(*q)
    return [round(rng.uniform(-2, 2), 2) for _ in range(3)] + [round(a * scale, 3) for a in q]


def unit(pose):
    return pose[:3] + [a / math.hypot(*pose[3:]) for a in pose[3:]]


def random_edge(rng, child):
    """Return (parent, child, stamp or None if static, pose) in their order of arrival."""

    def random_parent():
        return rng.choice(["", "", "/"]) + f"f{rng.randrange(child)}"

    parent, name = random_parent(), f"f{child}"
    if rng.random() < 0.35:
        return [[parent, name, None, random_pose(rng)] for _ in range(rng.randint(1, 2))]
    samples, pose, slow = [], None, rng.random() < 0.15  # a slow one outlasts the history
    stamp = START + rng.randrange(200) * MILLISECOND
    for _ in range(rng.choice([1, 6, 8, 8, 10, 10])):
        pose = random_pose(rng, pose if rng.random() < 0.5 else None)
        parent = random_parent() if rng.random() < 0.05 else parent
        samples.append([parent, name, stamp, pose])
        stamp += rng.randrange(600, 2400) * MILLISECOND if slow else rng.randrange(1, 400_000_000)
    if len(samples) > 1 and not slow:  # one comes late
        late = rng.randrange(len(samples) - 1)
        samples[late : late + 2] = samples[late + 1], samples[late]
    return samples


def random_case(rng):
    count = rng.randint(3, 9)
    edges = [random_edge(rng, child) for child in range(1, count) if rng.random() < 0.95]
    transforms = [sample for edge in edges for sample in edge]
    stamps = [stamp for _, _, stamp, _ in transforms if stamp] or [START]
    questions = []
    for _ in range(40):
        known = rng.choice(stamps)
        between = START + rng.randrange(1500 * MILLISECOND)
        stamp = rng.choice([0, 0, known, known + rng.choice([-1, 1]), between, between])
        questions.append([f"f{rng.randrange(count)}", f"f{rng.randrange(count)}", stamp])
    return {"transforms": transforms, "questions": questions}


def answer(case, buffer, message_type, make_time, failure):
    """Ask either binding of tf2's BufferCore. An answer is None, or [xyz_xyzw, its stamp]."""
    for parent, child, stamp, pose in case["transforms"]:
        message = message_type(child_frame_id=child)
        message.header.frame_id, message.header.stamp = parent, make_time(stamp or 0)
        t, q = message.transform.translation, message.transform.rotation
        t.x, t.y, t.z, q.x, q.y, q.z, q.w = map(float, unit(pose))
        (buffer.set_transform if stamp else buffer.set_transform_static)(message, "oracle")
    answers = []
    for target, source, stamp in case["questions"]:
        try:
            found = buffer.lookup_transform_core(target, source, make_time(stamp))
        except failure:
            answers.append(None)
            continue
        t, q, when = found.transform.translation, found.transform.rotation, found.header.stamp
        seconds, nanoseconds = (getattr(when, name) for name in _time_fields(when))
        pose = [round(a, 10) for a in (t.x, t.y, t.z, q.x, q.y, q.z, q.w)]
        answers.append([pose, seconds * 10**9 + nanoseconds])
    return case | {"answers": answers}


def _time_fields(stamp):
    return ("secs", "nsecs") if hasattr(stamp, "secs") else ("sec", "nanosec")


def main(seed, count):
    import rospy
    import tf2_py
    from geometry_msgs.msg import TransformStamped

    def make_time(stamp):
        return rospy.Time(*divmod(stamp, 10**9))

    rng = random.Random(seed)
    cases = (
        answer(
            random_case(rng),
            tf2_py.BufferCore(),
            TransformStamped,
            make_time,
            tf2_py.TransformException,
        )
        for _ in range(count)
    )
    print("[\n" + ",\n".join(json.dumps(case, separators=(",", ":")) for case in cases) + "\n]")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
