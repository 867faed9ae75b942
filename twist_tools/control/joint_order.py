"""The controller's joints, and how they map to the chain's."""

import math

import numpy as np

from twist_tools.errors import InvalidInputError, suggest
from twist_tools.kinematics import Chain
from twist_tools.planning.limits import PRISMATIC_UNIT


class JointOrder:
    """`names` are the controller's joints. `state_names` are the chain's, and then the others.

    An array in the order `state_names`, indexed by `from_state`, is in the order `names`;
    `to_state` is the way back. `units` and `continuous` are in the order `state_names`.
    """

    def __init__(self, chain: Chain, controller_joints: tuple[str, ...]) -> None:
        self.names = controller_joints or chain.joint_names
        for name in self.names:
            if name not in chain.robot.joints:
                near = suggest(name, chain.robot.joints)
                raise InvalidInputError(f"controller_joints has the unknown joint {name!r}; {near}")
            if self.names.count(name) > 1:
                raise InvalidInputError(f"controller_joints has {name!r} more than once")
        if missing := [name for name in chain.joint_names if name not in self.names]:
            raise InvalidInputError(f"controller_joints lacks the chain's {', '.join(missing)}")
        self.state_names = tuple(dict.fromkeys(chain.joint_names + self.names))
        self.from_state = np.array([self.state_names.index(name) for name in self.names])
        self.to_state = np.argsort(self.from_state)
        joints = [chain.robot.joints[name] for name in self.state_names]
        slides = np.array([joint.kind == "prismatic" for joint in joints])
        self.units = np.where(slides, PRISMATIC_UNIT, 1.0)
        self.continuous = ~slides & [joint.upper - joint.lower == math.inf for joint in joints]
        self.continuous[: chain.dof] = chain.continuous
