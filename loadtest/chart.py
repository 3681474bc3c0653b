"""The benchmark as a picture: each job's speed over its peer's."""

from collections.abc import Mapping
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from loadtest.report import figure

AHEAD_COLOUR, BEHIND_COLOUR = "#1f6feb", "#aab2bd"


def save(speeds: Mapping[str, float], path: Path) -> None:
    chart, ratios = Figure(figsize=(10, 1 + 0.25 * len(speeds)), layout="constrained"), list(speeds.values())
    axes = chart.add_subplot(xscale="log", xticks=[], xlim=(min([1, *ratios]) / 2, 2 * max([1, *ratios])))
    colours = [AHEAD_COLOUR if ratio >= 1 else BEHIND_COLOUR for ratio in ratios]
    bars = axes.barh(list(speeds), [ratio - 1 for ratio in ratios], left=1, color=colours)
    axes.bar_label(bars, [figure(ratio) for ratio in ratios], padding=4)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.margins(y=0.01)
    axes.invert_yaxis()
    axes.minorticks_off()
    axes.tick_params(left=False)
    axes.spines[:].set_visible(False)
    chart.suptitle("The peer's time over raysphere's, on a logarithmic scale: above 1, raysphere is faster")
    # Text stays text, and the same results give the same file.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "raysphere"}):
        chart.savefig(path, metadata={"Date": None})
