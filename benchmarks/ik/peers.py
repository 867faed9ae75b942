"""Each solver as its own users would call it for speed, to the same tolerances."""

import tempfile
import time

import numpy as np
import optik
import pinocchio as pin
import pytracik
from eaik.IK_HP import HPRobot
from roboticstoolbox import ET, ETS

from twist_tools import IKSolver, ReferenceFrame, spatial

TIME_ALLOWED = 0.005  # s


def finite_limits(chain):
    """Give each continuous joint a little over one turn, which holds every seed."""
    return np.where(chain.continuous, [[-3.2], [3.2]], [chain.lower, chain.upper]).T


def plain_urdf(chain):
    """Return the chain alone, without continuous or inner fixed joints.

    OptIK and TRAC-IK each refuse or misread some of the real files.
    """

    def joint(parent, child, kind, T, inner=""):
        xyz, rpy = (" ".join(map(str, v)) for v in (T[:3, 3], pin.rpy.matrixToRpy(T[:3, :3])))
        return (
            f'<link name="{child}"/><joint name="to_{child}" type="{kind}">'
            f'<parent link="link{parent}"/><child link="{child}"/>'
            f'<origin xyz="{xyz}" rpy="{rpy}"/><axis xyz="0 0 1"/>{inner}</joint>'
        )

    text = '<robot name="arm"><link name="link0"/>'
    for i, (lower, upper) in enumerate(finite_limits(chain)):
        segment = chain.route.segments[i]
        kind = "prismatic" if segment.prismatic else "revolute"
        limit = f'<limit lower="{lower}" upper="{upper}" velocity="1" effort="1"/>'
        text += joint(i, f"link{i + 1}", kind, segment.origin, limit)
    return text + joint(chain.dof, "tip", "fixed", chain.route.T_last_tip) + "</robot>"


class Solver:
    """Only `call(*arguments(goal, seed))` is timed. `answers` lists the configurations it gave."""

    call = None  # for an arm that it cannot solve
    share = 1.0  # of the goals that it is timed on

    def arguments(self, goal, seed):
        return goal, seed

    def answers(self, result):
        return [result.q]


class Ours(Solver):
    name = "twist_tools"

    def __init__(self, arm, chain):
        self.call = IKSolver(chain).solve


class ToolboxLM(Solver):
    """Robotics Toolbox's C++ solver, tuned, on the shortest sequence that describes the arm."""

    name = "ik_LM"

    def __init__(self, arm, chain):
        steps = []
        for segment, qlim in zip(chain.route.segments, finite_limits(chain), strict=True):
            steps += [ET.SE3(segment.origin), (ET.tz if segment.prismatic else ET.Rz)(qlim=qlim)]
        self.call = ETS([*steps, ET.SE3(chain.route.T_last_tip)]).ik_LM

    def arguments(self, goal, seed):
        ilimit, slimit, tol, mask, joint_limits, k = 15, 200, 5e-11, None, True, 0.1
        return goal, seed, ilimit, slimit, tol, mask, joint_limits, k


class OptIK(Solver):
    """It has no prismatic joints."""

    name = "OptIK"

    def __init__(self, arm, chain):
        with tempfile.NamedTemporaryFile("w", suffix=".urdf") as file:
            print(plain_urdf(chain), file=file, flush=True)
            robot = optik.Robot.from_urdf_file(file.name, "link0", "tip")
        robot.set_parallelism(1)
        self.config = optik.SolverConfig(max_time=TIME_ALLOWED, tol_f=1e-10)
        self.call = None if chain.prismatic.any() else robot.ik

    def arguments(self, goal, seed):
        return self.config, goal.tolist(), seed.tolist()

    def answers(self, result):
        return [np.array(result[0])] if result else []


class TracIK(Solver):
    """Its epsilon is for each axis, and it overshoots limits by a float's rounding."""

    name = "TRAC-IK"
    share = 0.25

    def __init__(self, arm, chain):
        text, epsilon = plain_urdf(chain), 1e-5 / np.sqrt(3)
        self.solver = pytracik.TRAC_IK(
            "link0", "tip", text, TIME_ALLOWED, epsilon, pytracik.SolveType.Speed
        )
        self.limits = chain.lower, chain.upper
        self.call = pytracik.ik

    def arguments(self, goal, seed):
        return self.solver, seed, *goal[:3, 3].tolist(), *spatial.quat_xyzw(goal).tolist()

    def answers(self, result):
        return [np.clip(result[1:], *self.limits)] if result[0] >= 0 else []


class EAIK(Solver):
    """Analytic. It gives every solution and knows no limits; choosing among them is not timed."""

    name = "EAIK"

    def __init__(self, arm, chain):
        zero = np.zeros(chain.dof)
        v, axes = np.split(chain.jacobian(zero, ReferenceFrame.WORLD).T, 2, axis=1)
        T_base_tip = chain.pose(zero)
        points = [np.zeros(3), *np.cross(axes, v), T_base_tip[:3, 3]]
        self.T_tip_aligned = np.eye(4)
        self.T_tip_aligned[:3, :3] = T_base_tip[:3, :3].T
        self.middle = chain.mid_range
        if chain.dof <= 6 and not chain.prismatic.any():
            robot = HPRobot(axes, np.diff(points, axis=0))
            self.call = robot.IK if robot.hasKnownDecomposition() else None

    def arguments(self, goal, seed):
        return (goal @ self.T_tip_aligned,)

    def answers(self, result):
        return [nearest_turn(q, self.middle) for q in result.Q]


class PinocchioCLIK(Solver):
    """The loop of Pinocchio's inverse kinematics example, with its step and damping."""

    name = "Pinocchio CLIK"
    share = 0.03

    def __init__(self, arm, chain):
        self.oracle = oracle = arm.oracle()
        self.middle = chain.mid_range
        self.prismatic = chain.prismatic
        oracle.pose(chain.mid_range)
        self.T_world_base = oracle.data.oMf[oracle.base].copy()

    def arguments(self, goal, seed):
        return self.T_world_base * pin.SE3(goal), self.oracle.configuration(seed)

    def call(self, T_world_goal, q):
        model, data, tip = self.oracle.model, self.oracle.data, self.oracle.tip
        deadline = time.perf_counter() + TIME_ALLOWED
        while time.perf_counter() < deadline:
            pin.forwardKinematics(model, data, q)
            T_tip_goal = pin.updateFramePlacement(model, data, tip).actInv(T_world_goal)
            error = pin.log6(T_tip_goal).vector
            if np.linalg.norm(error) < 1e-5:
                break
            J = -pin.Jlog6(T_tip_goal.inverse()) @ pin.computeFrameJacobian(model, data, q, tip)
            velocity = -J.T @ np.linalg.solve(J @ J.T + 1e-12 * np.eye(6), error)
            q = pin.integrate(model, q, 0.1 * velocity)
        return q

    def answers(self, result):
        whole = pin.difference(self.oracle.model, self.oracle.neutral, result)
        q = whole[[joint.idx_v for joint in self.oracle.joints]]
        return [np.where(self.prismatic, q, nearest_turn(q, self.middle))]


def nearest_turn(q, middle):
    """Give a solver that knows no limits the whole turns that bring it nearest to mid-range."""
    return middle + (q - middle + np.pi) % (2 * np.pi) - np.pi


RIVALS = (ToolboxLM, OptIK, TracIK)
SOLVERS = (Ours, *RIVALS, EAIK, PinocchioCLIK)
