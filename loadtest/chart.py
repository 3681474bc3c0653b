"""Draws the benchmark's headline from its JSON: the rate of all hits, ordered, beside the peers'."""

import argparse
import json
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from loadtest.report import figure
from support.client import Document

CHARTED_SCENES = {
    "uniform": "uniform: 1M spheres",
    "clustered": "clustered: 1M spheres",
    "dense": "dense: 1M overlapping spheres",
    "large": "large: 20M spheres",
}
OUR_COLOUR, PEER_COLOUR = "#1f6feb", "#aab2bd"


def scene_times(results: Document, scene: str) -> dict[str, float]:
    """Milliseconds by program, ours first. Empty if the scene was not measured."""
    rows = {row["row"]: row for row in results["rows"] if row["case"] == scene}
    if "all hits" not in rows:
        return {}
    times = {"raysphere": rows["all hits"]["median"]}
    if "cuBQL" in rows["all hits"]:
        times["cuBQL*"] = rows["all hits"]["cuBQL"]
    if "Embree: all hits" in rows:
        times[f"Embree, {results['cores']} cores"] = rows["Embree: all hits"]["median"]
    return times


def draw_scene(axes: Axes, title: str, times: dict[str, float], ray_count: int) -> None:
    rates = [ray_count / ms / 1e3 for ms in times.values()]
    bars = axes.barh(list(times), rates, color=[OUR_COLOUR] + [PEER_COLOUR] * (len(times) - 1))
    labels = [f"{figure(rate)}  ({figure(ms)} ms)" for rate, ms in zip(rates, times.values(), strict=True)]
    axes.bar_label(bars, labels, padding=4)
    axes.set_title(title, loc="left", fontsize="medium", fontweight="bold")
    axes.set(xticks=[], xlim=(0, 1.55 * max(rates)))
    axes.invert_yaxis()
    axes.tick_params(left=False)
    axes.spines[["top", "right", "bottom"]].set_visible(False)


def draw(results: Document) -> Figure:
    panels = {title: times for scene, title in CHARTED_SCENES.items() if (times := scene_times(results, scene))}
    if not panels:
        raise SystemExit(f"The results hold none of the scenes {', '.join(CHARTED_SCENES)}.")
    rows = (len(panels) + 1) // 2
    chart = Figure(figsize=(9, 1 + 1.9 * rows), layout=ConstrainedLayoutEngine(h_pad=0.12, w_pad=0.1))
    for index, (title, times) in enumerate(panels.items(), 1):
        draw_scene(chart.add_subplot(rows, 2, index), title, times, results["size"]["rays"])
    chart.suptitle(f"All hits, ordered: million rays a second\n{results['device']['name']}")
    footnote = "Transfers left out. raysphere decides in float64, the others in float32. Each panel has its own scale."
    if any(name.endswith("*") for times in panels.values() for name in times):
        footnote += "\n* Measured separately, on an NVIDIA H100 80GB HBM3."
    chart.supxlabel(footnote, fontsize="small")
    return chart


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the benchmark's JSON")
    parser.add_argument("chart", type=Path, help="the file to write, such as chart.svg")
    options = parser.parse_args()
    # Text stays text, and the same results give the same file.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "raysphere"}):
        draw(json.loads(options.results.read_text())).savefig(options.chart, metadata={"Date": None})


if __name__ == "__main__":
    main()
