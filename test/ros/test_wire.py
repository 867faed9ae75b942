"""The codecs against rclpy's own serialisation, and against damaged bytes."""

import os
import random
import struct

import numpy as np
import pytest
from geometry_msgs.msg import TransformStamped, TwistStamped
from hypothesis import given
from hypothesis import strategies as st
from rclpy.serialization import deserialize_message, serialize_message
from tf2_msgs.msg import TFMessage

from support.twists import make, time_message
from twist_tools import FrameTree, InvalidInputError, TransformError
from twist_tools.relay import wire
from twist_tools.relay.kinds import KINDS
from twist_tools.ros.messages.recoding import message_class, recode

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "3000"))
IDS = st.text(st.characters(exclude_characters="\0", codec="utf-8"), max_size=40)
STAMPS = st.integers(-(2**31) * 10**9, 2**31 * 10**9 - 1)


def fill(message, stamp, ids, numbers):
    """Set a message's fields in their declared order, from iterators."""
    for name in message.get_fields_and_field_types():
        part = getattr(message, name)
        if name == "stamp":
            message.stamp = time_message(stamp)
        elif isinstance(part, str | float):
            setattr(message, name, next(ids) if isinstance(part, str) else float(next(numbers)))
        elif isinstance(part, np.ndarray):
            part[:] = [next(numbers) for _ in part]
        else:
            fill(part, stamp, ids, numbers)
    return message


def decode(kind, data):
    return wire.decode(data, kind, recode)


def decode_transforms(data):
    return wire.decode_transforms(data, recode)


def check_both_ways(kind, stamp, ids):
    numbers = np.random.default_rng(abs(stamp)).normal(size=kind.number_count)
    ids, stamp = ids[: kind.id_count], stamp if kind.id_count else 0
    message = fill(message_class(kind.type_name)(), stamp, iter(ids), iter(numbers))
    *head, read = decode(kind, serialize_message(message))
    assert (*head, read.tolist()) == (stamp, ids, numbers.tolist())
    assert deserialize_message(wire.encode(stamp, ids, numbers), type(message)) == message


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
@given(stamp=STAMPS, ids=st.lists(IDS, min_size=3, max_size=3))
def test_any_stamp_and_ids(kind, stamp, ids):
    check_both_ways(kind, stamp, ids)


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_every_length_of_id(kind):
    for lengths in [*np.ndindex(9, 9, 9), *((n, 1, 1) for n in (*range(300), 70_000))]:
        check_both_ways(kind, 5, ["x" * length for length in lengths])


@given(st.lists(st.tuples(IDS, IDS, STAMPS), max_size=6))
def test_transforms(edges):
    rows = np.random.default_rng(0).normal(size=(len(edges), 7))
    transforms = []
    for (parent, child, stamp), row in zip(edges, rows, strict=True):
        transforms.append(fill(TransformStamped(), stamp, iter([parent, child]), iter(row)))
        one = deserialize_message(wire.encode_transform(stamp, parent, child, row), TFMessage)
        assert one.transforms == transforms[-1:]
    *columns, read = decode_transforms(serialize_message(TFMessage(transforms=transforms)))
    assert list(zip(*columns, strict=True)) == edges
    assert read.tolist() == rows.tolist()


def test_big_endian_goes_through_rclpy():
    data = struct.pack(">4xiII3s1x6d", 7, 8, 3, b"ab", *range(6))
    stamp, ids, numbers = decode(KINDS["twist_stamped"], data)
    assert (stamp, ids, numbers.tolist()) == (7_000_000_008, ["ab"], [0, 1, 2, 3, 4, 5])
    assert deserialize_message(data, TwistStamped) == make(range(6), "ab", 7_000_000_008)
    with pytest.raises(InvalidInputError, match="rclpy cannot read"):
        decode(KINDS["twist_stamped"], data[:30])


def sample(kind):
    ids = ["odom", "càmera", "x"][: kind.id_count]
    return wire.encode(5, ids, np.r_[np.zeros(6), np.ones(kind.number_count - 6)])


def sample_transforms():
    edges = [
        fill(TransformStamped(), 10**9, iter(names), iter([1, 2, 3, 0, 0, 0, 1]))
        for names in ("ab", "bc", "cd")
    ]
    return serialize_message(TFMessage(transforms=edges))


@pytest.mark.parametrize("kind", [*KINDS.values(), None], ids=[*KINDS, "tf"])
def test_every_truncation_is_refused(kind):
    data = sample(kind) if kind else sample_transforms()
    for size in range(len(data)):
        with pytest.raises(InvalidInputError):
            decode(kind, data[:size]) if kind else decode_transforms(data[:size])


def damaged(data, rng):
    """Yield copies with some bytes after the encoding's name changed, and some cut short."""
    for _ in range(ROUNDS):
        copy = bytearray(data)
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(4, rng.choice([40, len(data)]))
            copy[at] = rng.choice([0, 1, 0x61, 0x62, 0x7F, 0x80, 0xFF, rng.randrange(256)])
        yield bytes(copy[: rng.choice([len(copy), len(copy), rng.randrange(4, len(copy))])])


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_damaged_messages_are_refused_or_read_consistently(kind):
    refused = 0
    for data in damaged(sample(kind), random.Random(0)):
        try:
            stamp, ids, numbers = decode(kind, data)
            assert numbers.tobytes() in data
            carried = kind.transform(np.eye(4), None, numbers)[0] if kind.transform else numbers
        except InvalidInputError:
            refused += 1
        else:
            assert decode(kind, wire.encode(stamp, ids, carried))[1] == ids
    assert 0 < refused < ROUNDS


def test_damaged_transforms_never_give_a_pose_that_is_not_one():
    tree, rng, answered = FrameTree(report=lambda *_: None), random.Random(0), 0
    for data in damaged(sample_transforms(), rng):
        try:
            tree.extend(*decode_transforms(data), rng.random() < 0.02)
            R = tree.lookup("a", "d", rng.choice([0, 10**9, 10**9 + 50]))[:3, :3]
        except (InvalidInputError, TransformError):
            continue
        assert np.allclose(R @ R.T, np.eye(3))
        answered += 1
    assert answered > 0
