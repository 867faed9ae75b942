"""MoveIt's error codes."""

from collections.abc import Iterator
from contextlib import contextmanager

from moveit_msgs.msg import Constraints, MoveItErrorCodes

from twist_tools.errors import InvalidInputError, TwistToolsError

CONSTRAINTS = [f"{kind}_constraints" for kind in ("joint", "position", "orientation", "visibility")]


class MoveItError(TwistToolsError):
    """Why a request is refused. `code` is the name of a constant of MoveItErrorCodes."""

    def __init__(self, code: str, text: str) -> None:
        super().__init__(text)
        self.code = code


@contextmanager
def refusing_as(code: str) -> Iterator[None]:
    """Give an error code to any bad input that is found in a `with` block."""
    try:
        yield
    except InvalidInputError as error:
        raise MoveItError(code, str(error)) from None


def error_code(code: str, text: str = "") -> MoveItErrorCodes:
    message = MoveItErrorCodes(val=getattr(MoveItErrorCodes, code))
    if hasattr(message, "message"):  # after Humble
        message.message, message.source = text, "clik_server"
    return message


def refuse_constraints(constraints: Constraints) -> None:
    if given := [field for field in CONSTRAINTS if getattr(constraints, field)]:
        raise MoveItError("INVALID_GOAL_CONSTRAINTS", f"{' and '.join(given)} are not supported")
