"""The parameters that `ros2 param set` may change while the node runs."""

from dataclasses import asdict, fields
from typing import Any

from rcl_interfaces.msg import SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from twist_tools import spatial
from twist_tools.collision import SceneSettings
from twist_tools.control import Driver
from twist_tools.errors import InvalidInputError
from twist_tools.planning import LimitSettings
from twist_tools.ros.clik_server.ik_service import IKService
from twist_tools.ros.common.description import DescriptionSettings

TOOL = ("tool_xyz", "tool_rpy")
ADJUSTABLE = (*(entry.name for entry in fields(LimitSettings)), *TOOL, "padding")


class Adjustments:
    """Checks all the values of one call, and only then passes them on."""

    def __init__(self, node: Node, driver: Driver, ik: IKService) -> None:
        self._driver, self._ik = driver, ik
        self._values = {name: node.get_parameter(name).value for name in ADJUSTABLE}
        self._flange = driver.chain.with_tool(spatial.inverse(driver.chain.tool))
        node.add_on_set_parameters_callback(self._on_set)

    def _on_set(self, parameters: list[Parameter]) -> SetParametersResult:
        try:
            if given := {p.name: p.value for p in parameters if p.name in ADJUSTABLE}:
                self._apply(given)
        except InvalidInputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _apply(self, given: dict[str, Any]) -> None:
        values, driver = self._values | given, self._driver
        limits = LimitSettings.from_parameters(values)
        padding = SceneSettings.from_parameters(values).padding
        chain = driver.chain
        if given.keys() & TOOL:
            chain = self._flange.with_tool(DescriptionSettings.from_parameters(values).tool())
            self._ik.use_chain(chain)
        if driver.scene and given.keys() & {*TOOL, "padding"}:
            driver.scene.adjust(chain, padding)
        driver.adjust(chain, **asdict(limits))
        self._values = values
