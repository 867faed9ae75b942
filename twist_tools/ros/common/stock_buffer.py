"""A stock tf2_ros buffer behind the `Transforms` protocol."""

from numbers import Real
from typing import Any

from rclpy.duration import Duration
from rclpy.time import Time

from twist_tools.errors import InvalidInputError
from twist_tools.frames import TransformError
from twist_tools.ros.messages.geometry import stamp_ns, transform_pose
from twist_tools.spatial import FloatArray


class StockBuffer:
    """Looks up in a `tf2_ros.Buffer`, blocking for at most `timeout` each time."""

    def __init__(self, buffer: Any, timeout: Duration | float = 0.0) -> None:
        if not hasattr(buffer, "lookup_transform"):
            raise InvalidInputError(
                f"buffer is a {type(buffer).__name__}; expected a tf2_ros.Buffer or a FrameTree"
            )
        if not (isinstance(timeout, Duration) or (isinstance(timeout, Real) and timeout < 1e9)):
            raise InvalidInputError(f"timeout is {timeout!r}; expected seconds or a Duration")
        from tf2_ros import TransformException

        self._buffer = buffer
        self._timeout = timeout if isinstance(timeout, Duration) else Duration(seconds=timeout)
        self._failure = TransformException

    def lookup(self, target: str, source: str, stamp: int = 0) -> FloatArray:
        return transform_pose(self._ask(target, source, stamp).transform)

    def latest(self, target: str, source: str) -> int:
        return 0 if target == source else stamp_ns(self._ask(target, source, 0).header.stamp)

    def _ask(self, target: str, source: str, stamp: int) -> Any:
        if not (isinstance(target, str) and isinstance(source, str)):
            raise InvalidInputError(f"the frames are {target!r} and {source!r}; expected text")
        try:
            return self._buffer.lookup_transform(
                target.removeprefix("/"),
                source.removeprefix("/"),
                Time(nanoseconds=stamp),
                self._timeout,
            )
        except (self._failure, ValueError) as error:  # Time refuses a negative stamp
            raise TransformError(
                f"no transform from {source!r} to {target!r}: {str(error).strip(' .')}; check the "
                "names, that it is published on the same clock (use_sim_time), and tf_timeout"
            ) from None
