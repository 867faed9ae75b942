"""Real arms from example-robot-data, and Pinocchio as the oracle for their kinematics."""

import sys
from functools import cache
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
import pinocchio as pin

from twist_tools import DEMO_URDF, Chain

ROBOTS = next(
    folder
    for entry in sys.path
    if (folder := Path(entry, "cmeel.prefix/share/example-robot-data/robots")).is_dir()
)


class Arm(NamedTuple):
    urdf: Path
    base: str
    tip: str

    def chain(self, **options):
        return Chain.from_urdf(self.urdf, self.base, self.tip, **options)

    def oracle(self):
        return Oracle(self.urdf, self.chain())

    @property
    def parameters(self):
        """The parameters that give a node this arm."""
        return {"urdf": str(self.urdf), "base_link": self.base, "tip_link": self.tip}


ARMS = {
    "demo": Arm(DEMO_URDF, "base_link", "tool0"),
    "ur5": Arm(ROBOTS / "ur_description/urdf/ur5_robot.urdf", "base_link", "tool0"),
    "panda": Arm(ROBOTS / "panda_description/urdf/panda.urdf", "panda_link0", "panda_hand_tcp"),
    # five joints
    "so101": Arm(ROBOTS / "so_arm_description/urdf/so101.urdf", "base_link", "gripper_frame_link"),
    # three continuous joints
    "kinova": Arm(
        ROBOTS / "kinova_description/robots/kinova.urdf", "base", "j2s6s200_end_effector"
    ),
    # eight joints, the first prismatic
    "tiago": Arm(
        ROBOTS / "tiago_description/robots/tiago_no_hand.urdf", "base_footprint", "arm_tool_link"
    ),
    "ur10": Arm(ROBOTS / "ur_description/urdf/ur10_joint_limited_robot.urdf", "base_link", "tool0"),
    "xarm7": Arm(ROBOTS / "xarm_description/urdf/xarm7.urdf", "world", "link_eef"),
    "z1": Arm(ROBOTS / "z1_description/urdf/z1.urdf", "world", "link06"),
    "baxter": Arm(ROBOTS / "baxter_description/urdf/baxter.urdf", "base", "right_gripper"),
    "pr2": Arm(ROBOTS / "pr2_description/urdf/pr2.urdf", "base_footprint", "r_gripper_tool_frame"),
}
REAL_ARMS = [name for name in ARMS if name != "demo"]

# Further arms for the benchmark of streams. A humanoid's last digit counts the joints.
ROMEO = ROBOTS / "romeo_description/urdf/romeo_small.urdf"
CENTAURO = ROBOTS / "centauro_description/urdf/centauro.urdf"
G1 = ROBOTS / "g1_description/urdf/g1_29dof_rev_1_0.urdf"
ARMS |= {
    "romeo5": Arm(ROMEO, "torso", "LWristRollLink"),
    "romeo7": Arm(ROMEO, "torso", "l_wrist"),
    "ur10_5": ARMS["ur10"]._replace(tip="wrist_2_link"),
    "g1_5": Arm(G1, "torso_link", "left_wrist_roll_link"),
    "g1_7": Arm(G1, "torso_link", "left_rubber_hand"),
    "centauro5": Arm(CENTAURO, "torso_2", "arm1_5"),
    "centauro6": Arm(CENTAURO, "torso_2", "arm1_8"),
    "ur3": Arm(ROBOTS / "ur_description/urdf/ur3_robot.urdf", "base_link", "tool0"),
}


def random_configurations(chain, count, seed=0):
    return chain.random_configurations(count, seed)


def near(chain, configurations, distance):
    """Return the configurations with each joint moved by up to `distance`, within the limits."""
    offsets = np.random.default_rng(2).uniform(-distance, distance, configurations.shape)
    return np.clip(configurations + offsets, chain.lower, chain.upper)


def with_two_at_limits(chain, configurations):
    """Return the configurations, each with two joints moved to a limit."""
    rng = np.random.default_rng(3)
    limits = np.where(rng.random(configurations.shape) < 0.5, chain.lower, chain.upper)
    ranks = (rng.random(configurations.shape) + np.isinf(limits)).argsort().argsort()
    return np.where(ranks < 2, limits, configurations)


