"""From a topic's comparisons to what is wrong with it, and the parameters that mend that."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from twist_tools.bags.check.hypotheses import MIN_MOTION, RIVAL_RATIO, Axes, Explanation, TwistPart
from twist_tools.bags.check.moments import OFFSETS, REACH, STEP, Moments
from twist_tools.bags.check.tracks import fixed_pose
from twist_tools.frames import FrameTree
from twist_tools.relay.kinds import NAMES_BY_TYPE, ODOMETRY, MessageKind

PARTS = "linear", "angular"
OFFSET_MARGIN = 0.003  # as `RIVAL_MARGIN`, for time offsets


class Comparison(NamedTuple):
    source: str
    world: str
    body: str
    moments: Moments


@dataclass
class Verdict:
    """None stands for what the data cannot tell. Residuals are RMS, in m/s and rad/s."""

    message_type: str
    label: str
    compared_with: str | None = None
    axes: dict[str, str | None] = field(default_factory=lambda: dict.fromkeys(PARTS))
    scales: dict[str, list[float] | None] = field(default_factory=lambda: dict.fromkeys(PARTS))
    time_offset: float | None = None
    motion: dict[str, float] = field(default_factory=dict)
    residuals: dict[str, dict[str, float]] = field(default_factory=dict)
    parameters: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    # For a plot.
    moments: Moments | None = None
    best: dict[str, Explanation] = field(default_factory=dict)

    def as_json(self) -> dict[str, Any]:
        return {
            "message_type": self.message_type,
            "label": self.label,
            "compared_with": self.compared_with,
            **{f"{part}_axes": axes for part, axes in self.axes.items()},
            **{f"{part}_scale": scale for part, scale in self.scales.items()},
            "time_offset": self.time_offset,
            "motion": self.motion,
            "residuals": self.residuals,
            "parameters": self.parameters,
            "notes": self.notes,
        }


def judge(
    topic: str, kind: MessageKind, label: str, comparisons: list[Comparison], tree: FrameTree
) -> Verdict:
    """Judge by the topic's own poses if they move, or else by the poses that fit it best."""
    verdict = Verdict(NAMES_BY_TYPE[kind.type_name], label)
    if not comparisons:
        verdict.notes.append(
            "no poses or tf cover two seconds of its stamps; record them on the same clock, or "
            "give --body or --tf-namespace"
        )
        return verdict
    rated = []
    for comparison in comparisons:
        frames = _candidates(comparison, label, tree)
        parts = [TwistPart.of(comparison.moments, index, frames) for index in range(2)]
        is_own = comparison.source == topic and any(part.moves for part in parts)
        rank = not is_own, sum(part.misfit for part in parts), -sum(part.motion for part in parts)
        rated.append((rank, comparison, parts))
    _, comparison, parts = min(rated, key=lambda entry: entry[0])
    verdict.compared_with = f"{comparison.world} → {comparison.body} on {comparison.source}"
    verdict.moments = comparison.moments

    offset = _find_offset(verdict, [part for part in parts if part.fits])
    for name, part in zip(PARTS, parts, strict=True):
        if part.is_measured:
            _judge_part(verdict, name, part, offset)
    if comparison.body != label and parts[0].fits and kind is not ODOMETRY:
        verdict.parameters["input_point"] = comparison.body
    is_empty = any(part.moves for part in parts) and not any(part.size for part in parts)
    if comparison.source == topic and (verdict.time_offset or is_empty):
        verdict.parameters = {"twist_from_pose": True}  # a new stamp would move the pose too
    elif verdict.time_offset:
        verdict.parameters["time_offset"] = verdict.time_offset
    return verdict


def _candidates(comparison: Comparison, label: str, tree: FrameTree) -> list[Axes]:
    """Return the frames fixed to the body or the world, one for each orientation."""
    found: list[Axes] = []
    for base, anchor in enumerate((comparison.body, comparison.world)):
        for frame in filter(None, (label, anchor, *tree.names)):
            T = fixed_pose(tree, frame, anchor) if anchor else None
            if T is not None and not any(
                other.base == base and np.allclose(other.R_frame_base, T[:3, :3], atol=1e-3)
                for other in found
            ):
                found.append(Axes(frame, base, T[:3, :3], frame in (label, anchor)))
    return found


def _find_offset(verdict: Verdict, parts: list[TwistPart]) -> int:
    """Set the time offset if the motion shows one, and return its index in `OFFSETS`."""
    if not parts:
        return REACH
    errors = np.sum([part.errors.min(0) / part.motion**2 for part in parts], 0)
    best = int(errors.argmin())
    fitting = errors <= RIVAL_RATIO * errors[best] + OFFSET_MARGIN**2
    if fitting[REACH]:
        if fitting[0] or fitting[-1]:
            verdict.notes.append("the motion is too steady to show a time offset")
        else:
            verdict.time_offset = 0.0
        return REACH
    if best in (0, len(OFFSETS) - 1):
        verdict.notes.append(f"the stamps seem off by more than {OFFSETS[-1]:g} s")
        return best
    before, at, after = errors[best - 1 : best + 2]
    vertex = OFFSETS[best] + STEP * (before - after) / (2 * (before - 2 * at + after))
    verdict.time_offset = round(float(vertex), 3)
    side = "late" if vertex < 0 else "early"
    verdict.notes.append(f"the twist is stamped {abs(vertex):.3f} s too {side}")
    return best


def _judge_part(verdict: Verdict, name: str, part: TwistPart, offset: int) -> None:
    notes = verdict.notes
    verdict.motion[name] = part.motion
    residuals = verdict.residuals[name] = {
        entry.axes.frame: part.residual(entry, REACH)
        for entry in part.explanations
        if entry.axes.is_obvious and entry.scale == (1.0, 1.0, 1.0)
    }
    if not part.fits:
        if not part.moves:
            notes.append(f"the poses have too little {name} motion to tell")
        elif part.size < MIN_MOTION:
            notes.append(f"the {name} part is about zero, though the poses move")
        else:
            notes.append(f"the {name} part fits no axes; is it of this body, and in SI units?")
        return
    rivals = part.simplest(offset)
    best = verdict.best[name] = rivals[0]
    frames = list(dict.fromkeys(rival.axes.frame for rival in rivals))
    mends: dict[str, Any] = {}
    if len(frames) > 1:
        notes.append(
            f"the {name} part fits {' and '.join(frames)} alike, so this motion cannot tell"
        )
    else:
        verdict.axes[name] = frames[0]
    if verdict.label not in frames:
        mends[f"{name}_axes"] = frames[0]
        notes.append(f"the {name} part is not in the axes of {verdict.label}")
    scale = verdict.scales[name] = list(best.scale)
    if set(scale) != {1.0}:
        mends[f"{name}_scale"] = scale[0] if len(set(scale)) == 1 else scale
        if abs(scale[0]) != 1.0:
            notes.append(f"the {name} part is in degrees")
        if wrong := [axis for axis, factor in zip("xyz", scale, strict=True) if factor < 0]:
            notes.append(f"the {name} part has the wrong sign in {', '.join(wrong)}")
    if mends or offset != REACH:
        residuals["mended"] = part.residual(best, offset)
    verdict.parameters |= mends
