"""The options that choose a transformed twist's axes, reference point and body."""

from dataclasses import dataclass

from twist_tools.errors import InvalidInputError
from twist_tools.frames.motion import change_of_view, relative_twist
from twist_tools.frames.types import Transforms
from twist_tools.settings import Settings, setting
from twist_tools.spatial import FloatArray

SUBTRACT = (
    "Give the target frame's own twist when it moves against the source. "
    "On by default for odometry only."
)


@dataclass(frozen=True)
class Conversion(Settings):
    """The axes always become the target's. These settings choose the point and the body."""

    mode: str = setting(
        "adjoint",
        "adjoint changes the axes and the reference point; rotate keeps the reference point.",
        choices=("adjoint", "rotate"),
    )
    input_point: str = setting(
        "", "The frame whose origin is the input's reference point. Empty: the input's own frame."
    )
    output_point: str = setting(
        "", "The frame whose origin is the output's reference point. Empty: the target frame."
    )
    source_frame: str = setting("", "The frame of input that names none.")
    subtract_frame_motion: bool = setting(False, SUBTRACT)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.mode == "rotate" and self.output_point:
            raise InvalidInputError(
                f"mode 'rotate' keeps the reference point, but output_point moves it to "
                f"{self.output_point!r}; use mode 'adjoint', or leave output_point empty"
            )

    def resolve(
        self, frames: Transforms, target: str, source: str, stamp: int, body: str = ""
    ) -> tuple[FloatArray, FloatArray | None]:
        """Return (T, V) such that the output is Ad(T) · input + V. V is None where it is zero.

        V is the target's twist relative to the body that the input describes: `body` if given, or
        else the frame at the input's reference point.
        """
        before = self.input_point or source
        after = before if self.mode == "rotate" else self.output_point or target
        T = change_of_view(frames, target, source, stamp, after, before)
        if self.subtract_frame_motion and frames.latest(target, body or before):
            return T, relative_twist(frames, target, body or before, stamp, point=after)
        return T, None
