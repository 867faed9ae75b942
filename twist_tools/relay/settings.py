"""The parameters of one input of `twist_transformer`, and the combinations that it refuses."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from twist_tools.errors import InvalidInputError
from twist_tools.frames.conversion import SUBTRACT, Conversion
from twist_tools.relay.kinds import IMU, KINDS, ODOMETRY, TF, WRENCH, MessageKind
from twist_tools.settings import Settings, setting


@dataclass(frozen=True)
class InputNames(Settings):
    inputs: tuple[str, ...] = setting(
        (), "The names of several inputs. Each has these parameters under its name."
    )


@dataclass(frozen=True)
class InputSettings(Settings):
    target_frames: tuple[str, ...] = setting((), "The frames to republish in. Required.")
    input_topic: str = setting("", "The topic to read. Empty: the one of the message_type.")
    output_topics: tuple[str, ...] = setting(
        (), "One topic for each target. Empty: <frame>/twist, <frame>/odom and so on."
    )
    message_type: str = setting("twist_stamped", "The type of the input.", choices=(*KINDS, "tf"))
    measured: bool = setting(
        False, "For twist and twist_stamped: zero is no stop, and NaN means not measured."
    )
    child_frame: str = setting(
        "", "For odometry and poses: the frame whose pose it is, whatever the message says."
    )
    origin: str = setting(
        "input",
        "start puts parent_frame at the first target's first pose; start_level keeps z up.",
        choices=("input", "start", "start_level"),
    )
    publish_tf: bool = setting(False, "For odometry: also broadcast the target's pose on /tf.")
    twist_from_pose: bool = setting(False, "For odometry: find the twist from successive poses.")
    velocity_window: float = setting(
        0.1,
        "The time over which a twist, or an IMU's angular acceleration, is fitted (s).",
        limits=(0.001, 10.0),
    )
    gyro_topic: str = setting("", "An Imu topic to take the angular velocity from.")
    linear_scale: tuple[float, ...] = setting(
        (1.0,), "Factor on the input's linear part: one, or one for each axis."
    )
    angular_scale: tuple[float, ...] = setting(
        (1.0,), "Factor on the input's angular part: one, or one for each axis."
    )
    time_offset: float = setting(0.0, "Added to the input's stamps (s).", limits=(-2e9, 2e9))
    queue_size: int = setting(
        1000, "How many messages may wait for each target's transform.", limits=(1, 100_000)
    )


@dataclass(frozen=True)
class OdometryConversion(Conversion):
    subtract_frame_motion: bool = setting(True, SUBTRACT)


@dataclass(frozen=True)
class Input:
    """One input's checked parameters. `name` is empty for the only input of a node."""

    name: str
    settings: InputSettings
    conversion: Conversion

    def __post_init__(self) -> None:
        try:
            self.conversion.check(self.output_kind.transform)
            for is_wrong, text in self._rules():
                if is_wrong:
                    raise InvalidInputError(text)
        except InvalidInputError as error:
            raise InvalidInputError(f"{self.name}: {error}".removeprefix(": ")) from None

    @property
    def kind(self) -> MessageKind:
        return KINDS.get(self.settings.message_type, TF)

    @property
    def output_kind(self) -> MessageKind:
        return self.kind if self.kind.transform else ODOMETRY

    @property
    def targets(self) -> tuple[str, ...]:
        return tuple(frame.strip().removeprefix("/") for frame in self.settings.target_frames)

    @property
    def topic(self) -> str:
        return self.settings.input_topic or self._under_name(self.kind.topic)

    @property
    def output_topics(self) -> tuple[str, ...]:
        last = self.output_kind.topic
        derived = (self._under_name(f"{as_topic(frame)}/{last}") for frame in self.targets)
        return self.settings.output_topics or tuple(derived)

    @property
    def is_command(self) -> bool:
        """Whether all zeros is a stop, and NaN an error."""
        settings = self.settings
        measured = settings.measured or settings.gyro_topic or self.conversion.subtract_frame_motion
        return self.kind.can_command and not measured

    @property
    def fits_twist(self) -> bool:
        return self.settings.twist_from_pose or self.kind.transform is None

    @property
    def is_scaled(self) -> bool:
        return {*self.settings.linear_scale, *self.settings.angular_scale} != {1.0}

    def _under_name(self, topic: str) -> str:
        return f"{self.name}/{topic}" if self.name and topic[0] != "/" else topic

    def _rules(self) -> list[tuple[object, str]]:
        """Return each refusal, after whether it applies."""
        settings, conversion, kind, targets = (
            self.settings,
            self.conversion,
            self.kind,
            self.targets,
        )
        name, topics = settings.message_type, settings.output_topics
        has_pose = self.output_kind is ODOMETRY
        pose_options = {
            "publish_tf": settings.publish_tf,
            "twist_from_pose": settings.twist_from_pose,
            "child_frame": settings.child_frame,
            "origin": settings.origin != "input",
        }
        pose_option = next(filter(pose_options.get, pose_options), None)
        return [
            (
                not targets or not all(targets) or "," in "".join(targets),
                f"target_frames is {list(settings.target_frames)}; "
                "expected the names of one or more frames, as in [base_link, odom]",
            ),
            (
                topics and len(topics) != len(targets),
                f"output_topics has {len(topics)} entries and target_frames {len(targets)}; "
                "expected one topic for each frame",
            ),
            (
                pose_option and not has_pose,
                f"{pose_option} needs a pose, so message_type must be 'odometry' or a pose's",
            ),
            (
                settings.publish_tf and len(targets) > 1,
                "publish_tf takes one target frame: with more, the robot would have two parents",
            ),
            (
                kind in (WRENCH, IMU) and settings.gyro_topic,
                f"gyro_topic is for twists and accelerations; leave it out for {name}",
            ),
            (
                name == "twist" and not conversion.source_frame,
                "a Twist names no frame; set source_frame",
            ),
            (
                name.startswith("pose") and not (settings.child_frame or conversion.source_frame),
                "a pose does not name the frame that it is the pose of; set child_frame",
            ),
            (
                kind is TF and not conversion.parent_frame,
                "message_type 'tf' needs parent_frame: the frame that the targets move against",
            ),
            (
                kind is TF
                and (settings.publish_tf or settings.input_topic or settings.child_frame),
                "message_type 'tf' reads /tf; leave out publish_tf, input_topic and child_frame",
            ),
            (
                self.fits_twist
                and (conversion.linear_axes or conversion.angular_axes or self.is_scaled),
                "a twist that is found from poses has no other axes or scale; leave those out",
            ),
            (
                {len(settings.linear_scale), len(settings.angular_scale)} - {1, 3},
                "linear_scale and angular_scale each take one number or three",
            ),
        ]


