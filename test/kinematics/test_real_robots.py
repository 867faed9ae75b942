"""Every URDF of example-robot-data, against Pinocchio."""

from itertools import takewhile

import numpy as np
import pytest

from support.robots import ARMS, ROBOTS, Oracle, random_configurations
from twist_tools import Chain, ReferenceFrame, Robot, URDFError

EMPTY = ROBOTS / "ur_description/urdf/ur3.urdf"
URDFS = sorted(set(ROBOTS.rglob("*.urdf")) - {EMPTY})


def check_against_pinocchio(urdf, chain):
    oracle = Oracle(urdf, chain)
    for q in random_configurations(chain, 2):
        assert np.abs(chain.pose(q) - oracle.pose(q)).max() < 1e-9, chain
        for frame in ReferenceFrame:
            assert np.abs(chain.jacobian(q, frame) - oracle.jacobian(q, frame.name)).max() < 1e-9


def test_the_whole_collection_is_there():
    assert len(URDFS) >= 60


@pytest.mark.parametrize("urdf", URDFS, ids=lambda path: path.name)
def test_from_the_root_to_each_end_and_from_end_to_end(urdf):
    robot = Robot.from_urdf(urdf)
    assert not robot.faults or urdf.name == "alex_psyonic_hands.urdf"  # it mimics absent joints
    ends = robot.moving_ends()
    if not ends:
        with pytest.raises(URDFError, match="no joint moves"):
            Chain(robot)
        return
    [root] = robot.roots
    for base, tip in [*((root, end) for end in ends), (ends[0], root), (ends[0], ends[-1])]:
        up, down = robot.path(base, tip)
        if any(joint.fault for joint in up + down):
            with pytest.raises(URDFError, match="mimics the unknown joint"):
                Chain(robot, base, tip)
            sound = takewhile(lambda joint: not joint.fault, down if base == root else [])
            for joint in list(sound)[-1:]:
                check_against_pinocchio(urdf, Chain(robot, root, joint.child))
        elif any(joint.moves for joint in up + down):
            check_against_pinocchio(urdf, Chain(robot, base, tip))


def test_the_file_with_no_links_is_refused():
    with pytest.raises(URDFError, match="no <link>"):
        Chain.from_urdf(EMPTY)


@pytest.mark.parametrize("name", ARMS)
def test_limits_are_the_files(name):
    chain, oracle = ARMS[name].chain(), ARMS[name].oracle()
    assert (chain.lower == oracle.lower).all() and (chain.upper == oracle.upper).all()
    velocities = [oracle.model.velocityLimit[joint.idx_v] for joint in oracle.joints]
    assert chain.velocity_limits.tolist() == velocities


def test_up_the_tree_and_then_down():
    urdf = ARMS["ur5"].urdf
    check_against_pinocchio(urdf, Chain.from_urdf(urdf, "base", "tool0"))