@cache
def pinocchio_model(urdf):
    return pin.buildModelFromUrdf(str(urdf))


class Oracle:
    """Pinocchio's answers for a chain, from which it takes only the names of links and joints."""

    def __init__(self, urdf, chain):
        self.model = pinocchio_model(urdf)
        self.data = self.model.createData()
        self.base = self.model.getFrameId(chain.base, pin.FrameType.BODY)
        self.tip = self.model.getFrameId(chain.tip, pin.FrameType.BODY)
        self.joints = [self.model.joints[self.model.getJointId(n)] for n in chain.joint_names]
        self.urdf = urdf
        self.gearing, self.offsets = self._read_mimics(urdf, chain.joint_names)
        self.neutral = pin.neutral(self.model)
        lower, upper = self.model.lowerPositionLimit, self.model.upperPositionLimit
        self.lower = np.array([lower[j.idx_q] if j.nq == 1 else -np.inf for j in self.joints])
        self.upper = np.array([upper[j.idx_q] if j.nq == 1 else np.inf for j in self.joints])
        for joint in ElementTree.parse(urdf).iterfind("joint[safety_controller]"):
            soft = joint.find("safety_controller").attrib
            if joint.get("name") in chain.joint_names and joint.get("type") != "continuous":
                i = chain.joint_names.index(joint.get("name"))
                self.lower[i] = max(self.lower[i], float(soft.get("soft_lower_limit", -np.inf)))
                self.upper[i] = min(self.upper[i], float(soft.get("soft_upper_limit", np.inf)))

    def _read_mimics(self, urdf, names):
        """Return A and b for which A q + b has the position of each joint of the model."""
        rules = {
            joint.get("name"): joint.find("mimic").attrib
            for joint in ElementTree.parse(urdf).iterfind("joint[mimic]")
        }

        def row(name):
            if name not in rules:
                return np.array([*(float(name == other) for other in names), 0.0])
            result = float(rules[name].get("multiplier", 1)) * row(rules[name]["joint"])
            result[-1] += float(rules[name].get("offset", 0))
            return result

        rows = np.array([row(name) for name in list(self.model.names)[1:]])
        return rows[:, :-1], rows[:, -1]

    def column(self, name):
        """Return the motion of each joint of the model for a unit of one independent joint."""
        return self._read_mimics(self.urdf, [name])[0][:, 0]

    def configuration(self, q):
        """Return the whole robot's configuration, with its other independent joints at zero."""
        return pin.integrate(self.model, self.neutral, self.gearing @ q + self.offsets)

    def pose(self, q):
        pin.framesForwardKinematics(self.model, self.data, self.configuration(q))
        return self.data.oMf[self.base].actInv(self.data.oMf[self.tip]).homogeneous

    def jacobian(self, q, frame="LOCAL_WORLD_ALIGNED"):
        """Return the Jacobian of the tip against the base, in the `ReferenceFrame` so named."""
        whole = self.configuration(q)
        tip, base = (
            pin.computeFrameJacobian(self.model, self.data, whole, link, pin.LOCAL).reshape(6, -1)
            for link in (self.tip, self.base)
        )
        T_base_tip = pin.SE3(self.pose(q))
        local = (tip - T_base_tip.inverse().action @ base) @ self.gearing
        T_reference_tip = {
            "LOCAL": pin.SE3.Identity(),
            "LOCAL_WORLD_ALIGNED": pin.SE3(T_base_tip.rotation, np.zeros(3)),
            "WORLD": T_base_tip,
        }[frame]
        return T_reference_tip.action @ local

    def errors(self, q, T_base_goal):
        """Return the tip's distance and angle from the goal."""
        T_goal_tip = pin.SE3(np.asarray(T_base_goal)).actInv(pin.SE3(self.pose(q)))
        angle = np.linalg.norm(pin.log3(T_goal_tip.rotation))
        return np.linalg.norm(T_goal_tip.translation), angle

    def confirms(self, q, T_base_goal, position_tolerance=1e-5, orientation_tolerance=1e-5):
        """Tell whether q is within the limits and puts the tip at the goal."""
        distance, angle = self.errors(q, T_base_goal)
        within = np.all((self.lower <= q) & (q <= self.upper))
        return bool(within and distance <= position_tolerance and angle <= orientation_tolerance)
