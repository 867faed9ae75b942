"""Which controller is meant, whether it can be driven, and the settings that it calls for."""

import posixpath
import time
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import NamedTuple

from rclpy.node import Node

from twist_tools.control import DriveSettings
from twist_tools.ros.clik_server.controller.directory import ControllerInfo, Directory
from twist_tools.ros.common.description import spin_until
from twist_tools.ros.common.parameters import was_given
from twist_tools.ros.messages.commands import TOPICS
from twist_tools.settings import Settings, setting
from twist_tools.urdf import Robot

POLL_PERIOD = 0.25  # s
DISCOVERY_TIME = 0.5  # s by which a manager may be found later than its controller
MANAGER_WAIT = 3.0  # s that the start-up waits for a manager, if it can do without one
RATES = (50, 1000)  # Hz


@dataclass(frozen=True)
class SelectionSettings(Settings):
    controller: str = setting(
        "",
        "The controller to command, or auto for the one that is active. It gives its own type, "
        "joints and rate. Empty: whatever subscribes to the output topic.",
    )


class Attachment(NamedTuple):
    """Where the commands go, and with which settings."""

    settings: DriveSettings
    topic: str
    controller: str
    """The name under which its action and its state are."""


class Selection:
    """After each `update`, either `problem` says why nothing can be driven, or it is empty."""

    def __init__(self, node: Node, choice: SelectionSettings, settings: DriveSettings) -> None:
        self.directory = Directory(node)
        self.problem = "the controller has not been found yet"
        self.is_lost = False
        """Whether a manager lists the attached controller as inactive."""
        self._node, self._given = node, settings
        self._is_auto = choice.controller == "auto"
        named = choice.controller.rstrip("/") if not self._is_auto else ""
        self._named = named and node.resolve_topic_name(named)
        self._seen_since: float | None = None  # when a subscriber without a manager was found
        self.attachment = self._attach(self._named, settings)

    @property
    def chooses(self) -> bool:
        """Whether the parameter `controller` is set."""
        return self._is_auto or bool(self._named)

    def find_ends(self, robot: Robot, base: str) -> tuple[str, str]:
        """Wait for the controller, and return the ends of its chain. Empty ones are left open."""
        began = time.monotonic()
        is_optional = not self._is_auto and len(robot.moving_ends(base or None)) == 1
        polled = [0.0]

        def found() -> ControllerInfo | bool:
            if (now := time.monotonic()) > polled[0] + 0.1:
                polled[0] = now
                self.directory.poll(self._namespaces([]), scan=True)
            info = self._choose([], robot.joints.keys(), whole=False)
            if isinstance(info, ControllerInfo) and info.joints:
                return info
            self.problem = info if isinstance(info, str) else f"{self._named} is not listed"
            return is_optional and now > began + MANAGER_WAIT

        info = spin_until(self._node, found, lambda: f"waiting for the controller: {self.problem}")
        return chain_ends(robot, base, info.joints) if info is not True else (base, "")

    def update(self, joints: tuple[str, ...], is_idle: bool) -> None:
        """Judge the controller of some joints. While idle, `attachment` may change."""
        subscribers = self._subscribers()
        info = self._choose(subscribers, joints, whole=True)
        listed = self.directory.controllers
        self.is_lost = any(c.name == self.attachment.controller and not c.active for c in listed)
        if isinstance(info, ControllerInfo):
            self.problem = self._unfit(info, joints)
            if not self.problem and is_idle:
                self.attachment = self._attach(info.name, self._settings_for(info))
        elif info:
            self.problem = info
        else:
            self.problem = self._unmanaged(subscribers)

    def poll(self, is_idle: bool) -> None:
        namespaces = list(map(posixpath.dirname, self._subscribers()))
        self.directory.poll(self._namespaces(namespaces), scan=is_idle)

    def active_list(self) -> str:
        active = [c.name for c in self.directory.controllers if c.active and c.command_type]
        return f"the active controllers that can be driven are: {', '.join(active) or 'none'}"

    def _subscribers(self) -> list[str]:
        """Return the other nodes that read the commands."""
        topic = self.attachment.topic
        endpoints = self._node.get_subscriptions_info_by_topic(topic) if topic else []
        names = [posixpath.join(e.node_namespace, e.node_name) for e in endpoints]
        return [name for name in names if name != self._node.get_fully_qualified_name()]

    def _namespaces(self, of_subscribers: list[str]) -> set[str]:
        own = posixpath.dirname(self._named) if self._named else self._node.get_namespace()
        return {own, *of_subscribers}

    def _choose(
        self, subscribers: list[str], joints: Collection[str], whole: bool
    ) -> ControllerInfo | str | None:
        """Return the controller, or why there is none, or None if no manager knows of one.

        `auto` wants one that has all of `joints` if `whole`, and otherwise has none but those.
        """
        listed = self.directory.controllers
        if not self._is_auto:
            names = [self._named, *subscribers] if self._named else subscribers
            found = sorted((c for c in listed if c.name in names), key=lambda c: not c.active)
            return found[0] if found else None
        active = [c for c in listed if c.active and c.command_type]
        fits = [
            c
            for c in active
            if c.joints
            and (set(joints) <= set(c.joints) if whole else set(c.joints) <= set(joints))
        ]
        if not self.directory.has_manager:
            return f"no controller manager answers in {self._node.get_namespace()}"
        if not (self.directory.is_complete and all(c.joints for c in active)):
            return "the controllers have not told their joints yet"
        if len(fits) == 1:
            return fits[0]
        count = "several active controllers have" if fits else "no active controller has"
        return f"{count} the arm's joints, so name one in `controller`; {self.active_list()}"

    def _unfit(self, info: ControllerInfo, joints: tuple[str, ...]) -> str:
        given, node = self._given, self._node
        if not info.active:
            return f"the controller {info.name} is inactive; {self.active_list()}"
        if not info.command_type:
            return f"{info.name} is a {info.kind}, which takes no trajectory, position or velocity"
        if info.command_type != given.command_type and (
            was_given(node, "command_type") or not self.chooses
        ):
            return (
                f"command_type is {given.command_type}, but {info.name} takes {info.command_type}"
            )
        if not info.joints:
            return f"{info.name} has not told its joints yet"
        if missing := [name for name in joints if name not in info.joints]:
            return f"{info.name} lacks the chain's {', '.join(missing)}"
        arrange = sorted if info.command_type == "trajectory" else list  # a trajectory has names
        if given.controller_joints and arrange(given.controller_joints) != arrange(info.joints):
            return (
                f"controller_joints is [{', '.join(given.controller_joints)}], but {info.name} "
                f"has [{', '.join(info.joints)}]"
            )
        return ""

    def _unmanaged(self, subscribers: list[str]) -> str:
        """A driver without ros2_control is taken on trust, once no manager has listed it."""
        topic, name = self.attachment.topic, self.attachment.controller
        offers_action = self._node.count_publishers(
            posixpath.join(name, "follow_joint_trajectory/_action/status")
        )
        if not (subscribers or offers_action):
            self._seen_since = None
            known = f"; {self.active_list()}" if self.directory.has_manager else ""
            return f"nothing subscribes to {topic}; set `controller`, or remap the topic{known}"
        self._seen_since = self._seen_since or time.monotonic()
        if time.monotonic() < self._seen_since + DISCOVERY_TIME or not self.directory.is_complete:
            return f"it is not known yet what kind of controller subscribes to {topic}"
        if self._given.command_type != "trajectory" and not self._given.controller_joints:
            return f"no controller manager lists {name}, so give its joints in controller_joints"
        return ""

    def _settings_for(self, info: ControllerInfo) -> DriveSettings:
        rate = self._given.rate
        if info.command_type != "trajectory" and info.rate:
            rate = min(max(info.rate, RATES[0]), RATES[1])
        return replace(
            self._given, command_type=info.command_type, controller_joints=info.joints, rate=rate
        )

    def _attach(self, controller: str, settings: DriveSettings) -> Attachment:
        _, own, controllers = TOPICS[settings.command_type]
        if self.chooses:
            return Attachment(settings, controller and f"{controller}/{controllers}", controller)
        topic = self._node.resolve_topic_name(own)
        return Attachment(settings, topic, controller or posixpath.dirname(topic))


def chain_ends(robot: Robot, base: str, joints: tuple[str, ...]) -> tuple[str, str]:
    """Return the links between which a controller's joints lie. A given base is kept."""
    if unknown := [name for name in joints if name not in robot.joints]:
        raise robot.error(f"it lacks the controller's {', '.join(unknown)}")
    above = {name: robot.ancestry(robot.joints[name].child)[0] for name in joints}
    links = max(above.values(), key=len)
    pending, beyond = [links[0]], []
    while pending:
        beyond.append(link := pending.pop())
        pending += [j.child for j in robot.joints_below(link) if j.child not in beyond]
    tools = [link for link in beyond if link.endswith("tool0")]
    tips = tools or [link for link in beyond if not robot.joints_below(link)]
    if len(tips) != 1:
        listed = ", ".join(map(repr, sorted(tips)[:12]))
        raise robot.error(f"name the tip link: beyond the controller's joints, it ends in {listed}")
    moved = [link for link in links if any(j.moves for j in robot.joints_above(link))]
    others = [link for link in moved if robot.joints_above(link)[0].name not in joints]
    first = robot.joints[min(above, key=lambda name: len(above[name]))]
    return base or (first.parent if others else ""), tips[0]
