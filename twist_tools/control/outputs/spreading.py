"""From the chain's joints to the controller's."""

import cython

from twist_tools.planning.kernels.limits import numbers_in
from twist_tools.spatial.kernels.arrays import as_items, new_items
from twist_tools.spatial.types import FloatArray


def spread(values: FloatArray, dof: cython.int, base: FloatArray, places: list[int]) -> FloatArray:
    """Add the chain's values, or each row of them, to the start of `base`, and reorder that.

    Entry i goes to `places[i]`. NumPy's code for this would have left the cache at each step.
    """
    rows = as_items(values, "values", dof, 0)
    out, added = new_items(rows.count, len(places), 0), numbers_in(base)
    i: cython.int
    for i in range(len(places)):
        place: cython.int = places[i]
        for k in range(rows.length()):
            out.at(k)[place] = added[i] + (rows.at(k)[i] if i < dof else 0.0)
    return out.array
