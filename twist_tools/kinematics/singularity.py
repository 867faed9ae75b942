"""How near an arm, or the Euler angles that describe its tip, are to a singularity."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from twist_tools import spatial
from twist_tools.spatial import FloatArray

RANK_TOLERANCE = 1e-3


@dataclass(frozen=True, eq=False)
class SingularityReport:
    """Figures of the `LOCAL_WORLD_ALIGNED` Jacobian; for a stack, each has one entry an item.

    An arm of n joints has min(n, 6) singular values, so a short arm is not always singular.
    """

    singular_values: FloatArray
    """From the largest down."""

    manipulability: Any
    """Their product (Yoshikawa, 1985)."""

    condition_number: Any
    """The largest over the smallest."""

    weakest_direction: FloatArray
    """The unit twist (v, ω), in the base's axes, that goes with the smallest."""

    arm_singular: Any
    """Whether the arm has lost a direction: with lengths in units of its own size, the
    condition number is over 1000."""

    euler_determinant: Any
    """det E of the Euler angles."""

    representation_singular: Any
    """Whether the Euler angles are at gimbal lock, which says nothing about the arm."""


def report_singularity(J: FloatArray, scaled: FloatArray, E: FloatArray) -> SingularityReport:
    """Report on a Jacobian, its unitless singular values, and an Euler rate matrix."""
    directions, values, _ = np.linalg.svd(J, full_matrices=False)
    determinant = np.linalg.det(E)
    with np.errstate(divide="ignore", invalid="ignore"):
        condition_number = np.fmin(values[..., 0] / values[..., -1], np.inf)
    return SingularityReport(
        values,
        values.prod(axis=-1),
        condition_number,
        directions[..., -1],
        _plain(scaled[..., -1] <= RANK_TOLERANCE * scaled[..., 0]),
        determinant,
        _plain(np.abs(determinant) < spatial.GIMBAL_LOCK),
    )


def _plain(flags: Any) -> Any:
    return flags if flags.ndim else bool(flags)