def read_inputs(declare: Callable[[Any, str], Any]) -> list[Input]:
    """Return every input. `declare(kind, name)` reads a `Settings` class from under a name.

    There, a parameter that is not given has the value that it has at the top level.
    """
    names = declare(InputNames, "").inputs
    for name in names:
        if not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII) or names.count(name) > 1:
            raise InvalidInputError(
                f"inputs has {name!r}; expected different names of letters, digits and underscores"
            )
    inputs = []
    for name in "", *names:
        settings = declare(InputSettings, name)
        kind = KINDS.get(settings.message_type, TF)
        has_pose = kind is ODOMETRY or kind.transform is None
        conversion = declare(OdometryConversion if has_pose else Conversion, name)
        if name or not names:
            inputs.append(Input(name, settings, conversion))
    return inputs


def check_topics(inputs: list[Input], resolve: Callable[[str], str]) -> None:
    """Refuse an output that shares its topic with its own input, or with another output."""
    outputs: dict[str, str] = {}
    for given in inputs:
        owner = f" of {given.name!r}" if given.name else ""
        sources = filter(None, (given.topic, given.settings.gyro_topic))
        feeds = dict.fromkeys(map(resolve, sources), "the input, which it would feed")
        for target, topic in zip(given.targets, map(resolve, given.output_topics), strict=True):
            if user := feeds.get(topic) or outputs.get(topic):
                raise InvalidInputError(
                    f"the output for {target!r}{owner}, {topic}, is also {user}; "
                    "name another in output_topics"
                )
            outputs[topic] = f"the output for {target!r}{owner}"


def as_topic(frame: str) -> str:
    """Return a frame's name as a valid relative topic that is not hidden."""
    tokens = [re.sub("[^A-Za-z0-9]+", "_", token) for token in frame.split("/") if token]
    return "/".join(t if t[0].isalpha() else f"frame_{t.lstrip('_')}" for t in tokens)
