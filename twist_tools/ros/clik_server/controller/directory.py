"""What ros2_control's controller managers say of their controllers."""

import posixpath
import time
from collections.abc import Callable, Collection
from functools import partial
from typing import Any, NamedTuple

from controller_manager_msgs import msg
from controller_manager_msgs.srv import ListControllers
from lifecycle_msgs.msg import State
from rcl_interfaces.srv import GetParameters
from rclpy.node import Node

from twist_tools.ros.common.description import LATCHED

REPLY_TIMEOUT = 1.0  # s after which a request counts as lost
LIST_TYPE = "controller_manager_msgs/srv/ListControllers"
FORWARD_TYPES = ("ForwardCommandController", "JointGroupPosition", "JointGroupVelocity")


class ControllerInfo(NamedTuple):
    name: str
    """With its namespace."""
    kind: str
    """Its plugin's type."""
    active: bool
    command_type: str
    """One of the three, or empty if it takes none of them."""
    joints: tuple[str, ...]
    """In its order; empty until they are known."""
    rate: int
    """Hz; 0 if it is not known."""


def command_type_of(state: Any) -> str:
    """Return which command type a listed controller takes, if any."""
    if "TrajectoryController" in state.type:
        return "trajectory"
    interfaces = {name.rpartition("/")[2] for name in state.required_command_interfaces}
    is_forward = any(part in state.type for part in FORWARD_TYPES)
    return interfaces.pop() if is_forward and interfaces in ({"position"}, {"velocity"}) else ""


class Directory:
    """`listeners` are called with each controller's name when a manager announces it inactive."""

    def __init__(self, node: Node) -> None:
        self.listeners: list[Callable[[str], None]] = []
        self._node = node
        self._managers: set[str] = set()
        self._lists: dict[str, list[Any]] = {}  # by manager
        self._parameters: dict[tuple[str, str], Any] = {}  # by node and name
        self._clients: dict[str, Any] = {}
        self._asked: dict[str, tuple[float, Any]] = {}

    def poll(self, namespaces: Collection[str], scan: bool) -> None:
        """Ask each manager in some namespaces. With `scan`, look for new ones first."""
        if scan:
            found = {
                posixpath.dirname(name)
                for name, types in self._node.get_service_names_and_types()
                if LIST_TYPE in types and name.endswith("/list_controllers", 2)
            }
            for manager in found - self._managers:
                if posixpath.dirname(manager) in namespaces:
                    self._add(manager)
        for manager in self._managers:
            self._list(manager)

    @property
    def is_complete(self) -> bool:
        """Whether every manager that is there has answered."""
        return all(m in self._lists or not self._is_there(m) for m in self._managers)

    @property
    def has_manager(self) -> bool:
        return bool(self._lists)

    @property
    def controllers(self) -> list[ControllerInfo]:
        return [self._info(manager, s) for manager, states in self._lists.items() for s in states]

    def _info(self, manager: str, state: Any) -> ControllerInfo:
        name = posixpath.join(posixpath.dirname(manager), state.name)
        joints = self._parameters.get((name, "joints"))
        rate = self._parameters.get((manager, "update_rate"))
        return ControllerInfo(
            name,
            state.type,
            state.state == "active",
            command_type_of(state),
            tuple(joints.string_array_value) if joints else (),
            getattr(state, "update_rate", rate.integer_value if rate else 0),
        )

    def _is_there(self, manager: str) -> bool:
        return bool(self._clients[f"{manager}/list_controllers"].service_is_ready())

    def _add(self, manager: str) -> None:
        self._managers.add(manager)
        if activity := getattr(msg, "ControllerManagerActivity", None):  # from Jazzy on
            told = partial(self._note_activity, manager)
            self._node.create_subscription(activity, f"{manager}/activity", told, LATCHED)

    def _note_activity(self, manager: str, message: Any) -> None:
        """This comes at every switch, which polling would miss if it is soon undone."""
        for entry in message.controllers:
            if entry.state.id != State.PRIMARY_STATE_ACTIVE:
                for listener in self.listeners:
                    listener(posixpath.join(posixpath.dirname(manager), entry.name))
        self._asked.pop(f"{manager}/list_controllers", None)
        self._list(manager)

    def _list(self, manager: str) -> None:
        take = partial(self._take_list, manager)
        if not self._ask(ListControllers, f"{manager}/list_controllers", {}, take):
            self._lists.pop(manager, None)

    def _take_list(self, manager: str, reply: Any) -> None:
        before = {state.name: state for state in self._lists.get(manager, [])}
        self._lists[manager] = list(reply.controller)
        for state in reply.controller:
            name = posixpath.join(posixpath.dirname(manager), state.name)
            if before.get(state.name) != state:  # it may have been configured anew
                self._parameters.pop((name, "joints"), None)
            if command_type_of(state):
                self._fetch(name, "joints")
            if not hasattr(state, "update_rate"):  # Humble
                self._fetch(manager, "update_rate")

    def _fetch(self, node: str, parameter: str) -> None:
        def take(reply: Any) -> None:
            if reply.values:
                self._parameters[node, parameter] = reply.values[0]

        if (node, parameter) not in self._parameters:
            self._ask(GetParameters, f"{node}/get_parameters", {"names": [parameter]}, take)

    def _ask(self, kind: Any, service: str, fields: Any, take: Callable[[Any], None]) -> bool:
        """Send a request unless one is under way. Return whether the service is there."""
        if service not in self._clients:
            self._clients[service] = self._node.create_client(kind, service)
        client = self._clients[service]
        if not client.service_is_ready():
            return False
        sent, future = self._asked.get(service, (0.0, None))
        if future and not future.done():
            if time.monotonic() < sent + REPLY_TIMEOUT:
                return True
            client.remove_pending_request(future)
        future = client.call_async(kind.Request(**fields))
        future.add_done_callback(lambda done: take(done.result()))
        self._asked[service] = (time.monotonic(), future)
        return True
