"""When a trajectory passes its waypoints."""

import cython

from twist_tools.kinematics.kernels.search import squared_gap
from twist_tools.planning.kernels.spline import KNOT_STEP
from twist_tools.planning.paths.polyline import arc_lengths
from twist_tools.spatial.kernels.arrays import SINGLE, as_items, as_vector, new_items
from twist_tools.spatial.types import FloatArray


def passing_times(
    points: FloatArray, marks: FloatArray, waypoints: cython.int, window: cython.int
) -> tuple[FloatArray, FloatArray]:
    """Return the time (s) of each waypoint, and its distance along the control points.

    The motion lags its control points by half of the moving average, and a stop by all of it.
    """
    dof: cython.int = points.shape[1]
    rows = as_items(points, "points", dof, 0)
    mark, last = as_vector(marks, "marks", rows.count), rows.count - 1
    lengths = as_vector(arc_lengths(points), "lengths", rows.count)
    times, distances = new_items(SINGLE, waypoints, 0), new_items(SINGLE, waypoints, 0)
    k: cython.Py_ssize_t = 0
    for waypoint in range(waypoints):
        while k < last and mark.data[k] < waypoint - 1e-9:
            k += 1
        stands: cython.bint = k == last or squared_gap(rows.at(k), rows.at(k + 1), dof) == 0.0
        times.data[waypoint] = KNOT_STEP * (k + (1.0 if stands else 0.5) * (window + 1))
        distances.data[waypoint] = lengths.data[k]
    return times.array, distances.array
