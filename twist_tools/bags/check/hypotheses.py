"""Explanations of one part of a twist, and the simplest of those that fit about equally well."""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from twist_tools.bags.check.moments import Moments
from twist_tools.spatial import FloatArray

SIGNS = np.array(list(product([1.0, -1.0], repeat=3)))
UNITS = ([1.0], [1.0, np.pi / 180])  # of the linear and of the angular part

MIN_MOTION = 0.01  # m/s or rad/s, RMS
MAX_MISFIT = 0.5  # the best residual's share of the motion, above which nothing fits
RIVAL_RATIO = 2.0  # of squared residuals, within which two explanations cannot be told apart
RIVAL_MARGIN = 0.02  # the same as a share of the motion, for data without noise


class Axes(NamedTuple):
    """A frame that is fixed to the body (base 0) or to the world (base 1)."""

    frame: str
    base: int
    R_frame_base: FloatArray
    is_obvious: bool  # the body, the world or the message's label


class Explanation(NamedTuple):
    axes: Axes
    scale: tuple[float, ...]  # what mends each axis

    @property
    def complexity(self) -> int:
        """Prefer no fault, to a reversed sign, to another frame's axes, to mixed signs."""
        reversed_axes = sum(factor < 0 for factor in self.scale)
        return 2 * (not self.axes.is_obvious) + (0, 4, 4, 1)[reversed_axes]


@dataclass
class TwistPart:
    """The linear (index 0) or the angular part, with each explanation's error at each offset."""

    explanations: list[Explanation]
    errors: FloatArray  # mean squares, by explanation and offset
    motion: float  # the poses' RMS
    size: float  # the message's RMS
    is_measured: bool

    @classmethod
    def of(cls, moments: Moments, index: int, frames: list[Axes]) -> "TwistPart":
        used, measured = moments.measured_axes[index], moments.measured[index]
        scales = np.concatenate([unit * SIGNS for unit in UNITS[index]])
        explanations, errors = [], []
        for axes in frames:
            R = axes.R_frame_base
            cross = np.einsum("kij,ij->ki", moments.cross[index, axes.base], R) * used
            expected = np.einsum(
                "ij,kjl,il->k", R * used[:, None], moments.expected[index, axes.base], R
            )
            errors.append((scales**2 @ measured)[:, None] - 2 * scales @ cross.T + expected)
            explanations += [Explanation(axes, tuple(scale)) for scale in scales.tolist()]
        motion = np.trace(moments.expected[index, 0].mean(0))
        return cls(
            explanations,
            np.maximum(np.concatenate(errors), 0.0) / moments.count,
            float(np.sqrt(motion / moments.count)),
            float(np.sqrt(measured.sum() / moments.count)),
            bool(used.any()),
        )

    @property
    def moves(self) -> bool:
        return self.is_measured and self.motion >= MIN_MOTION

    @property
    def misfit(self) -> float:
        """The best residual's share of the motion, up to 1."""
        return min(float(np.sqrt(self.errors.min())) / self.motion, 1.0) if self.moves else 1.0

    @property
    def fits(self) -> bool:
        return self.misfit <= MAX_MISFIT

    def simplest(self, offset: int) -> list[Explanation]:
        """Return the explanations that the data cannot tell apart, best first."""
        errors = self.errors[:, offset]
        bound = RIVAL_RATIO * errors.min() + (RIVAL_MARGIN * self.motion) ** 2
        rivals = [
            self.explanations[i] for i in np.argsort(errors, kind="stable") if errors[i] <= bound
        ]
        least = min(rival.complexity for rival in rivals)
        return [rival for rival in rivals if rival.complexity == least]

    def residual(self, explanation: Explanation, offset: int) -> float:
        index = next(i for i, entry in enumerate(self.explanations) if entry is explanation)
        return float(np.sqrt(self.errors[index, offset]))
