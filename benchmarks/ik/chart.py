"""The chart of solve times."""

from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

from benchmarks.ik.peers import SOLVERS, Ours
from benchmarks.tables import progress

STYLES = zip("os^vD+", ("#0b62c4", "#d95f02", "#1b9e77", "#7570b3", "#999", "#444"), strict=True)
STYLE_OF = dict(zip((kind.name for kind in SOLVERS), STYLES, strict=True))
PANELS = {"cold_mean": "From mid-range: mean", "warm_median": "From a near seed: median"}


def draw(timings, path):
    """Draw each solver's time on each arm."""
    figure = Figure(figsize=(10, 4.6), layout="constrained")
    panels = figure.subplots(1, 2, sharex=True, sharey=True)
    for panel, (measure, title) in zip(panels, PANELS.items(), strict=True):
        for solver, (marker, colour) in STYLE_OF.items():
            arms = [arm for arm, found in timings.items() if solver in found]
            times = [getattr(timings[arm][solver], measure) for arm in arms]
            layer = 3 if solver == Ours.name else 2
            panel.plot(times, arms, marker, color=colour, label=solver, markersize=7, zorder=layer)
        panel.set(title=title, xscale="log", xlabel="µs a call from Python (less is better)")
        panel.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        panel.grid(color="#e4e4e4")
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].invert_yaxis()
    handles, labels = panels[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside upper center", ncols=len(labels), frameon=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110)
    progress(f"drew {path}")
