"""The parameters of `twist_transformer`, and the combinations that it refuses."""

import re
from dataclasses import dataclass

from twist_tools.errors import InvalidInputError
from twist_tools.frames.conversion import SUBTRACT, Conversion
from twist_tools.ros.messages.message_kinds import KINDS
from twist_tools.settings import Settings, setting


@dataclass(frozen=True)
class TransformerSettings(Settings):
    target_frames: tuple[str, ...] = setting((), "The frames to republish in. Required.")
    output_topics: tuple[str, ...] = setting(
        (), "One topic for each target. Empty: <frame>/twist, <frame>/odom or <frame>/wrench."
    )
    message_type: str = setting(
        "twist_stamped", "The type of the input and the outputs.", choices=tuple(KINDS)
    )
    publish_tf: bool = setting(False, "For odometry: also broadcast the target's pose on /tf.")
    queue_size: int = setting(
        1000, "How many messages may wait for each target's transform.", limits=(1, 100_000)
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        targets = tuple(frame.strip().removeprefix("/") for frame in self.target_frames)
        if not targets or not all(targets) or "," in "".join(targets):
            raise InvalidInputError(
                f"target_frames is {list(self.target_frames)}; "
                "expected the names of one or more frames, as in [base_link, odom]"
            )
        object.__setattr__(self, "target_frames", targets)
        if self.output_topics and len(self.output_topics) != len(targets):
            raise InvalidInputError(
                f"output_topics has {len(self.output_topics)} entries and target_frames "
                f"{len(targets)}; expected one topic for each frame"
            )
        if self.publish_tf and self.message_type != "odometry":
            raise InvalidInputError("publish_tf needs a pose, so message_type must be 'odometry'")
        if self.publish_tf and len(targets) > 1:
            raise InvalidInputError(
                "publish_tf takes one target frame: with more, the robot would have two parents"
            )

    @property
    def topics(self) -> tuple[str, ...]:
        last = KINDS[self.message_type].topic
        return self.output_topics or tuple(f"{as_topic(f)}/{last}" for f in self.target_frames)

    def check(self, conversion: Conversion) -> None:
        """Refuse options that mean nothing for the type of message."""
        moves_point = (
            conversion.mode == "rotate" or conversion.input_point or conversion.output_point
        )
        if self.message_type == "odometry" and moves_point:
            raise InvalidInputError(
                "odometry's twist is by definition in its child frame, at that frame's origin; "
                "leave out mode 'rotate', input_point and output_point"
            )
        if self.message_type == "wrench_stamped" and conversion.subtract_frame_motion:
            raise InvalidInputError(
                "subtract_frame_motion is for twists; leave it out for wrenches"
            )
        if self.message_type == "twist" and not conversion.source_frame:
            raise InvalidInputError("a Twist names no frame; set source_frame")


@dataclass(frozen=True)
class OdometryConversion(Conversion):
    subtract_frame_motion: bool = setting(True, SUBTRACT)


def as_topic(frame: str) -> str:
    """Return a frame's name as a valid relative topic that is not hidden."""
    tokens = [re.sub("[^A-Za-z0-9]+", "_", token) for token in frame.split("/") if token]
    return "/".join(t if t[0].isalpha() else f"frame_{t.lstrip('_')}" for t in tokens)
