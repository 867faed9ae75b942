"""From the fields of a motion request to the driver's arguments."""

from collections.abc import Mapping
from typing import Any

from geometry_msgs.msg import Pose

from twist_tools.errors import InvalidInputError
from twist_tools.planning import Waypoint
from twist_tools.planning.waypoint import check_count
from twist_tools.ros.clik_server.goals import UNFILLED, checked_pose, read_pose
from twist_tools.ros.messages.geometry import pose_numbers
from twist_tools.spatial import FloatArray

MAX_FRAMES = 100  # different ones in a list of waypoints


def shared_options(request: Any) -> dict[str, Any]:
    """Return the options of both `move_to` and `move_through`."""
    return {
        "position_tolerance": request.position_tolerance,
        "orientation_tolerance": request.orientation_tolerance,
        "speed_scale": request.speed_scale or 1.0,
        "plan_only": request.plan_only,
    }


def pose_options(request: Any) -> dict[str, Any]:
    """Return the options of `move_to`."""
    return shared_options(request) | {
        "position_only": request.position_only,
        "allow_reconfigure": request.allow_reconfigure,
        "free_axis": request.free_axis or None,
        "tool": _tool(request.tool),
    }


def frames_of(request: Any) -> list[str]:
    """Return the frames that a list's poses are in."""
    check_count(len(request.waypoints))
    frames = list({_frame(request, entry): 0 for entry in request.waypoints if not entry.joints})
    if len(frames) > MAX_FRAMES:
        raise InvalidInputError(f"the waypoints are in more frames than the limit of {MAX_FRAMES}")
    return frames


def read_waypoints(request: Any, frames: Mapping[str, FloatArray]) -> list[Waypoint]:
    """Return a list's waypoints in the base frame, given T_base_frame for each of its frames."""
    tool, waypoints = _tool(request.tool), []
    for k, entry in enumerate(request.waypoints):
        try:
            own_tool = _tool(entry.tool)
            waypoint = Waypoint(
                _pose(request, entry, frames),
                joints=entry.joints or None,
                path=entry.path or None,
                blend=entry.blend,
                max_linear_speed=entry.max_linear_speed or None,
                max_angular_speed=entry.max_angular_speed or None,
                speed_scale=entry.speed_scale or 1.0,
                tool=tool if own_tool is None else own_tool,
                position_only=entry.position_only,
                free_axis=entry.free_axis or (not entry.joints and request.free_axis) or None,
            )
        except InvalidInputError as error:
            raise InvalidInputError(f"waypoint {k}: {error}") from None
        waypoints.append(waypoint)
    return waypoints


def _frame(request: Any, entry: Any) -> str:
    return str(entry.frame_id or request.header.frame_id).removeprefix("/")


def _pose(request: Any, entry: Any, frames: Mapping[str, FloatArray]) -> FloatArray | None:
    if not entry.joints:
        frame = _frame(request, entry)
        return frames[frame] @ read_pose(entry.pose, frame, entry.position_only, "pose")
    if pose_numbers(entry.pose) not in UNFILLED:
        raise InvalidInputError("it has both a pose and joints; expected one of them")
    return None


def _tool(pose: Pose) -> FloatArray | None:
    numbers = pose_numbers(pose)
    return None if numbers in UNFILLED else checked_pose(numbers, "tool")
