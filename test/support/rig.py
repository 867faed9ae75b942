"""clik_server and sim_arm as processes, with a probe that talks to them and records them."""

import threading
from contextlib import contextmanager

import numpy as np
from action_msgs.msg import GoalStatusArray
from control_msgs.msg import JointJog
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger
from twist_tools_msgs.msg import LoopStatus
from twist_tools_msgs.srv import MoveToPose

from support.robots import ARMS
from twist_tools import Status, spatial
from twist_tools.ros.common.description import LATCHED
from twist_tools.ros.messages.commands import TOPICS
from twist_tools.ros.messages.geometry import pose_stamped

BENT = (0.3, 0.5, 1.0, -0.4, 0.8, 0.2)  # for the demo arm

# A loaded machine may hold any process up for longer than the defaults allow.
PATIENT = {
    "joint_state_timeout": 2.0,
    "max_clock_offset": 2.0,
    "max_tracking_error": 3.0,
    "stream_timeout": 0.5,
}


class Rig:
    """`both` are parameters for both nodes, `arm` for sim_arm, and the rest for clik_server."""

    def __init__(self, start, probe, name="demo", both=None, arm=None, **parameters):
        self.start = start
        self.chain = ARMS[name].chain()
        both = ARMS[name].parameters | (both or {})
        command_type = both.get("command_type", "trajectory")
        if command_type != "trajectory":
            both.setdefault("controller_joints", self.chain.joint_names[::-1])
        self.arm_parameters = both | ({"initial_positions": BENT} if name == "demo" else {})
        self.arm_parameters |= arm or {}
        self.server = start("clik_server", both | PATIENT | parameters)
        self.arm = start("sim_arm", self.arm_parameters)
        self.connect(probe, name)
        self.wait_until_ready()
        self.command_subscription = probe.create_subscription(
            *TOPICS[command_type][:2], self.commands.append, 1000
        )
        if command_type == "trajectory":  # a goal goes by the controller's action
            goals = "/sim_arm/follow_joint_trajectory/_action/status"
            probe.create_subscription(GoalStatusArray, goals, self.commands.append, LATCHED)

    @classmethod
    def around(cls, server, probe, name):
        """Return one for a clik_server that is already started, on an arm of any kind."""
        rig = cls.__new__(cls)
        rig.server = server
        rig.connect(probe, name)
        return rig

    def connect(self, probe, name):
        self.probe, self.commands = probe, []
        self.chain, self.oracle = ARMS[name].chain(), ARMS[name].oracle()
        self.states = probe.collect(JointState, "/joint_states", 1)
        self.statuses = probe.collect(LoopStatus, "/clik_server/status")
        self.mover = probe.connect(MoveToPose, "/clik_server/move_to_pose")
        self.stopper = probe.connect(Trigger, "/clik_server/stop")

    def wait_until_ready(self):
        """Wait until the server gets as far as planning a goal, which is one out of reach."""
        self.wait_for_refusal(Status.OUT_OF_REACH)
        self.probe.wait_for(lambda: self.statuses, "a status")

    def wait_for_refusal(self, status, words=""):
        far, messages = spatial.pose([100, 0, 0]), set()

        def is_refused():
            reply = self.move(far)
            messages.add(reply.message)
            self.probe.spin_for(0.05)
            return reply.status == status and words in reply.message

        try:
            self.probe.wait_for(is_refused, f"{status.name}: {words}")
        except TimeoutError:
            print("the replies were:", messages)
            raise

    def q(self):
        """Return the chain's positions, from a joint state that comes after this call."""
        count = len(self.states)
        self.probe.wait_for(lambda: len(self.states) > count + 1, "joint states")
        state = self.states[-1]
        return np.array([state.position[state.name.index(n)] for n in self.chain.joint_names])

    def pose(self):
        return self.oracle.pose(self.q())

    def shifted(self, *xyz):
        """Return the tool's pose, moved in the base's axes."""
        return spatial.pose(xyz) @ self.pose()

    def send(self, T, frame="", **fields):
        return self.mover.call_async(MoveToPose.Request(goal=pose_stamped(T, frame), **fields))

    def move(self, T, frame="", **fields):
        return self.probe.result(self.send(T, frame, **fields))

    def stop(self):
        return self.probe.call(self.stopper, Trigger.Request())

    @contextmanager
    def streaming(self, message):
        """Publish a stream's message at 100 Hz, from a thread, so that no wait here is silence.

        It may be a function that returns each message.
        """
        make = message if callable(message) else lambda: message
        kind = type(make())
        topic = {PoseStamped: "target_pose", JointJog: "joint_jog"}.get(kind, "twist_command")
        publisher = self.probe.create_publisher(kind, f"/clik_server/{topic}", 1)
        done = threading.Event()

        def publish():
            while not done.wait(0.01):
                publisher.publish(make())

        thread = threading.Thread(target=publish)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def wait_for_state(self, state):
        count = len(self.statuses)
        self.probe.wait_for(
            lambda: self.statuses[count:] and self.statuses[-1].state == state, state
        )
        return self.statuses[-1]

    def wait_for_travel(self, distance):
        start = self.pose()[:3, 3]
        self.probe.wait_for(lambda: np.linalg.norm(self.pose()[:3, 3] - start) > distance, "motion")

    def assert_still_and_quiet(self):
        """Wait for the arm to come to rest, and see that it stays so and gets no commands."""
        if self.server.popen.poll() is None:
            self.wait_for_state("idle")
        self.probe.wait_for(lambda: abs(self.q() - self.q()).max() < 1e-7, "the arm to rest")
        self.probe.spin_for(0.2)
        q, count = self.q(), len(self.commands)
        self.probe.spin_for(0.3)
        assert len(self.commands) == count
        np.testing.assert_allclose(self.q(), q, atol=1e-6)
