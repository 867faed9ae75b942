"""Each checked twist beside the one from the poses."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from twist_tools.bags.check.verdict import PARTS, Verdict
from twist_tools.errors import InvalidInputError


def plot(verdicts: Mapping[str, Verdict], path: Path) -> None:
    """Draw a row for each topic, over the piece of the recording that has the most motion."""
    figure = Figure(figsize=(13, 0.5 + 3 * len(verdicts)), layout="constrained")
    rows = figure.subplots(len(verdicts), 2, squeeze=False)
    for (topic, verdict), row in zip(verdicts.items(), rows, strict=True):
        piece = verdict.moments and verdict.moments.sample
        for index, (name, unit, panel) in enumerate(zip(PARTS, ("m/s", "rad/s"), row, strict=True)):
            if not piece or name not in verdict.motion:
                panel.set_axis_off()
                continue
            columns, best = slice(3 * index, 3 * index + 3), verdict.best.get(name)
            measured, expected = piece.measured[:, columns], piece.expected[:, 0, columns]
            if best:
                measured = measured * np.array(best.scale)
                expected = piece.expected[:, best.axes.base, columns] @ best.axes.R_frame_base.T
            times = piece.times - piece.times[0]
            for i, axis in enumerate("xyz"):
                panel.plot(times, expected[:, i], f"C{i}", lw=4, alpha=0.3, label=f"{axis}, poses")
                panel.plot(
                    times + (verdict.time_offset or 0.0), measured[:, i], f"C{i}", lw=1, label=axis
                )
            frame = best.axes.frame if best else "the body"
            panel.set(title=f"{topic}: {name}, in the axes of {frame}", xlabel="s", ylabel=unit)
            panel.legend(ncols=3, fontsize="small")
    try:
        figure.savefig(path)
    except (OSError, ValueError) as error:
        raise InvalidInputError(f"cannot write {path}: {error}") from None
