"""The bytes of a MarkerArray and of a Path. rclpy would hold the GIL for all of a large one."""

import struct
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from visualization_msgs.msg import Marker

from twist_tools import spatial
from twist_tools.ros.messages.wire import Writer
from twist_tools.spatial import FloatArray

NO_POINTS = np.empty((0, 3))

# A marker's fields after its points, all empty: colors, texture_resource, texture (stamp, frame,
# format, data), uv_coordinates, text, mesh_resource, mesh_file (name, data), and one flag.
EMPTY_TEXT, NONE = struct.pack("<I4x", 1), bytes(4)
MARKER_TAIL = b"".join(
    [NONE, EMPTY_TEXT, bytes(8), 2 * EMPTY_TEXT, 2 * NONE, 3 * EMPTY_TEXT, NONE, b"\0"]
)


class Drawing(NamedTuple):
    """The fields of a marker that is locked to its frame. Its stamp is 0, for the latest tf."""

    frame: str
    ns: str
    id: int
    type: int
    T_frame_marker: FloatArray
    scale: Sequence[float]
    rgba: Sequence[float]
    points: FloatArray = NO_POINTS


def _write_pose(out: Writer, T: FloatArray) -> None:
    out.add(8, T[:3, 3].tobytes() + spatial.quat_xyzw(T).tobytes())


def encode_markers(frame: str, drawings: Sequence[Drawing]) -> bytes:
    """Return a MarkerArray that first deletes all markers, and then adds these."""
    out = Writer()
    out.count(1 + len(drawings))
    eraser = Drawing(frame, "", 0, 0, np.eye(4), (0.0,) * 3, (0.0,) * 4)
    for drawing in eraser, *drawings:
        action = Marker.DELETEALL if drawing is eraser else Marker.ADD
        out.header(drawing.frame)
        out.text(drawing.ns.encode(errors="replace").decode())
        out.add(4, struct.pack("<3i", drawing.id, drawing.type, action))
        _write_pose(out, drawing.T_frame_marker)
        out.add(8, struct.pack("<3d4f8x?", *drawing.scale, *drawing.rgba, True))
        out.count(len(drawing.points))
        if len(drawing.points):
            out.add(8, drawing.points.tobytes())
        out.add(4, MARKER_TAIL)
    return out.message()


def encode_path(frame: str, poses: FloatArray) -> bytes:
    """Return a Path through a stack of poses. Its stamps are 0, for the latest tf."""
    out = Writer()
    out.header(frame)
    out.count(len(poses))
    for T in poses:
        out.header(frame)
        _write_pose(out, T)
    return out.message()
