"""The settings of whatever looks up live transforms."""

from dataclasses import dataclass

from twist_tools.settings import Settings, setting


@dataclass(frozen=True)
class TfSettings(Settings):
    tf_buffer: str = setting(
        "builtin",
        "What holds the transforms: the compiled frame tree, or the stock tf2_ros buffer.",
        choices=("builtin", "tf2_ros"),
    )
    max_tf_age: float = setting(
        2.0,
        "A moving transform not received for this long no longer counts as the latest (s).",
        limits=(0.001, 1e9),
    )
    tf_timeout: float = setting(
        0.1, "How long a message may wait for its transform (s).", limits=(0.0, 60.0)
    )
