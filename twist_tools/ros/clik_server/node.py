"""The node that solves IK for a URDF arm, and drives it."""

import sys

from twist_tools.collision import SceneSettings
from twist_tools.control import DriveSettings
from twist_tools.ros.clik_server.collector import collect_while_idle
from twist_tools.ros.clik_server.control_loop import SHUTDOWN, ClockSettings, ControlLoop
from twist_tools.ros.clik_server.controller.selection import Selection, SelectionSettings
from twist_tools.ros.clik_server.display.topics import Display
from twist_tools.ros.clik_server.goals import GoalResolver
from twist_tools.ros.clik_server.ik_service import IKService, IKSettings
from twist_tools.ros.clik_server.joint_states import JointStates
from twist_tools.ros.clik_server.live_scene import LiveScene
from twist_tools.ros.clik_server.loop_state import LoopState, StateSettings
from twist_tools.ros.clik_server.motion.adjustments import ADJUSTABLE, Adjustments
from twist_tools.ros.clik_server.motion.services import MotionServices
from twist_tools.ros.clik_server.moveit import MoveItSettings
from twist_tools.ros.clik_server.scene_service import SceneService
from twist_tools.ros.clik_server.streams import Streams, StreamSettings
from twist_tools.ros.common.description import DescriptionSettings, load_chain
from twist_tools.ros.common.intake import Intake
from twist_tools.ros.common.parameters import declare
from twist_tools.ros.common.runner import ToolNode
from twist_tools.ros.common.tf_source import TfSettings, open_tf_source

SWITCH_INTERVAL = 2e-4  # s for which a worker thread may keep the GIL from the control loop


class ClikServer(ToolNode):
    def __init__(self) -> None:
        super().__init__("clik_server")
        sys.setswitchinterval(SWITCH_INTERVAL)
        description = declare(self, DescriptionSettings, adjustable=ADJUSTABLE)
        ik_settings = declare(self, IKSettings)
        scene_settings = declare(self, SceneSettings, adjustable=ADJUSTABLE)
        tf_settings = declare(self, TfSettings)
        drive_settings = declare(self, DriveSettings, adjustable=ADJUSTABLE)
        clock_settings = declare(self, ClockSettings)
        stream_settings = declare(self, StreamSettings)
        state_settings = declare(self, StateSettings)
        moveit_settings = declare(self, MoveItSettings)
        moveit_settings.check_installed()
        selection = Selection(self, declare(self, SelectionSettings), drive_settings)
        chain = load_chain(self, description, selection.find_ends if selection.chooses else None)
        base, tip = (description.frame_prefix + link for link in (chain.base, chain.tip))
        tf = open_tf_source(self, tf_settings)
        joint_states = JointStates(self, chain)
        # A stop refuses the motions that wait for a transform, so the rest has its own resolver.
        frames = GoalResolver(self, tf, base)
        live = LiveScene(self, scene_settings, chain, frames, joint_states)
        self._loop = loop = ControlLoop(self, selection, clock_settings, chain, joint_states, live)
        self._ik = IKService(self, ik_settings, chain, frames, joint_states, live)
        self._intake = intake = Intake(self)
        self._scene = SceneService(intake, live, frames, joint_states, description.frame_prefix)
        goals = GoalResolver(self, tf, base)
        self._display = Display(self, live.scene, chain.base, description.frame_prefix)
        self._motions = MotionServices(self, intake, loop, goals, self._display.show_plan)
        Streams(self, stream_settings, loop, tf, goals, tip.removeprefix("/"))
        LoopState(self, state_settings, loop, goals.base_frame)
        Adjustments(self, loop.driver, self._ik)
        self._moveit = None
        if moveit_settings.moveit_group:
            from twist_tools.ros.clik_server.moveit.server import MoveItServer

            self._moveit = MoveItServer(
                self,
                moveit_settings.moveit_group,
                ik_settings,
                description.frame_prefix,
                intake=intake,
                loop=loop,
                live=live,
                frames=GoalResolver(self, tf, base),
                joint_states=joint_states,
                show=self._display.show_plan,
            )
        collect_while_idle(self, loop.driver)

    def wind_down(self) -> bool:
        at_rest = [self._loop.wind_down(), self._motions.wind_down(SHUTDOWN)]
        at_rest += [self._display.wind_down(), not self._moveit or self._moveit.wind_down()]
        return all(at_rest) and self._ik.idle and self._scene.idle and self._intake.wind_down()
