"""What the demo asks of the nodes, and how it checks each answer."""

import time

import numpy as np
from geometry_msgs.msg import TwistStamped
from sensor_msgs.msg import JointState
from shape_msgs.msg import SolidPrimitive
from twist_tools_msgs.msg import SceneChange, Waypoint
from twist_tools_msgs.srv import MoveThrough, MoveToPose, SolveIK, UpdateScene

from twist_tools import Chain, Scene, Status, spatial
from twist_tools.ros.common.probe import Probe
from twist_tools.ros.messages.geometry import pose_stamped, twist_numbers, twist_stamped
from twist_tools.spatial import FloatArray

MODES = ("rotate", "adjoint")  # also the topics that the two transformers publish
TWIST_TIP = np.array([0.1, 0.0, 0.0, 0.0, 0.5, 0.2])
TIME_LIMIT = 17.0  # s of waiting for the nodes, in the first three steps and again in the last

# For the demo arm: the size and pose of a wall, and of a part in the tip link; and two places.
WALL = (0.5, 0.02, 0.25), spatial.pose([0.45, 0.0, 0.125])
PART = (0.04, 0.04, 0.06), spatial.pose([0.0, 0.0, 0.03])
PICK, PLACE = (spatial.pose([0.4, y, 0.07], rpy=[np.pi, 0, 0]) for y in (0.2, -0.2))


