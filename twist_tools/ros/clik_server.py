"""The node that solves IK for a URDF arm."""

from twist_tools.ros.description import DescriptionSettings, load_chain
from twist_tools.ros.goals import GoalResolver
from twist_tools.ros.ik_service import IKService, IKSettings
from twist_tools.ros.joint_states import JointStates
from twist_tools.ros.parameters import declare
from twist_tools.ros.runner import ToolNode
from twist_tools.ros.tf_source import TfSettings, open_tf_source


class ClikServer(ToolNode):
    def __init__(self) -> None:
        super().__init__("clik_server")
        description = declare(self, DescriptionSettings)
        ik_settings = declare(self, IKSettings)
        tf_settings = declare(self, TfSettings)
        chain = load_chain(self, description)
        tf = open_tf_source(self, tf_settings)
        goals = GoalResolver(self, tf, description.frame_prefix + chain.base)
        self._ik = IKService(self, ik_settings, chain, goals, JointStates(self, chain))

    def wind_down(self) -> bool:
        return self._ik.idle
