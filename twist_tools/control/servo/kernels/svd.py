"""The Jacobian's singular values, by one-sided Jacobi rotations (Hestenes, 1958).

It starts from the last step's vectors, so one sweep is usually enough (Maciejewski and Klein,
"The singular value decomposition: computation and applications to robotics", 1989).
"""

from typing import Any

import cython
from cython.cimports.libc.math import copysign, fabs, sqrt

from twist_tools.control.servo.kernels.programme import SquareArray
from twist_tools.kinematics.kernels.arm import ColumnArray, Columns, JointArray
from twist_tools.kinematics.kernels.damped import six_dot
from twist_tools.planning.kernels.limits import columns_apply
from twist_tools.spatial.kernels.decorator import kernel
from twist_tools.spatial.kernels.motion import Vec6, six_add_scaled, six_scale

SETTLED_TURN = cython.declare(cython.double, 0.01)  # rad; what is left after it is its square
ROUNDING = cython.declare(cython.double, 1e-6)  # a value under this has no left vector to speak of

# J vₖ = images[k], which are orthogonal and have the lengths `values`. V has each vₖ as a row.
Decomposition: Any = cython.struct(V=SquareArray, images=ColumnArray, values=JointArray)
DecompositionPointer: Any = cython.typedef(cython.pointer(Decomposition))


@kernel
def reset_decomposition(svd: DecompositionPointer, n: cython.int) -> cython.void:
    for i in range(n * n):
        svd.V[i] = i % (n + 1) == 0


@kernel
def rotate_pair(svd: DecompositionPointer, n: cython.int, j: cython.int, k: cython.int) -> float:
    """Make two images orthogonal. Return the tangent of the turn, or 0 if both are negligible."""
    a, b = svd.images[j], svd.images[k]
    aa, bb, ab = six_dot(a, a), six_dot(b, b), six_dot(a, b)
    if fabs(ab) < 1e-14:
        return 0.0
    half = 0.5 * (bb - aa)
    tangent = ab / (half + copysign(sqrt(half * half + ab * ab), half))
    cosine = 1.0 / sqrt(1.0 + tangent * tangent)
    svd.images[j] = six_scale(cosine, six_add_scaled(a, -tangent, b))
    svd.images[k] = six_scale(cosine, six_add_scaled(b, tangent, a))
    v, w = cython.address(svd.V[j * n]), cython.address(svd.V[k * n])
    for i in range(n):
        v[i], w[i] = cosine * (v[i] - tangent * w[i]), cosine * (w[i] + tangent * v[i])
    return fabs(tangent) if aa + bb > 1e-6 else 0.0


@kernel
def decompose(svd: DecompositionPointer, J: Columns, n: cython.int) -> cython.void:
    for k in range(n):
        svd.images[k] = columns_apply(J, n, svd.V + k * n)
    for _ in range(12):
        turn = 0.0
        for apart in range(1, n):  # pairs in this order seldom wait for one another
            for j in range(n - apart):
                turn = max(turn, rotate_pair(svd, n, j, j + apart))
        if turn < SETTLED_TURN:
            break
    for k in range(n):
        svd.values[k] = sqrt(six_dot(svd.images[k], svd.images[k]))


@kernel
def left_vector(svd: DecompositionPointer, k: cython.int) -> Vec6:
    return six_scale(1.0 / max(svd.values[k], ROUNDING), svd.images[k])