class Tour:
    """Each step prints what it measured and returns whether that is right."""

    def __init__(self, probe: Probe, chain: Chain) -> None:
        self._probe = probe
        self._chain = chain
        self._deadline = time.monotonic() + TIME_LIMIT
        self._states = probe.collect(JointState, "joint_states", 1)

    def run(self, goals: list[FloatArray], with_wall: bool) -> bool:
        right = [self._show_twist(self._measure()), self._solve(goals[0]), self._drive(goals)]
        return all(right) and (not with_wall or self._carry())

    def _show_twist(self, q: FloatArray) -> bool:
        outputs = {mode: self._probe.collect(TwistStamped, mode) for mode in MODES}
        message = twist_stamped(TWIST_TIP, self._chain.tip)
        publisher = self._probe.create_publisher(TwistStamped, "twist", 10)
        timer = self._probe.create_timer(0.05, lambda: publisher.publish(message))
        self._probe.wait_for(lambda: all(outputs.values()), "the twists", self._time_left)
        timer.cancel()

        T_base_tip = self._chain.pose(q)
        R, t = T_base_tip[:3, :3], T_base_tip[:3, 3]
        linear, angular = R @ TWIST_TIP[:3], R @ TWIST_TIP[3:]
        expected = [[*linear, *angular], [*(linear + np.cross(t, angular)), *angular]]
        got = [twist_numbers(outputs[mode][-1].twist) for mode in MODES]
        error = np.abs(np.subtract(got, expected)).max()

        base, tip = self._chain.base, self._chain.tip
        print(f"\n1. A twist in {tip}, republished in {base}. The lever arm is t = {_text(t)} m.")
        print(f"   {'':10}{'as sent':>10}{'rotated only: R v':>22}{'adjoint: R v + t x R w':>27}")
        for i, row in enumerate(np.column_stack([TWIST_TIP, *got]).round(4) + 0.0):
            label = f"{'vw'[i // 3]}{'xyz'[i % 3]} {'m/s' if i < 3 else 'rad/s'}"
            print(f"   {label:10}{row[0]:10.4f}{row[1]:22.4f}{row[2]:27.4f}")
        return _verdict(f"largest difference from the formulas {error:.1e}", error < 1e-9)

    def _solve(self, T_base_goal: FloatArray) -> bool:
        print(f"\n2. IK for the goal at {_text(T_base_goal[:3, 3])} m.")
        client = self._probe.connect(SolveIK, "clik_server/solve_ik", self._time_left)
        request = SolveIK.Request(goal=pose_stamped(T_base_goal))
        reply = self._probe.call(client, request, self._time_left)
        if not reply.success:
            return _verdict(reply.message, False)
        q = self._positions(reply.solution)
        print(f"   joints {_text(q)}")
        return self._judge("solved", q, T_base_goal, 1e-5, 1e-5)

    def _drive(self, goals: list[FloatArray]) -> bool:
        print(f"\n3. Driving the arm to {len(goals)} goals.", flush=True)
        client = self._probe.connect(MoveToPose, "clik_server/move_to_pose", self._time_left)
        verdicts: list[bool] = []
        for T_base_goal in goals:
            request = MoveToPose.Request(goal=pose_stamped(T_base_goal), allow_reconfigure=True)
            began = time.monotonic()
            reply = self._probe.call(client, request, self._time_left)
            while reply.status in (Status.NO_JOINT_STATE, Status.NO_CONTROLLER) and not verdicts:
                self._probe.spin_for(0.1)  # the server has yet to discover the arm
                reply = self._probe.call(client, request, self._time_left)
            text = f"at {_text(T_base_goal[:3, 3])} m after {time.monotonic() - began:.1f} s"
            if reply.success:
                verdicts.append(self._judge(text, self._measure(), T_base_goal, 1e-3, 1e-2))
            else:
                verdicts.append(_verdict(reply.message, False))
        return all(verdicts)

    def _carry(self) -> bool:
        print(f"\n4. Carrying a part over a wall that is {WALL[0][2]} m high.", flush=True)
        self._deadline = time.monotonic() + TIME_LIMIT
        probe, scene = self._probe, Scene(self._chain)
        mover = probe.connect(MoveThrough, "clik_server/move_through", self._time_left)
        editor = probe.connect(UpdateScene, "clik_server/update_scene", self._time_left)
        changes = []
        for name, (size, pose), link in ("wall", WALL, ""), ("part", PART, self._chain.tip):
            scene.add_box(name, size, pose, link=link or None)
            box = SolidPrimitive(type=SolidPrimitive.BOX, dimensions=size)
            where = {"pose": pose_stamped(pose), "link": link}
            changes.append(SceneChange(operation="add", name=name, primitive=box, **where))
        above = spatial.pose([0, 0, 0.08])
        carry = [
            _waypoint(above @ PICK, blend=0.04),
            _waypoint(above @ PLACE, path="free", blend=0.04),
            _waypoint(PLACE),
        ]
        for client, request in (
            (mover, MoveThrough.Request(waypoints=[_waypoint(PICK, path="free")])),
            (editor, UpdateScene.Request(changes=changes)),
            (mover, MoveThrough.Request(waypoints=carry)),
        ):
            self._states.clear()
            if not (reply := probe.call(client, request, self._time_left)).success:
                return _verdict(reply.message, False)
        q = np.array([self._positions(state) for state in self._states])
        top = self._chain.pose(q)[:, 2, 3].max()
        text = f"the tool rose to {top:.2f} m, and in {len(q)} joint states nothing touched"
        is_clear = _verdict(text, not scene.collides(q).any())
        return self._judge("placed", self._measure(), PLACE, 1e-3, 1e-2) and is_clear

    @property
    def _time_left(self) -> float:
        return self._deadline - time.monotonic()

    def _measure(self) -> FloatArray:
        self._states.clear()
        self._probe.wait_for(lambda: self._states, "joint states", self._time_left)
        return self._positions(self._states[-1])

    def _positions(self, state: JointState) -> FloatArray:
        return np.array([state.position[state.name.index(n)] for n in self._chain.joint_names])

    def _judge(
        self, text: str, q: FloatArray, T_base_goal: FloatArray, metres: float, radians: float
    ) -> bool:
        T_goal_tip = spatial.inverse(T_base_goal) @ self._chain.pose(q)
        distance = np.linalg.norm(T_goal_tip[:3, 3])
        angle = np.linalg.norm(spatial.log6(T_goal_tip)[3:])
        right = bool(distance <= metres and angle <= radians)
        return _verdict(f"{text}, off by {distance:.1e} m and {angle:.1e} rad", right)


def _waypoint(T_base_goal: FloatArray, **options: object) -> Waypoint:
    return Waypoint(pose=pose_stamped(T_base_goal).pose, **options)


def _text(numbers: FloatArray) -> str:
    return f"({', '.join(f'{number:.3f}' for number in numbers.round(3) + 0.0)})"


def _verdict(text: str, right: bool) -> bool:
    print(f"   {text}: {'ok' if right else 'WRONG'}", flush=True)
    return right
