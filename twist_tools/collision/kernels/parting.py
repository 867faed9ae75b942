"""How far one of two parts must be shifted to come clear of the other."""

import cython
from cython.cimports.libc.math import INFINITY

from twist_tools.collision.kernels.clearance import QueryPointer, parts_gap
from twist_tools.collision.kernels.parts import placed_part
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.poses import SE3, se3_apply
from twist_tools.spatial.kernels.vectors import Vec3, vec_scale


@kernel
def shift_parts(query: QueryPointer, T: SE3, shift: Vec3) -> cython.bint:
    """Tell whether the first two parts are apart with the second at T, shifted in its own axes."""
    placed_part(query.scene, query.placement, 1).T.t = se3_apply(T, shift)
    return parts_gap(query, 0, 1, query.margins[query.scene.rules[1]]) > query.touch


@kernel
def parting_shift(query: QueryPointer, T: SE3, direction: Vec3, longest: float) -> float:
    """Return the first length, to 5 µm, at which a shift along `direction` parts two parts."""
    short: float = 0.0
    length: float = 1e-4
    while not shift_parts(query, T, vec_scale(length, direction)):
        if length >= longest:
            return INFINITY
        short, length = length, min(1.5 * length, longest)
    while length - short > 5e-6:
        middle: float = 0.5 * (short + length)
        if shift_parts(query, T, vec_scale(middle, direction)):
            length = middle
        else:
            short = middle
    return length + 5e-6
